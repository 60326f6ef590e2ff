import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from qrc_core import compare_readouts
from qrc_core.checkpoints import Stopped, Watcher, watching
from qrc_core.shot_groups import DelayLine, candidate_sizes, group_edges, grouped_rows
from qrc_core.shot_records import shot_averages
from qrc_core.shots import ALPHAS, METHODS, RIDGES, fewest_cycles
from tests.qrc_core import expanded_rows as plain


def noisy_wave(cycles=90, shots=12, features=3, seed=0):
    """Shots whose means follow a wave, and its next value."""
    rng = np.random.default_rng(seed)
    wave = np.sin(np.arange(cycles + 1) / 3) + 0.2 * rng.standard_normal(cycles + 1)
    up = (1 + np.sin(wave[:-1, None, None] * rng.uniform(-1, 1, features) + 0.3)) / 2
    return np.where(rng.random((cycles, shots, features)) < up, 1, -1).astype(np.int8), wave[1:]


def of(result, method):
    return result.sel({"method": method})


@pytest.mark.parametrize(
    ("shots", "leak", "lags"), [(12, 0.2, 4), (13, 0.5, 3), (6, 1, 1), (2, 0.2, 35), (521, 0.2, 2)]
)
def test_curve_equals_ridge_on_the_expanded_rows(shots, leak, lags):
    record, target = noisy_wave(shots=shots)
    result = compare_readouts(record, target, leak, lags, ridge=10)
    features = plain.shot_features(record, leak, lags)
    expected = np.array(
        [
            plain.errors(plain.group_means(features, k), features.mean(1), target, 10)
            for k in result.k.values
        ]
    )
    np.testing.assert_allclose(np.c_[result.validation_curve, result.curve], expected, rtol=1e-9)
    inner = np.flatnonzero(np.isin(result.k, candidate_sizes(shots)))
    best = inner[expected[inner, 0].argmin()]
    assert of(result, "split").group_size == result.k[best]
    np.testing.assert_allclose(result.nrmse[:3], expected[[-1, 0, best], 1], rtol=1e-9)


def test_an_open_ridge_is_validated_over_the_same_values_for_every_method():
    record, target = noisy_wave(shots=6)
    tuned = compare_readouts(record, target, lags=3)
    fixed = xr.concat([compare_readouts(record, target, lags=3, ridge=r) for r in RIDGES], "tried")
    best = fixed.isel(tried=fixed.validation_nrmse.argmin("tried"))
    for name in ("validation_nrmse", "nrmse", "ridge", "group_size", "alpha"):
        np.testing.assert_allclose(tuned[name], best[name], rtol=1e-7)


def test_ev_dup_trains_on_copies_of_the_average():
    record, target = noisy_wave()
    result = of(compare_readouts(record, target, lags=4, ridge=30), "ev-dup")
    averages = plain.shot_features(record, 0.2, 4).mean(1)
    tried = {
        k: plain.errors(averages[:, None].repeat(12 // k, 1), averages, target, 30)
        for k in (2, 3, 4, 6)
    }
    assert result.group_size == min(tried, key=tried.get)
    assert result.nrmse == pytest.approx(min(tried.values())[1], rel=1e-9)


def test_cov_ev_solves_its_equation():
    record, target = noisy_wave(shots=20, features=4)
    features = plain.shot_features(record, 0.2, 10)
    averages, (validation_start, test_start) = features.mean(1), plain.cuts(len(target))

    def error(alpha, stop, end):
        center, spread = averages[30:stop].mean(0), averages[30:stop].std(0)
        x, y, n = (averages - center) / spread, target[30:stop], stop - 30
        noise = np.mean([np.cov((shots / spread).T) for shots in features[30:stop]], axis=0)
        matrix = x[30:stop].T @ x[30:stop] / n + alpha * noise + 0.1 / n * np.eye(40)
        weights = np.linalg.solve(matrix, x[30:stop].T @ y / n)
        return plain.nrmse(target[stop:end], x[stop:end] @ weights + y.mean())

    alpha = min(ALPHAS, key=lambda alpha: error(alpha, validation_start, test_start))
    result = of(compare_readouts(record, target, ridge=0.1), "cov-ev")
    assert result.alpha == alpha > 0
    assert result.nrmse == pytest.approx(error(alpha, test_start, None), rel=1e-9)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    groups=st.integers(1, 6),
    size=st.integers(1, 5),
    leak=st.floats(0.05, 1),
    lags=st.integers(1, 12),
    start=st.integers(0, 8),
    length=st.integers(1, 15),
)
def test_grouped_loss_is_the_ev_loss_plus_the_covariance_term(
    seed, groups, size, leak, lags, start, length
):
    record, target = noisy_wave(25, groups * size, seed=seed)
    span, rng = slice(start, start + length), np.random.default_rng(seed)
    weights, intercept = rng.standard_normal(3 * lags), rng.standard_normal()
    features, wanted = plain.shot_features(record, leak, lags)[span], target[span] - intercept
    grouped_loss = np.mean((plain.group_means(features, size) @ weights - wanted[:, None]) ** 2)
    ev_loss = np.mean((features.mean(1) @ weights - wanted) ** 2)
    line = DelayLine(leak, lags)
    (rows,) = grouped_rows(record, shot_averages(record), size, line, start, [span.stop])
    assert grouped_loss == pytest.approx(ev_loss + weights @ rows.covariance @ weights, rel=1e-10)


@pytest.mark.parametrize("ridge", [None, 10, 0])
def test_one_group_of_all_shots_is_ev(ridge):
    result = compare_readouts(*noisy_wave(), lags=3, ridge=ridge, group_sizes=[12])
    for method in ("split", "ev-dup"):
        np.testing.assert_allclose(of(result, method).prediction, of(result, "ev").prediction)


def test_nothing_in_the_test_block_reaches_the_training():
    record, target = noisy_wave()
    before = compare_readouts(record, target)
    start = before.attrs["test_start"]
    target[start:] = -3 * target[start:]
    record[start + 1 :] *= -1
    after = compare_readouts(record, target)
    for name in ("validation_nrmse", "validation_curve", "group_size", "ridge", "alpha"):
        xr.testing.assert_equal(before[name], after[name])
    xr.testing.assert_equal(before.prediction.sel(cycle=start), after.prediction.sel(cycle=start))


def test_groups_never_cross_a_cut_in_time():
    record, _ = noisy_wave(shots=7)
    changed, line = record.copy(), DelayLine(0.2, 5)
    changed[60:] = 1
    ours, theirs = (
        grouped_rows(shots, shot_averages(shots), 3, line, 30, [60, 61])
        for shots in (record, changed)
    )
    np.testing.assert_array_equal(ours[0].covariance, theirs[0].covariance)
    np.testing.assert_array_equal(ours[0].means, theirs[0].means)
    assert not np.allclose(ours[1].covariance, theirs[1].covariance)


def test_a_far_target_is_not_learnt_before_it_is_known():
    record, target = noisy_wave()
    before = compare_readouts(record, target, horizon=4, ridge=1, group_sizes=[3])
    start = before.attrs["test_start"]
    assert before.persistence == pytest.approx(plain.nrmse(target[start:], target[start - 4 : -4]))
    target[start - 3 : start] += 5
    after = compare_readouts(record, target, horizon=4, ridge=1, group_sizes=[3])
    xr.testing.assert_equal(before.prediction[:4], after.prediction[:4])


@pytest.mark.parametrize("shots", [*range(1, 20), 97, 1009])
def test_groups_are_near_equal_and_drop_no_shot(shots):
    for size in candidate_sizes(shots):
        lengths = np.diff(group_edges(shots, size))
        assert lengths.sum() == shots
        assert lengths.max() == size <= lengths.min() + 1
        assert len(lengths) > 1 or shots == 1


def test_with_one_shot_all_methods_agree():
    result = compare_readouts(*noisy_wave(shots=1))
    assert result.method.values.tolist() == list(METHODS)
    np.testing.assert_allclose(result.nrmse, result.nrmse[0].item())
    assert result.group_size.values.tolist() == [1] * 5


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, float])
def test_bits_and_signs_give_the_same_result(dtype):
    record, target = noisy_wave()
    bits = np.asfortranarray((1 - record) // 2).astype(dtype)
    expected = compare_readouts(record, target, lags=2)
    xr.testing.assert_identical(compare_readouts(bits, list(target), lags=2), expected)


@pytest.mark.parametrize("ridge", [None, 0])
def test_stuck_and_repeated_features_add_nothing(ridge):
    record, target = noisy_wave()
    padded = np.concatenate([record, np.ones_like(record[..., :1]), record], axis=2)
    options = {"leak": 1, "lags": 2}
    stuck = compare_readouts(padded[..., :4], target, ridge=ridge, **options)
    np.testing.assert_allclose(
        stuck.nrmse, compare_readouts(record, target, ridge=ridge, **options).nrmse
    )
    np.testing.assert_allclose(
        compare_readouts(padded, target, ridge=0, **options).nrmse,
        compare_readouts(record, target, ridge=0, **options).nrmse,
    )


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_target_does_not_matter(unit):
    record, target = noisy_wave()
    scaled, expected = (compare_readouts(record, u * target, lags=2) for u in (unit, 1))
    np.testing.assert_allclose(scaled.nrmse, expected.nrmse)
    np.testing.assert_allclose(scaled.prediction / unit, expected.prediction)


def test_rho_and_the_cuts_are_the_papers():
    result = compare_readouts(*noisy_wave(333, 2, 8))
    assert result.rho_ev == pytest.approx(2.65125)
    assert (result.attrs["validation_start"], result.attrs["test_start"]) == (189, 242)


@pytest.mark.parametrize(("washout", "horizon"), [(30, 1), (0, 1), (5, 2), (30, 11)])
def test_the_shortest_record_works_and_a_shorter_one_is_told_its_need(washout, horizon):
    fewest, options = fewest_cycles(washout, horizon), {"washout": washout, "horizon": horizon}
    assert np.isfinite(compare_readouts(*noisy_wave(fewest), **options).nrmse).all()
    with pytest.raises(ValueError, match=f"at least {fewest} cycles.*got {fewest - 1}"):
        compare_readouts(*noisy_wave(fewest - 1), **options)


RECORD, TARGET = noisy_wave()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"record": RECORD[:, :, 0]}, r"\(cycles, shots, features\); got shape \(90, 12\)"),
        ({"record": RECORD[:, :0]}, "got shape"),
        ({"record": [[[1]], [[1], [1]]]}, "equally many shots"),
        ({"record": RECORD.mean(1, keepdims=True)}, "single shots, all ±1 or all 0/1"),
        ({"record": np.where(np.arange(3) == 2, 0, RECORD)}, "got 0 at cycle 0, shot 0, feature 2"),
        ({"record": RECORD * np.nan}, "got nan"),
        ({"record": RECORD.astype(str)}, "real numbers"),
        ({"record": np.ma.masked_equal(RECORD, 1)}, "none missing"),
        ({"target": TARGET[1:]}, "90 cycles; got 89"),
        ({"target": np.minimum(np.arange(90), 70)}, "vary within the test block"),
        ({"target": TARGET * np.inf}, "finite"),
        ({"leak": 0}, "leak must be above 0"),
        ({"lags": 0}, "lags"),
        ({"lags": 10**9}, "features × lags must be at most 4,000"),
        ({"ridge": -1}, "ridge"),
        ({"group_sizes": [13]}, "group_sizes"),
    ],
)
def test_bad_input_is_told_what_is_needed(change, message):
    with pytest.raises(ValueError, match=message):
        compare_readouts(**{"record": RECORD, "target": TARGET, **change})


def test_the_expanded_rows_are_never_held():
    record, target = noisy_wave(200, 2000, 8)
    compare_readouts(RECORD, TARGET)
    tracemalloc.start()
    compare_readouts(record, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < record.size * 10 * 8 / 10


def test_a_watcher_can_stop_it():
    class Impatient(Watcher):
        seen = 0

        def checkpoint(self, fraction):
            self.seen += 1
            if self.seen > 10:
                raise Stopped

    with watching(Impatient()), pytest.raises(Stopped):
        compare_readouts(RECORD, TARGET)
