"""The search for a_in and a_fb, on the validation block and with the budget of the ESN's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from qrc_core import checks
from qrc_core.forecast_task import CHUNK, ForecastTask
from qrc_core.forecasting import forecast_task
from qrc_core.grid import Grid
from qrc_core.reservoir import Reservoir
from qrc_core.simulation import Simulation
from qrc_core.split import Split
from qrc_core.sweep import Progress, Realizations, Results, sweep
from qrc_core.training import RIDGES

EXACT_INPUT_WEIGHTS = (0.001, 0.03, 0.3, 1.0, 2.0)
NOISY_INPUT_WEIGHTS = (0.1, 0.5, 1.0, 2.0, 3.0)
FEEDBACK_WEIGHTS = (0.5, 1.5, 2.5, 3.5)  # at N = 8, whose stable phase ends near 5


def search_grid(reservoir: Reservoir) -> dict[str, list[float]]:
    """Twenty settings, as many as the ESN tries.

    Shot noise drowns a weak input, and the stable phase widens with N as √(2^N / N).
    """
    is_noisy = (reservoir.shots or math.inf) < 1e9
    scale = math.sqrt(2**reservoir.n_qubits / reservoir.n_qubits / 32 / len(reservoir.delays))
    return {
        "a_in": list(NOISY_INPUT_WEIGHTS if is_noisy else EXACT_INPUT_WEIGHTS),
        "a_fb": [round(weight * scale, 2) for weight in FEEDBACK_WEIGHTS],
    }


@dataclass(frozen=True)
class _Validation:
    task: ForecastTask
    cycles: int = CHUNK

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        trainings, _ = self.task.train(Simulation(reservoirs, realization))
        errors = (own.validate(RIDGES, len(self.task.horizons))[1] for own in trainings)
        return [{"validation_rmse": np.sqrt(mse) * self.task.scaler.span} for mse in errors]


def search(
    reservoir: Reservoir,
    series: ArrayLike | str,
    horizons: Iterable[int],
    realizations: Realizations = 16,
    *,
    split: Split | None = None,
    difference: bool = False,
    progress: Progress | None = None,
) -> xr.Dataset:
    """``validation_rmse(a_in, a_fb, realization, horizon)`` over ``search_grid``.

    The rows are those on which ``forecast`` validates. No cycle of the test block is run.
    """
    task = forecast_task(series, horizons, split, difference)
    return sweep(
        _Validation(task),
        Grid.over(reservoir, search_grid(reservoir)),
        realizations,
        variables={"validation_rmse": ("horizon",)},
        coords={"horizon": task.horizons},
        attrs={"analysis": "search", "difference": int(difference)},
        progress=progress,
    )


def best_setting(reservoir: Reservoir, searched: xr.Dataset, horizon: int) -> Reservoir:
    """``reservoir`` with the a_in and a_fb whose median validation error is lowest."""
    if horizon not in searched.horizon.values:
        checks.refuse("horizon", "one of the horizons that were searched", horizon)
    errors = searched.validation_rmse.sel(horizon=horizon).median("realization")
    row, column = np.unravel_index(int(np.argmin(errors.values)), errors.shape)
    return replace(reservoir, a_in=float(errors.a_in[row]), a_fb=float(errors.a_fb[column]))
