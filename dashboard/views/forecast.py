"""The Forecast tab: from a series to a verdict, and onwards from its end."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from dashboard import controls
from dashboard.cards import file_message
from dashboard.components import Table, grid, row, stack
from dashboard.plots import forecast as plots
from dashboard.plots.spec import Chapter, Frame, Plot
from dashboard.plots.theme import MODEL_STYLES
from dashboard.session import Session
from dashboard.tables import csv_text
from dashboard.views import forecast_work as work
from dashboard.views.base import View
from dashboard.views.forecast_source import SeriesSource
from qrc_core import Reservoir, Split
from qrc_core import forecast_tables as tables
from qrc_core.verdict import TREND_ADVICE

HEIGHT = "clamp(260px, (100vh - 236px) / 2, 600px)"
STEP_STOPS = (5, 10, 20, 50, 100, 200, 500, 1000)
MODES = {"Direct forecast": "direct", "Free run": "free"}
ORIGINS = {"The last value": "end", "The test block": "test"}


def _csv(name: str, make: Callable[[], pd.DataFrame]) -> dict[str, str]:
    return file_message(f"{name}.csv", csv_text(make()).encode())


class ForecastView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.own = own = self.state.sections["forecast"]
        fields, count = own.param, self.state.param.realizations
        self.source = SeriesSource(self)
        self.subject = subject = self.source.subject
        quantum = (subject, lambda: self.state.reservoir, fields.difference, count)
        classical = (subject, lambda: work.for_baselines(self.state.reservoir), *quantum[2:])

        self.effect(self._drop_outdated_search, self._search)
        self._tuned = self.job(work.tune, fields.tuning)
        self.effect(self._apply_tuning, self._tuned)
        self.comparison = self.job(
            work.compare,
            subject,
            self.job(partial(work.scores, models=("quantum",)), *quantum),
            self.job(partial(work.scores, models=work.BASELINES), *classical),
            *(fields.horizon, count),
        )
        choices = (fields.mode, fields.origin, fields.steps)
        released = self.job(work.unless_held, subject, self._awaits_long_verdict, background=True)
        self._runs = [
            self.job(
                partial(work.onwards, models=models), released, *rest, *choices, background=True
            )
            for models, (_, *rest) in ((("quantum",), quantum), (work.ONWARD_BASELINES, classical))
        ]

        self._verdict = self.note(
            self._write_verdict,
            self.comparison,
            self._failure,
            self._tuning_text,
            subject,
            name="verdict",
        )
        self._trend = self.note(self._write_trend, subject, fields.difference, name="trend")
        self._trend.param.watch(lambda _: setattr(own, "difference", True), "acted")
        self._errors = self.plot(
            plots.ERRORS,
            lambda found: plots.errors_frame(found.scores, found.verdict.horizon, found.wanted),
            self.comparison,
            on_tap=lambda x, _: setattr(own, "horizon", min(max(round(x), 1), 20)),
            height=HEIGHT,
        )
        self._timed = [
            self._timed_plot(
                plots.PREDICTIONS,
                lambda found: plots.predictions_frame(found.series, found.scores, found.verdict),
                self.comparison,
            ),
            self._timed_plot(plots.SERIES, plots.series_frame, self._series, self._split),
            self._timed_plot(plots.ONWARDS, self._draw_onwards, *self._runs),
        ]
        self._table = Table()
        self._method = self.note(
            lambda found: tables.describe_split(found.scores) if found else "",
            self.comparison,
            name="method",
        )
        self._downloads = [
            controls.button(f"{name.title()} CSV", partial(self._download, name), icon="download")
            for name in ("scores", "predictions", "future")
        ]
        self._tune = controls.button("Tune", self._start_tuning, icon="tune", variant="contained")
        self._tune.margin = 0
        self._results = stack()
        self.effect(self._show_results, self._series, self.source.reading)
        self.effect(self._show_table, self.comparison, subject, name="table")
        self.parts |= {"verdict": self._verdict, "table": self._table}

    def _series(self) -> pd.Series | None:
        """What was read is drawn even if it is too short to forecast."""
        reading, subject = self.source.reading, self.subject
        if reading.stale:
            return None
        if reading.value is not None:
            return reading.value.series
        return None if subject.stale or subject.value is None else subject.value.series

    def _timed_plot(self, plot: Plot, draw: Callable[..., Frame], *inputs: Any) -> Any:
        """One place on the page for a plot and its twin with a date axis."""
        holders = {}
        for is_dated, variant in ((False, plot), (True, plots.DATED[plot])):

            def draw_if_due(*values: Any, is_dated: bool = is_dated) -> Frame | None:
                series = self._series()
                is_due = series is not None and plots.has_dates(series) == is_dated
                return draw(*values) if is_due else None

            slot = self.plot(variant, draw_if_due, *inputs, height=HEIGHT)
            holders[is_dated] = stack(slot, visible=not is_dated)

        def choose(series: pd.Series | None) -> None:
            for is_dated, holder in holders.items() if series is not None else ():
                holder.visible = plots.has_dates(series) == is_dated

        self.effect(choose, self._series)
        return stack(*holders.values(), styles={"gap": "0"})

    def _awaits_long_verdict(self) -> bool:
        now, found = self.subject.value, self.comparison.value
        is_done = not self.comparison.stale and found is not None and found.is_complete
        return now is not None and now.is_long and not is_done

    def _split(self) -> Split | None:
        return None if self.subject.stale else self.subject.value and self.subject.value.split

    def _show_results(self, series: pd.Series | None, reading: work.Reading | None) -> None:
        """While a file's question is open, the last series' plots would pass for the file's."""
        if series is not None or reading is not None:
            self._results.visible = series is not None

    def _draw_onwards(self, *runs: xr.Dataset | None) -> Frame:
        return plots.onwards_frame(self.subject.value.series, [r for r in runs if r is not None])

    def _search(self) -> work.Search | None:
        """What Tune would search now."""
        if self.subject.stale or self.subject.value is None:
            return None
        rest = (self.own.difference, self.state.realizations, self.own.horizon)
        return work.Search.of(self.subject.value, self.state.reservoir, *rest)

    def _start_tuning(self) -> None:
        self.own.tuning = None  # so that an equal search is applied again
        self.own.tuning = self._search()

    def _drop_outdated_search(self, search: work.Search | None) -> None:
        if self.own.tuning != search:
            self.own.tuning = None

    def _apply_tuning(self, best: Reservoir | None) -> None:
        if best is not None:
            self.state.param.update(a_in=best.a_in, a_fb=best.a_fb)

    def _tuning_text(self) -> str:
        if self.own.tuning is not None and self._tuned.stale:
            return self._tuned.error or "Tuning a_in and a_fb…"
        if self.own.tuning is not None and self._tuned.value == self.state.reservoir:
            weights = f"a_in = {self.state.a_in:g} and a_fb = {self.state.a_fb:g}"
            return f"Tuned to {weights}, the best of 20 settings on the validation block."
        return "The ESNs try 20 settings each; Tune does the same for a_in and a_fb."

    def _failure(self) -> str:
        return self.comparison.error

    def _write_verdict(
        self, found: work.Comparison | None, failure: str, tuning: str, _: Any
    ) -> Any:
        if failure:
            return ""  # each card says why
        if found is None and not self.subject.stale and self._awaits_long_verdict():
            return "Nine models are running on every value. For a long series this takes minutes."
        if found is None:
            return None if self.comparison.stale and not self.subject.stale else ""
        done = found.scores.sizes["realization"]
        start = "" if found.is_complete else f"So far ({done} of {found.wanted} realizations): "
        accent = MODEL_STYLES[found.verdict.winner][1]
        return {"headline": start + found.verdict.sentence, "text": tuning, "accent": accent}

    def _write_trend(self, now: work.Subject | None, difference: bool) -> Any:
        if now is None or difference or not now.has_trend:
            return ""
        return {"text": TREND_ADVICE, "tone": "info", "action": "Use differencing"}

    def _show_table(self, found: work.Comparison | None, now: work.Subject | None) -> None:
        if found is not None or now is None:
            self._table.rows = (
                plots.table_rows(found.scores, found.verdict.horizon) if found else []
            )
        self._tune.disabled = now is None
        for button in self._downloads:
            button.disabled = found is None or not found.is_complete

    def _finished_runs(self) -> list[xr.Dataset]:
        return [job.value for job in self._runs if not job.stale and job.value is not None]

    def _download(self, name: str) -> None:
        found, runs = self.comparison.value, self._finished_runs()
        if found is None or self.comparison.stale:
            return
        if name == "future" and (not runs or any(job.running for job in self._runs)):
            self.session.notify("The further values are not ready yet.")
            return
        series, horizon, mode = found.series, found.verdict.horizon, self.own.mode

        def make() -> pd.DataFrame:
            if name == "scores":
                return tables.labelled(tables.score_table(found.scores), series.name)
            if name == "future":
                future = tables.continuation_table(runs, series)
                return tables.labelled(future, series.name, mode=mode)
            predicted = tables.prediction_table(found.scores, series, horizon)
            return tables.labelled(predicted, series.name, horizon=horizon)

        self.session.save(_csv, f"forecast-{name}", make)

    def side_controls(self) -> list[Any]:
        fields = self.own.param
        return [
            controls.slider(fields.horizon, range(1, 21)),
            controls.select(fields.mode, MODES),
            controls.select(fields.origin, ORIGINS),
            controls.slider(fields.steps, STEP_STOPS),
        ]

    def script(self) -> str:
        now, own = self.subject.value, self.own
        if now is None or self.subject.stale:
            return ""
        if now.public_key:
            source = f"qrc.signal({now.series.name!r}, {len(now.series)})"
        else:
            arguments = [repr(own.upload.name), *(f"{k}={v!r}" for k, v in own.answers.items())]
            source = f"qrc.read_series({', '.join(arguments)})"
        count = now.realizations(self.state.realizations)
        shared = f"realizations={count}, difference={own.difference}"
        onward = work.onward_options(now, own.mode, own.origin, own.steps)
        onward |= {"models": ["quantum", *work.ONWARD_BASELINES]}
        lines = [
            f"series = {source}",
            f"reservoir = qrc.{self.state.reservoir!r}",
            f"split = qrc.{now.split!r}",
            f"scores = qrc.assess(reservoir, series, {now.horizons}, split=split, {shared})",
            f"options = {onward!r}",
            f"onwards = qrc.extend(reservoir, series, {shared}, **options)",
            "",
            f"print(qrc.judge(scores, {now.horizon(own.horizon)}).sentence)",
            'print(scores.nrmse.median("realization").to_pandas())',
            'print(onwards.prediction.median("realization").to_pandas())',
        ]
        return "\n".join(lines) + "\n"

    def chapters(self) -> list[Chapter]:
        found = self.comparison.value
        if found is None or self.comparison.stale:
            return []
        runs = [] if self._runs[0].stale else self._finished_runs()
        return [plots.chapter(found.series, found.scores, found.verdict, runs)]

    def __panel__(self) -> Any:
        switch = controls.switch(self.own.param.difference)
        self._results.objects = [
            stack(self._trend, self._verdict, styles={"gap": "4px"}),
            grid(self._errors, *self._timed, columns=2, narrowest=380),
            self._method,
            self._table,
            row(*self._downloads),
        ]
        top = row(*self.source.controls, switch, self._tune)
        return stack(top, self.source.layout, self._results, styles={"gap": "6px"})
