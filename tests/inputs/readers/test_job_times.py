"""Job tables: the units of their times, and columns that must agree."""

import re
from pathlib import Path

import pytest

from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for

H, DAY = 3600, 86_400
FULL = "submit_time,start_time,end_time,duration,gpus"


@pytest.fixture
def read(write):
    def read(*lines, **settings):
        path = Path(write(*lines))
        return reader_for(path, keys=settings)(**settings).load(path)

    return read


def times(workload):
    return [(job.submit_s, job.stages[0].work_s) for job in workload.jobs]


def refused(message):
    return pytest.raises(InputError, match=re.escape(message))


@pytest.mark.parametrize(
    ("header", "unit_s"),
    [
        ("duration (days)", DAY), ("duration_h", H), ("runtimeMs", 1e-3), ("RUNTIMEMS", 1e-3),
        ("Run time [min]", 60), ("duration in hours", H), ("durationInSeconds", 1),
        ("duration(µs)", 1e-6), ("length-ns", 1e-9), ("Duration / hrs", H), ("duration_d", DAY),
        ("Duration (in weeks)", 7 * DAY), ("duration.msec", 1e-3), ("duration", 1),
    ],
)  # fmt: skip
def test_the_unit_of_a_duration_in_any_spelling(read, header, unit_s):
    assert times(read(f"submit_s,{header},gpus", "0,2,1")) == [(0, pytest.approx(2 * unit_s))]


@pytest.mark.parametrize(
    ("header", "unit_s"),
    [("submit_ms", 1e-3), ("submitTime (h)", H), ("Arrival time in days", DAY), ("submit_s", 1)],
)
def test_the_unit_of_a_time_whatever_its_size(read, header, unit_s):
    workload = read(f"{header},duration_s,gpus", "40000,1,1", "40010,1,1")
    assert workload.jobs[1].submit_s == pytest.approx(10 * unit_s)


@pytest.mark.parametrize(
    "header",
    [
        "duration (fortnights)", "duration_fortnights", "duration in ticks", "duration_months",
        "duration [100 ms]", "duration (hh:mm)",
    ],
)  # fmt: skip
def test_an_unknown_unit_needs_the_setting(read, header):
    lines, columns = (f"submit_s,{header},gpus", "0,2,1"), {"duration": header}
    with refused("is unknown; set duration_unit"):
        read(*lines, columns=columns)
    assert times(read(*lines, columns=columns, duration_unit="hours")) == [(0, 2 * H)]


def test_a_setting_may_not_contradict_a_header(read):
    lines = "submit_s,duration_h,gpus", "0,2,1"
    with refused("duration_unit is 'min', but 'duration_h' is in h"):
        read(*lines, duration_unit="min")
    with refused("time_unit is 'ms', but the headers state another"):
        read(*lines, time_unit="ms")


@pytest.mark.parametrize(
    ("cell", "length_s"),
    [("1h 2m 3s", 3723), ("650ms", 0.65), ("26:00:05", 93_605), ("1 days 02:00:05", 93_605)],
)
def test_a_duration_that_spells_its_unit(read, cell, length_s):
    assert times(read("submit_s,duration,gpus", f"0,{cell},1")) == [(0, length_s)]
    with refused("line 3: duration has no unit here"):
        read("submit_s,duration,gpus", f"0,{cell},1", "0,5,1")


def test_seconds_or_a_spreadsheets_days(read):
    lines = "job_id,timestamp,duration,gpus", "a,40000,60,1", "b,40010,60,1"
    with refused('could be seconds or a spreadsheet\'s days; set time_unit to "s" or "spread'):
        read(*lines)
    assert times(read(*lines, time_unit="s")) == [(0, 60), (10, 60)]
    assert times(read(*lines, time_unit="spreadsheet")) == [(0, 60), (10 * DAY, 60)]
    assert times(read(*lines, "c,0,60,1"))[1:] == [(40_000, 60), (40_010, 60)]


def test_days_in_start_and_end(read):
    header = "submit_time,start_time,end_time,gpus"
    rows = "45352.375,45352.375,45352.5,1", "45353.375,45353.5,45353.75,1"
    expected = [(0, 3 * H), (DAY, 6 * H)]  # 32,400 GPU-seconds
    with refused("set time_unit"):
        read(header, *rows)
    assert times(read(header, *rows, time_unit="spreadsheet")) == expected
    assert times(read(f"{header},duration", f"{rows[0]},10800", f"{rows[1]},21600")) == expected


def test_digits_that_only_a_time_of_day_has(read):
    workload = read("submit_time,duration,gpus", "45090.4166666667,5,1", "45090.4173611111,5,1")
    assert times(workload) == [(0, 5), (60, 5)]
    with refused("set time_unit"):
        read("submit_time,duration,gpus", "45090.4166123457,5,1", "45090.4173611111,5,1")


def test_numbers_too_large_for_seconds(read):
    row = "1700000000000,1700000000000,1700000060000"
    found = read(FULL, f"{row},60000,1")
    assert times(found) == [(0, 60)]
    assert any("'end_time'; taken as ms" in note for note in found.notes)
    # Google's trace counts microseconds from its own start, and reaches such numbers too.
    with refused('too large for seconds; set time_unit to "ms"'):
        read("submit_time,duration_s,gpus", "600000000,1,1", "1700000000000,1,1")
    assert times(read(FULL, f"{row},60000,1", time_unit="ms")) == [(0, 60)]
    assert times(read(FULL, f"{row},60000,1", time_unit="us")) == [(0, 0.06)]
    assert times(read(FULL, f"{row},60,1")) == [(0, 60)]
    with refused("is it in another unit?"):
        read("submit_s,duration_s,gpus", "1700000000000,1,1")


def test_a_bare_column_beside_one_in_another_unit(read):
    lines = "submit_ms,duration,gpus", "0,60000,1"
    with refused("could be in seconds, or in ms as the times are; set duration_unit"):
        read(*lines)
    assert times(read(*lines, duration_unit="ms")) == [(0, 60)]
    lines = "submit_time,start_ms,end_ms,gpus", "1,1000,2000,1", "3,3000,5000,1"
    with refused("submit_time states no unit, unlike start_ms; set time_unit"):
        read(*lines)
    assert times(read(*lines, time_unit="s")) == [(0, 1), (2, 2)]


@pytest.mark.parametrize("duration", [120, 120_000, 2])
def test_start_and_end_show_the_unit_of_a_duration(read, duration):
    row = f"2024-01-31 10:00,2024-01-31 10:05,2024-01-31 10:07,{duration},1"
    assert times(read(FULL, row)) == [(0, 120)]


def test_a_duration_that_is_not_from_start_to_end(read):
    lines = FULL, "0,10,110,100,1", "5,10,510,250,1"
    with refused("line 3: duration is not the time from start_time to end_time, for 1 of 2"):
        read(*lines)
    assert times(read(*lines, columns={"duration": "duration"})) == [(0, 100), (5, 250)]
    assert times(read(*lines, columns={"end": "end_time"})) == [(0, 100), (5, 500)]
    many = read(*lines, *["9,9,19,10,1"] * 40)
    assert "for 1 of 42 jobs, first on line 3" in many.notes[0]


def test_a_duration_longer_than_the_whole_stay(read):
    with refused("duration is longer than the time from submission to end_time"):
        read("submit_time,end_time,duration,gpus", "0,100,7000,1")
    assert times(read("submit_time,end_time,duration,gpus", "0,3600,60,1")) == [(0, 60)]


def test_a_start_before_the_submit_time(read):
    lines = FULL, "2024-01-31 10:00,2024-01-31 02:00,2024-01-31 02:01,60,1"
    with refused("line 2: start_time is before submit_time"):
        read(*lines)
    assert times(read(*lines, columns={"start": "", "end": ""})) == [(0, 60)]


@pytest.mark.parametrize("never", ["0", "-1", "", "None"])
@pytest.mark.parametrize("first", [100, 1_700_000_000])
def test_zero_for_never(read, first, never):
    ran = f"{first},{first + 5},{first + 65}"
    unstarted, unended = f"{first},{never},{first + 90}", f"{first},{first + 5},{never}"
    rows = f"{ran},1", f"{unstarted},1", f"{unended},1"
    plain = read("submit_time,start_time,end_time,gpus", *rows)
    timed = read(FULL, f"{ran},60,1", f"{unstarted},90,1", f"{unended},0,1")
    for workload in plain, timed:
        assert (times(workload), sum(workload.skipped.values())) == ([(0, 60)], 2)


@pytest.mark.parametrize("never", ["0", "1970-01-01 00:00:00", "0001-01-01T00:00:00Z"])
def test_zero_among_dates(read, never):
    day = "2024-01-31 10:0"
    rows = f"{day}0,{day}1,{day}3,1", f"{day}0,{never},{day}3,1", f"{never},{day}1,{day}3,1"
    workload = read("submit,start,end,gpus", *rows)
    assert (times(workload), list(workload.skipped.values())) == ([(0, 120)], [1, 1])


def test_zero_is_a_time_where_a_trace_begins(read):
    assert times(read("submit,start,end,gpus", "0,0,10,1", "3,10,15,1")) == [(0, 10), (3, 5)]


@pytest.mark.parametrize(
    ("first", "second", "gap_s"),
    [
        ("20240131", "20240201", DAY),
        ("20240131.0", "20240201.0", DAY),
        ("2024013123", "2024020101", 2 * H),
        ("20240131235959", "20240201000001", 2),
    ],
)
def test_dates_of_digits_alone(read, first, second, gap_s):
    workload = read("submit_time,duration,gpus", f"{first},1,1", f"{second},1,1")
    assert workload.jobs[1].submit_s == gap_s


def test_a_header_or_a_setting_makes_such_digits_seconds(read):
    rows = "20240131,1,1", "20240201,1,1"
    assert read("submit_s,duration,gpus", *rows).jobs[1].submit_s == 70
    assert read("submit,duration,gpus", *rows, time_unit="s").jobs[1].submit_s == 70


def test_a_column_of_units_is_not_passed_over(read):
    lines = "submit_s,duration,duration_unit,gpus", "0,2,hours,1"
    with refused("line 2: duration_unit says 'hours'"):
        read(*lines)
    assert times(read(*lines, duration_unit="h")) == [(0, 2 * H)]


def test_rows_that_happen_to_fit_swims_gaps_are_still_a_job_table(read):
    header = "job_id,submit_time,start_time,end_time,duration_s,gpus"
    assert times(read(header, "a,0,0,60000,60,1", "b,1000,1000,3000,2,1")) == [(0, 60), (1, 2)]


def test_arrivals_in_minutes_beside_durations_in_seconds(read):
    assert times(read("arrival (min),duration_sec,gpus", "0,2,1", "2,3,1")) == [(0, 2), (120, 3)]
