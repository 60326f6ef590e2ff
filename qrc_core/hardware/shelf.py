"""The folder of stored runs, and who may see which of them."""

import os
import re
import secrets
import time
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_data_path

from qrc_core.hardware.experiments import OWN_SERIES, Experiment
from qrc_core.hardware.journal import FORMAT, VERSION, Run, Setup, as_line
from qrc_core.store import replacing
from qrc_core.sweep import package_version

_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{16}")


def runs_folder() -> Path:
    return Path(os.environ.get("QRC_HOME") or user_data_path("qrc-explorer")) / "hardware"


def new_run(experiment: Experiment, setup: Setup) -> Run:
    """Write a journal's header. The id ends in 64 random bits, so knowing it grants a view."""
    runs_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = runs_folder() / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(8)}.jsonl"
    header = {"format": FORMAT, "version": VERSION, "qrc_version": package_version()}
    header |= {"created": time.time(), "experiment": experiment.to_plain(), "setup": asdict(setup)}
    with replacing(path) as draft:
        draft.write_bytes(as_line(header))
    return Run(path)


def load_run(run_id: str, *, owner: bool = True) -> Run:
    """A stored run. One made with the machine's saved account opens only for its ``owner``."""
    path = runs_folder() / f"{run_id}.jsonl"
    if _ID.fullmatch(str(run_id)) and path.is_file():
        run = Run(path)
        if owner or run.setup.account != "saved":
            return run
    hint = "" if owner else " Runs of the machine's account open only through the owner link."
    raise ValueError(f"There is no stored run {str(run_id)[:40]!r}.{hint}")


def stored_ids() -> list[str]:
    """Newest first."""
    paths = [path for path in runs_folder().glob("*.jsonl") if _ID.fullmatch(path.stem)]
    return sorted((path.stem for path in paths), reverse=True)


def list_runs(
    *,
    owner: bool = True,
    instances: Collection[str] = (),
    limit: int | None = None,
    unreadable: Callable[[Exception], None] | None = None,
) -> list[Run]:
    """Stored runs, newest first.

    The owner sees all. Anyone else sees the rehearsals of built-in tasks, and the runs made with
    a pasted key on one of their own ``instances``. ``unreadable`` is told of damaged journals.
    """
    runs: list[Run] = []
    for run_id in stored_ids():
        if len(runs) == limit:
            break
        try:
            run = load_run(run_id)
        except (ValueError, OSError) as error:
            if unreadable:
                unreadable(error)
            continue
        is_public = run.is_rehearsal and run.experiment.task != OWN_SERIES
        is_theirs = run.setup.account == "pasted" and run.setup.instance in instances
        if owner or is_public or is_theirs:
            runs.append(run)
    return sorted(runs, key=lambda run: run.created, reverse=True)
