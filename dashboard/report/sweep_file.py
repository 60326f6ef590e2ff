"""The report of a file written by ``qrc sweep``."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots import phase_map, scores
from dashboard.plots import phases as phase_plots
from dashboard.plots.spec import Chapter, Frame, Plot
from dashboard.report import findings
from dashboard.report.exploration import marked
from dashboard.report.html import Report, Slider
from qrc_core import Reservoir, load_sweep
from qrc_core.flat_tables import table_of
from qrc_core.grid import FIELDS, settings_of

MAX_STOPS = 100
MAX_TABLE_ROWS = 20_000  # beyond this, the CSV holds the means over realizations


def _best(sweep: xr.Dataset) -> tuple[dict[str, object], str]:
    """The grid point that scores best, and a sentence about it."""
    if "capacity" in sweep:
        score, name = sweep["capacity"].mean("realization"), "highest mean capacity"
    elif "lyapunov" in sweep:
        score, name = sweep["lyapunov"].mean("realization"), "highest mean exponent"
    else:
        model = "quantum" if "quantum" in sweep["model"] else sweep["model"].values[0]
        score = sweep["nrmse"].sel(model=model, drop=True).median("realization").mean("horizon")
        name = f"lowest median NRMSE of the {model} model, averaged over horizons,"
    index = (np.nanargmin if "nrmse" in sweep else np.nanargmax)(score.values)
    best = score[np.unravel_index(index, score.shape)]
    point = {str(dim): best[dim].item() for dim in score.dims}
    where = ", ".join(wording.setting_text(*field) for field in point.items())
    return point, f"The {name} is {best.item():.3g}{f', at {where}' * bool(where)}."


def _point_frames(point: xr.Dataset) -> dict[Plot, Frame]:
    count = point.sizes["realization"]
    if "nmse" in point:
        return {scores.ERROR: scores.error_frame(point, None, count)}
    return {scores.RECALL: scores.recall_frame(point, count)} if "r2" in point else {}


def _along_feedback(line: xr.Dataset, a_fb: Any, where: str) -> tuple[Chapter, Slider]:
    count = line.sizes["realization"]
    memory, phases = (line if name in line else None for name in ("capacity", "phase"))
    fixed = {scores.CAPACITY: scores.capacity_frame(line, phases, count)} if memory else {}
    if phases:
        fixed[phase_plots.EXPONENT] = phase_plots.exponent_frame(line, count)
        fixed[phase_plots.SHARES] = phase_plots.shares_frame(line, count)
    values = line["a_fb"].values.tolist()
    stops = sorted({*values[:: -(-len(values) // MAX_STOPS)], a_fb})
    points = [line.sel(a_fb=stop) for stop in stops]
    steps = [
        _point_frames(point) | {plot: marked(frame, stop) for plot, frame in fixed.items()}
        for stop, point in zip(stops, points, strict=True)
    ]
    start = stops.index(a_fb)
    chapter = Chapter(
        f"Along a_fb{where}", [findings.along_feedback(memory, phases)], list(steps[start].items())
    )
    readings = [findings.reading(memory and point, phases and point) for point in points]
    frames = {plot.name: [step[plot] for step in steps] for plot in steps[0]}
    return chapter, Slider(chapter, stops, start, readings, frames)


def sweep_report(path: Path) -> Report:
    sweep = load_sweep(path)
    best, sentence = _best(sweep)
    varied = " and ".join(f"{sweep.sizes[name]} values of {name}" for name in best) or "one setting"
    maps = []
    if set(best) - {"a_fb"} and "nmse" not in sweep:  # a_fb alone is drawn as curves below
        plane = phase_map.plane_of(sweep, "", settings_of(Reservoir()) | best)
        colors = [color for color, variable in phase_map.VARIABLES.items() if variable in sweep]
        maps = [(phase_map.MAP, phase_map.map_frame(plane, color)) for color in colors]
    scores_only = sweep.drop_dims(["mode", "qubit"], errors="ignore")
    rows = table_of(scores_only)
    tables = {"Results": rows}
    if len(rows) > MAX_TABLE_ROWS:
        means = scores_only.drop_vars("phase", errors="ignore").mean("realization")
        tables = {"Means over realizations": table_of(means)}
    shown = (*FIELDS, "warmup", "train", "test", "signal", "qrc_version")
    summary = Chapter(
        "Findings",
        [
            f"This sweep covers {varied}, with {wording.tally(sweep, sweep.sizes['realization'])}.",
            sentence,
        ],
        maps,
        tables,
        {name: sweep.attrs[name] for name in shown if name in sweep.attrs},
    )
    others = {name: value for name, value in best.items() if name != "a_fb"}
    line = sweep.sel(others, drop=True).assign_attrs(others)
    where = "".join(f", {wording.setting_text(*field)}" for field in others.items())
    slider = None
    if "a_fb" in best:
        details, slider = _along_feedback(line.sortby("a_fb"), best["a_fb"], where)
    else:
        details = Chapter(f"At the best setting{where}", [], list(_point_frames(line).items()))
    command = f"qrc report -o report.html --sweep {shlex.quote(path.name)}"
    return Report(
        f"Sweep {path.name}", [summary, details] if details.figures else [summary], command, slider
    )
