import math
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import qrc_core as qrc
from dashboard.cli import app
from dashboard.commands.axes import parse_axes, parse_values
from qrc_core.resumable import SweepRequest
from qrc_core.store import load_sweep

SMALL = "--n-qubits 4 --realizations 1 --warmup 30 --train 60 --test 60"


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(arguments):
    return CliRunner().invoke(app, ["sweep", *arguments.split()], catch_exceptions=False).output


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a_fb=0:0.4:5", [0, 0.1, 0.2, 0.3, 0.4]),
        ("a_fb=-0.3:0.1:5", [-0.3, -0.2, -0.1, 0, 0.1]),
        ("a-in=1e-3:1:4:log", [0.001, 0.01, 0.1, 1]),
        ("shots=1:100:5:log,inf", [1, 3, 10, 32, 100, math.inf]),
        ("n_qubits=6:8", [6, 7, 8]),
        ("delays=1,1+15,2:3", [(1,), (1, 15), (2,), (3,)]),
        ("noise=gaussian,sampled", ["gaussian", "sampled"]),
        (f"seed={2**63 - 1}", [2**63 - 1]),
    ],
)
def test_axes_as_typed(text, values):
    assert list(parse_axes([text]).values()) == [values]


@given(st.floats(-100, 100), st.floats(-100, 100), st.integers(2, 50))
def test_ranges_agree_with_numpy(start, stop, count):
    parsed = parse_values("a_fb", f"{start}:{stop}:{count}")
    np.testing.assert_allclose(parsed, np.linspace(start, stop, count), atol=1e-9)


def test_the_default_is_memory_and_phases_from_order_into_chaos():
    assert "Wrote sweep.nc" in sweep(SMALL)
    data = load_sweep("sweep.nc")
    assert data.capacity.sizes == data.phase.sizes == {"a_fb": 25, "realization": 1}
    assert "already exists" in sweep(SMALL)


def test_a_forecast_of_a_file(tmp_path):
    series = np.sin(np.arange(200) / 3).round(6)
    (tmp_path / "wave.csv").write_text("wave\n" + "\n".join(map(str, series)))
    options = "--analysis forecast --series wave.csv --horizons 1:2 --models quantum"
    sweep(f"{SMALL} {options} --over a_fb=0.5,1 -o out.csv")
    settings = {"models": ["quantum"], "over": {"a_fb": [0.5, 1]}, "split": qrc.Split(30, 60, 60)}
    expected = qrc.forecast(qrc.Reservoir(n_qubits=4), series, [1, 2], 1, **settings)
    xr.testing.assert_equal(load_sweep("out.csv").transpose(*expected.nmse.dims), expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--over a_fb", "FIELD=VALUES"),
        ("--over gain=1,2", "'n_qubits', 'a_in'"),
        ("--over a_fb=0:1:many", "start:stop:count"),
        ("--over a_fb=0:1:1000000000", "100,000 values"),
        ("--over a_in=0:1:5:log", "above 0"),
        ("--over a_fb=1,nan", "finite"),
        ("--over a_fb=1 --over a_fb=2", "twice"),
        ("--over n_qubits=4,13", "4 to 12"),
        ("--over a_fb=1,2 --a-fb 3", "fixed and swept"),
        ("--over a_fb=0:1:500 --over a_in=0:1:500 --realizations 1000000", "GB of memory"),
        ("--analysis forecast", "needs a series"),
        ("--analysis forecast --series cosin", "cosine, mackey-glass"),
        ("--series cosine", "forecast only"),
        ("--realizations 0", "realizations"),
        ("-o sweep.txt", "'.nc', '.csv'"),
        ("-o absent/sweep.nc", "absent does not exist"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(tmp_path, arguments, cause):
    with pytest.raises((ValueError, OSError), match=cause):
        sweep(arguments)
    assert not list(tmp_path.iterdir())


def test_a_killed_process_resumes_to_the_same_result(tmp_path):
    arguments = "--n-qubits 6 --over a_fb=1,4,12 --realizations 30"
    command = [sys.executable, "-c", "from dashboard.cli import main; main()", "sweep"]
    log = tmp_path / "sweep.nc.partial-wal"
    with subprocess.Popen(command + arguments.split()) as process:
        while process.poll() is None and not (log.exists() and log.stat().st_size > 40_000):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "sweep.nc").exists()
    assert "Resumed with" in sweep(arguments)
    expected = SweepRequest(qrc.Reservoir(n_qubits=6), {"a_fb": [1, 4, 12]}, 30).run()
    xr.testing.assert_equal(load_sweep("sweep.nc"), expected)
    assert [path.name for path in tmp_path.iterdir()] == ["sweep.nc"]
