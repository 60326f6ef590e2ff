"""What a run will cost and what it should show, worked out before anything is submitted."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import xarray as xr

from qrc_core import checks
from qrc_core.capacity import RecallTask
from qrc_core.hardware.analysis import predict
from qrc_core.hardware.experiments import (
    DEFAULT_BACKEND,
    FEWEST_SCORED,
    Experiment,
    FeedbackLoop,
    is_rehearsal,
)
from qrc_core.hardware.journal import HardwareError, Run, Setup
from qrc_core.hardware.pacing import SUBMISSIONS_A_WINDOW
from qrc_core.hardware.shelf import new_run
from qrc_core.reservoir import MAX_QUBITS, Reservoir
from qrc_core.split import Split

if TYPE_CHECKING:
    from qiskit.providers import BackendV2

    from qrc_core.hardware.account import Account, Allowance, Device, Instance
    from qrc_core.hardware.transpiling import CircuitSize

JOB_OVERHEAD = 2.0  # seconds that IBM charges for loading a job
HERON_DELAY = 250e-6  # between shots, assumed where there is no backend to ask
SUBMISSION_SECONDS = 60 / SUBMISSIONS_A_WINDOW
PROBE = Split(50, 300, 300)
FAINT = 0.1  # an R² or a fidelity below this is taken for noise
QUICK_NOISY_QUBITS = 10  # a density matrix takes four times as long with each qubit


@dataclass(frozen=True)
class Destination:
    """Where on IBM Quantum a run goes."""

    instance: Instance
    device: Device
    allowance: Allowance


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    setup: Setup
    size: CircuitSize
    destination: Destination | None  # None for a rehearsal
    prediction: xr.Dataset  # of ``predict``
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def seconds(self) -> float:
        """The estimated usage. For a rehearsal, what the device would charge."""
        return self.experiment.jobs * self.setup.job_seconds

    def facts(self) -> dict[str, str]:
        """The plan in words, for a table."""
        experiment, size, where = self.experiment, self.size, self.destination
        jobs = f"{experiment.jobs:,} of {experiment.executions:,} shots"
        facts = {"Backend": f"{self.setup.backend}, a rehearsal on Aer"}
        usage = f"none; about {self.seconds:,.0f} s on a device, of the Open plan's 600 s"
        if where:
            facts["Backend"] = f"{where.device.name}, {where.device.queue_length:,} jobs queued"
            facts["Instance"] = f"{where.instance.name}, {where.instance.plan} plan"
            facts["Allowance"] = str(where.allowance)
            jobs += " in a session" if self.setup.session else " in job mode"
            usage = f"about {self.seconds:,.0f} s, capped at {self.setup.cap:,.0f} s"
        circuit = f"{len(size.qubits)} qubits, {size.two_qubit_gates:,} two-qubit gates"
        facts["Circuit"] = f"{circuit}, depth {size.depth:,}"
        if size.seconds:
            facts["Circuit"] += f", {size.seconds * 1e6:.1f} µs, gate fidelity {size.fidelity:.2f}"
        facts |= {"Jobs": jobs, "Usage": usage}
        if where and experiment.jobs > SUBMISSIONS_A_WINDOW:
            minutes = math.ceil(experiment.jobs / SUBMISSIONS_A_WINDOW)
            facts["Takes"] = f"about {minutes:,} min, plus the queue"
        return facts

    @property
    def question(self) -> str:
        """What a person confirms before anything is submitted."""
        jobs = self.experiment.jobs
        return (
            f"Submit {jobs:,} job{'s' * (jobs > 1)} to {self.setup.backend} for about "
            f"{self.seconds:,.0f} s of usage, capped at {self.setup.cap:,.0f} s?"
        )

    def accept(self, *, confirmed: bool = False) -> Run:
        """Open the journal, ready for ``drive``. A run on IBM needs its estimate ``confirmed``."""
        if self.destination and confirmed is not True:
            raise HardwareError(
                f"This run uses about {self.seconds:,.0f} s on {self.setup.backend}. "
                "Nothing is submitted until that is confirmed."
            )
        if self.destination and not self.destination.allowance.covers(self.setup.job_seconds):
            raise HardwareError(
                f"The instance's allowance does not cover one job ({self.destination.allowance})."
            )
        return new_run(self.experiment, self.setup)


def _recall(reservoir: Reservoir, realization: int) -> list[float]:
    """R² of the present input and of the first one fed back, on a run long enough to tell."""
    inputs, delay = reservoir.random_input(PROBE.cycles, realization), reservoir.delays[0]
    task = RecallTask(inputs, PROBE, min(delay, PROBE.warmup))
    r2 = task.score(reservoir.run(inputs, realization=realization))
    return [r2[0], r2[delay] if delay < len(r2) else math.nan]


def _noise_warnings(experiment: Experiment) -> list[str]:
    if not isinstance(experiment, FeedbackLoop):
        return []
    reservoir, shots = experiment.reservoir, f"{experiment.shots:,} shots"
    present, past = _recall(reservoir, experiment.realization)
    if present >= FAINT:
        forgets = (
            f"With {shots} this reservoir sees the present input but hardly remembers earlier ones "
            f"(R² = {past:.2f} at delay {reservoir.delays[0]}). The preset does remember."
        )
        return [forgets] if past < FAINT else []
    if (
        reservoir.a_in
        and _recall(replace(reservoir, shots=None), experiment.realization)[0] < FAINT
    ):
        cause = f"at a_fb = {reservoir.a_fb:g} the feedback drowns the input at any shot count"
    else:
        cause = f"a_in = {reservoir.a_in:g} moves ⟨Z⟩ less than the noise of {shots} does"
    return [f"This run can only give noise: {cause}. The preset shows memory."]


def _destination(account: Account, instance_name: str | None, backend: str | None) -> Destination:
    instance = account.instance(instance_name)
    devices = account.devices(instance.crn)
    matches = [device for device in devices if backend in (None, device.name)]
    if not matches:
        names = ", ".join(device.name for device in devices)
        raise HardwareError(f"The instance {instance.name} has no {backend}. It has: {names}.")
    return Destination(instance, matches[0], account.allowance(instance.crn))


def _cost_warnings(where: Destination, seconds: float, cap: float) -> list[str]:
    warnings = {
        f"The allowance ({where.allowance}) will run out and stop this run.": (
            not where.allowance.covers(seconds)
        ),
        f"The cap of {cap:,.0f} s will stop this run before its end.": cap < seconds,
        f"{where.instance.name} is not a free instance: IBM may bill this usage.": (
            not where.instance.is_free
        ),
        f"{where.device.name} is {where.device.status}, so jobs will wait.": (
            where.device.status != "online"
        ),
    }
    return [warning for warning, applies in warnings.items() if applies]


def plan(
    experiment: Experiment,
    backend: str | None = DEFAULT_BACKEND,
    account: Account | None = None,
    *,
    instance: str | None = None,
    session: bool = False,
    cap: float | None = None,
) -> Plan:
    """Transpile and check an experiment, and estimate its usage and its result. Submits nothing.

    Args:
        backend: "aer" or a fake device such as "fake_fez" to rehearse; otherwise one of the
            account's devices, or None for the least busy.
        instance: a name or a CRN. By default the one saved with the account, or a free one.
        session: hold the device between jobs. For paid plans, and charged by the wall clock.
        cap: seconds of usage at which the run stops. By default 25% and 5 s above the estimate.
    """
    from qrc_core.hardware import transpiling

    if not isinstance(experiment, Experiment):
        checks.refuse("experiment", "a FeedbackLoop or a SingleJob", experiment)
    cap = cap if cap is None else checks.number("cap", cap, 0)
    device: BackendV2 | None
    if backend and is_rehearsal(backend):
        from qrc_core.hardware.rehearsal import fake_backend

        where, device, session = None, fake_backend(backend), False
    elif account is None:
        raise HardwareError("A run on IBM Quantum needs an account. Rehearse on aer or fake_fez.")
    else:
        where = _destination(account, instance, backend)
        if session and where.instance.is_free:
            raise HardwareError(f"The {where.instance.plan} plan has no sessions. Use job mode.")
        backend = where.device.name
        device = account.backend(where.instance.crn, backend)
    circuits = transpiling.transpile(experiment, device)
    if device:
        transpiling.validate(circuits, device, experiment.shots)
    size = transpiling.size_of(circuits, device)
    if device and not where and len(size.qubits) > MAX_QUBITS:
        checks.refuse("the qubits of a noisy rehearsal", f"at most {MAX_QUBITS}", len(size.qubits))
    delay = getattr(device.configuration(), "default_rep_delay", None) if device else None
    job_seconds = JOB_OVERHEAD + ((delay or HERON_DELAY) + size.seconds) * experiment.executions
    if session and experiment.jobs > 1:
        job_seconds = max(job_seconds, SUBMISSION_SECONDS)
    seconds = experiment.jobs * job_seconds
    cap = math.ceil(1.25 * seconds + 5) if cap is None else cap

    notes, warnings = [], _noise_warnings(experiment)
    if isinstance(experiment, FeedbackLoop) and experiment.was_haar:
        notes.append(
            f"Devices get the layered U_res, here with {experiment.reservoir.layers} layers: "
            "a Haar one needs about 160 two-qubit gates at N = 4 and 3,000 at N = 6."
        )
    if session:
        notes.append("A session is charged by the wall clock, also between jobs.")
    if device and not where and len(size.qubits) > QUICK_NOISY_QUBITS:
        notes.append("With device noise, this many qubits take seconds a cycle. aer stays quick.")
    prediction = predict(experiment)
    if prediction.attrs.get("metric") == "nrmse" and prediction.simulated.mean("repeat").min() >= 1:
        warnings.append(
            "Even in simulation this forecast is no better than the target's mean (NRMSE above 1). "
            "Use more cycles or shots."
        )
    if size.fidelity < FAINT:
        warnings.append(
            f"This run can only give noise: a shot passes all gates with a chance of "
            f"{size.fidelity:.1%}. Use fewer layers, delays or qubits."
        )
    if experiment.cycles < FEWEST_SCORED:
        warnings.append(f"Fewer than {FEWEST_SCORED} cycles are recorded but not scored.")
    if where:
        warnings += _cost_warnings(where, seconds, cap)
    kind, crn = (account.kind, where.instance.crn) if account and where else ("none", "")
    setup = Setup(backend, kind, crn, session, job_seconds, cap, transpiling.to_text(circuits))
    return Plan(experiment, setup, size, where, prediction, tuple(notes), tuple(warnings))
