"""From forecast scores to one sentence: who wins, by how much, and whether that is beyond noise."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from qrc_core import checks
from qrc_core.baselines import ESN_NODES, MODELS
from qrc_core.checks import Floats
from qrc_core.forecast_task import split_for
from qrc_core.forecasting import forecast
from qrc_core.reservoir import Reservoir
from qrc_core.split import Split
from qrc_core.sweep import Progress, Realizations, realization_numbers

INTERVAL = (0.1, 0.9)  # quantiles over realizations
RESAMPLES = 1000
EXACT = 1e-9  # an NRMSE that is round-off
TRACE_CELLS = 6_000_000
TREND_ADVICE = (
    "The series has a trend: much of the test block lies outside the range that the models "
    "learn from."
)
NAMES = {
    "quantum": "the quantum reservoir",
    **{
        model: f"the {nodes}-node ESN" + " as published" * model.endswith("published")
        for model, nodes in ESN_NODES.items()
    },
    "linear": "the linear model",
    "persistence": "persistence",
}


def default_horizons(length: int, at_least: int = 1) -> range:
    """1 … 20, or fewer where they would use up much of a short series."""
    return range(1, max(min(20, length // 20), at_least, 1) + 1)


def default_realizations(length: int) -> int:
    """Fewer for a long series, whose scores vary less and cost more."""
    return 16 if length <= 20_000 else 8 if length <= 100_000 else 4


def longest_trace(horizons: int, realizations: int) -> int:
    """How many test cycles' predictions are kept, so that they take about 50 MB at most."""
    return max(TRACE_CELLS // (horizons * len(MODELS) * realizations), 2)


def has_trend(series: ArrayLike) -> bool:
    """Whether the series drifts so far that differencing is worth offering.

    It does if a quarter of the test block lies outside the range that the models learn from.
    """
    values = checks.vector("series", series)
    known, test = np.split(values, [split_for(len(values), 1).test_start])
    return bool(((test < known.min()) | (test > known.max())).mean() > 0.25)


def assess(
    reservoir: Reservoir,
    series: ArrayLike,
    horizons: Iterable[int] | None = None,
    realizations: Realizations | None = None,
    *,
    models: Iterable[str] | None = None,
    split: Split | None = None,
    difference: bool = False,
    progress: Progress | None = None,
) -> xr.Dataset:
    """``forecast`` with what a verdict needs, and defaults that follow the series' length.

    ``prediction(model, cycle, horizon)`` is the median over realizations. It covers the test
    block, or the end of a long one.
    """
    values = checks.vector("series", series)
    horizons = checks.integers(
        "horizons", default_horizons(len(values)) if horizons is None else horizons, 0
    )
    realizations = default_realizations(len(values)) if realizations is None else realizations
    split = split or split_for(len(values), max(horizons))
    trace = longest_trace(len(horizons), len(realization_numbers(realizations)))
    scores = forecast(
        reservoir,
        values,
        horizons,
        realizations,
        models=models,
        split=split,
        trace=min(trace, split.test),
        difference=difference,
        details=True,
        progress=progress,
    )
    return median_prediction(scores)


def median_prediction(scores: xr.Dataset) -> xr.Dataset:
    return scores.assign(prediction=scores.prediction.median("realization", skipna=False))


def spread(values: xr.DataArray) -> xr.Dataset:
    """``median``, ``low`` and ``high`` over realizations. All are NaN where most values are."""
    axis, finite = values.get_axis_num("realization"), values.notnull()
    is_known = (finite.mean("realization") > 0.5).values
    filled = np.where(np.expand_dims(is_known, axis), values.values, 0.0)
    quantile = np.quantile if finite.all() else np.nanquantile
    found = np.where(is_known, quantile(filled, (0.5, *INTERVAL), axis=axis), np.nan)
    template = values.isel(realization=0, drop=True)
    return xr.Dataset(
        {k: template.copy(data=v) for k, v in zip(("median", "low", "high"), found, strict=True)}
    )


@dataclass(frozen=True)
class Verdict:
    """The quantum reservoir against the best classical model, at one horizon."""

    horizon: int
    winner: str
    rival: str  # the classical model with the lowest median NRMSE
    quantum_nrmse: float
    rival_nrmse: float
    ratio_interval: tuple[float, float]  # 95%, of quantum_nrmse / rival_nrmse
    beyond_noise: bool
    sentence: str


def _log_ratio_margin(quantum: Floats, rival: Floats, most_blocks: int) -> float:
    """Half the 95% interval of the log ratio of median NRMSEs, from (realization, block) errors.

    A bootstrap draws stretches of the test block, the same for both models, and each model's
    realizations on their own. Stretches keep the errors' correlation in time.
    """
    blocks = max(min(quantum.shape[1], most_blocks), 2)
    starts = np.arange(blocks) * quantum.shape[1] // blocks
    rng = np.random.default_rng(0)
    weights = rng.multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    medians = []
    for errors in (quantum, rival):
        totals = weights @ np.add.reduceat(errors, starts, axis=1).T
        drawn = np.take_along_axis(totals, rng.integers(len(errors), size=totals.shape), axis=1)
        medians.append(np.log(np.median(drawn, axis=1) + EXACT**2) / 2)
    deviation = np.std(medians[0] - medians[1]) * math.sqrt(blocks / (blocks - 1))
    return float(stdtrit(blocks - 1, 0.975) * deviation)


def _sentence(horizon: int, names: list[str], errors: list[float], beyond_noise: bool) -> str:
    """``names`` and ``errors`` have the winner first."""
    (winner, loser), (low, high) = (NAMES[name] for name in names), errors
    start = f"{horizon} step{'s' * (horizon != 1)} ahead,"
    if high < EXACT:
        return f"{start} {winner} and {loser} tie: both are exact to round-off."
    digits = next((n for n in (3, 4, 5) if f"{low:.{n}g}" != f"{high:.{n}g}"), 3)
    percent = 100 * (1 - low / high)
    margin = f"{percent:.{0 if percent >= 10 else 1 if percent >= 0.1 else 3}f}% less error"
    if low < EXACT:
        margin = "only round-off, and so less error"
    elif high > 3 * low:
        margin = f"{float(f'{high / low:.2g}'):,.10g} times less error"
    if names[0] == "quantum":
        loser = f"the best classical model, {loser}"
    style = f".{digits - 1}e" if low < 1e-4 else f"#.{digits}g"
    figures = f"(NRMSE {low:{style}} against {high:{style}})"
    outcome = (
        f"{winner} wins, with {margin} than {loser} {figures}, a difference beyond noise"
        if beyond_noise
        else f"{winner} leads, with {margin} than {loser} {figures}, but that is within noise"
    )
    futile = "; no model does clearly better than the test block's mean" if low > 0.98 else ""
    return f"{start} {outcome}{futile}."


def judge(scores: xr.Dataset, horizon: int = 1) -> Verdict:
    """The verdict from ``assess``, or from ``forecast(..., details=True)`` without ``over``.

    >>> ramp = np.arange(200.0) % 50
    >>> judge(assess(Reservoir(), ramp, [1], 2, models=["quantum", "persistence"])).rival
    'persistence'
    """
    classical = [str(model) for model in scores.model.values if model != "quantum"]
    if "block_error" not in scores or scores.nrmse.ndim != 3:
        raise ValueError("scores must come from assess, or forecast(details=True) without over")
    if not classical or len(classical) == scores.sizes["model"]:
        raise ValueError("scores must hold the quantum reservoir and a classical model")
    if horizon not in scores.horizon.values:
        checks.refuse("horizon", "one of the horizons that were scored", horizon)
    at = scores.sel(horizon=horizon)
    medians = at.nrmse.median("realization").to_series().to_dict()
    # Among models that are exact, the simplest is the rival.
    rival = min(reversed(classical), key=lambda model: max(medians[model], EXACT))
    # Forecasts h steps ahead share errors for about h cycles, so a stretch must be longer.
    margin = _log_ratio_margin(
        at.block_error.sel(model="quantum").values,
        at.block_error.sel(model=rival).values,
        (scores.attrs["test"] - horizon) // max(2 * horizon, 2),
    )
    log_ratio = math.log(max(medians["quantum"], EXACT) / max(medians[rival], EXACT))
    beyond_noise = abs(log_ratio) > margin
    names = ["quantum", rival] if log_ratio < 0 else [rival, "quantum"]
    return Verdict(
        horizon=int(horizon),
        winner=names[0],
        rival=rival,
        quantum_nrmse=medians["quantum"],
        rival_nrmse=medians[rival],
        ratio_interval=(math.exp(log_ratio - margin), math.exp(min(log_ratio + margin, 700))),
        beyond_noise=beyond_noise,
        sentence=_sentence(horizon, names, [medians[name] for name in names], beyond_noise),
    )
