"""What the Shots tab computes and says, without a browser."""

import io
import math

import numpy as np
import pytest
import xarray as xr

import qrc_core as qrc
from dashboard.plots import baumann, shots_cost
from dashboard.plots import shots_findings as findings
from dashboard.plots.spec import columns_of, table
from dashboard.state import State
from dashboard.views import shots_work as work
from dashboard.views.upload import UploadedFile
from qrc_core import hardware
from qrc_core.hardware.journal import Setup, writing
from qrc_core.hardware.shelf import new_run
from qrc_core.reproductions import experiments
from tests.qrc_core.test_shots import noisy_wave

OPTIONS = (("lags", 2),)


def study_of(**fields):
    state = State()
    state.update({f"shots.{name}": value for name, value in fields.items()})
    return work.Study.of(state)


@pytest.fixture(scope="module")
def readouts():
    return list(study_of(lags=3).readouts(18, 4))[-1]


def with_gains(readouts, gains, ev=0.5):
    errors = np.full((4, 5), ev)
    errors[:, 2] -= gains
    return readouts.assign(nrmse=readouts.nrmse.copy(data=errors))


@pytest.mark.parametrize(
    ("gains", "ev", "headline"),
    [
        ([0.1, 0.11, 0.12, 0.09], 0.5, "Splitting helps."),
        ([0.1, -0.05, 0.2, 0.01], 0.5, "Splitting does not clearly help here."),
        ([-0.1, -0.11, -0.12, -0.09], 0.5, "Splitting hurts here."),
        ([1e-4, 1.1e-4, 1.2e-4, 0.9e-4], 0.5, "Splitting makes no difference here."),
        ([0.1, 0.11, 0.12, 0.09], 1.5, "No readout learns this target."),
    ],
)
def test_the_verdict_follows_the_interval(readouts, gains, ev, headline):
    said, evidence = findings.verdict(with_gains(readouts, gains, ev))
    assert said == headline
    assert "Repeating the last value beats all five, at 0.127" in evidence


def test_a_short_single_record_gets_no_verdict():
    result = qrc.compare_readouts(*noisy_wave(80, 40), lags=2).expand_dims(realization=[0])
    assert findings.verdict(result)[0] == "15 test cycles are too few to tell if splitting helps."


def test_one_shot_is_said_to_be_unsplittable():
    result = next(study_of(budget=2000, lags=1).readouts(1, 1))
    assert findings.verdict(result)[0] == "One shot a cycle cannot be split."
    assert len(findings.chapter(readouts=result).figures) == 4


@pytest.mark.parametrize(
    ("noisy", "exact", "headline", "rest"),
    [
        ([0, 1, 3, 4], 4, "about 4,000 shots", "about 300 to keep half"),
        ([4, 4, 4, 4], 4, "at most 10 shots", "at most 10 to keep half"),
        ([0, 0, 1, 3], 4, "more than 10¹² shots", "about 3,000 to keep half"),
        ([0, 0, 0, 0], 0.1, "No number of shots helps", "only C_Σ = 0.10"),
    ],
)
def test_the_need_is_read_off_the_curve(noisy, exact, headline, rest):
    curve = xr.Dataset(
        {"capacity": (("shots", "realization"), np.c_[[*noisy, exact]])},
        {"shots": [10, 100, 1000, 10_000, math.inf], "delay": [0]},
        {"chance": 0, "a_in": 0},
    )
    said = findings.need(curve)
    assert headline in said[0]
    assert rest in said[1]
    assert shots_cost.needed_frame(curve, None, 1).data["most"]["x"].size == 0


@pytest.mark.parametrize("source", ["paper", "feedback"])
@pytest.mark.parametrize("budget", [2000, 12_345, 1_000_000])
def test_every_budget_allows_a_record_and_a_trade(source, budget):
    study = study_of(source=source, budget=budget)
    assert study.cycles(study.affordable[0]) <= work.MAX_CYCLES
    assert study.cycles(study.affordable[-1]) >= 38 > study.cycles(study.affordable[-1] + 1)
    assert len(study.traded) >= 3
    assert set(study.traded) <= set(study.affordable)


@pytest.mark.parametrize("source", ["paper", "feedback"])
def test_the_copied_script_gives_the_numbers_on_the_page(source):
    study = study_of(source=source, budget=2000, lags=2, series="lorenz")
    names = {"qrc": qrc, "options": dict(study.options)}
    exec("\n".join(study.as_python(10, 2)), names)
    shown, trade = list(study.readouts(10, 2))[-1], list(study.trade(2))[-1]
    xr.testing.assert_equal(names["readouts"], shown)
    xr.testing.assert_equal(names["trade"], trade)
    chapter = findings.chapter(readouts=shown, trade=trade)
    assert all(len(table(*figure)) for figure in chapter.figures)
    (scores,) = chapter.tables.values()
    assert scores["Test NRMSE"][2] == f"{shown.nrmse.values[:, 2].mean():.3f}"


def stored_run(cycles=60, account="none"):
    """A finished single job whose shots are simulated."""
    experiment = hardware.SingleJob.of(cycles=cycles, shots=6)
    run = new_run(experiment, Setup("aer", account, "", False, 1.0, 10.0, ""))
    with writing(run.path) as journal:
        journal.write_shots("job", experiment.reservoir.record(experiment.inputs, 6) < 0)
    return hardware.load_run(run.id)


def test_runs_of_the_machines_account_are_for_its_owner_alone():
    public, private = stored_run(), stored_run(account="saved")
    owner, guest = work.Sight(True, 0), work.Sight(False, 0)
    assert set(work.run_titles(owner).values()) == {public.id, private.id}
    assert set(work.run_titles(guest).values()) == {public.id}
    with pytest.raises(ValueError, match="owner link"):
        work.run_readouts(private.id, guest, OPTIONS)
    shown = work.run_readouts(private.id, owner, OPTIONS)
    expected = qrc.compare_readouts(private.record(), private.target, lags=2)
    np.testing.assert_array_equal(shown.nrmse[0], expected.nrmse)
    assert shown.origin == "device: aer"


def test_a_short_run_says_what_is_needed():
    run = stored_run()
    empty = new_run(run.experiment, run.setup)
    with pytest.raises(ValueError, match=r"measured 0 cycles.*at least 38"):
        work.run_readouts(empty.id, work.Sight(False, 0), OPTIONS)


def uploaded(name, save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return UploadedFile(name, file.getvalue())


def test_a_target_file_takes_the_place_of_the_records_own():
    record, target = noisy_wave()
    both = uploaded("lab.npz", np.savez, record=record, y=target[::-1])
    assert work.file_readouts(both, None, OPTIONS).predicts == "the array 'y'"
    shown = work.file_readouts(both, uploaded("t.npy", np.save, target), OPTIONS)
    np.testing.assert_array_equal(
        shown.nrmse[0], qrc.compare_readouts(record, target, lags=2).nrmse
    )


def test_the_entangler_figure_draws_what_was_measured():
    assert set(baumann.DRAWINGS) == {name for name in experiments() if name.startswith("split-")}
    data = experiments()["split-entangler"].run(1)
    (row,) = baumann.DRAWINGS["split-entangler"](data)
    plot, frame = row[1]
    drawn = columns_of(next(layer for layer in plot.layers if layer.name == "split"), frame)
    np.testing.assert_array_equal(drawn["y"], data.nrmse.loc[:, "lorenz", 0, "split"])
    assert list(frame.x_ticks.values()) == ["ring", "line", "all-to-all"]
    assert "our reading" in plot.x_label
