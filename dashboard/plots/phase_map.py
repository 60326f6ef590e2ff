"""A sweep over one or two fields as a map of cells, colored by capacity, exponent or phase."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.ndimage import distance_transform_edt

from dashboard import wording
from dashboard.plots.spec import BY_ROW, ColorScale, Frame, Layer, Plot
from dashboard.plots.theme import DIVERGING, HIGHLIGHT, PHASE_COLORS, SEQUENTIAL
from qrc_core.grid import FIELDS
from qrc_core.stability import PHASES

VARIABLES = {"capacity": "capacity", "exponent": "lyapunov", "phase": "phase"}
_AXIS_LABELS = {"n_qubits": "qubits N", "layers": "layers of U_res"}

MAP = Plot(
    "map",
    "Phase map",
    "a_fb",
    "a_in",
    (
        Layer(
            "cells",
            "cells",
            BY_ROW,
            hover=(("at", "setting"), ("value", "value"), ("realizations", "realizations")),
        ),
        Layer("halo", "dots", "#ffffff", size=15, fit=False),
        Layer("current", "dots", HIGHLIGHT, size=10, fit=False),
    ),
)


def map_axes(sweep: xr.Dataset, preferred: str) -> list[str]:
    """The fields along the horizontal axis and, if the sweep has a second, the vertical one."""
    varied = [str(dim) for dim in sweep.dims if dim in FIELDS]
    if not varied or not set(VARIABLES.values()) & set(sweep.data_vars):
        raise ValueError("A map needs a sweep of memory or phases over at least one field.")
    return sorted(varied, key=lambda name: (name != "a_fb", name != preferred))[:2]


def _nearest(values: np.ndarray, wanted: Any) -> int:
    if wanted in values.tolist():
        return values.tolist().index(wanted)
    if values.dtype.kind not in "fi":
        return 0
    return int(values.argmax() if wanted == np.inf else np.abs(values - wanted).argmin())


def plane_of(sweep: xr.Dataset, preferred: str, settings: Mapping[str, Any]) -> xr.Dataset:
    """The sweep with fields beyond the map's axes fixed nearest to ``settings``, as attributes."""
    axes = map_axes(sweep, preferred)
    others = [str(dim) for dim in sweep.dims if dim in FIELDS and dim not in axes]
    plane = sweep.isel({name: _nearest(sweep[name].values, settings[name]) for name in others})
    fixed = {name: plane[name].item() for name in others}
    ordered = plane.drop_vars(others).transpose(*axes[::-1], ...)
    for name in set(axes) - {"layers", "delays", "noise"}:
        ordered = ordered.sortby(name)
    return ordered.assign_attrs(
        fixed, sliced=", ".join(wording.setting_text(*f) for f in fixed.items())
    )


def _tick(name: str, value: Any) -> str:
    if name == "shots":
        return wording.shots_text(value)
    return (
        "Haar"
        if (name, value) == ("layers", 0)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


def _ticks(name: str, values: list[Any], most: int) -> dict[float, str]:
    return {i: _tick(name, values[i]) for i in range(0, len(values), -(-len(values) // most))}


def _summarize(values: np.ndarray, color: str) -> tuple[np.ndarray, Any, Any, ColorScale | None]:
    """For each cell: how many realizations are known, its value, and its color; then the scale."""
    if color == "phase":
        counts = np.array([(values == name).sum(axis=1) for name in PHASES])
        texts = [
            ", ".join(f"{n} {p}" for n, p in zip(c, PHASES, strict=True) if n) for c in counts.T
        ]
        return (
            counts.sum(axis=0),
            texts,
            np.array(list(PHASE_COLORS.values()))[counts.argmax(0)],
            None,
        )
    known = (~np.isnan(values)).sum(axis=1)
    means = np.nansum(values, axis=1) / np.maximum(known, 1)
    scale = ColorScale("λ", -1, 1, DIVERGING)
    if color == "capacity":
        scale = ColorScale("C_Σ", 0, float(np.ceil(max(means.max(), 1))), SEQUENTIAL)
    return known, means, scale.colors(means), scale


def map_frame(plane: xr.Dataset, color: str) -> Frame:
    """From ``plane_of``. A cell that is not known yet borrows from the nearest that is."""
    if VARIABLES[color] not in plane:
        color = next(name for name, variable in VARIABLES.items() if variable in plane)
    array = plane[VARIABLES[color]]
    *vertical, across = names = [str(dim) for dim in array.dims[:-1]]
    axes = {name: plane[name].values.tolist() for name in names}
    known, values, colors, scale = _summarize(array.values.reshape(-1, array.shape[-1]), color)
    shape = (known.size // len(axes[across]), len(axes[across]))
    missing = known.reshape(shape) == 0
    nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
    source = np.ravel_multi_index(tuple(nearest), shape).ravel()
    y, x = np.indices(shape).reshape(2, -1)
    texts = [[wording.setting_text(name, value) for value in axes[name]] for name in names]
    cells = {
        **{"x0": x - 0.52, "x1": x + 0.52, "y0": y - 0.52, "y1": y + 0.52},  # overlap hides seams
        "setting": [
            ", ".join([texts[-1][i], *[texts[0][j]] * len(vertical)])
            for i, j in zip(x, y, strict=True)
        ],
        "value": np.where(known > 0, values, "" if color == "phase" else np.nan),
        "realizations": known,
        BY_ROW: np.asarray(colors)[source],
    }
    done = plane.isel(realization=slice(int(known.min())))
    count = wording.tally(done, array.shape[-1]) if known.min() else "sketching"
    origin = "Gaussian or sampled shots" if "shots" in names else wording.source(plane.attrs)
    if "shots" in names and "noise" in plane.attrs:
        origin = f"{plane.attrs['noise'].title()} noise"
    return Frame(
        {"cells": cells},
        title=f"Phase map: {'most common phase' if color == 'phase' else f'mean {color}'}",
        note=" · ".join(
            filter(None, [origin if color == "capacity" else "exact", count, plane.attrs["sliced"]])
        ),
        x_label=_AXIS_LABELS.get(across, across),
        y_label=_AXIS_LABELS.get(names[0], names[0]) if vertical else " ",
        x_range=(-0.5, shape[1] - 0.5),
        y_range=(-0.5, shape[0] - 0.5),
        x_ticks=_ticks(across, axes[across], 7),
        y_ticks=_ticks(names[0], axes[names[0]], 12) if vertical else {0: ""},
        scale=scale,
        key=PHASE_COLORS if color == "phase" else {},
    )


def _plane_axes(plane: xr.Dataset) -> list[str]:
    first = next(plane[name] for name in VARIABLES.values() if name in plane)
    return [str(dim) for dim in first.dims[-2::-1]]


def map_marks(plane: xr.Dataset, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A dot on the cell nearest to ``settings``."""
    at = [_nearest(plane[name].values, settings[name]) for name in _plane_axes(plane)]
    dot = {"x": at[0], "y": at[1] if len(at) > 1 else 0}
    return {"halo": dot, "current": dot}


def settings_at(plane: xr.Dataset, x: float, y: float) -> dict[str, Any]:
    """The fields of the cell at a point of the map."""
    return {
        name: plane[name].values[int(np.clip(round(at), 0, plane.sizes[name] - 1))].item()
        for name, at in zip(_plane_axes(plane), (x, y), strict=False)
    }
