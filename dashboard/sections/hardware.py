"""The Hardware tab's own fields. No link can aim a plan at IBM, let alone start one."""

import param

from qrc_core.signals import SIGNALS

RESERVOIRS = {
    "Preset for the Open plan": "preset",
    "The sliders' setting": "sliders",
    "Split-ensemble, one job": "ensemble",
}
REHEARSALS = {
    "Fake Fez (Heron noise)": "fake_fez",
    "Fake Torino (Heron noise)": "fake_torino",
    "Fake Sherbrooke (Eagle noise)": "fake_sherbrooke",
    "Ideal simulator": "aer",
}


class Section(param.Parameterized):
    reservoir = param.Selector(
        objects=list(RESERVOIRS.values()),
        label="Reservoir",
        doc="The preset fits the Open plan and shows memory at 1,024 shots.",
    )
    task = param.Selector(
        objects=["memory", *SIGNALS],
        label="Task",
        doc="Recall a random input, or forecast a signal.",
    )
    cycles = param.Integer(
        100, bounds=(20, 1000), label="Cycles", doc="10% warm up, 60% train and 30% test."
    )
    shots = param.Integer(1024, bounds=(1, 10_000), label="Shots", doc="In each cycle.")
    backend = param.Selector(
        objects=list(REHEARSALS.values()),
        label="Rehearse on",
        doc="Aer, ideal or with the noise of a real device's calibration.",
    )
    run = param.String(label="Stored run", doc="Every run and rehearsal is kept in a journal.")

    on_ibm = param.Boolean(
        False, precedence=-1, label="Run on IBM Quantum", doc="Otherwise, rehearse on Aer."
    )
    instance = param.String(precedence=-1, label="Instance", doc="Whose allowance is used.")
    device = param.String(precedence=-1, label="Backend", doc="With the length of its queue.")
    session = param.Boolean(
        False,
        precedence=-1,
        label="In a session",
        doc="Holds the device between jobs. For paid plans, and charged by the wall clock.",
    )
    cap = param.Integer(
        0,
        bounds=(0, 100_000),
        precedence=-1,
        label="Usage cap, s",
        doc="The run stops here. 0 means a quarter above the estimate. Also applies to Resume.",
    )
