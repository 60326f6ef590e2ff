"""A sweep into a file, which goes on where a killed run stopped."""

import hashlib
import json
from collections.abc import Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import xarray as xr
from numpy.typing import ArrayLike

from qrc_core import checks, store
from qrc_core.capacity import memory
from qrc_core.forecasting import HORIZONS, checked_models, forecast
from qrc_core.grid import Grid, Over, settings_of
from qrc_core.journal import Journal
from qrc_core.parts import progress_of_part
from qrc_core.reservoir import Reservoir
from qrc_core.resources import core_count
from qrc_core.split import Split, checked_split
from qrc_core.stability import phases
from qrc_core.sweep import (
    BATCH_BYTES,
    MAX_REALIZATIONS,
    PoolWatcher,
    Progress,
    package_version,
)

ANALYSES = ("memory,phases", *store.SWEEP_VARIABLES)


@dataclass(frozen=True)
class SweepRequest:
    """Everything that decides a sweep's result.

    Args:
        analysis: "memory,phases", "memory", "phases" or "forecast".
        over, realizations, split, max_delay: as for ``memory``, with a count of realizations.
        series, horizons, models: as for ``forecast``.
    """

    reservoir: Reservoir = field(default_factory=Reservoir)
    over: Over = field(default_factory=dict)
    realizations: int = 16
    analysis: str = ANALYSES[0]
    split: Split | None = None
    max_delay: int | None = None
    series: ArrayLike | str | None = None
    horizons: Iterable[int] | None = None
    models: Iterable[str] | None = None

    def __post_init__(self) -> None:
        checks.choice("analysis", self.analysis, ANALYSES)
        owners = {"max_delay": "memory"} | dict.fromkeys(
            ("series", "horizons", "models"), "forecast"
        )
        for name, owner in owners.items():
            if getattr(self, name) is not None and owner not in self.analysis:
                raise ValueError(
                    f"{name} applies to {owner} only, and this sweep is {self.analysis}"
                )
        checked: dict[str, Any] = {
            "over": Grid.over(self.reservoir, self.over).axes,
            "realizations": checks.integer("realizations", self.realizations, 1, MAX_REALIZATIONS),
        }
        if self.max_delay is not None:
            checked["max_delay"] = checks.integer("max_delay", self.max_delay, 0)
        if self.analysis == "forecast":
            if self.series is None:
                raise ValueError(
                    "A forecast sweep needs a series, or the name of a built-in signal"
                )
            if not isinstance(self.series, str):
                checked["series"] = checks.vector("series", self.series)
            horizons = HORIZONS if self.horizons is None else self.horizons
            checked["horizons"] = checks.integers("horizons", horizons, 0)
            checked["models"] = checked_models(self.models)
        if self.split is not None or "series" not in checked:  # a series sets its own default
            checked["split"] = checked_split(self.split)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def grid(self) -> Grid:
        return Grid(self.reservoir, self.over)  # type: ignore[arg-type]

    @property
    def settings(self) -> dict[str, Any]:
        """Plain values, equal for two requests exactly when they give the same file."""
        own = {k: v for k, v in vars(self).items() if k not in ("reservoir", "over", "split")}
        if isinstance(self.series, np.ndarray):
            own["series"] = hashlib.sha256(self.series.data).hexdigest()
        return {
            **settings_of(self.reservoir),
            **self.grid.coords,
            "swept fields": list(self.over),
            **(asdict(self.split) if self.split else {}),
            **own,
            "qrc_version": package_version(),
        }

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode()).hexdigest()[:16]

    def run(self, executor: Executor | None = None, progress: Progress | None = None) -> xr.Dataset:
        options: dict[str, Any] = {
            "realizations": self.realizations,
            "over": self.over,
            "split": self.split,
            "executor": executor,
            "progress": progress,
        }
        if self.series is not None and self.horizons is not None:
            return forecast(
                self.reservoir, self.series, self.horizons, models=self.models, **options
            )
        if self.analysis == "phases":
            return phases(self.reservoir, **options)
        if self.analysis == "memory":
            return memory(self.reservoir, max_delay=self.max_delay, **options)
        options["progress"] = progress_of_part(progress, 0, 2)
        recall = memory(self.reservoir, max_delay=self.max_delay, **options)
        options["progress"] = progress_of_part(progress, 1, 2)
        # A long max_delay extends the warm-up, and the file states one split for both analyses.
        options["split"] = Split(recall.warmup, recall.train, recall.test)
        dynamics = phases(self.reservoir, **options)
        return recall.assign(dynamics).assign_attrs(dynamics.attrs, analysis=self.analysis)


class _StoppableThreads(ThreadPoolExecutor):
    """One thread a core, as memory allows. Running batches end as soon as the caller leaves."""

    def __init__(self, grid: Grid) -> None:
        draws = (Reservoir(grid.most_qubits, layers=one).draw(0) for one in grid.values("layers"))
        thread_bytes = BATCH_BYTES + max(draw.peak_bytes for draw in draws)
        affordable = max(1, psutil.virtual_memory().available // thread_bytes)
        super().__init__(min(core_count(), affordable), thread_name_prefix="qrc")
        self._watcher = PoolWatcher()

    def submit(self, run: Any, /, *arguments: Any, **options: Any) -> Future[Any]:
        return super().submit(self._watcher.run, *arguments, **options)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._watcher.abandoned = True
        super().shutdown(wait, cancel_futures=True)


class Outcome(NamedTuple):
    data: xr.Dataset
    reused_batches: int  # taken from the journal of an earlier run
    was_finished: bool  # the file already held this sweep, and was left as it is


def journal_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def _finished(path: Path, request: SweepRequest) -> xr.Dataset | None:
    with suppress(ValueError, OSError):
        data = store.load_sweep(path)
        sizes = {name: len(axis) for name, axis in request.grid.axes.items()}
        is_whole = (sizes | {"realization": request.realizations}).items() <= data.sizes.items()
        if data.attrs.get("request") == request.fingerprint and is_whole:
            return data
    return None


def sweep_to_file(
    request: SweepRequest,
    path: store.Location,
    *,
    overwrite: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Run a sweep and write it to ``path`` as NetCDF (.nc) or CSV (.csv).

    Finished batches go to ``path.partial`` as they come. After a kill at any moment, the same
    call resumes and gives the same numbers. Any other file at ``path``, or unfinished work with
    other settings, is refused unless ``overwrite`` is set. An old file stays until the new
    one is whole.
    """
    path = Path(path)
    store.file_type(path)
    with ExitStack() as stack:
        pool = executor or stack.enter_context(_StoppableThreads(request.grid))
        journal = Journal(journal_path(path), request.settings, pool, overwrite)
        stack.enter_context(journal)
        if not overwrite and (data := _finished(path, request)) is not None:
            journal.discard_leftover()
            return Outcome(data, 0, True)
        store.checked_output(path, overwrite)
        data = request.run(journal, progress).assign_attrs(request=request.fingerprint)
        store.save(data, path, overwrite=overwrite)
        journal.discard()
    return Outcome(data, journal.reused, False)
