import dataclasses

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, Statevector

from qrc_core.ensemble_reservoir import ENTANGLERS, EnsembleReservoir
from qrc_core.resources import TooLargeError

INPUTS = [0.0, 0.37, 1.2]


def state_of(reservoir, value, basis="z"):
    angles = reservoir.angles([value])[0]
    return Statevector(reservoir.circuit(basis).assign_parameters(angles))


def test_circuit_is_the_one_that_the_paper_describes():
    rng = np.random.default_rng(7)
    weights, turns = rng.uniform(-np.pi, np.pi, 4), rng.uniform(0, 2 * np.pi, (2, 4, 3))
    by_hand = QuantumCircuit(4)
    for qubit in range(4):
        by_hand.ry(0.37 * weights[qubit], qubit)
    for layer in turns:
        by_hand.cx([0, 1, 2, 3], [1, 2, 3, 0])
        for qubit, (x, y, z) in enumerate(layer):
            by_hand.rx(x, qubit)
            by_hand.ry(y, qubit)
            by_hand.rz(z, qubit)
    assert state_of(EnsembleReservoir(depth=2, seed=7), 0.37) == Statevector(by_hand)


@pytest.mark.parametrize("entangler", ENTANGLERS)
@pytest.mark.parametrize(("n_qubits", "depth"), [(4, 1), (5, 3), (12, 1)])
def test_expectations_agree_with_qiskit(entangler, n_qubits, depth):
    reservoir = EnsembleReservoir(n_qubits, depth, entangler, seed=3)
    for value, ours in zip(INPUTS, reservoir.expectations(INPUTS), strict=True):
        state, qubits = state_of(reservoir, value), range(n_qubits)
        exact = [state.expectation_value(Pauli(axis), [q]).real for axis in "ZX" for q in qubits]
        np.testing.assert_allclose(ours, exact, atol=1e-12)


def test_record_has_the_means_and_pair_correlations_of_both_circuits():
    reservoir, shots = EnsembleReservoir(depth=2), 40_000
    record = reservoir.record(INPUTS, shots)
    assert record.dtype == np.int8
    signs = 1.0 - 2 * (np.arange(16)[:, None] >> np.arange(4) & 1)
    for value, cycle in zip(INPUTS, record.astype(float), strict=True):
        for basis, seen in zip("zx", np.hsplit(cycle, 2), strict=True):
            weighted = state_of(reservoir, value, basis).probabilities() * signs.T
            np.testing.assert_allclose(seen.mean(0), weighted.sum(1), atol=4 / shots**0.5)
            np.testing.assert_allclose(seen.T @ seen / shots, weighted @ signs, atol=4 / shots**0.5)


def test_a_longer_record_starts_with_the_shorter_one():
    reservoir, inputs = EnsembleReservoir(n_qubits=10), np.linspace(0, 1, 300)
    np.testing.assert_array_equal(reservoir.record(inputs, 5)[:7], reservoir.record(inputs[:7], 5))


@pytest.mark.parametrize(
    "fields", [{"n_qubits": 13}, {"depth": 0}, {"entangler": "star"}, {"seed": -1}, {"depth": 1.5}]
)
def test_bad_fields_are_named(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        EnsembleReservoir(**fields)


def test_bad_requests_are_refused():
    reservoir = EnsembleReservoir()
    with pytest.raises(dataclasses.FrozenInstanceError):
        reservoir.depth = 2
    with pytest.raises(ValueError, match="shots"):
        reservoir.record(INPUTS, 0)
    with pytest.raises(ValueError, match="basis"):
        reservoir.circuit("y")
    with pytest.raises(ValueError, match="largest input"):
        reservoir.record([1e308], 1)
    with pytest.raises(TooLargeError):
        reservoir.record(INPUTS, 10**12)
