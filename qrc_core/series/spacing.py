"""The step between the times of a series: its gaps, and the times after its end."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_DAY = np.timedelta64(1, "D")


def _typical(differences: NDArray[Any]) -> Any:
    return np.sort(differences)[(len(differences) - 1) // 2]


def _calendar(index: pd.Index) -> tuple[NDArray[Any], Any]:
    """Rising times as differences in their own unit (months, weekdays or as given), and a step."""
    if not isinstance(index, pd.DatetimeIndex):
        differences = np.diff(index.to_numpy())
        return differences, _typical(differences)
    differences = np.diff(index.tz_localize(None).to_numpy() if index.tz else index.to_numpy())
    typical = _typical(differences)
    months = np.diff(12 * index.year + index.month) if typical >= 28 * _DAY else np.zeros(1)
    if months.min() > 0 and (differences % (7 * _DAY)).any():
        step = int(_typical(months))
        is_end = index.is_month_end.all()
        return months, pd.offsets.MonthEnd(step) if is_end else pd.DateOffset(months=step)
    if typical == _DAY and len(index) > 10 and index.day_of_week.max() < 5:
        days = index.tz_localize(None).to_numpy().astype("datetime64[D]")
        return np.busday_count(days[:-1], days[1:]), pd.offsets.BDay()
    if index.tz and typical < _DAY:  # hours pass evenly while the clocks change
        differences = np.diff(index.tz_convert(None).to_numpy())
    return differences, pd.Timedelta(typical)


def steps_between(index: pd.Index) -> NDArray[np.float64]:
    """The distance from each of some rising times to the next, in typical steps."""
    if len(index) < 2:
        return np.empty(0)
    differences, _ = _calendar(index)
    return differences / _typical(differences)


def times_after(index: pd.Index, rows: NDArray[np.intp], steps: NDArray[np.intp]) -> pd.Index:
    """The times that lie ``steps`` typical steps after ``index[rows]``."""
    step = _calendar(index)[1]
    if isinstance(step, pd.offsets.BaseOffset):
        return pd.Index([index[row] + int(n) * step for row, n in zip(rows, steps, strict=True)])
    return index[rows] + steps * step


def timeline(series: Any, extra: int = 0) -> pd.Index:
    """A series' own dates or times, or else 0, 1, …, continued for ``extra`` more steps."""
    index = series.index if isinstance(series, pd.Series | pd.DataFrame) else None
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index is None or index.dtype.kind not in "iufM" or len(index) < 2:
        return pd.RangeIndex(len(series) + extra, name="step")
    if not index.is_monotonic_increasing or index[0] == index[-1]:
        return pd.RangeIndex(len(series) + extra, name="step")
    name = index.name or ("date" if isinstance(index, pd.DatetimeIndex) else "step")
    if extra:
        recent = index[-1000:].unique() if index[-1000:].nunique() > 1 else index.unique()
        index = index.append(times_after(recent, np.full(extra, -1), np.arange(1, extra + 1)))
    return index.rename(name)
