"""The Phases tab: a map to click on, the road along a_fb, and why stability is lost."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import xarray as xr

from dashboard import cache, controls, links
from dashboard.components import grid, stack
from dashboard.ensembles import Request
from dashboard.phase_maps import PhaseMap
from dashboard.plots import phase_map, phases, scores
from dashboard.plots.spec import Chapter, Frame
from dashboard.session import Session
from dashboard.views.scanning import ScanningView
from dashboard.views.upload import Upload, UploadedFile
from qrc_core import Reservoir
from qrc_core.grid import FIELDS, settings_of
from qrc_core.stability import separation
from qrc_core.store import load_sweep

MAX_CELLS = 100_000
MAX_SWEEP_BYTES = 200_000_000
QUARTER = "clamp(190px, (100vh - 172px) / 4, 320px)"
HALF = f"({QUARTER} * 2 + 10px)"


def _copies(reservoir: Reservoir, realization: int) -> xr.Dataset:
    key = ("separation", reservoir, realization)
    return cache.shared(key, partial(separation, reservoir, realization=realization))


def _sweep(source: PhaseMap | UploadedFile) -> Any:
    if isinstance(source, PhaseMap):
        return source.fill()
    sweep = load_sweep(source.open(), max_bytes=MAX_SWEEP_BYTES)
    if math.prod(sweep.sizes[name] for name in phase_map.map_axes(sweep, "")) > MAX_CELLS:
        raise ValueError(f"The map shows up to {MAX_CELLS:,} cells; this sweep has more.")
    return sweep


class PhasesView(ScanningView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.own = own = self.state.sections["phases"]
        now, count, shown = self.experiment, self.state.param.realizations, lambda: self.state.shown
        self._plane: xr.Dataset | None = None

        def qubit() -> int:
            return self.state.sections["explore"].qubits(self.state.n_qubits)[0]

        self.status, _ = self.status_line()
        point = self.job(Request.one, lambda: now().phases(), shown, cached=True)
        copies = self.job(_copies, lambda: replace(now().reservoir, shots=None), shown, cached=True)
        self._map = self.job(_sweep, lambda: own.upload or self._live_map())
        later = partial(self.job, Request.one, background=True, cached=True)
        orbits = later(lambda: now().memory().scan(), shown, lambda: now().trace)
        spectra = later(lambda: now().phases().scan(), shown)
        scan = self.ensemble(lambda now: now.memory().scan(), background=True)
        phase_scan = self.ensemble(lambda now: now.phases().scan(), background=True)

        self.plot(
            phase_map.MAP,
            self._draw_map,
            *(self._map, own.param.color, own.param.axis, lambda: own.upload and self._settings()),
            on_tap=self._go_to_cell,
            marks=lambda: phase_map.map_marks(self._plane, self._settings()) if self._plane else {},
            height=HALF,
        )
        self.plot(phases.EIGENVALUES, phases.eigenvalue_frame, point, spectra, height=HALF)
        self.plot(phases.COPIES, phases.copies_frame, copies, qubit, height=QUARTER)
        self.plot(phases.DISTANCE, phases.distance_frame, copies, height=QUARTER)

        along = partial(self.plot, on_tap=self.go_to, marks=self.feedback_marks, height=QUARTER)
        along(phases.BIFURCATION, phases.bifurcation_frame, orbits, phase_scan, qubit)
        along(
            phases.EXPONENT,
            phases.exponent_frame,
            *(phase_scan, count, self.pinned(lambda pin: pin.phases().scan())),
            on_tap=lambda x, y: self.go_to(x, y, phase_scan.value and phase_scan.value["lyapunov"]),
        )
        along(
            scores.CAPACITY,
            scores.capacity_frame,
            *(scan, phase_scan, count, self.pinned(lambda pin: pin.memory().scan())),
            on_tap=lambda x, y: self.go_to(x, y, scan.value and scan.value["capacity"]),
        )
        along(phases.SHARES, phases.shares_frame, phase_scan, count)

    def _live_map(self) -> PhaseMap:
        return PhaseMap.of(self.experiment(), self.own.axis, self.own.color)

    def _settings(self) -> dict[str, Any]:
        return settings_of(self.state.reservoir)

    def _draw_map(self, sweep: xr.Dataset, color: str, axis: str, _: Any) -> Frame:
        self._plane = phase_map.plane_of(sweep, axis, self._settings())
        frame = phase_map.map_frame(self._plane, color)
        return (
            replace(frame, note=f"{self.own.upload.name} · {frame.note}")
            if self.own.upload
            else frame
        )

    def _go_to_cell(self, x: float, y: float) -> None:
        if self._plane is None or self._map.stale:
            return
        settings = phase_map.settings_at(self._plane, x, y)
        if self.own.upload:
            names = (*FIELDS, "warmup", "train", "test")
            settings |= {name: value for name, value in self._plane.attrs.items() if name in names}
        values, notices = links.parse(
            self.state, {k: links.to_text(v) for k, v in settings.items()}
        )
        self.state.update(values)
        if notices:
            self.session.notify(f"Beyond the dashboard's range: {'; '.join(notices)}.")

    def side_controls(self) -> list[Any]:
        fields = self.own.param
        color = controls.select(fields.color)
        self.effect(
            lambda axis, upload: setattr(color, "disabled", axis == "shots" and not upload),
            fields.axis,
            fields.upload,
        )
        upload = Upload(
            partial(setattr, self.own, "upload"),
            label="Open a sweep file",
            accept=".nc,.csv",
            max_bytes=MAX_SWEEP_BYTES,
        )
        back = controls.button("Back to the live map", partial(setattr, self.own, "upload", None))
        self.effect(lambda file: setattr(back, "visible", bool(file)), fields.upload)
        return [controls.select(fields.axis), color, upload, back]

    def script(self) -> str:
        now = self.experiment()
        requests = {"scan": now.memory().scan(), "phases": now.phases().scan()}
        lines = [f"{name} = {r.as_python(now.realizations)}" for name, r in requests.items()]
        if self.own.upload:
            lines.append(f"phase_map = qrc.load_sweep({self.own.upload.name!r})")
        else:
            lines.append(f"phase_map = {self._live_map().request.as_python(now.realizations)}")
        printed = [
            'scan.capacity.mean("realization").to_pandas()',
            'phases.lyapunov.mean("realization").to_pandas()',
            "qrc.phase_shares(phases).to_pandas(), qrc.edge_of_stability(phases)",
            "phase_map",
        ]
        return "\n".join([*lines, "", *(f"print({text})" for text in printed)]) + "\n"

    def chapters(self) -> list[Chapter]:
        if self._plane is None or self._map.stale:
            return []
        text = "Each cell is one setting, over the realizations named above the map."
        return [Chapter("Phase map", [text], [self.plots["map"].card.drawn])]

    def __panel__(self) -> Any:
        plots = self.plots
        road = [plots[name] for name in ("bifurcation", "exponent", "capacity", "shares")]
        for other in road[1:]:
            other.card.zoom_with(road[0].card)
        why = grid(
            plots["eigenvalues"],
            stack(plots["copies"], plots["distance"]),
            columns=2,
            narrowest=240,
        )
        return stack(
            self.status, grid(stack(plots["map"], why), stack(*road), columns=2, narrowest=400)
        )
