"""The Explore tab's own fields."""

import param

from qrc_core.forecasting import MODELS
from qrc_core.reservoir import MAX_QUBITS

TRACE = 200  # test cycles that the trajectory plots show
HORIZONS = tuple(range(21))


class Section(param.Parameterized):
    x_qubit = param.Integer(
        1, bounds=(1, MAX_QUBITS), label="First qubit", doc="The trajectory's horizontal axis."
    )
    y_qubit = param.Integer(
        2, bounds=(1, MAX_QUBITS), label="Second qubit", doc="The trajectory's vertical axis."
    )
    drive = param.Selector(
        objects=["random", "signal"],
        label="Trajectory's input",
        doc="The memory task's random input, or the signal that is forecast.",
    )
    models = param.ListSelector(
        ["esn-100", "esn-100-published", "linear", "persistence"],
        objects=[model for model in MODELS if model != "quantum"],
        label="Baselines",
        doc="The classical models to compare with, on the same cycles.",
    )
    target = param.Selector(objects=["delay", "horizon"])
    delay = param.Integer(3, bounds=(0, 1000))
    horizon = param.Integer(5, bounds=(0, HORIZONS[-1]))
    selected = param.List([], item_type=int, bounds=(0, TRACE))

    def qubits(self, n_qubits: int) -> tuple[int, int]:
        """The pair to draw, counted from 0. A pair that N does not have gives way to the first."""
        pair = (self.x_qubit - 1, self.y_qubit - 1)
        return pair if max(pair) < n_qubits else (0, 1)
