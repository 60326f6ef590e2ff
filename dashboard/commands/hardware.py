"""``qrc hardware``: plan, rehearse and run on IBM Quantum, and open what was stored."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dashboard.commands import options

if TYPE_CHECKING:
    import xarray as xr

    from qrc_core.hardware import Account, Experiment, Plan, Run

hardware = typer.Typer(help="Rehearse on Aer, or run on IBM Quantum.", no_args_is_help=True)

_FEEDBACK_ONLY, _ENSEMBLE_ONLY = ("a_in", "a_fb", "delays", "layers"), ("depth", "entangler")


def _ibm(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="IBM Quantum", show_default=False)


def _ensemble(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Split-ensemble reservoir", show_default=False)


RunId = Annotated[str, typer.Argument(help="A run's id, or an unambiguous part of it.")]
Cap = Annotated[float | None, _ibm("Seconds of usage at which the run stops.")]
Qasm = Annotated[Path | None, typer.Option(help="Write the transpiled circuit as OpenQASM 3.")]


@hardware.command("run", help="Plan, then rehearse at once, or submit to IBM once confirmed.")
@hardware.command("plan", help="Show a run's circuit, cost and expected result. Submits nothing.")
def _plan_or_run(
    context: typer.Context,
    backend: Annotated[
        str, typer.Option(help="aer or a fake device to rehearse; an IBM device; or least-busy.")
    ] = "fake_fez",
    experiment: Annotated[
        str, typer.Option(help="feedback, or ensemble for the split-ensemble paper's single job.")
    ] = "feedback",
    cycles: Annotated[int | None, typer.Option(help="By default 100, or 333 for ensemble.")] = None,
    shots: Annotated[float | None, typer.Option(help="By default 1024, or 18.")] = None,
    task: Annotated[
        str | None, typer.Option(help="memory, or a signal's name or a file to forecast.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The file's column: name or number.")] = None,
    qasm: Qasm = None,
    overwrite: options.Overwrite = False,
    instance: Annotated[str | None, _ibm("A name or CRN. By default a free one.")] = None,
    session: Annotated[bool, _ibm("Hold the device (paid plans).", "--session")] = False,
    cap: Cap = None,
    yes: Annotated[bool, _ibm("Confirm the estimate without being asked.", "--yes")] = False,
    n_qubits: options.Qubits = None,
    a_in: options.AIn = None,
    a_fb: options.AFb = None,
    delays: options.Delays = None,
    layers: options.Layers = None,
    seed: options.Seed = None,
    depth: Annotated[int | None, _ensemble("Repeats of the entangler and rotations.")] = None,
    entangler: Annotated[str | None, _ensemble("ring, line or all-to-all.")] = None,
) -> None:
    chosen = _experiment(locals())
    from qrc_core import hardware as core
    from qrc_core.hardware.experiments import is_rehearsal

    account = None if is_rehearsal(backend) else core.Account.saved()
    name = None if backend == "least-busy" else backend
    plan = core.plan(chosen, name, account, instance=instance, session=session, cap=cap)
    _show_plan(plan, with_scores=context.info_name == "plan" or account is not None)
    if qasm:
        _write_qasm(qasm, chosen, plan.setup.circuits, overwrite)
    if context.info_name == "plan":
        return
    confirmed = account is not None and (yes or typer.confirm(plan.question, abort=True))
    _drive(plan.accept(confirmed=confirmed), account, None)


@hardware.command()
def resume(run: RunId, cap: Cap = None) -> None:
    """Collect the job in flight and go on, within the cap that was confirmed."""
    stored = _find(run)
    _drive(stored, _account_for(stored), cap)


@hardware.command()
def stop(run: RunId) -> None:
    """Stop a run from another terminal, or cancel the job that a killed one left."""
    from qrc_core import hardware as core

    stored = _find(run)
    if stored.state == "running":
        core.stop(stored)
        typer.echo(f"Asked the process that drives {stored.id} to stop.")
    elif stored.has_loose_ends:
        core.stop(stored, _account_for(stored))
        typer.echo(core.load_run(stored.id).message)
    else:
        typer.echo(f"Run {stored.id} is {stored.state}, and has no job waiting.")


@hardware.command("list")
def _list() -> None:
    """The stored runs, newest first."""
    from qrc_core.hardware.shelf import list_runs, runs_folder

    runs = list_runs(unreadable=lambda error: typer.echo(f"Skipped: {error}", err=True))
    rows = [
        [run.id, run.setup.backend, run.experiment.task, _progress(run), run.state] for run in runs
    ]
    _table([["run", "backend", "task", "cycles", "state"], *rows] if rows else [])
    typer.echo(f"{len(runs)} run{'s' * (len(runs) != 1)} in {runs_folder()}")


@hardware.command()
def show(
    run: RunId,
    record: Annotated[Path | None, typer.Option(help="Write the shots to this .npz.")] = None,
    qasm: Qasm = None,
    overwrite: options.Overwrite = False,
) -> None:
    """A stored run's scores against simulation. Needs no account."""
    from qrc_core.hardware import write_record
    from qrc_core.store import replacing

    stored = _find(run)
    _show_run(stored)
    if record:
        with replacing(record, overwrite) as draft, draft.open("wb") as file:
            write_record(stored, file)
        typer.echo(f"Wrote {record}")
    if qasm:
        _write_qasm(qasm, stored.experiment, stored.setup.circuits, overwrite)


@hardware.command()
def backends() -> None:
    """The saved account's instances, with their allowance and their devices' queues."""
    from qrc_core.hardware import Account, HardwareError

    account = Account.saved()
    for instance in account.instances:
        try:
            typer.echo(f"{instance.name}, {instance.plan} plan: {account.allowance(instance.crn)}")
            devices = account.devices(instance.crn)
        except HardwareError as error:
            typer.echo(error)
            continue
        _table([["backend", "qubits", "queue", "status"], *([*map(str, one)] for one in devices)])


def _experiment(given: dict[str, Any]) -> Experiment:
    from qrc_core import checks, read_series
    from qrc_core.ensemble_reservoir import EnsembleReservoir
    from qrc_core.hardware.experiments import MEMORY, PRESET, FeedbackLoop, SingleJob
    from qrc_core.signals import SIGNALS

    def only(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if given[name] is not None}

    kind = checks.choice("--experiment", given["experiment"], (FeedbackLoop.kind, SingleJob.kind))
    for name in only(*(_ENSEMBLE_ONLY if kind == FeedbackLoop.kind else _FEEDBACK_ONLY)):
        raise ValueError(f"--{name.replace('_', '-')} does not apply to --experiment {kind}.")
    if given["task"] not in (None, MEMORY, *SIGNALS):
        if not Path(given["task"]).is_file():
            checks.refuse("--task", f"{MEMORY}, {', '.join(SIGNALS)} or a file", given["task"])
        column = given["column"]
        column = int(column) if column and column.isdecimal() else column
        given = given | {"task": read_series(given["task"], column)}
    if kind == SingleJob.kind:
        reservoir = replace(EnsembleReservoir(), **only("n_qubits", "seed", *_ENSEMBLE_ONLY))
        return SingleJob.of(reservoir, **only("cycles", "task", "shots"))
    return FeedbackLoop.of(options.reservoir_from_options(given, PRESET), **only("cycles", "task"))


def _find(part: str) -> Run:
    from qrc_core.hardware.shelf import load_run, stored_ids

    matches = [run_id for run_id in stored_ids() if part in run_id]
    if len(matches) > 1:
        raise ValueError(f"{part!r} is part of {len(matches)} runs' ids. Give more of one.")
    return load_run(matches[0] if matches else part)


def _account_for(run: Run) -> Account | None:
    from qrc_core import hardware as core

    return None if run.is_rehearsal or run.ending == "finished" else core.Account.saved()


def _drive(run: Run, account: Account | None, cap: float | None) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from qrc_core.hardware import HardwareError, drive

    typer.echo(f"Run {run.id}. Ctrl-C stops it.")
    console, said = Console(stderr=True), [run.message]
    columns = BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=run.experiment.cycles)

        def report(now: Run) -> None:
            bar.update(task, completed=now.cycles_done, description=now.message)
            if account and not console.is_terminal and now.message != said[0] and not now.ending:
                typer.echo(now.message, err=True)  # a log has no bar to show it
            said[0] = now.message

        try:
            run = drive(run, account, cap=cap, progress=report)
        except HardwareError as error:
            raise ValueError(f"{error}\nTo go on: qrc hardware resume {run.id}") from None
    _show_run(run)
    if not run.is_complete:
        typer.echo(f"To go on: qrc hardware resume {run.id}")
        raise typer.Exit(3)


def _progress(run: Run) -> str:
    return f"{run.cycles_done}/{run.experiment.cycles}"


def _table(rows: list[list[str]]) -> None:
    """Padded by hand, since a narrow terminal must not cut an id short."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _show_scores(data: xr.Dataset) -> None:
    from qrc_core.hardware.analysis import score_rows

    if rows := score_rows(data):
        typer.echo()
        _table(rows)


def _show_plan(plan: Plan, with_scores: bool) -> None:
    _table([["Experiment", plan.experiment.summary], *map(list, plan.facts().items())])
    if with_scores:
        _show_scores(plan.prediction)
    for note in (*plan.notes, *(f"Warning: {warning}" for warning in plan.warnings)):
        typer.echo(note)
    typer.echo()


def _show_run(run: Run) -> None:
    from qrc_core.hardware.analysis import agreement, analyse

    data = analyse(run)
    rows = [["Experiment", run.experiment.summary], ["State", f"{run.state}. {run.status}"]]
    _table([["Run", f"{run.id} on {run.setup.backend}"], *rows])
    _show_scores(data)
    typer.echo(agreement(data))


def _write_qasm(path: Path, experiment: Experiment, transpiled: str, overwrite: bool) -> None:
    from qrc_core.hardware import to_qasm
    from qrc_core.store import replacing

    for name, text in to_qasm(experiment, transpiled).items():
        own = path.with_stem(path.stem + name)
        with replacing(own, overwrite) as draft:
            draft.write_text(text, encoding="utf-8")
        typer.echo(f"Wrote {own}")
