"""The road from order to chaos along a_fb, and why a fixed point loses its stability."""

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots.scores import (
    EDGE,
    FEEDBACK_MARKS,
    Pinned,
    edge_marker,
    ensemble_layers,
    pin_curves,
    realization_dots,
)
from dashboard.plots.spec import BY_ROW, Columns, Frame, Layer, Plot
from dashboard.plots.theme import GREEN, GREY, PHASE_COLORS, QUANTUM
from qrc_core.stability import PHASES, phase_shares

BIFURCATION_CYCLES = 60
TRAIL_MODES = 16  # leading eigenvalues whose paths are drawn
ROUND_OFF = 1e-16

BIFURCATION = Plot(
    "bifurcation",
    "Bifurcation diagram",
    "a_fb",
    "⟨Z₁⟩",
    (EDGE, Layer("z", "dots", BY_ROW, size=3, alpha=0.6), *FEEDBACK_MARKS),
)


def bifurcation_frame(scan: xr.Dataset, phases: xr.Dataset | None, qubit: int) -> Frame:
    """From a traced scan of one realization."""
    z = scan["z"].values[:, 0, -BIFURCATION_CYCLES:, qubit]
    dots = realization_dots(scan["capacity"], phases)
    data = {name: np.repeat(dots[name], z.shape[1]) for name in ("x", BY_ROW)} | {"y": z.ravel()}
    note = f"{wording.source(scan.attrs)} · realization {scan['realization'].item()}"
    return Frame({"z": data, **edge_marker(phases)}, note=note, y_label=wording.z_symbol(qubit))


EXPONENT = Plot(
    "exponent",
    "Lyapunov exponent",
    "a_fb",
    "λ per cycle",
    (Layer("zero", "hline", GREY, size=1), *ensemble_layers("λ")),
)


def _mean_exponent(phases: xr.Dataset) -> np.ndarray:
    mean = phases["lyapunov"].values.mean(axis=1)
    return np.where(np.isfinite(mean), mean, np.nan)


def exponent_frame(phases: xr.Dataset, wanted: int, pinned: Pinned = ()) -> Frame:
    pins, labels = pin_curves(phases, pinned, "a_fb", _mean_exponent)
    data: dict[str, Columns] = {
        "realizations": realization_dots(phases["lyapunov"], phases),
        "mean": {"x": phases["a_fb"].values, "y": _mean_exponent(phases)},
        "zero": {"y": 0},
    }
    note = f"exact · line: mean of {wording.tally(phases, wanted)}"
    return Frame(data | edge_marker(phases) | pins, note=note, labels=labels)


SHARES = Plot(
    "shares",
    "Share in each phase",
    "a_fb",
    "share",
    (
        *(Layer(name, "band", color, name, alpha=0.75) for name, color in PHASE_COLORS.items()),
        Layer("edge", "vline", "#3a3850", size=1.5, dash="dashed"),
        *FEEDBACK_MARKS,
    ),
)


def shares_frame(phases: xr.Dataset, wanted: int) -> Frame:
    shares = phase_shares(phases).transpose("kind", "a_fb").values
    tops, a_fb = shares.cumsum(axis=0), phases["a_fb"].values
    data = {
        n: {"x": a_fb, "low": tops[i] - shares[i], "high": tops[i]} for i, n in enumerate(PHASES)
    }
    edge = edge_marker(phases)
    where = f" · edge of stability at {edge['edge']['x']:.2f}" if edge else ""
    return Frame(
        data | edge, note=f"exact · {wording.tally(phases, wanted)}{where}", y_range=(0, 1)
    )


EIGENVALUES = Plot(
    "eigenvalues",
    "Jacobian's eigenvalues",
    "real part",
    "imaginary part",
    (
        Layer("circle", "line", GREY, size=1.5),
        Layer("trail", "dots", GREY, "other a_fb", size=3, alpha=0.35),
        Layer("now", "dots", BY_ROW, size=9, hover=(("modulus", "modulus"),)),
    ),
    equal_aspect=True,
)


def eigenvalue_frame(point: xr.Dataset, scan: xr.Dataset | None) -> Frame:
    """From ``phases`` of one realization, at the current a_fb and along all of them."""
    x, y = (point[f"eigenvalue_{part}"].values[0] for part in ("real", "imag"))
    modulus, turn = np.hypot(x, y), np.linspace(0, 2 * np.pi, 121)
    colors = np.where(modulus < 1, PHASE_COLORS["stable"], PHASE_COLORS["chaotic"])
    data = {
        "circle": {"x": np.cos(turn), "y": np.sin(turn)},
        "now": {"x": x, "y": y, "modulus": modulus, BY_ROW: colors},
    }
    if scan is not None:
        trail = (scan[f"eigenvalue_{part}"].values[..., :TRAIL_MODES] for part in ("real", "imag"))
        data["trail"] = dict(zip("xy", map(np.ravel, trail), strict=True))
    radius = point["spectral_radius"].item()
    finding = (
        "no fixed point near the orbit" if np.isnan(radius) else f"largest modulus {radius:.2f}"
    )
    key = {"decays": PHASE_COLORS["stable"], "grows": PHASE_COLORS["chaotic"]}
    return Frame(data, note=f"exact · {finding}", key=key, x_range=(-1.5, 1.5), y_range=(-1.5, 1.5))


COPIES = Plot(
    "copies",
    "Two starts, one input",
    "cycle",
    "⟨Z₁⟩",
    (Layer("first", "line", QUANTUM, size=3), Layer("second", "line", GREEN, size=1.5)),
)
COPIES_CYCLES = 40


def copies_frame(copies: xr.Dataset, qubit: int) -> Frame:
    z = copies["z"].values[:, :COPIES_CYCLES, qubit]
    data = {
        name: {"x": np.arange(z.shape[1]), "y": z[i]} for i, name in enumerate(("first", "second"))
    }
    return Frame(data, note="exact · from different z0", y_label=wording.z_symbol(qubit))


DISTANCE = Plot(
    "distance",
    "Their distance",
    "cycle",
    "distance",
    (Layer("distance", "line", QUANTUM, hover=(("cycle", "x"), ("distance", "y"))),),
    y_scale="log",
)


def distance_frame(copies: xr.Dataset) -> Frame:
    distance = np.maximum(copies["distance"].values, ROUND_OFF)
    outcome = "the start is forgotten" if distance[-1] < 1e-6 else "they are still apart"
    data = {"distance": {"x": copies["cycle"].values, "y": distance}}
    ticks = {10.0**power: wording.power_of_ten(power) for power in range(-15, 1, 5)}
    return Frame(data, note=f"exact · {outcome}", y_range=(ROUND_OFF / 10, 10), y_ticks=ticks)
