"""Figs. 3 to 10 of Kobayashi et al., lettered as there. Circuit diagrams are left out."""

from dataclasses import replace

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots.paper_panels import Curve, Panel, Rows, cells, curves, ensemble_note, plane
from dashboard.plots.scores import EDGE as SHORT_EDGE
from dashboard.plots.scores import EXACT_NMSE, edge_marker, realization_dots
from dashboard.plots.spec import BY_ROW, ColorScale, Frame, Layer, Plot
from dashboard.plots.theme import GREY, MODEL_STYLES, PHASE_COLORS, QUANTUM, SEQUENTIAL
from qrc_core.reproductions.feedback_trajectories import SHOWN_FEEDBACK
from qrc_core.stability import phase_shares

SIGNAL_NAMES = {
    "cosine": "Cosine",
    "mackey-glass": "Mackey–Glass",
    "ising-integrable": "Integrable chain",
    "ising-nonintegrable": "Nonintegrable chain",
}
SHARE_RANGE = (-0.04, 1.04)
EMBEDDING_LAG = 10

EDGE = replace(SHORT_EDGE, label="half are stable")
RECALL = Plot("paper-recall", "", "delay d", "R²_d", ())
CAPACITY = Plot("paper-capacity", "", "a_fb", "C_Σ", ())
ERROR = Plot("paper-error", "", "horizon", "NMSE", (), y_scale="log")
EXPONENT = Plot(
    "paper-exponent", "", "a_fb", "λ per cycle", (Layer("zero", "hline", GREY, size=1), EDGE)
)
SHARES = Plot("paper-shares", "", "a_fb", "share of realizations", (EDGE,))
SHOTS = Plot(
    "paper-shots",
    "",
    "shots",
    "a_fb",
    (Layer("capacity", "cells", BY_ROW, hover=(("shots", "shots"), ("capacity", "capacity"))),),
)


def _ramp(count: int) -> list[str]:
    """Colors for an ordered family of curves, leaving out the palette's faint end."""
    return ColorScale("", 0, 1, SEQUENTIAL).colors(np.linspace(0.88, 0.05, count))


def _memory_against_feedback(data: xr.Dataset) -> Rows:
    recalls = [Curve(f"a_fb = {a_fb}", data.r2.sel(a_fb=a_fb)) for a_fb in (2, 4, 6, 8)]
    dots = Layer("realizations", "dots", BY_ROW, size=2.5, alpha=0.35)
    edge, shares = edge_marker(data), phase_shares(data)
    return [
        [
            curves(RECALL, recalls, title="(a) Memory by delay", y_range=SHARE_RANGE),
            curves(
                replace(CAPACITY, layers=(EDGE, dots)),
                [Curve("mean", data.capacity)],
                title="(b) Total capacity",
                data={"realizations": realization_dots(data.capacity, data), **edge},
                key=PHASE_COLORS,
            ),
        ],
        [
            curves(
                EXPONENT,
                [Curve("mean", data.lyapunov.where(data.a_fb > 0, drop=True))],
                title="Lyapunov exponent (not in the paper)",
                data={"zero": {"y": 0}, **edge},
            ),
            curves(
                SHARES,
                [Curve(kind, shares.sel(kind=kind), color) for kind, color in PHASE_COLORS.items()],
                title="Measured phases (not in the paper)",
                note=ensemble_note(data).removeprefix("mean of "),
                data=edge,
                y_range=SHARE_RANGE,
            ),
        ],
    ]


def _trajectories_by_phase(data: xr.Dataset) -> Rows:
    def panel(letter: str, a_fb: float, qubit: int) -> Panel:
        point = data.sel(a_fb=a_fb)
        phase = point.phase.sel(realization=data.attrs["shown_realization"]).item()
        return plane(point, qubit, f"({letter}) a_fb = {a_fb:g}, {phase}", PHASE_COLORS[phase])

    return [
        [panel(letter, a_fb, qubit) for letter, a_fb in zip(letters, SHOWN_FEEDBACK, strict=True)]
        for letters, qubit in (("ace", 0), ("bdf", 2))
    ]


def _drawable(nmse: xr.DataArray) -> xr.DataArray:
    """Without the round-off of a model that is handed the answer at horizon 0."""
    return nmse.where((nmse.horizon > 0) | (nmse.mean("realization") > EXACT_NMSE))


def _model_curve(model: str, nmse: xr.DataArray) -> Curve:
    label, color, dash = MODEL_STYLES[model]
    return Curve(label.replace(" as published", ", Eq. 10"), _drawable(nmse), color, dash)


def _forecasts_against_esns(data: xr.Dataset) -> Rows:
    rows: list[list[Panel]] = [[], [], []]
    for column, (name, title) in enumerate(SIGNAL_NAMES.items()):
        inputs, nmse = data.input.sel(signal=name), data.nmse.sel(signal=name)
        orbit = {"x": inputs.values[:-EMBEDDING_LAG], "y": inputs.values[EMBEDDING_LAG:]}
        path = (Layer("orbit", "line", QUANTUM, size=0.8),)
        embedding = Plot("paper-embedding", f"(a) {title}", "s(k)", f"s(k + {EMBEDDING_LAG})", path)
        series = Plot("paper-input", f"(a) {title}", "cycle k", "s(k)", ())
        lines = [_model_curve(model, nmse.sel(model=model)) for model in nmse.model.values]
        rows[0].append((embedding, Frame({"orbit": orbit})))
        rows[1].append(curves(series, [Curve("", inputs[:500])]))
        # The panels share one legend, which runs along the bottom row.
        elsewhere = {line.label: "" for i, line in enumerate(lines) if (i + 1) // 2 != column}
        rows[2].append(curves(ERROR, lines, title=f"({'bcde'[column]}) {title}", labels=elsewhere))
    return rows


def _trajectories_by_signal(data: xr.Dataset) -> Rows:
    return [
        [plane(data.sel(signal=name), q, f"({letter}) {title}", QUANTUM) for q in (0, 2, 4, 6)]
        for letter, (name, title) in zip("abcd", SIGNAL_NAMES.items(), strict=True)
    ]


def _against_depth(data: xr.Dataset) -> Rows:
    depths = [depth for depth in data.layers.values.tolist() if depth]

    def family(values: xr.DataArray) -> list[Curve]:
        layered = [
            Curve(f"{depth} layer{'s' * (depth != 1)}", values.sel(layers=depth), color)
            for depth, color in zip(depths, _ramp(len(depths)), strict=True)
        ]
        return [*layered, Curve("Haar", values.sel(layers=0), PHASE_COLORS["chaotic"], "dashed")]

    return [
        [
            curves(CAPACITY, family(data.capacity), title="(b) Total capacity"),
            curves(ERROR, family(data.nmse), title="(b, inset) Nonintegrable chain"),
        ]
    ]


def _second_layer(data: xr.Dataset) -> Rows:
    echoes = Layer("echoes", "vline", GREY, "multiples of 15", size=1, dash="dashed")
    panel = curves(
        replace(RECALL, layers=(echoes,)),
        [Curve("mean", data.r2)],
        title="(b) Memory with delays 1 and 15",
        data={"echoes": {"x": data.delay.values[15::15]}},
        y_range=SHARE_RANGE,
    )
    return [[panel]]


def _against_shots(data: xr.Dataset) -> Rows:
    capacity = data.capacity.mean("realization").transpose("a_in", "shots", "a_fb")
    scale = ColorScale("C_Σ", 0, float(np.ceil(capacity.max())), SEQUENTIAL)
    shots, a_fb = data.shots.values, data.a_fb.values
    powers = np.log10(shots[:-1]).round().astype(int)
    exact = powers[-1] + 1.5  # a gap sets the exact column apart
    ticks = {float(power): wording.power_of_ten(int(power)) for power in powers[::2]}
    panels = []
    for letter, values in zip("abcd", capacity, strict=True):
        flat = values.values.ravel()
        columns = {"shots": shots.repeat(len(a_fb)), "capacity": flat, BY_ROW: scale.colors(flat)}
        frame = Frame(
            {"capacity": {**cells([*powers, exact], a_fb), **columns}},
            title=f"({letter}) a_in = {values.a_in:g}",
            note=ensemble_note(data),
            x_range=(powers[0] - 0.5, exact + 0.5),
            y_range=(a_fb[0] - 0.5, a_fb[-1] + 0.5),
            x_ticks=ticks | {exact: "∞"},
            scale=scale,
        )
        panels.append((SHOTS, frame))
    return [panels[:2], panels[2:]]


def _against_size(data: xr.Dataset) -> Rows:
    sizes = data.n_qubits.values
    lines = [
        Curve(f"N = {size}", data.nmse.sel(n_qubits=size), color)
        for size, color in zip(sizes, _ramp(len(sizes)), strict=True)
    ]
    lines.append(_model_curve("esn-100-published", data.esn_nmse))
    medians = [line._replace(values=line.values.median("realization")) for line in lines]
    note = ensemble_note(data).replace("mean", "median")
    return [
        [
            curves(ERROR, lines, title="(b) Nonintegrable chain, by system size"),
            curves(ERROR, medians, title="The same by medians (not in the paper)", note=note),
        ]
    ]


DRAWINGS = {
    "3": _memory_against_feedback,
    "4": _trajectories_by_phase,
    "5": _forecasts_against_esns,
    "6": _trajectories_by_signal,
    "7": _against_depth,
    "8": _second_layer,
    "9": _against_shots,
    "10": _against_size,
}
