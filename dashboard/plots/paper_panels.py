"""The kinds of panel that the papers' figures are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.ticker import MaxNLocator

from dashboard.plots.spec import Frame, Layer, Plot
from dashboard.plots.theme import SERIES
from dashboard.plots.trajectories import PLANE, plane_frame

Panel = tuple[Plot, Frame]
Rows = Sequence[Sequence[Panel]]
MARKED_UP_TO = 40  # more points than this are left as a plain line


class Curve(NamedTuple):
    label: str
    values: xr.DataArray  # along one dimension, and averaged over ``realization`` if it has one
    color: str = ""
    dash: Any = "solid"


def ensemble_note(data: xr.Dataset | xr.DataArray) -> str:
    count = data.sizes["realization"]
    return f"mean of {count:,} realization{'s' * (count != 1)}"


def curves(plot: Plot, lines: Sequence[Curve], **frame: Any) -> Panel:
    """``plot`` with these curves over its own layers. ``frame`` holds fields of the ``Frame``."""
    layers, data = list(plot.layers), dict(frame.pop("data", {}))
    for index, (label, values, color, dash) in enumerate(lines):
        if "realization" in values.dims:
            frame.setdefault("note", ensemble_note(values))
            values = values.mean("realization")
        name, color = label or "mean", color or SERIES[index]
        data[name] = {"x": values[values.dims[0]].values, "y": values.values}
        layers.append(Layer(name, "line", color, label, size=1.8, dash=dash))
        if len(values) <= MARKED_UP_TO and dash == "solid":
            data[f"{name}, points"] = data[name]
            layers.append(Layer(f"{name}, points", "dots", color, size=4))
    return replace(plot, layers=tuple(layers)), Frame(data, **frame)


def _few_ticks(values: np.ndarray) -> dict[float, str]:
    """Long labels collide on a narrow panel at the usual count."""
    low, high = values.min(), values.max()
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    return {
        tick: f"{tick:g}".replace("-", "−")
        for tick in np.round(ticks, 12) + 0.0
        if low <= tick <= high
    }


def plane(data: xr.Dataset, first_qubit: int, title: str, color: str) -> Panel:
    """The trajectory ``z(cycle, qubit)`` of the shown realization, in the plane of two qubits."""
    shown = data.attrs["shown_realization"]
    run = data[["z"]].expand_dims(realization=[shown])
    frame = plane_frame(run, (first_qubit, first_qubit + 1))
    path, cycles, _ = PLANE.layers
    layers = (replace(path, color=color, alpha=0.35), replace(cycles, color=color, size=3.5))
    frame = replace(frame, title=title, note=f"realization {shown}")
    return replace(PLANE, layers=layers), replace(
        frame, x_ticks=_few_ticks(frame.data["path"]["x"])
    )


def cells(xs: Sequence[float], ys: Sequence[float]) -> Mapping[str, np.ndarray]:
    """Unit squares centered on a grid, with y varying fastest."""
    x, y = (axis.ravel() for axis in np.meshgrid(xs, ys, indexing="ij"))
    return {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
