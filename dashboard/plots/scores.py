"""Memory and forecast scores: R²_d, C_Σ(a_fb), NMSE, and a target beside its prediction."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots.spec import BY_ROW, Frame, Layer, Plot
from dashboard.plots.theme import GREY, HIGHLIGHT, MODEL_STYLES, PHASE_COLORS, PIN_COLORS, QUANTUM
from dashboard.plots.trajectories import rows_within
from qrc_core.stability import edge_of_stability

BAND = (0.1, 0.9)
EXACT_NMSE = 1e-22  # a model that is handed the value at horizon 0 has no error to draw

Pinned = Sequence[xr.Dataset] | None
PIN_LAYERS = tuple(
    Layer(f"pin-{i}", "line", color, dash="dashed") for i, color in enumerate(PIN_COLORS)
)
FEEDBACK_MARKS = (
    Layer("pinned", "vline", PIN_COLORS[0], size=1.5, dash="dotted"),
    Layer("current", "vline", HIGHLIGHT, size=2, alpha=0.85),
)
EDGE = Layer("edge", "vline", GREY, "edge", size=1.5, dash="dashed")


def pin_curves(
    current: xr.Dataset, pinned: Pinned, x: str, curve: Callable[[xr.Dataset], np.ndarray]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The data and the labels of the pin layers."""
    pairs = list(zip(PIN_LAYERS, pinned or (), strict=False))
    data = {layer.name: {"x": found[x].values, "y": curve(found)} for layer, found in pairs}
    return data, {
        layer.name: wording.contrast(found.attrs, current.attrs) for layer, found in pairs
    }


def _band(x: np.ndarray, values: np.ndarray) -> dict[str, np.ndarray]:
    """Between the quantiles of ``BAND`` over the first axis."""
    ordered = np.sort(values, axis=0)
    low, high = (ordered[round(share * (len(values) - 1))] for share in BAND)
    return {"x": x, "low": low, "high": high}


RECALL = Plot(
    "memory",
    "Memory R²_d",
    "delay d",
    "R²",
    (
        Layer("band", "band", QUANTUM, "10–90%", alpha=0.18),
        Layer("chance", "hline", GREY, "chance", size=1.5, dash="dotted"),
        Layer("current", "vline", HIGHLIGHT, size=1.5, alpha=0.7, fit=False),
        *PIN_LAYERS,
        Layer("mean", "line", QUANTUM, "mean", size=2.5),
        Layer("points", "dots", QUANTUM, "mean", size=6, hover=(("delay", "x"), ("R²", "y"))),
    ),
)


def recall_frame(memory: xr.Dataset, wanted: int, pinned: Pinned = ()) -> Frame:
    r2, delays = memory["r2"].values, memory["delay"].values
    mean = {"x": delays, "y": r2.mean(axis=0)}
    pins, labels = pin_curves(
        memory, pinned, "delay", lambda other: other["r2"].values.mean(axis=0)
    )
    data = {"mean": mean, "points": mean, "band": _band(delays, r2), **pins}
    data["chance"] = {"y": memory.attrs["chance"]}
    note = f"{wording.source(memory.attrs)} · {wording.tally(memory, wanted)}"
    return Frame(data, note=note, labels=labels, y_range=(-0.04, 1.04))


def ensemble_layers(quantity: str) -> tuple[Layer, ...]:
    """Each realization and their mean along a_fb."""
    hover = (("a_fb", "x"), (quantity, "y"), ("realization", "realization"))
    return (
        EDGE,
        Layer("realizations", "dots", BY_ROW, size=4, alpha=0.55, hover=hover),
        *PIN_LAYERS,
        Layer("mean", "line", QUANTUM, size=2.5),
        *FEEDBACK_MARKS,
    )


CAPACITY = Plot(
    "capacity", "Capacity C_Σ against a_fb", "a_fb", "capacity", ensemble_layers("capacity")
)


def realization_dots(values: xr.DataArray, phases: xr.Dataset | None) -> dict[str, np.ndarray]:
    """``values`` (a_fb, realization) as dots in their phase's color, grey until it is known."""
    a_fb, numbers = values["a_fb"].values, values["realization"].values
    colors = np.full(values.shape, GREY)
    if phases is not None and np.array_equal(phases["a_fb"].values, a_fb):
        _, ours, theirs = np.intersect1d(numbers, phases["realization"].values, return_indices=True)
        for name, color in PHASE_COLORS.items():
            colors[:, ours] = np.where(
                phases["phase"].values[:, theirs] == name, color, colors[:, ours]
            )
    return {
        "x": np.repeat(a_fb, len(numbers)),
        "y": values.values.ravel(),
        "realization": np.tile(numbers, len(a_fb)),
        BY_ROW: colors.ravel(),
    }


def edge_marker(phases: xr.Dataset | None) -> dict[str, Any]:
    edge = np.nan if phases is None else edge_of_stability(phases)
    return {} if np.isnan(edge) else {"edge": {"x": edge}}


def capacity_frame(
    scan: xr.Dataset, phases: xr.Dataset | None, wanted: int, pinned: Pinned = ()
) -> Frame:
    capacity = scan["capacity"]
    pins, labels = pin_curves(
        scan, pinned, "a_fb", lambda other: other["capacity"].values.mean(axis=1)
    )
    data = {
        "realizations": realization_dots(capacity, phases),
        "mean": {"x": scan["a_fb"].values, "y": capacity.values.mean(axis=1)},
        **edge_marker(phases),
        **pins,
    }
    top = max(1.0, *(np.max(layer["y"]) for layer in data.values() if "y" in layer))
    note = f"{wording.source(scan.attrs)} · line: mean of {wording.tally(scan, wanted)}"
    return Frame(
        data, note=note, labels=labels, key=PHASE_COLORS, y_range=(-0.04 * top, 1.05 * top)
    )


ERROR = Plot(
    "error",
    "Forecast error",
    "horizon",
    "NMSE",
    (
        Layer("band", "band", QUANTUM, "Quantum", alpha=0.18),
        Layer("current", "vline", HIGHLIGHT, size=1.5, alpha=0.7, fit=False),
        *PIN_LAYERS,
        *(
            Layer(
                model,
                "line",
                color,
                label,
                3 if model == "quantum" else 2,
                dash=dash,
                hover=((label, "y"), ("horizon", "x")),
            )
            for model, (label, color, dash) in reversed(MODEL_STYLES.items())
        ),
    ),
    y_scale="log",
)


def median_errors(forecast: xr.Dataset) -> dict[str, np.ndarray]:
    """Each model's median NMSE by horizon. One chaotic realization would decide a mean."""
    medians = np.median(forecast["nmse"].values, axis=1)
    medians[(forecast["horizon"].values == 0) & (medians < EXACT_NMSE)] = np.nan
    return dict(zip(forecast["model"].values.tolist(), medians, strict=True))


def error_frame(
    quantum: xr.Dataset,
    baselines: xr.Dataset | None,
    wanted: int,
    pinned: Pinned = (),
) -> Frame:
    horizons = quantum["horizon"].values
    data, labels = pin_curves(
        quantum, pinned, "horizon", lambda other: median_errors(other)["quantum"]
    )
    results = [quantum] if baselines is None else [quantum, baselines]
    for result in results:
        data |= {model: {"x": horizons, "y": y} for model, y in median_errors(result).items()}
    if "quantum" in (models := quantum["model"].values.tolist()):
        data["band"] = _band(horizons, quantum["nmse"].values[models.index("quantum")])
    slowest = min(results, key=lambda result: result.sizes["realization"])
    note = f"{wording.source(quantum.attrs)} · median of {wording.tally(slowest, wanted)}"
    title = f"Forecast error: {quantum.attrs.get('signal', 'own series')}"
    return Frame(data, note=note, title=title, labels=labels)


PREDICTION = Plot(
    "prediction",
    "Target and prediction",
    "cycle",
    "value",
    (
        Layer("target", "line", GREY, "target", size=4, alpha=0.5),
        Layer(
            "prediction",
            "line",
            QUANTUM,
            "prediction",
            size=1.5,
            hover=(("cycle", "x"), ("prediction", "y")),
        ),
        Layer("selected", "dots", HIGHLIGHT, size=7, fit=False),
    ),
)
RECALLED_CYCLES = 50  # a random input is unreadable over more


def prediction_frame(run: xr.Dataset, index: int, selected: Sequence[int] = ()) -> Frame:
    """From a traced ``memory`` or ``forecast``, at one delay or horizon."""
    is_recall = "delay" in run.dims
    index = min(index, run.sizes["delay" if is_recall else "horizon"] - 1)
    cycles = run["cycle"].values
    target, prediction = (run[name].values[..., index].ravel() for name in ("target", "prediction"))
    rows = rows_within(selected, len(cycles))
    if is_recall:
        start = min(rows[0] if rows else len(cycles), max(len(cycles) - RECALLED_CYCLES, 0))
        window = slice(start, max(start + RECALLED_CYCLES, rows[-1] + 1 if rows else 0))
        title = f"Recalling the input of {index} cycle{'s' * (index != 1)} ago"
        score = f"R² = {run['r2'].values[0, index]:.3f}"
    else:
        window, title = slice(None), f"Forecasting {index} cycle{'s' * (index != 1)} ahead"
        score = f"NMSE = {run['nmse'].values[0, 0, index]:.1e}"
    data: Mapping[str, Any] = {
        "target": {"x": cycles[window], "y": target[window]},
        "prediction": {"x": cycles[window], "y": prediction[window]},
        "selected": {"x": cycles[rows], "y": prediction[rows]},
    }
    note = f"{wording.source(run.attrs)} · realization {run['realization'].item()} · {score}"
    return Frame(data, title=title, note=note)
