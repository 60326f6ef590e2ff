"""How long a run waits for what, and how a wait is cut short."""

import time
from dataclasses import dataclass
from pathlib import Path

from qrc_core.checkpoints import Stopped, checkpoint

SUBMISSIONS_A_WINDOW = 5


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    poll: float = 2.0  # between looks at a job, and the first pause after a failed request
    window: float = 61.0  # IBM takes five submissions a minute
    listing: float = 30.0  # for a job to show up after a submission that got no answer
    finishing: float = 10.0  # for a job that is already running when Stop comes
    patience: float = 600.0  # with an outage, or with a status that the client does not know


PACE = Pace()


def stop_flag(journal_path: Path) -> Path:
    """A file, so that any process can stop the one that drives."""
    return journal_path.with_suffix(".stop")


def wait(seconds: float, flag: Path | None) -> None:
    """Sleep, and raise ``Stopped`` as soon as ``flag`` exists."""
    end = time.monotonic() + seconds
    while True:
        if flag:
            checkpoint()
            if flag.exists():
                raise Stopped
        if (left := end - time.monotonic()) <= 0:
            return
        time.sleep(min(left, 0.05))
