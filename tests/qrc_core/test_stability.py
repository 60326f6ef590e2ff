from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import qrc_core as qrc
from qrc_core.simulation import Simulation
from qrc_core.stability import feedback_span, separation

# a_fb: mean λ, share stable and share chaotic of 32 realizations, from an independent simulator
REFERENCE = {1: (-1.76, 1, 0), 2: (-1.05, 1, 0), 3: (-0.61, 1, 0), 4: (-0.38, 0.88, 0)}
REFERENCE |= {5: (-0.26, 0.66, 0), 6: (-0.11, 0.41, 0.16), 7: (0.06, 0.09, 0.72)}
REFERENCE |= {8: (0.23, 0.06, 0.84), 10: (0.51, 0, 1), 12: (0.73, 0, 1)}


def test_exponents_and_shares_match_the_reference_within_sampling_error():
    count = 32
    result = qrc.phases(qrc.Reservoir(), count, over={"a_fb": [0, *REFERENCE]})
    shares = qrc.phase_shares(result)
    assert (result.lyapunov.sel(a_fb=0) == -np.inf).all()
    assert shares.sel(a_fb=0, kind="stable") == 1
    for a_fb, (exponent, *expected) in REFERENCE.items():
        measured = result.lyapunov.sel(a_fb=a_fb)
        assert abs(measured.mean() - exponent) < 3 * measured.std() * np.sqrt(2 / count)
        for kind, share in zip(("stable", "chaotic"), expected, strict=True):
            ours = shares.sel(a_fb=a_fb, kind=kind).item()
            pooled = (ours + share) / 2
            assert abs(ours - share) <= 3 * np.sqrt(pooled * (1 - pooled) * 2 / count)
    assert 5 < qrc.edge_of_stability(result) < 6.5


@pytest.mark.parametrize("delays", [(1,), (3,), (1, 4)])
@pytest.mark.parametrize("a_fb", [1e-9, 0.8])
def test_the_exponent_is_the_log_of_the_spectral_radius(delays, a_fb):
    reservoir = qrc.Reservoir(6, a_in=1, a_fb=a_fb, delays=delays)
    result = qrc.phases(reservoir, 4, constant_input=True)
    assert (result.phase == "stable").all()
    np.testing.assert_allclose(
        result.lyapunov, np.log(result.spectral_radius), rtol=5e-3, atol=5e-3
    )
    z = reservoir.run(np.full(400, 0.5))[-1]
    np.testing.assert_allclose(result.fixed_point[0], z, atol=1e-10)


@pytest.mark.parametrize(("a_fb", "delays"), [(1.5, (1,)), (9, (1,)), (6, (1, 3))])
def test_the_exponent_matches_two_orbits_started_close_together(a_fb, delays):
    reservoir = qrc.Reservoir(6, a_in=1, a_fb=a_fb, delays=delays)
    twins, gap, growth = Simulation([reservoir] * 2, 0), 1e-8, []
    past = twins._loop.past
    past[1, :, 0] += gap
    for value in reservoir.random_input(3000):
        twins.advance(np.array([value]))
        distance = np.linalg.norm(past[1] - past[0])
        growth.append(np.log(distance / gap))
        past[1] = past[0] + (past[1] - past[0]) * gap / distance
    measured = qrc.phases(reservoir, 1).lyapunov.item()
    assert measured == pytest.approx(np.mean(growth[500:1500]), abs=2e-3)


def test_an_unstable_fixed_point_is_found_beyond_the_edge():
    result = qrc.phases(qrc.Reservoir(), 1, over={"a_fb": [6, 6.5]}).squeeze()
    assert result.phase.values.tolist() == ["stable", "oscillating"]
    assert result.spectral_radius[0] < 1 < result.spectral_radius[1]


def test_the_edge_moves_out_with_the_number_of_qubits():
    edges = []
    for n_qubits in (5, 6, 7):
        over = {"a_fb": np.linspace(0.1, 0.8, 8) * feedback_span(n_qubits)}
        edges.append(qrc.edge_of_stability(qrc.phases(qrc.Reservoir(n_qubits), 16, over=over)))
    assert edges[0] < edges[1] < edges[2]


def test_phases_ignore_shots():
    exact = qrc.Reservoir(5, a_fb=4)
    xr.testing.assert_equal(
        qrc.phases(replace(exact, shots=10, noise="sampled"), 2), qrc.phases(exact, 2)
    )


def test_copies_converge_when_stable_and_stay_apart_in_chaos():
    assert separation(qrc.Reservoir(6, a_fb=1)).distance[-1] < 1e-14
    assert separation(qrc.Reservoir(6, a_fb=9)).distance[-50:].mean() > 0.1
