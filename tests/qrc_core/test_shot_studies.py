import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from qrc_core import Reservoir, Split, compare_readouts, memory, signal
from qrc_core.ensemble_reservoir import EnsembleReservoir
from qrc_core.shot_cost import capacity_against_shots, shots_needed
from qrc_core.shot_studies import budget_trade, next_value_task, paired_gains, readouts_over_seeds

SERIES = signal("mackey-glass", 500)
FEEDBACK = Reservoir(n_qubits=4, layers=3, a_in=2, a_fb=0.5)


def test_the_scaler_sees_nothing_after_the_first_test_input():
    inputs, target = next_value_task(np.arange(200.0), 130)
    np.testing.assert_allclose(inputs, np.arange(130) / 100)
    np.testing.assert_allclose(target, np.arange(1, 131) / 100)


def test_each_realization_is_compare_readouts_on_its_own_record():
    seen = []
    with ThreadPoolExecutor(1) as pool:
        result = readouts_over_seeds(
            FEEDBACK,
            SERIES,
            6,
            60,
            [1, 4],
            stride=9,
            lags=2,
            executor=pool,
            progress=lambda *done: seen.append(done),
        )
    inputs, target = next_value_task(SERIES[36:], 60)
    alone = compare_readouts(replace(FEEDBACK, shots=6).record(inputs, 4), target, lags=2)
    xr.testing.assert_equal(result.sel(realization=4, drop=True), alone)
    assert seen == [(1, 2), (2, 2)]


def test_inside_the_feedback_loop_splitting_helps_only_with_many_weights():
    def gain(**options):
        series = signal("mackey-glass", 7000)
        result = readouts_over_seeds(
            FEEDBACK, series, 100, 120, 48, stride=131, ridge=10, **options
        )
        return paired_gains(result).sel({"method": "split"})

    assert gain().low > 0.05
    assert abs(gain(leak=1, lags=1).gain) < 0.05


def test_paired_gains_are_students():
    result = readouts_over_seeds(EnsembleReservoir(), SERIES, 6, 60, 7, lags=3)
    ev, raw = result.nrmse.values.T[:2]
    gains = paired_gains(result).sel({"method": "raw"})
    assert (gains.low, gains.high) == pytest.approx(stats.ttest_rel(ev, raw).confidence_interval())
    assert (gains.gain, gains.win_rate) == pytest.approx(((ev - raw).mean(), (raw < ev).mean()))


@pytest.mark.parametrize(("cycles", "alike", "widest"), [(400, 4, 0.3), (22, 1, 1.2)])
def test_the_interval_of_one_record_covers_the_true_gain(cycles, alike, widest):
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        target = np.resize([1.0, -1.0], cycles)
        errors = [[0.5], [0.3]] * rng.standard_normal((2, cycles // alike)).repeat(alike, axis=1)
        result = xr.Dataset(
            {
                "prediction": (("method", "cycle"), target + errors),
                "target": ("cycle", target),
                "nrmse": ("method", np.sqrt((errors**2).mean(1))),
            },
            {"method": ["ev", "split"]},
        )
        gains = paired_gains(result).isel({"method": 1})
        covered.append(gains.low < 0.2 < gains.high)
        assert gains.high - gains.low < widest
    assert np.mean(covered) > 0.88
    assert np.isnan(paired_gains(result.isel(cycle=slice(12))).low).all()


@pytest.mark.parametrize(
    ("reservoir", "cycles"), [(FEEDBACK, [240, 80]), (EnsembleReservoir(), [120, 40])]
)
def test_a_budget_counts_every_circuit_run(reservoir, cycles):
    trade = budget_trade(reservoir, SERIES, 960, [4, 12], 2, lags=2)
    assert trade.cycles.values.tolist() == cycles
    point = readouts_over_seeds(reservoir, SERIES, 12, cycles[1], 2, lags=2)
    np.testing.assert_array_equal(trade.nrmse.sel(shots=12), point.nrmse)
    with pytest.raises(ValueError, match=r"at least 38\. Use fewer shots"):
        budget_trade(reservoir, SERIES, 960, [4, 100])


def test_a_short_or_constant_series_is_refused():
    with pytest.raises(ValueError, match="at least 601 values"):
        readouts_over_seeds(FEEDBACK, SERIES, 6, 600)
    with pytest.raises(ValueError, match="constant"):
        readouts_over_seeds(FEEDBACK, np.ones(100), 6, 60)


def test_the_shots_said_to_be_needed_do_keep_that_share_of_the_capacity():
    reservoir, options = Reservoir(6, a_fb=2), {"split": Split(50, 500, 500), "max_delay": 9}
    result = capacity_against_shots(reservoir, [0, 0.001, 0.1, 1], realizations=3, **options)
    needed = shots_needed(result)
    assert np.isnan(needed[0])
    assert needed[1] == math.inf
    assert needed[2] > 100 * needed[3]
    over = {"shots": [round(needed[2].item()), None]}
    noisy, exact = memory(replace(reservoir, a_in=0.1), 3, over=over, **options).capacity.values
    assert noisy.mean() / exact.mean() == pytest.approx(0.9, abs=0.02)
    np.testing.assert_allclose(result.capacity.sel(a_in=0.1, shots=math.inf), exact)
