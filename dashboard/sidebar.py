"""The reservoir's controls, shared by every tab."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import panel as pn

from dashboard import controls, wording
from dashboard.components import row, stack
from dashboard.ensembles import feedback_grid
from dashboard.session import Session
from dashboard.state import MAX_DELAY, MAX_DELAY_LAYERS, State
from qrc_core.reservoir import MAX_QUBITS, MIN_QUBITS

MAIN_FIELDS = ("a_fb", "a_in", "n_qubits", "delays", "shots")
MORE_FIELDS = (
    *("realizations", "realization", "seed", "layers", "noise", "signal"),
    *("warmup", "train", "test"),
)
A_IN_STOPS = (0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1.5, 2, 3)
PLAY_SECONDS = 0.45
SHOT_STOPS = (*(10**exponent for exponent in range(1, 13)), math.inf)


def control(state: State, name: str) -> Any:
    """The widget for one field of the state."""
    widget = _widget(state, name)
    widget.css_classes = [f"control-{name}"]
    return widget


def _widget(state: State, name: str) -> Any:
    field = state.param[name]
    match name:
        case "a_fb":
            size = state.param.n_qubits
            return controls.slider(
                field, lambda: feedback_grid(state.n_qubits), stops_follow=size, size="medium"
            )
        case "a_in":
            return controls.slider(field, A_IN_STOPS)
        case "n_qubits":
            return controls.slider(field, range(MIN_QUBITS, MAX_QUBITS + 1), marks=True)
        case "delays":
            delays = {str(delay): delay for delay in range(1, MAX_DELAY + 1)}
            return controls.choices(field, delays, max_items=MAX_DELAY_LAYERS)
        case "shots":
            return controls.slider(field, SHOT_STOPS, wording.shots_text)
        case "realizations":
            return controls.slider(field, (1, 2, 4, 8, 16, 32, 64, 128), marks=True)
        case "layers":
            depths = {wording.layers_text(n): n for n in range(field.bounds[1] + 1)}
            return controls.select(field, depths)
        case "noise" | "signal":
            return controls.select(field)
    return controls.number(field)


class Transport:
    """Play sweeps a_fb, and Pin keeps the current setting on the plots."""

    def __init__(self, session: Session) -> None:
        self._session, self._state = session, session.state
        self._sweep: object | None = None
        self._play = controls.button("Play", self._toggle, icon="play_arrow", margin=0)
        pin = controls.button("Pin", self._state.pin, icon="push_pin", margin=0)
        clear = controls.button(
            "Clear", partial(setattr, self._state, "pins", []), variant="text", margin=0
        )
        self._play.description = "Play or pause a sweep of a_fb."
        pin.description = "Pin this setting on the plots, for comparison."
        clear.visible = self._state.param.pins.rx.bool()
        self.layout = stack(row(self._play, pin, clear), styles={"padding-bottom": "10px"})
        session.param.watch(self._end_if_stopped, "activity")

    def _end_if_stopped(self, event: Any) -> None:
        if self._sweep and event.new["status"] == "stopped":
            self._toggle()

    def _toggle(self) -> None:
        self._sweep = sweep = None if self._sweep else object()
        self._play.param.update(
            label="Pause" if sweep else "Play", icon="pause" if sweep else "play_arrow"
        )
        if sweep:
            if self._state.a_fb >= feedback_grid(self._state.n_qubits)[-1]:
                self._state.a_fb = 0.0
            self._step(sweep)

    def _step(self, sweep: object) -> None:
        if sweep is not self._sweep:
            return
        ahead = [a_fb for a_fb in feedback_grid(self._state.n_qubits) if a_fb > self._state.a_fb]
        if not ahead:
            self._toggle()
            return
        if self._session.is_current:  # never outrun the plots
            self._state.a_fb = ahead[0]
        self._session.post(partial(self._step, sweep), PLAY_SECONDS)


class Sidebar(pn.viewable.Viewer):
    """The five main controls, the rest folded away, and the open tab's own."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._parts: dict[str, Any] = {}
        self._names: Sequence[str] = ()
        self._column = stack(styles={"padding": "14px 18px", "gap": "4px"})

    def _build(self, name: str) -> Any:
        state = self._session.state
        if name == "transport":
            return Transport(self._session).layout
        if name == "more":
            return controls.fold("More settings", lambda: [control(state, n) for n in MORE_FIELDS])
        if name.startswith("tab:"):
            own = self._session.view(state.tab).side_controls()
            self._session.sync()  # they may have added effects
            return stack(*own, styles={"padding-top": "10px"}, visible=bool(own))
        return control(state, name)

    def arrange(self) -> None:
        tab = self._session.state.tab
        chosen = self._session.view(tab).main_controls()
        usual = (MAIN_FIELDS[0], "transport", *MAIN_FIELDS[1:], "more")
        names = (*(usual if chosen is None else chosen), f"tab:{tab}")
        if names != self._names:
            self._names = names
            self._parts |= {name: self._build(name) for name in names if name not in self._parts}
            self._column.objects = [self._parts[name] for name in names]

    def __panel__(self) -> pn.Column:
        return self._column
