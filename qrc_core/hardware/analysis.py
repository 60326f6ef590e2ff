"""A run beside its simulation, and its shots as a file."""

from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import numpy as np
import xarray as xr

from qrc_core.checkpoints import checkpoint
from qrc_core.grid import settings_of
from qrc_core.hardware.experiments import Experiment, FeedbackLoop
from qrc_core.hardware.journal import Run
from qrc_core.resources import one_blas_thread
from qrc_core.sweep import package_version

REPEATS = 16
RECORD_VERSION = 1


def _settings(experiment: Experiment) -> dict[str, Any]:
    if isinstance(experiment, FeedbackLoop):
        own = {**settings_of(experiment.reservoir), "realization": experiment.realization}
    else:
        own = asdict(experiment.reservoir)
    shared = {"task": experiment.task, "cycles": experiment.cycles, "shots": experiment.shots}
    return {"experiment": experiment.kind, **own, **shared, "qrc_version": package_version()}


def predict(experiment: Experiment, cycles: int | None = None) -> xr.Dataset:
    """The scores of simulated runs with the same inputs and shot count, and no device noise.

    Returns ``simulated(repeat, d)`` and ``baseline(d)``, where d is ``delay`` for R², and
    ``horizon`` or ``method`` for NRMSE. The baseline is chance or persistence. A run too short to
    score has neither.
    """
    scores = []
    with one_blas_thread():
        for simulated in experiment.simulate(REPEATS):
            checkpoint()
            if (score := experiment.score(simulated[:cycles])) is None:
                return xr.Dataset(attrs=_settings(experiment))
            scores.append(score)
    metric, dimension, labels, _, baseline = scores[0]
    return xr.Dataset(
        {
            "simulated": (("repeat", dimension), [score.values for score in scores]),
            "baseline": (dimension, baseline),
        },
        coords={dimension: labels},
        attrs={"metric": metric, **_settings(experiment)},
    )


def analyse(run: Run, *, scores: bool = True) -> xr.Dataset:
    """A run's cycles so far, and its scores against simulation.

    Returns ``z(cycle, feature)`` as measured, ``ideal(cycle, feature)`` for the same angles, and
    ``input(cycle)``. The attribute ``deviation`` is the RMS of their difference, and ``shot_noise``
    what shots alone would make of it. With ``scores`` and enough cycles, ``measured`` joins the
    variables of ``predict``. An unfinished run is split as if it had been planned that short.
    """
    experiment, z, inputs = run.experiment, run.z, run.inputs
    ideal = experiment.ideal(z) if len(z) else z
    data = predict(experiment, len(z)) if scores else xr.Dataset(attrs=_settings(experiment))
    if "simulated" in data and (score := experiment.score(run.record()[: len(z)])):
        data["measured"] = (score.dimension, score.values)
    by_feature = ("cycle", "feature")
    data = data.assign(z=(by_feature, z), ideal=(by_feature, ideal), input=("cycle", inputs))
    if len(z):
        data.attrs["deviation"] = float(np.sqrt(np.square(z - ideal).mean()))
        data.attrs["shot_noise"] = float(np.sqrt(np.abs(1 - ideal**2).mean() / experiment.shots))
    source = "rehearsal" if run.is_rehearsal else "device"
    data.attrs |= {"analysis": "hardware", "run": run.id, "source": source}
    data.attrs["backend"] = run.setup.backend
    return data.assign_coords(cycle=np.arange(len(z)), feature=experiment.features)


def score_rows(data: xr.Dataset) -> list[list[str]]:
    """The scores of ``predict`` or ``analyse`` as text, the header first, if there are any."""
    if "simulated" not in data:
        return []
    (dimension,), simulated = data["baseline"].dims, data["simulated"].values
    is_recall = data.attrs["metric"] == "r2"
    spread = zip(simulated.mean(axis=0), simulated.std(axis=0, ddof=1), strict=True)
    columns = {
        f"{'R²' if is_recall else 'NRMSE'} by {dimension}": map(str, data[dimension].values),
        "measured": [f"{value:.2f}" for value in np.asarray(data.get("measured", []))],
        "simulated": [f"{mean:.2f} ± {deviation:.2f}" for mean, deviation in spread],
        "chance" if is_recall else "persistence": [f"{v:.2f}" for v in data["baseline"].values],
    }
    filled = [[name, *cells] for name, cells in columns.items() if cells]
    return [list(row) for row in zip(*filled, strict=True)]


def agreement(data: xr.Dataset) -> str:
    """How near an analysed run came to the ideal values, in a sentence."""
    if "deviation" not in data.attrs:
        return ""
    return (
        f"Measured and ideal values differ by {data.attrs['deviation']:.3f} (RMS); "
        f"shot noise alone gives {data.attrs['shot_noise']:.3f}."
    )


def write_record(run: Run, file: Path | IO[bytes]) -> None:
    """Write ``record``, ``inputs`` and ``target`` as a ``.npz`` that ``read_record`` opens."""
    if not run.cycles_done:
        raise ValueError(f"Run {run.id} has no shots yet.")
    arrays: dict[str, Any] = {"record": run.record(), "inputs": run.inputs, "target": run.target}
    np.savez_compressed(file, **arrays, version=RECORD_VERSION, backend=run.setup.backend)
