"""Figures of the split-ensemble experiments of ``qrc reproduce``: one panel a series."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from dashboard.plots import shots
from dashboard.plots.spec import Frame, Plot

Panels = list[list[tuple[Plot, Frame]]]
SERIES_NAMES = {"mackey-glass": "Mackey–Glass", "lorenz": "Lorenz", "narma10": "NARMA10"}


def _operating_point(data: xr.Dataset) -> Panels:
    drawings = (
        (shots.PREDICTIONS, shots.predictions_frame),
        (shots.READOUTS, shots.readouts_frame),
        (shots.GAINS, shots.gains_frame),
    )
    return [
        [
            (plot, replace(draw(data.sel(series=series)), title=f"{name}: {plot.title.lower()}"))
            for series, name in SERIES_NAMES.items()
        ]
        for plot, draw in drawings
    ]


def _sweep(field: str, label: str, scale: str, data: xr.Dataset) -> Panels:
    values = data[field].values
    x = values if values.dtype.kind in "if" else np.arange(len(values))
    ticks = shots.spaced_ticks(x) if scale == "log" else dict(zip(x, map(str, values), strict=True))
    note = f"{shots.origin(data)} · bands are one standard error"
    return [
        [
            (
                shots.method_plot(f"split-{field}", name, label, scale),
                Frame(shots.method_curves(data.sel(series=series), x), note=note, x_ticks=ticks),
            )
            for series, name in SERIES_NAMES.items()
        ]
    ]


_over_shots = partial(_sweep, "shots", "shots in each basis, of 12,000 circuit runs", "log")
DRAWINGS = {
    "split-table": _operating_point,
    "split-shots": _over_shots,
    "split-duplicates": _over_shots,
    "split-qubits": partial(_sweep, "n_qubits", "qubits", "linear"),
    "split-depth": partial(_sweep, "depth", "depth", "linear"),
    "split-entangler": partial(_sweep, "entangler", "entangler (our reading)", "linear"),
    "split-ridge": partial(_sweep, "ridge", "ridge", "log"),
}
