"""Shares the cores among all visitors' work: whatever has had the least time goes first."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from qrc_core.checkpoints import Stopped, Watcher, current_watcher, watching
from qrc_core.resources import core_count

T = TypeVar("T")
U = TypeVar("U")

BACKGROUND_HANDICAP = 5.0  # seconds of work that a background run is taken to have had already
TIME_SLICE = 0.25  # runs closer than this in time used keep their order, and their caches

_turns = threading.Condition()
_wanting: dict[int, "Run"] = {}  # by thread, in order of arrival
_slots = core_count()
# Python waits for pool threads before it calls atexit's functions, so Ctrl+C would wait for them.
ending = threading.Event()
threading._register_atexit(ending.set)  # type: ignore[attr-defined]


class Run(Watcher):
    """One piece of work, on one thread or several. It pauses or stops at its checkpoints."""

    def __init__(self, *, background: bool = False) -> None:
        self.seconds = BACKGROUND_HANDICAP * background
        self.stopped = False
        self.fractions: dict[int, float] = {}  # how far each thread's simulation has come
        self._since = threading.local()

    def stop(self) -> None:
        with _turns:
            self.stopped = True
            _turns.notify_all()

    def checkpoint(self, fraction: float | None) -> None:
        me = threading.get_ident()
        if fraction is not None:
            self.fractions[me] = fraction
        with _turns:
            if me in _wanting:
                self.seconds += time.monotonic() - self._since.time
                if len(_wanting) > _slots:
                    self._take_turn(me)
                self._since.time = time.monotonic()
        if self.stopped or ending.is_set():
            raise Stopped

    def _take_turn(self, me: int) -> None:
        def is_my_turn() -> bool:
            order = sorted(_wanting, key=lambda thread: _wanting[thread].seconds // TIME_SLICE)
            return self.stopped or me in order[:_slots]

        if not is_my_turn():
            _turns.notify_all()
            _turns.wait_for(is_my_turn, timeout=None)

    def _join(self) -> None:
        with _turns:
            _wanting[threading.get_ident()], self._since.time = self, time.monotonic()

    def _leave(self) -> bool:
        with _turns:
            _turns.notify_all()
            self.fractions.pop(threading.get_ident(), None)
            return _wanting.pop(threading.get_ident(), None) is not None

    @contextmanager
    def working(self) -> Iterator[None]:
        self._join()
        try:
            self.checkpoint(None)
            yield
        finally:
            self._leave()

    @contextmanager
    def long_step(self) -> Iterator[None]:
        was_working = self._leave()
        try:
            yield
        finally:
            if was_working:
                self._join()


def spread(function: Callable[[T], U], items: Iterable[T]) -> Iterator[tuple[T, U]]:
    """``(item, function(item))`` in order of completion, on as many cores as are free."""
    watcher = current_watcher()

    def watched(item: T) -> U:
        with watching(watcher):
            return function(item)

    pool = ThreadPoolExecutor(_slots, thread_name_prefix="qrc")
    try:
        pending = {pool.submit(watched, item): item for item in items}
        while pending:
            with watcher.long_step():
                finished = wait(pending, return_when=FIRST_COMPLETED).done
            for future in finished:
                yield pending.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
