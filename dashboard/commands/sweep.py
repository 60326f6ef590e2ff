"""``qrc sweep``: any grid into a file, resumable, here or on a Dask cluster."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dashboard.commands import options
from dashboard.commands.axes import parse_axes, parse_values

if TYPE_CHECKING:
    from qrc_core.resumable import SweepRequest

DEFAULT_POINTS = 25
Scheduler = Annotated[
    str | None, typer.Option(help="Run on the Dask scheduler at this address.", metavar="ADDRESS")
]
OVER_HELP = (
    "A field and its values; repeat it for a grid. a_fb=0:12:49 is start:stop:count, "
    "shots=1e2:1e8:7:log is spaced by ratios, n_qubits=6:10 counts up, a_in=0.01,0.1 lists, and "
    "delays=1,1+15 joins layers with +. Without it, a_fb goes from 0 into chaos."
)


def _forecast_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Forecast", show_default=False)


def sweep(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to write: .nc or .csv.")
    ] = Path("sweep.nc"),
    over: Annotated[list[str] | None, typer.Option(help=OVER_HELP, metavar="FIELD=VALUES")] = None,
    analysis: Annotated[
        str, typer.Option(help="memory,phases for both, or memory, phases or forecast.")
    ] = "memory,phases",
    realizations: Annotated[int, typer.Option(help="Realizations at each grid point.")] = 16,
    max_delay: Annotated[
        int | None, typer.Option(help="The last delay that memory scores.")
    ] = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file, or other unfinished work on it.")
    ] = False,
    series: Annotated[str | None, _forecast_option("A built-in signal's name, or a file.")] = None,
    column: Annotated[str | None, _forecast_option("The file's column: name or number.")] = None,
    horizons: Annotated[str | None, _forecast_option("Steps ahead, such as 0:20 or 1,5.")] = None,
    models: Annotated[str | None, _forecast_option("Such as quantum,esn-100,linear.")] = None,
    n_qubits: options.Qubits = None,
    a_in: options.AIn = None,
    a_fb: options.AFb = None,
    delays: options.Delays = None,
    shots: options.Shots = None,
    noise: options.Noise = None,
    layers: options.Layers = None,
    seed: options.Seed = None,
    warmup: options.Warmup = None,
    train: options.Train = None,
    test: options.Test = None,
) -> None:
    """Run a grid of settings into a NetCDF or CSV file. If killed, the same command resumes."""
    request = _request(locals())
    from qrc_core.cluster import dask_executor
    from qrc_core.resumable import sweep_to_file

    size = f"{request.grid.size:,} grid points × {request.realizations:,} realizations"
    try:
        with (
            nullcontext() if scheduler is None else dask_executor(scheduler) as executor,
            options.progress_bar(size) as progress,
        ):
            outcome = sweep_to_file(
                request, output, overwrite=overwrite, executor=executor, progress=progress
            )
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command resumes.", err=True)
        raise typer.Exit(130) from None
    if outcome.was_finished:
        typer.echo(f"{output} already exists and holds this sweep. --overwrite computes it again.")
        return
    if outcome.reused_batches:
        typer.echo(f"Resumed with {outcome.reused_batches:,} finished batches.")
    typer.echo(f"Wrote {output}: {request.analysis} for {size}.")


def _request(given: dict[str, Any]) -> SweepRequest:
    import numpy as np

    from qrc_core.resumable import SweepRequest
    from qrc_core.stability import feedback_span

    reservoir, axes = options.reservoir_from_options(given), parse_axes(given["over"] or [])
    for name in axes:
        if given.get(name) is not None:
            raise ValueError(f"{name} is both fixed and swept; give it once")
    if not axes and given["a_fb"] is None:
        axes = {"a_fb": list(np.linspace(0, feedback_span(reservoir.n_qubits), DEFAULT_POINTS))}
    horizons, models = given["horizons"], given["models"]
    return SweepRequest(
        reservoir,
        axes,
        given["realizations"],
        ",".join(sorted(part.strip() for part in given["analysis"].split(","))),
        options.split_from_options(given),
        given["max_delay"],
        _series(given["series"], given["column"]),
        None if horizons is None else parse_values("horizons", horizons),
        None if models is None else [model.strip() for model in models.split(",")],
    )


def _series(source: str | None, column: str | None) -> Any:
    from qrc_core.signals import SIGNALS

    if source is None or source in SIGNALS:
        if column is not None:
            raise ValueError("--column applies only when --series is a file")
        return source
    if not Path(source).exists():
        raise ValueError(f"--series must be a file or one of {', '.join(SIGNALS)}; got {source!r}")
    from qrc_core import read_series

    return read_series(source, int(column) if column and column.isdecimal() else column)
