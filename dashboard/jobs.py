"""Latest-wins background work, for every view."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from dashboard import cache
from dashboard.scheduler import Run, ending
from qrc_core.checkpoints import Stopped, watching

REPAINT_SECONDS = 0.4  # between partial results; painting costs the browser more than this saves
_log = logging.getLogger(__name__)

# post(callback, delay in seconds) runs the callback on the page's event loop, from any thread
Post = Callable[[Callable[[], None], float], None]


def _values(work: Callable[..., Any], arguments: tuple[Any, ...]) -> Iterator[Any]:
    result = work(*arguments)
    yield from result if isinstance(result, Iterator) else [result]


class Job:
    """Runs ``work`` off the event loop. It returns a value, or yields ever more complete ones.

    Attributes change only on the event loop, and ``changed`` is called after they have.
    """

    def __init__(
        self,
        work: Callable[..., Any],
        post: Post,
        changed: Callable[[], None],
        *,
        background: bool = False,
        cached: bool = False,
    ) -> None:
        self._work, self._post, self._changed = work, post, changed
        self.background, self._cached = background, cached
        self.value: Any = None
        self.error = ""
        self.stale = False  # the value, if any, belongs to an earlier request
        self._run: Run | None = None

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def fraction(self) -> float | None:
        """How far the simulation under way has come, if there is one."""
        return max(self._run.fractions.copy().values(), default=None) if self._run else None

    def start(self, *arguments: Any) -> None:
        self.stop()
        self.stale, self.error = True, ""
        if self._cached and self._answer_from_cache(arguments):
            return
        run = self._run = Run(background=self.background)
        threading.Thread(target=self._compute, args=(run, arguments), daemon=True).start()

    def stop(self) -> None:
        if self._run is not None:
            self._run.stop()
            self._run = None

    def _answer_from_cache(self, arguments: tuple[Any, ...]) -> bool:
        with suppress(cache.Miss, ValueError), cache.known_only():
            for value in _values(self._work, arguments):
                self.value, self.stale = value, False
            return True
        return False

    def _compute(self, run: Run, arguments: tuple[Any, ...]) -> None:
        if sys.platform == "linux":  # where this lowers one thread only
            os.nice(4)
        latest: list[Any] = []
        due = 0.0

        def deliver(finished: bool = False, error: str = "") -> None:
            if self._run is not run:
                return
            if latest:
                self.value, self.stale = latest[-1], False
                del latest[:-1]
            if finished:
                self._run, self.error = None, error
            self._changed()

        error = ""
        try:
            with watching(run):
                for value in _values(self._work, arguments):
                    latest.append(value)
                    now = time.monotonic()
                    if now >= due:  # otherwise a delivery is waiting, and will take this value
                        due = max(now, due + REPAINT_SECONDS)
                        self._post(deliver, due - now)
                    run.checkpoint(None)
        except Stopped:
            return
        except (ValueError, MemoryError, OSError) as refusal:
            error = str(refusal)
        except Exception as fault:
            if ending.is_set():
                return
            _log.exception("Background work failed")
            error = (
                f"Something went wrong ({type(fault).__name__}). The server's log has the details."
            )
        self._post(lambda: deliver(True, error), 0)
