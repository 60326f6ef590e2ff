"""What a run has cost, the cap on it, and the session that a paid plan may open."""

import math
from contextlib import suppress
from typing import Any

from qiskit_ibm_runtime import IBMBackend, Session

from qrc_core.checkpoints import Stopped
from qrc_core.hardware.account import Account, Refusal
from qrc_core.hardware.journal import HardwareError, Journal

UNREPORTED_AT_ONCE = 3


class Billing:
    """In job mode IBM charges each job. In a session it charges the wall clock instead."""

    def __init__(self, journal: Journal, account: Account) -> None:
        self._journal, self._run, self._account = journal, journal.run, account
        crn = self._run.setup.instance
        self._client = account.service(crn)._get_api_client(crn)
        self._session: Session | None = None

    def charge(self, job_id: str) -> dict[str, Any]:
        """What a job that has ended adds to its line in the journal. ``update`` fills it in."""
        return {} if self._run.setup.session else {"charged": job_id, "seconds": None}

    def update(self) -> None:
        """Read what IBM has reported by now. It may report a job some time after its end."""
        run = self._run
        with suppress(Refusal), self._account.asking("read the usage"):
            if session_id := run.open_session:
                seconds = self._client.session_details(session_id).get("elapsed_time")
                if seconds is None:
                    earlier = sum(s or 0 for name, s in run.charges.items() if name != session_id)
                    seconds = max(run.jobs_done * run.setup.job_seconds - earlier, 0)
                self._journal.write("usage", charged=session_id, seconds=seconds)
            unreported = [job_id for job_id, seconds in run.charges.items() if seconds is None]
            for job_id in unreported[:UNREPORTED_AT_ONCE]:
                usage = self._client.job_metadata(job_id).get("usage", {})
                seconds = usage.get("qpu_charge_time_seconds")
                if usage.get("status", "pending") != "pending" and seconds is not None:
                    self._journal.write("usage", charged=job_id, seconds=seconds)

    def seconds_for_next_job(self) -> float:
        """What is left under the cap. Raises unless another job fits it and the allowance."""
        self.update()
        run = self._run
        left = run.cap - run.used_seconds
        if left < run.next_job_seconds - 1e-9:
            raise Stopped(
                f"The usage cap stopped the run: {run.used_seconds:,.1f} s of {run.cap:,.0f} s are "
                f"used, and the next job needs about {run.next_job_seconds:,.1f} s. "
                "Resume with a higher cap to go on."
            )
        allowance = self._account.allowance(run.setup.instance)
        if not allowance.covers(run.next_job_seconds):
            raise HardwareError(
                f"The instance's allowance does not cover another job ({allowance}). "
                "Resume when it has been renewed."
            )
        return left

    def mode(self, backend: IBMBackend) -> IBMBackend | Session:
        """Where the next job goes. IBM itself ends a session at the cap, even after a kill."""
        run = self._run
        if not run.setup.session:
            return backend
        if self._session is None:
            self.close_session()  # one that a killed process left open
            self._session = Session(backend, max_time=math.ceil(run.cap - run.used_seconds))
            self._journal.write("session", session_id=self._session.session_id)
        return self._session

    def close_session(self) -> None:
        if session_id := self._run.open_session:
            self._client.close_session(session_id)
            self.update()
            self._journal.write("session", session_id=None)
