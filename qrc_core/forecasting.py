"""Forecasts of one series by the quantum reservoir and its classical baselines."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from qrc_core import checks
from qrc_core.baselines import (
    ESN_NODES,
    MODELS,
    Lags,
    Recorded,
    Scores,
    ridges_of,
    score_each,
    score_esn,
    score_persistence,
)
from qrc_core.checks import Floats
from qrc_core.forecast_task import CHUNK, ForecastTask, TestBlock, split_for
from qrc_core.grid import Grid, Over, settings_of
from qrc_core.reservoir import MIN_QUBITS, Reservoir
from qrc_core.resources import one_blas_thread, require_memory
from qrc_core.signals import signal
from qrc_core.simulation import Simulation
from qrc_core.split import Split, checked_split
from qrc_core.sweep import (
    Batch,
    Progress,
    Realizations,
    Results,
    package_version,
    realization_numbers,
    sweep,
)

__all__ = ["HORIZONS", "MODELS", "forecast", "forecast_features", "forecast_inputs"]

HORIZONS = range(21)
MAX_HORIZON = 100_000
MAX_HORIZONS = 500
_CHOICES = ("validation_rmse", "ridge", "spectral_radius", "leak_rate")


def checked_models(models: Iterable[str] | None) -> tuple[str, ...]:
    if models is None:
        return MODELS
    listed = [models] if isinstance(models, str) or not np.iterable(models) else models
    names = tuple(str(checks.choice("each of models", name, MODELS)) for name in listed)
    if not names or len(set(names)) < len(names):
        checks.refuse("models", "one or more different names", models)
    return names


def _stacked(models: Sequence[Scores], names: Iterable[str]) -> Scores:
    """Scores with a leading model axis. A choice that a model does not make is NaN."""
    absent = np.full_like(models[0]["nmse"], np.nan)
    return {name: np.array([scores.get(name, absent) for scores in models]) for name in names}


@dataclass(frozen=True)
class _Request:
    """A checked series, and the layout of its results."""

    test: TestBlock
    series: Floats
    attrs: dict[str, Any]

    @classmethod
    def of(
        cls,
        series: ArrayLike | str,
        horizons: Iterable[int],
        split: Split | None,
        trace: int,
        difference: bool,
        details: bool,
    ) -> "_Request":
        horizons = checks.integers("horizons", horizons, 0, MAX_HORIZON)
        if len(horizons) > MAX_HORIZONS:
            checks.refuse("horizons", f"at most {MAX_HORIZONS} different steps", horizons)
        if isinstance(series, str):
            split, source = checked_split(split), {"signal": series}
            values = signal(series, split.cycles + max(horizons))
        else:
            values = checks.vector("series", series)
            split = split_for(len(values), max(horizons)) if split is None else checked_split(split)
            source = {"series_sha256": hashlib.sha256(values.data).hexdigest()}
        trace = checks.integer("trace", trace, 0, split.test)
        task = ForecastTask(values, horizons, split.warmup, split.test_start, bool(difference))
        attrs = {"analysis": "forecast", **source, **asdict(split), "difference": int(difference)}
        return cls(TestBlock(task, split.test, trace, details), values, attrs)

    @property
    def variables(self) -> dict[str, tuple[str, ...]]:
        names = ("nmse", "nrmse", *_CHOICES * self.test.details)
        variables: dict[str, tuple[str, ...]] = dict.fromkeys(names, ("horizon",))
        if self.test.trace:
            variables["prediction"] = ("cycle", "horizon")
        if self.test.details:
            variables["block_error"] = ("block", "horizon")
        return variables

    @property
    def coords(self) -> dict[str, Any]:
        test = self.test
        coords = {"horizon": test.task.horizons}
        if test.trace:
            coords["cycle"] = np.arange(test.stop - test.trace, test.stop)
        if test.details:
            coords["block"] = np.arange(test.n_blocks)
        return coords

    def dataset(
        self, variables: dict[str, Any], coords: dict[str, Any], **attrs: Any
    ) -> xr.Dataset:
        if self.test.trace:
            steps = self.coords["cycle"][:, None] + self.coords["horizon"]
            target = np.where(
                steps < len(self.series), self.series.take(steps, mode="clip"), np.nan
            )
            variables = {**variables, "target": (("cycle", "horizon"), target)}
        attrs = {**self.attrs, **attrs, "qrc_version": package_version()}
        return xr.Dataset(variables, coords={**coords, **self.coords}, attrs=attrs)


@dataclass(frozen=True)
class _Quantum:
    test: TestBlock
    names: tuple[str, ...]
    cycles: int = CHUNK

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        each = score_each(self.test, Simulation(reservoirs, realization))
        return [_stacked([scores], self.names) for scores in each]


@dataclass(frozen=True)
class _Esns:
    test: TestBlock
    names: tuple[str, ...]
    models: tuple[str, ...]  # equal sizes together
    published_on_test: bool
    cycles: int = CHUNK

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        settings = (reservoirs[0].seed, realization, self.published_on_test)
        each = [
            scores
            for _, models in groupby(self.models, ESN_NODES.get)
            for scores in score_esn(self.test, list(models), *settings)
        ]
        return [_stacked(each, self.names)]


class _Stages:
    """Makes the quantum sweep and the ESNs' look like one to an executor and a progress bar."""

    def __init__(self, executor: Executor | None, progress: Progress | None, later: int) -> None:
        self._executor, self._progress = executor, progress
        self._before, self._later, self._total = 0, later, 0

    def submit(self, run: Any, batch: Batch) -> Future[Results]:
        assert self._executor is not None
        return self._executor.submit(run, replace(batch, number=self._before + batch.number))

    def _report(self, done: int, total: int) -> None:
        self._total = total
        if self._progress:
            self._progress(self._before + done, self._before + total + self._later)

    def run(self, *arguments: Any, **options: Any) -> xr.Dataset:
        executor: Any = self if hasattr(self._executor, "submit") else self._executor
        return sweep(*arguments, **options, executor=executor, progress=self._report)

    def start_last(self) -> None:
        self._before, self._later = self._total, 0


def forecast(
    reservoir: Reservoir,
    series: ArrayLike | str,
    horizons: Iterable[int] = HORIZONS,
    realizations: Realizations = 16,
    *,
    models: Iterable[str] | None = None,
    over: Over | None = None,
    split: Split | None = None,
    trace: int = 0,
    difference: bool = False,
    details: bool = False,
    published_choice: str = "validation",
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Predict s_{k+h} at cycle k with the reservoir and its baselines, on one split.

    Returns ``nmse`` (Kobayashi et al., Eq. 5, on the scaled series) and ``nrmse``, each with the
    dimensions (*over, model, realization, horizon).

    Args:
        series: a list, a pandas Series, a (T,) or (T, 1) array, or a built-in signal's name.
        realizations: a count, or the numbers of the realizations to run.
        models: some of ``MODELS``; by default all.
        over: values for any fields of ``Reservoir``; each adds a leading dimension.
        split: the run lengths. By default they adapt to the length of the series.
        trace: also return ``prediction`` and ``target``, in the series' units, for this many
            last test cycles. A target beyond the end of the series is NaN.
        difference: let the models read and predict changes. Scores stay those of the levels.
        details: also return what validation chose (``ridge``, ``spectral_radius``,
            ``leak_rate``), its ``validation_rmse`` in the series' units, and ``block_error``,
            the parts of NRMSE² that come from consecutive stretches of the test block.
        published_choice: "test" picks the grid point of the ``-published`` ESNs by their test
            error. That flatters them, and is meant for reproducing the paper.
        executor: any ``concurrent.futures.Executor``; by default one thread a core.
        progress: called with the number of batches done and their total.

    The series is scaled to [0, 1] on the cycles before the test block. Readouts are validated
    on the last quarter of training and then refitted on all of it. A baseline runs once for
    each value that it depends on: the ESNs for each seed and realization, the linear model for
    each N.

    >>> scores = forecast(Reservoir(), "cosine", [5], 1, models=["quantum", "persistence"])
    >>> (scores.nrmse.squeeze() < 1e-6).values.tolist()
    [True, False]
    """
    grid, models = Grid.over(reservoir, over), checked_models(models)
    numbers = realization_numbers(realizations)
    checks.choice("published_choice", published_choice, ("validation", "test"))
    request = _Request.of(series, horizons, split, trace, difference, details)
    test, variables, coords = request.test, request.variables, request.coords
    names, outer = tuple(variables), (*grid.axes, "model", "realization")
    shapes = {name: [len(coords[dim]) for dim in dims] for name, dims in variables.items()}
    cells = grid.size * len(models) * len(numbers)
    require_memory(
        16.0 * cells * sum(float(np.prod(shape)) for shape in shapes.values()),
        "Use fewer grid points, models, realizations, horizons or traced cycles.",
    )
    arrays = {
        name: np.empty((*grid.shape, len(models), len(numbers), *shape))
        for name, shape in shapes.items()
    }

    def fill(model: str, part: xr.Dataset) -> None:
        """Spread one model's scores over the dimensions that it does not depend on."""
        for name, array in arrays.items():
            spread = part[name].variable.set_dims((*grid.axes, "realization", *variables[name]))
            np.moveaxis(array, len(grid.axes), 0)[models.index(model)] = spread.values

    esns = tuple(sorted(filter(ESN_NODES.__contains__, models), key=ESN_NODES.__getitem__))
    stages = _Stages(executor, progress, bool(esns) * len(grid.values("seed")) * len(numbers))

    def run(analysis: _Quantum | _Esns, own_grid: Grid, own_models: Sequence[str]) -> None:
        part = stages.run(
            analysis,
            own_grid,
            numbers,
            variables={name: ("model", *dims) for name, dims in variables.items()},
            coords={**coords, "model": list(own_models)},
            attrs={},
        )
        for index, model in enumerate(own_models):
            fill(model, part.isel(model=index))

    if "quantum" in models:
        run(_Quantum(test, names), grid, ["quantum"])
    if esns:
        stages.start_last()
        by_seed = {name: axis for name, axis in grid.axes.items() if name == "seed"}
        esn_grid = Grid(Reservoir(n_qubits=MIN_QUBITS, seed=reservoir.seed), by_seed)
        run(_Esns(test, names, esns, published_choice == "test"), esn_grid, esns)
    for model in {"linear", "persistence"} & set(models):
        stack = _stacked(_score_simple(test, model, grid.values("n_qubits")), names)
        part = xr.Dataset({name: (("n_qubits", *variables[name]), stack[name]) for name in names})
        fill(model, part if "n_qubits" in grid.axes else part.isel(n_qubits=0))
    return request.dataset(
        {name: ((*outer, *variables[name]), array) for name, array in arrays.items()},
        {**grid.coords, "model": list(models), "realization": list(numbers)},
        published_choice=published_choice,
        **{k: v for k, v in settings_of(reservoir).items() if k not in grid.axes},
    )


def _score_simple(test: TestBlock, model: str, sizes: Sequence[int]) -> list[Scores]:
    """The linear model or persistence, for each N. Neither has anything random in it."""
    if model == "persistence":
        return [score_persistence(test)] * len(sizes)
    with one_blas_thread():
        return [score_each(test, Lags(lags), ridges_of(model))[0] for lags in sizes]


def forecast_features(
    features: ArrayLike,
    series: ArrayLike | str,
    horizons: Iterable[int] = HORIZONS,
    *,
    split: Split | None = None,
    trace: int = 0,
    difference: bool = False,
    details: bool = False,
) -> xr.Dataset:
    """Score any features (cycle, feature) as ``forecast`` scores the reservoir's ⟨Z⟩.

    Row k must have seen the series up to s_k and no further; ``forecast_inputs`` gives the scaled
    values to drive with. Returns ``nmse(horizon)`` and ``nrmse(horizon)``. The options are those
    of ``forecast``.
    """
    request = _Request.of(series, horizons, split, trace, difference, details)
    matrix, cycles = np.asarray(features, float), request.test.stop
    if matrix.ndim != 2 or len(matrix) < cycles or not matrix.size or not np.isfinite(matrix).all():
        checks.refuse("features", f"finite, with shape ({cycles:,} or more, features)", features)
    with one_blas_thread():
        stack = _stacked(score_each(request.test, Recorded(matrix)), request.variables)
    return request.dataset({k: (dims, stack[k][0]) for k, dims in request.variables.items()}, {})


def forecast_task(
    series: ArrayLike | str, horizons: Iterable[int], split: Split | None, difference: bool
) -> ForecastTask:
    return _Request.of(series, horizons, split, 0, difference, False).test.task


def forecast_inputs(
    series: ArrayLike | str,
    horizons: Iterable[int] = HORIZONS,
    *,
    split: Split | None = None,
    difference: bool = False,
) -> Floats:
    """The scaled inputs, one a cycle of the split, with which ``forecast`` drives its models."""
    test = _Request.of(series, horizons, split, 0, difference, False).test
    return test.task.inputs[: test.stop]
