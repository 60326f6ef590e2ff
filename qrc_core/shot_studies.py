"""The five readouts over many seeds: paired differences, and a budget spent on shots or cycles."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from qrc_core import checks
from qrc_core.checks import Floats
from qrc_core.ensemble_reservoir import BASES, EnsembleReservoir
from qrc_core.forecast_task import Scaler
from qrc_core.grid import settings_of
from qrc_core.reservoir import MAX_SHOTS, Reservoir
from qrc_core.shots import Blocks, compare_readouts, fewest_cycles, require_cycles
from qrc_core.sweep import Progress, Realizations, realization_numbers

AnyReservoir = Reservoir | EnsembleReservoir

CONFIDENCE = 0.95
RESAMPLES = 1000
FEWEST_RESAMPLED = 20  # test cycles, for five blocks


def cycles_within(budget: int, shots: int, reservoir: AnyReservoir) -> int:
    """The cycles that ``budget`` circuit runs pay for. The ensemble reservoir runs two bases."""
    bases = len(BASES) if isinstance(reservoir, EnsembleReservoir) else 1
    return checks.integer("budget", budget, 1) // (bases * checks.integer("shots", shots, 1))


def next_value_task(series: ArrayLike, cycles: int) -> tuple[Floats, Floats]:
    """Inputs and their next values, scaled to [0, 1] on what is known when the test starts."""
    values = checks.vector("series", series)
    require_cycles(cycles)
    if len(values) <= cycles:
        raise ValueError(
            f"series must have {cycles + 1:,} values for {cycles:,} cycles; got {len(values):,}"
        )
    scaler = Scaler.of(values[: Blocks.of(cycles).test_start + 1])
    if scaler.span == 0:
        raise ValueError("series must vary before the test block; it is constant there")
    scaled = scaler.scale(values[: cycles + 1])
    return scaled[:-1], scaled[1:]


@dataclass(frozen=True)
class _Trial:
    """One record and its five readouts."""

    reservoir: AnyReservoir
    series: Floats
    shots: int
    cycles: int
    realization: int
    options: dict[str, Any]

    def __call__(self) -> xr.Dataset:
        reservoir, (inputs, target) = self.reservoir, next_value_task(self.series, self.cycles)
        if isinstance(reservoir, Reservoir):
            record = replace(reservoir, shots=self.shots).record(inputs, self.realization)
        else:
            drawn = replace(reservoir, seed=reservoir.seed + self.realization)
            record = drawn.record(inputs, self.shots)
        return compare_readouts(record, target, **self.options)


def _results(trials: Sequence[_Trial], executor: Executor | None) -> Any:
    if executor is None:
        yield from (trial() for trial in trials)
        return
    futures = [executor.submit(trial) for trial in trials]
    try:
        yield from (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()


def _run(
    trials: Sequence[_Trial], executor: Executor | None, progress: Progress | None
) -> Iterator[xr.Dataset]:
    with closing(_results(trials, executor)) as results:
        for done, result in enumerate(results, 1):
            if progress:
                progress(done, len(trials))
            yield result


def stack_realizations(results: Sequence[xr.Dataset], numbers: Iterable[int]) -> xr.Dataset:
    """Results of ``compare_readouts`` on records of one shape, along ``realization``."""
    first = results[0]
    stacked = {
        name: (("realization", *values.dims), [each.variables[name].data for each in results])
        for name, values in first.data_vars.items()
    }
    return xr.Dataset(stacked, {**first.coords, "realization": list(numbers)}, first.attrs)


def _settings(reservoir: AnyReservoir) -> dict[str, Any]:
    if isinstance(reservoir, EnsembleReservoir):
        return {"reservoir": "ensemble", **asdict(reservoir)}
    if not isinstance(reservoir, Reservoir):
        checks.refuse("reservoir", "a Reservoir or an EnsembleReservoir", reservoir)
    settings = {"reservoir": "feedback", **settings_of(reservoir), "noise": "sampled"}
    return {name: value for name, value in settings.items() if name != "shots"}


def readouts_over_seeds(
    reservoir: AnyReservoir,
    series: ArrayLike,
    shots: int,
    cycles: int,
    realizations: Realizations = 20,
    *,
    stride: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> xr.Dataset:
    """``compare_readouts`` on sampled records that predict the next value of ``series``.

    Every variable gains a leading ``realization``. Realization r of an ``EnsembleReservoir`` is
    the one with r added to its seed. A ``Reservoir`` feeds back the full average of each cycle's
    shots, while its readouts train on groups of them.

    Args:
        stride: realization r reads the series from value r·stride on, so that a mean over
            realizations also averages over test blocks.
        options: ``leak``, ``lags``, ``ridge`` and ``group_sizes`` of ``compare_readouts``.
    """
    settings, numbers = _settings(reservoir), realization_numbers(realizations)
    shots, cycles = (
        checks.integer("shots", shots, 1, MAX_SHOTS),
        checks.integer("cycles", cycles, 1),
    )
    stride, values = checks.integer("stride", stride, 0), checks.vector("series", series)
    if len(values) < (needed := max(numbers) * stride + cycles + 1):
        raise ValueError(f"series must have at least {needed:,} values here; got {len(values):,}")
    if "horizon" in options or "washout" in options:
        checks.refuse("options", "leak, lags, ridge or group_sizes", options)
    trials = [
        _Trial(reservoir, values[r * stride :][: cycles + 1], shots, cycles, r, options)
        for r in numbers
    ]
    results = stack_realizations(list(_run(trials, executor, progress)), numbers)
    return results.assign_attrs(settings, analysis="readouts_over_seeds", stride=stride)


def budget_trade(
    reservoir: AnyReservoir,
    series: ArrayLike,
    budget: int,
    shots: Iterable[int],
    realizations: Realizations = 20,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> xr.Dataset:
    """Spend ``budget`` circuit runs on few cycles of many shots, or on many cycles of few.

    Returns ``nrmse`` and ``group_size`` (shots, realization, method), ``persistence`` and
    ``rho_ev`` (shots, realization), and the coordinate ``cycles``. ``options`` are those of
    ``readouts_over_seeds``.
    """
    counts = checks.integers("shots", shots, 1)
    cycles = [cycles_within(budget, count, reservoir) for count in counts]
    if min(cycles) < fewest_cycles():
        raise ValueError(
            f"A budget of {int(budget):,} pays for {min(cycles):,} cycles of {max(counts):,} "
            f"shots, and a record needs at least {fewest_cycles()}. Use fewer shots."
        )
    points = []
    for done, (count, length) in enumerate(zip(counts, cycles, strict=True), 1):
        result = readouts_over_seeds(reservoir, series, count, length, realizations, **options)
        points.append(result[["nrmse", "group_size", "persistence", "rho_ev"]])
        if progress:
            progress(done, len(counts))
    trade = xr.concat(points, "shots", combine_attrs="drop")
    varying = ("shots", "cycles", "validation_start", "test_start", "group_sizes")
    fixed = {name: value for name, value in points[0].attrs.items() if name not in varying}
    trade = trade.assign_coords(shots=list(counts), cycles=("shots", cycles))
    return trade.assign_attrs(fixed, analysis="budget_trade", budget=int(budget))


def paired_gains(result: xr.Dataset, against: str = "ev") -> xr.Dataset:
    """By how much each method's NRMSE lies below that of ``against`` on the same records.

    Returns the mean ``gain``, its 95% interval from ``low`` to ``high``, and ``win_rate``, the
    share of records with a gain. The interval is Student's over realizations. For a single
    record it comes from resampling blocks of test cycles, which says nothing about other records.
    """
    if "realization" not in result.dims:
        result = result.expand_dims("realization")
    checks.choice("against", against, result.method.values.tolist())
    gains = result.nrmse.sel({"method": against}, drop=True) - result.nrmse
    mean, records = gains.mean("realization"), result.sizes["realization"]
    if records > 1:
        half = _half_width(gains.std("realization") / np.sqrt(records), records)
    elif "prediction" in result and set(gains.dims) == {"realization", "method"}:
        half = _resampled_half_width(result.isel(realization=0, drop=True), against)
    else:
        half = mean * np.nan
    wins = (gains > 1e-12).mean("realization")
    return xr.Dataset(
        {"gain": mean, "low": mean - half, "high": mean + half, "win_rate": wins},
        attrs={"against": against, "records": records},
    )


def _half_width(error: xr.DataArray, samples: int) -> xr.DataArray:
    """Of Student's interval, from a standard error that has no correction for few samples."""
    return error * stdtrit(samples - 1, (1 + CONFIDENCE) / 2) * np.sqrt(samples / (samples - 1))


def _resampled_half_width(result: xr.Dataset, against: str) -> xr.DataArray:
    """A circular block bootstrap, since the errors of neighbouring cycles are correlated."""
    squares = (((result.prediction - result.target) / result.target.std()) ** 2).values
    cycles = squares.shape[1]
    length = math.isqrt(cycles)
    blocks = cycles // length
    if cycles < FEWEST_RESAMPLED:
        return result.nrmse * np.nan
    sums = np.cumsum(np.hstack([squares, squares[:, :length]]), axis=1)
    block_means = (sums[:, length:] - sums[:, :-length]) / length
    starts = np.random.default_rng(0).integers(cycles, size=(RESAMPLES, blocks))
    errors = np.sqrt(block_means[:, starts].mean(axis=2))
    gains = errors[result.indexes["method"].get_loc(against)] - errors
    return _half_width(result.nrmse.copy(data=gains.std(axis=1)), blocks)
