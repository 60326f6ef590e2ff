"""A text, xlsx or npy file as numbered rows of text cells."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from tokenize import TokenError
from typing import Any

import numpy as np

from qrc_core import checks
from qrc_core.series.cells import SPREADSHEET_ERROR, kind_of
from qrc_core.series.questions import Question, quoted

MAX_VALUES = 2_000_000
MAX_CELLS = 20_000_000
MAX_COLUMNS = 1000
MAX_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 500_000_000
SAMPLE = 1000  # rows from which the layout is worked out
SPACES = " "

Row = tuple[int, list[str]]  # the number that an editor or a spreadsheet shows, and the cells
_COMMENT = ("#", "%", "//", "```")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")


@dataclass(frozen=True)
class Rows:
    """The rows that are not empty lines or comments."""

    rows: Iterator[Row]
    separator: str = ""  # empty for files that are not text
    comments: dict[int, list[str]] = field(default_factory=dict)  # split like rows, near the top
    count: int = 0  # about how many there are, where that is known without reading them


def too_large(what: str) -> ValueError:
    return ValueError(
        f"The file is too large: {what}. The limit is {MAX_VALUES:,} rows, {MAX_CELLS:,} cells "
        f"and {MAX_BYTES // 10**6} MB."
    )


def open_rows(data: bytes, sheet: str | None, decimal: str | None) -> Rows:
    if data.startswith(b"\x93NUMPY"):
        return Rows(_array_rows(data))
    if data.startswith(b"PK\x03\x04"):
        return Rows(_workbook_rows(data, sheet))
    if data.count(b"\0", 0, 1000) > min(len(data), 1000) // 20 or data.startswith(b"%PDF"):
        raise ValueError(
            "The file is not UTF-8 text, xlsx or npy. If it is an old .xls workbook or UTF-16 "
            'text, save it as "CSV UTF-8" or as .xlsx.'
        )
    return _text_rows(data, decimal)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace")


def _is_comment(line: str) -> bool:
    line = line.lstrip()
    return line.startswith(_COMMENT) and not SPREADSHEET_ERROR.match(line)


def _words(line: str) -> list[str]:
    line = line.partition(" #")[0] if " # " in line else line
    return [a or b for a, b in _WORD.findall(line)] if '"' in line else line.split()


def _split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return _words(line)
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _has_value(line: str) -> bool:
    return any(kind_of(word) in ("number", "date") for word in re.split(r'[\s,;|"]+', line))


def _separator(lines: list[str], decimal: str | None) -> str:
    """Tabs, semicolons and bars win over commas, which may be decimal marks."""
    body = lines[len(lines) // 2 :]

    def splits(separator: str) -> bool:
        return 2 * sum(len(_split(line, separator)) > 1 for line in body) > len(body)

    body = [line.strip(" \n") for line in body if re.search(r"\d", line)] or body
    for separator in "\t;|":
        if splits(separator) and (separator != "\t" or any("\t" in x.strip() for x in body)):
            return separator
    words = [word for line in body for word in line.split() if "," in word]
    if words and all(_COMMA_NUMBER.fullmatch(word) for word in words):
        if _commas_separate(lines, words, decimal):
            return ","
    elif splits(","):
        return ","
    if all(kind_of(line) != "text" for line in body[:20]) and not re.search(r"\d \d", body[0]):
        return ";"  # one column, whose cells may hold spaces and commas
    return SPACES


def _commas_separate(lines: list[str], pairs: list[str], decimal: str | None) -> bool:
    """Whether "12,5" is two whole numbers rather than twelve and a half."""
    if decimal:
        return decimal == "."
    body = lines[len(lines) // 2 :]
    if any(line.count(",") != 1 for line in body):
        return False
    above = [line for line in lines[: len(lines) // 2] if not _has_value(line)]
    if any(re.match(r"0\d", pair.partition(",")[2]) for pair in pairs):
        return False
    if above and re.search(r",\S", above[-1]):
        return True
    firsts = [int(pair.partition(",")[0]) for pair in pairs]
    if {b - a for a, b in pairwise(firsts)} in ({1}, {-1}):
        return True
    if above and "," not in above[-1]:
        return False
    raise Question(
        f"{quoted(pairs[0])} is either one number with a decimal comma or two columns.",
        {"One number": {"decimal": ","}, "Two columns": {"decimal": "."}},
    )


def _text_rows(data: bytes, decimal: str | None) -> Rows:
    content = (line for line in _lines(data) if line.strip(' \t\n,;"') and not _is_comment(line))
    sample = list(islice(content, SAMPLE))
    if not sample:
        raise ValueError("The file is empty.")
    if max(map(len, sample)) > 100_000:
        raise ValueError("A row is over 100,000 characters long. Put one value in each row.")
    separator = _separator(sample, decimal)
    comments = {
        number: _split(line.strip().lstrip("#%/ "), separator)
        for number, line in enumerate(islice(_lines(data), SAMPLE), 1)
        if _is_comment(line)
    }
    return Rows(_split_lines(data, separator), separator, comments, _count_lines(data))


def _count_lines(data: bytes) -> int:
    end = b"\n" if b"\n" in data else b"\r"
    empty = sum(data.count(end + start) for start in {end, b"\r\n", b"#"})
    return data.count(end) + (not data.endswith(end)) - empty - data.startswith((end, b"#"))


def _split_lines(data: bytes, separator: str) -> Iterator[Row]:
    lines = ("" if line.isspace() or _is_comment(line) else line for line in _lines(data))
    if separator == SPACES:
        yield from ((number, _words(line)) for number, line in enumerate(lines, 1) if line)
        return
    reader, number = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            # A stray quote would swallow the rows after it into one cell of text.
            if reader.line_num > number and _swallows_rows(cells, separator):
                raise csv.Error
            if cells:
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"Row {number} opens a quote that it does not close.") from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    inner = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(separator) >= len(cells) - 1 and _has_value(line) for line in inner)


def _array_rows(data: bytes) -> Iterator[Row]:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, TokenError) as error:
        raise ValueError(f"The npy file is damaged or holds Python objects: {error}") from None
    array = np.squeeze(array)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise ValueError(
            "An npy file must hold real numbers with shape (T,) or (T, columns); "
            f"got {array.dtype} with shape {array.shape}."
        )
    if len(array) > MAX_VALUES or array.size > MAX_CELLS:
        raise too_large(f"its array has shape {array.shape}")
    for start in range(0, len(array), 10_000):
        block = array[start : start + 10_000]
        for number, values in enumerate(block.reshape(len(block), -1).tolist(), start + 1):
            yield number, list(map(str, values))


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state them wrongly
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        if any(cells) and not _is_comment(cells[0]):
            yield number, cells


def _workbook_rows(data: bytes, wanted: str | None) -> Iterator[Row]:
    from xml.etree.ElementTree import ParseError

    from openpyxl import load_workbook

    try:
        unpacked = sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise too_large(f"it unpacks to {unpacked / 1e6:,.0f} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        rows = _sheet_rows(sheets[_choose_sheet(sheets, wanted)])
        sample = list(islice(rows, SAMPLE))
        width = max((len(cells) for _, cells in sample), default=0)
        for number, cells in chain(sample, rows):
            yield number, cells[:width] + [""] * (width - len(cells))
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, KeyError, OSError, ParseError):
        raise ValueError(
            "The file is a damaged workbook, or a zip file that is not xlsx."
        ) from None


def _choose_sheet(sheets: dict[str, Any], wanted: str | None) -> str:
    if wanted is not None:
        return checks.choice("sheet", wanted, sheets)
    with_numbers = []
    for title, sheet in sheets.items():
        rows = islice(_sheet_rows(sheet), 100)
        if Counter("number" in map(kind_of, cells) for _, cells in rows)[True] >= 5:
            with_numbers.append(title)
    if len(with_numbers) > 1:
        answers = {title: {"sheet": title} for title in with_numbers}
        raise Question("Several sheets of the workbook hold numbers.", answers)
    return next(iter(with_numbers or sheets))
