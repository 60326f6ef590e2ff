"""Background work, with a queue standing in for the page's event loop."""

import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr

import qrc_core as qrc
from dashboard import cache
from dashboard.ensembles import Request, feedback_grid
from dashboard.jobs import Job
from qrc_core.checkpoints import Stopped, checkpoint
from qrc_core.resources import core_count

SHORT = qrc.Split(50, 100, 100)


class Loop:
    def __init__(self):
        self.posted = queue.Queue()

    def job(self, work, **options):
        return Job(work, lambda callback, _: self.posted.put(callback), lambda: None, **options)

    def finish(self, job):
        while job.running:
            self.posted.get(timeout=60)()


def test_the_latest_request_wins_even_if_an_earlier_one_ends_later():
    loop, release, ended = Loop(), threading.Event(), threading.Event()

    def work(name):
        try:
            if name == "slow":
                release.wait()
            yield name
        finally:
            if name == "slow":
                ended.set()

    job = loop.job(work)
    job.start("slow")
    job.start("quick")
    loop.finish(job)
    release.set()
    ended.wait(1)
    while not loop.posted.empty():
        loop.posted.get()()
    assert (job.value, job.stale) == ("quick", False)


def test_endless_work_on_every_core_neither_starves_a_newcomer_nor_survives_stop():
    loop, running, stopped = Loop(), threading.Semaphore(0), threading.Semaphore(0)

    def endless():
        running.release()
        try:
            while True:
                np.ones(10_000).sum()
                checkpoint()
        finally:
            stopped.release()

    hogs = [loop.job(endless) for _ in range(core_count() + 2)]
    for hog in hogs:
        hog.start()
    assert all(running.acquire(timeout=60) for _ in hogs)
    newcomer = loop.job(lambda: qrc.memory(qrc.Reservoir(4), 3, split=SHORT))
    newcomer.start()
    loop.finish(newcomer)
    assert newcomer.value.sizes["realization"] == 3
    for hog in hogs:
        hog.stop()
    assert all(stopped.acquire(timeout=60) for _ in hogs)


def test_a_refusal_reaches_the_page():
    loop = Loop()
    job = loop.job(qrc.Reservoir)
    job.start(99)
    loop.finish(job)
    assert "n_qubits must be" in job.error


def test_equal_requests_are_computed_once_and_a_waiter_takes_over_from_a_stopped_one():
    calls, key, gate = [], object(), threading.Event()

    def compute():
        calls.append(1)
        if len(calls) == 1:
            gate.wait(0.2)
            raise Stopped
        return np.arange(3)

    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(cache.shared, key, compute) for _ in range(8)]
    results = [future.result() for future in futures if not future.exception()]
    assert (len(calls), len(results)) == (2, 7)
    assert all(result is results[0] for result in results)


def test_the_cache_is_bounded_in_bytes():
    third = np.broadcast_to(0.0, cache.BUDGET_BYTES // 24 + 1)
    for key in range(5):
        cache.keep(("large", key), third)
    assert [cache.peek(("large", key)) is not None for key in range(5)] == [False] * 3 + [True] * 2


@pytest.mark.parametrize("analysis", ["memory", "phases"])
def test_a_scan_answers_the_slider_with_the_librarys_own_numbers(analysis):
    reservoir = qrc.Reservoir(5, a_fb=feedback_grid(5)[-1], seed=11)
    request = Request.of(analysis, reservoir, split=SHORT)
    sizes = [part.sizes["realization"] for part in request.scan().ensemble(3, first=2)]
    assert sizes == [1, 2, 3]
    with cache.known_only():
        shown = request.whole(3)
    xr.testing.assert_equal(shown, getattr(qrc, analysis)(reservoir, 3, split=SHORT))


def test_work_under_way_does_not_keep_the_process_from_ending():
    script = """
import threading
from dashboard.jobs import Job
from dashboard.scheduler import spread
from qrc_core.checkpoints import checkpoint

def endless(_):
    started.set()
    while True:
        checkpoint()

started = threading.Event()
Job(lambda: spread(endless, range(4)), lambda *_: None, lambda: None).start()
started.wait()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")
