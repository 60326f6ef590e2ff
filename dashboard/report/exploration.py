"""The report of a dashboard state: its findings, and the Explore plots along all of a_fb."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import xarray as xr

from dashboard import links
from dashboard.ensembles import Request, feedback_grid
from dashboard.experiments import Experiment, trajectory
from dashboard.plots import phases as phase_plots
from dashboard.plots import scores, trajectories
from dashboard.plots.spec import Chapter, Frame, Plot
from dashboard.report import findings
from dashboard.report.html import Report, Slider
from dashboard.state import State
from qrc_core import Reservoir
from qrc_core.checkpoints import checkpoint
from qrc_core.flat_tables import table_of
from qrc_core.grid import settings_of

_PRIVATE_TABS = ("hardware.", "lessons.", "forecast.", "shots.")


def marked(frame: Frame, at: float) -> Frame:
    return replace(frame, data={**frame.data, "current": {"x": at}})


def command_for(query: str) -> str:
    return f"qrc report -o report.html --link {shlex.quote('?' + query)}"


@dataclass(frozen=True)
class Exploration:
    """A snapshot of the state, so that the sliders may move while the report is made."""

    experiment: Experiment
    pins: tuple[Reservoir, ...]
    models: tuple[str, ...]
    qubits: tuple[int, int]
    drive: str
    target: str
    delay: int
    horizon: int
    query: str

    @classmethod
    def of(cls, state: State) -> "Exploration":
        own = state.sections["explore"]
        choices = (tuple(own.models), own.qubits(state.n_qubits), own.drive, own.target)
        query = links.query(state, without=_PRIVATE_TABS)
        return cls(Experiment.of(state), state.pinned, *choices, own.delay, own.horizon, query)

    def _whole(self, request: Request) -> xr.Dataset:
        return request.whole(self.experiment.realizations)

    def _at(self, a_fb: float) -> Experiment:
        return replace(self.experiment, reservoir=replace(self.experiment.reservoir, a_fb=a_fb))

    def _frames(self, a_fb: float, baselines: xr.Dataset | None) -> dict[Plot, Frame]:
        checkpoint()
        now = self._at(a_fb)
        pins = [replace(now, reservoir=pin) for pin in self.pins]
        driven = now.memory() if self.drive == "random" else now.forecast()
        orbit = trajectory(driven, now.shown, now.trace)
        read_out = now.memory() if self.target == "delay" else now.forecast()
        return {
            trajectories.PLANE: trajectories.plane_frame(orbit, self.qubits),
            trajectories.TIME: trajectories.time_frame(orbit, self.qubits),
            scores.RECALL: scores.recall_frame(
                self._whole(now.memory()), now.realizations, [self._whole(p.memory()) for p in pins]
            ),
            scores.PREDICTION: scores.prediction_frame(
                read_out.one(now.shown, now.trace), getattr(self, self.target)
            ),
            scores.ERROR: scores.error_frame(
                self._whole(now.forecast()),
                baselines,
                now.realizations,
                [self._whole(pin.forecast()) for pin in pins],
            ),
        }

    def report(self, extra: Sequence[Chapter] = ()) -> Report:
        now, count = self.experiment, self.experiment.realizations
        a_fb = now.reservoir.a_fb
        orbits = now.memory().scan().one(now.shown, now.trace)
        now.forecast().scan().one(now.shown, now.trace)
        memory, phases, forecast = (
            self._whole(request.scan()) for request in (now.memory(), now.phases(), now.forecast())
        )
        request = now.baselines(self.models)
        baselines = self._whole(request) if request else None

        stops = sorted({*feedback_grid(now.reservoir.n_qubits), a_fb})
        pinned = [self._whole(replace(now, reservoir=pin).memory().scan()) for pin in self.pins]
        along = {
            scores.CAPACITY: scores.capacity_frame(memory, phases, count, pinned),
            phase_plots.BIFURCATION: phase_plots.bifurcation_frame(orbits, phases, self.qubits[0]),
            phase_plots.EXPONENT: phase_plots.exponent_frame(phases, count),
        }
        steps = [
            self._frames(stop, baselines)
            | {plot: marked(frame, stop) for plot, frame in along.items()}
            for stop in stops
        ]
        points = [
            (self._whole(at.memory()), self._whole(at.phases())) for at in map(self._at, stops)
        ]
        start = stops.index(a_fb)

        summary = Chapter(
            "Findings",
            [
                findings.setting(now.reservoir, count),
                f"{findings.recall(a_fb, *points[start])} "
                + findings.along_feedback(memory, phases),
                findings.forecasting(self._whole(now.forecast()), baselines, max(self.horizon, 1)),
            ],
        )
        tables = {
            "Memory": table_of(memory),
            "Phases": table_of(phases[["lyapunov", "phase", "spectral_radius"]]),
            "Forecast errors": forecast["nmse"]
            .squeeze("model", drop=True)
            .to_series()
            .unstack()
            .add_prefix("nmse_horizon_")
            .reset_index(),
            **({"Baselines' errors": table_of(baselines)} if baselines else {}),
            "Trajectory": table_of(now.memory().one(now.shown, now.trace)[["z"]]),
        }
        settings = settings_of(now.reservoir) | asdict(now.split)
        settings |= {"signal": now.signal, "realizations": count, "realization shown": now.shown}
        text = "Drag the slider to move every plot. Point at one for values and zoom."
        plots = Chapter("From order to chaos", [text], list(steps[start].items()), tables, settings)
        readings = [findings.reading(*point) for point in points]
        frames = {plot.name: [step[plot] for step in steps] for plot in steps[0]}
        remark = (
            "The chapters after the plots came from other tabs; their settings stand with them."
        )
        return Report(
            f"Memory and forecasts of a feedback reservoir of {now.reservoir.n_qubits} qubits",
            [summary, plots, *extra],
            command_for(self.query),
            Slider(plots, stops, start, readings, frames),
            remark * bool(extra),
        )
