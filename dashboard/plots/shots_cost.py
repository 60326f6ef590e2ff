"""Capacity against shots, and the shots that each a_in needs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots.spec import Frame, Layer, Plot
from dashboard.plots.theme import GREEN, GREY, HIGHLIGHT, ORANGE, PINK, QUANTUM, SKY
from qrc_core.shot_cost import PAPER_A_IN, SHOT_COUNTS, shots_needed

EXACT_AT = 30 * SHOT_COUNTS[-1]  # where the exact limit stands on the axis of shots

Curves = Mapping[float, xr.Dataset]  # ``memory`` over shots, for each a_in

_CURVE_STYLES = {
    **{
        str(a): (color, 1.5)
        for a, color in zip(PAPER_A_IN, (SKY, GREEN, ORANGE, PINK), strict=True)
    },
    "own": (QUANTUM, 3),
}
_SHOT_TICKS = {10.0**power: wording.power_of_ten(power) for power in range(2, 12, 3)}

CAPACITY = Plot(
    "shots-capacity",
    "Capacity C_Σ against shots",
    "shots a cycle",
    "capacity",
    (
        Layer("current", "vline", HIGHLIGHT, alpha=0.85),
        Layer("limit", "hline", QUANTUM, size=1, dash="dotted"),
        *(
            layer
            for name, (color, size) in _CURVE_STYLES.items()
            for layer in (
                Layer(name, "line", color, size=size, hover=(("shots", "x"), ("capacity", "y"))),
                Layer(f"{name}-exact", "dots", color, size=2 * size + 4, hover=(("exact", "y"),)),
            )
        ),
    ),
    x_scale="log",
)


def _capacity_note(own: xr.Dataset, others: Curves | None, wanted: int) -> str:
    slowest = min([own, *(others or {}).values()], key=lambda curve: curve.sizes["realization"])
    return f"Gaussian noise · mean of {wording.tally(slowest, wanted)}"


def capacity_frame(own: xr.Dataset, others: Curves | None, wanted: int) -> Frame:
    """``own`` is for the chosen a_in, and ``others`` for the paper's."""
    curves = {str(a_in): curve for a_in, curve in (others or {}).items() if a_in != own.a_in}
    data: dict[str, Any] = {}
    labels = {}
    for name, curve in (curves | {"own": own}).items():
        *noisy, exact = curve["capacity"].mean("realization").values
        data[name] = {"x": curve["shots"].values[:-1], "y": noisy}
        data[f"{name}-exact"] = {"x": EXACT_AT, "y": exact}
        labels[name] = labels[f"{name}-exact"] = wording.setting_text("a_in", curve.a_in)
    data["limit"] = {"y": exact}
    top = max(1.0, *(np.max(layer["y"]) for layer in data.values()))
    return Frame(
        data,
        note=_capacity_note(own, others, wanted),
        labels=labels,
        x_range=(SHOT_COUNTS[0] / 2, 3 * EXACT_AT),
        y_range=(-0.04 * top, 1.08 * top),
        x_ticks=_SHOT_TICKS | {EXACT_AT: "exact"},
    )


_SHARES = {"half": (0.5, SKY, "to keep half"), "most": (0.9, QUANTUM, "to keep 90%")}
NEEDED = Plot(
    "shots-needed",
    "Shots needed against a_in",
    "a_in",
    "shots a cycle",
    (
        Layer("current", "vline", HIGHLIGHT, alpha=0.85),
        *(
            layer
            for name, (_, color, label) in _SHARES.items()
            for layer in (
                Layer(name, "line", color, label),
                Layer(
                    f"{name}-dots", "dots", color, label, 7, hover=(("a_in", "x"), ("shots", "y"))
                ),
            )
        ),
        Layer("beyond", "dots", GREY, f"over {wording.shots_text(SHOT_COUNTS[-1])}", 7),
    ),
    x_scale="log",
    y_scale="log",
)


def needed_frame(own: xr.Dataset, others: Curves | None, wanted: int) -> Frame:
    curves = {a: curve for a, curve in sorted({**(others or {}), own.a_in: own}.items()) if a > 0}
    a_in = np.array(list(curves))
    data: dict[str, Any] = {}
    for name, (share, _, _) in _SHARES.items():
        needed = np.array([shots_needed(curve, share).item() for curve in curves.values()])
        data[name] = data[f"{name}-dots"] = {
            "x": a_in,
            "y": np.where(needed < math.inf, needed, np.nan),
        }
    if (beyond := a_in[needed == math.inf]).size:
        data["beyond"] = {"x": beyond, "y": np.full(beyond.size, 4 * SHOT_COUNTS[-1])}
    return Frame(
        data,
        note=_capacity_note(own, others, wanted),
        y_range=(SHOT_COUNTS[0] / 2, EXACT_AT),
        y_ticks=_SHOT_TICKS,
        x_ticks={a: f"{a:g}" for a in PAPER_A_IN},
    )
