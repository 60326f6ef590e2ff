"""The first screen: trajectories, memory and forecast error, all following the sliders."""

from functools import partial
from typing import Any

from dashboard import controls, wording
from dashboard.components import grid, stack
from dashboard.ensembles import Request
from dashboard.experiments import Experiment, trajectory
from dashboard.plots import scores, trajectories
from dashboard.plots.theme import MODEL_STYLES
from dashboard.sections.explore import HORIZONS
from dashboard.session import Session
from dashboard.views.scanning import ScanningView

PREFETCH_UP_TO = 9  # qubits; beyond, scanning forecasts ahead costs more than the slider gains


def _forecast_scan(now: Experiment) -> Request | None:
    return now.forecast().scan() if now.reservoir.n_qubits <= PREFETCH_UP_TO else None


class ExploreView(ScanningView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.own = own = self.state.sections["explore"]
        count, selected = self.state.param.realizations, own.param.selected
        shown, trace = (lambda: self.state.shown), (lambda: self.experiment().trace)

        orbit = self.job(
            trajectory, lambda: self._task(own.drive == "random"), shown, trace, cached=True
        )
        self.status, memory = self.status_line()
        forecast = self.ensemble(Experiment.forecast)
        predicted = self.job(
            Request.one, lambda: self._task(own.target == "delay"), shown, trace, cached=True
        )
        baselines = self.ensemble(lambda now: now.baselines(own.models))
        scan = self.ensemble(lambda now: now.memory().scan(), background=True)
        phase_scan = self.ensemble(lambda now: now.phases().scan(), background=True)
        self.ensemble(_forecast_scan, background=True)

        self.effect(self._keep_qubits_in_range, self._qubits)
        select = partial(setattr, own, "selected")
        for plot, draw in (
            (trajectories.PLANE, trajectories.plane_frame),
            (trajectories.TIME, trajectories.time_frame),
        ):
            self.plot(plot, draw, orbit, self._qubits, selected, on_select=select)
        self.plot(
            scores.RECALL,
            scores.recall_frame,
            *(memory, count, self.pinned(Experiment.memory)),
            on_tap=lambda x, _: own.param.update(target="delay", delay=max(round(x), 0)),
            marks=partial(self._target_mark, "delay"),
        )
        self.plot(
            scores.CAPACITY,
            scores.capacity_frame,
            *(scan, phase_scan, count, self.pinned(lambda pin: pin.memory().scan())),
            on_tap=lambda x, y: self.go_to(x, y, scan.value and scan.value["capacity"]),
            marks=self.feedback_marks,
        )
        self.plot(
            scores.ERROR,
            scores.error_frame,
            *(forecast, baselines, count, self.pinned(Experiment.forecast)),
            on_tap=lambda x, _: own.param.update(
                target="horizon", horizon=min(HORIZONS, key=lambda h: abs(h - x))
            ),
            marks=partial(self._target_mark, "horizon"),
        )
        self.plot(
            scores.PREDICTION,
            scores.prediction_frame,
            *(predicted, lambda: getattr(own, own.target), selected),
        )

    def _task(self, is_memory: bool) -> Request:
        return self.experiment().memory() if is_memory else self.experiment().forecast()

    def _target_mark(self, target: str) -> dict[str, Any]:
        return {"current": {"x": [getattr(self.own, target)] * (self.own.target == target)}}

    def _qubits(self) -> tuple[int, int]:
        return self.own.qubits(self.state.n_qubits)

    def _keep_qubits_in_range(self, qubits: tuple[int, int]) -> None:
        self.own.param.update(x_qubit=qubits[0] + 1, y_qubit=qubits[1] + 1)

    def side_controls(self) -> list[Any]:
        fields = self.own.param

        def symbols() -> dict[str, int]:
            return {wording.z_symbol(qubit): qubit + 1 for qubit in range(self.state.n_qubits)}

        pickers = [
            controls.select(field, symbols, options_follow=self.state.param.n_qubits)
            for field in (fields.x_qubit, fields.y_qubit)
        ]

        def more() -> list[Any]:
            models = {MODEL_STYLES[model][0]: model for model in fields.models.objects}
            return [controls.select(fields.drive), controls.choices(fields.models, models)]

        return [grid(*pickers, columns=2, narrowest=60), controls.fold("Plot options", more)]

    def script(self) -> str:
        now = self.experiment()
        requests = {
            "memory": now.memory(),
            "phases": now.phases(),
            "forecast": now.forecast(),
            "baselines": now.baselines(self.own.models),
            "scan": now.memory().scan(),
        }
        lines = [f"{name} = {r.as_python(now.realizations)}" for name, r in requests.items() if r]
        lines.append(f"shown = {now.memory().as_python([now.shown], trace=now.trace)}")
        printed = [
            'memory.r2.mean("realization").values',
            "memory.capacity.mean().item(), phases.lyapunov.mean().item(), phases.phase.values",
            *(
                f'{name}.nmse.median("realization").to_pandas()'
                for name in ("forecast", "baselines")
                if requests[name]
            ),
            'scan.capacity.mean("realization").to_pandas()',
            "shown.z.values[0]",
        ]
        return "\n".join([*lines, "", *(f"print({text})" for text in printed)]) + "\n"

    def __panel__(self) -> Any:
        return stack(self.status, grid(*self.plots.values()))
