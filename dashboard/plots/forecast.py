"""A series as it was read, errors by horizon, predictions over the truth, and what comes next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from dashboard import wording
from dashboard.plots.spec import Chapter, Frame, Layer, Plot
from dashboard.plots.theme import GREY, HIGHLIGHT, MODEL_STYLES, SKY
from qrc_core import Split
from qrc_core.continuation import MODES
from qrc_core.forecast_tables import (
    continuation_table,
    describe,
    describe_split,
    prediction_table,
    summary_rows,
)
from qrc_core.grid import FIELDS
from qrc_core.series import timeline
from qrc_core.verdict import EXACT, Verdict, spread

DRAWN_POINTS = 3000
PREDICTED_POINTS = 200
FIRST_SHOWN = ("quantum", "esn-100", "linear", "persistence")
_ONWARD_MODELS = ("linear", "esn-100", "quantum")


def _model_layers(models: Sequence[str], x_name: str, *, bands: bool) -> list[Layer]:
    layers = []
    for model in models:
        label, color, dash = MODEL_STYLES[model]
        size, hover = 2.5 if model == "quantum" else 1.6, ((label, "y"), (x_name, "x"))
        layers += [Layer(f"{model}-band", "band", color, label, alpha=0.16)] * bands
        layers.append(Layer(model, "line", color, label, size, 1, cast(Any, dash), hover))
    return layers


_ALL_MODELS = list(reversed(MODEL_STYLES))
_TRUTH = Layer("truth", "line", GREY, "truth", 4, 0.5, hover=(("truth", "y"), ("at", "x")))

ERRORS = Plot(
    "forecast-errors",
    "Error by horizon",
    "steps ahead",
    "NRMSE",
    (
        Layer("current", "vline", HIGHLIGHT, size=1.5, alpha=0.7, fit=False),
        *_model_layers(_ALL_MODELS, "steps ahead", bands=True),
    ),
    y_scale="log",
    hidden=tuple(style[0] for model, style in MODEL_STYLES.items() if model not in FIRST_SHOWN),
)
SERIES = Plot(
    "forecast-series",
    "The series",
    "step",
    "value",
    tuple(
        Layer(name, "line", color, label, 1.2, hover=(("value", "y"), ("at", "x")))
        for name, color, label in (
            ("warmup", GREY, "warm-up"),
            ("train", SKY, "training"),
            ("test", HIGHLIGHT, "test"),
        )
    ),
)
PREDICTIONS = Plot(
    "forecast-predictions",
    "Predictions",
    "step",
    "value",
    (_TRUTH, *_model_layers(_ALL_MODELS, "at", bands=False)),
)
ONWARDS = Plot(
    "forecast-onwards",
    "Beyond the end",
    "step",
    "value",
    (
        Layer("origin", "vline", HIGHLIGHT, size=1.5, alpha=0.7, dash="dotted"),
        _TRUTH,
        *_model_layers(_ONWARD_MODELS[:-1], "at", bands=False),
        *_model_layers(["quantum"], "at", bands=True),
    ),
)
# The same plots for a series with dates
DATED = {
    plot: replace(plot, name=f"{plot.name}-by-date", x_scale="dates")
    for plot in (SERIES, PREDICTIONS, ONWARDS)
}


def has_dates(series: pd.Series) -> bool:
    return isinstance(series.index, pd.DatetimeIndex)


def _frame(series: pd.Series, times: pd.Index, data: dict[str, Any], **more: Any) -> Frame:
    return Frame(data, x_label=str(times.name)[:40], y_label=str(series.name)[:40], **more)


def _outline(values: np.ndarray, bucket: int) -> np.ndarray:
    """The rows of each bucket's extremes, which draw the same picture as all the rows."""
    if bucket <= 2 or not len(values):
        return np.arange(len(values))
    buckets = np.pad(values, (0, -len(values) % bucket), mode="edge").reshape(-1, bucket)
    extremes = np.array([buckets.argmin(axis=1), buckets.argmax(axis=1)])
    return np.unique([0, len(values) - 1, *(extremes + bucket * np.arange(len(buckets))).ravel()])


def series_frame(series: pd.Series, split: Split | None) -> Frame:
    """Without a split, as for a series too short to have one, it is drawn in one color."""
    times, values = timeline(series), series.to_numpy()
    edges = (0, split.warmup, split.test_start, len(values)) if split else (0, len(values))
    bucket, data = 2 * len(values) // DRAWN_POINTS, {}
    for layer, start, stop in zip(SERIES.layers, edges, edges[1:], strict=False):
        rows = start + _outline(values[start : stop + 1], bucket)
        data[layer.name] = {"x": times[rows].to_numpy(), "y": values[rows]}
    note = f"{len(values):,} values" + ", drawn by their extremes" * (bucket > 2)
    return _frame(series, times, data, note=note, labels={} if split else {"warmup": "values"})


def _plain_ticks(low: float, high: float) -> dict[float, str] | None:
    """Within two decades, powers of ten alone would leave the axis nearly bare."""
    if high > 100 * low:
        return None
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    for steps in ((1, 2, 5), (1, 1.5, 2, 3, 5, 7), np.arange(1, 10, 0.5), np.arange(1, 10, 0.1)):
        ticks = [at for at in np.outer(decades, steps).ravel() if low <= at <= high]
        if len(ticks) >= 4:
            return {at: f"{at:.2g}" for at in ticks}
    return None


def errors_frame(scores: xr.Dataset, horizon: int, wanted: int) -> Frame:
    errors, x = spread(scores["nrmse"].clip(min=EXACT**2)), scores["horizon"].values
    data: dict[str, Any] = {"current": {"x": horizon}}
    for index, model in enumerate(scores["model"].values.tolist()):
        median, low, high = (errors[name].values[index] for name in ("median", "low", "high"))
        data[model] = {"x": x, "y": median}
        data[f"{model}-band"] = {"x": x, "low": low, "high": high}
    shown = errors.sel(model=[model for model in FIRST_SHOWN if model in data])
    note = f"{wording.source(scores.attrs)} · median and 10–90% of {wording.tally(scores, wanted)}"
    ticks = _plain_ticks(shown["low"].min().item(), shown["high"].max().item())
    return Frame(data, note=note, y_ticks=ticks)


def predictions_frame(series: pd.Series, scores: xr.Dataset, verdict: Verdict) -> Frame:
    horizon = verdict.horizon
    table = prediction_table(scores, series, horizon).tail(PREDICTED_POINTS)
    x = table.index.to_numpy()
    data = {
        name: {"x": x, "y": table[name].to_numpy()} for name in ("truth", "quantum", verdict.rival)
    }
    title = f"Predicted {horizon} step{'s' * (horizon != 1)} ahead"
    note = f"{wording.source(scores.attrs)} · median prediction · last {len(x)} test values"
    return _frame(series, table.index, data, title=title, note=note)


def onwards_frame(series: pd.Series, runs: Sequence[xr.Dataset]) -> Frame:
    """``runs`` come from ``extend``, the quantum reservoir's first."""
    table, attrs = continuation_table(runs, series), runs[0].attrs
    origin, times = attrs["origin"], timeline(series)
    drawn = slice(max(origin - max(2 * len(table), 60), 0), origin + len(table))
    truth = series.to_numpy()[drawn]
    x, last = np.r_[times[origin - 1 : origin].to_numpy(), table.index], series.iloc[origin - 1]
    data = {"truth": {"x": times[drawn].to_numpy(), "y": truth}, "origin": {"x": x[:1]}}
    for model in filter(table.__contains__, _ONWARD_MODELS):
        y, low, high = (np.r_[last, table[model + end]] for end in ("", "_low", "_high"))
        data |= {model: {"x": x, "y": y}, f"{model}-band": {"x": x, "low": low, "high": high}}
    # A run that leaves the scale must not flatten the others.
    reach, medians = np.ptp(series.to_numpy()), table.filter(items=_ONWARD_MODELS)
    is_near = (medians > series.min() - reach) & (medians < series.max() + reach)
    kept = np.r_[truth, medians.to_numpy()[is_near.to_numpy()]]
    margin = 0.08 * (np.ptp(kept) or reach)
    lost = [MODEL_STYLES[model][0] for model in medians if not is_near[model].all()]
    title, how = MODES[attrs["mode"]].split(": ")
    where = "beyond the end" if origin == len(series) else "into the test block"
    note = f"{wording.source(attrs)} · {how}" + f" · leaves the scale: {', '.join(lost)}" * bool(
        lost
    )
    return _frame(
        series,
        table.index,
        data,
        title=f"{title}, {len(table)} step{'s' * (len(table) != 1)} {where}",
        note=note,
        y_range=(kept.min() - margin, kept.max() + margin),
    )


def table_rows(scores: xr.Dataset, horizon: int) -> list[list[str]]:
    header, *rows = summary_rows(scores, horizon)
    return [header, *([MODEL_STYLES[model][0], *cells] for model, *cells in rows)]


def chapter(
    series: pd.Series, scores: xr.Dataset, verdict: Verdict, runs: Sequence[xr.Dataset] = ()
) -> Chapter:
    """``scores`` come from ``assess``, and ``runs`` from ``extend``."""
    split = Split(*(scores.attrs[name] for name in ("warmup", "train", "test")))
    timed = [
        (SERIES, series_frame(series, split)),
        (PREDICTIONS, predictions_frame(series, scores, verdict)),
        *([(ONWARDS, onwards_frame(series, runs))] if runs else []),
    ]
    header, *rows = table_rows(scores, verdict.horizon)
    return Chapter(
        f"Forecasting {series.name}",
        [
            verdict.sentence,
            f"The series has {describe(series)}. {describe_split(scores)}",
            *series.attrs.get("notes", ()),
        ],
        [
            (ERRORS, errors_frame(scores, verdict.horizon, scores.sizes["realization"])),
            *((DATED[plot] if has_dates(series) else plot, frame) for plot, frame in timed),
        ],
        {"Median NRMSE on the test block": pd.DataFrame(rows, columns=header)},
        {name: scores.attrs[name] for name in (*FIELDS, "warmup", "train", "test", "difference")},
    )
