"""Grids × realizations → batches → an executor → one Dataset."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import Any, Protocol

import numpy as np
import xarray as xr

from qrc_core import checks
from qrc_core.checkpoints import Stopped, Watcher, current_watcher, watching
from qrc_core.checks import Floats
from qrc_core.grid import Grid, settings_of
from qrc_core.reservoir import Reservoir
from qrc_core.resources import core_count, one_blas_thread, require_memory
from qrc_core.simulation import batch_key

MAX_COLUMNS = 64
BLOCK = 8  # whole blocks of the kernels on any processor, so that batches are the same on all
BATCH_BYTES = 64_000_000
IN_FLIGHT = 512  # enough to feed a cluster; bounded so that working memory stays flat
MAX_REALIZATIONS = 1_000_000

Realizations = int | Iterable[int]
Progress = Callable[[int, int], object]
Results = list[dict[str, Any]]


class Analysis(Protocol):
    """What to compute for each trajectory. It must pickle, and hold seeds rather than matrices."""

    @property
    def cycles(self) -> int:
        """How many cycles of a trajectory are held at once."""

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        """The values of each variable, for each of reservoirs that can share a ``Simulation``."""


@dataclass(frozen=True)
class Batch:
    """One unit of work. A request always gives the same batches with the same numbers."""

    number: int
    analysis: Analysis
    reservoirs: tuple[Reservoir, ...]
    realization: int


def run_batch(batch: Batch) -> Results:
    with one_blas_thread():
        return batch.analysis(batch.reservoirs, batch.realization)


@cache
def package_version() -> str:
    return version("qrc-explorer")


def realization_numbers(realizations: Realizations) -> Sequence[int]:
    """A count means realizations 0 … count − 1; a sequence names them."""
    if isinstance(realizations, Iterable) and not isinstance(realizations, str):
        return checks.integers("realizations", realizations, 0)
    return range(checks.integer("realizations", realizations, 1, MAX_REALIZATIONS))


def _cell_groups(grid: Grid, cycles: int) -> list[list[int]]:
    """Flat grid indices in groups that run side by side, equal input angles together."""
    sharing = defaultdict(list)
    for cell in range(grid.size):
        point = grid.point(cell)
        sharing[batch_key(point)].append((point.a_in, cell))
    most = min(max(BATCH_BYTES // (8 * cycles * grid.most_qubits), 1), MAX_COLUMNS)
    groups = []
    for members in sharing.values():
        cells = [cell for _, cell in sorted(members)]
        even = math.ceil(len(cells) / math.ceil(len(cells) / most))
        width = min(math.ceil(even / BLOCK) * BLOCK, most)
        groups += [cells[start : start + width] for start in range(0, len(cells), width)]
    return groups


class PoolWatcher(Watcher):
    """Passes a pool thread's checkpoints to the caller's watcher, until the caller leaves."""

    def __init__(self) -> None:
        self.caller, self.abandoned = current_watcher(), False

    def checkpoint(self, fraction: float | None) -> None:
        if self.abandoned:
            raise Stopped
        self.caller.checkpoint(fraction)

    def long_step(self) -> AbstractContextManager[None]:
        return self.caller.long_step()

    def working(self) -> AbstractContextManager[None]:
        return self.caller.working()

    def run(self, batch: Batch) -> Results:
        with watching(self):
            return run_batch(batch)


def _completed(
    executor: Executor, run: Callable[[Batch], Results], batches: Iterator[Batch], window: int
) -> Iterator[tuple[int, Results]]:
    pending: dict[Future[Results], int] = {}
    try:
        while True:
            for batch in islice(batches, window - len(pending)):
                pending[executor.submit(run, batch)] = batch.number
            if not pending:
                return
            with current_watcher().long_step():
                finished = wait(pending, return_when=FIRST_COMPLETED).done
            for future in finished:
                yield pending.pop(future), future.result()
    finally:
        for future in pending:
            future.cancel()


def _execute(batches: Iterator[Batch], executor: Executor | None, threads: int) -> Any:
    if executor is not None:
        yield from _completed(executor, run_batch, batches, IN_FLIGHT)
    elif threads == 1:
        yield from ((batch.number, run_batch(batch)) for batch in batches)
    else:
        watcher = PoolWatcher()
        with ThreadPoolExecutor(threads, thread_name_prefix="qrc") as pool:
            try:
                yield from _completed(pool, watcher.run, batches, 2 * threads)
            finally:
                watcher.abandoned = True


def sweep(
    analysis: Analysis,
    grid: Grid,
    realizations: Realizations,
    *,
    variables: Mapping[str, tuple[str, ...]],
    coords: Mapping[str, Any],
    attrs: Mapping[str, Any],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Run ``analysis`` on every grid point and realization.

    Args:
        variables: the analysis's own dimensions for each variable that it returns. The grid's
            dimensions and ``realization`` go before them. Short results are padded with NaN.
        coords: the coordinates of those dimensions.
        attrs: the analysis's settings. The reservoir's fixed fields are added.
        executor: gets ``submit(run_batch, batch)``. The default is one thread a core.
        progress: called with the number of batches done and their total.
    """
    if not (executor is None or hasattr(executor, "submit")):
        checks.refuse("executor", "a concurrent.futures.Executor", executor)
    numbers = realization_numbers(realizations)
    shapes = {name: [len(coords[dim]) for dim in dims] for name, dims in variables.items()}
    result_bytes = grid.size * (8.0 * len(numbers) * sum(map(math.prod, shapes.values())) + 200)
    haar = Reservoir(n_qubits=grid.most_qubits, layers=grid.values("layers")[0]).draw(0)
    thread_bytes = haar.peak_bytes + max(BATCH_BYTES, 32.0 * analysis.cycles * grid.most_qubits)
    spare = require_memory(
        result_bytes + thread_bytes, "Use fewer grid points, realizations, qubits or cycles."
    )
    groups = _cell_groups(grid, analysis.cycles)
    total = len(numbers) * len(groups)
    threads = int(min(core_count(), total, 1 + spare // thread_bytes))
    batches = (
        Batch(row * len(groups) + i, analysis, tuple(map(grid.point, cells)), realization)
        for row, realization in enumerate(numbers)
        for i, cells in enumerate(groups)
    )
    arrays: dict[str, Floats] = {
        name: np.full((grid.size, len(numbers), *shape), np.nan) for name, shape in shapes.items()
    }
    with closing(_execute(batches, executor, threads)) as finished:
        for done, (number, results) in enumerate(finished, 1):
            row, group = divmod(number, len(groups))
            for cell, values in zip(groups[group], results, strict=True):
                for name, value in values.items():
                    arrays[name][cell, row, *map(slice, np.shape(value))] = value
            if progress:
                progress(done, total)
    fixed = {k: v for k, v in settings_of(grid.base).items() if k not in grid.axes}
    return xr.Dataset(
        {
            name: (
                (*grid.axes, "realization", *variables[name]),
                array.reshape(*grid.shape, *array.shape[1:]),
            )
            for name, array in arrays.items()
        },
        coords={**grid.coords, "realization": list(numbers), **coords},
        attrs={**attrs, **fixed, "qrc_version": package_version()},
    )
