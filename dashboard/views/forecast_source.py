"""Where the Forecast tab's series comes from: the picker, the upload and the reader's questions."""

from collections.abc import Callable
from typing import Any

import panel_material_ui as pmui
import param
from panel.custom import JSComponent

from dashboard.components import component_source, stack
from dashboard.views import forecast_work as work
from dashboard.views.base import View
from dashboard.views.upload import Upload, UploadedFile
from qrc_core import SIGNALS
from qrc_core.forecast_tables import describe
from qrc_core.series import MAX_BYTES, MAX_VALUES

OWN_FILE = "upload"
ABOUT_THE_FILE = ("sheet", "header", "dayfirst")  # answers that hold for every column


def _short(text: str) -> str:
    return text if len(text) <= 48 else text[:47] + "…"


def _picker(label: str, description: str, on_pick: Any) -> pmui.Select:
    picker = pmui.Select(label=label, description=description, size="small", width=200, margin=0)
    picker.param.watch(lambda event: on_pick(event.new), "value")
    return picker


class Answers(JSComponent):
    """One button for each way to read the file. The labels are the file's own text."""

    labels = param.List(item_type=str)

    _esm, _stylesheets = component_source("answers")

    def __init__(self, on_answer: Callable[[str], None]) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0)
        self._on_answer = on_answer

    def _handle_msg(self, message: dict[str, str]) -> None:
        if message.get("label") in self.labels:
            self._on_answer(message["label"])


class SeriesSource:
    """Declares its jobs and outputs on ``view``. ``subject`` is the job that the rest wait for."""

    def __init__(self, view: View) -> None:
        self._state, self._own = view.state, view.state.sections["forecast"]
        own, self._showing = self._own, False
        self.reading = view.job(work.read, self._file, own.param.answers)
        self.subject = view.job(work.subject, self.reading, self._built_in)
        self._series = _picker("Series", "A built-in signal, or your file.", self._pick_series)
        self._column = _picker("Column", "The file's column to forecast.", self._pick_column)
        upload = Upload(
            self._receive,
            label="Upload or drop your own series",
            accept=".csv,.tsv,.txt,.dat,.xlsx,.npy",
            max_bytes=MAX_BYTES,
            width=250,
            margin=0,
        )
        self.controls = [self._series, upload, self._column]
        self._answers = Answers(self._answer)
        note = view.note(self._describe, self.reading, self._file, name="reading")
        note.param.watch(lambda _: setattr(own, "answers", {}), "acted")
        self.layout = stack(note, self._answers, styles={"gap": "0"})
        view.effect(self._show_choices, self.reading, self._built_in, own.param.upload)

    def _file(self) -> UploadedFile | None:
        return self._own.upload if self._own.use_upload else None

    def _built_in(self) -> Any:
        return None if self._file() else (self._state.signal, self._state.split)

    def _receive(self, file: UploadedFile) -> None:
        self._own.param.update(upload=file, use_upload=True, answers={})

    def _pick_series(self, choice: str) -> None:
        if not self._showing:
            signal = {} if choice == OWN_FILE else {"signal": choice}
            self._state.update({"forecast.use_upload": choice == OWN_FILE, **signal})

    def _pick_column(self, column: int | str | None) -> None:
        if not self._showing and column is not None:
            kept = {k: v for k, v in self._own.answers.items() if k in ABOUT_THE_FILE}
            self._own.answers = kept | {"column": column}

    def _answer(self, label: str) -> None:
        self._own.answers = {**self._own.answers, **self.reading.value.answers[label]}

    def _describe(self, reading: work.Reading | None, file: UploadedFile | None) -> Any:
        if file is None:
            return (
                f"Your own series can be CSV, TSV, text, xlsx or npy, with up to {MAX_VALUES:,} "
                f"values and {MAX_BYTES // 10**6} MB. Only this page sees it, and it is not stored."
            )
        if reading is None:
            return {"headline": file.name, "text": "is being read…"}
        again = {"action": "Read again"} if self._own.answers else {}
        if (series := reading.series) is None:
            tone = "warning" if reading.answers else "error"
            return {"headline": f"{file.name}:", "text": reading.problem, "tone": tone, **again}
        text = " ".join([f"{describe(series)}.", *series.attrs["notes"]])
        return {"headline": f"{file.name}, {series.name}:", "text": text, **again}

    def _show_choices(
        self, reading: work.Reading | None, _: Any, file: UploadedFile | None
    ) -> None:
        own = {"Your file": OWN_FILE} if file else {}
        attrs = {} if reading is None or reading.series is None else reading.series.attrs
        columns = {
            name if name == f"column {number}" else f"{number}. {_short(name)}": number
            for number, name in attrs.get("columns", {}).items()
        }
        self._showing = True
        try:
            self._series.param.update(
                options=own | {name: name for name in SIGNALS},
                value=OWN_FILE if self._file() else self._state.signal,
            )
            self._column.param.update(
                options=columns, value=attrs.get("column"), visible=len(columns) > 1
            )
        finally:
            self._showing = False
        self._answers.labels = list(reading.answers or ()) if reading else []
