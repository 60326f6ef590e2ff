"""A reproduced figure as an image, and as a table of the points that it shows."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

import pandas as pd
import xarray as xr

from dashboard import plots
from dashboard.plots.images import image
from dashboard.plots.paper_panels import Rows
from dashboard.plots.spec import table

# By the number of columns, so that the text of a wide figure stays readable on a page.
PANEL_INCHES = ((5.4, 4.0), (4.6, 3.8), (3.4, 3.1), (3.2, 3.0))


def drawings() -> dict[str, Callable[[xr.Dataset], Rows]]:
    """How to draw each experiment that has a picture, by its name."""
    found = (one.name for one in iter_modules(plots.__path__))
    modules = (
        import_module(f"{plots.__name__}.{n}") for n in found if n.startswith(("paper_", "baumann"))
    )
    return {name: draw for one in modules for name, draw in getattr(one, "DRAWINGS", {}).items()}


def picture(rows: Rows, kind: str, dpi: int = 200) -> bytes:
    panels = [panel for row in rows for panel in row]
    columns = len(rows[0])
    inches = PANEL_INCHES[min(columns, len(PANEL_INCHES)) - 1]
    return image(panels, kind, columns=columns, dpi=dpi, panel_inches=inches)


def plotted_points(rows: Rows) -> pd.DataFrame:
    """One row a point, with panels counted from 1 in reading order."""
    parts = []
    for number, (plot, frame) in enumerate((panel for row in rows for panel in row), 1):
        points = table(plot, replace(frame, labels={}))  # a shared legend leaves labels out
        points.insert(0, "title", frame.title or plot.title)
        points.insert(0, "panel", number)
        parts.append(points[~points["layer"].str.endswith(", points")])
    return pd.concat(parts, ignore_index=True)
