"""A plot on the page: title, legend, figure and downloads, greyed while it is out of date."""

import base64
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import panel as pn
import param
from bokeh.events import Tap
from bokeh.themes import Theme
from panel.custom import Child, JSComponent

from dashboard.components import component_source
from dashboard.plots.images import image
from dashboard.plots.live import LiveFigure
from dashboard.plots.spec import Frame, Plot, heading, table
from dashboard.shortcuts import TagsOnlyItself
from dashboard.tables import csv_text

PROJECTOR_SCALE = 1.4
_UNTHEMED = Theme(json={})


def file_message(name: str, content: bytes) -> dict[str, str]:
    """Asks the browser to save a file."""
    return {"file": name, "base64": base64.b64encode(content).decode()}


def export(plot: Plot, frame: Frame, hidden: list[str], kind: str) -> dict[str, str]:
    if kind == "csv":
        return file_message(f"{plot.name}.csv", csv_text(table(plot, frame)).encode())
    return file_message(f"{plot.name}.{kind}", image([(plot, frame)], kind, hidden=hidden))


class Card(TagsOnlyItself, JSComponent):
    plot_name = param.String()
    heading = param.Dict({})
    stale = param.Boolean(False)
    message = param.String(doc="Shown over the figure: an error, or why there is nothing to see.")
    figure = Child()

    _esm, _stylesheets = component_source("card")

    def __init__(self, plot: Plot, height: str, save: Callable[..., None]) -> None:
        self._plot, self._frame, self._live = plot, Frame(), LiveFigure(plot)
        self._hidden = list(plot.hidden)
        self._marks: dict[str, Any] = {}
        self._save = save
        self._on_toggle: Callable[[list[str]], None] = self.hide
        super().__init__(
            plot_name=plot.name,
            figure=pn.pane.Bokeh(self._live.figure, theme=_UNTHEMED),
            sizing_mode="stretch_width",
            margin=0,
            styles={"--height": height},
        )
        self.show(self._frame)

    @property
    def drawn(self) -> tuple[Plot, Frame]:
        return self._plot, replace(self._frame, data={**self._frame.data, **self._marks})

    def show(self, frame: Frame) -> None:
        self._frame = frame
        self._live.show(self.drawn[1], self._hidden)
        self.heading = heading(*self.drawn, self._hidden)

    def mark(self, layers: dict[str, Any]) -> None:
        """Layers that are laid over every frame."""
        self._marks = layers
        self.show(self._frame)

    def hide(self, labels: list[str]) -> None:
        self._hidden = labels
        self.show(self._frame)

    def restyle(self, projector: bool, theme: str) -> None:
        self._live.restyle(PROJECTOR_SCALE if projector else 1, theme)

    def zoom_with(self, other: "Card") -> None:
        """Share the horizontal range, and line the two frames up."""
        self._live.figure.x_range = other._live.figure.x_range

    def on_tap(self, callback: Callable[[float, float], None]) -> None:
        """``callback(x, y)`` for a click inside the axes, in the data's units."""
        figure = self._live.figure

        def tapped(event: Tap) -> None:
            pairs = ((event.x, figure.x_range), (event.y, figure.y_range))
            if all(at is not None and axis.start <= at <= axis.end for at, axis in pairs):
                callback(event.x, event.y)

        figure.on_event(Tap, tapped)

    def on_select(self, callback: Callable[[list[int]], None]) -> None:
        """``callback(rows)`` when rows of the plot's ``select`` layer are selected."""
        selection = self._live.source(self._plot.select).selected
        selection.on_change("indices", lambda _, __, rows: callback(sorted(map(int, rows))))

    def on_toggle(self, callback: Callable[[list[str]], None]) -> None:
        """Hand clicks on the legend to ``callback(hidden labels)`` instead of applying them."""
        self._on_toggle = callback

    def _handle_msg(self, message: dict[str, str]) -> None:
        if message.get("toggle") in [entry["label"] for entry in self.heading["legend"]]:
            self._on_toggle(sorted({*self._hidden} ^ {message["toggle"]}))
        elif message.get("download") in ("svg", "png", "csv"):
            self._save(export, *self.drawn, self._hidden, message["download"])
