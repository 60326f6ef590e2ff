"""From a file to one series: the choice of column, and its values in order."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from qrc_core import checks
from qrc_core.checks import Floats
from qrc_core.series.axis import Axis, find_axis
from qrc_core.series.cells import decimal_mark, is_blank, to_numbers
from qrc_core.series.files import MAX_BYTES, open_rows, too_large
from qrc_core.series.holes import in_order, suspected_markers, without_holes
from qrc_core.series.questions import Question, counted, in_rows, quoted
from qrc_core.series.table import Table, read_table


def read_series(
    path: str | PathLike[str] | BinaryIO,
    column: str | int | None = None,
    *,
    sheet: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    newest_first: bool | None = None,
    missing: Iterable[float | str] | float | str | None = None,
    real: Iterable[float] | float | None = None,
    fill: bool = False,
    ignore_gaps: bool = False,
) -> pd.Series:
    """Read one series from CSV, TSV, plain text, xlsx or npy, oldest value first.

    The index holds the file's dates or times, if it has any. ``attrs["notes"]`` says what was
    reordered, left out or filled. Where a file can be read in more than one way, a ``Question``
    (a ``ValueError``) names the cause and the options that settle it.

    Args:
        path: a path, or a file opened in binary mode.
        column: a name, or a number from 1. Needed when several columns could be the series.
        sheet: the name of a workbook's sheet.
        header: whether a first row of numbers names the columns.
        decimal: "." or ",".
        dayfirst: whether 01/02/2024 is the first of February.
        newest_first: whether to reverse the rows of a file whose times cannot be read.
        missing: numbers or words that mean "no data".
        real: numbers that look like such markers, but are values.
        fill: fill missing values and gaps in the times with the last value before them.
        ignore_gaps: take the rows as equal steps, whatever their times say.

    >>> from io import BytesIO
    >>> read_series(BytesIO(b"Tag;Pegel\\n31.01.2024;1,5\\n30.01.2024;2,25\\n")).tolist()
    [2.25, 1.5]
    """
    if decimal is not None:
        checks.choice("decimal", decimal, (".", ","))
    table = _settle_header(read_table(open_rows(_contents(path), sheet, decimal)), header)

    @cache
    def numbers(index: int) -> Floats:
        cells = table.cells[:, index]
        return to_numbers(cells, decimal or decimal_mark(cells, table.separator))

    def lenient(index: int) -> Floats:
        """A doubt about another column's decimal mark is no reason to ask."""
        with suppress(Question):
            return numbers(index)
        return to_numbers(table.cells[:, index], ".")

    index = None if column is None else _named_column(table, column)
    axis = find_axis(table, lenient, index, dayfirst)
    candidates = [i for i, kind in enumerate(table.kinds) if kind == "number"]
    candidates = [i for i in candidates if i not in axis.columns]
    if index is None:
        varying = [i for i in candidates if pd.Series(lenient(i)).nunique() > 1]
        index = _only_column(table, varying or candidates, axis)
    notes = [*table.notes, *axis.notes]
    values = _mark_missing(table, index, numbers(index), _listed(missing), _listed(real))
    series, rows = pd.Series(values, axis.times, name=table.label(index)), table.rows
    if axis.times is None and _runs_backwards(table, axis, newest_first):
        series, rows = series[::-1].reset_index(drop=True), rows[::-1]
        notes.append("Reversed the rows, as asked.")
    series, rows = in_order(series, rows, ignore_gaps, notes)
    series = without_holes(series, rows, fill, ignore_gaps, notes)
    series.attrs = {
        "notes": notes,
        "column": index + 1,
        "columns": {i + 1: table.label(i) for i in sorted({*candidates, index})},
    }
    return series


def _contents(path: Any) -> bytes:
    is_open = hasattr(path, "read")
    if not is_open and not isinstance(path, str | PathLike):
        checks.refuse("path", "a path or a binary file", path)
    if not is_open and (size := Path(path).stat().st_size) > MAX_BYTES:
        raise too_large(f"it has {size / 1e6:,.0f} MB")
    with nullcontext(path) if is_open else Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if not isinstance(data, bytes):
        checks.refuse("path", "a path or a binary file", path)
    if len(data) > MAX_BYTES:
        raise too_large(f"it has more than {MAX_BYTES // 10**6} MB")
    return data


def _choices(table: Table, columns: Iterable[int]) -> dict[str, dict[str, Any]]:
    answers = {}
    for index in columns:
        name, cells = table.names[index], table.cells[:, index]
        is_unique = name and table.names.count(name) == 1
        label = name if is_unique else f"column {index + 1} {name}".strip()
        answers[f"{label}: {cells[0]} … {cells[-1]}"] = {"column": name if is_unique else index + 1}
    return answers


def _named_column(table: Table, column: str | int) -> int:
    numeric = [index for index, kind in enumerate(table.kinds) if kind == "number"]
    if isinstance(column, str):
        found = [i for i, name in enumerate(table.names) if name == column] or [
            i for i in range(len(table.names)) if table.label(i).lower() == column.strip().lower()
        ]
        if not found and column.isdecimal():
            return _named_column(table, int(column))
        if len(found) != 1:
            cause = "Several columns are" if found else "No column is"
            raise Question(f"{cause} called {quoted(column)}.", _choices(table, found or numeric))
    else:
        found = [checks.integer("column", column, 1, len(table.names), or_else=", or a name") - 1]
    if found[0] not in numeric:
        holds = {"date": "dates", "clock": "times", "blank": "nothing"}.get(table.kinds[found[0]])
        cause = f"The {table.mention(found[0])} holds {holds or 'text'}, not a series."
        raise Question(cause, _choices(table, numeric))
    return found[0]


def _only_column(table: Table, candidates: list[int], axis: Axis) -> int:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        cause = f"{len(candidates)} columns could be the series."
        raise Question(cause, _choices(table, candidates))
    if not axis.columns:
        raise ValueError("The file has no column of numbers.")
    cause = "The only numbers in the file look like dates or row counters."
    raise Question(cause, _choices(table, sorted(axis.columns)))


def _runs_backwards(table: Table, axis: Axis, newest_first: bool | None) -> bool:
    if newest_first is not None or axis.unread is None:
        return bool(newest_first)
    first, last = map(quoted, table.cells[[0, -1], axis.unread])
    raise Question(
        f"The {table.mention(axis.unread)} cannot be read as times, so the order is not known.",
        {
            f"{first} is the oldest": {"newest_first": False},
            f"{last} is the oldest": {"newest_first": True},
        },
    )


def _settle_header(table: Table, header: bool | None) -> Table:
    """pandas heads unnamed columns 0, 1, …, which only their values tell from a row of data."""
    first = table.cells[0].tolist()
    if any(table.names) or len(table.cells) < 3:
        return table
    if header:
        return replace(table, names=first, cells=table.cells[1:], rows=table.rows[1:])
    is_count = first == list(map(str, range(len(first))))
    if header is False or not is_count or not all("." in cell for cell in table.cells[1:20, -1]):
        return table
    steps = np.abs(np.diff(to_numbers(table.cells[:1000, -1], ".")))
    if steps[0] <= 2 * np.median(steps[1:]):
        note = f"Read row {table.rows[0]} as data, though pandas writes such a header."
        return replace(table, notes=[*table.notes, note])
    raise Question(
        f"Row {table.rows[0]} ({', '.join(first[:5])}) may be a header.",
        {"It is a header": {"header": True}, "It is data": {"header": False}},
    )


def _listed(given: Any) -> list[Any]:
    is_many = np.iterable(given) and not isinstance(given, str)
    return list(given) if is_many else [] if given is None else [given]


def _mark_missing(
    table: Table, index: int, values: Floats, missing: list[Any], real: list[Any]
) -> Floats:
    """NaN for blanks and stated markers. Other words and suspected markers are asked about."""
    cells, values = table.cells[:, index], values.copy()
    words = {marker for marker in missing if isinstance(marker, str)}
    unread = np.flatnonzero(np.isnan(values))
    if bad := [row for row in unread if cells[row] not in words and not is_blank(cells[row])]:
        found = list(dict.fromkeys(cells[bad].tolist()))
        cause = (
            f"{quoted(found[0])} in row {table.rows[bad[0]]} of {table.mention(index)} is not a "
            "finite number"
            + (f", nor is what stands in {in_rows(table.rows[bad[1:]])}." if bad[1:] else ".")
        )
        if len(found) > 5:
            raise ValueError(cause)
        raise Question(cause, {"Count it as missing": {"missing": [*missing, *found]}})
    stated = [checks.number("each of missing", m) for m in missing if not isinstance(m, str)]
    values[np.isin(values, stated)] = np.nan
    for word in words:
        values[cells == word] = np.nan
    real = [checks.number("each of real", value) for value in real]
    if suspects := [value for value in suspected_markers(values) if value not in real]:
        rows = table.rows[values == suspects[0]]
        raise Question(
            f'{suspects[0]:g} may mean "no data": it stands apart from the other values '
            f"{counted(len(rows), 'time')}, in {in_rows(rows)}.",
            {
                "It means no data": {"missing": [*missing, suspects[0]]},
                "It is a real value": {"real": [*real, suspects[0]]},
            },
        )
    return values
