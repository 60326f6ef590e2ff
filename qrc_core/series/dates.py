"""Written dates, in the one format that a whole column agrees on."""

import re
from itertools import product

import numpy as np
import pandas as pd

from qrc_core.checkpoints import checkpoint
from qrc_core.series.cells import WEEKDAY, Texts
from qrc_core.series.questions import Question, quoted
from qrc_core.series.spacing import steps_between

_DAY_FIRST = ("%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m-%d-%Y", "%m-%d-%y")
_OTHERS = (
    "%Y-%m-%d",
    "%Y-%m",
    "%m-%Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b-%d-%Y",
    "%b-%Y",
    "%b-%y",
    "%Y-%b",
)
_CLOCKS = ("", "-%H:%M", "-%H:%M:%S", "-%H:%M:%S-%f", "-%I:%M-%p", "-%I:%M:%S-%p")
_NO_FUTURE_YEAR = 2035


def _parse(texts: pd.Index, layout: str) -> pd.DatetimeIndex:
    """Times with an offset become UTC, unless all have the same offset."""
    parts = []
    for start in range(0, len(texts), 20_000):
        checkpoint()
        part = texts[start : start + 20_000]
        parts.append(pd.to_datetime(part, format=layout, errors="coerce", utc=True))
    dates = parts[0].append(parts[1:])
    offset = re.search(r":\d\d(?:\.\d+)? ?([-+]\d\d:?\d\d)$", texts[0])
    if offset and layout == "ISO8601" and texts.str.endswith(offset[1]).all():
        dates = dates.tz_convert(pd.Timestamp(texts[0]).tz)
    dates = dates.tz_localize(None)
    if "%y" in layout and dates.year.max() == 2068 and dates.year.min() == 1969:
        # Two-digit years wrap there, in the middle of a record that began in the 1960s or before.
        dates = dates.where(dates.year < _NO_FUTURE_YEAR, dates - pd.DateOffset(years=100))
    return dates


def _fitting(texts: pd.Index, days: tuple[str, ...]) -> tuple[int, str]:
    """The layout that fits most of a sample, and how many dates it fits."""
    sample = texts[:: len(texts) // 50 + 1]
    return max(
        (
            int(pd.to_datetime(sample, format=day + clock, errors="coerce").notna().sum()),
            day + clock,
        )
        for day, clock in product(days, _CLOCKS)
    )


def _read(texts: pd.Index, layout: str) -> pd.DatetimeIndex:
    dates, day = _parse(texts, layout), re.sub(r"-%[HI].*", "", layout)
    if dates.hasnans and day != layout:  # spreadsheets leave out the clock at midnight
        dates = dates.where(dates.notna(), _parse(texts, day))
    return dates


def _irregularity(dates: pd.DatetimeIndex) -> float:
    ordered = dates[::-1] if dates[0] > dates[-1] else dates
    if not ordered.is_monotonic_increasing:
        return np.inf
    return float(np.abs(steps_between(ordered.unique()) - 1).sum())


def to_dates(cells: Texts, dayfirst: bool | None, notes: list[str]) -> pd.DatetimeIndex:
    """NaT where a cell does not follow the column's format."""
    texts = pd.Index(cells.tolist(), dtype=object)
    middle = texts[len(texts) // 2]
    if re.match(WEEKDAY, middle, re.IGNORECASE):
        texts = texts.str.replace(f"^{WEEKDAY}", "", case=False, regex=True)
    if re.fullmatch(r"\d{4}-?[wW]\d\d", middle):
        return _parse(texts.str.replace("-", "").str.upper() + "-1", "%GW%V-%u")
    if re.fullmatch(r"\d{4}[- ]?[qQ]\d", middle):
        texts = texts.str.replace(
            r"[- ]?[qQ](\d)", lambda q: f"-{3 * int(q[1]) - 2:02}", regex=True
        )
    if re.match(r"\d{4}-\d\d\b", texts[len(texts) // 2]):
        return _parse(texts.str.removesuffix(" UTC"), "ISO8601")
    if re.search("[a-z]{4}", " ".join(texts[:: len(texts) // 20 + 1])):
        texts = texts.str.replace(r"([A-Za-z]{3})[a-z]+", r"\1", regex=True)
    texts = texts.str.replace(r"[-/., ]+|(?<=\d)(?=[aApP][mM])", "-", regex=True)
    fits = {True: _fitting(texts, _DAY_FIRST), False: _fitting(texts, _MONTH_FIRST)}
    most = max(count for count, _ in fits.values())
    if not most:
        return _read(texts, _fitting(texts, _OTHERS)[1])
    if dayfirst is not None:
        return _read(texts, fits[bool(dayfirst)][1])
    found = {order: _read(texts, layout) for order, (n, layout) in fits.items() if n == most}
    complete = [order for order, dates in found.items() if not dates.hasnans]
    if len(complete) < 2 or found[True].equals(found[False]):
        return min(found.values(), key=lambda dates: dates.isna().sum())
    even = [order for order, dates in found.items() if _irregularity(dates) == 0]
    if len(even) == 1:
        order = "day" if even[0] else "month"
        notes.append(f"Read the dates {order} first, since only then are they evenly spaced.")
        return found[even[0]]
    row = int(np.argmax(found[True] != found[False]))
    raise Question(
        f"The date {quoted(cells[row])} can be read in two ways.",
        {f"It is {dates[row]:%d %B %Y}": {"dayfirst": order} for order, dates in found.items()},
    )
