import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qrc_core import read_series
from qrc_core.series import MAX_BYTES, MAX_VALUES, Question

DATES = pd.date_range("2024-01-20", periods=40)
VALUES = (1500 * np.sin(np.arange(40) / 3) + 900.25).round(2)


def read(text, *arguments, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return read_series(io.BytesIO(data), *arguments, **options)


def lines(row="{d:%Y-%m-%d},{v}", head="date,level\n", dates=DATES, values=VALUES):
    pairs = enumerate(zip(dates, values, strict=True))
    return head + "".join(row.format(i=i, d=d, v=v) + "\n" for i, (d, v) in pairs)


def swapped(text):
    return text.translate(str.maketrans(".,", ",."))


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


CLEAN = lines()
CELLS = [["date", "level"], *zip(DATES, VALUES, strict=True)]
DATED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": lines("  {d:%Y-%m-%d} {v:12}", "date level\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": swapped(lines("{d:%d,%m,%Y};{v:,}", "date;level\n")),
    "quoted decimal commas": swapped(lines('{d:%F}."{v}"', "date.level\n")),
    "thousands commas": lines('{d:%F},"{v:,}"'),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "Windows-1252": lines("{d:%F},{v},Köln", "date,level,place\n").encode("cp1252"),
    "comments": "# Gauge 7, 2024\n#\n" + CLEAN + "# end\n",
    "header in a comment": lines(head="# date,level\n"),
    "title": "River level, 2024\n\n" + CLEAN,
    "export details": "Station,1234\nExported,2024-03-01\n" + CLEAN,
    "units": lines(head="date,level\n,(cm)\n"),
    "empty rows": CLEAN.replace("\n2024-02-0", "\n\n,\n2024-02-0") + ",\n\n",
    "total": CLEAN + "Total,12345.6\nSource: the harbour office\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "quoted dates": lines('"{d:%F}","{v}"', '"date","level"\n'),
    "day first": lines("{d:%d/%m/%Y},{v}"),
    "month first": lines("{d.month}/{d.day}/{d:%y},{v}"),
    "month names": lines('"{d:%B %d, %Y}",{v}'),
    "weekdays": lines('"{d:%a, %d %b %Y}",{v}'),
    "date and clock apart": lines("{d:%F} 00:00 {v}", "date time level\n"),
    "offsets": lines("{d:%F}T00:00:00+02:00,{v}"),
    "compact dates": lines("{d:%Y%m%d},{v}"),
    "date in three columns": lines("{d.day},{d.month},{d.year},{v}", "day,month,year,level\n"),
    "spreadsheet serials": lines("{d},{v}", dates=45311 + np.arange(40)),
    "Unix time": lines("{d},{v}", "stamp,level\n", 1705708800 + 86400 * np.arange(40)),
    "newest first": lines(dates=DATES[::-1], values=VALUES[::-1]),
    "shuffled": lines(dates=np.roll(DATES.date, 7), values=np.roll(VALUES, 7)),
    "counter, constant and text": lines("{i},77,{v},ok,{d:%F}", "n,station,level,state,date\n"),
    "xlsx": workbook(data=CELLS),
    "xlsx with a title and notes": workbook(
        notes=[["Read me"]], data=[["Gauge 7", None], [None, None], *CELLS]
    ),
}
UNDATED = {
    "one column": lines("{v}", "level\n"),
    "no header": lines("{v}", ""),
    "title with spaces": lines("{v}", "Level of the river in 2024\n\n"),
    "empty rows": lines("{v}\n", "level\n"),
    "decimal commas": swapped(lines("{v}", "level\n")),
    "row counter": lines("{i},{v}", ""),
    "counting down": lines("{d},{v}", "", range(40, 0, -1), VALUES[::-1]),
    "pandas": pd.Series(VALUES).to_csv(),
    "R": lines('"{i}" {v}', '"level"\n'),
    "seconds": lines("{d:.3f} {v:.18e}", "", 0.125 * np.arange(40)),
    "years": lines("{d};{v}", "", range(1980, 2020)),
    "months in three columns": lines(
        "{d.year};{d:%m};{d.year}.{i:03}; {v}", "", pd.date_range("1749", periods=40, freq="MS")
    ),
    **{
        f"{name}, newest first": lines(
            row, head, pd.date_range("2020", periods=40, freq=step)[::-1], VALUES[::-1]
        )
        for name, row, head, step in [
            ("clock times", "{d:%H:%M},{v}", "", "min"),
            ("weeks", "{d:%G-W%V},{v}", "", "W"),
            ("quarters", "{d.year}-Q{d.quarter},{v}", "", "QS"),
            ("named months", "{d:%Y},{d:%B},{v}", "Year,Month,level\n", "MS"),
        ]
    },
    "npy": npy(VALUES),
    "npy column": npy(VALUES[:, None]),
    "npy with times": npy(np.c_[np.linspace(0, 1, 40), VALUES]),
}


@pytest.mark.parametrize("shape", DATED)
def test_a_dated_file_reads_like_the_clean_one(shape):
    series = read(DATED[shape])
    assert series.tolist() == VALUES.tolist()
    assert series.name == "level" and series.index.tolist() == DATES.tolist()


@pytest.mark.parametrize("shape", UNDATED)
def test_an_undated_file_reads_like_the_clean_one(shape):
    assert read(UNDATED[shape]).tolist() == VALUES.tolist()


@given(
    st.integers(0, 1000),
    st.sampled_from([";", "\t", "|", "  "]),
    st.sampled_from(["", "t{0}x\n", "My data\nt{0}x\n"]),
    st.booleans(),
)
def test_every_digit_survives_any_separator_and_decimal_mark(seed, separator, head, commas):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=40) * 10.0 ** rng.integers(-12, 12)
    text = lines("{i}" + separator + "{v}", head.format(separator), values=values)
    assert read(swapped(text) if commas else text).tolist() == values.tolist()


@given(st.lists(st.sampled_from([*'12,;.\t\n\n "#-:x', "2024-01-0", "1/2/24", "nan"]), max_size=60))
def test_any_text_gives_finite_values_or_a_plain_error(pieces):
    try:
        series = read("".join(pieces))
    except ValueError as error:
        assert str(error).startswith(("The ", "Row ", "Every ", "'", '"')) or "could be" in str(
            error
        )
    else:
        assert len(series) and np.isfinite(series).all()


def with_value(cell, row=3):
    return lines(values=[*VALUES[:row], cell, *VALUES[row + 1 :]])


FILLED = [*VALUES[:3], VALUES[2], *VALUES[4:]]
GAP = lines(dates=DATES.delete(3), values=np.delete(VALUES, 3))


@pytest.mark.parametrize(
    ("data", "cause", "outcomes"),
    [
        (lines("{v},{d}", "a,b\n", -VALUES), "2 columns could be", [VALUES, -VALUES]),
        (with_value(-9999), '-9999 may mean "no data".* row 5',
         [None, [*VALUES[:3], -9999, *VALUES[4:]]]),
        (with_value(""), "1 missing value, in row 5", [FILLED]),
        (with_value("#N/A"), "1 missing value, in row 5", [FILLED]),
        (with_value("broken"), "'broken' in row 5", [None]),
        (with_value("inf", 0), "'inf' in row 2", [None]),
        ("level\ninf\n1.5\n3.5\n2\n", "'inf' in row 2", [None]),
        (GAP, "1 gap of 1 step in all, at row 5 .*2024-01-22", [FILLED, np.delete(VALUES, 3)]),
        (CLEAN.replace("01-23", "01-22"), "2024-01-22 is repeated, in rows 4, 5", [VALUES]),
        ("01/02/2024,5\n02/01/2024,7\n", "'01/02/2024' can be read in two ways", [[7, 5], [5, 7]]),
        ("x\n987\n1.234\n2.500\n", "'1.234' can be read", [[987, 1.234, 2.5], [987, 1234, 2500]]),
        ("12,5\n9,25\n14,5\n3,75\n", "decimal comma or two columns",
         [[12.5, 9.25, 14.5, 3.75], None]),
        (lines("{d:%F},{i}", "date,n\n"), "dates or row counters", [range(40)]),
        (pd.Series(VALUES + 9000).to_csv(index=False), "Row 1 .0. may be a header",
         [VALUES + 9000, [0, *VALUES + 9000]]),
        (workbook(a=CELLS, b=CELLS[:9]), "Several sheets", [VALUES, VALUES[:8]]),
    ],
    ids=range(15),
)  # fmt: skip
def test_ambiguity_is_asked_about_and_each_answer_settles_it(data, cause, outcomes):
    with pytest.raises(Question, match=cause) as asked:
        read(data)
    question = pickle.loads(pickle.dumps(asked.value))
    for answer, expected in zip(question.answers.values(), outcomes, strict=True):
        if expected is None:  # it leads to the next question
            with pytest.raises(Question, match=r"missing value|columns could be"):
                read(data, **answer)
        else:
            assert read(data, **answer).tolist() == list(expected)


def test_filling_uses_only_the_past_and_says_what_it_did():
    values = [-99.99, 310.5, -99.99, -99.99, 315.25, 312.0, 311.0, 317.5]
    months = pd.date_range("1958-03", periods=9, freq="MS")
    text = lines(dates=months.delete(6)[::-1], values=values[::-1])
    with pytest.raises(Question, match=r"-99\.99 may mean .* rows 6, 7, 9"):
        read(text)
    series = read(text, missing=-99.99, fill=True)
    assert series.tolist() == [310.5, 310.5, 310.5, 315.25, 312, 312, 311, 317.5]
    assert series.index.equals(months[1:])
    assert all(word in " ".join(series.attrs["notes"]) for word in ("Reversed", "Dropped", "1 gap"))


def test_real_zeros_negatives_weekends_and_clock_changes_raise_no_question():
    values = [*np.round(VALUES[:36] / 300, 1), -1.0, -1.0, 0, 0]
    assert len(read(lines(dates=pd.bdate_range("2024", periods=40), values=values))) == 40
    hours = pd.date_range("2024-10-26 12:00", periods=40, freq="h", tz="Europe/Berlin")
    assert read(lines("{d},{v}", dates=hours)).tolist() == VALUES.tolist()


def test_a_column_is_chosen_by_name_or_number(tmp_path):
    path = tmp_path / "two.csv"
    path.write_text(lines("{d:%F},{v},-{i}.5", "date,Level,other\n"))
    for column in ("Level", "level", 2, "2"):
        assert read_series(path, column).tolist() == VALUES.tolist()
    for column, message in (("x", "No column is called 'x'"), (1, "holds dates"), (0, "1 to 3")):
        with pytest.raises(ValueError, match=message):
            read_series(path, column)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("date,level\n", "no column of numbers"),
        (CLEAN.replace(".", ","), "Row 1 names 2 columns, but the rows below have 3"),
        (with_value("1,234.5"), "Row 5 has 3 cells where the others have 2"),
        (with_value("").replace(",", " "), "Row 5 has 1 cell where"),
        (with_value('"7'), "Row 5 opens a quote"),
        (CLEAN.replace("2024-01-23", "2024-13-23"), "Row 5 has '2024-13-23'"),
        (",".join(map(str, VALUES)), "down a column"),
        (CLEAN.encode("utf-16"), "not UTF-8 text"),
        (workbook(data=CELLS)[:900], "damaged workbook"),
        (npy(VALUES)[:200], "npy file is damaged"),
        (npy(np.array([{}])), "Python objects"),
        (npy(VALUES * 1j), "real numbers"),
        (npy(np.zeros(MAX_VALUES + 1, np.int8)), "too large"),
        (b"x\n" + b"1\n" * (MAX_VALUES + 1), "too large"),
    ],
    ids=range(15),
)
def test_a_broken_file_names_its_cause(data, message):
    with pytest.raises(ValueError, match=message):
        read(data)


def test_an_oversized_file_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(2 * MAX_BYTES)
    with pytest.raises(ValueError, match="too large: it has 200 MB"):
        read_series(path)


def test_dates_in_an_unknown_form_are_never_taken_to_be_in_order(tmp_path):
    path = tmp_path / "pegel.csv"
    path.write_text("Tag;Pegel\n3. Mär 2024;7,5\n2. Mär 2024;1,25\n1. Mär 2024;4,5\n", "utf-8")
    with pytest.raises(Question, match="'Tag' cannot be read as times") as asked:
        read_series(path)
    answer = asked.value.answers["'1. Mär 2024' is the oldest"]
    assert read_series(path, **answer).tolist() == [4.5, 1.25, 7.5]
    assert read_series(path, newest_first=False).tolist() == [7.5, 1.25, 4.5]
