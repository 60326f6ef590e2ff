"""The Shots tab's own fields."""

import param

from qrc_core.ensemble_reservoir import ENTANGLERS
from qrc_core.reservoir import MAX_QUBITS, MIN_QUBITS
from qrc_core.signals import SIGNALS

SOURCES = {
    "Baumann et al.'s reservoir": "paper",
    "The feedback reservoir": "feedback",
    "A hardware run": "hardware",
    "An uploaded file": "upload",
}
VALIDATED = "validated"


class Section(param.Parameterized):
    source = param.Selector(
        objects=list(SOURCES.values()),
        label="Shot record",
        doc="Where the shots come from that the five readouts are trained on.",
    )
    run = param.String(label="Run", doc="A stored run, from a device or a rehearsal.")
    file = param.Parameter(precedence=-1, doc="The uploaded record.")
    target_file = param.Parameter(precedence=-1, doc="Its target, if that came on its own.")
    series = param.Selector(
        default="mackey-glass",
        objects=list(SIGNALS),
        label="Series",
        doc="The readouts predict its next value.",
    )
    budget = param.Integer(
        12_000,
        bounds=(2000, 1_000_000),
        label="Budget",
        doc="Circuit runs in all: shots times cycles, and twice that where two bases are measured.",
    )
    count = param.Integer(
        18,
        bounds=(1, 30_000),
        label="Shots in the record",
        doc="Shots a cycle. The more of them, the fewer cycles the budget pays for.",
    )
    seeds = param.Integer(
        20,
        bounds=(1, 128),
        label="Seeds",
        doc="How many reservoirs, each with its own shots, the readouts are compared on.",
    )
    leak = param.Number(
        0.2,
        bounds=(0.01, 1),
        label="Leak",
        doc="The newest shot's share in a running average over cycles. 1 turns the average off.",
    )
    lags = param.Integer(
        10, bounds=(1, 20), label="Lags", doc="How many past cycles the readout sees at once."
    )
    ridge = param.Selector(
        objects=[VALIDATED, 0.001, 0.1, 1, 10, 100, 1000],
        label="Ridge",
        doc="The penalty on weights: tuned for every method alike, or fixed. The paper uses 10.",
    )
    qubits = param.Integer(
        4,
        bounds=(MIN_QUBITS, MAX_QUBITS),
        label="Qubits Q",
        doc="Of the paper's reservoir. Each gives a Z and an X value.",
    )
    depth = param.Integer(
        1, bounds=(1, 8), label="Depth", doc="Repeats of the entangler and the fixed rotations."
    )
    entangler = param.Selector(
        objects=list(ENTANGLERS),
        label="Entangler",
        doc="CX in a ring or a line, or CZ on every pair: our reading of the paper's Fig. 8.",
    )
