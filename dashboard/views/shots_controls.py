"""The widgets that choose the Shots tab's record and its readouts."""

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
        self._widgets: dict[str, Any] = {}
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

    def _widget(self, name: str) -> Any:
        if name not in self._widgets:
            self._widgets[name] = self._build(name)
            self._widgets[name].css_classes = [f"control-shots-{name}"]
        return self._widgets[name]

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

    def arrange(self, source: str) -> None:
        pickers = PICKERS.get(source, ())
        main = ["source", *([] if pickers else ["series", "budget", "count"])]
        self._more_names = ["leak", "lags", "ridge", *["seeds"] * (not pickers)]
        self._more_names += ["qubits", "depth", "entangler"] * (source == "paper")
        self._main.objects = [*map(self._widget, main)]
        self.pickers.param.update(objects=[*map(self._widget, pickers)], visible=bool(pickers))
        if self._more.objects:
            self._fill_more()

    def _fill_more(self) -> list[Any]:
        self._more.objects = [*map(self._widget, self._more_names)]
        return [self._more]
