"""``qrc hardware``, as typed."""
# ruff: noqa: F811  fixtures are imported by name

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from qiskit import qasm3
from typer.testing import CliRunner

from dashboard.cli import app
from qrc_core import hardware
from qrc_core.shot_records import read_record
from tests.qrc_core.ibm_fixtures import GUARDED_CHILD, STRICT, accepted, ibm, small_loop  # noqa: F401
from tests.qrc_core.ibm_stand_in import DEVICE, KEY

pytestmark = STRICT
OPEN_THEN_QRC = """
import sys
from dashboard.cli import main
from qrc_core.hardware import analyse, list_runs
assert list_runs() and "qiskit" not in sys.modules, "opening stored runs needs no Qiskit"
main()
"""


def qrc(line, *more, **options):
    arguments = ["hardware", *line.split(), *map(str, more)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def test_a_rehearsal_needs_no_account_and_no_prompt(tmp_path):
    result = qrc("run --backend fake_fez --cycles 30 --shots 1024")
    (run,) = hardware.list_runs()
    assert (result.exit_code, run.state, run.record().shape) == (0, "finished", (30, 1024, 4))
    data = hardware.analyse(run)
    assert data.measured[0] > 0.9
    assert 1.1 * data.shot_noise < data.deviation < 0.08  # a Heron's noise: there, and small
    assert run.id in qrc("list").output

    record, qasm = tmp_path / "shots.npz", tmp_path / "cycle.qasm"
    shown = qrc("show", run.id[-6:], "--record", record, "--qasm", qasm).output
    assert f"{float(data.measured[1]):.2f}" in shown
    np.testing.assert_array_equal(read_record(record).record, run.record())
    assert qasm3.load(qasm).num_parameters == 5
    with pytest.raises(FileExistsError):
        qrc("show", run.id, "--record", record)


def test_the_single_job_is_planned_and_rehearsed_alike(tmp_path):
    planned = qrc(
        "plan --experiment ensemble --backend aer --cycles 40 --qasm", tmp_path / "c.qasm"
    )
    assert "1 of 1,440 shots" in planned.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c-x.qasm", "c-z.qasm"]
    assert not hardware.list_runs()
    (tmp_path / "own.csv").write_text("\n".join(f"{np.sin(t / 4):.5f}" for t in range(60)))
    result = qrc("run --experiment ensemble --backend aer --cycles 40 --task", tmp_path / "own.csv")
    assert "cov-ev" in result.output
    assert hardware.list_runs()[0].record().shape == (40, 18, 8)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --backend fake_nothing", "no fake device"),
        ("run --backend fake_manila --qubits 6", "has 5 qubits"),
        ("run --shots inf", "shots must be"),
        ("run --shots 2e7", "shots must be"),
        ("run --task nothing", "--task must be"),
        ("run --experiment ensemble --a-fb 1", "does not apply"),
        ("show ../elsewhere", "no stored run"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(line, message):
    with pytest.raises(ValueError, match=message):
        qrc(line)
    assert not hardware.list_runs()


def test_nothing_is_submitted_without_a_yes(ibm):
    line = f"run --backend {DEVICE} --cycles 2 --shots 16"
    for answer in ("", "\n", "n\n"):
        result = qrc(line, input=answer)
        assert result.exit_code == 1
        assert "Submit 2 jobs to ibm_manila for about 4 s" in result.output
    assert not ibm.posted_at
    assert qrc(line, input="y\n").exit_code == 0
    assert qrc(line, "--yes", "--cap", 3).exit_code == 3
    assert len(ibm.jobs) == 3
    assert "classroom, open plan: 594 s left" in qrc("backends").output


def test_a_killed_process_resumes_to_a_complete_record(ibm):
    ibm.submissions = [{}, {"answer": 504, "creates": True, "statuses": ["Queued"]}]
    ibm.submissions[1]["hidden_lookups"] = 10**6  # the process dies not knowing of this job
    run = accepted(hardware.Account.saved(), small_loop(3))
    command = [sys.executable, "-c", OPEN_THEN_QRC]
    with subprocess.Popen(
        [*command, "hardware", "resume", run.id],
        env=os.environ | GUARDED_CHILD,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as child:
        try:
            deadline = time.monotonic() + 120
            while len(ibm.jobs) < 2:
                assert child.poll() is None, child.stdout.read()
                assert time.monotonic() < deadline
                time.sleep(0.02)
            with pytest.raises(ValueError, match="already being driven"):
                qrc("resume", run.id)
        finally:
            child.kill()
        output = child.stdout.read()
    assert KEY not in output
    assert "Left loopback" not in output
    assert "1/3     interrupted" in qrc("list").output

    ibm.jobs["job1"].statuses, ibm.jobs["job1"].hidden_lookups = ["Running", "Completed"], 0
    assert qrc("resume", run.id).exit_code == 0
    assert (len(ibm.posted_at), ibm.completed_cycles()) == (3, [0, 1, 2])
    delivered = np.concatenate([job.bits[0] for job in ibm.jobs.values()])
    np.testing.assert_array_equal(hardware.load_run(run.id).record(), 1 - 2 * delivered)
