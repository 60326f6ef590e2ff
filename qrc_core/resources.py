"""What the machine allows: cores, memory, and one BLAS thread for repeatable round-off."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import psutil
from threadpoolctl import ThreadpoolController


class TooLargeError(MemoryError, ValueError):
    """A request that would not fit in memory, refused before it starts."""


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def require_memory(needed: float, remedy: str) -> int:
    """Refuse work of ``needed`` bytes that does not fit. Returns the bytes left over."""
    available = psutil.virtual_memory().available
    if needed > available:
        raise TooLargeError(
            f"This request needs about {needed / 1e9:,.1f} GB of memory and "
            f"{available / 1e9:,.1f} GB is free. {remedy}"
        )
    return int(available - needed)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy brings a second BLAS, which must be loaded to be seen

    return ThreadpoolController()


_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last user to leave lifts it."""
    global _blas_users
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()
