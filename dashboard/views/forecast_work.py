"""What the Forecast tab computes. Built-in signals share the cache; an upload never enters it."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from dashboard import cache
from dashboard.ensembles import stack
from dashboard.scheduler import spread
from dashboard.views.upload import UploadedFile
from qrc_core import MODELS, Reservoir, Split, forecast, read_series, signal, tuning, verdict
from qrc_core.continuation import extend, most_direct_steps
from qrc_core.forecast_task import split_for
from qrc_core.series import Question

BASELINES = MODELS[1:]
ONWARD_BASELINES = ("esn-100", "linear")
SIGNAL_HORIZONS = range(1, 21)
SIGNAL_TRACE = 500
LONG = 50_000  # values, from which a verdict is worth announcing and putting first
MOST_DIRECT_STEPS = 100  # each one is a readout to validate


@dataclass(frozen=True, eq=False)
class Reading:
    """An upload's series, or what stands in the way."""

    file: UploadedFile
    series: pd.Series | None = None
    problem: str = ""
    answers: Mapping[str, Mapping[str, Any]] | None = None


def read(file: UploadedFile | None, answers: Mapping[str, Any]) -> Reading | None:
    if file is None:
        return None
    try:
        return Reading(file, read_series(file.open(), **answers))
    except Question as question:
        return Reading(file, problem=question.cause, answers=question.answers)
    except ValueError as error:
        return Reading(file, problem=str(error))


@dataclass(frozen=True, eq=False)
class Subject:
    """The series under test."""

    series: pd.Series
    split: Split
    horizons: range
    has_trend: bool
    public_key: Hashable = None  # None for an upload

    @property
    def is_long(self) -> bool:
        return len(self.series) > LONG

    def realizations(self, wanted: int) -> int:
        most = verdict.default_realizations(len(self.series))
        return wanted if self.public_key or most >= 16 else min(wanted, most)

    def horizon(self, wanted: int) -> int:
        return min(wanted, self.horizons[-1])


def subject(reading: Reading | None, built_in: tuple[str, Split] | None) -> Subject | None:
    if built_in:
        name, split = built_in
        series = pd.Series(signal(name, split.cycles + SIGNAL_HORIZONS[-1]), name=name)
        return Subject(series, split, SIGNAL_HORIZONS, False, built_in)
    if reading is None or (series := reading.series) is None:
        return None
    horizons = verdict.default_horizons(len(series))
    return Subject(
        series, split_for(len(series), horizons[-1]), horizons, verdict.has_trend(series)
    )


def for_baselines(reservoir: Reservoir) -> Reservoir:
    """They depend on no slider but N, which is the linear model's number of lags."""
    return Reservoir(n_qubits=reservoir.n_qubits, seed=reservoir.seed)


def _fill(now: Subject, call: partial[xr.Dataset], count: int) -> Iterator[xr.Dataset]:
    """``call(series, realizations)`` for ever more realizations, always from 0 upwards."""

    def one(realization: int) -> xr.Dataset:
        compute: Callable[[], xr.Dataset] = partial(
            call, series=now.series, realizations=[realization]
        )
        if now.public_key is None:
            return compute()
        key = (call.func.__name__, call.args, *call.keywords.items(), now.public_key, realization)
        return cache.shared(key, compute)

    members, shown = {}, 0
    for realization, result in spread(one, range(count)):
        members[realization] = result
        ready = next(number for number in range(count + 1) if number not in members)
        if ready == count or ready >= max(2 * shown, 1):
            shown = ready
            yield stack({number: members[number] for number in range(ready)})


def scores(
    now: Subject | None, reservoir: Reservoir, difference: bool, wanted: int, *, models: tuple
) -> Iterator[xr.Dataset | None]:
    if now is None:
        yield None
        return
    count = now.realizations(wanted)
    trace = SIGNAL_TRACE if now.public_key else verdict.longest_trace(len(now.horizons), count)
    call = partial(
        forecast,
        reservoir,
        horizons=now.horizons,
        models=models,
        split=now.split,
        trace=min(trace, now.split.test),
        difference=difference,
        details=True,
    )
    yield from map(verdict.median_prediction, _fill(now, call, count))


@dataclass(frozen=True, eq=False)
class Comparison:
    series: pd.Series
    scores: xr.Dataset
    verdict: verdict.Verdict
    wanted: int  # realizations

    @property
    def is_complete(self) -> bool:
        return self.scores.sizes["realization"] == self.wanted


def compare(
    now: Subject | None,
    quantum: xr.Dataset | None,
    baselines: xr.Dataset | None,
    horizon: int,
    wanted: int,
) -> Comparison | None:
    if now is None or quantum is None or baselines is None:
        return None
    both = xr.concat([quantum, baselines], "model", data_vars="minimal", join="inner")
    judged = verdict.judge(both, now.horizon(horizon))
    return Comparison(now.series, both, judged, now.realizations(wanted))


def unless_held(now: Subject | None, is_held: bool) -> Iterator[Subject | None]:
    """Yields nothing while held, so that the jobs which follow keep waiting."""
    if not is_held:
        yield now


def onward_options(now: Subject, mode: str, origin: str, steps: int) -> dict[str, Any]:
    known = len(now.series) if origin == "end" else now.split.test_start
    if mode == "direct":
        steps = max(min(steps, MOST_DIRECT_STEPS, most_direct_steps(known), known // 4), 1)
    return {"steps": steps, "mode": mode, "origin": known}


def onwards(
    now: Subject | None,
    reservoir: Reservoir,
    difference: bool,
    wanted: int,
    *choices: Any,
    models: tuple[str, ...],
) -> Iterator[xr.Dataset | None]:
    """``choices`` are the mode, the origin and the steps."""
    if now is None:
        yield None
        return
    options = onward_options(now, *choices)
    call = partial(extend, reservoir, models=models, difference=difference, **options)
    yield from _fill(now, call, now.realizations(wanted))


@dataclass(frozen=True)
class Search:
    """One press of Tune. ``reservoir`` holds every setting but the two that are searched."""

    subject: Subject
    reservoir: Reservoir
    difference: bool
    wanted: int
    horizon: int

    @classmethod
    def of(cls, now: Subject, reservoir: Reservoir, *rest: Any) -> "Search":
        return cls(now, replace(reservoir, a_in=0, a_fb=0), *rest)


def tune(search: Search | None) -> Reservoir | None:
    if search is None:
        return None
    now = search.subject
    options: dict[str, Any] = {
        "horizons": now.horizons,
        "split": now.split,
        "difference": search.difference,
    }
    call = partial(tuning.search, search.reservoir, **options)
    *_, searched = _fill(now, call, now.realizations(search.wanted))
    return tuning.best_setting(search.reservoir, searched, now.horizon(search.horizon))
