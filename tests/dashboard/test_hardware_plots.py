"""What the Hardware tab hands to reports and to "Copy as Python"."""

from types import SimpleNamespace

import numpy as np

import qrc_core as qrc
from dashboard.plots import hardware as plots
from dashboard.views import hardware_work
from qrc_core import hardware


def test_the_script_and_the_chapter_hold_the_runs_numbers():
    request = hardware_work.Request(hardware.PRESET, 1, 20, 1024, "cosine", "aer", None)
    plan = request.plan(None)
    run = hardware.drive(plan.accept())
    data = hardware.analyse(run)

    printed = []
    names = {"qrc": qrc, "print": lambda *values: printed.append(values[-1])}
    exec(hardware_work.script(request, SimpleNamespace(run=run)), names)
    np.testing.assert_array_equal(printed[0], plan.prediction.simulated.mean("repeat"))
    assert printed[1].identical(data)

    chapter = plots.chapter(data)
    assert "20 of 20 cycles were rehearsed" in chapter.paragraphs[0]
    np.testing.assert_array_equal(chapter.figures[-1][1].data["measured"]["y"], data.measured)
    assert run.id not in repr(chapter)  # the id would open the run to the report's readers
