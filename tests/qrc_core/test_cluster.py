"""A real scheduler and two worker processes on loopback."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import xarray as xr
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import qrc_core as qrc
from dashboard.cli import app
from qrc_core import cluster, store
from qrc_core.resumable import SweepRequest, sweep_to_file

RESERVOIR, OVER = qrc.Reservoir(n_qubits=6), {"a_fb": [1, 4, 12]}
# The scheduler's defaults would also listen for HTTP on every interface.
LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=0, processes=True, **LOOPBACK) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
                yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_worker_killed_midway_changes_nothing(scheduler, tmp_path):
    client, workers = scheduler
    request = SweepRequest(RESERVOIR, OVER, realizations=24)
    busy = []

    def kill_one(done, total):
        if done == 4:
            busy.extend(address for address, tasks in client.processing().items() if tasks)
            workers[0].kill()

    with cluster.dask_executor(client.scheduler.address) as executor:
        sweep_to_file(request, tmp_path / "sweep.nc", executor=executor, progress=kill_one)
    assert (len(busy), len(client.nthreads())) == (2, 1)
    xr.testing.assert_equal(store.load_sweep(tmp_path / "sweep.nc"), request.run())


def test_the_library_takes_a_clients_executor(scheduler):
    options = {"realizations": 2, "over": OVER, "models": ["quantum", "esn-8"]}
    remote = qrc.forecast(RESERVOIR, "cosine", [1], executor=scheduler[0].get_executor(), **options)
    xr.testing.assert_identical(remote, qrc.forecast(RESERVOIR, "cosine", [1], **options))


def test_the_command_takes_a_scheduler(scheduler, tmp_path):
    client, path = scheduler[0], tmp_path / "sweep.csv"

    def finished(dask_worker):
        return dask_worker.state.executed_count

    before = sum(client.run(finished).values())
    arguments = "sweep --n-qubits 6 --over a_fb=1,4,12 --realizations 2 --analysis memory"
    where = ["-o", str(path), "--scheduler", client.scheduler.address]
    CliRunner().invoke(app, arguments.split() + where, catch_exceptions=False)
    assert sum(client.run(finished).values()) == before + 2
    xr.testing.assert_equal(store.load_sweep(path), qrc.memory(RESERVOIR, 2, over=OVER))


def test_workers_of_another_version_are_refused(scheduler, monkeypatch):
    monkeypatch.setattr(Client, "run", lambda self, function: {"worker": "0.0.1"})
    with (
        pytest.raises(ValueError, match=r"workers run qrc-explorer 0\.0\.1"),
        cluster.dask_executor(scheduler[0].scheduler.address),
    ):
        pass


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"qrc-explorer\[dask\]"), cluster.dask_executor("unused"):
        pass


def test_workers_get_seeds_and_no_matrices():
    sizes = []

    class Measuring(ThreadPoolExecutor):
        def submit(self, run, batch):
            sizes.append(len(pickle.dumps((run, batch))))
            return super().submit(run, batch)

    with Measuring(1) as executor:
        SweepRequest(qrc.Reservoir(), OVER, 1, split=qrc.Split(30, 60, 60)).run(executor)
    assert len(sizes) == 2 and max(sizes) < 2000  # U_res alone is a megabyte
