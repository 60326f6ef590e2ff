"""The circuit of one cycle, described once for the kernels, for Qiskit and for drawings.

Qubits count from 0, and qubit 0 is the lowest bit of a basis state's index.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import cycle, islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from qrc_core.resources import one_blas_thread

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

Pair = tuple[int, int]
Complexes = NDArray[np.complex128]

INPUT_PAIR: Pair = (0, 1)
OPENING_ANGLE = np.pi / 4
_PAULI = {"x": [[0, 1], [1, 0]], "y": [[0, -1j], [1j, 0]], "z": [[1, 0], [0, -1]]}


def brick_wall(first: int, n_qubits: int) -> list[Pair]:
    """Neighbouring pairs from qubit ``first`` on: the even row, then the odd row."""
    return [(q, q + 1) for row in (first, first + 1) for q in range(row, n_qubits - 1, 2)]


def feedback_pairs(n_qubits: int) -> list[Pair]:
    """The pair that each component of z drives: a brick wall on qubits 2 … N−1, N gates long."""
    return list(islice(cycle(brick_wall(2, n_qubits)), n_qubits))


def rotation(axis: str, angle: float) -> Complexes:
    return np.cos(angle / 2) * np.eye(2) - 1j * np.sin(angle / 2) * np.array(_PAULI[axis])


def draw_haar(n_qubits: int, rng: np.random.Generator) -> Complexes:
    """A Haar unitary by QR of a Gaussian matrix.

    NumPy's QR lets other threads run during a draw that takes many seconds at N = 12.
    """
    size = 2**n_qubits
    with one_blas_thread():
        q, r = np.linalg.qr(rng.standard_normal((size, 2 * size)).view(complex))
    q *= np.sign(r.diagonal())
    return q


@dataclass(frozen=True)
class Layers:
    """The hardware-efficient U_res of Kobayashi et al., Appendix A.

    RY(π/4) on every qubit, then for each layer one rotation a qubit and a brick wall of CX.
    """

    n_qubits: int
    rotations: tuple[tuple[tuple[str, float], ...], ...]  # [layer][qubit] = (axis, angle)

    @classmethod
    def draw(cls, n_qubits: int, layers: int, rng: np.random.Generator) -> Layers:
        rotations = tuple(
            tuple(("xyz"[rng.integers(3)], rng.uniform(0, 2 * np.pi)) for _ in range(n_qubits))
            for _ in range(layers)
        )
        return cls(n_qubits, rotations)

    @property
    def cx_pairs(self) -> list[Pair]:
        return brick_wall(0, self.n_qubits)

    def matrices(self) -> Complexes:
        """Shape (layers, n_qubits, 2, 2), with the opening rotation merged into the first layer."""
        gates = np.array([[rotation(*gate) for gate in layer] for layer in self.rotations])
        gates[0] = gates[0] @ rotation("y", OPENING_ANGLE)
        return gates

    def cx_destinations(self) -> NDArray[np.int64]:
        """Where one wall of CX gates sends each basis state."""
        states = np.arange(2**self.n_qubits, dtype=np.int64)
        for control, target in self.cx_pairs:
            states ^= (states >> control & 1) << target
        return states


def qiskit_cycle(n_qubits: int, delay_layers: int, u_res: Layers | Complexes) -> QuantumCircuit:
    """One cycle without measurements, with the parameters of ``Reservoir.angles``."""
    from qiskit import QuantumCircuit
    from qiskit.circuit import ParameterVector
    from qiskit.circuit.library import UnitaryGate

    pairs = [INPUT_PAIR, *feedback_pairs(n_qubits) * delay_layers]
    circuit = QuantumCircuit(n_qubits, name="qrc_cycle")
    for pair, angle in zip(pairs, ParameterVector("theta", len(pairs)), strict=True):
        circuit.rx(angle, pair)
        circuit.rzz(angle, *pair)
    if not isinstance(u_res, Layers):
        circuit.append(UnitaryGate(u_res, label="U_res", check_input=False), circuit.qubits)
        return circuit
    circuit.ry(OPENING_ANGLE, circuit.qubits)
    for layer in u_res.rotations:
        for qubit, (axis, angle) in enumerate(layer):
            getattr(circuit, f"r{axis}")(angle, qubit)
        for pair in u_res.cx_pairs:
            circuit.cx(*pair)
    return circuit
