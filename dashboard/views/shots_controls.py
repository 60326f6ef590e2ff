"""The widgets that choose the Shots tab's record and its readouts."""

from collections.abc import Sequence
from typing import Any

import param

from dashboard import controls
from dashboard.components import grid, stack
from dashboard.sections.shots import SOURCES
from dashboard.state import State
from dashboard.views.shots_work import SHOT_STOPS, Study
from dashboard.views.upload import Upload, UploadedFile

BUDGET_STOPS = (2000, 6000, 12_000, 20_000, 50_000, 100_000, 300_000, 1_000_000)
FILE_TYPES = ".npy,.npz"
PICKERS = {"hardware": ("run",), "upload": ("file", "target_file")}


class RecordControls(param.Parameterized):
    """Widgets that follow the source: ``side`` for the sidebar, ``pickers`` above the results."""

    runs = param.Dict({}, doc="The ids of the runs on offer, by title.")
    affordable = param.Parameter(doc="The shot counts that the budget allows.")

    def __init__(self, state: State) -> None:
        super().__init__(affordable=Study.of(state).affordable)
        self._own = state.sections["shots"]
        self._boxes: dict[str, Any] = {}
        self._main, self._more = stack(styles={"gap": "4px"}), stack()
        self._more_names: list[str] = []
        self.side = [self._main, controls.fold("Readout options", self._fill_more)]
        self.pickers = grid(columns=2, narrowest=200)

    def _build(self, name: str) -> Any:
        field = self._own.param[name]
        match name:
            case "source":
                return controls.select(field, SOURCES)
            case "run":
                return controls.select(field, self._run_options, options_follow=self.param.runs)
            case "file":
                return Upload(self._take_record, label="Upload shots", accept=FILE_TYPES)
            case "target_file":
                return Upload(self._take_target, label="Upload a target", accept=FILE_TYPES)
            case "budget":
                return controls.slider(field, BUDGET_STOPS, "{:,}".format)
            case "count":
                return controls.slider(
                    field,
                    lambda: [stop for stop in SHOT_STOPS if stop in self.affordable],
                    "{:,}".format,
                    stops_follow=self.param.affordable,
                )
        return (
            controls.select(field) if isinstance(field, param.Selector) else controls.number(field)
        )

    def _show(self, layout: Any, names: Sequence[str]) -> None:
        """Widgets are built when first wanted, then only hidden: a removed one leaves a gap."""
        for name in names:
            if name not in self._boxes:
                self._boxes[name] = stack(self._build(name), css_classes=[f"control-shots-{name}"])
                layout.append(self._boxes[name])
        for box in layout:
            box.visible = any(box is self._boxes[name] for name in names)
        layout.visible = bool(names)

    def _run_options(self) -> dict[str, str]:
        return {"none" if self.runs else "no stored runs": "", **self.runs}

    def _take_record(self, file: UploadedFile) -> None:
        """A target that belonged to the last record must not be put to a new one."""
        own = self._own
        own.param.update(file=file, target_file=None if own.file else own.target_file)

    def _take_target(self, file: UploadedFile) -> None:
        self._own.target_file = file

    def offer_runs(self, runs: dict[str, str] | None) -> None:
        if runs is not None:
            self.runs = runs
            if "run" in self._boxes:  # the chosen run has only now got its title
                self._boxes["run"][0].param.trigger("value")

    def arrange(self, source: str) -> None:
        pickers = PICKERS.get(source, ())
        self._more_names = ["leak", "lags", "ridge", *["seeds"] * (not pickers)]
        self._more_names += ["qubits", "depth", "entangler"] * (source == "paper")
        self._show(self._main, ["source", *([] if pickers else ["series", "budget", "count"])])
        self._show(self.pickers, pickers)
        if self._more.objects:
            self._fill_more()

    def _fill_more(self) -> list[Any]:
        self._show(self._more, self._more_names)
        return [self._more]
