"""The product as a stranger gets it: in a clean, read-only environment outside the checkout.

python3 run.py pytest tests/installed/check_installations.py

The wheel goes to a newer Python, which resolves to a newer Panel. This downloads packages, so it
is no part of the usual tests.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import qrc_core as qrc
from dashboard.state import TABS
from tests.browser.conftest import browser, visit  # noqa: F401
from tests.browser.driver import ROOT, SMALL, serving
from tests.browser.test_explore_page import START
from tests.browser.test_reports import SPLIT, open_offline

UV = os.environ.get("UV", "uv")  # set by `uv run`
SHIPPED = ("pyproject.toml", "README.md", "assets", "dashboard", "qrc_core")
# Root writes anywhere, unless it gives that right up.
UNPRIVILEGED = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def wheel(folder):
    run(UV, "build", "--quiet", "--out-dir", folder / "dist", ROOT)  # by way of the sdist
    return "3.13", next(folder.glob("dist/*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    git = ("git", "--git-dir", folder / "source.git", "--work-tree", ROOT)
    run("git", "init", "--quiet", "--bare", folder / "source.git")
    run(*git, "add", *SHIPPED, cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Test")
    return sys.executable, f"git+{(folder / 'source.git').as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def programs(request, tmp_path, monkeypatch):
    """The folder of an installation's commands."""
    python, package = request.param(tmp_path)
    monkeypatch.chdir(tmp_path)
    place = tmp_path / "environment"
    run(UV, "venv", "--quiet", "--python", python, place)
    options = ("--quiet", "--compile-bytecode", "--link-mode=copy", "--python", place)
    run(UV, "pip", "install", *options, package)
    run("chmod", "-R", "a-w", place)
    assert subprocess.call([*UNPRIVILEGED, "touch", place / "new"], stderr=subprocess.DEVNULL)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield place / "bin"
    run("chmod", "-R", "u+w", place)
    shutil.rmtree(place)


def test_library_report_and_dashboard(programs, visit, tmp_path):  # noqa: F811
    script = (
        "import qrc_core as q; print(q.__file__);"
        f"print(*q.memory(q.{START!r}, 2, split=q.{SPLIT!r}).capacity.values)"
    )
    source, printed = run(*UNPRIVILEGED, programs / "python", "-c", script).splitlines()
    assert Path(source).is_relative_to(programs.parent)
    expected = qrc.memory(START, 2, split=SPLIT)
    np.testing.assert_allclose(np.array(printed.split(), float), expected.capacity, rtol=1e-6)
    assert list((tmp_path / "cache").rglob("*.nbi")), "the kernels were cached nowhere"

    command = (*UNPRIVILEGED, str(programs / "qrc"))
    run(*command, "report", "-o", "report.html", "--link", f"?{SMALL}")
    assert open_offline(visit, tmp_path / "report.html", 8).drawn("memory/mean")[1] > 0.99

    with serving(tmp_path, (*command, "serve", "--no-show"), cwd=tmp_path) as server:
        visitor = visit(url=f"{server.url}?{SMALL}&shots.seeds=2")
        visitor.settle()
        recall = expected.r2.mean("realization")
        np.testing.assert_allclose(visitor.drawn("memory/mean"), recall, atol=1e-6)
        visitor.slider("a_fb").press("Home")
        visitor.until(lambda: visitor.column("memory/mean")[1] < 0.1)
        for tab in TABS[1:]:
            visitor.open_tab(tab.title())
            expect(visitor.page.get_by_role("tab", selected=True)).to_have_text(tab.title())
            visitor.settle()
            expect(visitor.page.get_by_role("alert").locator("visible=true")).to_have_count(0)
        visitor.page.get_by_role("heading", name="Delay layers").click()
        expect(visitor.page.locator(".choice").first).to_be_visible()
        visitor.page.close()
    assert "Traceback" not in server.log.read_text()
