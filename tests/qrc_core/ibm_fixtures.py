"""Fixtures for tests that use IBM's real client. Import them by name."""

import socket
from dataclasses import replace
from pathlib import Path

import pytest

from qrc_core import hardware
from qrc_core.hardware import pacing
from tests.qrc_core import ibm_stand_in
from tests.qrc_core.loopback_only import sitecustomize

QUICK = pacing.Pace(poll=0.002, window=0.0, listing=0.05, finishing=0.3, patience=3.0)
GUARDED_CHILD = {"PYTHONPATH": str(Path(sitecustomize.__file__).parent)}
STRICT = [
    pytest.mark.filterwarnings("error::DeprecationWarning"),
    pytest.mark.filterwarnings("error::PendingDeprecationWarning"),
    pytest.mark.filterwarnings("error::FutureWarning"),
]


@pytest.fixture
def ibm(monkeypatch):
    """The stand-in, as this machine's account. Any other connection fails the test."""
    attempts = []
    look_up, connect = sitecustomize.guards(attempts)
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(pacing, "PACE", QUICK)
    with ibm_stand_in.running() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in
    assert not attempts


def small_loop(cycles=2, shots=32):
    return hardware.FeedbackLoop.of(replace(hardware.PRESET, shots=shots, layers=1), cycles)


def accepted(account, experiment=None, **options):
    plan = hardware.plan(experiment or small_loop(), ibm_stand_in.DEVICE, account, **options)
    return plan.accept(confirmed=True)
