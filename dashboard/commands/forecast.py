"""``qrc forecast``: from a file to a verdict."""

from __future__ import annotations

import json
import math
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dashboard.commands import options

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from qrc_core import Reservoir
    from qrc_core.verdict import Verdict

JSON_VERSION = 1
SIGNAL_LENGTH = 4520  # the paper's split, and 20 steps ahead
READING = (
    *("column", "sheet", "header", "decimal", "dayfirst", "newest_first"),
    *("real", "fill", "ignore_gaps"),
)
OPPOSITES = {"header": "--no-header", "dayfirst": "--monthfirst", "newest_first": "--oldest-first"}
OUTPUTS = ("scores", "predictions", "future")


def _reading(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading the file", show_default=False)


def _beyond(text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Beyond the end", **limits)


def _output(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Output", show_default=False)


def forecast(
    file: Annotated[
        str, typer.Argument(help="CSV, TSV, text, xlsx or npy; or a built-in signal's name.")
    ],
    horizon: Annotated[int, typer.Option(min=1, help="Steps ahead for the verdict.")] = 1,
    max_horizon: Annotated[
        int | None, typer.Option(min=1, max=500, help="Score 1 to this many steps; usually 20.")
    ] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose a_in and a_fb on the validation block.")
    ] = False,
    difference: Annotated[
        bool, typer.Option("--difference", help="Forecast changes, for a series with a trend.")
    ] = False,
    realizations: Annotated[
        int | None, typer.Option(min=1, help="16, or fewer for a long series.")
    ] = None,
    models: Annotated[
        str | None, typer.Option(help="The baselines, such as esn-100,linear; usually all.")
    ] = None,
    column: Annotated[str | None, _reading("The series' name, or its number from 1.")] = None,
    sheet: Annotated[str | None, _reading("The workbook's sheet.")] = None,
    header: Annotated[bool | None, _reading("Whether a first row of numbers is a header.")] = None,
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,")] = None,
    dayfirst: Annotated[
        bool | None, _reading("How to read 01/02/2024.", "--dayfirst/--monthfirst")
    ] = None,
    newest_first: Annotated[
        bool | None, _reading("The order of rows without times.", "--newest-first/--oldest-first")
    ] = None,
    missing: Annotated[list[str] | None, _reading("A number or word for no data.")] = None,
    real: Annotated[list[float] | None, _reading("A suspected marker that is a value.")] = None,
    fill: Annotated[
        bool, _reading("Fill missing values and gaps from the past.", "--fill")
    ] = False,
    ignore_gaps: Annotated[bool, _reading("Take rows as equal steps.", "--ignore-gaps")] = False,
    ahead: Annotated[int | None, _beyond("Forecast this many further values.", min=1)] = None,
    free_run: Annotated[bool, _beyond("Feed predictions back as inputs.", "--free-run")] = False,
    origin: Annotated[int | None, _beyond("Start after this many values.", min=1)] = None,
    as_json: Annotated[bool, _output("Print JSON instead of tables.", "--json")] = False,
    scores: Annotated[Path | None, _output("Write every score to this CSV file.")] = None,
    predictions: Annotated[Path | None, _output("Write the test predictions as CSV.")] = None,
    future: Annotated[Path | None, _output("Write the further values as CSV.")] = None,
    overwrite: options.Overwrite = False,
    n_qubits: options.Qubits = None,
    a_in: options.AIn = None,
    a_fb: options.AFb = None,
    delays: options.Delays = None,
    shots: options.Shots = None,
    noise: options.Noise = None,
    layers: options.Layers = None,
    seed: options.Seed = None,
) -> None:
    """Does the quantum reservoir forecast this series better than something simple?"""
    given = dict(locals())
    _check_outputs(given)
    if tune and (a_in is not None or a_fb is not None):
        raise ValueError("--tune chooses a_in and a_fb; leave out --a-in and --a-fb")
    reservoir, series = options.reservoir_from_options(given), _read(given)
    if not as_json:
        _print_reading(series)
    outcome = _compute(reservoir, series, given)
    _write(outcome, given)
    if as_json:
        typer.echo(json.dumps(_as_json(outcome, given), indent=1, allow_nan=False))
    else:
        _print_outcome(outcome, given)


def _check_outputs(given: Mapping[str, Any]) -> None:
    from qrc_core.store import checked_output

    paths = [given[name] for name in OUTPUTS if given[name]]
    for path in paths:
        checked_output(path, given["overwrite"])
    if len({path.resolve() for path in (*paths, Path(given["file"]))}) <= len(paths):
        raise ValueError("Each output needs a file of its own, other than the series' file.")


def _as_flags(answer: Mapping[str, Any]) -> str:
    words = []
    for name, value in answer.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words.append(flag if value else OPPOSITES[name])
        else:
            words += [
                f"{flag}={shlex.quote(str(v))}"
                for v in (value if isinstance(value, list) else [value])
            ]
    return " ".join(words)


def _printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def _number_or_word(text: str) -> float | str:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return text


def _read(given: Mapping[str, Any]) -> pd.Series:
    import pandas as pd

    from qrc_core import SIGNALS, read_series, signal
    from qrc_core.series import Question

    file = given["file"]
    if not Path(file).exists():
        if file not in SIGNALS:
            raise ValueError(f"There is no file {file!r}. Built in: {', '.join(SIGNALS)}.")
        return pd.Series(signal(file, SIGNAL_LENGTH), name=file)
    reading = {name: given[name] for name in READING}
    reading["missing"] = list(map(_number_or_word, given["missing"] or ()))
    try:
        return read_series(file, **reading)
    except Question as question:
        lines = [f"  {_as_flags(own)}  ({label})" for label, own in question.answers.items()]
        text = "\n".join([f"{question.cause} Add one of:", *lines])
        raise ValueError(_printable(text)) from None


@dataclass(frozen=True)
class _Outcome:
    series: pd.Series
    reservoir: Reservoir
    scores: xr.Dataset
    verdict: Verdict
    future: pd.DataFrame | None
    mode: str


def _compute(reservoir: Reservoir, series: pd.Series, given: Mapping[str, Any]) -> _Outcome:
    from qrc_core import checks, tuning, verdict
    from qrc_core.continuation import extend
    from qrc_core.forecast_tables import continuation_table
    from qrc_core.forecasting import MAX_HORIZONS, checked_models

    last = given["max_horizon"]
    horizon = checks.integer("--horizon", given["horizon"], 1, last or MAX_HORIZONS)
    horizons = range(1, last + 1) if last else verdict.default_horizons(len(series), horizon)
    count = given["realizations"] or verdict.default_realizations(len(series))
    named = given["models"] and ["quantum", *map(str.strip, given["models"].split(","))]
    models = checked_models(dict.fromkeys(named) if named else None)
    if len(models) < 2:
        raise ValueError("--models must name a baseline to compare with")
    shared = {"realizations": count, "difference": given["difference"]}
    if given["tune"]:
        with options.progress_bar("Tuning") as progress:
            searched = tuning.search(reservoir, series, horizons, progress=progress, **shared)
        reservoir = tuning.best_setting(reservoir, searched, horizon)
    mode, steps = "free" if given["free_run"] else "direct", given["ahead"]
    wants_future = any(given[name] for name in ("ahead", "free_run", "origin", "future"))
    onward = {"steps": steps or len(horizons), "mode": mode, "origin": given["origin"], **shared}
    parts = []
    if wants_future:  # before the long part, so that an impossible request fails at once
        with options.progress_bar("Forecasting onwards") as progress:
            parts.append(extend(reservoir, series, progress=progress, **onward))
    with options.progress_bar("Comparing") as progress:
        scores = verdict.assess(
            reservoir, series, horizons, models=models, progress=progress, **shared
        )
    judged = verdict.judge(scores, horizon)
    if wants_future:
        with options.progress_bar("Forecasting onwards") as progress:
            parts.append(
                extend(reservoir, series, models=[judged.rival], progress=progress, **onward)
            )
    future = continuation_table(parts, series) if parts else None
    return _Outcome(series, reservoir, scores, judged, future, mode)


def _write(outcome: _Outcome, given: Mapping[str, Any]) -> None:
    from dashboard.tables import csv_text
    from qrc_core.forecast_tables import labelled, prediction_table, score_table
    from qrc_core.store import replacing

    series, scores, horizon = outcome.series, outcome.scores, outcome.verdict.horizon
    tables = {
        "scores": labelled(score_table(scores), series.name),
        "predictions": labelled(
            prediction_table(scores, series, horizon), series.name, horizon=horizon
        ),
    }
    if outcome.future is not None:
        tables["future"] = labelled(outcome.future, series.name, mode=outcome.mode)
    for name in filter(given.get, OUTPUTS):
        with replacing(given[name], given["overwrite"]) as draft:
            draft.write_text(csv_text(tables[name]), encoding="utf-8")
        typer.echo(f"Wrote {len(tables[name]):,} rows to {given[name]}.", err=True)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    plain = table.astype(object).where(table.notna(), None)
    return json.loads(json.dumps(plain.to_dict("records"), default=str))


def _as_json(outcome: _Outcome, given: Mapping[str, Any]) -> dict[str, Any]:
    from qrc_core.forecast_tables import score_table
    from qrc_core.verdict import has_trend

    series, attrs = outcome.series, outcome.scores.attrs
    result = {
        "format_version": JSON_VERSION,
        "series": {
            "name": series.name,
            "count": len(series),
            "first": series.iloc[0],
            "last": series.iloc[-1],
            "has_trend": has_trend(series),
            "notes": series.attrs.get("notes", []),
        },
        "reservoir": asdict(outcome.reservoir),
        "tuned": given["tune"],
        "difference": given["difference"],
        "realizations": outcome.scores.sizes["realization"],
        "split": {name: attrs[name] for name in ("warmup", "train", "test")},
        "verdict": asdict(outcome.verdict),
        "scores": _records(score_table(outcome.scores)),
    }
    if outcome.future is not None:
        values = _records(outcome.future.rename_axis("time").reset_index())
        result["future"] = {"mode": outcome.mode, "values": values}
    return result


def _print_reading(series: pd.Series) -> None:
    from qrc_core.forecast_tables import describe

    lines = [f"{series.name}: {describe(series)}", *series.attrs.get("notes", ())]
    typer.echo(_printable("\n".join(lines)))


def _print_outcome(outcome: _Outcome, given: Mapping[str, Any]) -> None:
    from dashboard.wording import setting_text
    from qrc_core.continuation import MODES
    from qrc_core.forecast_tables import describe_split, summary_rows
    from qrc_core.grid import settings_of
    from qrc_core.verdict import TREND_ADVICE, has_trend

    settings = settings_of(outcome.reservoir)
    shown = (setting_text(name, settings[name]) for name in ("n_qubits", "a_in", "a_fb", "shots"))
    tuned = "tuned on the validation block" if given["tune"] else "not tuned; try --tune"
    typer.echo(f"{describe_split(outcome.scores)}\nReservoir: {', '.join(shown)} ({tuned})\n")
    rows = summary_rows(outcome.scores, outcome.verdict.horizon)
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for name, *cells in rows:
        typer.echo("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    typer.secho(f"\n{outcome.verdict.sentence}", bold=True)
    if not given["difference"] and has_trend(outcome.series):
        typer.echo(f"{TREND_ADVICE} Try --difference.")
    if outcome.future is not None:
        table = outcome.future.dropna(axis=1, how="all").rename_axis(None)
        text = table.to_string(max_rows=40, min_rows=40, float_format="{:.6g}".format, na_rep="")
        typer.echo(f"\n{MODES[outcome.mode]}\n{text}")
