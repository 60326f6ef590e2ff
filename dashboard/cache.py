"""Results shared by all visitors: equal requests are computed once, within a budget of bytes."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from cachetools import LRUCache

from qrc_core.checkpoints import checkpoint, current_watcher

T = TypeVar("T")

BUDGET_BYTES = 300_000_000
_OVERHEAD_BYTES = 10_000  # of a small Dataset, beyond its arrays

_lock = threading.Lock()
_results: LRUCache[Hashable, Any] = LRUCache(
    BUDGET_BYTES, getsizeof=lambda result: getattr(result, "nbytes", 0) + _OVERHEAD_BYTES
)
_under_way: dict[Hashable, threading.Event] = {}
_may_compute: ContextVar[bool] = ContextVar("may_compute", default=True)


class Miss(Exception):
    """Something would have to be computed, inside ``known_only``."""


@contextmanager
def known_only() -> Iterator[None]:
    """Lets the event loop answer from the cache, with no risk of computing there."""
    token = _may_compute.set(False)
    try:
        yield
    finally:
        _may_compute.reset(token)


def before_computing() -> None:
    if not _may_compute.get():
        raise Miss


def peek(key: Hashable) -> Any:
    with _lock:
        return _results.get(key)


def keep(key: Hashable, result: T) -> T:
    with _lock:
        if _results.getsizeof(result) <= _results.maxsize:
            _results[key] = result
    return result


def shared(key: Hashable, compute: Callable[[], T]) -> T:
    """The result for ``key``, which nobody may modify. A second asker waits for the first."""
    while (result := peek(key)) is None:
        before_computing()
        mine = threading.Event()
        with _lock:
            first = _under_way.setdefault(key, mine)
        if first is mine:
            try:
                result = peek(key)
                return keep(key, compute()) if result is None else result
            finally:
                with _lock:
                    del _under_way[key]
                mine.set()
        with current_watcher().long_step():  # if the first asker is stopped, we take over
            while not first.wait(0.05):
                checkpoint()
    return result
