"""Runs a command in the project's own environment: ``python3 run.py qrc serve``.

This is ``uv run``. Where uv is missing, it is first installed into ``.venv-uv`` beside this file.
"""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
OWN = PROJECT / ".venv-uv"
PROGRAMS = OWN / ("Scripts" if sys.platform == "win32" else "bin")


def find_uv() -> str:
    if found := shutil.which("uv") or shutil.which("uv", path=PROGRAMS):
        return found
    print(f"Installing uv into {OWN}", flush=True)
    venv.create(OWN, with_pip=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv"]
    subprocess.run([PROGRAMS / "python", *install], check=True)
    return str(PROGRAMS / "uv")


if __name__ == "__main__":
    try:
        sys.exit(subprocess.call([find_uv(), "run", "--project", PROJECT, *sys.argv[1:]]))
    except KeyboardInterrupt:
        sys.exit(130)
