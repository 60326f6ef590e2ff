"""The Circuit tab's own fields."""

import param

CYCLES = 60


class Section(param.Parameterized):
    cycle = param.Integer(
        0, bounds=(0, CYCLES - 1), label="Cycle", doc="Counted from the start, when z0 is fed back."
    )
