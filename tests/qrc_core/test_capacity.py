import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import qrc_core as qrc
from qrc_core.capacity import RecallTask
from qrc_core.grid import reservoir_from
from qrc_core.readout import Regression, r_squared

SHORT = qrc.Split(100, 400, 400)
INPUTS = np.random.default_rng(0).random(4500)
TASK = RecallTask(INPUTS, qrc.Split(), 25)

# a_fb: mean C_Σ of 128 realizations at N = 8 and its standard error, from an independent simulator
REFERENCE = {1: (5.13, 0.03), 2: (5.84, 0.03), 3: (6.42, 0.04), 4: (6.60, 0.10), 5: (5.63, 0.22)}
REFERENCE |= {6: (3.64, 0.27), 7: (1.78, 0.24), 8: (0.54, 0.16), 10: (0.10, 0.07)}


def test_capacities_match_the_reference_within_sampling_error():
    count = 24
    result = qrc.memory(qrc.Reservoir(), count, over={"a_fb": [0, *REFERENCE, 12]})
    mean = result.capacity.mean("realization")
    for a_fb, (expected, error) in REFERENCE.items():
        assert abs(mean.sel(a_fb=a_fb) - expected) < 3 * error * np.sqrt(1 + 128 / count)
    np.testing.assert_allclose(mean.sel(a_fb=[0, 12]), [1.01, 0.01], atol=0.01)
    recall = result.r2.sel(a_fb=2).mean("realization")[:7]
    np.testing.assert_allclose(recall, [1, 1, 1, 1, 0.97, 0.70, 0.14], atol=0.15)


def test_a_delay_layer_echoes():
    r2 = qrc.memory(qrc.Reservoir(a_fb=2, delays=(1, 15)), 8).r2
    assert r2.delay.max() >= 60
    assert r2.sel(delay=14).max() < 0.02
    assert r2.sel(delay=15).median() > 0.95
    assert r2.sel(delay=30).mean() == pytest.approx(0.49, abs=0.25)


@given(seed=st.integers(0, 1000), scale=st.sampled_from([1, 1e-6]), offset=st.floats(-1, 1))
def test_a_perfect_delay_line_scores_its_length_however_it_is_mixed(seed, scale, offset):
    taps = np.column_stack([np.roll(INPUTS, delay) for delay in range(8)])
    r2 = TASK.score(taps @ np.random.default_rng(seed).normal(size=(8, 8)) * scale + offset)
    np.testing.assert_allclose(r2[:8], 1, atol=1e-8)
    assert r2.sum() == pytest.approx(8, abs=0.03)


def test_a_memoryless_map_scores_chance_beyond_the_present():
    r2 = TASK.score(np.column_stack([INPUTS**power for power in range(1, 9)]))
    assert r2[0] == pytest.approx(1)
    assert r2[1:].mean() == pytest.approx(1 / 2000, rel=0.7)


def test_round_off_is_not_scaled_up_into_memory():
    assert TASK.score(0.06 + 5e-15 * np.roll(INPUTS, 3)[:, None]).max() == 0
    assert qrc.memory(qrc.Reservoir(6, a_in=0, a_fb=1), 3, split=SHORT).capacity.max() == 0
    assert r_squared(INPUTS, np.full(4500, 0.1)) == 0


@given(
    seed=st.integers(0, 1000), ridge=st.sampled_from([1e-3, 1.0, 100.0]), rows=st.integers(3, 60)
)
def test_the_readout_is_scikit_learns_ridge_on_standardized_features(seed, ridge, rows):
    rng = np.random.default_rng(seed)
    features, targets = rng.normal(size=(rows, 6)) * rng.random(6) + 3, rng.normal(size=(rows, 2))
    scaled = StandardScaler().fit_transform(features)
    expected = Ridge(ridge, solver="svd").fit(scaled, targets).predict(scaled)
    predicted = Regression(features, targets).solve(ridge).predict(features)
    np.testing.assert_allclose(predicted, expected, atol=1e-9)


def test_any_field_adds_a_dimension_and_every_cell_equals_its_own_request():
    over = {
        "delays": [(1,), (1, 9)],
        "shots": [None, 1000],
        "layers": [None, 2],
        "n_qubits": [4, 5],
    }
    grid = qrc.memory(qrc.Reservoir(a_in=1, a_fb=1), 1, over=over, split=SHORT)
    assert grid.r2.dims == (*over, "realization", "delay")
    assert grid.delays.values.tolist() == ["1", "1,9"]
    assert grid.shots.values.tolist() == [np.inf, 1000]
    assert grid.layers.values.tolist() == [0, 2]
    for cell in grid.capacity.stack(cell=list(over)).T:
        settings = {name: cell[name].item() for name in over}
        alone = qrc.memory(reservoir_from(grid.attrs | settings), 1, split=SHORT)
        assert alone.capacity.item() == cell.item()


def test_a_delay_longer_than_the_warm_up_never_wraps_around():
    result = qrc.memory(qrc.Reservoir(5, a_fb=0.5, delays=(60,)), 1, split=qrc.Split(10, 1500, 500))
    assert result.attrs["warmup"] == result.attrs["max_delay"] == 245
    assert result.r2.sel(delay=59).item() < 0.03
