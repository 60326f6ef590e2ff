"""Bokeh figures that are built once in HoloViews, and from then on only get new data."""

import threading
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import numpy as np
from bokeh import models
from bokeh.core.properties import field
from bokeh.model import Model

from dashboard.plots.copies import copy_of
from dashboard.plots.spec import BY_ROW, COLUMNS, Frame, Layer, Plot, columns_of, ranges
from dashboard.plots.theme import GREY, INK

_FONT_PIXELS = 12
_QUAD_SIDES = {"x0": "left", "x1": "right", "y0": "bottom", "y1": "top"}
_FONT = "Roboto, system-ui, sans-serif"
_AXIS_STYLE = {
    "axis_line_color": None,
    "major_tick_line_color": None,
    "minor_tick_line_color": None,
    "major_tick_out": 0,
    "major_label_standoff": 5,
    "major_label_text_font": _FONT,
    "axis_label_standoff": 3,
    "axis_label_text_font": _FONT,
    "axis_label_text_font_style": "normal",
}
_KEEP_ROUND = """
const {x_range, y_range, inner_width, inner_height} = cb_obj
const unit = Math.min(x_range.reset_end, y_range.reset_end) / Math.min(inner_width, inner_height)
if (!isFinite(unit)) return
for (const [range, pixels] of [[x_range, inner_width], [y_range, inner_height]]) {
  const end = unit * pixels
  range.setv({start: -end, end, reset_start: -end, reset_end: end}, {sync: false})
}
"""
_building = threading.Lock()


def _type_style(scale: float, theme: str) -> dict[str, str]:
    settings = {"font_size": f"{_FONT_PIXELS * scale:.0f}px", "color": INK[theme]}
    parts = ("major_label", "axis_label")
    return {f"{part}_text_{name}": value for part in parts for name, value in settings.items()}


def _source_data(layer: Layer, columns: dict[str, Any]) -> dict[str, Any]:
    """The columns under the names that HoloViews gave the glyph."""
    if layer.kind == "band":
        known = np.isfinite(columns["low"]) & np.isfinite(columns["high"])
        x, low, high = (columns[name][known] for name in COLUMNS["band"])
        return {"x": np.r_[x, x[::-1]], "y": np.r_[low, high[::-1]]}
    renamed = _QUAD_SIDES if layer.kind == "cells" else {}
    return {
        renamed.get(name, name): values
        if values.size and values.dtype.kind == "f"
        else values.tolist()
        for name, values in columns.items()
    }


def _as_text(label: str) -> str:
    """Bokeh would read $$…$$ or \\(…\\) in a user's column name as TeX."""
    return "\u200b" + label if "$" in label or "\\" in label else label


def _tooltip(plot: Plot, layer: Layer, renderer: Model) -> Model:
    names = _QUAD_SIDES if layer.kind == "cells" else {}
    fields = {f"@{{{names.get(column, column)}}}": caption for caption, column in layer.hover}
    code = "return typeof value == 'number' ? String(+value.toPrecision(5)) : value"
    formatters: dict[str, Any] = dict.fromkeys(fields, models.CustomJSHover(code=code))
    formats = dict.fromkeys(fields, "{custom}")
    if plot.x_scale == "dates" and "@{x}" in fields:
        formatters["@{x}"], formats["@{x}"] = "datetime", "{%F %H:%M}"
    tooltips = [(caption, field + formats[field]) for field, caption in fields.items()]
    return models.HoverTool(
        renderers=[renderer], tooltips=tooltips, formatters=formatters, visible=False, limit=3
    )


@cache
def _prototype(plot: Plot) -> Model:
    import holoviews as hv
    import holoviews.plotting.bokeh

    from dashboard.plots.elements import element

    def sample(layer: Layer) -> dict[str, Any]:
        numbers = {name: [1.0, 2.0] for name in COLUMNS[layer.kind]}
        return numbers | {"text": ["", ""], BY_ROW: [GREY, GREY]}

    overlay = hv.Overlay([element(layer, sample(layer), "bokeh") for layer in plot.layers]).opts(
        backend="bokeh",
        logx=plot.x_scale == "log",
        logy=plot.y_scale == "log",
        show_legend=False,
        shared_axes=False,
    )
    drawn = hv.renderer("bokeh").get_plot(overlay).state
    figure = models.Plot(
        x_range=models.Range1d(1, 10),
        y_range=models.Range1d(1, 10),
        x_scale=drawn.x_scale,
        y_scale=drawn.y_scale,
        title=None,
        sizing_mode="stretch_both",
        min_border_left=58,
        min_border_right=12,
        min_border_top=6,
        background_fill_color=None,
        border_fill_color=None,
        outline_line_color=None,
        toolbar_location="above",
        toolbar_inner=True,
    )
    axes = {"linear": models.LinearAxis, "log": models.LogAxis, "dates": models.DatetimeAxis}
    for dimension, (scale, side) in enumerate(((plot.x_scale, "below"), (plot.y_scale, "left"))):
        axis = axes[scale](**_AXIS_STYLE, **_type_style(1, "light"))
        axis.ticker.desired_num_ticks = 3 if scale == "log" else 5
        figure.add_layout(axis, side)
        figure.add_layout(
            models.Grid(dimension=dimension, axis=axis, grid_line_color=GREY, grid_line_alpha=0.22)
        )
    all_rows, policy = models.AllIndices(), models.UnionRenderers()  # shared: fewer to copy
    tools = [models.PanTool(), models.WheelZoomTool(), models.ResetTool()]
    for layer, built in zip(plot.layers, drawn.renderers, strict=True):
        empty = _source_data(layer, columns_of(layer, Frame()))
        source = models.ColumnDataSource(empty, selection_policy=policy)
        renderer = models.GlyphRenderer(
            name=f"{plot.name}/{layer.name}",
            data_source=source,
            view=models.CDSView(filter=all_rows),
            glyph=built.glyph,
            selection_glyph=None,
            nonselection_glyph=None,
            muted_glyph=None,
        )
        if layer.color == BY_ROW:
            painted = "line_color" if layer.kind == "segments" else "fill_color"
            setattr(built.glyph, painted, field(BY_ROW))
        figure.renderers.append(renderer)
        tools += [_tooltip(plot, layer, renderer)] if layer.hover else []
        tools += [models.BoxSelectTool(renderers=[renderer])] if layer.name == plot.select else []
    selecting = [tool for tool in tools if isinstance(tool, models.BoxSelectTool)]
    figure.toolbar.update(
        tools=tools, logo=None, autohide=True, active_drag=next(iter(selecting), None)
    )
    figure.name = plot.name
    if plot.equal_aspect:
        figure.js_on_change("inner_width", keep_round := models.CustomJS(code=_KEEP_ROUND))
        figure.js_on_change("inner_height", keep_round)
    return figure


def prepare(plot: Plot) -> Model:
    with _building:
        return _prototype(plot)


def _same(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return all(
        old[name].tobytes() == values.tobytes()
        if isinstance(values, np.ndarray) and isinstance(old[name], np.ndarray)
        else list(old[name]) == list(values)
        for name, values in new.items()
    )


def frame_properties(plot: Plot, frame: Frame, hidden: Collection[str]) -> dict[str, Any]:
    """All that a frame sets on a figure. The report's slider replays these in the browser."""
    columns = {layer.name: columns_of(layer, frame, hidden) for layer in plot.layers}
    return {
        "data": [_source_data(layer, columns[layer.name]) for layer in plot.layers],
        "ranges": ranges(plot, frame, columns),
        "labels": (
            _as_text(frame.x_label or plot.x_label),
            _as_text(frame.y_label or plot.y_label),
        ),
        "ticks": (frame.x_ticks, frame.y_ticks),
    }


class LiveFigure:
    """One figure of a plot. ``show`` touches only the models that a frame changes."""

    def __init__(self, plot: Plot) -> None:
        self.plot, self.figure = plot, copy_of(prepare(plot))
        self._axes = (self.figure.below[0], self.figure.left[0])
        self._tickers = [axis.ticker for axis in self._axes]
        self._shown: dict[str, Any] = {"ranges": (None, None), "ticks": (None, None)}

    def source(self, layer_name: str) -> models.ColumnDataSource:
        index = [layer.name for layer in self.plot.layers].index(layer_name)
        return self.figure.renderers[index].data_source

    def show(self, frame: Frame, hidden: Collection[str] = ()) -> None:
        old, new = self._shown, frame_properties(self.plot, frame, hidden)
        for renderer, data in zip(self.figure.renderers, new["data"], strict=True):
            if not _same(renderer.data_source.data, data):
                renderer.data_source.data = data
        for i, extent in enumerate((self.figure.x_range, self.figure.y_range)):
            (start, end), ticks = new["ranges"][i], new["ticks"][i]
            if new["ranges"][i] != old["ranges"][i]:
                extent.update(start=start, end=end, reset_start=start, reset_end=end)
            self._axes[i].axis_label = new["labels"][i]
            if ticks != old["ticks"][i]:
                self._axes[i].update(
                    ticker=[float(at) for at in ticks] if ticks else self._tickers[i],
                    major_label_overrides={
                        float(at): _as_text(text) for at, text in (ticks or {}).items()
                    },
                )
        self._shown = new

    def restyle(self, factor: float, theme: str) -> None:
        """Follow the page's theme, and scale type, lines and dots as for a projector."""
        font = f"{_FONT_PIXELS * factor:.0f}px"
        for axis in self._axes:
            axis.update(**_type_style(factor, theme))
        for layer, renderer in zip(self.plot.layers, self.figure.renderers, strict=True):
            if layer.kind == "text":
                renderer.glyph.text_font_size = font
            elif layer.kind == "dots":
                renderer.glyph.size = layer.size * factor
            elif layer.kind not in ("band", "cells"):
                renderer.glyph.line_width = layer.size * factor
