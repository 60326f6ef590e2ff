"""Forecast results as tables in the series' own units and dates, for people and for CSV files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from qrc_core.series import timeline
from qrc_core.series.holes import time_text
from qrc_core.series.questions import counted
from qrc_core.verdict import spread


def score_table(scores: xr.Dataset) -> pd.DataFrame:
    """One row for each model and horizon: medians, and NRMSE's interval over realizations."""
    table = spread(scores.nrmse).rename(median="nrmse", low="nrmse_low", high="nrmse_high")
    table["nmse"] = scores.nmse.median("realization")
    return table.to_dataframe(["model", "horizon"]).reset_index()


def prediction_table(scores: xr.Dataset, series: Any, horizon: int) -> pd.DataFrame:
    """The test block's truth and each model's median prediction, made ``horizon`` steps before."""
    at = scores.sel(horizon=horizon)
    at = at.isel(cycle=at.target.notnull().values)
    times = timeline(series)[at.cycle.values + horizon]
    columns = dict(zip(at.model.values.tolist(), at.prediction.values, strict=True))
    return pd.DataFrame({"truth": at.target.values, **columns}, index=times)


def continuation_table(runs: Sequence[xr.Dataset], series: Any) -> pd.DataFrame:
    """The truth, and each model's median and interval, from ``extend`` at one origin."""
    origin, steps = runs[0].attrs["origin"], runs[0].sizes["step"]
    times = timeline(series, max(origin + steps - len(series), 0))[origin : origin + steps]
    columns = {"truth": runs[0].target.values}
    for summary in (spread(run.prediction) for run in runs):
        for model in summary.model.values.tolist():
            own = summary.sel(model=model)
            columns[model] = own["median"].values
            columns |= {f"{model}_{end}": own[end].values for end in ("low", "high")}
    return pd.DataFrame(columns, index=times)


def labelled(table: pd.DataFrame, series_name: object, **labels: object) -> pd.DataFrame:
    """A flat table for a file: the series' name, any ``labels`` and the times become columns."""
    table = table.reset_index(drop=table.index.name is None, allow_duplicates=True)
    for name, value in reversed({"series": str(series_name), **labels}.items()):
        table.insert(0, name, value, allow_duplicates=True)
    return table


def summary_rows(scores: xr.Dataset, horizon: int) -> list[list[str]]:
    """A header, then each model's median NRMSE at a few horizons, the best at ``horizon`` first."""
    errors = spread(scores.nrmse)
    at, scored = errors.sel(horizon=horizon), scores.horizon.values.tolist()
    others = sorted({h for h in (1, 5, 10, max(scored)) if h in scored} - {horizon})
    rows = [["model", f"NRMSE, {horizon} ahead", "10–90%", *(f"{h} ahead" for h in others)]]
    for model in at.model.values[np.argsort(at["median"].values, kind="stable")].tolist():
        median, low, high = (at[name].sel(model=model).item() for name in at.data_vars)
        later = errors["median"].sel(model=model, horizon=others).values
        interval = f"{low:#.3g} – {high:#.3g}" if high > low else ""
        rows.append([model, f"{median:#.3g}", interval, *(f"{value:#.3g}" for value in later)])
    return rows


def describe(series: pd.Series) -> str:
    """What was read: the count, and the first and last values with their times.

    >>> describe(pd.Series([1.5, 2, 4], pd.date_range("2024-01-01", periods=3)))
    '3 values, from 1.5 (2024-01-01) to 4 (2024-01-03)'
    """
    has_times = not isinstance(series.index, pd.RangeIndex)
    first, last = (
        f"{series.iloc[i]:.10g}" + f" ({time_text(series.index[i])})" * has_times for i in (0, -1)
    )
    return f"{counted(len(series), 'value')}, from {first} to {last}"


def describe_split(scores: xr.Dataset) -> str:
    attrs, count = scores.attrs, counted(scores.sizes["realization"], "realization")
    differenced = ", differenced" if attrs["difference"] else ""
    return (
        f"Split: {attrs['warmup']:,} warm-up, {attrs['train']:,} training and {attrs['test']:,} "
        f"test values{differenced}; {count}."
    )
