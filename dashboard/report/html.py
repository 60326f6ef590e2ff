"""Chapters as a single HTML file, with BokehJS, the figures and their data inside."""

import base64
import datetime
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from bokeh.embed import json_item
from bokeh.resources import Resources
from bokeh.themes import Theme

from dashboard.files import asset
from dashboard.plots.live import LiveFigure, frame_properties
from dashboard.plots.spec import Chapter, Frame, Plot, heading, label_of, table
from dashboard.tables import csv_text
from qrc_core.checkpoints import checkpoint

SHOWN_ROWS, SHOWN_COLUMNS = 14, 10  # a larger table is offered as CSV only
PACKAGES = ("qrc-explorer", "numpy", "scipy", "numba", "xarray", "holoviews", "bokeh")


@dataclass(frozen=True)
class Slider:
    """Frames of one chapter's plots, computed ahead for each value of a_fb."""

    chapter: Chapter
    values: Sequence[float]
    start: int
    readings: Sequence[str]
    frames: Mapping[str, Sequence[Frame]]  # by plot name


@dataclass(frozen=True)
class Report:
    title: str
    chapters: Sequence[Chapter]
    command: str
    slider: Slider | None = None
    remark: str = ""


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _heading(plot: Plot, frame: Frame) -> dict[str, Any]:
    return heading(plot, frame, ()) | {"layers": [label_of(layer, frame) for layer in plot.layers]}


def _replay(plot: Plot, frames: Sequence[Frame]) -> list[dict[str, Any]]:
    """What the slider sets for each frame. Layers that never change are left out."""

    def pack(columns: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _base64(values.astype("<f8").tobytes())
            if isinstance(values, np.ndarray)
            else values
            for name, values in columns.items()
        }

    steps = [frame_properties(plot, frame, ()) for frame in frames]
    packed = [list(map(pack, step["data"])) for step in steps]
    moving = [i for i in range(len(plot.layers)) if any(p[i] != packed[0][i] for p in packed)]
    return [
        {
            "data": {index: layers[index] for index in moving},
            "ranges": step["ranges"],
            "labels": step["labels"],
            "heading": _heading(plot, frame),
        }
        for frame, step, layers in zip(frames, steps, packed, strict=True)
    ]


def _figure(plot: Plot, frame: Frame, frames: Sequence[Frame] | None) -> dict[str, Any]:
    checkpoint()
    live = LiveFigure(plot)
    live.show(frame)
    for layer, renderer in zip(plot.layers, live.figure.renderers, strict=True):
        renderer.visible = label_of(layer, frame) not in plot.hidden
    item = json_item(live.figure, theme=Theme(json={}))
    item["doc"].pop("defs", None)  # the live page's own models, which BokehJS alone cannot load
    return {
        "item": item,
        "heading": _heading(plot, frame),
        "frames": frames and _replay(plot, frames),
    }


def _table(caption: str, rows: pd.DataFrame, shown: bool) -> dict[str, Any]:
    def text(value: Any) -> str:
        return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)

    fits = shown and len(rows) <= SHOWN_ROWS and rows.shape[1] <= SHOWN_COLUMNS
    lines = [rows.columns, *rows.itertuples(index=False)] if fits else []
    return {
        "caption": caption,
        "file": re.sub(r"\W+", "-", caption.lower()).strip("-") + ".csv",
        "base64": _base64(csv_text(rows).encode()),
        "rows": [list(map(text, line)) for line in lines],
    }


def _tables(chapter: Chapter) -> list[dict[str, Any]]:
    """The chapter's own tables or, if it has none, what its figures show."""
    own = [_table(caption, rows, True) for caption, rows in chapter.tables.items()]
    return own or [_table(f.title or p.title, table(p, f), False) for p, f in chapter.figures]


def render(report: Report) -> str:
    figures: list[dict[str, Any]] = []
    chapters, slider = [], report.slider
    for chapter in report.chapters:
        frames = slider.frames if slider and chapter is slider.chapter else {}
        places = [(len(figures) + i, plot.name) for i, (plot, _) in enumerate(chapter.figures)]
        figures += [_figure(plot, frame, frames.get(plot.name)) for plot, frame in chapter.figures]
        chapters.append((chapter, places, _tables(chapter)))
    stops = list(zip(slider.values, slider.readings, strict=True)) if slider else []
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {}  # BokehJS needs the keys in their own order
    return environment.from_string(asset("report/page.html")).render(
        report=report,
        chapters=chapters,
        data={"figures": figures, "stops": stops},
        today=datetime.date.today(),
        versions={
            "Python": platform.python_version(),
            **{name: version(name) for name in PACKAGES},
        },
        style=asset("components/base.css", "components/card.css", "report/page.css"),
        script=asset("components/dom.js", "report/page.js"),
        bokeh="\n".join(Resources(mode="inline", components=["bokeh"]).js_raw),
    )
