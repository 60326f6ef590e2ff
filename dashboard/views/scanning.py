"""What the Explore and Phases tabs share: cached ensembles, pins, and clicks along a_fb."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.components import Note
from dashboard.ensembles import Request, feedback_grid
from dashboard.experiments import Experiment, fill, fill_all
from dashboard.jobs import Job
from dashboard.plots.theme import PHASE_COLORS
from dashboard.views.base import View

NO_MEMORY = 0.5  # a capacity below this leaves nothing to see
Choice = Callable[[Experiment], Any]


def remedy(memory: xr.Dataset, phase: str) -> tuple[str, dict[str, float]]:
    """Why a setting shows no memory, and the fields that bring some back."""
    a_in, shots = memory.attrs["a_in"], memory.attrs["shots"]
    if memory["capacity"].values.mean() >= NO_MEMORY:
        return "", {}
    if a_in == 0:
        return "With a_in = 0 no input gets in.", {"a_in": 1}
    if phase == "chaotic":
        return "Chaos erases the input.", {}
    if shots == np.inf:
        return "The orbit's own swing drowns the input.", {}
    better = {"a_in": max(a_in, 1), "shots": min(max(shots * (1 if a_in < 1 else 100), 1000), 1e12)}
    changed = {name: value for name, value in better.items() if value != memory.attrs[name]}
    return "Shot noise drowns the input's trace.", changed


def status(
    memory: xr.Dataset | None, phases: xr.Dataset | None, shown: int
) -> dict[str, Any] | None:
    """One line that names the measured phase and the capacity."""
    if memory is None or phases is None:
        return None
    counts = wording.phase_counts(phases)
    commonest = next(iter(counts))
    parts = [wording.capacity_text(memory), *wording.phase_texts(phases)]
    numbers = phases["realization"].values.tolist()
    if len(counts) > 1 and shown in numbers:
        parts.append(f"the one shown is {phases['phase'].values[numbers.index(shown)]}")
    reason, fields = remedy(memory, commonest)
    offer = " and ".join(wording.setting_text(*field) for field in fields.items())
    return {
        "headline": commonest.title() if len(counts) == 1 else f"Mostly {commonest}",
        "text": "· " + " · ".join(parts + [reason] * bool(reason)),
        "accent": PHASE_COLORS[commonest],
        "action": offer and f"Use {offer}",
    }


class ScanningView(View):
    def experiment(self) -> Experiment:
        return Experiment.of(self.state)

    def ensemble(self, choose: Choice, background: bool = False) -> Job:
        """A job that fills in the request which ``choose`` takes from the current experiment."""

        def wanted() -> Any:
            now = self.experiment()
            return now.ensemble(choose(now))

        return self.job(fill, wanted, background=background, cached=True)

    def pinned(self, choose: Choice) -> Job:
        """The same for each pinned setting."""

        def requests() -> tuple[Request, ...]:
            return tuple(choose(replace(self.experiment(), reservoir=p)) for p in self.state.pinned)

        return self.job(fill_all, requests, self.state.param.realizations, cached=True)

    def status_line(self) -> tuple[Note, Job]:
        """The line, and the job that measures memory for it."""
        memory, phases = self.ensemble(Experiment.memory), self.ensemble(Experiment.phases)
        line = self.note(
            status, memory, phases, lambda: self.state.shown, name="status", headline="Measuring…"
        )
        self.parts["status"] = line

        def take_offer(_: Any) -> None:
            self.state.update(
                remedy(memory.value, next(iter(wording.phase_counts(phases.value))))[1]
            )

        line.param.watch(take_offer, "acted")
        return line, memory

    def feedback_marks(self) -> dict[str, Any]:
        pinned = [pin.a_fb for pin in self.state.pinned]
        return {"current": {"x": self.state.a_fb}, "pinned": {"x": pinned}}

    def go_to(self, a_fb: float, y: float, dots: xr.DataArray | None = None) -> None:
        """Move to the nearest stop, and to the realization whose dot was hit, if one was."""
        grid = feedback_grid(self.state.n_qubits)
        fields: dict[str, Any] = {"a_fb": min(grid, key=lambda stop: abs(stop - a_fb))}
        if dots is not None and fields["a_fb"] in dots["a_fb"]:
            misses = np.abs(dots.sel(a_fb=fields["a_fb"]).values - y)
            if misses.min() < 0.025 * np.ptp(dots.values[np.isfinite(dots.values)]):
                fields["realization"] = int(dots["realization"][misses.argmin()])
        self.state.update(fields)
