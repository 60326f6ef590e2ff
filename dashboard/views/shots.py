"""What finite shots cost, and five readouts that get more or less from the same shots."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import xarray as xr

from dashboard import access, wording
from dashboard.components import Table, grid, stack
from dashboard.ensembles import Request
from dashboard.plots import shots as plots
from dashboard.plots import shots_cost
from dashboard.plots import shots_findings as findings
from dashboard.plots.spec import Chapter
from dashboard.session import Session
from dashboard.sidebar import A_IN_STOPS, MAIN_FIELDS
from dashboard.views import shots_work as work
from dashboard.views.base import View
from dashboard.views.shots_controls import RecordControls
from dashboard.views.shots_work import Study
from qrc_core.shot_cost import PAPER_A_IN, SHOT_COUNTS, shots_needed

CARD_HEIGHT = "clamp(270px, (100vh - 200px) / 2, 560px)"
SIMULATED = ("paper", "feedback")
WORKING_LOOP, WORKING_SHOTS = {"n_qubits": 4, "a_in": 2, "a_fb": 0.5}, 50
WAITING = {
    "hardware": "Pick a stored run. Rehearsals in the Hardware tab need no account.",
    "upload": "Upload single shots with shape (cycles, shots, features), as ±1 or 0/1: a .npz "
    "with arrays named record and target, or one .npy for each.",
}


def _nearest(value: float, stops: Iterable[float]) -> float:
    return min((stop for stop in stops if stop > 0), key=lambda stop: abs(math.log(stop / value)))


def _call(call: tuple[Any, ...] | None) -> Any:
    """A job whose function is among its inputs."""
    return call and call[0](*call[1:])


def _enough_shots(curve: xr.Dataset) -> dict[str, float]:
    """The fields that give a setting the shots it needs, or an a_in that needs fewer."""
    needed = shots_needed(curve).item()
    if math.isfinite(needed):
        return {"shots": 10 ** math.ceil(math.log10(needed))}
    return {"a_in": 1} if curve.a_in == 0 or (needed == math.inf and curve.a_in < 1) else {}


def _offer(fields: dict[str, Any]) -> str:
    return "Use " + ", ".join(wording.setting_text(*field) for field in fields.items())


class ShotsView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.own = self.state.sections["shots"]
        self._visitor, self._openings = access.visitor(), 0
        self._visitor.param.watch(lambda _: session.sync(), "is_owner")
        self._declare_cost()
        self._declare_readouts()

    def _declare_cost(self) -> None:
        state, count = self.state, self.state.param.realizations
        self._curve = self.job(
            Request.ensemble,
            lambda: work.curve_request(state.reservoir, state.split),
            count,
            cached=True,
        )
        self._others = self.job(
            work.paper_curves,
            *(lambda: work.paper_requests(state.reservoir, state.split), count),
            background=True,
            cached=True,
        )
        given = (self._curve, self._others, count)
        self.plot(
            shots_cost.CAPACITY,
            shots_cost.capacity_frame,
            *given,
            on_tap=lambda x, _: self._take_shots(_nearest(x, (*SHOT_COUNTS, shots_cost.EXACT_AT))),
            marks=lambda: {"current": {"x": min(state.shots, shots_cost.EXACT_AT)}},
            height=CARD_HEIGHT,
        )
        self.plot(
            shots_cost.NEEDED,
            shots_cost.needed_frame,
            *given,
            on_tap=lambda x, _: state.update({"a_in": _nearest(x, A_IN_STOPS)}),
            marks=lambda: {"current": {"x": [state.a_in] * (state.a_in > 0)}},
            height=CARD_HEIGHT,
        )
        self._need = self.note(
            self._write_need, self._curve, state.param.shots, headline="Measuring…"
        )
        self._need.param.watch(lambda _: state.update(_enough_shots(self._curve.value)), "acted")

    def _take_shots(self, x: float) -> None:
        self.state.update({"shots": math.inf if x == shots_cost.EXACT_AT else x})

    @staticmethod
    def _write_need(curve: xr.Dataset | None, shots: float) -> dict[str, Any] | None:
        if curve is None:
            return None
        (headline, text), fields = findings.need(curve), _enough_shots(curve)
        is_news = fields and fields != {"shots": shots}
        return {"headline": headline, "text": text, "action": _offer(fields) if is_news else ""}

    def _declare_readouts(self) -> None:
        own, seeds = self.own, self.own.param.seeds
        self._readouts = readouts = self.job(_call, self._readouts_call)
        self._trade = self.job(_call, self._trade_call, background=True)
        runs = self.job(_call, self._listing_call)
        for plot, draw in (
            (plots.READOUTS, plots.readouts_frame),
            (plots.GAINS, plots.gains_frame),
            (plots.GROUPS, plots.groups_frame),
        ):
            self.plot(plot, draw, readouts, seeds, height=CARD_HEIGHT)
        self.plot(plots.PREDICTIONS, plots.predictions_frame, readouts, height=CARD_HEIGHT)
        self.plot(
            plots.BUDGET,
            plots.budget_frame,
            *(self._trade, seeds),
            on_tap=lambda x, _: setattr(own, "count", _nearest(x, Study.of(self.state).traded)),
            marks=lambda: {"current": {"x": self._count()}},
            height=CARD_HEIGHT,
        )
        self._verdict = self.note(
            self._write_verdict, readouts, lambda: readouts.error, headline="Training…"
        )
        self._verdict.param.watch(self._use_working_loop, "acted")
        self._record = self.note(lambda result: result and findings.record_text(result), readouts)
        self._best = self.note(
            lambda trade: findings.best_split(trade) if trade else "", self._trade
        )
        self._table, self._results, self._budget = Table(), stack(), stack()
        self._controls = RecordControls(self.state)
        self.effect(self._fill_table, readouts)
        self.effect(self._controls.offer_runs, runs)
        self.effect(self._controls.arrange, own.param.source)
        self.effect(
            partial(setattr, self._controls, "affordable"), lambda: Study.of(self.state).affordable
        )
        self.effect(lambda count, _: setattr(own, "count", count), self._count, own.param.count)
        self.effect(
            self._show_results,
            lambda: self._readouts_call() is not None and not readouts.error,
            own.param.source,
        )

    def _count(self) -> int:
        affordable = Study.of(self.state).affordable
        return min(max(self.own.count, affordable[0]), affordable[-1])

    def _readouts_call(self) -> tuple[Any, ...] | None:
        own, options = self.own, work.readout_options(self.own)
        if own.source in SIMULATED:
            return Study.readouts, Study.of(self.state), self._count(), own.seeds
        if own.source == "upload":
            return own.file and (work.file_readouts, own.file, own.target_file, options)
        return (work.run_readouts, own.run, self._sight(), options) if own.run else None

    def _trade_call(self) -> tuple[Any, ...] | None:
        is_simulated = self.own.source in SIMULATED
        return (Study.trade, Study.of(self.state), self.own.seeds) if is_simulated else None

    def _listing_call(self) -> tuple[Any, ...] | None:
        return (work.run_titles, self._sight()) if self.own.source == "hardware" else None

    def _sight(self) -> work.Sight:
        return work.Sight(self._visitor.is_owner, self._openings)

    def pause(self) -> None:
        super().pause()
        self._openings += 1

    def _write_verdict(self, result: xr.Dataset | None, error: str) -> dict[str, Any] | None:
        if error:
            return {"text": error, "tone": "error"}
        if result is None:
            waits = self._readouts_call() is None
            return {"text": WAITING[self.own.source], "tone": "info"} if waits else None
        headline, text = findings.verdict(result)
        setting = {name: getattr(self.state, name) for name in WORKING_LOOP}
        if (
            self.own.source == "feedback"
            and findings.learnt_nothing(result)
            and setting != WORKING_LOOP
        ):
            text = "The input leaves too faint a trace in so few shots. Fewer qubits, a stronger "
            text += "input and weaker feedback bring it out."
            action = _offer({**WORKING_LOOP, "shots": WORKING_SHOTS})
            return {"headline": headline, "text": text, "action": action}
        return {"headline": headline, "text": text}

    def _use_working_loop(self, _: Any) -> None:
        self.state.update({**WORKING_LOOP, "shots.count": WORKING_SHOTS})

    def _fill_table(self, result: xr.Dataset | None) -> None:
        self._table.styles = {"opacity": "0.45" if result is None else "1"}
        if result is not None:
            table = findings.score_table(result)
            self._table.rows = [list(table), *table.to_numpy().tolist()]

    def main_controls(self) -> Sequence[str]:
        return (*MAIN_FIELDS, "more")

    def side_controls(self) -> list[Any]:
        return self._controls.side

    def script(self) -> str:
        state, own = self.state, self.own
        a_in = sorted({*PAPER_A_IN, state.a_in})
        lines = [
            f"reservoir = qrc.{state.reservoir!r}",
            f"curves = qrc.capacity_against_shots(\n    reservoir, {a_in}, "
            f"realizations={state.realizations}, split=qrc.{state.split!r}\n)",
            'print(curves.capacity.mean("realization").to_pandas())',
            "print(qrc.shots_needed(curves).to_pandas())",
            "",
        ]
        if self._readouts_call() is None:
            return "\n".join(lines)
        lines.append(f"options = {dict(work.readout_options(own))!r}")
        if own.source in SIMULATED:
            lines += Study.of(state).as_python(self._count(), own.seeds)
        else:
            lines += work.stored_as_python(own)
        lines.append("print(readouts.nrmse.to_pandas(), qrc.paired_gains(readouts).to_pandas())")
        return "\n".join(lines) + "\n"

    def chapters(self) -> list[Chapter]:
        jobs = (self._curve, self._others, self._readouts, self._trade)
        chapter = findings.chapter(*(None if job.stale else job.value for job in jobs))
        return [chapter] if chapter.figures else []

    def _show_results(self, wanted: bool, source: str) -> None:
        self._results.visible = wanted
        self._budget.visible = source in SIMULATED

    def __panel__(self) -> Any:
        cost, needed, *compared, predictions, budget = self.plots.values()
        self._budget.objects = [budget, self._best]
        lower = grid(stack(predictions, self._record), self._budget, columns=2)
        self._results.objects = [grid(*compared), lower, self._table]
        return stack(
            self._need,
            grid(cost, needed, columns=2),
            self._controls.pickers,
            self._verdict,
            self._results,
        )
