"""The page's own small elements. They set text as text, and never make Bokeh lay out again."""

from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from dashboard.files import asset

_NO_SCROLL_BUTTON = ".scroll-button { display: none !important }"  # unseen, it still takes a cell


def component_source(name: str) -> tuple[str, list[str]]:
    """The script and the stylesheets of a component in the assets."""
    script = asset("components/dom.js", f"components/{name}.js")
    return script, [asset("components/base.css", f"components/{name}.css")]


class Note(JSComponent):
    """A bold headline and a sentence, safe for users' text, with an optional action button."""

    headline = param.String()
    text = param.String()
    tone = param.Selector(objects=["plain", "info", "warning", "error"])
    accent = param.String(doc="A color for the dot before the headline.")
    action = param.String(doc="The label of a button that triggers ``acted``.")
    acted = param.Event()
    stale = param.Boolean(False)

    _esm, _stylesheets = component_source("note")

    def __init__(self, text: str = "", **params: Any) -> None:
        super().__init__(text=text, **{"sizing_mode": "stretch_width", "margin": 0, **params})

    def _handle_msg(self, _: Any) -> None:
        self.param.trigger("acted")


class Table(JSComponent):
    """Rows of text under a header row, safe for users' text."""

    rows = param.List(doc="Lists of strings, the header first.")

    _esm, _stylesheets = component_source("table")

    def __init__(self, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": 0, **params})


def stack(*children: Any, **params: Any) -> pn.Column:
    """Children one above the other, evenly spaced."""
    styles = {"gap": "10px", "min-width": "0", **params.pop("styles", {})}
    look = {"sizing_mode": "stretch_width", "margin": 0, "stylesheets": [_NO_SCROLL_BUTTON]}
    return pn.Column(*children, styles=styles, **look, **params)


def grid(*children: Any, columns: int = 3, narrowest: int = 300) -> pn.Column:
    """Up to ``columns`` equal columns; fewer where each would be under ``narrowest`` pixels."""
    least = f"max(min(100%, {narrowest}px * var(--qrc-scale, 1)), 100% / {columns} - 10px)"
    tracks = f"repeat(auto-fill, minmax({least}, 1fr))"
    return stack(*children, styles={"display": "grid", "grid-template-columns": tracks})


def row(*children: Any) -> pn.Column:
    """Controls side by side, wrapping where the page is narrow."""
    return stack(*children, styles={"flex-flow": "row wrap", "align-items": "center"})
