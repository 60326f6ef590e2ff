"""The Shots tab in a real browser."""

import math

import numpy as np
from playwright.sync_api import expect

import qrc_core as qrc
from qrc_core.reproductions.baumann_series import paper_series
from tests.browser.driver import SMALL
from tests.dashboard.test_shots_tab import stored_run
from tests.qrc_core.test_shots import noisy_wave

MEANS = "shots-readouts/means"


def choose(visitor, field, option):
    visitor.unfold(f"shots-{field}")(option).click()


def upload(visitor, field, path):
    visitor.page.locator(f".control-shots-{field} input[type=file]").set_input_files(path)


def test_from_the_cost_of_shots_to_each_source_of_a_record(visit, server, tmp_path, monkeypatch):
    visitor = visit(
        f"tab=shots&{SMALL}&realizations=3&shots.seeds=3&shots.budget=4000&shots.lags=3"
    )
    says = visitor.page.get_by_text

    # Capacity against shots, and the offer of a setting that a device could afford.
    reservoir, split = qrc.Reservoir(5, a_fb=1), qrc.Split(100, 300, 200)
    curves = qrc.capacity_against_shots(reservoir, [0.001, 1], realizations=3, split=split)
    weak, strong = curves.capacity.mean("realization").values
    visitor.settle()
    visitor.shows("shots-capacity/own", weak[:-1])
    visitor.shows("shots-capacity/1.0", strong[:-1])
    visitor.shows("shots-capacity/own-exact", weak[-1:])
    expect(says("This setting needs more than 10¹² shots")).to_be_visible()
    visitor.page.get_by_role("button", name="Use a").click()
    visitor.shows("shots-capacity/own", strong[:-1])
    visitor.page.get_by_role("button", name=" shots").first.click()
    enough = 10 ** math.ceil(math.log10(qrc.shots_needed(curves).sel(a_in=1)))
    visitor.shows("shots-capacity/current", [enough], "x")

    # The paper's reservoir, where a click on the budget plot trades cycles for shots.
    def sampled(source, series, shots, cycles):
        result = qrc.readouts_over_seeds(source, series, shots, cycles, 3, lags=3)
        return result.nrmse.mean("realization").values

    paper = qrc.EnsembleReservoir(), paper_series("mackey-glass", 201)
    visitor.shows(MEANS, sampled(*paper, 18, 111), "y0")
    visitor.click_at("shots-budget", 10, visitor.drawn("shots-budget/split").mean())
    visitor.shows(MEANS, sampled(*paper, 10, 200), "y0")
    expect(says("200 cycles × 10 shots × 8 features")).to_be_visible()

    choose(visitor, "source", "The feedback reservoir")
    loop = qrc.Reservoir(5, a_in=1, a_fb=1), qrc.signal("mackey-glass", 401)
    visitor.shows(MEANS, sampled(*loop, 10, 400), "y0")

    monkeypatch.setenv("QRC_HOME", str(server.home))
    run, private = stored_run(), stored_run(70, account="saved")
    choose(visitor, "source", "A hardware run")
    expect(says("Pick a stored run")).to_be_visible()
    visitor.settle()
    entry = visitor.unfold("shots-run")
    expect(entry(run.title, exact=False)).to_be_visible()
    expect(entry(private.title, exact=False)).to_have_count(0)
    entry(run.title, exact=False).click()
    visitor.shows(MEANS, qrc.compare_readouts(run.record(), run.target, lags=3).nrmse, "y0")
    expect(visitor.card("shots-readouts")).to_contain_text("rehearsal: aer")
    expect(visitor.card("shots-budget")).to_have_count(0)

    # Uploads: a pickle, a record without its target, and then the target.
    record, target = noisy_wave(200, 13)
    np.save(tmp_path / "objects.npy", record.astype(object))
    np.save(shots := tmp_path / "<img src=x>.npy", record < 0)
    np.save(tmp_path / "target.npy", target)
    choose(visitor, "source", "An uploaded file")
    upload(visitor, "file", tmp_path / "objects.npy")
    expect(says("Python objects, which are never loaded").first).to_be_visible()
    upload(visitor, "file", shots)
    expect(says("<img src=x>.npy holds 200 cycles of shots, but no target").first).to_be_visible()
    upload(visitor, "target_file", tmp_path / "target.npy")
    expected = qrc.compare_readouts(record, target, lags=3)
    visitor.shows(MEANS, expected.nrmse, "y0")
    visitor.shows("shots-groups/test", expected.curve)
    visitor.shows("shots-predictions/split", expected.prediction.loc["split"])
    expect(says("on this one record")).to_be_visible()
