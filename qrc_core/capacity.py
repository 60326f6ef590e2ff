"""Short-term memory: how well a linear readout recalls the input of d cycles ago."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from qrc_core import checks
from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.grid import Grid, Over
from qrc_core.readout import Regression, r_squared
from qrc_core.reservoir import Reservoir
from qrc_core.resources import require_memory
from qrc_core.simulation import Simulation
from qrc_core.split import Split, checked_split
from qrc_core.sweep import Progress, Realizations, Results, sweep

PAPER_MAX_DELAY = 25


def default_max_delay(longest_delay: int) -> int:
    """25 as in the paper, or enough for four echoes of the longest delay layer and their tail."""
    return max(PAPER_MAX_DELAY, 4 * longest_delay + 5)


class RecallTask:
    """The targets s_{k−d} for d = 0 … max_delay, ready to score any features against.

    Training starts after the warm-up, and no earlier than the first cycle that has every target.
    """

    def __init__(self, inputs: Floats, split: Split, max_delay: int) -> None:
        start = max(split.warmup, max_delay)
        if split.test_start - start < 2:
            checks.refuse("max_delay", f"at most {split.test_start - 2} for this split", max_delay)
        self._train, self._test = (
            slice(start, split.test_start),
            slice(split.test_start, split.cycles),
        )
        delayed = sliding_window_view(inputs[start - max_delay : split.cycles], max_delay + 1)
        self._train_targets = np.asfortranarray(delayed[: -split.test, ::-1])
        self.targets = np.asfortranarray(delayed[-split.test :, ::-1])

    def predict(self, features: Floats) -> Floats:
        """The test block's predictions, (cycle, delay), from features (cycle, feature)."""
        readout = Regression(features[self._train], self._train_targets).solve()
        return readout.predict(features[self._test])

    def score(self, features: Floats) -> Floats:
        """R²_d on the test block."""
        return r_squared(self.targets, self.predict(features))


@dataclass(frozen=True)
class _Memory:
    split: Split
    max_delay: int | None
    trace: int

    @property
    def cycles(self) -> int:
        return self.split.cycles

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        first = reservoirs[0]
        max_delay = (
            default_max_delay(first.delays[-1]) if self.max_delay is None else self.max_delay
        )
        inputs = first.random_input(self.cycles, realization)
        task = RecallTask(inputs, self.split, max_delay)
        results = []
        for z in Simulation(reservoirs, realization).advance(inputs):
            checkpoint()
            prediction = task.predict(np.asfortranarray(z))
            r2 = r_squared(task.targets, prediction)
            results.append({"r2": r2, "capacity": r2.sum()})
            if self.trace:
                traces = {"z": z, "target": task.targets, "prediction": prediction}
                results[-1] |= {name: values[-self.trace :] for name, values in traces.items()}
        return results


def memory(
    reservoir: Reservoir,
    realizations: Realizations = 16,
    max_delay: int | None = None,
    *,
    over: Over | None = None,
    split: Split | None = None,
    trace: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Short-term memory on a uniform random input (Kobayashi et al., Eqs. 3, 4 and 6).

    Returns ``r2(realization, delay)`` and its sum ``capacity(realization)``. The attribute
    ``chance`` is the R² that a readout without memory reaches on average.

    Args:
        realizations: a count, or the numbers of the realizations to run.
        max_delay: the last delay scored. None means 25, or four echoes of a delay layer.
        over: values for any fields of ``Reservoir``; each adds a leading dimension.
        split: the run lengths. A warm-up shorter than ``max_delay`` is extended to it.
        trace: also return ``z``, ``target`` and ``prediction`` for this many last test cycles.
        executor: any ``concurrent.futures.Executor``; by default one thread a core.
        progress: called with the number of batches done and their total.

    >>> float(memory(Reservoir(a_fb=0), realizations=2).capacity.mean().round(1))
    1.0
    """
    grid, split = Grid.over(reservoir, over), checked_split(split)
    if max_delay is not None:
        max_delay = checks.integer("max_delay", max_delay, 0, or_else=", or None")
    last = default_max_delay(grid.longest_delay) if max_delay is None else max_delay
    split = replace(split, warmup=max(split.warmup, last))
    trace = checks.integer("trace", trace, 0, split.test)
    require_memory(40.0 * split.cycles * (last + 1), "Use a smaller max_delay or fewer cycles.")
    variables: dict[str, tuple[str, ...]] = {"r2": ("delay",), "capacity": ()}
    coords = {"delay": np.arange(last + 1)}
    if trace:
        by_delay = ("cycle", "delay")
        variables |= {"z": ("cycle", "qubit"), "target": by_delay, "prediction": by_delay}
        coords["cycle"] = np.arange(split.cycles - trace, split.cycles)
        coords["qubit"] = np.arange(grid.most_qubits)
    return sweep(
        _Memory(split, max_delay, trace),
        grid,
        realizations,
        variables=variables,
        coords=coords,
        attrs={"analysis": "memory", **asdict(split), "max_delay": last, "chance": 1 / split.test},
        executor=executor,
        progress=progress,
    )
