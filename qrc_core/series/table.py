"""The table inside a file: where its data begin and end, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from qrc_core.checkpoints import checkpoint
from qrc_core.series.cells import TEXT, Kind, Texts, common_kind, kind_of
from qrc_core.series.files import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_VALUES,
    SAMPLE,
    SPACES,
    Row,
    Rows,
    too_large,
)
from qrc_core.series.questions import counted, in_rows, quoted

_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average)\b.{0,12}", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[°%].*|.*[/%].*|units?|[kcmµ]?m|[km]?g|[km]wh?|hpa|ppm|usd|eur", re.IGNORECASE
)
_DAMAGED = re.compile(
    r"[-+]?inf(inity)?|(about |ca\. ?|[<>~≈] ?)?-?\d+([.,]\d+)?[a-z*?]?", re.IGNORECASE
)
FOOTER_ROWS = 10


@dataclass(frozen=True)
class Table:
    names: list[str]  # empty where the file names no column
    kinds: list[Kind]
    cells: Texts  # (row, column)
    rows: NDArray[np.int64]  # each row's number in the file
    separator: str
    notes: list[str]

    def label(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def mention(self, column: int) -> str:
        return "column " + (quoted(self.names[column]) if self.names[column] else str(column + 1))


def read_table(source: Rows) -> Table:
    sample = [(n, [cell.strip() for cell in cells]) for n, cells in islice(source.rows, SAMPLE)]
    filled = [cells for _, cells in sample if any(cells)]
    body = filled[len(filled) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    if width > MAX_COLUMNS or (width > 20 and len(filled) <= 2):
        raise ValueError(
            f"The file has {width:,} columns. A series must run down a column, one value a row."
        )
    full = [cells for cells in body if len(cells) == width]
    kinds = [common_kind(column) for column in zip(*full[:: len(full) // 100 + 1], strict=True)]
    start = _first_data_row(sample, kinds)
    _check_size(source.count - start, width)
    names = _names([row for row in sample[:start] if any(row[1])], kinds, source, sample[start][0])
    _check_commas(sample[:start], full, source.separator)
    rows = chain(sample[start:], source.rows)
    cells, numbers, notes = _collect(rows, kinds, len(names), source.separator)
    if len(above := [number for number, cells in sample[:start] if any(cells)]) > 1:
        notes.insert(0, f"Took {in_rows(above)} for titles and column names.")
    kinds = [common_kind(_spread(column[column != ""])) for column in cells.T]
    return Table(names, kinds, cells, numbers, source.separator, notes)


def _check_size(rows: int, width: int) -> None:
    if rows > (most := min(MAX_VALUES, MAX_CELLS // width)):
        raise too_large(f"it has more than {most:,} rows of {counted(width, 'column')}")


def _spread(cells: Texts) -> Texts:
    return cells[:: len(cells) // 200 + 1]


def _typed(cells: list[str], kinds: list[Kind]) -> list[tuple[Kind, Kind]]:
    """What each column of numbers or dates should hold, and what this row has there."""
    padded = zip(kinds, chain(cells, [""] * len(kinds)), strict=False)
    return [(kind, kind_of(cell)) for kind, cell in padded if kind in ("number", "date")]


def _is_data(cells: list[str], kinds: list[Kind]) -> bool:
    """Whether a row belongs to the table, even with a damaged or missing value."""
    typed = _typed(cells, kinds)
    if "date" in kinds:
        return ("date", "date") in typed
    if len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]:
        return False  # the header that pandas writes for unnamed columns
    if len(cells) > 1 and set(cells) <= {"", "-"}:
        return False  # a row of units that has none to give
    if len(kinds) == 1 and _DAMAGED.fullmatch(cells[0]):
        return True
    found = [has for _, has in typed if has != "blank"]
    if found:
        return found[0] == "number"
    return len(cells) >= len(kinds) and (len(kinds) == 1 or not _is_title(cells, kinds))


def _is_title(cells: list[str], kinds: list[Kind]) -> bool:
    """Text beside empty cells, where a row of data would say "NaN" or hold a number."""
    return not any(cell for cell, kind in zip(cells, kinds, strict=False) if kind == "number")


def _first_data_row(sample: list[Row], kinds: list[Kind]) -> int:
    for index, (_, cells) in enumerate(sample):
        typed = _typed(cells, kinds)
        is_clean = all(has in (kind, "blank") for kind, has in typed)
        fits = not any(cells[len(kinds) :]) and _is_data(cells, kinds)
        if is_clean and fits and ("number", "number") in typed:
            start = index
            for earlier in reversed(range(index)):
                if any(cells := sample[earlier][1]) or len(kinds) == 1:
                    if not _is_data(cells, kinds):
                        break
                    start = earlier
            return start
    raise ValueError("The file has no column of numbers.")


def _names(above: list[Row], kinds: list[Kind], source: Rows, first_row: int) -> list[str]:
    """The header among the rows above the data, or in the comment just before them."""
    width = len(kinds)
    needed = [column for column, kind in enumerate(kinds) if kind == "number"]
    headers = []
    for _, cells in above[-2:]:
        if source.separator == SPACES and width == 1:
            cells = [" ".join(cells)]
        elif len(cells) == width - 1 > 0 and (source.separator == SPACES or needed[0] == 0):
            # R leaves its row names unnamed, and "date time" may be one name over two columns.
            cells = ["", *cells] if len(needed) > 1 or "clock" in kinds else cells
        if len(cells) > needed[-1] and any(cells[column] for column in needed):
            is_sentence = source.separator == SPACES and len(cells) != width
            headers += [] if is_sentence else [cells + [""] * (width - len(cells))]
    if len(headers) == 2:
        upper, lower = (sum(map(bool, cells)) for cells in headers)
        has_units = all(_UNIT.fullmatch(headers[1][column]) for column in needed)
        if upper > lower or (upper == lower and has_units and width > 1):
            return headers[0]
    if headers:
        return headers[-1]
    comment = [cell.strip() for cell in source.comments.get(first_row - 1, [])]
    return comment if len(comment) == width and ":" not in "".join(comment) else [""] * width


def _check_commas(above: list[Row], body: list[list[str]], separator: str) -> None:
    """Unquoted decimal or thousands commas cut a number into two plausible columns."""
    if separator != "," or not above or not 1 < len(above[-1][1]) < len(body[0]):
        return
    lines = (",".join(cells) for cells in body)
    if all(re.search(r"(^|,)-?\d+,\d+(\.\d+)?(,|$)", line) for line in lines):
        raise ValueError(
            f"Row {above[-1][0]} names {len(above[-1][1])} columns, but the rows below have "
            f"{len(body[0])}. If commas stand both inside and between numbers, save the file "
            "with semicolons."
        )


def _collect(
    rows: Iterator[Row], kinds: list[Kind], width: int, separator: str
) -> tuple[Texts, NDArray[np.int64], list[str]]:
    blocks, numbers, count = [], [], 0
    footer: list[int] = []
    size = max(100_000 // (width + 4), 2 * FOOTER_ROWS)
    kept = (row for row in rows if width == 1 or "".join(row[1]).strip())
    pending = list(islice(kept, FOOTER_ROWS))
    while pending:
        checkpoint()
        block = pending + list(islice(kept, size))
        pending = list(islice(kept, FOOTER_ROWS))
        if len(pending) < FOOTER_ROWS:
            block, pending = block + pending, []
            while len(block) > 1 and len(footer) < FOOTER_ROWS and _is_footer(block[-1], kinds):
                footer.append(block.pop()[0])
        count += len(block)
        _check_size(count, width)
        cells = [row[1] if len(row[1]) == width else _fit(row, width, separator) for row in block]
        blocks.append(np.strings.strip(np.array(cells, TEXT)))
        numbers.append(np.array([number for number, _ in block]))
    notes = [f"Left out the summary or footnote in {in_rows(footer[::-1])}."] if footer else []
    row_numbers = np.concatenate(numbers)
    if width == 1 and (skipped := row_numbers[:-1][np.diff(row_numbers) > 1] + 1).size:
        notes.append(f"Skipped empty or comment {in_rows(skipped.tolist())} between the values.")
    return np.concatenate(blocks), row_numbers, notes


def _is_footer(row: Row, kinds: list[Kind]) -> bool:
    cells = [cell.strip() for cell in row[1]]
    typed = _typed(cells, kinds)
    if ("date", "date") in typed:
        return False
    if any(_SUMMARY.fullmatch(cell) for cell in cells):
        return True
    has_values = any(kind == has for kind, has in typed)
    is_words = kind_of(cells[0]) == "text" and (len(kinds) > 1 or len(" ".join(cells)) > 12)
    return is_words and not has_values and (kinds[0] != "text" or len(cells) < len(kinds))


def _fit(row: Row, width: int, separator: str) -> list[str]:
    number, cells = row
    # Between spaces, a short row does not say which of its cells is the missing one.
    if "".join(cells[width:]).strip() or (separator == SPACES and len(cells) < width):
        raise ValueError(
            f"Row {number} has {counted(len(cells), 'cell')} where the others have {width}: "
            + quoted(separator.join(cells))
        )
    return cells[:width] + [""] * (width - len(cells))
