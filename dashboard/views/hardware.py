"""Plan a run, rehearse it or submit it, and watch it arrive beside its simulation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from dashboard import controls
from dashboard.components import Table, grid, row, stack
from dashboard.plots import hardware as plots
from dashboard.plots.spec import Chapter
from dashboard.plots.theme import GREEN, GREY, HIGHLIGHT, ORANGE, QUANTUM
from dashboard.sections.hardware import REHEARSALS, RESERVOIRS
from dashboard.session import Session
from dashboard.views import hardware_runs, hardware_work
from dashboard.views.base import View
from dashboard.views.hardware_account import Connection
from dashboard.views.hardware_runs import RunPicker, Snapshot, Window
from qrc_core.hardware.experiments import MEMORY, PAPER_CYCLES, PAPER_SHOTS, PRESET, PRESET_CYCLES

if TYPE_CHECKING:
    from qrc_core.hardware import Plan

SLIDERS = ("a_fb", "a_in", "n_qubits", "delays", "layers", "seed")
STATE_COLORS = {"running": QUANTUM, "finished": GREEN, "stopped": GREY, "failed": HIGHLIGHT}
PLOT_HEIGHT = "clamp(260px, (100vh - 200px) / 2, 600px)"


class HardwareView(View):
    def __init__(self, session: Session) -> None:
        # Here, on the event loop: if a thread that ends imports it first, later ones crash.
        import qiskit  # noqa: F401

        super().__init__(session)
        self.own = own = self.state.sections["hardware"]
        self._connection = connection = Connection(session)
        self._window, self._visitor = Window(session), connection.visitor
        self._asked: Plan | None = None  # the plan whose estimate awaits confirmation
        self._started: set[str] = set()
        self._visitor.param.watch(lambda _: session.sync(), "is_owner")

        devices = self.job(connection.list_devices, connection.param.serial, own.param.instance)
        self.effect(connection.offer, devices)
        self._plan = plan = self.job(self._make_plan, self._request, self._allowance_stamp)
        titles = self.job(self._titles, self._list_stamp)
        self._facts = Table()
        self._stored = RunPicker(own.param.run)
        self.effect(self._show_facts, lambda: plan.value, lambda: plan.error)
        self.effect(self._stored.show, lambda: titles.value, own.param.run, self._seen)
        self._advice = self.note(
            self._advise,
            plan,
            lambda: plan.error or (devices.error if own.on_ibm else ""),
            self.state.param.layers,
            own.param.on_ibm,
        )
        self._advice.param.watch(lambda _: self._use_preset(), "acted")
        self._question = self.note(
            lambda asked: asked.question if asked else "", lambda: self._asked, tone="warning"
        )
        self._status = self.note(self._describe, self._seen, lambda: self._window.error)
        self.plot(
            plots.PREDICTED,
            lambda made: plots.score_frame(made.prediction),
            plan,
            height=PLOT_HEIGHT,
        )
        for plot, draw, part in (
            (plots.ARRIVALS, plots.arrivals_frame, "data"),
            (plots.AGREEMENT, plots.agreement_frame, "data"),
            (plots.SCORE, plots.score_frame, "scores"),
        ):
            shown = partial(lambda part: getattr(self._seen(), part, None), part)
            self.plot(plot, draw, shown, height=PLOT_HEIGHT)

        actions: dict[str, Callable[[], None]] = {
            "Rehearse": self._start,
            "Review and submit…": self._start,
            "Confirm and submit": self._confirm,
            "Cancel": partial(setattr, self, "_asked", None),
            "Circuit as OpenQASM 3": lambda: session.save(hardware_work.qasm_file, plan.value),
            "Stop the run": lambda: self._control(hardware_runs.halt),
            "Resume the run": lambda: self._control(self._resume),
            "Compare readouts": self._to_shots,
            "Shots as .npz": lambda: session.save(hardware_work.record_file, self._seen()),
        }
        self._buttons = {
            label: controls.button(label, partial(self._press, label, action), margin=0)
            for label, action in actions.items()
        }
        for label in list(actions)[:3]:
            self._buttons[label].variant = "contained"

    def _seen(self) -> Snapshot | None:
        return self._window.snapshot

    def _request(self) -> hardware_work.Request:
        own, reservoir = self.own, None
        if own.reservoir != "ensemble":
            chosen = PRESET if own.reservoir == "preset" else self.state.reservoir
            reservoir = replace(chosen, shots=own.shots)
        realization = self.state.shown if own.reservoir == "sliders" else 0
        where, ibm = own.backend, None
        if own.on_ibm and self._connection.account and own.device:
            where, ibm = own.device, (own.instance, own.session, own.cap or None)
        return hardware_work.Request(
            reservoir, realization, own.cycles, own.shots, own.task, where, ibm
        )

    def _allowance_stamp(self) -> Any:
        """Changes when the allowance that the plan shows may have."""
        return self.own.on_ibm and self._list_stamp()

    def _make_plan(self, request: hardware_work.Request, stamp: Any) -> Plan:
        return request.plan(self._connection.account)

    def _list_stamp(self) -> tuple[Any, ...]:
        seen = self._seen()
        return self._visitor.is_owner, self._connection.serial, seen and (seen.run.id, seen.state)

    def _titles(self, stamp: tuple[Any, ...]) -> dict[str, str]:
        account = self._connection.account
        return hardware_work.titles(self._visitor.is_owner, account.crns if account else [])

    def _show_facts(self, plan: Plan | None, error: str) -> None:
        if plan is None or error:
            self._facts.rows = []
            return
        self._facts.rows = [["Plan", plan.experiment.summary], *map(list, plan.facts().items())]

    def _advise(
        self, plan: Plan | None, error: str, layers: int, on_ibm: bool
    ) -> dict[str, str] | None:
        if error:
            return {"text": error, "tone": "error"}
        if plan is None:
            return {"text": "Planning…", "tone": "plain"}
        if on_ibm and not plan.destination:
            return {
                "text": "Connect an account in the sidebar to plan for a device.",
                "tone": "info",
            }
        notes = list(plan.notes)
        if self.own.reservoir == "preset" and not layers:
            notes.append(
                "The sliders hold a Haar U_res. Devices get a layered one, as the preset has."
            )
        if not plan.warnings:
            return {"text": "\n".join(notes), "tone": "plain"}
        is_fixable = any("preset" in warning for warning in plan.warnings)
        text = "\n".join([*plan.warnings, *notes])
        return {"text": text, "tone": "warning", "action": "Use the preset" * is_fixable}

    @staticmethod
    def _describe(seen: Snapshot | None, error: str) -> dict[str, str]:
        if error or seen is None:
            idle = "Start a rehearsal, or open a stored run."
            return {"text": error or idle, "tone": "error" if error else "plain"}
        return {
            "headline": f"{seen.state.title()}.",
            "text": seen.run.status,
            "accent": STATE_COLORS.get(seen.state, ORANGE),
            "tone": "error" if seen.state == "failed" else "plain",
        }

    def _offered(self) -> set[str]:
        """The buttons that apply now. A press of any other is ignored."""
        seen, plan = self._seen(), None if self._plan.stale else self._plan.value
        if self._asked is not plan:
            self._asked = None
        is_running = seen is not None and seen.state == "running"
        is_ours = seen is not None and self._may_control(seen)
        is_free = self.own.run not in self._started or (seen is not None and not is_running)
        can_start = plan is not None and not self._asked and is_free
        is_for_ibm = plan is not None and plan.destination is not None
        has_shots = seen is not None and not is_running and seen.run.cycles_done > 0
        offered = {
            "Rehearse": can_start and not self.own.on_ibm and not is_for_ibm,
            "Review and submit…": can_start and is_for_ibm,
            "Confirm and submit": self._asked,
            "Cancel": self._asked,
            "Circuit as OpenQASM 3": plan and not self._asked,
            "Stop the run": seen and is_ours and (is_running or seen.run.has_loose_ends),
            "Resume the run": seen and is_ours and seen.state not in ("running", "finished"),
            "Compare readouts": has_shots,
            "Shots as .npz": has_shots,
        }
        return {label for label, applies in offered.items() if applies}

    def _may_control(self, seen: Snapshot) -> bool:
        account, run = self._connection.account, seen.run
        is_payer = account is not None and run.setup.instance in account.crns
        return self._visitor.is_owner or run.id in self._started or is_payer

    def _press(self, label: str, action: Callable[[], None]) -> None:
        try:
            if label in self._offered():
                action()
        except (ValueError, OSError) as refusal:
            self.session.notify(str(refusal))
        self.session.sync()

    def _start(self) -> None:
        if self._plan.value.destination:
            self._asked = self._plan.value
        else:
            self._launch(self._plan.value.accept())

    def _confirm(self) -> None:
        asked, self._asked = self._asked, None
        assert asked
        self._launch(asked.accept(confirmed=True))

    def _launch(self, run: Any) -> None:
        hardware_runs.launch(run, self._connection.account)
        self._started.add(run.id)
        self.own.run = run.id

    def _control(self, action: Callable[..., None]) -> None:
        action(self._seen(), self._connection.account)

    def _resume(self, seen: Snapshot, account: Any) -> None:
        hardware_runs.launch(seen.run, account, self.own.cap or None)

    def _to_shots(self) -> None:
        self.state.update({"tab": "shots", "shots.source": "hardware", "shots.run": self.own.run})

    def _use_preset(self) -> None:
        self.own.param.update(reservoir="preset", cycles=PRESET_CYCLES, shots=PRESET.shots)

    def _choose_reservoir(self, event: Any) -> None:
        """The two experiments have run lengths of their own."""
        if event.new == "ensemble":
            task = "mackey-glass" if self.own.task == MEMORY else self.own.task
            self.own.param.update(cycles=PAPER_CYCLES, shots=PAPER_SHOTS, task=task)
        elif event.old == "ensemble":
            self.own.param.update(cycles=PRESET_CYCLES, shots=PRESET.shots, task=MEMORY)

    def sync(self, start_jobs: bool = True) -> None:
        self._connection.sync()
        self._window.show(self.own.run, self._visitor.is_owner)
        self._offered()
        super().sync(start_jobs)
        offered = self._offered()
        for label, button in self._buttons.items():
            button.visible = label in offered
        if self._asked is None:
            self._question.text = ""

    def main_controls(self) -> Sequence[str]:
        return SLIDERS if self.own.reservoir == "sliders" else ()

    def side_controls(self) -> list[Any]:
        fields = self.own.param
        reservoir = controls.select(fields.reservoir, RESERVOIRS)
        reservoir.param.watch(self._choose_reservoir, "value")
        lengths = [controls.number(field) for field in (fields.cycles, fields.shots)]
        rehearsal, account = controls.select(fields.backend, REHEARSALS), self._connection.layout()
        rehearsal.visible, account.visible = fields.on_ibm.rx.not_(), fields.on_ibm.rx()
        switch = controls.switch(fields.on_ibm)
        return [reservoir, controls.select(fields.task), *lengths, switch, rehearsal, account]

    def script(self) -> str:
        return hardware_work.script(self._request(), self._seen())

    def chapters(self) -> list[Chapter]:
        seen = self._seen()
        return [plots.chapter(seen.data)] if seen and seen.run.cycles_done else []

    def close(self) -> None:
        super().close()
        self._window.close()
        self._connection.forget()

    def __panel__(self) -> Any:
        buttons, (predicted, *cards) = list(self._buttons.values()), self.plots.values()
        planning = stack(self._facts, self._advice, self._question, row(*buttons[:5]))
        self._status.styles = {"flex": "1 1 320px"}
        return stack(
            grid(planning, predicted, columns=2, narrowest=420),
            row(self._status, *buttons[5:], self._stored),
            grid(*cards),
        )
