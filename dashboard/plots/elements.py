"""A ``Plot`` and its data as HoloViews elements, for the Bokeh or the Matplotlib backend."""

from typing import Any

import holoviews as hv
import numpy as np

from dashboard.plots.spec import BY_ROW, COLUMNS, Columns, Layer

_ELEMENTS = {
    "line": hv.Curve,
    "dots": hv.Scatter,
    "band": hv.Area,
    "segments": hv.Segments,
    "cells": hv.Rectangles,
    "vline": hv.VLines,
    "hline": hv.HLines,
    "text": hv.Labels,
}
_KEY_COLUMNS = {"segments": 4, "cells": 4, "text": 2}
_POINTS_PER_PIXEL = 0.75


def _bokeh_style(layer: Layer) -> dict[str, Any]:
    if layer.kind == "text":
        return {"text_color": layer.color, "text_font_size": "12px", "text_align": "left"}
    if layer.kind in ("dots", "band", "cells"):
        size = {"size": layer.size} if layer.kind == "dots" else {}
        return {"fill_color": layer.color, "fill_alpha": layer.alpha, "line_color": None, **size}
    stroke = {"line_color": layer.color, "line_alpha": layer.alpha, "line_width": layer.size}
    return {**stroke, "line_dash": layer.dash, "line_join": "round"}


def _matplotlib_style(layer: Layer) -> dict[str, Any]:
    size = layer.size * _POINTS_PER_PIXEL
    style = {"color": layer.color, "alpha": layer.alpha}
    if layer.kind == "text":
        return {**style, "size": 9, "horizontalalignment": "left"}
    if layer.kind == "dots":
        return {**style, "s": size**2, "linewidth": 0}
    if layer.kind == "cells":
        return {"facecolor": layer.color, "edgecolor": layer.color, "alpha": layer.alpha}
    if layer.kind == "band":
        return {"facecolor": layer.color, "alpha": layer.alpha, "linewidth": 0}
    return {**style, "linewidth": size, "linestyle": layer.dash}


def element(layer: Layer, columns: Columns, backend: str) -> hv.Element:
    names = [*COLUMNS[layer.kind], *[BY_ROW] * (layer.color == BY_ROW)]
    keys = _KEY_COLUMNS.get(layer.kind, 1)
    data = {name: np.asarray(columns[name]) for name in names}
    drawn = _ELEMENTS[layer.kind](data, names[:keys], names[keys:], label=layer.name)
    style = _bokeh_style(layer) if backend == "bokeh" else _matplotlib_style(layer)
    return drawn.opts(backend=backend, show_legend=False, **style)
