import numpy as np
import pandas as pd
from playwright.sync_api import expect

import qrc_core as qrc
from qrc_core import tuning
from qrc_core.series import MAX_BYTES
from tests.browser.driver import SMALL

NAME = "=<img src=x onerror=alert(1)>"
VALUES = (20 + 5 * np.sin(np.arange(200) / 4) + np.random.default_rng(1).normal(size=200)).round(2)
RESERVOIR = qrc.Reservoir(n_qubits=5, a_fb=1)


def median_errors(reservoir, series, **options):
    scores = qrc.forecast(reservoir, series, realizations=2, models=["quantum"], **options)
    return scores.nrmse.median("realization").values[0]


def test_from_an_upload_to_a_verdict_that_nobody_else_sees(visit, tmp_path):
    visitor = visit(f"tab=forecast&forecast.mode=free&{SMALL}")
    page, upload = visitor.page, visitor.page.locator(".upload input")
    on_signal = median_errors(
        RESERVOIR, "ising-nonintegrable", horizons=range(1, 21), split=qrc.Split(100, 300, 200)
    )
    visitor.settle()
    visitor.shows("forecast-errors/quantum", on_signal)

    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    upload.set_input_files(huge)
    expect(page.get_by_role("alert")).to_contain_text("huge.csv is too large")

    # Larger than one websocket message may be
    dates = pd.date_range("2024-01-01", periods=200)
    table = pd.DataFrame({"day": dates, NAME: np.r_[VALUES[:-1], -999], "other": VALUES[::-1]})
    path = tmp_path / "<b>levels.csv"
    path.write_text(table.to_csv(index=False) + f"# {'x' * 100_000}\n" * 220)
    upload.set_input_files(path)
    page.get_by_role("button", name=NAME).click()
    expect(page.get_by_text('-999 may mean "no data"')).to_be_visible()
    expect(visitor.card("forecast-errors")).to_have_count(0)
    visitor.press("It means no data")
    visitor.press("Fill each with the value before it")
    expect(page.get_by_text(f"<b>levels.csv, {NAME}:")).to_be_visible()
    series = np.r_[VALUES[:-1], VALUES[-2]]
    visitor.shows(
        "forecast-errors/quantum", median_errors(RESERVOIR, series, horizons=range(1, 11))
    )
    visitor.shows("forecast-predictions-by-date/truth", series[141:])
    expect(visitor.card("forecast-onwards-by-date")).to_contain_text("Free run, 20 steps beyond")

    visitor.press("Tune")
    tuned = tuning.best_setting(RESERVOIR, tuning.search(RESERVOIR, series, range(1, 11), 2), 1)
    visitor.shows("forecast-errors/quantum", median_errors(tuned, series, horizons=range(1, 11)))
    visitor.settle()
    expect(page.get_by_text("the best of 20 settings")).to_be_visible()
    predictions = pd.read_csv(visitor.download(lambda: visitor.press("Predictions CSV")))
    assert set(predictions.series) == {"'" + NAME}
    assert predictions.truth.tolist() == series[141:].tolist()
    assert predictions.day.iloc[-1] == "2024-07-18"
    assert page.locator("img[src=x]").count() == 0

    other = visit(url=page.url)
    expect(other.page.get_by_text("Your own series can be")).to_be_visible()
    other.until(lambda: other.column("forecast-errors/quantum").size == 20)
    assert other.page.get_by_text("levels.csv").count() == 0 and "levels" not in page.url
