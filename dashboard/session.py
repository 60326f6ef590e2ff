"""One visitor's page: the state, the open tab, and the work under way for it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

import panel as pn
import param
from panel.io.state import set_curdoc

from dashboard import warmup
from dashboard.jobs import Job
from dashboard.state import State
from dashboard.views.base import View

PROGRESS_SECONDS = 0.5


def new_view(tab: str, session: "Session") -> View:
    return getattr(import_module(f"dashboard.views.{tab}"), f"{tab.title()}View")(session)


class Session(param.Parameterized):
    activity = param.Dict({}, doc="What the header shows about the work under way.")
    outbox = param.Dict({}, doc="The latest one-off message for the browser.")

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.after_sync: Callable[[], None] = lambda: None
        self.views: dict[str, View] = {}
        self._document, self._loop = pn.state.curdoc, asyncio.get_running_loop()
        self._syncing = self._again = self._ticking = self._stopped = self._closed = False
        # Panel drops changes made while the browser is still drawing the page, so they wait here.
        self._early: list[Callable[[], None]] | None = []
        self._saving = self.new_job(lambda make, *arguments: make(*arguments))
        for owner in (state, *state.sections.values()):
            owner.param.watch(self._on_change, list(owner.param), precedence=1)

    def open(self) -> None:
        """Draw what is known already, and go on once the browser is ready."""
        self.sync()
        pn.state.onload(self._on_ready)

    def _on_ready(self) -> None:
        early, self._early = self._early or [], None
        for callback in early:
            self.post(callback)

    def view(self, tab: str) -> View:
        """Tabs are built when first opened, which keeps joining cheap."""
        if tab not in self.views:
            self.views[tab] = new_view(tab, self)
        return self.views[tab]

    def post(self, callback: Callable[[], None], delay: float = 0) -> None:
        """Run ``callback`` on this page's event loop. Safe from any thread, and after closing."""

        def run() -> None:
            if not self._closed:
                with set_curdoc(self._document):
                    callback()

        def schedule() -> None:
            if self._early is not None:
                self._early.append(callback)
            elif not self._closed:
                self._document.add_next_tick_callback(run)

        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._loop.call_later, delay, schedule)

    def new_job(self, work: Callable[..., Any], **options: bool) -> Job:
        """A job that is started by hand, with ``job.start(*arguments)`` and then ``sync()``."""
        return Job(work, self.post, self.sync, **options)

    def save(self, make: Callable[..., dict[str, str]], *arguments: Any) -> None:
        """Make a file in the background and download it. ``make`` returns a ``file_message``."""
        self._saving.start(make, *arguments)
        self.sync()

    def notify(self, text: str) -> None:
        self.send({"notice": text})

    def send(self, message: dict[str, Any]) -> None:
        self.outbox = message
        self.outbox = {}

    def _on_change(self, *events: param.parameterized.Event) -> None:
        if any(event.name not in ("theme", "projector") for event in events):
            self._stopped = False
        self.sync()

    def sync(self) -> None:
        """Update the open tab, in one message to the browser, and pause the others."""
        self._again = True
        if self._syncing or self._closed:
            return
        self._syncing = True
        try:
            with pn.io.hold(self._document, freeze=False):
                while self._again:
                    self._again = False
                    self._sync_once()
        finally:
            self._syncing = False

    def _sync_once(self) -> None:
        current = self.view(self.state.tab)
        for view in self.views.values():
            if view is not current:
                view.pause()
        current.sync(start_jobs=not self._stopped)
        if not self._saving.running and (self._saving.value or self._saving.error):
            self.send(self._saving.value or {"notice": self._saving.error})
            self._saving.value, self._saving.error = None, ""
        self._report_activity()
        self.after_sync()

    @property
    def is_current(self) -> bool:
        """Whether the open tab shows a first result for the current setting."""
        jobs = self.view(self.state.tab).jobs()
        return not any(job.running and job.stale and not job.background for job in jobs)

    def stop(self) -> None:
        self._stopped = True
        self._saving.stop()
        for view in self.views.values():
            view.pause()
        self.sync()

    def resume(self) -> None:
        self._stopped = False
        self.sync()

    def _report_activity(self) -> None:
        jobs = [job for job in (self._saving, *self.view(self.state.tab).jobs()) if job.running]
        if not jobs:
            self.activity = {"status": "stopped" if self._stopped else "idle"}
            return
        status = "compiling" if warmup.is_compiling() else "working"
        status = "saving" if self._saving.running else status
        # Short runs would only make the bar flicker. At 0 it has no value, as during a Haar draw.
        fraction = round(jobs[0].fraction or 0, 2) if self.state.n_qubits >= 10 else None
        self.activity = {"status": status, "fraction": fraction}
        if not self._ticking:
            self._ticking = True
            self.post(self._tick, PROGRESS_SECONDS)

    def _tick(self) -> None:
        self._ticking = False
        if self._document.session_context.session.connection_count:
            self._report_activity()
        else:  # the server takes half a minute to notice that the browser has gone
            self.stop()

    def close(self) -> None:
        self._closed = True
        self._saving.stop()
        for view in self.views.values():
            view.close()
