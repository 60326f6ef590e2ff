"""Where a visitor is in the lessons."""

import param


class Section(param.Parameterized):
    lesson = param.String("", doc="A lesson's file name without its ending; empty for the list.")
    step = param.Integer(0, bounds=(0, 1000), doc="Counted from 1; 0 is the lesson's summary.")
    answer = param.Integer(0, bounds=(0, 6), doc="The choice made, from 1; 0 while it is open.")
