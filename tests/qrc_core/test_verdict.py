from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import qrc_core as qrc
from qrc_core import esn, forecast_tables, tuning
from qrc_core.continuation import extend
from qrc_core.verdict import assess, has_trend, judge

SMALL = qrc.Reservoir(n_qubits=5, a_fb=1)
WAVE = 20 + 5 * np.sin(np.arange(400) / 4)
NOISY = WAVE + np.random.default_rng(1).normal(size=400)


def _scores(**block_errors):
    dims = ("model", "realization", "block", "horizon")
    blocks = xr.DataArray(np.array(list(block_errors.values()))[..., None], dims=dims)
    variables = {"block_error": blocks, "nrmse": np.sqrt(blocks.sum("block"))}
    return xr.Dataset(variables, {"model": list(block_errors), "horizon": [1]}, {"test": 320})


@pytest.mark.parametrize(
    ("quantum", "linear", "expected"),
    [
        (0.1, 0.2, "the quantum reservoir wins, with 50% less error than the best classical model, "
         "the linear model (NRMSE 0.100 against 0.200), a difference beyond noise."),
        (0.2, 0.002, "the linear model wins, with 100 times less error than the quantum reservoir"),
        (1e-12, 1e-15, "tie: both are exact to round-off."),
        (1.1, 1.0, "no model does clearly better than the test block's mean."),
    ],
)  # fmt: skip
def test_the_sentence_says_who_wins_and_by_how_much(quantum, linear, expected):
    errors = {"quantum": quantum, "linear": linear, "persistence": 1.4}
    scores = _scores(**{model: np.full((4, 16), e**2 / 16) for model, e in errors.items()})
    assert expected in judge(scores).sentence


def test_equal_models_seldom_differ_beyond_noise_and_unequal_ones_do():
    rng = np.random.default_rng(0)

    def share_beyond_noise(handicap):
        verdicts = []
        for _ in range(60):
            luck = rng.chisquare(20, (2, 1, 16)) * rng.lognormal(0, 0.05, (2, 8, 1))
            verdicts.append(judge(_scores(quantum=luck[0] * handicap**2, linear=luck[1])))
        assert all(("within noise" in v.sentence) != v.beyond_noise for v in verdicts)
        return np.mean([verdict.beyond_noise for verdict in verdicts])

    assert share_beyond_noise(1) <= 0.1
    assert share_beyond_noise(1.4) >= 0.95


def test_a_tuned_reservoir_beats_the_linear_model_on_the_logistic_map():
    series = [0.3]
    for _ in range(399):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    tuned = tuning.best_setting(SMALL, tuning.search(SMALL, series, [1], 4), 1)
    verdict = judge(assess(tuned, series, [1], 4, models=["quantum", "linear", "persistence"]))
    assert (verdict.winner, verdict.rival, verdict.beyond_noise) == ("quantum", "linear", True)


def test_tuning_has_the_esns_budget_uses_the_shots_and_never_sees_the_test_block():
    noisy = replace(SMALL, shots=10_000)
    searched = tuning.search(noisy, NOISY, [1, 3], 2)
    assert searched.sizes["a_in"] * searched.sizes["a_fb"] == len(esn.GRID)
    assert searched.equals(tuning.search(noisy, np.r_[NOISY[:280], -NOISY[280:]], [1, 3], 2))
    best = tuning.best_setting(noisy, searched, 3)
    assert best.a_in >= 0.5 and best.shots == 10_000
    validated = qrc.forecast(best, NOISY, [1, 3], 2, models=["quantum"], details=True)
    lowest = searched.validation_rmse.sel(horizon=3).median("realization").min()
    assert validated.validation_rmse.sel(horizon=3).median() == pytest.approx(lowest.item())


@pytest.mark.parametrize("difference", [False, True])
@pytest.mark.parametrize("mode", ["direct", "free"])
def test_a_continuation_follows_a_wave_and_ignores_data_after_its_origin(mode, difference):
    series = WAVE + 0.1 * np.arange(400) * difference
    options = {"mode": mode, "difference": difference, "models": ["quantum", "esn-8", "linear"]}
    run = extend(SMALL, series, 30, 1, origin=380, **options)
    assert np.array_equal(run.target, [*series[380:], *[np.nan] * 10], equal_nan=True)
    assert abs(run.prediction - run.target).max() < 0.05
    for other in (np.r_[series[:380], 1e6 * series[380:]], series[:380]):
        assert extend(SMALL, other, 30, 1, origin=380, **options).prediction.equals(run.prediction)


def test_a_free_run_iterates_the_one_step_model():
    rows = np.lib.stride_tricks.sliding_window_view(NOISY[36:], 6)
    weights = np.linalg.lstsq(np.c_[rows[:, :5], np.ones(len(rows))], rows[:, 5])[0]
    expected = list(NOISY)
    for _ in range(12):
        expected.append(weights @ [*expected[-5:], 1])
    run = extend(SMALL, NOISY, 12, 1, mode="free", models=["linear", "persistence"])
    assert np.allclose(run.prediction[:, 0], [expected[400:], [NOISY[-1]] * 12])


def test_a_diverging_free_run_ends_in_nan():
    run = extend(SMALL, 1.05 ** np.arange(100), 400, 1, mode="free", models=["linear"])
    values = run.prediction.values.ravel()
    assert values[0] == pytest.approx(1.05**100) and np.isnan(values[-1])


def test_only_a_drifting_series_is_offered_differencing():
    assert has_trend(NOISY + 0.1 * np.arange(400)) and not has_trend(NOISY)


@pytest.mark.parametrize("step", ["D", "B", "h", "W", "MS", "ME", "QS", "YS"])
def test_tables_carry_the_series_dates_and_continue_them(step):
    dates = pd.date_range("1900-01-01", periods=103, freq=step)
    series = pd.Series(NOISY[:100], dates[:100])
    table = forecast_tables.prediction_table(
        assess(SMALL, series, [2], 1, models=["persistence"]), series, 2
    )
    assert table.truth.equals(series[72:]) and np.allclose(table.persistence, series[70:98])
    run = extend(SMALL, series, 3, 1, models=["persistence"])
    assert forecast_tables.continuation_table([run], series).index.equals(dates[100:])
