"""Trajectories against Qiskit, built gate by gate from the paper's description."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector
from scipy import stats

import qrc_core as qrc
from qrc_core.circuit import feedback_pairs
from qrc_core.resources import TooLargeError
from qrc_core.simulation import Simulation

WIRING = {
    4: [(2, 3)] * 4,
    5: [(2, 3), (3, 4), (2, 3), (3, 4), (2, 3)],
    6: [(2, 3), (4, 5), (3, 4), (2, 3), (4, 5), (3, 4)],
    7: [(2, 3), (4, 5), (3, 4), (5, 6), (2, 3), (4, 5), (3, 4)],
    8: [(2, 3), (4, 5), (6, 7), (3, 4), (5, 6), (2, 3), (4, 5), (6, 7)],
}


def r_gate(circuit, angle, i, j):
    """Eq. 1 of the paper, read from the right."""
    circuit.rx(angle, i)
    circuit.rx(angle, j)
    circuit.cx(i, j)
    circuit.rz(angle, j)
    circuit.cx(i, j)


def layered_circuit(reservoir, realization):
    n, circuit = reservoir.n_qubits, QuantumCircuit(reservoir.n_qubits)
    circuit.ry(np.pi / 4, range(n))
    for layer in reservoir.draw(realization).describe().rotations:
        for qubit, (axis, angle) in enumerate(layer):
            {"x": circuit.rx, "y": circuit.ry, "z": circuit.rz}[axis](angle, qubit)
        for control in [*range(0, n - 1, 2), *range(1, n - 1, 2)]:
            circuit.cx(control, control + 1)
    return circuit


def z_of(state):
    return [np.subtract(*state.probabilities([qubit])) for qubit in range(state.num_qubits)]


def qiskit_run(reservoir, inputs, z0, realization=0, measured=None):
    """With ``measured``, each cycle is fed those values instead of Qiskit's own."""
    n, z = reservoir.n_qubits, []
    if reservoir.layers:
        u_res = layered_circuit(reservoir, realization)
    else:
        u_res = Operator(reservoir.unitary(realization))
    for k, value in enumerate(inputs):
        circuit = QuantumCircuit(n)
        r_gate(circuit, reservoir.a_in * value, 0, 1)
        for delay in sorted(reservoir.delays):
            past = z0 if k < delay else (z if measured is None else measured)[k - delay]
            for component, pair in zip(past, WIRING.get(n) or feedback_pairs(n), strict=True):
                r_gate(circuit, reservoir.a_fb * component, *pair)
        z.append(z_of(Statevector(circuit).evolve(u_res)))
    return np.array(z)


@pytest.mark.parametrize(
    ("n_qubits", "layers", "delays"),
    [
        *((4, None, (1,)), (5, 2, (2,)), (6, None, (1, 3)), (7, 4, (1, 2, 5))),
        *((8, None, (1,)), (8, 1, (1, 15)), (8, 7, (1,)), (9, None, (3, 1))),
        *((10, 3, (1,)), (11, 2, (1, 2)), (12, 3, (1,))),
    ],
)
def test_whole_stable_runs_agree_with_qiskit(n_qubits, layers, delays):
    reservoir = qrc.Reservoir(n_qubits, a_in=0.7, a_fb=0.4, delays=delays, layers=layers, seed=3)
    inputs = reservoir.random_input(40 if n_qubits < 10 else 6)
    expected = qiskit_run(reservoir, inputs, reservoir.start(2), 2)
    np.testing.assert_allclose(reservoir.run(inputs, realization=2), expected, rtol=0, atol=1e-12)


@given(
    n_qubits=st.integers(4, 8),
    layers=st.none() | st.integers(1, 4),
    a_in=st.floats(-20, 20),
    a_fb=st.floats(-100, 100),
    delays=st.sets(st.integers(1, 3), min_size=1),
)
def test_single_cycles_agree_with_qiskit_anywhere(n_qubits, layers, a_in, a_fb, delays):
    reservoir = qrc.Reservoir(n_qubits, a_in, a_fb, tuple(delays), layers=layers)
    inputs, z0 = [0.3, -2.0, 0.0, 5.0], np.linspace(-1, 1, n_qubits)
    z = reservoir.run(inputs, z0)
    np.testing.assert_allclose(z, qiskit_run(reservoir, inputs, z0, 0, z), rtol=0, atol=1e-12)


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9, 1e300])
def test_huge_angles_agree_with_qiskit(size):
    reservoir = qrc.Reservoir(4, a_in=size, a_fb=-size)
    z = reservoir.run([0.37, 0.9])
    expected = qiskit_run(reservoir, [0.37, 0.9], reservoir.start(), 0, z)
    np.testing.assert_allclose(z, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("layers", [None, 3])
def test_circuit_angles_and_expectations_describe_the_same_run(layers):
    reservoir = qrc.Reservoir(5, a_in=1, delays=(1, 2), layers=layers)
    inputs = reservoir.random_input(5)
    z = reservoir.run(inputs, realization=1)
    angles, circuit = reservoir.angles(inputs, z, realization=1), reservoir.circuit(1)
    bound = [z_of(Statevector(circuit.assign_parameters(row))) for row in angles]
    np.testing.assert_allclose(bound, z, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(reservoir.expectations(angles, 1), z)


def test_layered_unitary_is_its_circuit():
    reservoir = qrc.Reservoir(5, layers=3)
    expected = Operator(layered_circuit(reservoir, 4)).data
    np.testing.assert_allclose(reservoir.unitary(4), expected, atol=1e-13)


def test_haar_draws_are_unitary_with_the_moments_of_the_haar_measure():
    draws = [qrc.Reservoir(4).unitary(r) for r in range(400)]
    np.testing.assert_allclose(draws[0] @ draws[0].conj().T, np.eye(16), atol=1e-13)
    traces = np.array([np.trace(u) for u in draws])
    assert abs(traces.mean()) < 0.2  # a QR without the phase fix gives about 3
    assert np.mean(np.abs(traces) ** 2) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("noise", ["gaussian", "sampled"])
@pytest.mark.parametrize("shots", [200, 10**6, 10**12])
def test_shot_noise_has_the_binomial_spread(noise, shots):
    exact = qrc.Reservoir(4, a_in=0, a_fb=0)
    truth = exact.run([0.0])[0]
    z = replace(exact, shots=shots, noise=noise).run(np.zeros(4000))
    scores = (z - truth) / np.sqrt((1 - truth**2) / shots)
    assert np.abs(scores.mean(axis=0)).max() < 4 / np.sqrt(4000)
    np.testing.assert_allclose(scores.std(axis=0), 1, atol=0.05)
    assert abs(stats.kurtosis(scores.ravel())) < 0.2


def test_the_noisy_estimate_is_what_gets_fed_back():
    noisy = qrc.Reservoir(5, a_in=1, shots=1)
    inputs = noisy.random_input(3000)
    z = noisy.run(inputs)
    assert np.abs(z).max() == 1
    mean = noisy.expectations(noisy.angles(inputs, z))
    assert np.corrcoef(mean.ravel(), z.ravel())[0, 1] > 0.12
    sampled = replace(noisy, shots=7, noise="sampled")
    np.testing.assert_allclose(sampled.record(inputs).mean(axis=1), sampled.run(inputs), atol=1e-15)


@pytest.mark.parametrize("noise", ["gaussian", "sampled"])
@pytest.mark.parametrize("layers", [None, 1])
def test_chaotic_trajectories_do_not_depend_on_their_batch_or_on_pauses(noise, layers):
    base = qrc.Reservoir(7, a_fb=30, shots=10**4, noise=noise, layers=layers)
    batch = [replace(base, a_fb=20 + i) for i in range(6)] + [replace(base, a_in=1, shots=50)]
    inputs, simulation = base.random_input(300), Simulation(batch, 0)
    together = np.hstack([simulation.advance(inputs[:101]), simulation.advance(inputs[101:])])
    for reservoir, z in zip(batch, together, strict=True):
        np.testing.assert_array_equal(z, reservoir.run(inputs))


def test_the_same_request_gives_the_same_bits_on_threads_and_in_other_processes():
    request = {"over": {"a_fb": [1, 9, 12], "shots": [None, 100]}, "split": qrc.Split(50, 200, 200)}
    expected = qrc.memory(qrc.Reservoir(6), 3, **request)
    pools = (
        ThreadPoolExecutor(1),
        ThreadPoolExecutor(5),
        ProcessPoolExecutor(1, get_context("spawn")),
    )
    for pool in pools:
        with pool:
            assert qrc.memory(qrc.Reservoir(6), 3, executor=pool, **request).identical(expected)
    assert qrc.memory(qrc.Reservoir(6), [2], **request).identical(expected.sel(realization=[2]))


def test_kernels_for_a_processor_with_narrow_registers_agree(tmp_path):
    """Whatever this machine has, the other process gets four lanes and no fused multiply-add."""
    script = """
import numpy as np
from qrc_core import Reservoir
from qrc_core.simulation import Simulation
weights = [(0.3, a_fb / 10) for a_fb in range(9)] + [(0.5, 1), (2, 1)]
z = np.hstack([
    Simulation([Reservoir(n, *pair, layers=layers) for pair in weights], 0).advance(np.arange(5.0))
    .reshape(len(weights), -1)
    for n, layers in ((4, None), (7, None), (7, 1))
])
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", script + "np.save('z.npy', z)"]
    subprocess.run(command, check=True, cwd=tmp_path, env=os.environ | generic)
    exec(script, here := {})
    np.testing.assert_allclose(np.load(tmp_path / "z.npy"), here["z"], rtol=0, atol=1e-13)


def test_the_core_imports_no_interface_and_no_qiskit():
    script = (
        "import sys, qrc_core as q; q.Reservoir(4).run([1]); q.memory, q.phases, q.forecast;"
        "print(*{'qiskit', 'panel', 'bokeh', 'holoviews', 'dashboard'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize(
    ("field", "value", "allowed"),
    [
        *(("n_qubits", value, "from 4 to 12") for value in (3, 13, 7.5, "8", True, None)),
        *(("a_in", value, "finite") for value in (np.nan, np.inf, "1", 1j, 10**400)),
        ("a_fb", -np.inf, "finite"),
        *(("delays", value, "from 1 to") for value in ((), (0,), (1, 1), (1.5,), 1, "1")),
        *(("shots", value, "from 1 to 1,000,000,000,000") for value in (0, 1e13, 2.5, np.nan)),
        ("noise", "pink", "'gaussian', 'sampled'"),
        ("layers", 0, "None for Haar"),
        ("seed", -1, "from 0"),
    ],
)
def test_a_bad_field_is_named_with_its_range(field, value, allowed):
    with pytest.raises(ValueError, match=f"{field} must be .*{allowed}"):
        qrc.Reservoir(**{field: value})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.run([1, np.nan]), "inputs must be finite; got nan at index 1"),
        (lambda r: r.run([]), "inputs must have shape"),
        (lambda r: r.run(np.ones((3, 2))), r"got \(3, 2\)"),
        (lambda r: r.run(["a"]), "inputs must be a sequence of real numbers"),
        (lambda r: r.run([1], z0=[0, 0]), "z0 must be 4 numbers from -1 to 1"),
        (lambda r: r.run([1], realization=-1), "realization must be"),
        (lambda r: replace(r, a_in=1e300).run([1e300]), "overflows"),
        (lambda r: r.record([1]), "shots must be"),
        (lambda r: qrc.memory(r, 0), "realizations must be"),
        (lambda r: qrc.memory(r, over={"gain": [1]}), "each key of over must be one of"),
        (lambda r: qrc.memory(r, over={"a_fb": [1, np.nan]}), "a_fb must be a finite"),
        (lambda r: qrc.memory(r, over={"a_fb": 2}), "a sequence of values"),
        (lambda r: qrc.memory(r, split=(1, 2, 3)), "split must be a Split"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(qrc.Reservoir(4))


@pytest.mark.parametrize(
    "call",
    [
        lambda r: replace(r, shots=10**12).record(np.ones(100)),
        lambda r: qrc.memory(r, split=qrc.Split(0, 10**12, 10)),
        lambda r: qrc.phases(r, 10**6, over={"a_fb": range(1000), "a_in": range(1000)}),
    ],
)
def test_a_request_beyond_memory_is_refused(call):
    with pytest.raises(TooLargeError, match="GB of memory"):
        call(qrc.Reservoir(4))
