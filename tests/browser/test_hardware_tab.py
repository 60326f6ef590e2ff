"""The Hardware tab, on a server whose saved account is the stand-in's."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from qrc_core import hardware
from qrc_core.shot_records import read_record
from tests.browser.driver import serving
from tests.qrc_core import ibm_stand_in
from tests.qrc_core.ibm_fixtures import GUARDED_CHILD
from tests.qrc_core.ibm_stand_in import KEY

EVERY_TEXT = """[...Bokeh.documents[0].all_models]
    .flatMap(model => Object.values(model.attributes)).filter(v => typeof v == "string").join()"""
LIGHT = "n_qubits=4&realizations=1&warmup=50&train=50&test=50&shots.seeds=1"
SHORT = "tab=hardware&hardware.cycles=40&hardware.shots=256"


@pytest.fixture(scope="module")
def classroom(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hardware")
    with (
        ibm_stand_in.running() as ibm,
        serving(folder, env=ibm.environment | GUARDED_CHILD) as server,
    ):
        yield server, ibm
        log = server.log.read_text()
    assert not re.search(f"Traceback|Left loopback|{KEY}", log), log
    assert log.count(owner_token(server)) == 1  # printed at start-up, and in no access log
    assert not any(KEY in path.read_text() for path in server.home.rglob("*.jsonl"))


def owner_token(server):
    deadline = time.monotonic() + 60  # the port opens before the link is printed
    while not (found := re.search(r"#owner=(\S+)\n", server.log.read_text())):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found[1]


def sees(visitor, text):
    expect(visitor.page.get_by_text(text).locator("visible=true").first).to_be_visible()


def button(visitor, label):
    return visitor.page.get_by_role("button", name=label, exact=True).locator("visible=true")


def aim_at_ibm(visitor):
    visitor.page.get_by_text("Run on IBM Quantum").click()


def test_a_rehearsal_from_plan_to_plots(classroom, visit, monkeypatch):
    server, ibm = classroom
    monkeypatch.setenv("QRC_HOME", str(server.home))
    visitor = visit(url=f"{server.url}?{SHORT}&hardware.reservoir=sliders&{LIGHT}")
    sees(visitor, "This run can only give noise")
    sees(visitor, "Devices get the layered")
    visitor.press("Use the preset")
    sees(visitor, "100 of 1,024 shots")
    visitor.page.get_by_label("Cycles").fill("40")
    visitor.page.keyboard.press("Enter")
    sees(visitor, "40 of 1,024 shots")
    assert visitor.drawn("hardware-prediction/simulated")[0] > 0.9
    qasm = visitor.download(lambda: visitor.press("Circuit as OpenQASM 3"))
    assert qasm.read_text().startswith("OPENQASM 3.0;")

    visitor.press("Rehearse")
    sees(visitor, "Finished.")
    (run,) = hardware.list_runs()
    data = hardware.analyse(run)
    visitor.shows("hardware-z/z-2", data.z[:, 2])
    visitor.shows("hardware-z/ideal-2", data.ideal[:, 2])
    visitor.shows("hardware-score/measured", data.measured)
    expect(visitor.page.get_by_label("Stored run")).to_contain_text("memory, 40 of 40 cycles")
    saved = visitor.download(lambda: visitor.press("Shots as .npz"))
    np.testing.assert_array_equal(read_record(saved).record, run.record())
    visitor.press("Compare readouts")
    expect(visitor.page).to_have_url(re.compile(f"tab=shots.*shots.run={run.id}"))
    sees(visitor, "rehearsal: fake_fez")
    assert not ibm.keys_seen


def test_only_the_owner_link_opens_the_saved_account(classroom, visit):
    server, ibm = classroom
    token = owner_token(server)
    ibm.submissions = [{}, {"statuses": ["Queued"]}]
    owner = visit(url=f"{server.url}?{SHORT}#owner={token}")
    aim_at_ibm(owner)
    owner.press("Use this machine's account")
    assert token not in owner.page.url
    assert not any(token in url.partition("#")[0] for url in owner.requests)
    sees(owner, "600 s left")
    owner.press("Review and submit…")
    sees(owner, "Submit 40 jobs to ibm_manila for about 83 s")
    assert not ibm.posted_at
    owner.press("Confirm and submit")
    sees(owner, "Job job1 is queued")
    expect(owner.page).to_have_url(re.compile("hardware.run="))
    link = owner.page.url
    owner.page.goto("about:blank")  # the run must not need its page

    logins = len(ibm.keys_seen)
    guest = visit(url=f"{link}#owner=guessed")
    sees(guest, "Runs of the machine's account open only through the owner link")
    aim_at_ibm(guest)
    sees(guest, "This machine's account opens only through the owner link")
    for label in ("Use this machine's account", "Review and submit…", "Stop the run"):
        expect(button(guest, label)).to_have_count(0)
    assert len(ibm.keys_seen) == logins

    for key, outcome in (("mistyped", "does not accept the API key"), (f"{KEY}-2", "596 s left")):
        guest.page.get_by_label("API key").fill(key)
        guest.press("Connect")
        sees(guest, outcome)
    assert KEY not in ibm.keys_seen[logins:]
    assert KEY not in guest.page.evaluate(EVERY_TEXT)

    assert [job.id for job in ibm.live()] == ["job1"]
    guest.page.evaluate("token => { location.hash = `owner=${token}` }", token)
    guest.press("Stop the run")
    sees(guest, "Stopped.")
    assert (ibm.live(), ibm.jobs["job1"].status) == ([], "Cancelled")
    assert token not in guest.page.evaluate("navigation.entries().map(entry => entry.url).join()")
