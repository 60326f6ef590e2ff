"""Phases, measured for each realization: stable, oscillating or chaotic."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from qrc_core import checks
from qrc_core.checks import Floats
from qrc_core.fixed_points import find_fixed_point, jacobian_eigenvalues
from qrc_core.grid import Grid, Over
from qrc_core.reservoir import Reservoir
from qrc_core.simulation import Simulation
from qrc_core.split import Split, checked_split
from qrc_core.streams import Stream
from qrc_core.sweep import Progress, Realizations, Results, sweep

PHASES = ("stable", "oscillating", "chaotic")
CHAOS_ABOVE = 0.01
SETTLED_RANGE = 1e-6
CONVERGED_RANGE = 1e-11  # this far below SETTLED_RANGE, running on cannot change the answer
MEAN_INPUT = 0.5
MAX_MODES = 400  # N × longest delay; the eigenvalues' cost grows with its cube


def _settle_cycles(longest_delay: int) -> int:
    return max(1500, 200 * longest_delay)


def _settle(reservoirs: Sequence[Reservoir], realization: int) -> tuple[NDArray[np.bool_], Floats]:
    """Whether each orbit comes to rest under the mean input, and the center of its last cycles."""
    depth = reservoirs[0].delays[-1]
    window, total = 4 * depth + 20, _settle_cycles(depth)
    simulation, running = Simulation(reservoirs, realization), np.arange(len(reservoirs))
    ranges = np.empty(len(reservoirs))
    centers = np.empty((len(reservoirs), reservoirs[0].n_qubits))
    for cycles in np.diff(np.linspace(0, total, total // (3 * window) + 1).astype(int)):
        last = simulation.advance(np.full(cycles, MEAN_INPUT))[:, -window:]
        ranges[running], centers[running] = np.ptp(last, axis=1).max(axis=1), last.mean(axis=1)
        moving = ranges[running] >= CONVERGED_RANGE
        if not moving.any():
            break
        simulation.keep(moving)
        running = running[moving]
    return ranges < SETTLED_RANGE, centers


@dataclass(frozen=True)
class _Phases:
    split: Split
    longest_delay: int
    constant_input: bool

    @property
    def cycles(self) -> int:
        return sum(self._stages(self.longest_delay))

    def _stages(self, depth: int) -> tuple[int, int, int]:
        """Cycles to reach the attractor, to align the tangent, and to average its growth."""
        align = max(100, 10 * depth)
        average = max((self.split.train + self.split.test) // 4, 50 * depth)
        return max(self.split.warmup - align, 10 * depth), align, average

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        exact = [replace(reservoir, shots=None) for reservoir in reservoirs]
        different = list(dict.fromkeys(exact))
        measured = dict(zip(different, self._measure(different, realization), strict=True))
        return [measured[reservoir] for reservoir in exact]

    def _measure(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        first = reservoirs[0]
        approach, _, average = stages = self._stages(first.delays[-1])
        inputs = first.random_input(sum(stages), realization)
        if self.constant_input:
            inputs[:] = MEAN_INPUT
        simulation = Simulation(reservoirs, realization)
        centers = simulation.advance(inputs[:approach])[:, approach // 2 :].mean(axis=1)
        exponents = simulation.advance_tangent(inputs[approach:])[:, -average:].mean(axis=1)
        phase = np.full(len(reservoirs), PHASES.index("chaotic"))
        regular = np.flatnonzero(exponents <= CHAOS_ABOVE)
        if regular.size:
            settled, centers[regular] = _settle([reservoirs[int(i)] for i in regular], realization)
            phase[regular] = np.where(settled, PHASES.index("stable"), PHASES.index("oscillating"))
        return [
            {"lyapunov": exponents[i], "phase": phase[i], **_spectrum(one, centers[i], realization)}
            for i, one in enumerate(reservoirs)
        ]


def _spectrum(reservoir: Reservoir, guess: Floats, realization: int) -> dict[str, Floats]:
    found = find_fixed_point(reservoir, guess, MEAN_INPUT, realization)
    if found is None:
        return {}
    if reservoir.n_qubits * reservoir.delays[-1] > MAX_MODES:
        return {"fixed_point": found[0]}
    eigenvalues = jacobian_eigenvalues(reservoir, found[1])
    return {
        "fixed_point": found[0],
        "spectral_radius": np.abs(eigenvalues[0]),
        "eigenvalue_real": eigenvalues.real,
        "eigenvalue_imag": eigenvalues.imag,
    }


def phases(
    reservoir: Reservoir,
    realizations: Realizations = 16,
    *,
    over: Over | None = None,
    split: Split | None = None,
    constant_input: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """The largest conditional Lyapunov exponent and the phase of each realization.

    Returns ``lyapunov`` (per cycle) and ``phase``: "chaotic" above 0.01, "stable" if the orbit
    comes to rest under the mean input, and "oscillating" otherwise. Where Newton's method finds
    a fixed point near the orbit, stable or not, there are also ``fixed_point(qubit)``,
    ``spectral_radius``, ``eigenvalue_real(mode)`` and ``eigenvalue_imag(mode)``; else NaN.

    Args:
        constant_input: measure the exponent under the mean input instead of the random one.
        realizations, over, split, executor, progress: as for ``memory``.

    A tangent vector over the whole delay buffer follows the noise-free orbit, so shots play no
    part. Its growth is averaged after the warm-up, over a quarter of the training and test cycles.

    >>> phases(Reservoir(), realizations=1, over={"a_fb": [1, 12]}).phase.values.tolist()
    [['stable'], ['chaotic']]
    """
    grid, split = Grid.over(reservoir, over), checked_split(split)
    modes = min(grid.most_qubits * grid.longest_delay, MAX_MODES)
    result = sweep(
        _Phases(split, grid.longest_delay, bool(constant_input)),
        grid,
        realizations,
        variables={
            "lyapunov": (),
            "phase": (),
            "spectral_radius": (),
            "fixed_point": ("qubit",),
            "eigenvalue_real": ("mode",),
            "eigenvalue_imag": ("mode",),
        },
        coords={"qubit": np.arange(grid.most_qubits), "mode": np.arange(modes)},
        attrs={"analysis": "phases", **asdict(split), "constant_input": int(constant_input)},
        executor=executor,
        progress=progress,
    )
    result["phase"] = result.phase.copy(data=np.array(PHASES)[result.phase.values.astype(int)])
    return result


def phase_shares(result: xr.Dataset) -> xr.DataArray:
    """The share of realizations in each phase, along a new dimension ``kind``."""
    kinds = xr.DataArray(list(PHASES), coords={"kind": list(PHASES)})
    return (result.phase == kinds).mean("realization")


def edge_of_stability(result: xr.Dataset) -> float:
    """The a_fb at which the stable share first falls below half, interpolated, or NaN.

    ``result`` comes from ``phases`` over a_fb alone.
    """
    stable = phase_shares(result).sel(kind="stable").sortby("a_fb")
    a_fb, share = stable.a_fb.values, stable.values
    falls = np.flatnonzero((share[:-1] >= 0.5) & (share[1:] < 0.5))
    if not falls.size:
        return np.nan
    pair = [falls[0] + 1, falls[0]]
    return float(np.interp(0.5, share[pair], a_fb[pair]))


def separation(reservoir: Reservoir, cycles: int = 200, realization: int = 0) -> xr.Dataset:
    """Two noise-free copies that differ only in z0: ``z`` of each and their ``distance``."""
    exact = replace(reservoir, shots=None)
    inputs = exact.random_input(checks.integer("cycles", cycles, 1), realization)
    other_start = Stream.SECOND_START.generator(exact.seed, realization).random(exact.n_qubits)
    z = np.array([exact.run(inputs, z0, realization) for z0 in (None, other_start)])
    return xr.Dataset(
        {
            "z": (("copy", "cycle", "qubit"), z),
            "distance": ("cycle", np.linalg.norm(z[0] - z[1], axis=1)),
        },
        coords={"cycle": np.arange(cycles)},
    )


def feedback_span(n_qubits: int) -> float:
    """An a_fb well inside chaos: 12 at N = 8. The phase boundaries move roughly as √(2^N / N)."""
    return float(round(12 * np.sqrt(2**n_qubits / n_qubits / 32)))
