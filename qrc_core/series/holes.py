"""Missing values, numbers that stand for them, and gaps in the times."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qrc_core.checks import Floats
from qrc_core.series.files import MAX_VALUES
from qrc_core.series.questions import Question, counted, in_rows
from qrc_core.series.spacing import steps_between, times_after

Numbers = NDArray[np.int64]


def suspected_markers(values: Floats) -> list[float]:
    """Numbers such as −99.99 that stand apart from the rest, as markers for "no data" do."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) < 4:
        return []
    ends = {0, 1, len(levels) - 2, len(levels) - 1, int(counts.argmax())}
    nines = {i: _nines(levels[i]) for i in ends}
    rest = np.delete(levels, [i for i in ends if nines[i]])
    suspects = []
    for index in sorted(ends) if len(rest) else ():
        level = levels[index]
        distance = max(rest[0] - level, level - rest[-1])
        stands_apart = nines[index] and distance > (rest[-1] - rest[0]) / 2
        is_classic = level < 0 and nines[index] >= 3
        is_common = counts[index] >= 3 and counts[index] > 2 * np.delete(counts, index).max()
        is_lone_negative = level == -1 and index == 0 and levels[1] >= 0
        if (
            stands_apart
            or (is_classic and distance > 0)
            or (is_common and (is_classic or is_lone_negative))
        ):
            suspects.append(float(level))
    return suspects


def _nines(value: float) -> int:
    """How many nines a number is made of. Huge fill values and 16-bit limits count as many."""
    if abs(value) >= 1e20 or value in (-32768, -32767, 32767, 65535, -999.25):
        return 9
    digits = f"{abs(value):.7g}"
    return digits.count("9") if re.fullmatch(r"99+(\.9+)?", digits) else 0


def time_text(time: object) -> str:
    return str(time).removesuffix(" 00:00:00")


def in_order(
    series: pd.Series, rows: Numbers, ignore_gaps: bool, notes: list[str]
) -> tuple[pd.Series, Numbers]:
    """Oldest first, with every time once."""
    index = series.index
    if len(index) > 1 and index[0] > index[-1] and np.mean(index[1:] < index[:-1]) > 0.5:
        series, rows = series[::-1], rows[::-1]
        notes.append("Reversed the rows, since the newest came first.")
    if series.index.has_duplicates:
        time = series.index[series.index.duplicated()][0]
        cause = f"The time {time_text(time)} is repeated, in {in_rows(rows[series.index == time])}."
        if not ignore_gaps:
            raise Question(cause, {"Take the rows as equal steps": {"ignore_gaps": True}})
        notes.append(f"{cause} Took the rows as equal steps.")
    elif not series.index.is_monotonic_increasing:
        early = rows[1:][series.index[1:] < series.index[:-1]]
        notes.append(f"Sorted the rows by time, since the order breaks at {in_rows(early)}.")
        order = series.index.argsort()
        series, rows = series.iloc[order], rows[order]
    return series, rows


def without_holes(
    series: pd.Series, rows: Numbers, fill: bool, ignore_gaps: bool, notes: list[str]
) -> pd.Series:
    """Report missing values and gaps or, on request, fill each with the last value before it."""
    absent = series.isna().to_numpy()
    if absent.any():
        where = (
            f"{counted(int(absent.sum()), 'missing value')}, in {in_rows(np.sort(rows[absent]))}"
        )
        if absent.all():
            raise ValueError("Every value of the series is missing.")
        if not fill:
            answers = {"Fill each with the value before it": {"fill": True}}
            raise Question(f"The series has {where}.", answers)
        first = int(absent.argmin())
        series, rows = series.ffill().iloc[first:], rows[first:]
        start = f" Dropped the first {first:,}, with nothing before to fill from." if first else ""
        notes.append(f"Found {where}, and filled from the past.{start}")
    if not series.index.is_unique:
        return series
    distances = steps_between(series.index)
    if (early := rows[1:][distances < 0.5]).size:
        notes.append(
            f"The times are unevenly spaced, as in {in_rows(early, 3)}; a row is one step."
        )
    gaps = np.flatnonzero(distances > 1.5)
    if not gaps.size:
        return series
    lacking = np.minimum(distances[gaps].round() - 1, 1e12).astype(int)
    before, after = map(time_text, series.index[[gaps[0], gaps[0] + 1]])
    where = (
        f"{counted(len(gaps), 'gap')} of {counted(int(lacking.sum()), 'step')} in all, at "
        f"{in_rows(rows[gaps + 1])} (the first from {before} to {after})"
    )
    if ignore_gaps:
        notes.append(f"Took the rows as equal steps across {where}.")
        return series
    answers = {"Take the rows as equal steps": {"ignore_gaps": True}}
    can_fill = len(series) + lacking.sum() <= MAX_VALUES
    if not (fill and can_fill):
        filling = {"Fill each with the value before it": {"fill": True}} if can_fill else {}
        raise Question(f"The times have {where}.", filling | answers)
    notes.append(f"Filled {where} from the past.")
    steps = np.arange(lacking.sum()) - np.repeat(lacking.cumsum() - lacking, lacking) + 1
    added = times_after(series.index, np.repeat(gaps, lacking), steps)
    return series.reindex(series.index.union(added).rename(series.index.name), method="ffill")
