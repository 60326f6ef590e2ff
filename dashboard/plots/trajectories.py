"""⟨Z⟩ in a plane and against time, readable whether it spans 1e-12 or 1."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots.spec import Frame, Layer, Plot
from dashboard.plots.theme import GREEN, HIGHLIGHT, QUANTUM

PLAIN_SPAN = 0.02  # from here on, ⟨Z⟩ itself gives short tick labels
SMALLEST_SPAN = 1e-12  # anything less is round-off, and is drawn as constant

PLANE = Plot(
    "plane",
    "⟨Z⟩ trajectory",
    "⟨Z₁⟩",
    "⟨Z₂⟩",
    (
        Layer("path", "line", QUANTUM, size=1, alpha=0.22),
        Layer(
            "cycles",
            "dots",
            QUANTUM,
            size=5,
            alpha=0.85,
            hover=(("cycle", "cycle"), ("⟨Z⟩ across", "z_x"), ("⟨Z⟩ up", "z_y")),
        ),
        Layer("selected", "dots", HIGHLIGHT, size=8),
    ),
    select="cycles",
)
TIME = Plot(
    "time",
    "⟨Z⟩ against time",
    "cycle",
    "⟨Z⟩",
    (
        Layer("second", "line", GREEN, size=1, alpha=0.8),
        Layer("first", "line", QUANTUM, size=1.3),
        Layer("cycles", "dots", QUANTUM, size=3, hover=(("cycle", "x"), ("⟨Z⟩", "z"))),
        Layer("selected", "dots", HIGHLIGHT, size=7),
    ),
    select="cycles",
)


def _magnify(z: np.ndarray) -> tuple[np.ndarray, list[str], str, bool]:
    """Columns as deviations from round centers on one scale, with each center and the scale."""
    span = float(np.ptp(z, axis=0).max())
    if span >= PLAIN_SPAN:
        return z, [""] * z.shape[1], "", False
    digits = -int(np.floor(np.log10(max(span / 2, SMALLEST_SPAN))))
    centers = ((z.max(axis=0) + z.min(axis=0)) / 2).round(digits)
    texts = [f" {'+' if center < 0 else '−'} {abs(center):.{digits}f}" for center in centers]
    scale = f" × {wording.power_of_ten(digits)}"
    return (z - centers) * 10.0**digits, texts, scale, span < SMALLEST_SPAN


def _pair(run: xr.Dataset, qubits: tuple[int, int]) -> np.ndarray:
    return run["z"].values[0][:, list(qubits)]


def _note(run: xr.Dataset, constant: bool) -> str:
    drive = run.attrs.get("signal", "random input")
    parts = [wording.source(run.attrs), f"realization {run['realization'].item()}", drive]
    return " · ".join(["constant"] * constant + parts)


def rows_within(selected: Sequence[int], length: int) -> list[int]:
    return [row for row in selected if 0 <= row < length]


def plane_frame(run: xr.Dataset, qubits: tuple[int, int], selected: Sequence[int] = ()) -> Frame:
    z = _pair(run, qubits)
    shown, centers, scale, constant = _magnify(z)
    x_label, y_label = (
        f"({wording.z_symbol(qubit)}{center}){scale}" if scale else wording.z_symbol(qubit)
        for qubit, center in zip(qubits, centers, strict=True)
    )
    path = {"x": shown[:, 0], "y": shown[:, 1]}
    rows = rows_within(selected, len(z))
    return Frame(
        {
            "path": path,
            "cycles": {**path, "cycle": run["cycle"].values, "z_x": z[:, 0], "z_y": z[:, 1]},
            "selected": {"x": shown[rows, 0], "y": shown[rows, 1]},
        },
        note=_note(run, constant),
        x_label=x_label,
        y_label=y_label,
        x_range=(-1, 1) if constant else None,
        y_range=(-1, 1) if constant else None,
    )


def time_frame(run: xr.Dataset, qubits: tuple[int, int], selected: Sequence[int] = ()) -> Frame:
    z, cycles = _pair(run, qubits), run["cycle"].values
    shown, centers, scale, constant = _magnify(z)
    rows = rows_within(selected, len(z))
    first, second = (
        wording.z_symbol(q) + center for q, center in zip(qubits, centers, strict=True)
    )
    return Frame(
        {
            "first": {"x": cycles, "y": shown[:, 0]},
            "second": {"x": cycles, "y": shown[:, 1]},
            "cycles": {"x": cycles, "y": shown[:, 0], "z": z[:, 0]},
            "selected": {"x": cycles[rows], "y": shown[rows, 0]},
        },
        note=_note(run, constant),
        y_label=f"deviation{scale}" if scale else "⟨Z⟩",
        y_range=(-1, 1) if constant else None,
        labels={"first": first, "second": second},
    )
