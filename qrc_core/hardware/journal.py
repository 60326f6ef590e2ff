"""The journal of a run: a header line, then one line of JSON for each thing that happens.

Every line is on disk before the step that depends on it, so a run's whole state can be read back
from the file, by the process that drives it and by any that watch.
"""

import base64
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from qrc_core.checks import Floats
from qrc_core.hardware.experiments import Experiment
from qrc_core.shot_records import Record

FORMAT, VERSION = "qrc-hardware-journal", 1
_probing = threading.Lock()  # two probes at once would take each other for a driver


class HardwareError(ValueError):
    """A run cannot go on. The message names the cause and holds no key."""


@dataclass(frozen=True)
class Setup:
    """Where a run goes and what it was expected to cost."""

    backend: str
    account: str  # "none" for a rehearsal, the machine's "saved" one, or a visitor's "pasted" key
    instance: str  # the CRN
    session: bool
    job_seconds: float
    cap: float
    circuits: str = field(repr=False)  # as transpiled: QPY in base 64


@dataclass
class Pending:
    """The job that has been asked for and not yet collected."""

    unanswered_at: float | None = None  # when a submission that may have made a job went out
    job_id: str | None = None
    doubtful: bool = False  # an earlier submission may yet show up as a second job


class Run:
    """A run as its journal tells it. ``refresh`` reads what has been added since."""

    def __init__(self, path: Path) -> None:
        self.path, self.id = path, path.stem
        with path.open("rb") as file:
            line = file.readline()
        header = _checked_header(line, path)
        with _reading(path):
            self.created: float = header["created"]
            self.experiment = Experiment.from_plain(header["experiment"])
            self.setup = Setup(**header["setup"])
        self.cap, self.bytes_read = self.setup.cap, len(line)
        self.pending = Pending()
        self.job_ids: list[str] = []  # those whose shots are in the record
        self.dropped: set[str] = set()  # those that failed or were cancelled
        self.submission_times: list[float] = []
        self.charges: dict[str, float | None] = {}  # by job or session; None until IBM reports it
        self.open_session: str | None = None
        self.message = "Not started."
        self.ending: str | None = None
        self._bits: list[bytes] = []
        self._means: list[Floats] = []
        self.refresh()

    def refresh(self) -> bool:
        """Whether there was anything new. A line that is still being written is left for later."""
        with self.path.open("rb") as file:
            file.seek(self.bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
        with _reading(self.path):
            for line in lines:
                self._apply(json.loads(line))
                self.bytes_read += len(line)
        return bool(lines)

    def _apply(self, event: dict[str, Any]) -> None:
        self.message = event.get("message", self.message)
        if "charged" in event:
            self.charges[event["charged"]] = event["seconds"]
        match event["event"]:
            case "started":
                self.cap, self.ending = event["cap"], None
            case "ended":
                self.ending = event["state"]
            case "submitting":
                self.pending.doubtful |= self.pending.unanswered_at is not None
                self.pending.unanswered_at = event["time"]
                self.submission_times.append(event["time"])
            case "refused":
                self.pending.unanswered_at = None
            case "submitted":
                self.pending.doubtful |= event["looked_up"]
                self.pending.unanswered_at, self.pending.job_id = None, event["job_id"]
            case "dropped":
                self.dropped.add(event["job_id"])
                if event["job_id"] == self.pending.job_id:
                    self.pending.job_id = None
            case "shots":
                if event["job"] != self.jobs_done or self.is_complete:
                    raise ValueError("shots out of order")
                bits = base64.b64decode(event["bits"], validate=True)
                self._means.append(self._unpack(bits).mean(axis=1))
                self._bits.append(bits)
                self.job_ids.append(event["job_id"])
                self.pending = Pending()
            case "session":
                self.open_session = event["session_id"]

    def _unpack(self, bits: bytes) -> Record:
        experiment = self.experiment
        shape = (experiment.cycles_per_job, experiment.shots, len(experiment.features))
        count = int(np.prod(shape))
        if len(bits) != -(-count // 8):
            raise ValueError("shots of the wrong size")
        ones = np.unpackbits(np.frombuffer(bits, np.uint8), count=count).view(np.int8)
        return (1 - 2 * ones).reshape(shape)

    def record(self) -> Record:
        """The shots so far as ±1, with shape (cycles, shots, features)."""
        none = np.empty((0, self.experiment.shots, len(self.experiment.features)), np.int8)
        return np.concatenate([none, *map(self._unpack, self._bits)])

    @property
    def z(self) -> Floats:
        """The measured averages so far, (cycles, features)."""
        return np.concatenate([np.empty((0, len(self.experiment.features))), *self._means])

    @property
    def inputs(self) -> Floats:
        return self.experiment.inputs[: self.cycles_done]

    @property
    def target(self) -> Floats:
        """A label for each measured cycle, as ``compare_readouts`` takes it."""
        return self.experiment.target[: self.cycles_done]

    @property
    def jobs_done(self) -> int:
        return len(self._bits)

    @property
    def cycles_done(self) -> int:
        return self.jobs_done * self.experiment.cycles_per_job

    @property
    def is_complete(self) -> bool:
        return self.jobs_done == self.experiment.jobs

    @property
    def is_rehearsal(self) -> bool:
        return self.setup.account == "none"

    @property
    def used_seconds(self) -> float:
        """IBM's charges. The estimate stands in for one that IBM has not reported yet."""
        return sum(self.setup.job_seconds if s is None else s for s in self.charges.values())

    @property
    def next_job_seconds(self) -> float:
        """The estimate, or what the jobs so far have cost if that is more."""
        wasted = sum(self.charges.get(job_id) or 0 for job_id in self.dropped)
        mean = (self.used_seconds - wasted) / self.jobs_done if self.jobs_done else 0
        return max(self.setup.job_seconds, mean)

    @property
    def has_loose_ends(self) -> bool:
        """Whether a job or a session may be live at IBM."""
        return bool(self.pending.job_id or self.pending.unanswered_at or self.open_session)

    @property
    def state(self) -> str:
        """One of "running", "finished", "stopped", "failed" and "interrupted"."""
        if self.ending is None and is_driven(self.path):
            return "running"
        if self.ending is None:
            self.refresh()  # the driver may have ended since the last look
        return self.ending or "interrupted"

    @property
    def status(self) -> str:
        """The last message, then the progress and the usage that it does not state."""
        text = self.message.removeprefix("Stopped.")
        if not text.endswith("measured."):
            text += f" {self.cycles_done:,} of {self.experiment.cycles:,} cycles measured."
        if not self.is_rehearsal:
            text += f" Usage {self.used_seconds:,.0f} s of {self.cap:,.0f} s."
        return text.strip()

    @property
    def title(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.created))
        cycles = f"{self.cycles_done:,} of {self.experiment.cycles:,} cycles"
        return f"{when}, {self.setup.backend}, {self.experiment.task}, {cycles}"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"The journal {path.name} is damaged: {error!r}") from error


def _checked_header(line: bytes, path: Path) -> dict[str, Any]:
    try:
        header = json.loads(line)
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError(f"{path.name} is not the journal of a qrc hardware run.")
    if header.get("version") != VERSION:
        raise ValueError(
            f"{path.name} has journal version {header.get('version')!r}, and this qrc-explorer "
            f"reads version {VERSION}. Upgrade qrc-explorer."
        )
    return header


def as_line(content: dict[str, Any]) -> bytes:
    return json.dumps(content, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _lock(path: Path) -> FileLock:
    """The system frees it when its process dies, however that happens."""
    return FileLock(path.with_suffix(".lock"))


def is_driven(path: Path) -> bool:
    if path in Journal.held:
        return True
    try:
        with _probing, _lock(path).acquire(timeout=0):
            return False
    except Timeout:
        return True


class Journal:
    """The one writer of a run, which ``writing`` hands out."""

    held: set[Path] = set()  # noqa: RUF012  by this process

    def __init__(self, path: Path, progress: Callable[[Run], None] | None) -> None:
        self.run, self._progress = Run(path), progress

    def write(self, event: str, **details: Any) -> None:
        self.run.refresh()
        with self.run.path.open("rb+") as file:
            file.truncate(file.seek(self.run.bytes_read))  # drops half a line that a kill left
            file.write(as_line({"event": event, "time": time.time(), **details}))
            file.flush()
            os.fsync(file.fileno())
        self.run.refresh()
        if self._progress:
            self._progress(self.run)

    def say(self, message: str) -> None:
        """Tell those who watch what the run is waiting for."""
        if message != self.run.message:
            self.write("status", message=message)

    def write_shots(self, job_id: str, bits: Any, **details: Any) -> None:
        """``bits`` is (cycle, shot, feature), true where the qubit read 1."""
        run = self.run
        packed = base64.b64encode(np.packbits(bits).tobytes()).decode()
        done = f"{run.cycles_done + len(bits):,} of {run.experiment.cycles:,} cycles measured."
        self.write("shots", job=run.jobs_done, job_id=job_id, message=done, bits=packed, **details)


@contextmanager
def writing(path: Path, progress: Callable[[Run], None] | None = None) -> Iterator[Journal]:
    busy = HardwareError(f"Run {path.stem} is already being driven, here or by another process.")
    if path in Journal.held:
        raise busy
    try:
        lock = _lock(path).acquire(timeout=0.5)  # long enough to outlast a watcher's probe
    except Timeout:
        raise busy from None
    with lock:
        Journal.held.add(path)
        try:
            yield Journal(path, progress)
        finally:
            Journal.held.discard(path)
