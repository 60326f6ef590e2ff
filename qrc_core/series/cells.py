"""Cells as people type them: numbers in either decimal convention, dates and blanks."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.series.questions import Question, quoted

Texts = NDArray[Any]  # of numpy's variable-width strings
Kind = Literal["number", "date", "clock", "blank", "text"]

TEXT = np.dtypes.StringDType()
BLANKS = {"", "-", "--", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "nan", "null", "none"}
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|NA|[A-Z/0]+[!?])")

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
_DATE = re.compile(
    rf"({WEEKDAY})?(\d{{4}}(?P<a>[-/.])\d\d?(?P=a)\d\d?|\d\d?(?P<b>[-/.])\d\d?(?P=b)(\d\d)?\d\d"
    r"|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d{4}-?w\d\d"
    rf"|\d{{4}}[- ]?q[1-4]|(\d\d?\.?[- ])?{MONTH}[- ](\d\d?,? )?(\d\d)?\d\d|\d{{4}}[- ]{MONTH})"
    rf"((,? +|t){_CLOCK} ?(z|utc|[-+]\d\d(:?\d\d)?)?)?",
    re.IGNORECASE,
)
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(?=[{decimal}]?\d)([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d*)([{decimal}]\d*)?"
        r"([eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_TO_PYTHON = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def is_blank(cell: str) -> bool:
    return cell.lower() in BLANKS or bool(SPREADSHEET_ERROR.fullmatch(cell))


def _plain(cell: str) -> str:
    """A number without its typography: full-width digits, currency, an accountant's minus."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    cell = cell.strip("$€£¥% ").replace("-$", "-")
    if cell.endswith(")") and cell.startswith("("):
        return "-" + cell[1:-1].lstrip("$€£¥")
    return "-" + cell[:-1] if cell.endswith("-") else cell


def kind_of(cell: str) -> Kind:
    if is_blank(cell):
        return "blank"
    plain = _plain(cell)
    if any(pattern.fullmatch(plain) for pattern in _NUMBER.values()):
        return "number"
    if _DATE.fullmatch(cell):
        return "date"
    return "clock" if re.fullmatch(_CLOCK, cell, re.IGNORECASE) else "text"


def common_kind(cells: Iterable[str]) -> Kind:
    """What most cells that are not blank hold."""
    kinds = Counter(kind for kind in map(kind_of, cells) if kind != "blank")
    return kinds.most_common(1)[0][0] if kinds else "blank"


def decimal_mark(cells: Texts, separator: str) -> str:
    """ "." or ",", from the cells that can be read in one way only."""
    votes: Counter[str] = Counter()
    doubtful, has_whole = None, False
    for index, cell in enumerate(map(_plain, cells)):
        fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(fits) == 1:
            votes[fits[0]] += 1
            if votes.total() == 200:
                break
        elif _GROUPED.fullmatch(cell):
            doubtful = doubtful or cell
        else:
            has_whole |= bool(fits)
        if index % 20_000 == 0:
            checkpoint()
    if votes or doubtful is None:
        return votes.most_common(1)[0][0] if votes else "."
    mark, other = ".," if "." in doubtful else ",."
    # Three decimals throughout, with the mark that goes with the separator, are just decimals.
    if not has_whole and (mark == "." or separator == ";"):
        return mark
    raise Question(
        f"The number {quoted(doubtful)} can be read in two ways.",
        {
            f"It is {doubtful.replace(mark, '.')}": {"decimal": mark},
            f"It is {doubtful.replace(mark, '')}": {"decimal": other},
        },
    )


def to_numbers(cells: Texts, decimal: str) -> Floats:
    """NaN where a cell is not a finite number."""
    values = np.empty(len(cells))
    for start in range(0, len(cells), 20_000):
        checkpoint()
        values[start : start + 20_000] = _convert(cells[start : start + 20_000], decimal)
    values[np.isinf(values)] = np.nan
    return values


def _convert(cells: Texts, decimal: str) -> Floats | list[float]:
    if decimal == "." or not (np.strings.find(cells, ".") >= 0).any():
        with suppress(ValueError), np.errstate(over="ignore"):
            return np.strings.replace(cells, decimal, ".").astype(float)
    fits, table = _NUMBER[decimal].fullmatch, _TO_PYTHON[decimal]
    return [float(cell.translate(table)) if fits(cell) else np.nan for cell in map(_plain, cells)]
