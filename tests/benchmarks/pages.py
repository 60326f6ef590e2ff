"""The real page and the precomputed one, each served on loopback."""

import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tests.benchmarks import precomputed_page
from tests.browser.driver import PANEL_SERVE, ROOT, serving

ARRAYS = ROOT / ".benchmark_cache" / "precomputed.pickle"


def prepare():
    if not ARRAYS.exists():
        ARRAYS.parent.mkdir(exist_ok=True)
        precomputed_page.record(ARRAYS)


@contextmanager
def page(kind, *options, env=()):
    """``kind`` is "real" or "precomputed"."""
    command = PANEL_SERVE
    if kind == "precomputed":
        command = (
            sys.executable,
            "-m",
            "panel",
            "serve",
            precomputed_page.__file__,
            *PANEL_SERVE[5:],
        )
    settings = {precomputed_page.ARRAYS: str(ARRAYS), "PYTHONPATH": str(ROOT), **dict(env)}
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(folder, (*command, *options), settings) as s,
    ):
        yield replace(s, url=s.url.replace("dashboard", Path(command[4]).stem))
        assert "Traceback" not in s.log.read_text(), s.log.read_text()


def table(rows, unit="ms"):
    """``rows``: label → (real, precomputed)."""
    print(f"| | Real ({unit}) | Precomputed ({unit}) | Ratio |\n|---|---|---|---|")
    for label, (real, floor) in rows.items():
        print(f"| {label} | {real:,.0f} | {floor:,.0f} | {real / floor:.2f} |")
