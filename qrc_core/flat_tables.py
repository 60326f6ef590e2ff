"""A Dataset as one plain CSV table, and back.

The columns are the dimensions, ending with ``realization``; then the variables, with one column
for each delay, qubit or mode (``r2_delay_3``); then the settings, the same in every row.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import xarray as xr

FIRST_SETTING = "qrc_format"
SPREAD = ("delay", "qubit", "mode")
_SPREAD_COLUMN = re.compile(rf"(.+)_({'|'.join(SPREAD)})_(\d+)")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_TEXT_COLUMNS = ("delays", "request", "qrc_version", "series")  # these can look like numbers


def as_cell(value: Any) -> Any:
    """A value that a spreadsheet will not take for a formula."""
    if not isinstance(value, str) and np.iterable(value):
        value = ",".join(map(str, value))
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def table_of(data: xr.Dataset) -> pd.DataFrame:
    """One row for each combination of the dimensions that are not spread over columns."""
    rows = sorted((d for d in data.dims if d not in SPREAD), key=lambda d: d == "realization")
    columns: dict[Any, xr.Variable] = {dim: data[dim].variable for dim in rows}
    for name, array in data.items():
        spread = next((dim for dim in array.dims if dim in SPREAD), None)
        if spread is None:
            columns[name] = array.variable
        else:
            for index, label in enumerate(array[spread].values):
                columns[f"{name}_{spread}_{label}"] = array.variable.isel({spread: index})
    sizes = {dim: data.sizes[dim] for dim in rows}
    return pd.DataFrame({name: v.set_dims(sizes).values.ravel() for name, v in columns.items()})


def write(data: xr.Dataset, path: Path) -> None:
    table = table_of(data)
    selected = {name: array.item() for name, array in data.coords.items() if not array.ndim}
    settings = {k: as_cell(v) for k, v in (data.attrs | selected).items() if k not in table}
    table.join(pd.DataFrame(settings, table.index)).to_csv(path, index=False)


def read(file: BinaryIO, require: Callable[[float], None]) -> xr.Dataset:
    """The inverse of ``write``. ``require`` may refuse the bytes that the table will take."""
    if FIRST_SETTING.encode() not in (header := file.readline()):
        return xr.Dataset()
    require(8.0 * (header.count(b",") + 1) * sum(1 for _ in file))
    file.seek(0)
    table = pd.read_csv(
        file,
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
    )
    names = list(table.columns)
    first_variable, first_setting = names.index("realization") + 1, names.index(FIRST_SETTING)
    coords = {dim: table[dim].unique().tolist() for dim in names[:first_variable]}
    shape = [len(values) for values in coords.values()]
    if math.prod(shape) != len(table) or table.duplicated(list(coords)).any():
        raise ValueError("the rows do not fill a grid")
    if len(table.iloc[:, first_setting:].drop_duplicates()) > 1:
        raise ValueError("the rows differ in their settings")
    order = np.lexsort([pd.factorize(table[dim])[0] for dim in reversed(coords)])
    parts = defaultdict(list)
    for column in names[first_variable:first_setting]:
        values = table[column].to_numpy()[order].reshape(shape)
        name, array = column, xr.DataArray(values, dims=list(coords))
        if found := _SPREAD_COLUMN.fullmatch(column):
            name, array = found[1], array.expand_dims({found[2]: [int(found[3])]}, axis=-1)
        parts[name].append(array.astype(str if values.dtype.hasobject else float))
    settings = table.iloc[:1, first_setting:].to_dict("records")[0]
    data = xr.Dataset(
        {name: xr.concat(arrays, arrays[0].dims[-1]) for name, arrays in parts.items()},
        coords,
        {k: v.removeprefix("'") if isinstance(v, str) else v for k, v in settings.items()},
    )
    return data.transpose(..., "horizon") if "horizon" in data.dims else data  # as `forecast` does
