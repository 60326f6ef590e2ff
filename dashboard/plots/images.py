"""Plots as SVG or PNG files, drawn by HoloViews' Matplotlib backend without a browser."""

import io
import re
import textwrap
import threading
from collections.abc import Collection, Sequence
from typing import Any

from dashboard.plots.spec import COLUMNS, Frame, Plot, columns_of, legend, ranges

_MS_PER_DAY = 86_400_000  # Matplotlib counts dates in days, Bokeh in milliseconds
_SYMBOLS = {
    "a_fb": "a_{fb}",
    "a_in": "a_{in}",
    "C_Σ": r"C_\Sigma",
    "R²_d": "R^2_d",
    "U_res": "U_{res}",
}
_STYLE: Any = {"font.size": 10, "svg.fonttype": "path", "svg.hashsalt": "qrc"}
_MARKS: dict[str, dict[str, Any]] = {
    "dot": {"marker": "o", "ls": ""},
    "area": {"marker": "s", "ls": "", "alpha": 0.4},
}
_drawing = threading.Lock()  # Matplotlib's settings are global


def _typeset(text: str) -> str:
    plain = text.replace("$", r"\$")
    return re.sub("|".join(_SYMBOLS), lambda found: f"${_SYMBOLS[found[0]]}$", plain)


def _decorate(axes: Any, plot: Plot, frame: Frame, hidden: Collection[str]) -> None:
    from matplotlib import cm, colors
    from matplotlib.lines import Line2D

    axes.set(
        xlabel=_typeset(frame.x_label or plot.x_label),
        ylabel=_typeset(frame.y_label or plot.y_label),
    )
    note = textwrap.wrap(frame.note, 72)
    title = textwrap.fill(frame.title or plot.title, 56)
    axes.set_title(_typeset(title), loc="left", fontsize=11, pad=7 + 10 * len(note))
    axes.text(0, 1.02, _typeset("\n".join(note)), size=8, color="#666", transform=axes.transAxes)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)
    for axis, ticks in ((axes.xaxis, frame.x_ticks), (axes.yaxis, frame.y_ticks)):
        if ticks:
            axis.set_ticks(list(ticks), [_typeset(text) for text in ticks.values()])
            axis.set_ticks([], minor=True)
    entries = [entry for entry in legend(plot, frame, hidden) if entry.get("on", True)]
    if entries:
        axes.legend(
            [
                Line2D([], [], c=e["color"], **_MARKS.get(e["mark"], {"ls": e["mark"]}))
                for e in entries
            ],
            [_typeset(entry["label"]) for entry in entries],
            fontsize=8,
            frameon=False,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.19),
            ncols=3,
        )
    if scale := frame.scale:
        shades = cm.ScalarMappable(
            colors.Normalize(scale.low, scale.high), colors.ListedColormap(scale.palette)
        )
        axes.figure.colorbar(shades, ax=axes, label=_typeset(scale.label))


def _draw(axes: Any, plot: Plot, frame: Frame, hidden: Collection[str]) -> None:
    import holoviews as hv
    import holoviews.plotting.mpl
    from matplotlib import dates, ticker

    from dashboard.plots.elements import element

    data = {layer.name: columns_of(layer, frame, hidden) for layer in plot.layers}
    x_range, y_range = ranges(plot, frame, data)
    unit = _MS_PER_DAY if plot.x_scale == "dates" else 1
    elements = []
    for layer in plot.layers:
        columns = data[layer.name]
        columns |= {name: columns[name] / unit for name in COLUMNS[layer.kind] if name[0] == "x"}
        if layer.kind == "text":
            columns["text"] = [_typeset(text) for text in columns["text"]]
        if len(columns[COLUMNS[layer.kind][0]]):
            elements.append(element(layer, columns, "matplotlib"))
    if elements:
        overlay = hv.Overlay(elements).opts(
            backend="matplotlib", show_legend=False, show_title=False, aspect="auto"
        )
        hv.renderer("matplotlib").get_plot(overlay, fig=axes.figure, axis=axes)
    axes.set(xscale="log" if plot.x_scale == "log" else "linear", yscale=plot.y_scale)
    axes.set(xlim=(x_range[0] / unit, x_range[1] / unit), ylim=y_range)
    axes.set_aspect("equal" if plot.equal_aspect else "auto")
    if plot.x_scale == "dates":
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif plot.x_scale == "linear":
        whole = x_range[1] - x_range[0] > 4
        axes.xaxis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5, 10], integer=whole))


def image(
    panels: Sequence[tuple[Plot, Frame]],
    kind: str,
    *,
    columns: int = 1,
    hidden: Collection[str] | None = None,
    dpi: int = 200,
    panel_inches: tuple[float, float] = (5.4, 4.2),
) -> bytes:
    """One "svg" or "png" file with the panels in a grid."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.use("agg")
    rows, output = -(-len(panels) // columns), io.BytesIO()
    with _drawing, matplotlib.rc_context(_STYLE):
        figure = Figure(layout="constrained")
        places = [figure.add_subplot(rows, columns, n + 1) for n in range(len(panels))]
        for step in (_draw, _decorate):  # HoloViews relabels the first axes with every plot
            for axes, (plot, frame) in zip(places, panels, strict=True):
                step(axes, plot, frame, plot.hidden if hidden is None else hidden)
        figure.set_size_inches(panel_inches[0] * columns, panel_inches[1] * rows)
        undated = {"Date": None} if kind == "svg" else {}
        figure.savefig(output, format=kind, dpi=dpi, metadata=undated)
    return output.getvalue()
