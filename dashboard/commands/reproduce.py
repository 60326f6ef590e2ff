"""``qrc reproduce``: the papers' figures recomputed, and their claims beside what we measure."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard.commands import options
from dashboard.commands.sweep import Scheduler

if TYPE_CHECKING:
    from collections.abc import Sequence

    import xarray as xr

    from qrc_core.reproductions.experiment import Experiment, Finding

FIGURES_HELP = (
    "Figures of Kobayashi et al., 3 to 10; by default all of them. Also: baumann for the "
    "split-ensemble paper, or all."
)


def reproduce(
    figures: Annotated[
        list[str] | None, typer.Argument(help=FIGURES_HELP, metavar="[FIGURE]...")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The folder to fill: reproduction, or reproduction-quick."
        ),
    ] = None,
    image_format: Annotated[str, typer.Option("--format", help="svg or png.")] = "svg",
    quick: Annotated[bool, typer.Option("--quick", help="Use only a few realizations.")] = False,
    realizations: Annotated[
        int | None, typer.Option(help="Use this many instead of the paper's.", min=1)
    ] = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Compute again and replace existing files.")
    ] = False,
) -> None:
    """Recompute a paper's figures, and print each claim beside the measured value.

    Figures whose data is already in the folder are not computed again.
    """
    from qrc_core import checks, store
    from qrc_core.cluster import dask_executor
    from qrc_core.reproductions import select

    checks.choice("--format", image_format, ("svg", "png"))
    folder = output or Path("reproduction-quick" if quick else "reproduction")
    plan = [
        (one, realizations or (one.quick_realizations if quick else one.realizations))
        for one in select(figures or ["kobayashi"])
    ]
    folder.mkdir(parents=True, exist_ok=True)
    saved = {} if overwrite else _saved(plan, folder, image_format)
    findings = []
    with nullcontext() if scheduler is None else dask_executor(scheduler) as executor:
        for experiment, count in plan:
            files = _files(experiment, folder, image_format)
            if (data := saved.get(experiment.name)) is None:
                with options.progress_bar(experiment.label) as progress:
                    data = experiment.run(count, executor=executor, progress=progress)
                store.save(data, files["data"], kind="reproduction", overwrite=overwrite)
            findings += (own := experiment.findings(data))
            _print(experiment, count, own, experiment.name in saved)
            _write_missing(experiment, data, own, files, overwrite)
    held = sum(finding.holds for finding in findings)
    is_full = all(count >= experiment.realizations for experiment, count in plan)
    caution = "" if is_full else ", provisionally, with fewer realizations than published"
    typer.echo(f"{held} of {len(findings)} claims hold{caution}. The files are in {folder}.")


def _files(experiment: Experiment, folder: Path, image_format: str) -> dict[str, Path]:
    stem = f"fig-{experiment.name}" if experiment.name.isdigit() else experiment.name
    ends = {"data": ".nc", "points": ".csv", "claims": "-claims.csv", "image": f".{image_format}"}
    return {role: folder / f"{stem}{end}" for role, end in ends.items()}


def _saved(
    plan: Sequence[tuple[Experiment, int]], folder: Path, image_format: str
) -> dict[str, xr.Dataset]:
    """Data from an earlier run of the same plan. Any other file in the way is refused now."""
    from qrc_core import store
    from qrc_core.sweep import package_version

    saved = {}
    for experiment, count in plan:
        files = _files(experiment, folder, image_format)
        wanted = {
            "experiment": experiment.name,
            "realizations": count,
            "qrc_version": package_version(),
        }
        with suppress(FileNotFoundError):
            data = saved[experiment.name] = store.load(files["data"], "reproduction")
            if changed := [name for name in wanted if data.attrs.get(name) != wanted[name]]:
                raise FileExistsError(
                    f"{files['data']} exists with other settings ({', '.join(changed)}). "
                    "Choose another folder, or pass --overwrite."
                )
        if experiment.name not in saved:
            for path in files.values():
                store.checked_output(path, overwrite=False)
    return saved


def _write_missing(
    experiment: Experiment,
    data: xr.Dataset,
    findings: Sequence[Finding],
    files: dict[str, Path],
    overwrite: bool,
) -> None:
    import pandas as pd

    from dashboard.plots import paper
    from dashboard.tables import csv_text
    from qrc_core import flat_tables, store

    draw = paper.drawings().get(experiment.name)
    rows = draw(data) if draw else None
    claims = pd.DataFrame(findings).assign(realizations=data.attrs["realizations"])
    makers = {
        "claims": lambda: csv_text(claims).encode(),
        "points": lambda: csv_text(
            paper.plotted_points(rows) if rows else flat_tables.table_of(data)
        ).encode(),
    }
    if rows:
        makers["image"] = lambda: paper.picture(rows, files["image"].suffix[1:])
    for role, make in makers.items():
        if overwrite or not files[role].exists():
            with store.replacing(files[role], overwrite) as draft:
                draft.write_bytes(make())


def _print(experiment: Experiment, count: int, findings: Sequence[Finding], saved: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(markup=False, highlight=False)
    console.print(f"{experiment.label}: {experiment.title}", style="bold")
    source = ", from saved data" * saved
    console.print(f"{experiment.paper}. {count:,} realization{'s' * (count != 1)}{source}.")
    table = Table("", "Claim, and our test", "Measured", "Holds", show_lines=True)
    is_full = count >= experiment.realizations
    verdicts = [("no", "red"), ("yes", "green")] if is_full else [("no?", ""), ("yes?", "")]
    for panel, statement, criterion, measured, holds in findings:
        claim = Text.assemble(statement, (f"\nTest: {criterion}.", "dim"))
        table.add_row(panel, claim, measured, Text(*verdicts[holds]))
    console.print(table)
    if experiment.note:
        console.print(experiment.note)
    if not is_full:
        console.print(
            f"The paper uses {experiment.realizations} realizations. With {count}, "
            "a verdict can go either way by chance.",
            style="yellow",
        )
    console.print()
