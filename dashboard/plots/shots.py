"""The five readouts of a shot record: side by side, by group size, and within a budget."""

import math
from typing import Any

import numpy as np
import xarray as xr

from dashboard.plots.spec import BY_ROW, Frame, Layer, Plot
from dashboard.plots.theme import GREEN, GREY, HIGHLIGHT, ORANGE, PINK, QUANTUM, SKY
from qrc_core.shot_studies import paired_gains
from qrc_core.shots import METHODS

METHOD_COLORS = dict(zip(METHODS, (ORANGE, SKY, QUANTUM, PINK, GREEN), strict=True))
SHOWN_CYCLES = 150


def origin(result: xr.Dataset, wanted: int = 0) -> str:
    """Whether the shots are sampled or from a device, and on how many records a result rests."""
    if "origin" in result.attrs:
        return str(result.attrs["origin"])
    done = result.sizes["realization"]
    return (
        f"sampled · {done}{f' of {wanted}' * (done < wanted)} seed{'s' * (max(done, wanted) > 1)}"
    )


def _per_seed(values: xr.DataArray) -> dict[str, Any]:
    """(realization, method) as a spread column of dots for each method."""
    seeds, methods = values.transpose("realization", "method").shape
    offsets = (np.arange(seeds)[:, None] - (seeds - 1) / 2) * 0.4 / seeds
    return {
        "x": (np.arange(methods) + offsets).ravel(),
        "y": values.transpose("realization", "method").values.ravel(),
        "realization": values["realization"].values.repeat(methods),
        BY_ROW: _colors(values) * seeds,
    }


def _colors(values: xr.DataArray) -> list[str]:
    return [METHOD_COLORS[method] for method in values["method"].values]


def _bars(means: xr.DataArray) -> dict[str, Any]:
    places, y = np.arange(means.size), means.values
    return {"x0": places - 0.3, "x1": places + 0.3, "y0": y, "y1": y, BY_ROW: _colors(means)}


def _method_axis(values: xr.DataArray) -> dict[str, Any]:
    names = values["method"].values.tolist()
    return {"x_range": (-0.6, len(names) - 0.4), "x_ticks": dict(enumerate(names))}


_SEED_DOTS = Layer(
    "seeds",
    "dots",
    BY_ROW,
    size=5,
    alpha=0.5,
    hover=(("realization", "realization"), ("value", "y")),
)
_MEAN_BARS = Layer("means", "segments", BY_ROW, size=3.5, hover=(("mean", "y0"),))
_PERSISTENCE = Layer("persistence", "hline", GREY, "persistence", dash="dotted")

READOUTS = Plot(
    "shots-readouts", "Five readouts", "", "test NRMSE", (_PERSISTENCE, _SEED_DOTS, _MEAN_BARS)
)


def readouts_frame(result: xr.Dataset, wanted: int = 0) -> Frame:
    errors = result["nrmse"]
    data = {
        "seeds": _per_seed(errors),
        "means": _bars(errors.mean("realization")),
        "persistence": {"y": result["persistence"].values.mean()},
    }
    return Frame(data, note=origin(result, wanted), **_method_axis(errors))


GAINS = Plot(
    "shots-gains",
    "Gain over ev, on the same shots",
    "",
    "NRMSE saved",
    (
        Layer("level", "hline", ORANGE, "ev", size=1.5),
        Layer("intervals", "cells", GREY, "95% interval", alpha=0.25),
        _SEED_DOTS,
        _MEAN_BARS,
    ),
)


def gains_frame(result: xr.Dataset, wanted: int = 0) -> Frame:
    others = {"method": list(METHODS[1:])}
    gains = paired_gains(result).sel(others)
    each = result["nrmse"].sel({"method": "ev"}, drop=True) - result["nrmse"].sel(others)
    bars, axis = _bars(gains["gain"]), _method_axis(each)
    data = {"level": {"y": 0.0}, "seeds": _per_seed(each), "means": bars}
    if np.isfinite(gains["low"]).all():
        data["intervals"] = bars | {"y0": gains["low"].values, "y1": gains["high"].values}
    if result.sizes["realization"] > 1:
        rates = gains["win_rate"].values
        axis["x_ticks"] = {i: f"{name}\n{rates[i]:.0%}" for i, name in axis["x_ticks"].items()}
        axis["x_label"] = "share of seeds won"
    return Frame(data, note=origin(result, wanted), **axis)


GROUPS = Plot(
    "shots-groups",
    "Error against group size",
    "shots in a group, k",
    "NRMSE",
    (
        Layer("band", "band", QUANTUM, "test", alpha=0.18),
        Layer("chosen", "vline", HIGHLIGHT, "chosen k", size=1.5, alpha=0.7),
        Layer("validation", "line", GREY, "validation", dash="dashed"),
        Layer("test", "line", QUANTUM, "test", size=2.5),
        Layer("points", "dots", QUANTUM, "test", size=6, hover=(("k", "x"), ("NRMSE", "y"))),
    ),
    x_scale="log",
)


def commonest(values: xr.DataArray) -> Any:
    options, counts = np.unique(values, return_counts=True)
    return options[counts.argmax()].item()


def mean_and_band(values: xr.DataArray, x: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The mean over realizations, and one standard error to each side."""
    by_seed = values.transpose("realization", ...).values
    mean = by_seed.mean(axis=0)
    error = by_seed.std(axis=0) / math.sqrt(max(len(by_seed) - 1, 1))
    return {"x": x, "y": mean}, {"x": x, "low": mean - error, "high": mean + error}


def spaced_ticks(values: Any, most: int = 6) -> dict[float, str]:
    """Those of ascending ``values`` that have room on a logarithmic axis, both ends among them."""
    gap, kept = (values[-1] / values[0]) ** (1 / (most + 2)), [values[0]]
    for value in values[1:-1]:
        kept += [value] * bool(gap * kept[-1] <= value <= values[-1] / gap)
    return {float(value): f"{value:,.10g}" for value in (*kept, values[-1])}


def groups_frame(result: xr.Dataset, wanted: int = 0) -> Frame:
    sizes = result["k"].values
    test, band = mean_and_band(result["curve"], sizes)
    data = {
        "band": band,
        "test": test,
        "points": test,
        "validation": mean_and_band(result["validation_curve"], sizes)[0],
        "chosen": {"x": commonest(result["group_size"].sel({"method": "split"}))},
    }
    label = f"shots in a group, k: raw is 1, ev is {sizes[-1]:,}"
    return Frame(data, note=origin(result, wanted), x_ticks=spaced_ticks(sizes), x_label=label)


_CONTROLS = ("raw", "ev-dup", "cov-ev")  # switched off at first where five lines would crowd


def _method_lines(size: float) -> list[Layer]:
    return [
        Layer(name, "line", color, name, size + (name == "split"), hover=((name, "y"), ("at", "x")))
        for name, color in METHOD_COLORS.items()
    ]


PREDICTIONS = Plot(
    "shots-predictions",
    "Test predictions",
    "cycle",
    "value",
    (Layer("target", "line", GREY, "target", size=4, alpha=0.5), *_method_lines(1.2)),
    hidden=_CONTROLS,
)


def predictions_frame(result: xr.Dataset) -> Frame:
    """For the seed whose split error is the median, as the paper picks it."""
    ranking = result["nrmse"].sel({"method": "split"}).values.argsort()
    shown = result.isel(realization=ranking[len(ranking) // 2], cycle=slice(SHOWN_CYCLES))
    cycles = shown["cycle"].values
    series = dict(zip(METHODS, shown["prediction"].values, strict=True))
    data = {
        name: {"x": cycles, "y": y}
        for name, y in {"target": shown["target"].values, **series}.items()
    }
    parts = [origin(result)]
    if len(ranking) > 1:
        parts = ["sampled", f"the median one of {len(ranking)} seeds"]
    if len(cycles) < result.sizes["cycle"]:
        parts.append(f"first {len(cycles)} of {result.sizes['cycle']:,} test cycles")
    return Frame(data, note=" · ".join(parts))


def method_plot(name: str, title: str, x_label: str, x_scale: Any = "log") -> Plot:
    """Each method's mean error against a setting."""
    bands = [Layer(f"{m}-band", "band", METHOD_COLORS[m], m, alpha=0.18) for m in ("ev", "split")]
    layers = (
        *bands,
        Layer("persistence", "line", GREY, "persistence", dash="dotted"),
        *_method_lines(1.8),
        Layer("current", "vline", HIGHLIGHT, alpha=0.85),
    )
    return Plot(name, title, x_label, "test NRMSE", layers, x_scale)


def method_curves(result: xr.Dataset, x: Any) -> dict[str, Any]:
    """The data of a ``method_plot``, from errors over realizations and one more dimension."""
    data = {"persistence": mean_and_band(result["persistence"], x)[0]}
    for method in METHODS:
        data[method], band = mean_and_band(result["nrmse"].sel({"method": method}), x)
        if method in ("ev", "split"):
            data[f"{method}-band"] = band
    return data


BUDGET = method_plot("shots-budget", "One budget: shots or cycles", "shots a cycle × cycles")


def budget_frame(trade: xr.Dataset, wanted: int = 0) -> Frame:
    shots = trade["shots"].values
    cycles = dict(zip(shots, trade["cycles"].values, strict=True))
    ticks = {at: f"{text}\n× {cycles[at]:,}" for at, text in spaced_ticks(shots, 3).items()}
    note = f"{trade.budget:,} circuit runs · {origin(trade, wanted)}"
    return Frame(method_curves(trade, shots), note=note, x_ticks=ticks)
