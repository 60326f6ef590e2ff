"""Trajectories that share U_res, run side by side in steps short enough to interrupt."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from qrc_core import kernels
from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.operators import operator_for
from qrc_core.resources import require_memory
from qrc_core.statevector import workspace
from qrc_core.streams import Stream

if TYPE_CHECKING:
    from qrc_core.reservoir import Reservoir

STEP_FLOPS = 3e8  # about 10 ms between checkpoints
MEASURE_COLUMNS = 64


def batch_key(reservoir: Reservoir) -> Hashable:
    """Reservoirs with equal keys can share a ``Simulation``."""
    return reservoir.draw(0), reservoir.delays, reservoir.is_sampled


def _cycles_per_step(reservoir: Reservoir, columns: int) -> int:
    outcomes = 2**reservoir.n_qubits
    per_outcome = 20 * (reservoir.layers or 0) * reservoir.n_qubits
    if not reservoir.draw(0).by_gates:
        per_outcome = 1.5 * outcomes
    per_outcome += 4 * reservoir.n_angles + 2000 * reservoir.is_sampled
    return max(1, int(STEP_FLOPS / ((per_outcome * outcomes + 5000) * (columns + 4))))


class Simulation:
    """Reservoirs that differ only in a_in, a_fb and shots, for one realization.

    ``advance`` goes on where the last call ended. A trajectory is bit-identical whatever
    runs beside it and however its inputs are cut into calls.
    """

    def __init__(
        self, reservoirs: Sequence[Reservoir], realization: int, z0: Floats | None = None
    ) -> None:
        first = self._reservoir = reservoirs[0]
        if any(batch_key(other) != batch_key(first) for other in reservoirs):
            raise ValueError("reservoirs in one simulation may differ only in a_in, a_fb and shots")
        self._operator = operator_for(first.draw(realization), len(first.delays))
        past = np.empty((len(reservoirs), first.delays[-1], first.n_qubits))
        past[:] = first.start(realization) if z0 is None else z0
        self._loop = kernels.Loop(
            a_in=np.array([reservoir.a_in for reservoir in reservoirs]),
            a_fb=np.array([reservoir.a_fb for reservoir in reservoirs]),
            shots=np.array([reservoir.shots or np.inf for reservoir in reservoirs], float),
            delays=np.array(first.delays, np.int64),
            past=past,
        )
        self._work = workspace(first.n_qubits, first.n_angles, len(reservoirs))
        self._noise = Stream.NOISE.generator(first.seed, realization)
        self._tangent: kernels.Loop | None = None
        self.cycle = 0
        if first.is_sampled:
            self._samplers = kernels.generator_list(self._noise)
            for _ in reservoirs[1:]:
                replay = Stream.NOISE.generator(first.seed, realization)
                kernels.append_generator(self._samplers, replay)

    def _steps(self, inputs: Floats) -> Iterator[tuple[slice, Floats]]:
        columns = len(self._loop.a_in)
        by_cycle = np.broadcast_to(inputs, (columns, inputs.shape[-1])).T
        if float(np.abs(self._loop.a_in).max()) * float(np.abs(inputs).max()) == np.inf:
            raise ValueError("a_in times each input must be finite; the product overflows")
        length = _cycles_per_step(self._reservoir, columns)
        for start in range(0, len(by_cycle), length):
            checkpoint(start / len(by_cycle))
            span = slice(start, start + length)
            step = np.array(by_cycle[span], float, order="C")
            yield span, step
            self.cycle += len(step)

    def advance(self, inputs: Floats, *, counts: Floats | None = None) -> Floats:
        """Run more cycles and return z with shape (reservoir, cycle, qubit).

        ``inputs`` is (cycle,) or (reservoir, cycle). With sampled noise, ``counts``
        (cycle, outcome) receives the first reservoir's histograms.
        """
        columns, _, n_qubits = self._loop.past.shape
        shape = (inputs.shape[-1], columns, n_qubits)
        if np.prod(shape) > 1e7:
            require_memory(8.0 * np.prod(shape), "Use fewer inputs.")
        z = np.empty(shape)
        is_noisy = np.isfinite(self._loop.shots).any()
        counts = np.empty((0, 2**n_qubits)) if counts is None else counts
        for span, step in self._steps(inputs):
            state = (self._operator, self._work, self._loop, self.cycle, step)
            if self._reservoir.is_sampled:
                kernels.evolve_sampled(*state, self._samplers, z[span], counts[span])
            else:
                normals = self._noise.standard_normal((len(step) * is_noisy, n_qubits))
                kernels.evolve(*state, normals, z[span])
        return z.swapaxes(0, 1)

    def advance_tangent(self, inputs: Floats) -> Floats:
        """Run more noise-free cycles. Returns a tangent's log stretch, (reservoir, cycle)."""
        columns, depth, n_qubits = self._loop.past.shape
        if self._tangent is None:
            direction = np.random.default_rng(0).standard_normal((depth, n_qubits))
            self._tangent = self._loop._replace(
                a_in=np.zeros(columns),
                a_fb=np.ones(columns),
                past=np.tile(direction / np.linalg.norm(direction), (columns, 1, 1)),
            )
        work = workspace(n_qubits, self._reservoir.n_angles, 2 * columns)
        growth = np.empty((inputs.shape[-1], columns))
        for span, step in self._steps(inputs):
            state = (self._operator, work, self._loop, self._tangent)
            kernels.evolve_tangent(*state, self.cycle, step, growth[span])
        return np.ascontiguousarray(growth.T)

    def keep(self, wanted: NDArray[np.bool_]) -> None:
        """Go on with some of the exact or Gaussian trajectories only."""
        a_in, a_fb, shots, delays, past = self._loop
        self._loop = kernels.Loop(a_in[wanted], a_fb[wanted], shots[wanted], delays, past[wanted])


def expectations(reservoir: Reservoir, angles: Floats, realization: int) -> Floats:
    """Exact ⟨Z⟩ of independent cycles: (row, angle) in, (row, qubit) out."""
    operator = operator_for(reservoir.draw(realization), len(reservoir.delays))
    work = workspace(reservoir.n_qubits, reservoir.n_angles, min(len(angles), MEASURE_COLUMNS))
    z = np.empty((len(angles), reservoir.n_qubits))
    for start in range(0, len(angles), MEASURE_COLUMNS):
        rows = angles[start : start + MEASURE_COLUMNS]
        work.angles[:, : len(rows)] = rows.T
        kernels.measure(operator, work, len(rows))
        z[start : start + len(rows)] = work.z[: len(rows)]
        checkpoint()
    return z
