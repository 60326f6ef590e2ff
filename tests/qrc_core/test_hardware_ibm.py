"""IBM's real client against the stand-in: whole runs, and every way in which one can go wrong."""
# ruff: noqa: F811  fixtures are imported by name

import gc
import logging
import threading
import traceback
import weakref
from dataclasses import replace

import numpy as np
import pytest

from qrc_core import hardware
from qrc_core.hardware import HardwareError, pacing
from tests.qrc_core.ibm_fixtures import QUICK, STRICT, accepted, ibm, small_loop  # noqa: F401
from tests.qrc_core.ibm_stand_in import DEVICE, KEY, OPEN, PAID

pytestmark = STRICT
SLOW = ["Queued", "Queued", "Running", "Completed"]


@pytest.fixture
def account(ibm):
    return hardware.Account.saved()


def stop_on(words):
    return lambda run: words in run.message and hardware.stop(run)


def assert_paid_once(ibm, run):
    assert run.state == "finished"
    assert ibm.completed_cycles() == list(range(run.experiment.jobs))
    assert not ibm.live()
    delivered = np.concatenate([ibm.jobs[job_id].bits[0] for job_id in run.job_ids])
    np.testing.assert_array_equal(hardware.load_run(run.id).record(), 1 - 2 * delivered)


def test_a_whole_run_matches_simulation_within_shot_noise(ibm, account):
    reservoir = replace(hardware.PRESET, shots=4000, delays=(1, 2))
    run = hardware.drive(accepted(account, hardware.FeedbackLoop.of(reservoir, 20)), account)
    assert_paid_once(ibm, run)
    data = hardware.analyse(run)
    sigmas = (data.z - data.ideal) / np.sqrt((1 - data.ideal**2) / 4000)
    assert abs(sigmas).max() < 4
    assert 0.7 < sigmas.std() < 1.3
    exact = replace(reservoir, shots=None).run(run.inputs)
    assert abs(run.z - exact).max() < 0.06
    assert abs(run.z[:, ::-1] - exact).max() > 0.3  # so reversed bits could not pass
    assert abs(data.measured[0] - data.simulated[:, 0].mean()) < 0.1
    assert run.used_seconds == 40


def test_the_split_ensemble_experiment_is_one_job(ibm, account):
    experiment = hardware.SingleJob.of(cycles=40, shots=200)
    run = hardware.drive(accepted(account, experiment), account)
    assert len(ibm.jobs) == 1
    assert run.record().shape == (40, 200, 8)
    data = hardware.analyse(run)
    assert data.deviation == pytest.approx(data.shot_noise, rel=0.15)
    assert data.measured.method.values.tolist() == ["ev", "raw", "split", "ev-dup", "cov-ev"]


def test_a_plan_shows_the_cost_and_submits_nothing_until_confirmed(ibm, account):
    ibm.consumed = 100
    plan = hardware.plan(hardware.FeedbackLoop.of(), None, account)
    facts = plan.facts()
    assert facts["Backend"] == f"{DEVICE}, 7 jobs queued"
    assert (facts["Instance"], facts["Allowance"]) == ("classroom, open plan", "500 s left")
    assert plan.seconds == pytest.approx(100 * (2 + 1024 * (250e-6 + plan.size.seconds)))
    assert plan.seconds < plan.setup.cap < 600
    assert not plan.warnings
    with pytest.raises(HardwareError, match="until that is confirmed"):
        plan.accept()
    assert not ibm.posted_at
    assert not hardware.list_runs()
    paid = hardware.plan(small_loop(), DEVICE, account, instance="lab")
    assert any("may bill" in warning for warning in paid.warnings)
    with pytest.raises(HardwareError, match="at most 100,000 shots"):
        hardware.plan(small_loop(shots=200_000), DEVICE, account)


@pytest.mark.parametrize(
    ("script", "posts"),
    [
        ({"answer": 504, "creates": True, "statuses": SLOW}, 2),
        ({"answer": 504, "creates": True, "hidden_lookups": 1}, 2),
        ({"answer": "drop", "creates": True, "statuses": SLOW}, 2),
        ({"answer": "drop"}, 3),
        ({"answer": 503}, 3),
        ({"answer": 429}, 3),
    ],
    ids=["504", "504 listed late", "dropped after", "dropped before", "503", "429"],
)
def test_a_troubled_submission_makes_one_job(ibm, account, script, posts):
    ibm.submissions = [script]
    assert_paid_once(ibm, hardware.drive(accepted(account), account))
    assert (len(ibm.posted_at), len(ibm.jobs)) == (posts, 2)


def test_a_twin_that_is_listed_too_late_is_cancelled(ibm, account, monkeypatch):
    monkeypatch.setattr(pacing, "PACE", replace(QUICK, listing=0))
    late = {"answer": 504, "creates": True, "statuses": ["Queued"], "hidden_lookups": 2}
    ibm.submissions = [late, {"statuses": SLOW}]
    assert_paid_once(ibm, hardware.drive(accepted(account), account))
    assert ibm.jobs["job0"].status == "Cancelled"


def test_submissions_that_never_get_an_answer_end_the_run(ibm, account):
    ibm.submissions = [{"answer": "drop"}] * 9
    with pytest.raises(HardwareError, match="submit the job: the connection to IBM failed"):
        hardware.drive(accepted(account), account)
    assert len(ibm.posted_at) == 3


def test_an_outage_while_waiting_is_sat_out(ibm, account):
    ibm.outages = {"/job0": ["drop", 502, 429], "/results": [500, "drop"]}
    run = hardware.drive(accepted(account), account)
    assert_paid_once(ibm, run)
    assert KEY not in run.path.read_text()  # the stand-in's errors quote it


def test_a_failed_job_is_named_and_only_resume_repeats_it(ibm, account):
    ibm.submissions = [{}, {"statuses": ["Running", "Failed"]}]
    run = accepted(account, cap=100)
    with pytest.raises(HardwareError, match=r"job1 failed.*Qubit 2 lost its calibration"):
        hardware.drive(run, account)
    assert (len(ibm.jobs), hardware.load_run(run.id).state) == (2, "failed")
    run = hardware.drive(run, account)
    assert_paid_once(ibm, run)
    assert run.used_seconds == 6


def test_an_unknown_status_is_shown_and_never_resubmitted(ibm, account, monkeypatch):
    monkeypatch.setattr(pacing, "PACE", replace(QUICK, patience=0.02))
    ibm.submissions = [{"statuses": ["Recalibrating"]}]
    run = accepted(account)
    with pytest.raises(HardwareError, match=r"unknown status 'RECALIBRATING'.*still be live"):
        hardware.drive(run, account)
    ibm.jobs["job0"].statuses = ["Completed"]
    assert_paid_once(ibm, hardware.drive(run, account))


def test_an_exhausted_quota_submits_nothing(ibm, account):
    run = accepted(account, small_loop(3))
    ibm.consumed = 597
    with pytest.raises(HardwareError, match=r"allowance does not cover another job \(1 s left"):
        hardware.drive(run, account)
    ibm.consumed = 600
    with pytest.raises(HardwareError, match="used up"):
        hardware.drive(run, account)
    with pytest.raises(HardwareError, match="used up"):
        accepted(account)
    assert len(ibm.posted_at) == 1


def test_the_cap_counts_what_ibm_charges_even_when_reported_late(ibm, account):
    ibm.job_seconds, ibm.late_metrics = 9, {"job0"}
    run = hardware.drive(accepted(account, small_loop(4), cap=25), account)
    assert (run.state, run.cycles_done, run.used_seconds) == ("stopped", 2, 18)
    assert "usage cap" in run.message
    assert ibm.jobs["job0"].request["cost"] == 25
    assert_paid_once(ibm, hardware.drive(run, account, cap=40))


def test_submissions_keep_to_five_a_window(ibm, account, monkeypatch):
    monkeypatch.setattr(pacing, "PACE", replace(QUICK, window=61))
    run = accepted(account, small_loop(6))
    for _ in range(2):  # a resumed run knows the earlier submissions too
        run = hardware.drive(run, account, progress=stop_on("five submissions a minute"))
        assert (run.state, len(ibm.posted_at)) == ("stopped", 5)


def ctrl_c_when_queued(run):
    if run.message.endswith("is queued."):
        raise KeyboardInterrupt


@pytest.mark.parametrize("stopper", [stop_on("is queued"), ctrl_c_when_queued])
def test_stop_cancels_the_pending_job(ibm, account, stopper):
    ibm.submissions = [{}, {"statuses": ["Queued"]}]
    run = hardware.drive(accepted(account), account, progress=stopper)
    assert (run.state, run.cycles_done, ibm.jobs["job1"].status) == ("stopped", 1, "Cancelled")
    assert_paid_once(ibm, hardware.drive(run, account))


def test_stop_keeps_a_job_that_is_being_paid_for(ibm, account, monkeypatch):
    monkeypatch.setattr(pacing, "PACE", replace(QUICK, finishing=10))
    ibm.submissions = [{"statuses": ["Running"] * 4 + ["Completed"]}]
    run = hardware.drive(accepted(account), account, progress=stop_on("is running"))
    assert (run.state, run.cycles_done, len(ibm.jobs)) == ("stopped", 1, 1)


class Killed(BaseException):
    """Passes through every handler, as a kill does."""


def kill_on(words):
    def progress(run):
        if words in run.message:
            raise Killed

    return progress


def test_a_kill_between_any_two_lines_of_the_journal_costs_nothing(ibm, account):
    """The line that was being written is torn, so what it said is lost although it happened."""
    lines = []
    ibm.submissions = [{"statuses": ["Queued", "Completed"]}]
    hardware.drive(accepted(account), account, progress=lines.append)
    assert len(lines) > 9
    for last in range(len(lines)):
        ibm.jobs.clear()
        ibm.submissions = [{"statuses": ["Queued", "Completed"]}]
        run, written = accepted(account), iter(range(len(lines)))

        def die(run, written=written, last=last):
            if next(written) == last:
                run.path.write_bytes(run.path.read_bytes()[:-9])
                raise Killed

        with pytest.raises(Killed):
            hardware.drive(run, account, progress=die)
        assert hardware.load_run(run.id).state == "interrupted"
        assert_paid_once(ibm, hardware.drive(hardware.load_run(run.id), account))


def test_stop_cancels_the_job_that_a_kill_left(ibm, account):
    ibm.submissions = [{"statuses": ["Queued"]}]
    run = accepted(account)
    with pytest.raises(Killed):
        hardware.drive(run, account, progress=kill_on("is queued"))
    hardware.stop(run, account)
    assert (hardware.load_run(run.id).state, ibm.live()) == ("stopped", [])


def test_sessions_are_for_paid_plans_and_none_stays_open(ibm, account):
    with pytest.raises(HardwareError, match="open plan has no sessions"):
        accepted(account, session=True)
    run = accepted(account, small_loop(3), instance=PAID, session=True, cap=50)
    with pytest.raises(Killed):
        hardware.drive(run, account, progress=kill_on("job1 is submitted"))
    run = hardware.drive(run, account)
    assert_paid_once(ibm, run)
    sessions = [job.request["session_id"] for job in ibm.jobs.values()]
    assert sessions == ["session0", "session0", "session1"]
    ends = [(session["max_ttl"], session["accepting_jobs"]) for session in ibm.sessions.values()]
    assert ends == [(50, False), (28, False)]
    assert run.used_seconds == 33


def test_a_second_driver_is_refused(ibm, account):
    ibm.submissions = [{"statuses": ["Queued"]}]
    run, queued = accepted(account), threading.Event()
    options = {"progress": lambda run: "queued" in run.message and queued.set()}
    first = threading.Thread(target=hardware.drive, args=(run, account), kwargs=options)
    first.start()
    assert queued.wait(30)
    with pytest.raises(HardwareError, match="already being driven"):
        hardware.drive(run, account)
    assert run.state == "running"
    hardware.stop(run)
    first.join()
    assert (run.state, len(ibm.jobs), ibm.live()) == ("stopped", 1, [])


def test_a_wrong_key_is_named_but_not_repeated(ibm, caplog, capsys):
    caplog.set_level(logging.INFO)
    key = "-".join(["mistyped", "secret"])
    with pytest.raises(HardwareError, match="does not accept the API key") as caught:
        hardware.Account.from_key(key)
    shown = "".join(traceback.format_exception(caught.value))
    assert key not in shown + caplog.text + "".join(capsys.readouterr())


@pytest.mark.parametrize("key", ["", "  ", "two words", "line\nbreak", "ключ"])
def test_a_blank_or_broken_key_never_falls_back_to_the_saved_account(ibm, key):
    with pytest.raises(HardwareError, match="An API key is one word"):
        hardware.Account.from_key(key)
    assert not ibm.keys_seen


def test_accounts_without_backends_or_instances_say_so(ibm, account):
    ibm.devices = []
    with pytest.raises(HardwareError, match="classroom has no backends"):
        accepted(account)
    ibm.outages = {"/backends": [403]}
    with pytest.raises(HardwareError, match="denies this key access"):
        accepted(account)
    ibm.instances = {}
    with pytest.raises(HardwareError, match="has no instance"):
        hardware.Account.saved()


def test_who_sees_which_run(ibm, account):
    visitor = hardware.Account.from_key(f" {KEY}-visitor\n")
    owners, pasted = accepted(account), hardware.drive(accepted(visitor), visitor)
    rehearsal = hardware.plan(small_loop(), "aer").accept()
    private = hardware.FeedbackLoop.of(cycles=20, task=np.sin(np.arange(25)))
    unlisted = hardware.plan(private, "aer").accept()

    def listed(**who):
        return {run.id for run in hardware.list_runs(**who)}

    assert listed() == {owners.id, pasted.id, rehearsal.id, unlisted.id}
    assert listed(owner=False) == {rehearsal.id}
    assert listed(owner=False, instances=[OPEN]) == {rehearsal.id, pasted.id}
    with pytest.raises(ValueError, match="owner link"):
        hardware.load_run(owners.id, owner=False)
    with pytest.raises(HardwareError, match="needs the account"):
        hardware.drive(owners)
    assert not any(KEY.encode() in file.read_bytes() for file in owners.path.parent.iterdir())
    forgotten = weakref.ref(visitor.service(OPEN)._account)
    del visitor
    gc.collect()
    assert forgotten() is None
