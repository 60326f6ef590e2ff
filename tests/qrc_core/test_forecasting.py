import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qrc_core as qrc
from qrc_core import baselines, esn, forecast_task
from qrc_core.forecast_task import split_for
from qrc_core.training import RIDGES

SMALL = qrc.Reservoir(n_qubits=5, a_in=0.5, a_fb=1)
CHEAP = ["quantum", "esn-8", "esn-8-published", "linear", "persistence"]
NOISY = 20 + 5 * np.sin(np.arange(400) / 4) + np.random.default_rng(1).normal(size=400)


def test_on_a_ramp_horizon_h_targets_step_k_plus_h():
    ramp = 100 + 3.0 * np.arange(300)
    result = qrc.forecast(SMALL, ramp, [0, 1, 7], 1, models=["linear", "persistence"], trace=50)
    steps = result.cycle + result.horizon
    assert result.target.equals((100 + 3.0 * steps).where(steps < 300))
    linear, persistence = result.prediction.isel(realization=0)
    assert np.allclose(linear, 100 + 3 * steps, 0, 1e-8)
    assert np.allclose(persistence, 100 + 3 * (steps - result.horizon), 0, 1e-10)
    expected = [3 * h / ramp[210 + h :].std() for h in (0, 1, 7)]
    assert np.allclose(result.nrmse.sel(model="persistence"), expected)


def test_white_noise_cannot_be_forecast():
    noise = np.random.default_rng(0).random(1500)
    nrmse = qrc.forecast(SMALL, noise, [0, 1, 5], 1).nrmse
    assert nrmse.sel(horizon=[1, 5]).min() > 0.98
    assert nrmse.sel(horizon=0).max() < 0.1


def test_tanh_is_accurate_to_round_off():
    sizes = np.r_[np.linspace(0, 25, 4000), np.logspace(-300, 300, 200)]
    for x in (sizes, -sizes):
        assert np.allclose([esn.tanh(value) for value in x], np.tanh(x), 2e-15, 0)


@pytest.mark.parametrize("nodes", [8, 50])
def test_esn_states_agree_with_reservoirpy(nodes):
    from reservoirpy.nodes import Reservoir

    w_in, w = esn.draw_weights(nodes, seed=3, realization=1)
    assert set(w_in) == {-1, 1} and np.abs(np.linalg.eigvals(w)).max() == pytest.approx(1)
    inputs, ours = np.random.default_rng(0).random(60), esn.EchoStates(w_in, w)
    states = np.concatenate([ours.advance(inputs[:25]), ours.advance(inputs[25:])], axis=1)
    for own, (radius, leak) in zip(states, esn.GRID, strict=True):
        peer = Reservoir(W=radius * w, Win=w_in[:, None], bias=np.zeros(nodes), lr=leak)
        assert np.allclose(own, peer.run(inputs[:, None]), 0, 1e-12)


def _rows(horizon):
    """The scaled targets, and the early, late and test rows, of ``NOISY``'s 40/240/120 split."""
    scaled = (NOISY - NOISY[:280].min()) / np.ptp(NOISY[:280])
    rows = np.arange(40, 280 - horizon)
    early, late = np.split(rows, [3 * len(rows) // 4])
    return scaled, scaled[horizon:], early, late, np.arange(280, 400 - horizon)


def test_the_quantum_score_is_that_of_a_validated_scikit_learn_ridge(monkeypatch):
    monkeypatch.setattr(forecast_task, "CHUNK", 37)
    scaled, y, early, late, test = _rows(3)
    z = SMALL.run(scaled)

    def error(ridge, fitted, scored):
        model = make_pipeline(StandardScaler(), Ridge(ridge, solver="svd"))
        return model.fit(z[fitted], y[fitted]).predict(z[scored]) - y[scored]

    best = min(RIDGES, key=lambda ridge: np.square(error(ridge, early, late)).sum())
    squares = np.square(error(best, np.r_[early, late], test))
    result = qrc.forecast(SMALL, NOISY, [3], 1, models=["quantum"], details=True)
    assert result.nmse.item() == pytest.approx(squares.sum() / np.square(y[test]).sum(), 1e-7)
    assert result.nrmse.item() == pytest.approx(np.sqrt(squares.mean()) / y[test].std(), 1e-7)
    assert result.block_error.sum().item() == pytest.approx(result.nrmse.item() ** 2)
    recorded = qrc.forecast_features(SMALL.run(qrc.forecast_inputs(NOISY, [3])), NOISY, [3])
    assert recorded.nmse.item() == pytest.approx(result.nmse.item(), 1e-12)


def test_the_published_esn_is_equation_10_to_the_letter():
    scaled, y, early, late, test = _rows(6)
    states = esn.EchoStates(*esn.draw_weights(8, 0, 0)).advance(scaled)

    def nmse(own, fitted, scored):
        x = np.column_stack([own, np.ones(len(own))])
        w = np.linalg.inv(x[fitted].T @ x[fitted] + 1e-5 * np.eye(9)) @ x[fitted].T @ y[fitted]
        return np.square(x[scored] @ w - y[scored]).sum() / np.square(y[scored]).sum()

    tested = [nmse(own, np.r_[early, late], test) for own in states]
    validated = tested[np.argmin([nmse(own, early, late) for own in states])]
    assert min(tested) < validated
    for choice, expected in (("validation", validated), ("test", min(tested))):
        result = qrc.forecast(SMALL, NOISY, [6], 1, models=CHEAP[1:3], published_choice=choice)
        assert result.nmse.sel(model="esn-8-published").item() == pytest.approx(expected, 1e-6)


def test_the_spin_chain_errors_have_the_known_orders_of_magnitude():
    known = {
        "quantum": [9e-9, 5e-5, 4e-3],
        "esn-100-published": [2e-7, 4e-4, 1e-2],
        "esn-100": [4e-9, 3e-5, 3e-3],
        "linear": [2e-12, 3e-7, 2e-4],
    }
    result = qrc.forecast(qrc.Reservoir(), "ising-nonintegrable", [1, 5, 10], 2, models=known)
    ratios = result.nmse.mean("realization").values / list(known.values())
    assert np.abs(np.log10(ratios)).max() < 0.6


@pytest.mark.parametrize("difference", [False, True])
def test_test_values_change_no_scaler_weight_or_hyperparameter(difference):
    changed = np.r_[NOISY[:280], NOISY[280:] ** 3]
    first_kept = np.r_[NOISY[:281], changed[281:]]
    options = {"models": CHEAP, "trace": 120, "details": True, "difference": difference}
    one, other, third = (
        qrc.forecast(SMALL, series, [1, 9], 2, **options) for series in (NOISY, changed, first_kept)
    )
    for name in ("ridge", "spectral_radius", "leak_rate", "validation_rmse"):
        assert one[name].equals(other[name])
    # Equal inputs give equal predictions only if the scaler and the weights are equal too.
    assert one.prediction.sel(cycle=280).equals(third.prediction.sel(cycle=280))
    assert (one.nrmse != other.nrmse).all()


def test_differencing_lets_a_bounded_model_follow_a_trend():
    trend = 0.3 * np.arange(400) + 5 * np.sin(np.arange(400) / 4)
    plain, differenced = (
        qrc.forecast(SMALL, trend, [4], 1, models=CHEAP, difference=flag).nrmse.squeeze()
        for flag in (False, True)
    )
    assert differenced.sel(model="esn-8") < min(plain.sel(model="esn-8") / 10, 0.01)
    assert differenced.sel(model="persistence") == plain.sel(model="persistence")


def test_every_kind_of_sequence_gives_the_same_result():
    dated = pd.Series(NOISY, pd.date_range("2020-01-01", periods=400))
    first, *others = (
        qrc.forecast(SMALL, series, [1], 1, models=["quantum", "linear"])
        for series in (NOISY, list(NOISY), NOISY[:, None], dated)
    )
    assert all(first.identical(other) for other in others)


def test_a_grid_holds_each_points_result_and_runs_each_baseline_once(monkeypatch):
    drawn, progress = [], []
    monkeypatch.setattr(
        baselines, "draw_weights", lambda *a: drawn.append(a) or esn.draw_weights(*a)
    )
    over = {"a_fb": [0.5, 1], "seed": [0, 4], "n_qubits": [4, 5]}
    options = {"horizons": [2], "realizations": 2, "models": CHEAP, "trace": 3}
    grid = qrc.forecast(SMALL, NOISY, over=over, progress=lambda *a: progress.append(a), **options)
    assert sorted(drawn) == [(8, 0, 0), (8, 0, 1), (8, 4, 0), (8, 4, 1)]
    assert progress == [(done, 12) for done in range(1, 13)]
    assert grid.nmse.dims == (*over, "model", "realization", "horizon")
    point = {"a_fb": 1, "seed": 4, "n_qubits": 4}
    alone = qrc.forecast(qrc.Reservoir(a_in=0.5, **point), NOISY, **options)
    xr.testing.assert_equal(grid.sel(point, drop=True), alone)


def test_an_executor_gets_batches_that_pickle_and_differ_in_number():
    numbers = []

    class Remote(ThreadPoolExecutor):
        def submit(self, run, batch):
            numbers.append(batch.number)
            return super().submit(run, pickle.loads(pickle.dumps(batch)))

    with Remote(1) as executor:
        remote = qrc.forecast(SMALL, NOISY, [1], 2, models=CHEAP, executor=executor)
    assert numbers == [0, 1, 2, 3]
    for model in ("quantum", "esn-8"):
        alone = qrc.forecast(SMALL, NOISY, [1], [1], models=[model])
        assert alone.nmse.item() == remote.nmse.sel(model=model, realization=1).item()


def test_features_are_not_held_for_the_whole_series():
    series = np.random.default_rng(0).random(60_000)
    tracemalloc.start()
    qrc.forecast(SMALL, series, [1], 1, models=["esn-8"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(series) * len(esn.GRID) * 8 * 8 / 4


@given(st.integers(100, 3_000_000), st.integers(0, 20))
def test_the_split_adapts_to_the_length(length, horizon):
    split = split_for(length, horizon)
    if length >= 4500 + horizon:
        assert split.warmup == 500 and split.train == split.test
        assert length - horizon - split.cycles in (0, 1)
    else:
        assert split.warmup <= 100 and split.cycles == length
        assert abs(split.test - 0.3 * length) <= 1


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        (NOISY[:30], {}, "too short: it has 30 values, and forecasting 20 steps ahead needs .* 91"),
        (NOISY, {"split": qrc.Split()}, "too short: it has 400 values"),
        (NOISY, {"split": qrc.Split(0, 21, 50)}, "train must be at least 24"),
        (np.full(200, 3.0), {}, "constant: its first 140 values.* all equal 3"),
        (np.r_[NOISY[:140], np.zeros(60)], {}, "constant over the test block"),
        ([*NOISY, np.nan], {}, "finite; got nan at index 400"),
        ([*NOISY, 1e308, -1e308], {}, "too far apart"),
        (np.ones((200, 2)), {}, r"shape \(T,\) or \(T, 1\)"),
        ("sine", {}, "signal must be one of"),
        (NOISY, {"models": ["esn"]}, "each of models must be one of"),
        (NOISY, {"horizons": [-1]}, "each of horizons"),
        (NOISY, {"trace": 121}, "trace must be a whole number from 0 to 120"),
    ],
)
def test_bad_requests_name_their_cause(series, options, message):
    with pytest.raises(ValueError, match=message):
        qrc.forecast(SMALL, series, **options)
