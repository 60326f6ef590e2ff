"""Forecasts from one origin onwards: direct, or running free on the model's own predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from qrc_core import checks
from qrc_core.baselines import ESN_NODES, Fit, Lags, ridges_of
from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.esn import EchoStates, draw_weights
from qrc_core.forecast_task import CHUNK, MIN_FITTED_ROWS, ForecastTask, Source, warmup_for
from qrc_core.forecasting import MAX_HORIZONS, checked_models
from qrc_core.grid import Grid
from qrc_core.reservoir import Reservoir
from qrc_core.simulation import Simulation
from qrc_core.sweep import Progress, Realizations, Results, sweep

MODES = {
    "direct": "Direct forecast: one readout for each step ahead",
    "free": "Free run: predictions fed back as inputs",
}
MAX_FREE_STEPS = 100_000
DIVERGED = 1e3  # in training ranges


@dataclass(frozen=True)
class _Continuation:
    task: ForecastTask
    models: tuple[str, ...]
    free_steps: int  # 0 for a direct forecast
    cycles: int = CHUNK

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        scaled = [self._predict(model, reservoirs[0], realization) for model in self.models]
        return [{"prediction": self.task.scaler.restore(np.array(scaled))}]

    def _predict(self, model: str, reservoir: Reservoir, realization: int) -> Floats:
        task, source = self.task, _source(model, reservoir, realization)
        if model == "persistence":
            return np.full(self.free_steps or len(task.horizons), task.scaled[-1])
        trainings, last = task.train(source)
        fit = Fit.best_of(dict(enumerate(trainings)), ridges_of(model), len(task.horizons))
        first = fit.predict(last[:, None])[0] + task.difference * task.scaled[-1]
        return self._run_free(source, fit, first) if self.free_steps else first

    def _run_free(self, source: Source, fit: Fit, value: Floats) -> Floats:
        """NaN from the step at which the run diverges."""
        task, run = self.task, np.full(self.free_steps, np.nan)
        (readout,), previous = fit.readouts.values(), task.scaled[-1:]
        if isinstance(source, EchoStates):
            source.keep(fit.candidate)
        for step in range(self.free_steps):
            checkpoint()
            if not abs(value[0]) < DIVERGED:
                break
            run[step] = value[0]
            features = source.advance(task.input_after(previous, value))[0, 0]
            previous, value = value, readout.predict(features) + task.difference * value
        return run


def _source(model: str, reservoir: Reservoir, realization: int) -> Source:
    if model == "quantum":
        return Simulation([reservoir], realization)
    if model in ESN_NODES:
        return EchoStates(*draw_weights(ESN_NODES[model], reservoir.seed, realization))
    return Lags(reservoir.n_qubits)


def most_direct_steps(known: int) -> int:
    """How far a direct forecast reaches: each step ahead costs it one training row."""
    return min(known - warmup_for(known) - MIN_FITTED_ROWS, MAX_HORIZONS)


def extend(
    reservoir: Reservoir,
    series: ArrayLike,
    steps: int = 20,
    realizations: Realizations = 16,
    *,
    mode: str = "direct",
    origin: int | None = None,
    models: Iterable[str] = ("quantum",),
    difference: bool = False,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Forecast the ``steps`` values that follow ``series[:origin]``, and learn from those alone.

    Returns ``prediction(model, realization, step)`` and ``target(step)`` in the series' units.
    The target is NaN beyond the end of the series, and a free run is NaN once it has diverged.

    Args:
        mode: "direct" fits one readout for each step ahead. "free" fits one for the next step
            and feeds each prediction back as the next input.
        origin: how many values are known; by default all.
        models: some of ``MODELS``.
        difference: let the models read and predict changes.

    >>> wave = np.cos(np.arange(300) / 5)
    >>> run = extend(Reservoir(), wave, 50, 1, mode="free", origin=250)
    >>> float(abs(run.prediction - run.target).max()) < 1e-3
    True
    """
    grid, models = Grid.over(reservoir, None), checked_models(models)
    values, is_free = checks.vector("series", series), checks.choice("mode", mode, MODES) == "free"
    known = len(values) if origin is None else checks.integer("origin", origin, 1, len(values))
    if most_direct_steps(known) < 1:
        raise ValueError(f"The series is too short: {known:,} values are too few to learn from.")
    steps = checks.integer(
        "steps", steps, 1, MAX_FREE_STEPS if is_free else most_direct_steps(known)
    )
    horizons = (1,) if is_free else tuple(range(1, steps + 1))
    task = ForecastTask(values[:known], horizons, warmup_for(known), known, bool(difference))
    result = sweep(
        _Continuation(task, models, steps * is_free),
        grid,
        realizations,
        variables={"prediction": ("model", "step")},
        coords={"model": list(models), "step": np.arange(1, steps + 1)},
        attrs={"analysis": "extend", "mode": mode, "origin": known, "difference": int(difference)},
        progress=progress,
    )
    target = values[known : known + steps]
    target = np.pad(target, (0, steps - len(target)), constant_values=np.nan)
    return result.transpose("model", ...).assign(target=("step", target))
