"""From a key press to the painted plots in Chromium, and from start to the first plot.

python -m tests.benchmarks.bench_page
"""

import tempfile
import time
from statistics import median

from playwright.sync_api import sync_playwright

from tests.benchmarks.pages import page, prepare, table
from tests.browser.driver import Visitor, launch

WATCH = """(layers) => {
    const pressed = new Promise((done) => {
        for (const kind of ["keydown", "click"]) {
            addEventListener(kind, () => done(performance.now()), {once: true, capture: true})
        }
    })
    const changed = layers.map((name) => new Promise((done) => {
        const signal = Bokeh.documents[0].get_model_by_name(name).data_source.properties.data.change
        signal.connect(function once() { signal.disconnect(once); done() })
    }))
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))
    window.latency = Promise.all(changed).then(painted).then(painted)
        .then(async () => performance.now() - await pressed)
}"""
FIRST_RESULTS = ["plane/cycles", "memory/mean"]


def timed(visitor, act, layers=FIRST_RESULTS, rest=700):
    visitor.page.wait_for_timeout(rest)
    visitor.page.evaluate(WATCH, layers)
    act()
    return visitor.page.evaluate("window.latency")


def moves(visitor):
    def presses(field, key, count, layers=FIRST_RESULTS):
        slider = visitor.slider(field)
        return median(timed(visitor, lambda: slider.press(key), layers) for _ in range(count))

    visitor.settle()
    times = {"a_fb": presses("a_fb", "ArrowRight", 15, [*FIRST_RESULTS, "error/quantum"])}
    times["a_in"] = presses("a_in", "ArrowRight", 7)
    times["a_fb, before its scan is ready"] = presses("a_fb", "ArrowLeft", 5)
    times["shots"] = presses("shots", "ArrowLeft", 7)
    entry = visitor.unfold("delays")
    times["delay layers"] = median(timed(visitor, entry(delay).click) for delay in "234")
    return times


def start(browser, kind, until, env=()):
    began = time.perf_counter()
    with page(kind, env=env) as server:
        visitor = Visitor(browser, server.url)
        until(visitor)
        elapsed = time.perf_counter() - began
        visitor.close()
    return elapsed * 1000


if __name__ == "__main__":
    prepare()
    with sync_playwright() as playwright:
        browser, results = launch(playwright), []
        for kind in ("real", "precomputed"):
            first = [start(browser, kind, lambda v: v.drawn("plane/cycles")) for _ in range(3)]
            with page(kind) as server:
                visitor = Visitor(browser, server.url)
                results.append(moves(visitor) | {"start to first plot": median(first)})
                visitor.close()
        table({label: (real, results[1][label]) for label, real in results[0].items()})
        for label, until in (
            ("says that it is compiling", lambda v: v.page.get_by_text("Compiling").wait_for()),
            ("has its first plot", lambda v: v.drawn("plane/cycles")),
        ):
            with tempfile.TemporaryDirectory() as empty:
                elapsed = start(browser, "real", until, {"NUMBA_CACHE_DIR": empty})
            print(f"With nothing compiled, the page {label} after {elapsed / 1000:.1f} s")
