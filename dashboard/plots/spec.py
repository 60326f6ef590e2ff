"""A plot is a fixed ``Plot`` and a changing ``Frame``. Page, report and image files share both."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from types import ModuleType
from typing import Any, Literal

import numpy as np
import pandas as pd

Kind = Literal["line", "dots", "band", "segments", "cells", "vline", "hline", "text"]
Dash = Literal["solid", "dashed", "dotted"]
Columns = Mapping[str, Any]
Range = tuple[float, float]

# The columns that each kind of layer needs. NaN breaks a line, so one layer can hold many.
COLUMNS: dict[str, tuple[str, ...]] = {
    "line": ("x", "y"),
    "dots": ("x", "y"),
    "band": ("x", "low", "high"),
    "segments": ("x0", "y0", "x1", "y1"),
    "cells": ("x0", "y0", "x1", "y1"),
    "vline": ("x",),
    "hline": ("y",),
    "text": ("x", "y", "text"),
}
BY_ROW = "color"  # as a layer's color: take one from each row (dots, segments and cells)


@dataclass(frozen=True)
class Layer:
    name: str
    kind: Kind
    color: str
    label: str = ""  # its legend entry; layers with one label show and hide together
    size: float = 2  # line width, or diameter of a dot, in pixels
    alpha: float = 1
    dash: Dash = "solid"
    hover: tuple[tuple[str, str], ...] = ()  # (caption, column)
    fit: bool = True  # whether automatic ranges make room for it


@dataclass(frozen=True)
class Plot:
    name: str  # unique in the product; names downloads, and the plot in lessons and tests
    title: str
    x_label: str
    y_label: str
    layers: tuple[Layer, ...]
    x_scale: Literal["linear", "log", "dates"] = "linear"
    y_scale: Literal["linear", "log"] = "linear"
    hidden: tuple[str, ...] = ()  # legend entries that start switched off
    equal_aspect: bool = False  # for fixed ranges around the origin: keep circles round
    select: str = ""  # a dots layer whose rows can be selected by dragging


@dataclass(frozen=True)
class ColorScale:
    label: str
    low: float
    high: float
    palette: tuple[str, ...]

    def colors(self, values: Any) -> list[str]:
        shares = (np.asarray(values, float) - self.low) / ((self.high - self.low) or 1)
        steps = np.nan_to_num(shares.clip(0, 1)) * (len(self.palette) - 1)
        return [self.palette[step] for step in steps.round().astype(int)]


@dataclass(frozen=True)
class Frame:
    """What a plot shows now. A layer left out is empty; anything else left out is automatic."""

    data: Mapping[str, Columns] = field(default_factory=dict)
    note: str = ""  # under the title: exact, sampled or from a device, and how many realizations
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    x_range: Range | None = None
    y_range: Range | None = None
    x_ticks: Mapping[float, str] | None = None
    y_ticks: Mapping[float, str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # legend entries, by layer name
    key: Mapping[str, str] = field(default_factory=dict)  # more legend entries: label → color
    scale: ColorScale | None = None


@dataclass(frozen=True)
class Chapter:
    """One part of a report. Every string is plain text."""

    title: str
    paragraphs: Sequence[str]
    figures: Sequence[tuple[Plot, Frame]] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by caption
    settings: Mapping[str, Any] = field(default_factory=dict)


def plots_in(module: ModuleType) -> list[Plot]:
    return [member for member in vars(module).values() if isinstance(member, Plot)]


def label_of(layer: Layer, frame: Frame) -> str:
    return frame.labels.get(layer.name, layer.label)


def columns_of(layer: Layer, frame: Frame, hidden: Collection[str] = ()) -> dict[str, Any]:
    """The layer's columns as arrays, with dates in milliseconds. Empty if absent or hidden."""
    names = [*COLUMNS[layer.kind], *(column for _, column in layer.hover)]
    names += [BY_ROW] * (layer.color == BY_ROW)
    if layer.name not in frame.data or label_of(layer, frame) in hidden:
        return {name: np.empty(0) for name in names}
    return {name: _plain(frame.data[layer.name][name]) for name in names}


def _plain(values: Any) -> np.ndarray:
    array = np.atleast_1d(np.asarray(values))
    if array.dtype.kind == "M":
        return (array - np.datetime64(0, "ms")) / np.timedelta64(1, "ms")
    return array.astype(float) if array.dtype.kind in "iub" else array


def _fit(values: list[np.ndarray], log: bool, margin: float) -> Range:
    known = np.concatenate([np.empty(0), *values])
    known = known[np.isfinite(known) & (known > 0 if log else True)]
    if not known.size:
        return (1.0, 10.0) if log else (0.0, 1.0)
    low, high = (np.log10 if log else np.asarray)([known.min(), known.max()])
    pad = (high - low) * margin or (0.5 if log else abs(high) / 10 or 1)
    low, high = float(low - pad), float(high + pad)
    return (10**low, 10**high) if log else (low, high)


def ranges(plot: Plot, frame: Frame, data: Mapping[str, Columns]) -> tuple[Range, Range]:
    """The frame's own ranges, or else ones that fit ``data``, the columns of each layer."""
    along: dict[str, list[np.ndarray]] = {"x": [], "y": []}
    margin = 0.05
    for layer in plot.layers:
        for name in COLUMNS[layer.kind] if layer.fit else ():
            if name != "text":
                along["x" if name[0] == "x" else "y"].append(data[layer.name][name])
    return (
        frame.x_range or _fit(along["x"], plot.x_scale == "log", margin * 0.6),
        frame.y_range or _fit(along["y"], plot.y_scale == "log", margin),
    )


def legend(plot: Plot, frame: Frame, hidden: Collection[str]) -> list[dict[str, Any]]:
    """One entry for each label that has data, then the frame's own key."""
    entries: dict[str, dict[str, Any]] = {}
    for layer in plot.layers:
        if (label := label_of(layer, frame)) and layer.name in frame.data:
            mark = {"dots": "dot", "band": "area", "cells": "area"}.get(layer.kind, layer.dash)
            entry = {"label": label, "color": layer.color, "mark": mark, "on": label not in hidden}
            if label not in entries or layer.kind == "line":
                entries[label] = entry
    key = [{"label": label, "color": color, "mark": "dot"} for label, color in frame.key.items()]
    return [*entries.values(), *key]


def heading(plot: Plot, frame: Frame, hidden: Collection[str]) -> dict[str, Any]:
    """What stands above a figure, on the page and in a report."""
    return {
        "title": frame.title or plot.title,
        "note": frame.note,
        "legend": legend(plot, frame, hidden),
        "scale": frame.scale and asdict(frame.scale) | {"palette": frame.scale.palette[::4]},
    }


def table(plot: Plot, frame: Frame) -> pd.DataFrame:
    """Every number in the frame, one row a point."""
    parts = [
        pd.DataFrame({k: np.atleast_1d(v) for k, v in frame.data[layer.name].items()})
        .drop(columns=BY_ROW, errors="ignore")
        .dropna(how="all")
        .assign(layer=layer.name, series=label_of(layer, frame))
        for layer in plot.layers
        if layer.name in frame.data
    ]
    rows = pd.concat([pd.DataFrame(columns=["layer", "series"]), *parts], ignore_index=True)
    names = {"x": frame.x_label or plot.x_label, "y": frame.y_label or plot.y_label}
    return rows.rename(columns={axis: f"{axis}: {name}" for axis, name in names.items() if name})
