"""The one state model that widgets, links, lessons and reports share."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any

import param

from qrc_core import Reservoir, Split, checks
from qrc_core.grid import FIELDS, reservoir_from, settings_of
from qrc_core.reservoir import MAX_QUBITS, MAX_SHOTS, MIN_QUBITS, NOISE_MODELS
from qrc_core.signals import SIGNALS

TABS = ("explore", "phases", "shots", "forecast", "circuit", "hardware", "lessons")
MAX_A_FB = 50
MAX_DELAY, MAX_DELAY_LAYERS = 30, 4
MAX_REALIZATIONS = 128
MAX_PINS = 3


class Delays(param.List):
    allowed = f"up to {MAX_DELAY_LAYERS} different whole numbers from 1 to {MAX_DELAY}"

    def _validate_value(self, val: Any, allow_None: bool) -> None:
        super()._validate_value(val, allow_None)
        if len(checks.integers("delays", val, 1, MAX_DELAY)) > MAX_DELAY_LAYERS:
            checks.refuse("delays", f"at most {MAX_DELAY_LAYERS} layers", val)


class Shots(param.Number):
    allowed = "a whole number from 1 to 1e12, or inf"

    def _validate_value(self, val: Any, allow_None: bool) -> None:
        if val != math.inf:
            checks.integer("shots", val, 1, MAX_SHOTS, or_else=", or inf for exact values")


class Pins(param.List):
    """Settings kept for comparison, each as the reservoir's fields with "~" between them."""

    def _validate_value(self, val: Any, allow_None: bool) -> None:
        super()._validate_value(val, allow_None)
        for pin in val:
            _unpin(pin)


class State(param.Parameterized):
    """Every field is bounded, so that no link or widget can ask for unbounded work.

    Each tab's own fields are in a section, named as "explore.delay" in links and lessons.
    """

    a_fb = param.Number(
        2.5,
        bounds=(0, MAX_A_FB),
        label="Feedback a_fb",
        doc="How strongly past measurements turn the qubits. This is the reservoir's only memory.",
    )
    a_in = param.Number(
        0.001,
        bounds=(0, 10),
        label="Input a_in",
        doc="How far each input turns qubits 1 and 2. Small is nearly linear; large beats noise.",
    )
    n_qubits = param.Integer(
        8,
        bounds=(MIN_QUBITS, MAX_QUBITS),
        label="Qubits N",
        doc="Each qubit adds one measured value, and makes the simulation four times as long.",
    )
    delays = Delays(
        [1],
        item_type=int,
        label="Delay layers",
        doc="Each layer feeds back what was measured this many cycles ago.",
    )
    shots = Shots(
        math.inf,
        label="Shots",
        doc="Measurements in each cycle. Fewer shots give a noisier ⟨Z⟩, which is fed back too.",
    )
    noise = param.Selector(
        objects=list(NOISE_MODELS),
        label="Noise model",
        doc="Gaussian adds independent noise to each ⟨Z⟩; sampled draws real bit strings.",
    )
    layers = param.Integer(
        0,
        bounds=(0, 20),
        label="U_res",
        doc="A Haar random unitary, or a circuit of this many layers that a device can run.",
    )
    seed = param.Integer(
        0, bounds=(0, 2**32 - 1), label="Seed", doc="Fixes U_res, z0, the input and the noise."
    )
    realizations = param.Integer(
        16,
        bounds=(1, MAX_REALIZATIONS),
        label="Realizations",
        doc="How many random reservoirs to average over. The paper uses 128.",
    )
    realization = param.Integer(
        0,
        bounds=(0, MAX_REALIZATIONS - 1),
        label="Realization shown",
        doc="Whose trajectory is drawn, counting from 0. Clicking a dot of C_Σ picks one too.",
    )
    signal = param.Selector(
        default="ising-nonintegrable",
        objects=list(SIGNALS),
        label="Signal",
        doc="The series to forecast.",
    )
    warmup = param.Integer(
        500, bounds=(0, 2000), label="Warm-up", doc="Cycles dropped while z0 is forgotten."
    )
    train = param.Integer(
        2000, bounds=(50, 10_000), label="Training", doc="Cycles that fit the readout."
    )
    test = param.Integer(2000, bounds=(50, 10_000), label="Test", doc="Cycles that are scored.")
    pins: Any = Pins([], item_type=str, bounds=(0, MAX_PINS))
    tab = param.Selector(objects=list(TABS))
    theme = param.Selector(objects=["light", "dark"])
    projector = param.Boolean(False)

    @cached_property
    def sections(self) -> dict[str, Any]:
        return {tab: import_module(f"dashboard.sections.{tab}").Section() for tab in TABS}

    @property
    def reservoir(self) -> Reservoir:
        values = [getattr(self, name) for name in FIELDS]
        return _reservoir(*(tuple(v) if isinstance(v, list) else v for v in values))

    @property
    def split(self) -> Split:
        return Split(self.warmup, self.train, self.test)

    @property
    def shown(self) -> int:
        """The realization whose trajectory is drawn, kept within the ensemble."""
        return min(self.realization, self.realizations - 1)

    @property
    def pinned(self) -> tuple[Reservoir, ...]:
        return tuple(map(_unpin, self.pins))

    def pin(self) -> None:
        """Keep the current setting on the plots. The oldest pin makes room."""
        new = "~".join(str(v).replace(",", "_") for v in settings_of(self.reservoir).values())
        self.pins = [*(pin for pin in self.pins if pin != new), new][-MAX_PINS:]

    def fields(self) -> Iterator[tuple[str, param.Parameter]]:
        """Each field that a link holds. One with a negative precedence is private to the page."""
        for prefix, owner in [("", self), *((f"{t}.", s) for t, s in self.sections.items())]:
            for name in owner.param:
                if name != "name" and (owner.param[name].precedence or 0) >= 0:
                    yield prefix + name, owner.param[name]

    def update(self, values: Mapping[str, Any]) -> None:
        """Set fields, those of sections included. Watchers see all the new values together."""
        with ExitStack() as batch:
            for owner in (self, *self.sections.values()):
                batch.enter_context(param.parameterized.batch_call_watchers(owner))
            for key, value in values.items():
                tab, _, name = key.rpartition(".")
                setattr(self.sections[tab] if tab else self, name, value)


@lru_cache(256)
def _reservoir(*values: Any) -> Reservoir:
    return reservoir_from(dict(zip(FIELDS, values, strict=True)))


@lru_cache(256)
def _unpin(pin: str) -> Reservoir:
    readers = {"a_in": float, "a_fb": float, "shots": float, "noise": str}
    readers["delays"] = lambda text: [int(delay) for delay in text.split("_")]  # type: ignore[assignment]
    parts = zip(FIELDS, pin.split("~"), strict=True)
    return State(**{name: readers.get(name, int)(text) for name, text in parts}).reservoir
