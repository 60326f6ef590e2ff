"""Starts the dashboard on loopback, and drives it in Chromium as a person would."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
PANEL_SERVE = (sys.executable, "-m", "panel", "serve", "dashboard", "--address", "127.0.0.1")
SMALL = "n_qubits=5&a_fb=1&realizations=2&warmup=100&train=300&test=200&explore.models=esn-8,linear"
PATIENCE = 90_000  # ms; the first start compiles the kernels
expect.set_options(timeout=PATIENCE)


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("QRC_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def launch(playwright):
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    return playwright.chromium.launch(executable_path=chromium_path(), args=quiet)


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    log: Path
    home: Path


@contextmanager
def serving(folder, command=PANEL_SERVE, env=(), cwd=ROOT):
    """A server process on a free port, with its stored runs and its log in ``folder``."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log, home = Path(folder) / "server.log", Path(folder) / "home"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=cwd,
            env={**os.environ, "QRC_HOME": str(home), "PYTHONUNBUFFERED": "1", **dict(env)},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        path = "dashboard" if "panel" in command else ""
        yield Server(f"http://localhost:{port}/{path}", process, log, home)
    finally:
        process.kill()
        process.wait()


_MODEL = (
    "(name) => [...Bokeh.documents.flatMap(d => [...d.all_models])].findLast(m => m.name == name)"
)
_COLUMN = f"([name, column]) => Array.from(({_MODEL})(name)?.data_source.data[column] ?? [])"
_PIXEL = f"""([name, x, y]) => {{
    const view = Bokeh.index.find_one(({_MODEL})(name))
    view.el.scrollIntoView({{block: "nearest"}})
    const box = view.el.getBoundingClientRect()
    return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)]
}}"""


class Visitor:
    """One browser page. It records script errors, and refuses and records outside requests."""

    def __init__(self, browser, url, width=1366, height=768, **options):
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.context.set_default_timeout(PATIENCE)
        self.page, self.problems, self.requests = self.context.new_page(), [], []
        self.page.on("pageerror", lambda error: self.problems.append(f"script error: {error}"))
        self.page.on("console", self._on_console)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.context.route(self._is_outside, self._refuse)
        self.page.goto(url)

    @staticmethod
    def _is_outside(url):
        parts = urlsplit(url)
        return parts.scheme.startswith("http") and parts.hostname not in ("localhost", "127.0.0.1")

    def _refuse(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def _on_console(self, message):
        if message.type == "error":
            self.problems.append(f"console: {message.text}")

    def card(self, plot):
        return self.page.locator(f"[data-plot='{plot}']").locator("visible=true")

    def column(self, layer, column="y"):
        """What is drawn, for a layer named "plot/layer"."""
        return np.array(self.page.evaluate(_COLUMN, [layer, column]))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE / 1000
        while not condition():
            assert time.monotonic() < deadline, f"timed out; problems: {self.problems}"
            self.page.wait_for_timeout(50)

    def drawn(self, layer, column="y"):
        """``column``, as soon as it has values."""
        self.settle(idle=False)
        self.until(lambda: self.column(layer, column).size)
        return self.column(layer, column)

    def shows(self, layer, expected, column="y"):
        """Wait until the layer holds these values."""

        self.settle(idle=False)

        def matches():
            values = self.column(layer, column)
            return values.shape == np.shape(expected) and np.allclose(
                values, expected, 1e-9, 1e-12, True
            )

        self.until(matches)

    def settle(self, idle=True):
        """Wait until the page is there and, if ``idle``, has nothing left to compute."""
        self.page.wait_for_function(
            "window.Bokeh?.documents.length && Bokeh.documents.every(d => d.is_idle)"
        )
        self.page.locator("#loader").wait_for(state="hidden")
        status = "[data-status='idle']" if idle else ""
        self.page.locator(f".activity{status}, body[data-drawn]").wait_for(state="attached")

    def pixel(self, plot, x, y):
        return self.page.evaluate(_PIXEL, [plot, x, y])

    def click_at(self, plot, x, y):
        """Click a point given in the plot's own units."""
        self.page.mouse.click(*self.pixel(plot, x, y))

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).locator("visible=true").click()

    def open_tab(self, label):
        self.page.get_by_role("tab", name=label).click()

    def slider(self, field):
        return self.page.locator(f".control-{field} input[type=range]")

    def unfold(self, field):
        """Open a drop-down list with the keyboard, and return a way to find its entries."""
        self.lists_closed()
        self.page.locator(f".control-{field}").get_by_role("combobox").press("ArrowDown")
        return partial(self.page.get_by_role("listbox").get_by_text, exact=True)

    def lists_closed(self):
        """A list that is still fading out takes the keyboard's focus back."""
        expect(self.page.locator("[role=listbox]")).to_have_count(0)

    def download(self, start):
        with self.page.expect_download() as waiting:
            start()
        return Path(waiting.value.path())

    def close(self):
        self.context.close()
