import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import qrc_core as qrc
from qrc_core import store
from qrc_core.resumable import SweepRequest, journal_path, sweep_to_file

COMMON = {"realizations": 3, "split": qrc.Split(30, 60, 60), "over": {"a_fb": [0, 1, 12]}}
RESERVOIR = qrc.Reservoir(n_qubits=5, shots=1000)
REQUEST = SweepRequest(RESERVOIR, **COMMON)
SERIES = np.sin(np.arange(200) ** 1.1)
MODELS = ["quantum", "esn-8"]
FORECAST = replace(REQUEST, analysis="forecast", series=SERIES, horizons=[1, 2], models=MODELS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sweep.nc"


class Counting(ThreadPoolExecutor):
    """One thread, which fails once it has run ``limit`` batches."""

    def __init__(self, limit=np.inf):
        super().__init__(1)
        self.limit, self.count = limit, 0

    def submit(self, run, batch):
        def counted():
            if self.count >= self.limit:
                raise InterruptedError
            self.count += 1
            return run(batch)

        return super().submit(counted)


def interrupt(request, path, after, **options):
    with Counting(after) as executor, pytest.raises(InterruptedError):
        sweep_to_file(request, path, executor=executor, **options)


def test_the_file_holds_what_the_library_gives(path):
    sweep_to_file(REQUEST, path)
    expected = qrc.memory(RESERVOIR, **COMMON).assign(qrc.phases(RESERVOIR, **COMMON))
    xr.testing.assert_equal(store.load_sweep(path), expected)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("wanted", [REQUEST, FORECAST], ids=["memory,phases", "forecast"])
@pytest.mark.parametrize("after", [0, 2, 5])
def test_resuming_runs_only_the_rest_and_gives_the_same_bits(path, wanted, after):
    interrupt(wanted, path, after)
    assert not path.exists()
    with Counting() as executor:
        outcome = sweep_to_file(wanted, path, executor=executor)
    assert (outcome.reused_batches, executor.count) == (after, 6 - after)
    xr.testing.assert_equal(store.load_sweep(path), wanted.run())


@pytest.mark.parametrize(
    ("first", "change", "named"),
    [
        (REQUEST, {"reservoir": replace(RESERVOIR, seed=1)}, "seed"),
        (REQUEST, {"over": {"a_fb": [0, 1, 11]}}, "a_fb"),
        (REQUEST, {"split": qrc.Split(30, 60, 61)}, "test"),
        (REQUEST, {"max_delay": 5}, "max_delay"),
        (REQUEST, {"realizations": 4}, "realizations"),
        (FORECAST, {"series": -SERIES}, "series"),
        (FORECAST, {"horizons": [1, 3]}, "horizons"),
    ],
)
def test_other_settings_never_resume(path, first, change, named):
    interrupt(first, path, 2)
    other = replace(first, **change)
    with pytest.raises(ValueError, match=rf"other settings \({named}\)"):
        sweep_to_file(other, path)
    outcome = sweep_to_file(other, path, overwrite=True)
    assert outcome.reused_batches == 0
    xr.testing.assert_equal(outcome.data, other.run())


def test_a_refused_or_mistyped_request_loses_no_work(path):
    interrupt(REQUEST, path, 2)
    with pytest.raises(ValueError, match="other settings"):
        sweep_to_file(replace(REQUEST, realizations=1), path)
    with pytest.raises(ValueError, match="GB of memory"):
        sweep_to_file(replace(REQUEST, max_delay=10**7), path, overwrite=True)
    assert sweep_to_file(REQUEST, path).reused_batches == 2


@pytest.mark.parametrize("suffix", store.SUFFIXES)
def test_a_finished_file_is_left_alone(path, suffix):
    path, other = path.with_suffix(suffix), replace(REQUEST, realizations=2)
    sweep_to_file(REQUEST, path)
    before = path.stat().st_mtime_ns
    assert sweep_to_file(REQUEST, path).was_finished
    with pytest.raises(FileExistsError):
        sweep_to_file(other, path)
    interrupt(other, path, 1, overwrite=True)
    assert sweep_to_file(REQUEST, path).was_finished
    assert path.stat().st_mtime_ns == before
    assert sweep_to_file(other, path, overwrite=True).reused_batches == 1
    assert store.load_sweep(path).sizes["realization"] == 2


def test_a_kill_between_saving_and_tidying_up(path):
    interrupt(REQUEST, path, 2)
    journal = journal_path(path).read_bytes()
    sweep_to_file(REQUEST, path)
    journal_path(path).write_bytes(journal)
    assert sweep_to_file(REQUEST, path).was_finished
    assert list(path.parent.iterdir()) == [path]


def test_a_second_run_on_the_same_file_is_refused(path):
    refusals = []

    def start_another(done, total):
        if done == 1:
            with pytest.raises(OSError, match="Another process") as refusal:
                sweep_to_file(REQUEST, path)
            refusals.append(refusal)

    sweep_to_file(REQUEST, path, progress=start_another)
    assert refusals


def test_foreign_and_newer_journals_are_refused_and_kept(path):
    journal = journal_path(path)
    journal.write_text("someone's notes, long enough to be no database")
    with pytest.raises(OSError, match=r"Cannot use .* as a journal"):
        sweep_to_file(REQUEST, path, overwrite=True)
    assert journal.read_text().startswith("someone's")
    journal.unlink()
    interrupt(REQUEST, path, 1)
    with closing(sqlite3.connect(journal)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="newer"):
        sweep_to_file(REQUEST, path)


def test_progress_only_advances_and_ends_full(path):
    shares = []
    sweep_to_file(REQUEST, path, progress=lambda done, total: shares.append(done / total))
    assert shares == pytest.approx(np.arange(1, 7) / 6)
