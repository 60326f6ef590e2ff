"""Runs that outlive their page, and a page's window on one of them."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import param
import xarray as xr
from panel.custom import JSComponent

from dashboard.components import component_source
from qrc_core import hardware
from qrc_core.hardware.analysis import predict
from qrc_core.hardware.driver import require_account
from qrc_core.hardware.journal import is_driven
from qrc_core.hardware.pacing import stop_flag

if TYPE_CHECKING:
    from dashboard.session import Session
    from qrc_core.hardware import Account, Run

MAX_REHEARSALS = 40  # at once: a class's worth
REHEARSAL_SECONDS = 6  # at least, so that there is something to watch
LOOK_SECONDS = 0.4
_log = logging.getLogger(__name__)
_threads: dict[str, threading.Thread] = {}


def _in_background(run: Run, work: Callable[[Run], object]) -> None:
    """The thread holds the account, and lets go of it when the run ends."""
    if run.is_rehearsal and len(_threads) >= MAX_REHEARSALS:
        raise ValueError(f"{MAX_REHEARSALS} runs are under way on this server. Try again shortly.")
    if run.id in _threads:
        return

    def carry_on() -> None:
        try:
            work(hardware.load_run(run.id))
        except hardware.HardwareError as error:  # the journal has told the page
            _log.info("Run %s ended: %s", run.id, error)
        finally:
            del _threads[run.id]

    _threads[run.id] = threading.Thread(target=carry_on, daemon=True)
    _threads[run.id].start()


def launch(run: Run, account: Account | None, cap: float | None = None) -> None:
    require_account(run, account)
    pause = min(REHEARSAL_SECONDS / run.experiment.jobs, 0.1) * run.is_rehearsal
    account = None if run.is_rehearsal else account
    _in_background(run, lambda own: hardware.drive(own, account, cap=cap, pause=pause))


def halt(snapshot: Snapshot, account: Account | None) -> None:
    if is_driven(snapshot.run.path):
        stop_flag(snapshot.run.path).touch()
        return
    require_account(snapshot.run, account)
    _in_background(snapshot.run, lambda own: hardware.stop(own, account))


@dataclass(frozen=True, eq=False)
class Snapshot:
    run: Run
    state: str
    data: xr.Dataset  # of ``analyse``
    scores: xr.Dataset  # while the run lasts, only those of simulation
    size: int  # of the journal


def _look(run_id: str, is_owner: bool, last: Snapshot | None) -> Snapshot:
    is_ours = run_id in _threads  # asked first: the journal's last line comes before this ends
    run = hardware.load_run(run_id, owner=is_owner)
    state = "running" if is_ours else run.state
    size = run.bytes_read if state == "running" else run.path.stat().st_size
    if state != "running":
        data = hardware.analyse(run)
        scores = data if run.cycles_done else predict(run.experiment)
    elif last and last.state == state:
        is_same = last.run.cycles_done == run.cycles_done
        data, scores = last.data if is_same else hardware.analyse(run, scores=False), last.scores
    else:
        data, scores = hardware.analyse(run, scores=False), predict(run.experiment)
    return Snapshot(run, state, data, scores, size)


class Window:
    """Follows one run's journal while the tab is open, whichever process writes it."""

    def __init__(self, session: Session) -> None:
        self._session, self._job = session, session.new_job(_look)
        self._wanted, self._is_ticking = ("", False), False

    @property
    def snapshot(self) -> Snapshot | None:
        return self._job.value

    @property
    def error(self) -> str:
        return self._job.error

    def show(self, run_id: str, is_owner: bool) -> None:
        if (run_id, is_owner) != self._wanted:
            self._wanted = run_id, is_owner
            self._job.stop()
            self._job.value, self._job.error = None, ""
            if run_id:
                self._job.start(run_id, is_owner, None)
        if run_id and not self._is_ticking:
            self._is_ticking = True
            self._session.post(self._tick, LOOK_SECONDS)

    def _tick(self) -> None:
        self._is_ticking = False
        if self._session.state.tab != "hardware":
            return
        if (last := self.snapshot) and not self._job.running and self._has_moved(last):
            self._job.start(*self._wanted, last)
        self.show(*self._wanted)

    @staticmethod
    def _has_moved(last: Snapshot) -> bool:
        run = last.run
        if not run.path.exists():
            return False
        is_running = run.id in _threads or (last.state == "running" and is_driven(run.path))
        return is_running != (last.state == "running") or run.path.stat().st_size != last.size

    def close(self) -> None:
        self._job.stop()


class RunPicker(JSComponent):
    """Titles change as runs go on, which a Material select, knowing values by label, mishandles."""

    titles = param.Dict({}, doc="By id.")
    chosen = param.String()

    _esm, _stylesheets = component_source("runs")

    def __init__(self, field: param.Parameter) -> None:
        super().__init__(margin=0, styles={"flex": "0 1 390px"})
        self._field = field

    def show(self, titles: dict[str, str] | None, chosen: str, seen: Snapshot | None) -> None:
        latest = {seen.run.id: seen.run.title} if seen else {}
        self.param.update(titles=(titles or {}) | latest, chosen=chosen)

    def _handle_msg(self, run_id: str) -> None:
        setattr(self._field.owner, self._field.name, run_id)
