"""The requests behind the Explore tab's plots. The Phases tab and reports ask the same ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import xarray as xr

from dashboard import cache
from dashboard.ensembles import Request
from dashboard.sections.explore import HORIZONS, TRACE
from dashboard.state import State
from qrc_core import Reservoir, Split, forecast_inputs


@dataclass(frozen=True)
class Experiment:
    """All that the state says about what to compute."""

    reservoir: Reservoir
    split: Split
    signal: str
    realizations: int
    shown: int

    @classmethod
    def of(cls, state: State) -> "Experiment":
        return cls(state.reservoir, state.split, state.signal, state.realizations, state.shown)

    @property
    def trace(self) -> int:
        return min(TRACE, self.split.test)

    def memory(self) -> Request:
        return Request.of("memory", self.reservoir, split=self.split)

    def phases(self) -> Request:
        return Request.of("phases", self.reservoir, split=self.split)

    def forecast(self) -> Request:
        return self._forecast(self.reservoir, ("quantum",))

    def baselines(self, models: Sequence[str]) -> Request | None:
        """They depend on no slider but N, which is the linear model's number of lags."""
        plain = Reservoir(n_qubits=self.reservoir.n_qubits, seed=self.reservoir.seed)
        return self._forecast(plain, tuple(sorted(models))) if models else None

    def _forecast(self, reservoir: Reservoir, models: tuple[str, ...]) -> Request:
        options = {"series": self.signal, "horizons": range(len(HORIZONS)), "models": models}
        return Request.of("forecast", reservoir, split=self.split, **options)

    def ensemble(self, request: Request | None) -> "Ensemble | None":
        if request is None:
            return None
        is_quantum = dict(request.options).get("models", ("quantum",)) == ("quantum",)
        traced = request.analysis != "phases" and is_quantum
        return Ensemble(request, self.realizations, self.shown * is_quantum, self.trace * traced)


@dataclass(frozen=True)
class Ensemble:
    """A request with its realizations: what a job fills in."""

    request: Request
    count: int
    first: int
    trace: int


def fill(ensemble: Ensemble | None) -> Iterator[xr.Dataset | None]:
    if ensemble is None:
        yield None
    else:
        yield from ensemble.request.ensemble(ensemble.count, ensemble.first, ensemble.trace)


def fill_all(requests: Sequence[Request], count: int) -> Iterator[list[xr.Dataset]]:
    done: list[xr.Dataset] = []
    yield done
    for request in requests:
        for result in request.ensemble(count):
            yield [*done, result]
        done = [*done, result]


def trajectory(request: Request, realization: int, trace: int) -> xr.Dataset:
    """The last cycles of the trajectory that a ``memory`` or ``forecast`` request reads out."""
    scores = request.one(realization, trace)
    if "z" in scores:
        return scores
    options = dict(request.options)

    def compute() -> xr.Dataset:
        inputs = forecast_inputs(options["series"], options["horizons"], split=options["split"])
        z = request.reservoir.run(inputs, realization=realization)[None, -trace:].copy()
        coords = {name: scores[name].values for name in ("realization", "cycle")}
        return xr.Dataset({"z": (("realization", "cycle", "qubit"), z)}, coords, scores.attrs)

    return cache.shared((request, realization, "trajectory"), compute)
