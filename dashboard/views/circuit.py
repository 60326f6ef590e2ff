"""The Circuit tab: step through the loop, one cycle at a time."""

from functools import partial
from typing import Any

import param
import xarray as xr
from panel.custom import JSComponent

from dashboard import cache, controls
from dashboard.components import component_source, grid, row, stack
from dashboard.plots import circuit
from dashboard.sections.circuit import CYCLES
from dashboard.session import Session
from dashboard.views.base import View
from qrc_core import Reservoir
from qrc_core.opening import opening_cycles


class Diagram(JSComponent):
    svg = param.String(doc="Drawn by this program from numbers alone.")
    stale = param.Boolean(False)

    _esm, _stylesheets = component_source("diagram")


def _run(reservoir: Reservoir, realization: int) -> xr.Dataset:
    compute = partial(opening_cycles, reservoir, CYCLES, realization)
    return cache.shared(("opening", reservoir, realization), compute)


class CircuitView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.own = own = self.state.sections["circuit"]
        run = self.job(_run, lambda: self.state.reservoir, lambda: self.state.shown, cached=True)
        self._diagram = Diagram(sizing_mode="stretch_width", margin=0)
        self.effect(self._draw, run, own.param.cycle, name="circuit")
        plot = partial(
            self.plot,
            on_tap=lambda x, _: self._go(round(x)),
            marks=lambda: {"current": {"x": own.cycle}},
            height="230px",
        )
        plot(circuit.ANGLES, circuit.angles_frame, run)
        plot(circuit.OUTPUTS, circuit.outputs_frame, run)
        steps = row(
            controls.button("Previous cycle", lambda: self._go(own.cycle - 1)),
            controls.button("Next cycle", lambda: self._go(own.cycle + 1), variant="contained"),
            controls.slider(own.param.cycle, range(CYCLES), width=260, margin=(0, 10)),
        )
        self.parts["circuit"] = stack(steps, self._diagram)

    def _go(self, cycle: int) -> None:
        self.own.cycle = min(max(cycle, 0), CYCLES - 1)

    def _draw(self, run: xr.Dataset | None, cycle: int) -> None:
        self._diagram.stale = run is None
        if run is not None:
            self._diagram.svg = circuit.circuit_svg(run, cycle)

    def script(self) -> str:
        return (
            f"reservoir, realization = qrc.{self.state.reservoir!r}, {self.state.shown}\n"
            f"inputs = reservoir.random_input({CYCLES}, realization)\n"
            "z = reservoir.run(inputs, realization=realization)\n"
            "angles = reservoir.angles(inputs, z, realization=realization)\n"
            f"print(angles[{self.own.cycle}], z[{self.own.cycle}])\n"
        )

    def __panel__(self) -> Any:
        return stack(self.parts["circuit"], grid(*self.plots.values(), columns=2))
