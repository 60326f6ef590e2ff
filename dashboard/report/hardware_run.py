"""The report of a stored hardware run or rehearsal."""

import shlex

from dashboard.plots.hardware import chapter
from dashboard.report.html import Report
from qrc_core import hardware


def run_report(run_id: str) -> Report:
    run = hardware.load_run(run_id, owner=True)  # whoever runs the command can read the journal
    if not run.cycles_done:
        raise ValueError(f"Run {run_id} has no measured cycle yet.")
    command = f"qrc report -o report.html --run {shlex.quote(run_id)}"
    remark = "This reads the run's journal. Measuring again would give other shots."
    return Report(run.title, [chapter(hardware.analyse(run))], command, remark=remark)
