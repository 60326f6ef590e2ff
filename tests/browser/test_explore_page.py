import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import qrc_core as qrc
from tests.browser.driver import SMALL

SPLIT = qrc.Split(100, 300, 200)
START = qrc.Reservoir(5, a_fb=1)


def shows_reservoir(visitor, reservoir):
    """Trajectory, memory and forecast error all hold the library's numbers for it."""
    memory = qrc.memory(reservoir, 2, split=SPLIT, trace=200)
    forecast = qrc.forecast(
        reservoir, "ising-nonintegrable", realizations=2, split=SPLIT, models=["quantum"]
    )
    visitor.shows("plane/cycles", memory.z[0, :, 0].values, "z_x")
    visitor.shows("memory/mean", memory.r2.mean("realization").values)
    visitor.shows("error/quantum", forecast.nmse.median("realization").values[0])


def test_each_main_widget_changes_the_plots_and_the_last_move_wins(visit):
    visitor = visit(SMALL)
    page, reservoir = visitor.page, START
    shows_reservoir(visitor, reservoir)
    scroller = page.locator(".main-scroll")
    assert scroller.evaluate("node => node.scrollHeight <= node.clientHeight")
    for field, key, value in [
        ("a_fb", "ArrowRight", 1.1),
        ("a_in", "End", 3),
        ("shots", "ArrowLeft", 10**12),
        ("n_qubits", "ArrowLeft", 4),
    ]:
        visitor.slider(field).press(key)
        shows_reservoir(visitor, reservoir := replace(reservoir, **{field: value}))
    visitor.unfold("delays")("3").click()
    page.get_by_role("listbox").press("Escape")
    visitor.lists_closed()
    shows_reservoir(visitor, reservoir := replace(reservoir, delays=(1, 3)))

    for key in ["ArrowRight"] * 20 + ["ArrowLeft"] * 6:
        visitor.slider("a_fb").press(key)
    shows_reservoir(visitor, reservoir := replace(reservoir, a_fb=2.5))
    visitor.settle()
    shows_reservoir(visitor, reservoir)
    expect(page.locator("[aria-busy='true']")).to_have_count(0)


def test_plots_are_linked_and_a_link_brings_the_screen_back(visit):
    visitor = visit(SMALL)
    page = visitor.page
    visitor.settle()
    visitor.click_at("memory", 1, 0.5)
    expect(visitor.card("prediction")).to_contain_text("input of 1 cycle ago")
    visitor.click_at("error", 7, visitor.column("error/quantum")[7])
    expect(visitor.card("prediction")).to_contain_text("7 cycles ahead")

    page.get_by_role("button", name="Pin this setting").click()
    capacity = qrc.memory(replace(START, a_fb=0.5), 2, split=SPLIT).capacity
    visitor.click_at("capacity", 0.5, capacity[1].item())
    expect(visitor.card("plane")).to_contain_text("realization 1")
    expect(page.locator(".control-a_fb")).to_contain_text("0.5")
    visitor.shows("memory/pin-0", qrc.memory(START, 2, split=SPLIT).r2.mean("realization").values)

    visitor.settle()
    heights = visitor.column("time/cycles")
    page.mouse.move(*visitor.pixel("time", 449.5, heights.min() - 0.01))
    page.mouse.down()
    page.mouse.move(*visitor.pixel("time", 470.5, heights.max() + 0.01), steps=3)
    page.mouse.up()
    selected = visitor.drawn("time/selected", "x").astype(int) - 400
    assert 18 <= len(selected) <= 23
    visitor.shows("plane/selected", visitor.column("plane/cycles")[selected])

    visitor.press("Projector")
    page.get_by_role("button", name="Toggle theme").click()
    visitor.until(lambda: {"theme", "projector"} <= set(parse_qs(urlsplit(page.url).query)))
    second = visit(url=page.url)
    for layer in ("plane/cycles", "plane/selected", "memory/pin-0", "prediction/prediction"):
        second.settle()
        second.shows(layer, visitor.column(layer))
    axis_font = "Bokeh.documents[0].get_model_by_name('plane').left[0].major_label_text_font_size"
    assert second.page.evaluate(axis_font) == page.evaluate(axis_font) == "17px"
    expect(second.page.locator(".mui-dark").first).to_be_attached()


def test_nonsense_in_a_link_then_the_script_and_the_downloads(visit, capsys):
    visitor = visit(f"{SMALL}&shots=1000&seed=-4&<img src=x onerror=alert(1)>=1")
    page = visitor.page
    expect(page.get_by_text("seed must be a whole number")).to_contain_text("<img")
    expect(page.get_by_text("Shot noise drowns")).to_be_visible()
    page.get_by_role("button", name=re.compile("Use a")).click()
    shows_reservoir(visitor, replace(START, a_in=1, shots=1000))
    visitor.settle()

    visitor.press("Copy as Python")
    expect(page.get_by_label("Text to copy")).to_have_value(re.compile("qrc.memory"))
    exec(page.get_by_label("Text to copy").input_value(), results := {})
    visitor.press("Close")
    visitor.shows("memory/mean", results["memory"].r2.mean("realization").values)
    visitor.shows("capacity/mean", results["scan"].capacity.mean("realization").values)
    visitor.shows("error/esn-8", results["baselines"].nmse.sel(model="esn-8").median("realization"))

    def save(kind):
        return visitor.download(visitor.card("memory").get_by_text(kind).click)

    rows = pd.read_csv(save("CSV")).query("layer == 'mean'")
    np.testing.assert_allclose(rows["y: R²"], visitor.column("memory/mean"))
    assert save("PNG").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in save("SVG").read_text()


def test_twelve_qubits_show_progress_and_obey_stop(visit):
    visitor = visit("n_qubits=12&layers=20&explore.models=")
    page = visitor.page
    expect(page.get_by_label("Progress")).to_have_attribute("value", re.compile("0"))
    expect(page.get_by_label("Progress")).to_be_visible()
    visitor.press("Stop")
    expect(page.get_by_text("Stopped")).to_be_visible()
    expect(visitor.card("capacity")).to_have_attribute("aria-busy", "true")
    visitor.slider("n_qubits").press("Home")
    assert visitor.drawn("plane/cycles").size == 200
    visitor.press("Stop")
