"""``qrc report``: one HTML file that works offline."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dashboard.commands import options as shared

if TYPE_CHECKING:
    from dashboard.report.html import Report


def _of_state(link: str, given: dict[str, Any]) -> Report:
    from dashboard import links
    from dashboard.report.exploration import Exploration
    from dashboard.state import State

    state = State()
    texts = links.fields_of(link) | {name: links.to_text(value) for name, value in given.items()}
    if link and not links.fields_of(link):
        raise ValueError("--link must hold a dashboard link's settings, such as '?a_fb=4&seed=1'")
    values, notices = links.parse(state, texts)
    if notices:
        raise ValueError("; ".join(notices))
    state.update(values)
    return Exploration.of(state).report()


def report(
    output: Annotated[Path, typer.Option("-o", "--output", help="The HTML file to write.")],
    link: Annotated[str, typer.Option(help="A dashboard link. Other options override it.")] = "",
    sweep: Annotated[Path | None, typer.Option(help="A file written by qrc sweep.")] = None,
    run: Annotated[str | None, typer.Option(help="The id of a stored hardware run.")] = None,
    realizations: Annotated[int | None, typer.Option(help="1 to 128; by default 16.")] = None,
    signal: Annotated[str | None, typer.Option(help="The built-in signal to forecast.")] = None,
    n_qubits: shared.Qubits = None,
    a_in: shared.AIn = None,
    a_fb: shared.AFb = None,
    delays: shared.Delays = None,
    shots: shared.Shots = None,
    noise: shared.Noise = None,
    layers: shared.Layers = None,
    seed: shared.Seed = None,
    warmup: shared.Warmup = None,
    train: shared.Train = None,
    test: shared.Test = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a report of a setting, a link, a sweep file or a hardware run."""
    given = {name: value for name, value in locals().items() if value is not None}
    for name in ("output", "link", "sweep", "run", "overwrite"):
        given.pop(name, None)
    if sum(map(bool, (link or given, sweep, run))) > 1:
        raise ValueError(
            "Give --sweep, or --run, or a link and settings, but only one of the three."
        )

    from rich.console import Console

    from dashboard.report.html import render
    from qrc_core.store import replacing

    with replacing(output, overwrite) as draft, Console(stderr=True).status("Making the report"):
        if sweep:
            from dashboard.report.sweep_file import sweep_report

            content = sweep_report(sweep)
        elif run:
            from dashboard.report.hardware_run import run_report

            content = run_report(run)
        else:
            content = _of_state(link, given)
        draft.write_text(render(content), encoding="utf-8")
    typer.echo(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB)")
