import os

import pytest
from hypothesis import settings

# The threading layer that aborts the process if a parallel kernel ever runs on two threads.
os.environ["NUMBA_THREADING_LAYER"] = "workqueue"

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def qrc_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's stored runs."""
    home = tmp_path_factory.mktemp("qrc-home")
    monkeypatch.setenv("QRC_HOME", str(home))
    return home
