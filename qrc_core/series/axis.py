"""Which columns tell the time or count the rows, and so are never taken for the series."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from qrc_core.checks import Floats
from qrc_core.series.cells import MONTH
from qrc_core.series.dates import to_dates
from qrc_core.series.questions import quoted
from qrc_core.series.table import Table

_PARTS = {
    "year": (r"years?|yr|yyyy|jahr", 1000, 2500),
    "month": (r"months?|mon?|mm|monat", 1, 12),
    "day": (r"days?|dy|dd|tag", 1, 31),
    "hour": (r"hours?|hr|hh", 0, 24),
    "minute": (r"minutes?", 0, 59),
}
_CYCLIC = re.compile(r"week|weekday|quarter|qtr|doy|day.?of.?(year|week)", re.IGNORECASE)
_TIME = re.compile(
    r"(?<![a-z])(date|datum|datetime|time|timestamp|zeit|epoch|year|jahr|days?|month|seconds)"
    r"(?![a-z])|^t\b",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"index|idx|id|row|no\.?|nr\.?|[ikn#]|step|cycle|unnamed: 0", re.IGNORECASE)


@dataclass
class Axis:
    times: pd.Index | None = None
    columns: set[int] = field(default_factory=set)  # every column that holds times or counts
    notes: list[str] = field(default_factory=list)
    unread: int | None = None  # a column that may tell the time, in a form that is not known


def _is_whole(values: Floats, low: float = -np.inf, high: float = np.inf) -> bool:
    return bool(((values == values.round()) & (low <= values) & (values <= high)).all())


def _is_ordered(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _is_even(values: Floats) -> bool:
    """Whether values move one way in near-equal steps, but for weekends and a few gaps."""
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    if len(steps) < 2 or not (steps > 0).all():
        return False
    deviation = np.abs(steps / np.median(steps) - 1)
    if (deviation < 1e-3).mean() >= 0.7:
        return True
    # Months are uneven, whether they are counted in years, days or seconds.
    is_monthly = any(abs(np.median(steps) / month - 1) < 0.04 for month in (1 / 12, 30.4, 2.63e6))
    is_daily_year = 1000 < values[0] < 2500 and np.median(steps) < 0.02
    return bool((is_monthly or is_daily_year) and (deviation < 0.5).mean() >= 0.9)


def _calendar_parts(table: Table, numbers: dict[int, Floats]) -> dict[str, int]:
    """Columns of years, months and so on: by name, or side by side in a file with no header."""
    parts: dict[str, int] = {}
    for part, (name, low, high) in _PARTS.items():
        for column, values in numbers.items():
            is_next = part == "year" or column - 1 == list(parts.values() or [None])[-1]
            is_unnamed = not table.names[column] and is_next and part in ("year", "month", "day")
            is_named = re.fullmatch(name, table.names[column], re.IGNORECASE)
            if (is_named or is_unnamed) and _is_whole(values, low, high):
                earlier = [numbers[other] for other in parts.values()]
                if is_named or _refines(earlier, values):
                    parts[part] = column
                    break
    has_only_unnamed_years = list(parts) == ["year"] and not table.names[parts["year"]]
    return {} if has_only_unnamed_years else parts


def _refines(earlier: list[Floats], values: Floats) -> bool:
    """Whether the larger units repeat, and stay in order with this one added."""
    key = np.zeros(len(values))
    for larger in earlier:
        key = 100 * key + larger
    steps = np.diff(100 * key + values)
    return not np.diff(key).all() and bool((steps >= 0).all() or (steps <= 0).all())


def _coded_dates(values: Floats, name: str) -> pd.DatetimeIndex | None:
    """Dates written as one number: 20240131, 202401, Unix time or a spreadsheet's serial."""
    is_named = bool(_TIME.search(name))
    if not (is_named or _is_ordered(values)):
        return None
    for layout, scale in (("%Y%m", 1e2), ("%Y%m%d", 1e4), ("%Y%m%d%H", 1e6), ("%Y%m%d%H%M", 1e8)):
        if _is_whole(values, 1500 * scale, 2200 * scale):
            dates = pd.to_datetime(values.astype(int).astype(str), format=layout, errors="coerce")
            if not dates.hasnans:
                return dates
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if (
            is_named or _is_even(values)
        ) and 5e8 < values.min() / scale < values.max() / scale < 4e9:
            return pd.to_datetime(values, unit=unit)
    if (
        re.search("date|datum", name, re.IGNORECASE)
        and 10_000 < values.min() < values.max() < 80_000
    ):
        return pd.to_datetime(values, unit="D", origin="1899-12-30").round("s")
    return None


def _written_dates(table: Table, column: int, dayfirst: bool | None, notes: list[str]) -> pd.Index:
    cells = table.cells[:, column]
    if "clock" in table.kinds and ":" not in cells[0]:
        cells = cells + " " + table.cells[:, table.kinds.index("clock")]
    dates = to_dates(cells, dayfirst, notes)
    if dates.hasnans:
        row = int(np.argmax(dates.isna()))
        raise ValueError(
            f"Row {table.rows[row]} has {quoted(cells[row])} in {table.mention(column)}, "
            "which is not a date like the others."
        )
    return dates


def _numbered_months(table: Table) -> dict[int, Floats]:
    """Columns of month names, as 1 … 12."""
    found = {}
    for column, name in enumerate(table.names):
        if re.fullmatch(_PARTS["month"][0], name, re.IGNORECASE):
            cells = table.cells[:, column].tolist()
            if all(re.fullmatch(MONTH, cell, re.IGNORECASE) for cell in set(cells)):
                months = pd.to_datetime([cell[:3] for cell in cells], format="%b").month
                found[column] = months.to_numpy(float)
    return found


def _without_times(table: Table, axis: Axis) -> None:
    """Clock times alone still give the order. Labels that may be dates leave it open."""
    for column, kind in enumerate(table.kinds):
        cells = table.cells[:, column]
        if kind == "clock":
            whole = np.where(np.strings.count(cells, ":") == 1, cells + ":00", cells)
            hours = pd.to_timedelta(whole.tolist(), errors="coerce").total_seconds() / 3600
            if hours.is_unique and _is_ordered(hours.to_numpy()):
                axis.times = hours.rename("hour")
                return
        sample = cells[:100].tolist()
        is_label = len(set(sample)) > len(sample) / 2 and re.search(r"\d", sample[0])
        if kind == "clock" or (kind == "text" and is_label):
            axis.unread = column
            return


def find_axis(
    table: Table, read: Callable[[int], Floats], series: int | None, dayfirst: bool | None
) -> Axis:
    """``read`` gives a column's numbers. The column ``series``, if known, is left alone."""
    axis, found = Axis(), []  # found holds (rank, column, times), and the lowest rank wins
    numbers = {
        column: values
        for column, kind in enumerate(table.kinds)
        if kind == "number" and column != series and not np.isnan(values := read(column)).any()
    }
    numbers |= _numbered_months(table)
    parts = _calendar_parts(table, numbers)
    axis.columns |= set(parts.values())
    if {"year", "month"} <= set(parts):
        frame = pd.DataFrame(
            {"day": 1, **{part: numbers[column] for part, column in parts.items()}}
        )
        dates = pd.DatetimeIndex(pd.to_datetime(frame, errors="coerce"))
        found += [] if dates.hasnans else [(0, parts["year"], dates.rename("date"))]
    for column, values in numbers.items():
        name, is_whole = table.names[column], _is_whole(values, -(2**53), 2**53)
        times = pd.Index(values.astype(int) if is_whole else values, name=name or "time")
        counts = is_whole and len(values) > 2 and set(np.unique(np.diff(values))) in ({1}, {-1})
        if (coded := _coded_dates(values, name)) is not None:
            found.append((1, column, coded.rename(name or "date")))
        elif _TIME.search(name) and _is_ordered(values):
            found.append((2 if times.is_unique else 5, column, times))
        elif counts or (_COUNTER.fullmatch(name) and is_whole and _is_ordered(values)):
            found.append((4, column, times.rename(name or "step")))
        elif _is_even(values) and len(table.kinds) > 1:
            found.append((3, column, times))
        elif _CYCLIC.fullmatch(name) and is_whole:
            axis.columns.add(column)
    axis.columns |= {column for _, column, _ in found}
    if "date" in table.kinds:
        # A column such as "exported on" repeats; the one that tells the time varies most.
        dated = [column for column, kind in enumerate(table.kinds) if kind == "date"]
        column = max(dated, key=lambda c: len(set(table.cells[:1000, c].tolist())))
        dates = _written_dates(table, column, dayfirst, axis.notes)
        axis.times = dates.rename(table.names[column] or "date")
    elif found:
        rank, column, axis.times = min(found, key=lambda entry: (not entry[2].is_unique, entry[0]))
        if rank == 3:
            axis.notes.append(f"Took the evenly spaced {table.mention(column)} for the time.")
    else:
        _without_times(table, axis)
    return axis
