"""Jobs on an IBM device, each paid for once.

A job's tag goes into the journal before the job goes out. Whenever it is unclear whether IBM
took a submission, the tag is looked up before anything is sent again.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from qiskit_ibm_runtime import RuntimeJobV2, Sampler

from qrc_core.checks import Floats
from qrc_core.hardware import pacing
from qrc_core.hardware.account import Account, Refusal
from qrc_core.hardware.billing import Billing
from qrc_core.hardware.journal import HardwareError, Journal
from qrc_core.hardware.transpiling import bits_of, from_text, validate

T = TypeVar("T")
FINAL = ("DONE", "ERROR", "CANCELLED")
WORTH = {"DONE": 3, "RUNNING": 2, "ERROR": 0, "CANCELLED": 0}  # any other status counts 1
MOST_UNANSWERED = 3
LONGEST_JOB = 3 * 3600  # IBM's limit


class IbmDevice:
    def __init__(self, journal: Journal, account: Account) -> None:
        self._journal, self._run, self._account = journal, journal.run, account
        self._pace = pacing.PACE
        self._flag: Path | None = pacing.stop_flag(self._run.path)  # None while winding down
        self._service = account.service(self._run.setup.instance)
        self._billing = Billing(journal, account)
        self._circuits = from_text(self._run.setup.circuits)
        self._backend = None

    @property
    def _tags(self) -> list[str]:
        return [f"qrc-{self._run.id}", f"qrc-{self._run.id}-{self._run.jobs_done}"]

    def measure(self, angles: Floats) -> None:
        """Put the next job's shots into the journal, by collecting it or else by submitting it."""
        job = self._in_flight() or self._submit(angles)
        unknown_since = math.inf
        while (status := self._status(job)) not in FINAL:
            if status in ("QUEUED", "RUNNING"):
                unknown_since, word = math.inf, status.lower()
            else:
                unknown_since = min(unknown_since, time.monotonic())
                word = f"in the unknown status {status[:40]!r}"
            if time.monotonic() - unknown_since > self._pace.patience:
                raise HardwareError(f"Job {job.job_id()} stays {word}.")
            self._journal.say(f"Job {job.job_id()} is {word}.")
            pacing.wait(self._pace.poll, self._flag)
            if self._run.pending.doubtful:
                job = self._look_up() or job
        if status != "DONE":
            reason = self._ask("read why the job ended", job.error_message)
            self._drop(job)
            ending = f"failed: {reason}" if status == "ERROR" else "was cancelled at IBM"
            raise HardwareError(self._account.safe(f"Job {job.job_id()} {ending}") + ".")
        self._collect(job)

    def cancel(self) -> None:
        """Leave no job waiting. One that has run or is about to finish is paid for, and is kept."""
        self._flag = None
        if not (job := self._in_flight()):
            return
        end = time.monotonic() + self._pace.finishing
        while self._status(job) == "RUNNING" and time.monotonic() < end:
            pacing.wait(min(self._pace.poll, 1.0), None)
        if self._cancel(job) == "DONE":
            self._collect(job)
        else:
            self._drop(job)

    def close(self) -> None:
        """End the session, cancel any twin that was listed late, and read the last charges."""
        self._flag = None
        self._ask("close the session", self._billing.close_session)
        with suppress(Refusal):
            for job in self._tagged(self._tags[0], pending=True):
                is_adoptable = self._tags[1] in job.tags and not self._run.pending.job_id
                if not is_adoptable and job.job_id() != self._run.pending.job_id:
                    self._cancel(job)
                    self._drop(job)
        self._billing.update()

    def _ask(self, doing: str, request: Callable[[], T]) -> T:
        """Make a request that is safe to repeat, and sit out an outage."""
        end = time.monotonic() + (self._pace.patience if self._flag else self._pace.finishing)
        for attempt in count():
            try:
                with self._account.asking(doing):
                    return request()
            except Refusal as refusal:
                if not refusal.is_passing or time.monotonic() > end:
                    raise
                self._journal.say(f"{refusal} Trying again.")
            pacing.wait(self._pace.poll * min(attempt + 1, 15), self._flag)
        raise AssertionError

    def _status(self, job: RuntimeJobV2) -> str:
        return self._ask(f"read the status of job {job.job_id()}", job.status)

    def _in_flight(self) -> RuntimeJobV2 | None:
        pending = self._run.pending
        if job_id := pending.job_id:
            try:
                return self._ask(f"find job {job_id}", lambda: self._service.job(job_id))
            except Refusal as refusal:
                if refusal.status != 404:
                    raise
                self._journal.write("dropped", job_id=job_id, **self._billing.charge(job_id))
                raise HardwareError(f"IBM no longer has job {job_id}.") from None
        if pending.unanswered_at is None:
            return self._look_up() if pending.doubtful else None
        end = time.monotonic() + self._pace.listing
        while not (job := self._look_up()) and time.monotonic() < end:
            self._journal.say("Checking whether IBM took the last submission.")
            pacing.wait(self._pace.poll, self._flag)
        return job

    def _tagged(self, tag: str, pending: bool | None = None) -> list[RuntimeJobV2]:
        jobs = self._ask(
            "look the job up", lambda: self._service.jobs(50, job_tags=[tag], pending=pending)
        )
        # The tags are checked again: nothing may be cancelled on the word of a filter alone.
        return [j for j in jobs if tag in (j.tags or ()) and j.job_id() not in self._run.dropped]

    def _look_up(self) -> RuntimeJobV2 | None:
        """Keep the cycle's most advanced job, and cancel any others."""
        known = self._run.pending.job_id
        jobs = self._tagged(self._tags[1])
        if known and known not in [job.job_id() for job in jobs]:
            jobs.append(self._ask(f"find job {known}", lambda: self._service.job(known)))
        jobs.sort(key=lambda job: (WORTH.get(self._status(job), 1), job.job_id() == known))
        if not jobs:
            return None
        *twins, best = jobs
        if best.job_id() != known:
            self._journal.write("submitted", job_id=best.job_id(), looked_up=True)
        for twin in twins:
            self._cancel(twin)
            self._drop(twin)
        return best

    def _submit(self, angles: Floats) -> RuntimeJobV2:
        setup, shots = self._run.setup, self._run.experiment.shots
        if self._backend is None:
            backend = self._ask(
                "load the backend", lambda: self._account.backend(setup.instance, setup.backend)
            )
            validate(self._circuits, backend, shots)
            self._backend = backend
        end, unanswered = time.monotonic() + self._pace.patience, 0
        for attempt in count(1):
            self._keep_to_rate()
            left = self._ask("check the allowance", self._billing.seconds_for_next_job)
            mode = self._ask("open a session", lambda: self._billing.mode(self._backend))
            options = {"environment": {"job_tags": self._tags}}
            sampler = Sampler(mode, options=options)
            sampler.options.max_execution_time = min(math.ceil(left), LONGEST_JOB)
            pacing.wait(0, self._flag)
            self._journal.write("submitting", tag=self._tags[1], angles=angles.tolist())
            try:
                with self._account.asking("submit the job"):
                    job = sampler.run(
                        [(circuit, angles) for circuit in self._circuits], shots=shots
                    )
            except Refusal as refusal:
                if refusal.status and 400 <= refusal.status < 500 and refusal.status != 408:
                    self._journal.write("refused", message=str(refusal))
                else:
                    unanswered += 1
                    self._journal.say(str(refusal))
                    if found := self._in_flight():
                        return found
                if (
                    not refusal.is_passing
                    or unanswered == MOST_UNANSWERED
                    or time.monotonic() > end
                ):
                    raise
                if refusal.status == 429:
                    pause = self._pace.window * min(attempt / pacing.SUBMISSIONS_A_WINDOW, 1)
                    pacing.wait(pause, self._flag)
                if self._run.pending.doubtful and (found := self._look_up()):
                    return found
            else:
                message = f"Job {job.job_id()} is submitted."
                self._journal.write(
                    "submitted", job_id=job.job_id(), looked_up=False, message=message
                )
                return job
        raise AssertionError

    def _keep_to_rate(self) -> None:
        recent = self._run.submission_times[-pacing.SUBMISSIONS_A_WINDOW :]
        if len(recent) == pacing.SUBMISSIONS_A_WINDOW:
            pause = min(recent[0] + self._pace.window - time.time(), self._pace.window)
            if pause > 0:
                self._journal.say("Waiting: IBM takes five submissions a minute.")
                pacing.wait(pause, self._flag)

    def _collect(self, job: RuntimeJobV2) -> None:
        if self._run.pending.doubtful:
            job = self._look_up() or job
        experiment, job_id = self._run.experiment, job.job_id()
        bits = self._ask(f"fetch the result of job {job_id}", lambda: bits_of(job.result()))
        expected = (experiment.cycles_per_job, experiment.shots, len(experiment.features))
        if bits.shape != expected:
            self._drop(job)
            raise HardwareError(
                f"Job {job_id} returned shots of shape {bits.shape}, not {expected}."
            )
        self._journal.write_shots(job_id, bits, **self._billing.charge(job_id))

    def _cancel(self, job: RuntimeJobV2) -> str:
        """Returns the job's last status. IBM answers 409 if it ended first."""
        if self._status(job) not in FINAL:
            try:
                self._ask(f"cancel job {job.job_id()}", job.cancel)
            except Refusal as refusal:
                if refusal.status != 409 or self._status(job) not in FINAL:
                    raise
        return self._status(job)

    def _drop(self, job: RuntimeJobV2) -> None:
        self._journal.write("dropped", job_id=job.job_id(), **self._billing.charge(job.job_id()))
