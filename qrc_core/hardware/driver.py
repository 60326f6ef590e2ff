"""The loop that carries a journaled run to its end, the same for a device and for a rehearsal."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from qrc_core import checks
from qrc_core.checkpoints import Stopped
from qrc_core.checks import Floats
from qrc_core.hardware import pacing
from qrc_core.hardware.journal import HardwareError, Journal, Run, is_driven, writing

if TYPE_CHECKING:
    from qrc_core.hardware.account import Account


class Device(Protocol):
    def measure(self, angles: Floats) -> None:
        """Put the next job's shots into the journal."""

    def cancel(self) -> None:
        """Leave no job waiting."""

    def close(self) -> None: ...


def _device(journal: Journal, account: Account | None) -> Device:
    if journal.run.is_rehearsal:
        from qrc_core.hardware.rehearsal import Rehearsal

        return Rehearsal(journal)
    from qrc_core.hardware.submitting import IbmDevice

    assert account
    return IbmDevice(journal, account)


def require_account(run: Run, account: Account | None) -> None:
    if not run.is_rehearsal and run.setup.instance not in (account.crns if account else ()):
        raise HardwareError(f"Run {run.id} needs the account that it was started with.")


def drive(
    run: Run,
    account: Account | None = None,
    *,
    cap: float | None = None,
    pause: float = 0.0,
    progress: Callable[[Run], None] | None = None,
) -> Run:
    """Start or resume a run, and return it when it has finished or has been stopped.

    A job that is already in flight is collected first. ``stop``, Ctrl-C and the usage cap stop the
    run and cancel its pending job. Any other end raises ``HardwareError``, and can be resumed too.

    Args:
        account: the one that the run was planned with. A rehearsal needs none.
        cap: a new usage cap for the whole run, in seconds.
        pause: seconds between jobs, so that a quick rehearsal can be watched.
        progress: called with the run after each line that its journal gains.
    """
    run.refresh()
    if run.ending == "finished":
        return run
    require_account(run, account)
    cap = cap if cap is None else checks.number("cap", cap, 0)
    flag = pacing.stop_flag(run.path)

    def loop(journal: Journal, device: Device) -> None:
        while not journal.run.is_complete:
            pacing.wait(pause, flag)
            with np.errstate(over="ignore"):
                angles = run.experiment.next_angles(journal.run.z)
            if not np.isfinite(angles).all():
                raise HardwareError("An angle is not finite. Use a smaller a_in or a_fb.")
            device.measure(angles)

    return _work(run, account, loop, cap, progress)


def stop(run: Run, account: Account | None = None) -> None:
    """Ask whichever process drives the run to stop. If none does, cancel the job that was left."""

    def stop_at_once(journal: Journal, device: Device) -> None:
        raise Stopped

    if is_driven(run.path):
        pacing.stop_flag(run.path).touch()
        return
    run.refresh()
    if run.has_loose_ends:
        require_account(run, account)
        _work(run, account, stop_at_once, None, None)


def _work(
    run: Run,
    account: Account | None,
    task: Callable[[Journal, Device], None],
    cap: float | None,
    progress: Callable[[Run], None] | None,
) -> Run:
    with writing(run.path, progress) as journal:
        if journal.run.ending == "finished":
            return journal.run
        pacing.stop_flag(run.path).unlink(missing_ok=True)
        journal.write("started", cap=journal.run.cap if cap is None else cap, message="Starting.")
        device, state, problems = None, "stopped", []
        try:
            device = _device(journal, account)
            try:
                task(journal, device)
            except (Stopped, KeyboardInterrupt) as reason:
                problems.append(str(reason) or "Stopped.")
                journal.say("Stopping.")
                device.cancel()
        except Exception as error:
            state = "failed"
            problems.append(str(error) if isinstance(error, ValueError | OSError) else repr(error))
        try:
            if device:
                device.close()
        except HardwareError as error:
            state = "failed"
            problems.append(str(error))
        run = journal.run
        if run.is_complete and state != "failed":
            state, problems = "finished", [f"All {run.cycles_done:,} cycles are measured."]
        if run.pending.job_id or (state == "failed" and run.pending.unanswered_at):
            problems.append("A job may still be live at IBM: resume collects it, stop cancels it.")
        journal.write("ended", state=state, message=" ".join(problems))
        pacing.stop_flag(run.path).unlink(missing_ok=True)
    if state == "failed":
        raise HardwareError(run.message)
    return run
