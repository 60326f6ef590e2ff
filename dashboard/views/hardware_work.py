"""What the Hardware tab computes off the event loop: plans, lists and files."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dashboard.cards import file_message
from qrc_core import Reservoir, hardware
from qrc_core.hardware.experiments import MEMORY
from qrc_core.hardware.planning import QUICK_NOISY_QUBITS

if TYPE_CHECKING:
    from dashboard.views.hardware_runs import Snapshot
    from qrc_core.hardware import Account, Plan

LISTED_RUNS = 30


@dataclass(frozen=True)
class Request:
    reservoir: Reservoir | None  # None for the split-ensemble paper's
    realization: int
    cycles: int
    shots: int
    task: str
    backend: str
    ibm: tuple[str, bool, float | None] | None  # instance, session and cap; None to rehearse

    def experiment(self) -> hardware.Experiment:
        if self.reservoir:
            return hardware.FeedbackLoop.of(
                self.reservoir, self.cycles, self.task, self.realization
            )
        if self.task == MEMORY:
            raise ValueError("This reservoir has no feedback, so no memory. Choose a signal.")
        return hardware.SingleJob.of(None, self.cycles, self.task, self.shots)

    def plan(self, account: Account | None) -> Plan:
        experiment = self.experiment()
        if self.ibm:
            instance, session, cap = self.ibm
            return hardware.plan(
                experiment, self.backend, account, instance=instance, session=session, cap=cap
            )
        # Aer takes one job at a time, so a large one would hold up the whole class.
        if self.backend != "aer" and experiment.reservoir.n_qubits > QUICK_NOISY_QUBITS:
            raise ValueError(
                f"With device noise, the tab rehearses up to {QUICK_NOISY_QUBITS} qubits. "
                "Choose the ideal simulator, or use qrc hardware run."
            )
        return hardware.plan(experiment, self.backend)


def titles(is_owner: bool, instances: Collection[str]) -> dict[str, str]:
    """The titles of the runs that this visitor may see, by id."""
    runs = hardware.list_runs(owner=is_owner, instances=instances, limit=LISTED_RUNS)
    return {run.id: run.title for run in runs}


def record_file(seen: Snapshot) -> dict[str, str]:
    hardware.write_record(seen.run, file := io.BytesIO())
    return file_message(f"shots-{seen.run.id[:15]}.npz", file.getvalue())


def qasm_file(plan: Plan) -> dict[str, str]:
    name = f"circuit-{plan.setup.backend}"
    texts = hardware.to_qasm(plan.experiment, plan.setup.circuits)
    if "" in texts:
        return file_message(f"{name}.qasm", texts[""].encode())
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for ending, text in texts.items():
            archive.writestr(f"{name}{ending}.qasm", text)
    return file_message(f"{name}.zip", file.getvalue())


def script(request: Request, seen: Snapshot | None) -> str:
    """Python for the plan and for the run on screen. It submits nothing."""
    made = f"SingleJob.of(None, {request.cycles}, {request.task!r}, {request.shots})"
    if request.reservoir:
        settings = f"{request.cycles}, {request.task!r}, {request.realization}"
        made = f"FeedbackLoop.of(qrc.{request.reservoir!r}, {settings})"
    lines = ["from qrc_core import hardware", "", f"experiment = hardware.{made}"]
    account = ", hardware.Account.saved()" * bool(request.ibm)
    lines.append(f"plan = hardware.plan(experiment, {request.backend!r}{account})")
    lines.append('print(plan.facts(), plan.prediction.simulated.mean("repeat").values)')
    if seen:
        lines += ["", "# A stored run opens on the machine that holds its journal."]
        lines.append(f"print(hardware.analyse(hardware.load_run({seen.run.id!r})))")
    return "\n".join(lines) + "\n"
