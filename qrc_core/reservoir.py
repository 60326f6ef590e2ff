"""The frozen, validated description of an experiment."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qrc_core import checks
from qrc_core.checks import Floats
from qrc_core.circuit import Complexes, qiskit_cycle
from qrc_core.operators import Draw
from qrc_core.resources import require_memory
from qrc_core.simulation import Simulation, expectations
from qrc_core.streams import Stream

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

MIN_QUBITS, MAX_QUBITS = 4, 12
MAX_SHOTS = 10**12
MAX_DELAY = 100_000
MAX_LAYERS = 1000
NOISE_MODELS = ("gaussian", "sampled")


@dataclass(frozen=True)
class Reservoir:
    """The feedback-driven quantum reservoir of Kobayashi et al., PRX Quantum 5, 040325 (2024).

    Cycle k starts in |0…0⟩, applies R(a_in·s_k) to qubits 0 and 1, R(a_fb·z_{k−D}[α]) to the
    α-th feedback pair for each delay D, then U_res, and measures z_k[i] = ⟨Z_i⟩.

    Args:
        n_qubits: N, from 4 to 12.
        a_in: input weight, any finite number.
        a_fb: feedback weight, any finite number.
        delays: one feedback layer for each delay, applied in ascending order.
        shots: measurements a cycle, up to 1e12, or None for exact values.
        noise: "gaussian" (the paper's Appendix C) or "sampled" (real bit strings).
        layers: depth of a layered U_res (Appendix A), or None for a Haar random one.
        seed: with a realization number, fixes U_res, z0, the random input and the noise.

    >>> Reservoir(n_qubits=6).run([0.1, 0.5, 0.9]).shape
    (3, 6)
    """

    n_qubits: int = 8
    a_in: float = 0.001
    a_fb: float = 2.5
    delays: tuple[int, ...] = (1,)
    shots: int | None = None
    noise: str = "gaussian"
    layers: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        checked = {
            "n_qubits": checks.integer("n_qubits", self.n_qubits, MIN_QUBITS, MAX_QUBITS),
            "a_in": checks.number("a_in", self.a_in),
            "a_fb": checks.number("a_fb", self.a_fb),
            "delays": tuple(sorted(checks.integers("delays", self.delays, 1, MAX_DELAY))),
            "noise": checks.choice("noise", self.noise, NOISE_MODELS),
            "seed": checks.integer("seed", self.seed, 0, 2**63 - 1),
        }
        for name, most, none in (
            ("shots", MAX_SHOTS, "exact values"),
            ("layers", MAX_LAYERS, "Haar"),
        ):
            if (value := getattr(self, name)) is not None:
                checked[name] = checks.integer(
                    name, value, 1, most, or_else=f", or None for {none}"
                )
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def is_sampled(self) -> bool:
        return self.shots is not None and self.noise == "sampled"

    @property
    def n_angles(self) -> int:
        """Parameters of one cycle: the input angle, then N for each delay."""
        return 1 + self.n_qubits * len(self.delays)

    def draw(self, realization: int) -> Draw:
        realization = checks.integer("realization", realization, 0)
        return Draw(self.n_qubits, self.layers, self.seed, realization)

    def start(self, realization: int = 0) -> Floats:
        """z0, which stands for every cycle before the first: uniform in [0, 1]^N."""
        return Stream.START.generator(self.seed, realization).random(self.n_qubits)

    def random_input(self, cycles: int, realization: int = 0) -> Floats:
        """The memory task's input: uniform in [0, 1]."""
        cycles = checks.integer("cycles", cycles, 1)
        return Stream.INPUT.generator(self.seed, realization).random(cycles)

    def unitary(self, realization: int = 0) -> Complexes:
        """U_res as a (2^N, 2^N) matrix in Qiskit's qubit order."""
        return self.draw(realization).matrix()

    def circuit(self, realization: int = 0) -> QuantumCircuit:
        """One cycle without measurements. Bind a row of ``angles`` to its parameters."""
        return qiskit_cycle(self.n_qubits, len(self.delays), self.draw(realization).describe())

    def run(self, inputs: ArrayLike, z0: ArrayLike | None = None, realization: int = 0) -> Floats:
        """The trajectory z, with shape (cycles, n_qubits)."""
        inputs = checks.vector("inputs", inputs)
        return Simulation([self], realization, self._start(z0, realization)).advance(inputs)[0]

    def record(self, inputs: ArrayLike, realization: int = 0) -> NDArray[np.int8]:
        """Sampled shots as ±1, with shape (cycles, shots, n_qubits).

        Their mean over shots is what was fed back, and equals ``run`` with ``noise="sampled"``.
        """
        if self.shots is None:
            checks.refuse("shots", f"a whole number from 1 to {MAX_SHOTS:,} to record them", None)
        inputs = checks.vector("inputs", inputs)
        needed = self.shots * (len(inputs) * self.n_qubits + 32.0)
        require_memory(needed, "Use fewer shots or inputs.")
        simulation = Simulation([replace(self, noise="sampled")], realization)
        order = Stream.SHOT_ORDER.generator(self.seed, realization)
        outcomes = np.arange(2**self.n_qubits)
        signs = (1 - 2 * (outcomes[:, None] >> np.arange(self.n_qubits) & 1)).astype(np.int8)
        record = np.empty((len(inputs), self.shots, self.n_qubits), np.int8)
        step = max(1, 500_000 // (self.shots + len(outcomes)))
        for start in range(0, len(inputs), step):
            counts = np.empty((min(step, len(inputs) - start), len(outcomes)))
            simulation.advance(inputs[start : start + step], counts=counts)
            for cycle, histogram in enumerate(counts.astype(np.int64), start):
                signs.take(order.permutation(outcomes.repeat(histogram)), 0, record[cycle])
        return record

    def angles(
        self, inputs: ArrayLike, z: ArrayLike, z0: ArrayLike | None = None, realization: int = 0
    ) -> Floats:
        """The angles that go into each cycle, with shape (cycles, n_angles).

        ``z`` holds the measured cycles, and may lack the last: a cycle's angles need only its past.
        """
        inputs = checks.vector("inputs", inputs)
        cycles, depth = len(inputs), self.delays[-1]
        measured = np.asarray(z, float).reshape(-1, self.n_qubits)
        if len(measured) < cycles - 1 or not np.isfinite(measured).all():
            checks.refuse("z", f"finite, with shape ({cycles - 1} or more, {self.n_qubits})", z)
        past = np.vstack([np.tile(self._start(z0, realization), (depth, 1)), measured])
        fed_back = [self.a_fb * past[depth - delay :][:cycles] for delay in self.delays]
        return np.column_stack([self.a_in * inputs, *fed_back])

    def expectations(self, angles: ArrayLike, realization: int = 0) -> Floats:
        """Exact ⟨Z⟩ for given angles, with no feedback: (cycles, n_angles) → (cycles, n_qubits)."""
        rows = np.atleast_2d(np.asarray(angles, float))
        if rows.shape[1:] != (self.n_angles,) or not np.isfinite(rows).all():
            checks.refuse("angles", f"finite, with shape (cycles, {self.n_angles})", angles)
        return expectations(self, rows, realization)

    def _start(self, z0: ArrayLike | None, realization: int) -> Floats:
        if z0 is None:
            return self.start(realization)
        start = checks.vector("z0", z0)
        if len(start) != self.n_qubits or np.abs(start).max() > 1 + 1e-12:
            checks.refuse("z0", f"{self.n_qubits} numbers from -1 to 1", z0)
        return start
