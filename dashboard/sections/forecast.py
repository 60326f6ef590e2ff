"""The Forecast tab's own fields."""

import param

MAX_STEPS = 1000


class Section(param.Parameterized):
    horizon = param.Integer(
        1,
        bounds=(1, 20),
        label="Steps ahead",
        doc="The horizon that the verdict, the predictions and Tune are about.",
    )
    difference = param.Boolean(
        False,
        label="Differencing",
        doc="Every model reads and predicts changes instead of levels. It helps with a trend.",
    )
    mode = param.Selector(
        objects=["direct", "free"],
        label="Onwards",
        doc="A direct forecast fits a readout for each step. A free run feeds predictions back.",
    )
    origin = param.Selector(
        objects=["end", "test"],
        label="Starting at",
        doc="Nothing after this point is used. From the test block, the truth is drawn beside it.",
    )
    steps = param.Integer(
        20, bounds=(1, MAX_STEPS), label="Further steps", doc="How far to forecast onwards."
    )
    # A visitor's file, and all that follows from it, stays out of links.
    upload = param.Parameter(None, precedence=-1)
    use_upload = param.Boolean(False, precedence=-1)
    answers = param.Dict({}, precedence=-1, doc="The reader's options, as the visitor chose them.")
    tuning = param.Parameter(None, precedence=-1, doc="The search that was last asked for.")
