"""The Phases tab's own fields."""

import param


class Section(param.Parameterized):
    axis = param.Selector(
        objects={"a_in": "a_in", "shots": "shots", "N": "n_qubits", "circuit depth": "layers"},
        label="Map against",
        doc="The phase map's vertical axis.",
    )
    color = param.Selector(
        objects=["capacity", "exponent", "phase"],
        label="Color by",
        doc="The exponent and the phase ignore shots, so a map against shots shows the capacity.",
    )
    upload = param.Parameter(None, precedence=-1, doc="A file written by qrc sweep.")
