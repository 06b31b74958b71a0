"""Numbers and dates in every spelling, and those that could mean two things."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsched import InputError
from mrsched.inputs.readers.bare_times import bare_unit
from mrsched.inputs.readers.numbers import number
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table
from mrsched.inputs.readers.times import TimeSettings


def table_of(folder, text, decimal=None):
    (folder / "t.csv").write_text(text, encoding="utf-8")
    return Table(folder / "t.csv", decimal)


def numbers(*arguments):
    table = table_of(*arguments)
    return [table.number(row, 1, "x") for row in table.rows()]


def seconds(folder, cells, name="datetime", **options):
    table = table_of(folder, "".join(f"a;{cell}\n" for cell in cells))
    column = TimeSettings(**options).read_times(table, Row(0, ["", name]), list(table.rows()), 1)
    return list(column.seconds(column.unit or bare_unit([column])))


@pytest.mark.parametrize(
    "text, expected",
    [
        ("a;1.266,5\nb;2.951\nc;0,125\n", [1266.5, 2951, 0.125]),
        ("a;1266.5\nb;2.951\n", [1266.5, 2.951]),
        ('a,"1,266.5"\nb,"2,951"\n', [1266.5, 2951]),
        ("a\t1,5\nb\t2,951\n", [1.5, 2.951]),
        ("a;1 266,5\n\n;\nb;1.000.000\n", [1266.5, 1e6]),
        ("a;2.951\n" * 30 + "b;0,5\n", [2951] * 30 + [0.5]),
        ("a;2.951;0,5\n", [2951]),
        ("a;2,951\n", [2.951]),
        ("a,2.951,192.168.100.200\n", [2.951]),
        ("a;\u22121'200\nb;1,5E+03\nc;\uff16\uff0e\uff15\n", [-1200, 1500, 6.5]),
    ],
)
def test_the_file_shows_its_decimal_mark(tmp_path, text, expected):
    assert numbers(tmp_path, text) == expected


@pytest.mark.parametrize(
    "text, with_point, with_comma",
    [
        ('a,7\nb,"1,234"\n', 1234, 1.234),
        ("a\t7\nb\t1,234\n", 1234, 1.234),
        ("a;7\nb;1.234\n", 1.234, 1234),
        ("a\t5.678\nb\t1,234\n", 1234, 1.234),
        ("a;0,5\nb;1.234\nc;0.5\n", 1.234, 1234),
    ],
)
def test_a_number_in_doubt_needs_the_setting(tmp_path, text, with_point, with_comma):
    with pytest.raises(InputError, match=r"line 2: x '1.234' could be .*; set decimal"):
        numbers(tmp_path, text)
    assert [numbers(tmp_path, text, mark)[1] for mark in ".,"] == [with_point, with_comma]


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "1e19", "1 2", "1,2,3", "-", ".", "e5"])
def test_what_is_no_number(tmp_path, cell):
    with pytest.raises(InputError, match="line 1: x should be"):
        numbers(tmp_path, f"a;{cell}\n")


def test_minus_zero_is_zero():
    assert str(number("-0")) == "0.0"


@settings(derandomize=True, max_examples=60)
@given(st.integers(-(10**12), 10**12), st.sampled_from(["", " ", "\u00a0", "'", "other"]))
def test_any_grouping_reads_back(cents, gap):
    for mark, other in (".,", ",."):
        marks = {ord(","): other if gap == "other" else gap, ord("."): mark}
        assert number(f"{cents / 100:,.2f}".translate(marks)) == cents / 100


@pytest.mark.parametrize(
    "cell",
    [
        "2023-06-13T10:30:00Z", "2023-06-13 12:30+0200", "2023-06-13 12:30 GMT+2",
        "2023/06/13 10:30", "13.06.2023 10:30", "13/6/23 10:30", "6/13/2023 10:30 AM",
        "Tue, 13 Jun 2023 10:30:00 GMT", "June 13, 2023 10:30", "13-Jun-2023 10:30",
        "202306131030", "20230613103000", "1686652200", "1686652200000", "1686652200000000",
        "1686652200000000000", "45090,4375",
    ],
)  # fmt: skip
def test_one_moment_in_many_spellings(tmp_path, cell):
    assert seconds(tmp_path, [cell]) == [datetime(2023, 6, 13, 10, 30, tzinfo=UTC).timestamp()]


def test_day_or_month_first(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .* the day or the month; set day_first"):
        seconds(tmp_path, ["1/1/1970", "2/1/1970"])
    assert seconds(tmp_path, ["2/1/1970"], day_first=True) == [86_400]
    assert seconds(tmp_path, ["2/1/1970"], day_first=False) == [31 * 86_400]
    assert seconds(tmp_path, ["2/1/1970", "13/1/1970"])[0] == 86_400
    with pytest.raises(
        InputError, match=r"line 2: datetime is '1/13/1970', but .* day comes first"
    ):
        seconds(tmp_path, ["13/1/1970", "1/13/1970"])
