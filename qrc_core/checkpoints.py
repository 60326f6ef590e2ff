"""Points at which long work can be watched, paused or stopped."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar


class Stopped(Exception):
    """Raised by a watcher to end the work that it watches."""


class Watcher:
    """Follows the work done inside ``watching``. This one lets everything pass."""

    def checkpoint(self, fraction: float | None) -> None:
        """Called between steps of about 10 ms, with the share of the current run that is done."""

    def long_step(self) -> AbstractContextManager[None]:
        """Wraps a step that has no checkpoints: a Haar draw, or a wait for other threads."""
        return nullcontext()

    def working(self) -> AbstractContextManager[None]:
        """Wraps each thread's share of the work."""
        return nullcontext()


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def current_watcher() -> Watcher:
    return _watcher.get() or Watcher()


def checkpoint(fraction: float | None = None) -> None:
    current_watcher().checkpoint(fraction)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        with watcher.working():
            yield
    finally:
        _watcher.reset(token)
