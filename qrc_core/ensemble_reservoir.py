"""The reservoir of the split-ensemble paper: no feedback, read out in the Z and the X basis."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qrc_core import checks
from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.circuit import Complexes, rotation
from qrc_core.kernels import managed_kernel
from qrc_core.reservoir import MAX_LAYERS, MAX_QUBITS, MAX_SHOTS, MIN_QUBITS
from qrc_core.resources import require_memory

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

ENTANGLERS = ("ring", "line", "all-to-all")
BASES = ("z", "x")
SHOT_SEED_OFFSET = 100_000  # the authors' choice, which their published digits depend on
STEP_AMPLITUDES = 5_000_000  # amplitude updates between checkpoints
_FIXED_GATES = {
    "h": np.array([[1, 1], [1, -1]]) / np.sqrt(2),
    "cx": np.array([[0, 1], [1, 0]]),
    "cz": np.array([[1, 0], [0, -1]]),
}


class Gate(NamedTuple):
    """A gate under its Qiskit name. Of two qubits, the first is the control."""

    name: str
    qubits: tuple[int, ...]
    angles: tuple[float, ...] = ()

    def matrix(self) -> Complexes:
        """What it does to its last qubit."""
        if self.angles:
            return rotation(self.name[1], *self.angles)
        return _FIXED_GATES[self.name].astype(complex)


@dataclass(frozen=True)
class EnsembleReservoir:
    """The reservoir of Baumann et al., arXiv:2604.28160.

    A cycle starts in |0…0⟩ and applies RY(w_i·u) to each qubit, then ``depth`` times the entangler
    and fixed RX, RY and RZ on each qubit. Cycles are independent: all memory is in the readout.

    Args:
        n_qubits: Q, from 4 to 12. A shot has 2·Q features: the Z values, then the X values.
        depth: how often the entangler and the rotations are applied.
        entangler: CX in a "ring" (0→1, 1→2, …, back to 0), CX in a "line", or CZ "all-to-all".
        seed: fixes the weights, the rotations and the shots. The paper uses 100 to 119.

    >>> EnsembleReservoir().record([0.1, 0.5, 0.9], shots=18).shape
    (3, 18, 8)
    """

    n_qubits: int = 4
    depth: int = 1
    entangler: str = "ring"
    seed: int = 100

    def __post_init__(self) -> None:
        checks.choice("entangler", self.entangler, ENTANGLERS)
        for name, low, high in (
            ("n_qubits", MIN_QUBITS, MAX_QUBITS),
            ("depth", 1, MAX_LAYERS),
            ("seed", 0, 2**63 - 1),
        ):
            object.__setattr__(self, name, checks.integer(name, getattr(self, name), low, high))

    @property
    def n_features(self) -> int:
        return len(BASES) * self.n_qubits

    def angles(self, inputs: ArrayLike) -> Floats:
        """The RY angles w_i·u_t, with shape (cycles, n_qubits): one row binds one ``circuit``."""
        inputs = checks.vector("inputs", inputs)
        checks.number("π times the largest input", np.pi * float(np.abs(inputs).max()))
        return np.outer(inputs, self._draw()[0])

    def gates(self) -> list[Gate]:
        """The fixed gates that follow the input rotations."""
        qubits = range(self.n_qubits)
        entangler = {
            "ring": [Gate("cx", pair) for pair in pairwise([*qubits, 0])],
            "line": [Gate("cx", pair) for pair in pairwise(qubits)],
            "all-to-all": [Gate("cz", pair) for pair in combinations(qubits, 2)],
        }[self.entangler]
        gates = []
        for layer in self._draw()[1].tolist():
            gates += entangler
            for qubit in qubits:
                turns = zip(("rx", "ry", "rz"), layer[qubit], strict=True)
                gates += [Gate(name, (qubit,), (angle,)) for name, angle in turns]
        return gates

    def circuit(self, basis: str = "z") -> QuantumCircuit:
        """One cycle, turned into the "z" or the "x" basis, without measurements.

        Bind a row of ``angles`` to its parameters. A measured bit b stands for the value 1 − 2b.
        """
        from qiskit import QuantumCircuit
        from qiskit.circuit import ParameterVector

        change = self._basis_change(checks.choice("basis", basis, BASES))
        circuit = QuantumCircuit(self.n_qubits, name=f"ensemble_{basis}")
        for qubit, angle in enumerate(ParameterVector("theta", self.n_qubits)):
            circuit.ry(angle, qubit)
        for gate in self.gates() + change:
            getattr(circuit, gate.name)(*gate.angles, *gate.qubits)
        return circuit

    def expectations(self, inputs: ArrayLike) -> Floats:
        """Exact ⟨Z_i⟩, then ⟨X_i⟩, with shape (cycles, n_features)."""
        signs = self._signs().astype(float)
        means = [part @ signs for _, part in self._probabilities(self.angles(inputs))]
        return np.concatenate(means).reshape(-1, self.n_features)

    def record(self, inputs: ArrayLike, shots: int) -> NDArray[np.int8]:
        """Sampled ±1, with shape (cycles, shots, n_features).

        Each cycle runs ``shots`` times in each basis, and the two are paired by index.
        """
        angles, shots = self.angles(inputs), checks.integer("shots", shots, 1, MAX_SHOTS)
        needed = shots * (len(angles) * self.n_features + 64.0)
        require_memory(needed, "Use fewer shots or inputs.")
        rng, signs = np.random.default_rng(self.seed + SHOT_SEED_OFFSET), self._signs()
        record = np.empty((len(angles), shots, len(BASES), self.n_qubits), np.int8)
        for span, probabilities in self._probabilities(angles, shots):
            uniforms = rng.random((len(probabilities), len(BASES), shots))
            _pick_outcomes(probabilities, uniforms, signs, record[span])
        return record.reshape(len(angles), shots, self.n_features)

    def _draw(self) -> tuple[Floats, Floats]:
        """The input weights (qubit,) and the rotation angles (layer, qubit, axis)."""
        rng = np.random.default_rng(self.seed)
        weights = rng.uniform(-np.pi, np.pi, self.n_qubits)
        return weights, rng.uniform(0, 2 * np.pi, (self.depth, self.n_qubits, 3))

    def _basis_change(self, basis: str) -> list[Gate]:
        return [Gate("h", (qubit,)) for qubit in range(self.n_qubits) if basis == "x"]

    def _bit(self, qubit: int) -> int:
        """Qubit 0 is the highest bit here, as in the authors' sampler, and unlike in Qiskit."""
        return 1 << (self.n_qubits - 1 - qubit)

    def _signs(self) -> NDArray[np.int8]:
        bits = [self._bit(qubit) for qubit in range(self.n_qubits)]
        return np.where(np.arange(2**self.n_qubits)[:, None] & bits, -1, 1).astype(np.int8)

    def _compile(self, gates: list[Gate]) -> tuple[NDArray[np.int64], Complexes]:
        """(control bit or 0, target bit) and a matrix for each run of gates on the same qubits."""
        bits, matrices = [], []
        for (*control, target), run in groupby(gates, lambda gate: gate.qubits):
            bits.append((sum(map(self._bit, control)), self._bit(target)))
            matrices.append(np.eye(2, dtype=complex))
            for gate in run:
                matrices[-1] = gate.matrix() @ matrices[-1]
        return np.array(bits, np.int64), np.array(matrices)

    def _probabilities(self, angles: Floats, shots: int = 0) -> Iterator[tuple[slice, Floats]]:
        """Spans of cycles and their probabilities (cycle, basis, outcome)."""
        body, to_x = self._compile(self.gates()), self._compile(self._basis_change("x"))
        work = 2**self.n_qubits * (len(body[0]) + self.n_qubits) + 20 * shots
        step = max(1, STEP_AMPLITUDES // work)
        for start in range(0, len(angles), step):
            checkpoint(start / len(angles))
            span = slice(start, start + step)
            state = np.ones((1, len(angles[span])))  # (outcome, cycle): cycles fill vector lanes
            for half in angles[span].T[::-1] / 2:
                state = np.concatenate([state * np.cos(half), state * np.sin(half)])
            parts, by_basis = np.stack([state, np.zeros_like(state)]), []
            for gates in (body, to_x):
                _apply_gates(*gates, parts)
                by_basis.append(np.einsum("poc,poc->co", parts, parts))
            yield span, np.ascontiguousarray(np.stack(by_basis, axis=1))


@managed_kernel
def _apply_gates(bits: NDArray[np.int64], matrices: Complexes, state: Floats) -> None:
    """Apply compiled gates to ``state``, which is ((real, imaginary), outcome, cycle)."""
    for gate in range(len(bits)):
        control, target = bits[gate]
        (p, q), (r, s) = matrices[gate]
        for low in range(state.shape[1]):
            if low & target or low & control != control:
                continue
            low_re, low_im = state[0, low], state[1, low]
            high_re, high_im = state[0, low | target], state[1, low | target]
            for cycle in range(len(low_re)):
                a = complex(low_re[cycle], low_im[cycle])
                b = complex(high_re[cycle], high_im[cycle])
                a, b = p * a + q * b, r * a + s * b
                low_re[cycle], low_im[cycle] = a.real, a.imag
                high_re[cycle], high_im[cycle] = b.real, b.imag


@managed_kernel
def _pick_outcomes(
    probabilities: Floats, uniforms: Floats, signs: NDArray[np.int8], record: NDArray[np.int8]
) -> None:
    """Fill ``record`` (cycle, shot, basis, qubit) by inverting each cumulative distribution."""
    for cycle, basis in np.ndindex(probabilities.shape[:2]):
        cumulative = np.cumsum(probabilities[cycle, basis])[:-1]
        for shot, uniform in enumerate(uniforms[cycle, basis]):
            outcome = np.searchsorted(cumulative, uniform, side="right")
            for qubit in range(signs.shape[1]):
                record[cycle, shot, basis, qubit] = signs[outcome, qubit]
