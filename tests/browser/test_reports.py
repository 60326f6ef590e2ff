import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import qrc_core as qrc
from dashboard.cli import app
from dashboard.plots.spec import Chapter, Frame, Layer, Plot
from dashboard.report.html import Report, render
from qrc_core import store
from tests.browser.driver import SMALL

SPLIT = qrc.Split(100, 300, 200)
HOSTILE = "=</script><script>throw 1</script><img src=x>$$x$$"
PAINTED = """() => Bokeh.index.roots.filter((view) => view.model.type == "Plot").map((view) => {
    const {canvas, ctx} = view.canvas_view.primary
    const pixels = new Uint32Array(ctx.getImageData(0, 0, canvas.width, canvas.height).data.buffer)
    const hasData = view.model.renderers.some((layer) => layer.data_source.get_length() > 1)
    return hasData && new Set(pixels).size > 20
})"""


def run(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)


def open_offline(visit, path, figures):
    reader = visit(url=path.as_uri(), offline=True)
    reader.settle(idle=False)
    assert reader.page.evaluate(PAINTED) == [True] * figures
    assert reader.requests == [path.as_uri()]
    return reader


def attached(reader, name):
    address = reader.page.get_by_role("link", name=name, exact=True).get_attribute("href")
    return pd.read_csv(io.BytesIO(base64.b64decode(address.partition(",")[2])))


def test_the_default_report_works_offline_and_is_small(visit, tmp_path):
    run("-o", path := tmp_path / "report.html")
    assert path.stat().st_size < 8_000_000
    reader = open_offline(visit, path, 8)
    before = reader.column("plane/cycles")
    reader.page.locator("#slider").fill("4")
    expected = qrc.memory(qrc.Reservoir(a_fb=1))
    reader.shows("memory/mean", expected.r2.mean("realization").values)
    assert not np.allclose(reader.column("plane/cycles"), before)
    np.testing.assert_allclose(
        attached(reader, "Memory").query("a_fb == 1").capacity, expected.capacity
    )
    with pytest.raises(FileExistsError):
        run("-o", path)


def test_the_buttons_report_holds_the_command_that_makes_it_again(visit, server, tmp_path):
    token = re.search(r"#owner=(\S+)", server.log.read_text())[1]
    visitor = visit(f"{SMALL}&shots=1e9#owner={token}")
    visitor.settle()
    path = visitor.download(lambda: visitor.press("Export")).rename(tmp_path / "button.html")
    assert token not in path.read_text()
    reader = open_offline(visit, path, 8)
    reader.shows("error/quantum", visitor.column("error/quantum"))
    reader.page.locator("#slider").press("End")
    reader.shows("capacity/current", [5], "x")

    link = re.search(r"--link '(.*)'", reader.page.locator("pre").inner_text())[1]
    run("-o", again := tmp_path / "again.html", "--link", link)
    open_offline(visit, again, 8).shows("memory/mean", visitor.column("memory/mean"))


def test_a_sweep_file_becomes_a_report(visit, tmp_path):
    request = {"over": {"a_in": [0.01, 1], "a_fb": [0.5, 1, 4]}, "split": SPLIT}
    memory, phases = (
        analysis(qrc.Reservoir(5), 2, **request) for analysis in (qrc.memory, qrc.phases)
    )
    store.save(memory.merge(phases), sweep := tmp_path / "sweep.nc")
    run("-o", path := tmp_path / "report.html", "--sweep", sweep)
    reader = open_offline(visit, path, 7)
    expect(reader.page.get_by_text("highest mean capacity")).to_contain_text("ain = 0.01")
    reader.page.locator("#slider").press("End")
    reader.shows("memory/mean", memory.r2.sel(a_in=0.01, a_fb=4).mean("realization").values)


def test_a_forecast_sweep_in_csv_becomes_a_report(visit, tmp_path):
    """As many horizons as realizations, so that taking one for the other would go unnoticed."""
    request = {"over": {"a_fb": [0.5, 1]}, "split": SPLIT, "models": ["quantum", "linear"]}
    errors = qrc.forecast(qrc.Reservoir(5), "lorenz", [1, 2, 3], 3, **request)
    store.save(errors, sweep := tmp_path / "sweep.csv")
    run("-o", path := tmp_path / "report.html", "--sweep", sweep)
    reader = open_offline(visit, path, 1)
    reader.page.locator("#slider").press("End")
    expected = errors.nmse.sel(a_fb=1, model="quantum").median("realization")
    reader.shows("error/quantum", expected.values)


def test_users_text_stays_text(visit, tmp_path):
    plot = Plot("own", HOSTILE, HOSTILE, HOSTILE, (Layer("y", "line", "red", HOSTILE),))
    figure = (plot, Frame({"y": {"x": [0, 1], "y": [1, 2]}}, note=HOSTILE))
    table = pd.DataFrame({HOSTILE: [HOSTILE]})
    chapter = Chapter(HOSTILE, [HOSTILE], [figure], {"Rows": table}, {HOSTILE: HOSTILE})
    (path := tmp_path / "report.html").write_text(render(Report(HOSTILE, [chapter], HOSTILE)))
    reader = open_offline(visit, path, 1)
    expect(reader.page.locator("h1")).to_have_text(HOSTILE)
    expect(reader.card("own").locator("h2")).to_have_text(HOSTILE)
    expect(reader.page.locator("img")).to_have_count(0)
    assert attached(reader, "Rows").to_dict("list") == {f"'{HOSTILE}": [f"'{HOSTILE}"]}


def test_the_buttons_report_adds_the_users_series_and_shots(visit, tmp_path):
    (path := tmp_path / "mine.csv").write_text(
        "<b>level\n" + "".join(f"{k % 7}.5\n" for k in range(90))
    )
    visitor = visit(f"{SMALL}&tab=shots&shots.seeds=2&shots.budget=2000&shots.lags=2")
    visitor.drawn("shots-readouts/means", "y0")
    visitor.settle()
    visitor.open_tab("Forecast")
    visitor.page.locator(".upload input").last.set_input_files(path)
    expect(visitor.page.get_by_text("90 values").first).to_be_visible()
    visitor.settle()
    saved = visitor.download(lambda: visitor.press("Export")).rename(tmp_path / "report.html")
    reader = visit(url=saved.as_uri(), offline=True)
    expect(reader.page.get_by_role("heading", name="Forecasting <b>level")).to_be_visible()
    reader.shows("shots-readouts/means", visitor.column("shots-readouts/means", "y0"), "y0")
