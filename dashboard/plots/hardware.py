"""A hardware run beside its simulation: ⟨Z⟩ as it arrives, and the scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dashboard.plots.spec import BY_ROW, Chapter, Frame, Layer, Plot
from dashboard.plots.theme import GREY, ORANGE, PIN_COLORS, QUANTUM, SERIES
from qrc_core.hardware.analysis import agreement, score_rows

COLORS = (*SERIES[:-1], *PIN_COLORS, GREY)
TRACED = 4  # more lines than this cannot be told apart
WINDOW = 40  # cycles
MOST_DOTS = 3000

ARRIVALS = Plot(
    "hardware-z",
    "Measured beside ideal",
    "cycle",
    "expectation value",
    tuple(
        layer
        for i, color in enumerate(COLORS[:TRACED])
        for layer in (
            Layer(f"ideal-{i}", "line", color, size=1.2, alpha=0.6),
            Layer(f"z-{i}", "dots", color, size=4.5, hover=(("cycle", "x"), ("measured", "y"))),
        )
    ),
)
AGREEMENT = Plot(
    "hardware-agreement",
    "Measured against ideal",
    "ideal, for the same angles",
    "measured",
    (
        Layer("equal", "line", GREY, "equal", size=1.5, dash="dashed"),
        Layer(
            "values", "dots", BY_ROW, size=4, alpha=0.6, hover=(("ideal", "x"), ("measured", "y"))
        ),
    ),
)
SCORE = Plot(
    "hardware-score",
    "Score against simulation",
    "",
    "",
    (
        Layer("band", "band", QUANTUM, "simulated", alpha=0.18),
        Layer("spread", "segments", QUANTUM, "simulated", size=8, alpha=0.3),
        Layer("baseline", "line", GREY, size=1.5, dash="dotted"),
        Layer("line", "line", QUANTUM, "simulated"),
        Layer("simulated", "dots", QUANTUM, "simulated", size=6, hover=(("simulated", "y"),)),
        Layer("measured", "dots", ORANGE, "measured", size=10, hover=(("measured", "y"),)),
    ),
)
PREDICTED = replace(SCORE, name="hardware-prediction", title="What simulation predicts")


def _origin(settings: Mapping[Any, Any]) -> str:
    shots = f"{settings['shots']:,} shots"
    if "source" not in settings:
        return f"{shots}, sampled, no device noise"
    return f"{settings['source']}: {settings['backend']} · {shots}"


def arrivals_frame(run: xr.Dataset) -> Frame:
    """The latest cycles of the first few observables."""
    shown = run.isel(cycle=slice(-WINDOW, None), feature=slice(TRACED))
    cycles, data, labels = shown["cycle"].values, {}, {}
    for i, name in enumerate(shown["feature"].values):
        for variable in ("z", "ideal"):
            data[f"{variable}-{i}"] = {"x": cycles, "y": shown[variable].values[:, i]}
            labels[f"{variable}-{i}"] = f"⟨{name}⟩"
    first = cycles[0] if len(cycles) else 0
    return Frame(
        data,
        note=f"{_origin(run.attrs)} · lines are ideal",
        labels=labels,
        x_range=(first - 1, first + min(run.attrs["cycles"], WINDOW)),
        y_range=None if len(cycles) else (-1, 1),
    )


def agreement_frame(run: xr.Dataset) -> Frame:
    shown = run.isel(cycle=slice(-(MOST_DOTS // run.sizes["feature"]), None))
    ideal, z = shown["ideal"].values, shown["z"].values
    if not z.size:
        return Frame(note=_origin(run.attrs), x_range=(-1, 1), y_range=(-1, 1))
    colors = np.tile(np.resize(COLORS, z.shape[1]), len(z))
    ends = [ideal.min(), ideal.max()]
    data: dict[str, Any] = {"equal": {"x": ends, "y": ends}}
    data["values"] = {"x": ideal.ravel(), "y": z.ravel(), BY_ROW: colors}
    apart = f"{run.attrs['deviation']:.3f} apart (RMS); shot noise {run.attrs['shot_noise']:.3f}"
    return Frame(data, note=f"{run.attrs['backend']} · {apart}")


def score_frame(scores: xr.Dataset) -> Frame:
    """From ``predict`` or ``analyse``. The spread is that of the simulated repeats."""
    if "simulated" not in scores:
        return Frame(note="Too few cycles to score.")
    (dimension,), simulated = scores["baseline"].dims, scores["simulated"].values
    names, is_recall = scores[dimension].values, scores.attrs["metric"] == "r2"
    x = np.arange(len(names)) if dimension == "method" else names
    mean, low, high = simulated.mean(axis=0), simulated.min(axis=0), simulated.max(axis=0)
    data = {"simulated": {"x": x, "y": mean}, "baseline": {"x": x, "y": scores["baseline"].values}}
    if dimension == "method":
        data["spread"] = {"x0": x, "x1": x, "y0": low, "y1": high}
    else:
        data |= {"line": data["simulated"], "band": {"x": x, "low": low, "high": high}}
    if "measured" in scores:
        data["measured"] = {"x": x, "y": scores["measured"].values}
    return Frame(
        data,
        note=f"{_origin(scores.attrs)} · range of {len(simulated)} repeats",
        x_label={"delay": "delay d", "method": "readout"}.get(str(dimension), "horizon"),
        y_label="R²" if is_recall else "NRMSE",
        x_range=(x[0] - 0.4, x[-1] + 0.4),
        y_range=(-0.05, 1.05) if is_recall else None,
        x_ticks=dict(zip(x.tolist(), map(str, names), strict=True)) if len(x) < 12 else None,
        labels={"baseline": "chance" if is_recall else "persistence"},
    )


def chapter(run: xr.Dataset) -> Chapter:
    """From ``analyse``. It names the backend, and neither the instance nor a job."""
    settings = {k: v for k, v in run.attrs.items() if k not in ("run", "analysis", "metric")}
    is_rehearsal = settings["source"] == "rehearsal"
    where = "rehearsed on Aer as" if is_rehearsal else "measured on"
    figures = [(ARRIVALS, arrivals_frame(run)), (AGREEMENT, agreement_frame(run))]
    tables = {}
    if rows := score_rows(run):
        figures.append((SCORE, score_frame(run)))
        tables["Scores against simulation"] = pd.DataFrame(rows[1:], columns=rows[0])
    done = f"{run.sizes['cycle']:,} of {settings['cycles']:,} cycles"
    return Chapter(
        "Hardware rehearsal" if is_rehearsal else "Hardware run",
        [f"{done} were {where} {settings['backend']}. {agreement(run)}"],
        figures,
        tables,
        {k: v for k, v in settings.items() if k not in ("deviation", "shot_noise")},
    )
