"""One cycle as a circuit diagram, from the wiring that the kernels use, and its angles in time."""

from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots.spec import Frame, Layer, Plot
from dashboard.plots.theme import GREY, HIGHLIGHT, ORANGE, PIN_COLORS, QUANTUM, SKY
from qrc_core.circuit import INPUT_PAIR, Pair, feedback_pairs
from qrc_core.grid import reservoir_from

ROW, COLUMN, TOP, LEFT = 40, 84, 52, 76
LAYER_COLORS = (SKY, *PIN_COLORS)


def columns_of(pairs: list[Pair]) -> list[int]:
    """The first column in which each gate finds both of its qubits free."""
    free: dict[int, int] = {}
    columns = []
    for pair in pairs:
        columns.append(max(free.get(qubit, 0) for qubit in pair))
        free |= dict.fromkeys(pair, columns[-1] + 1)
    return columns


@dataclass
class _Sheet:
    root: Element = field(
        default_factory=lambda: Element("svg", xmlns="http://www.w3.org/2000/svg")
    )

    def add(self, tag: str, text: str | None = None, **attributes: object) -> None:
        names = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
        SubElement(self.root, tag, names).text = text

    def label(self, x: float, y: float, text: str, kind: str = "") -> None:
        self.add("text", text, x=x, y=y, class_=kind)

    def box(self, x: float, qubits: Pair, width: float, color: str, lines: list[str]) -> None:
        top, height = _y(qubits[0]) - 14, ROW * (qubits[1] - qubits[0]) + 28
        self.add("rect", x=x, y=top, width=width, height=height, rx=8, style=f"--gate: {color}")
        for number, line in enumerate(lines):
            y = top + height / 2 + 18 * (number - (len(lines) - 1) / 2)
            self.label(x + width / 2, y, line, "soft" if number else "strong")


def _y(qubit: float) -> float:
    return TOP + ROW * qubit


def _radians(angle: float) -> str:
    return wording.signed(angle, 5 if abs(angle) < 0.01 else 3)


def circuit_svg(run: xr.Dataset, cycle: int) -> str:
    """From ``cycles``: the angles going in, and ⟨Z⟩ coming out and round again."""
    reservoir, sheet = reservoir_from(run.attrs), _Sheet()
    size, angles, z = reservoir.n_qubits, run["angle"].values[cycle], run["z"].values[cycle]
    pairs = feedback_pairs(size)
    columns = columns_of(pairs)
    layer_width = COLUMN * (max(columns) + 1) + 14
    u_res = LEFT + layer_width * len(reservoir.delays) + 8
    meters = u_res + 140
    bus, floor = meters + 250, _y(size) + 8
    for qubit in range(size):
        y = _y(qubit)
        sheet.add("path", d=f"M{LEFT - 16} {y}H{meters}", class_="wire")
        sheet.label(14, y, str(qubit + 1), "soft")
        sheet.label(42, y, "|0⟩")
        sheet.box(meters, (qubit, qubit), 46, GREY, [wording.z_symbol(qubit)])
        sheet.label(meters + 92, y, wording.signed(z[qubit], 6), "strong")
        sheet.add("path", d=f"M{meters + 190} {y - 11}v22", class_="wire")
        reach = 48 * z[qubit] / max(np.abs(run["z"].values).max(), 1e-9)
        sheet.add("path", d=f"M{meters + 190} {y}h{reach:.1f}", stroke=QUANTUM, stroke_width=14)
    value = run["input"].values[cycle]
    sheet.box(LEFT, INPUT_PAIR, COLUMN - 10, ORANGE, ["input", _radians(angles[0])])
    sheet.label(LEFT + 60, 18, f"R(a_in · s), s = {value:.3f}", "soft")
    sheet.box(u_res, (0, size - 1), 110, QUANTUM, ["U_res", wording.layers_text(reservoir.layers)])
    sheet.label(meters + 120, 18, f"measured in cycle {cycle}", "soft")
    for layer, (delay, color) in enumerate(zip(reservoir.delays, LAYER_COLORS, strict=False)):
        left = LEFT + layer * layer_width
        for alpha, (pair, column) in enumerate(zip(pairs, columns, strict=True)):
            lines = [wording.z_symbol(alpha), _radians(angles[1 + layer * size + alpha])]
            sheet.box(left + column * COLUMN, pair, COLUMN - 10, color, lines)
        lane, right = len(reservoir.delays) - 1 - layer, left + layer_width - 24
        x, y, middle, tip = bus + 9 * lane, floor + 22 + 26 * lane, (left + right) / 2, floor - 22
        path = f"M{x} {_y(0) - 12}V{y}H{middle}V{tip}m-7 10l7 -10l7 10M{left} {tip - 4}H{right}"
        sheet.add("path", d=path, class_="loop", stroke=color)
        origin = f"⟨Z⟩ of cycle {cycle - delay}" if cycle >= delay else "z0"
        sheet.label(meters + 90, y - 11, f"delay {delay}: R(a_fb · {origin})")
    sheet.root.set("viewBox", f"0 0 {bus + 40} {floor + 26 * len(reservoir.delays) + 8}")
    sheet.root.set("role", "img")
    sheet.root.set("aria-label", f"The circuit of cycle {cycle}")
    return tostring(sheet.root, encoding="unicode")


def _lines(cycles: np.ndarray, values: np.ndarray) -> dict[str, np.ndarray]:
    """Each column of ``values`` as one line."""
    gaps = np.full((1, values.shape[1]), np.nan)
    x = np.tile(np.r_[cycles, np.nan], values.shape[1])
    return {"x": x, "y": np.vstack([values, gaps]).T.ravel()}


_NOW = Layer("current", "vline", HIGHLIGHT, fit=False)
ANGLES = Plot(
    "angles",
    "Angles going in",
    "cycle",
    "radians",
    (
        Layer("feedback", "line", SKY, "feedback", size=1.2),
        Layer("input", "line", ORANGE, "input"),
        _NOW,
    ),
)
OUTPUTS = Plot(
    "outputs", "⟨Z⟩ coming out", "cycle", "⟨Z⟩", (Layer("z", "line", QUANTUM, size=1.2), _NOW)
)


def angles_frame(run: xr.Dataset) -> Frame:
    cycles, angles = run["cycle"].values, run["angle"].values
    data = {"input": _lines(cycles, angles[:, :1]), "feedback": _lines(cycles, angles[:, 1:])}
    settled = np.abs(angles[len(cycles) // 2 :, 1:]).max()
    note = f"{wording.source(run.attrs)} · largest feedback angle in the second half: {settled:.2f}"
    return Frame(data, note=note)


def outputs_frame(run: xr.Dataset) -> Frame:
    data = {"z": _lines(run["cycle"].values, run["z"].values)}
    return Frame(data, note=f"{wording.source(run.attrs)} · one line a qubit")
