"""Carbon files: their units, their time columns, and the services' JSON."""

import json
import re
from pathlib import Path

import pytest

import mrsched
from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for
from tests.helpers import job, stage

LB = 0.45359237  # g/kWh in 1 lb/MWh
T0, T1 = "2024-01-01T00:00Z", "2024-01-01T01:00Z"


@pytest.fixture
def facts(write):
    def facts(*lines, **settings):
        path = Path(write(*lines))
        return reader_for(path, keys=settings)(**settings).facts(path)

    return facts


def refused(message):
    return pytest.raises(InputError, match=re.escape(message))


@pytest.mark.parametrize(
    ("unit", "grams"),
    [
        ("tonnes CO2/MWh", 1000), ("tCO2e/MWh", 1000), ("metric tons per MWh", 1000),
        ("lbs_co2_per_mwh", LB), ("pounds of CO2 per megawatt-hour", LB), ("LB/KWH", 1000 * LB),
        ("short tons/MWh", 2000 * LB), ("kg CO₂-eq./kWh", 1000), ("g·kWh⁻¹", 1), ("t/GWh", 1),
        ("gCO2eqPerKwh", 1), ("kilograms per kilowatt hour", 1000), ("g/Wh", 1000),
        ("gCO2e/MJ", 3.6), ("g/MWh", 0.001), ("CO2 kg/MWh", 1),
    ],
)  # fmt: skip
def test_a_unit_in_any_spelling_and_place(facts, unit, grams):
    in_header = facts(f"time,intensity ({unit})", f"{T0},0.4")
    as_header = facts(f"time,{unit}", f"{T0},0.4")
    in_column = facts("point_time,value,units", f"{T0},0.4,{unit}")
    in_title = facts(f"Our grid in {unit}", "time,value", f"{T0},0.4")
    in_setting = facts("time,value", f"{T0},0.4", unit=unit)
    means = [one["mean"] for one in (in_header, as_header, in_column, in_title, in_setting)]
    assert means == pytest.approx([0.4 * grams] * 5)


@pytest.mark.parametrize(
    "unit",
    ["tons/MWh", "Mt/TWh", "stone/kWh", "gC/kWh", "kg", "GWh", "%", "1000 lb/MWh", "widgets"],
)
def test_an_unknown_unit_needs_the_setting(facts, unit):
    in_header = f"time,intensity ({unit})", f"{T0},2"
    for lines in in_header, ("time,value,unit", f"{T0},2,{unit}"):
        with refused("is unknown; set unit"):
            facts(*lines)
        assert facts(*lines, unit="t/MWh")["mean"] == 2000


@pytest.mark.parametrize("name", ["intensity (direct)", "CO2 (France)", "MT", "Wales/Merseyside"])
def test_a_remark_is_no_unit(facts, name):
    assert facts(f"time,{name}", f"{T0},2")["mean"] == 2


def test_each_row_has_its_own_unit(facts):
    rows = f"{T0},0.3,kg/kWh", f"{T1},100,g/kWh"
    assert facts("time,value,units", *rows)["mean"] == 200
    with refused("line 2: the row's unit is not that of"):
        facts("time,value (g/kWh),units", *rows)


def test_watttimes_signal_is_in_pounds(facts):
    found = facts("timestamp,MOER,MOER version,frequency", f"{T0},1000,3.2,300")
    assert found["mean"] == pytest.approx(1000 * LB)
    assert "columns not used: MOER version, frequency" in found["notes"]


def test_the_time_may_follow_the_series(facts):
    assert facts("GB,SE,time", f"200,20,{T0}", column="SE")["mean"] == 20


def test_a_price_is_no_intensity(facts):
    assert facts("time,price (EUR/MWh),gCO2/kWh", f"{T0},80,200")["mean"] == 200


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("local time,Datetime (UTC)", "2024-06-01 02:00,2024-06-01 09:00"),
        ("time,timestamp", "2024-06-01 02:00,2024-06-01T09:00Z"),
        ("end_time_utc,start_time_utc", "2024-06-01 10:00,2024-06-01 09:00"),
        ("Local date,Hour,UTC time", "2024-06-01,2,2024-06-01 09:00"),
        ("Date,Hour,UTC time at end of hour", "2024-06-01,2,2024-06-01 09:00"),
        ("time (UTC+5:30),time zone", "2024-06-01 14:30,India"),
    ],
)
def test_utc_comes_before_local_time(facts, header, row):
    found = facts(f"{header},intensity", f"{row},5", timezone="Asia/Tokyo")
    assert found["start"] == "2024-06-01T09:00:00Z"


def test_a_setting_names_the_time_column(facts, write):
    lines = "sent (UTC),Zeit,intensity", "2024-06-03 00:00,2024-06-01 02:00,5"
    found = facts(*lines, time_column="Zeit", timezone="Europe/Berlin")
    assert found["start"] == "2024-06-01T00:00:00Z"
    with refused("there is no column 'Zeti'; did you mean 'Zeit'?"):
        facts(*lines, time_column="Zeti")
    carbon = {"file": write(*lines), "time_column": "Zeit", "start": "2024-06-01T02:00Z"}
    scenario = {"workload": {"jobs": [job("j", stage("s", 3600))]}, "carbon": carbon}
    summary = mrsched.run(scenario | {"cluster": {"busy_w": 1000}}).summary
    assert summary["carbon_kg"][0] == pytest.approx(0.005)


def test_a_local_time_without_a_zone_is_noted(facts):
    assert "set timezone" in facts("time (PST),g/kWh", "2024-01-01 00:00,5")["notes"][0]


@pytest.mark.parametrize(
    "lines",
    [
        ("date,hour", "2024-01-01,22", "2024-01-01,23"),
        ("Date,Hour ending", "2024-01-01,23", "2024-01-01,24"),
        ("date,hour", "20240101,22", "20240101,23"),
        ("date,hour", "45292,22", "45292,23"),
        ("time,date", "2200,2024-01-01", "2300,2024-01-01"),
        ("hour,date", "22:00,1 Jan 2024", "23:00,1 Jan 2024"),
        ("year,month,day,hour,minute", "2024,1,1,22,0", "2024,1,1,23,0"),
        ("date,datetime", "2024-01-01,2024-01-01 22:00", "2024-01-01,2024-01-01 23:00"),
        ("time", "45292.916667", "45292.958333"),
        ("time", "1704146400000", "1704150000000"),
    ],
)
def test_a_time_in_parts_or_as_a_number(facts, lines):
    found = facts(f"{lines[0]},value", f"{lines[1]},300", f"{lines[2]},310")
    assert (found["rows"], found["mean"], found["start"]) == (2, 305, "2024-01-01T22:00:00Z")
    assert found["span_s"] == pytest.approx(3600, abs=0.1)


def test_bare_times_in_doubt_need_the_setting(facts):
    lines = "time,value", "45292,1", "45293,2"
    with refused("set time_unit"):
        facts(*lines)
    assert facts(*lines, time_unit="spreadsheet")["start"] == "2024-01-01T00:00:00Z"


def test_the_hour_that_the_clocks_skip_may_be_blank(facts):
    rows = [f"2024-03-10 0{hour}:00,{value}" for hour, value in enumerate([100, 110, "", 120, 130])]
    found = facts("time,intensity (g/kWh)", *rows, timezone="America/Los_Angeles")
    assert (found["rows"], found["skipped"], found["notes"]) == (4, 1, [])
    assert (found["start"], found["span_s"]) == ("2024-03-10T08:00:00Z", 3 * 3600)


def electricity_maps(time, value, **more):
    return {"carbonIntensity": value, "datetime": time, "updatedAt": "2025-01-01T00:00Z", **more}


def british(time, **intensity):
    return {"from": time, "to": "2025-01-01T00:00Z", "intensity": intensity | {"index": "low"}}


HOURS = [electricity_maps(T0, 100, zone="DE"), electricity_maps(T1, 300, zone="DE")]
FORECASTS = [british(T0, forecast=100), british(T1, forecast=300)]
REGION = {"regionid": 13, "shortname": "London", "data": FORECASTS}


@pytest.mark.parametrize(
    "answers",
    [
        [{"zone": "DE", "history": HOURS}],
        [{"zone": "DE", "data": HOURS, "temporalGranularity": "hourly"}],
        [{"zone": "DE", "forecast": [electricity_maps(T0, 100), electricity_maps(T1, 300)]}],
        HOURS,
        [{"data": [british(T0, actual=100, forecast=9), british(T1, actual=300, forecast=9)]}],
        [
            {
                "data": [
                    british(T0, actual=None, forecast=100),
                    british(T1, actual=None, forecast=300),
                ]
            }
        ],
        [{"data": REGION}],
        [{"data": [REGION]}],
    ],
)
def test_the_services_answers(facts, answers):
    found = facts(*map(json.dumps, answers))
    assert (found["rows"], found["mean"], found["start"]) == (2, 200, "2024-01-01T00:00:00Z")


def test_an_answer_with_several_regions_needs_a_zone(facts):
    regions = [
        {"shortname": name, "intensity": {"forecast": value}}
        for name, value in [("London", 150), ("North Scotland", 0)]
    ]
    answer = json.dumps({"data": [{"from": T0, "regions": regions}]})
    with refused("choose a zone: London, North Scotland"):
        facts(answer)
    assert facts(answer, zone="london")["mean"] == 150


def test_a_missing_value_is_counted_and_a_bad_one_is_placed(facts):
    def answer(value):
        return '{"history": [', json.dumps(HOURS[0]) + ",", json.dumps(HOURS[1] | value), "]}"

    assert facts(*answer({"carbonIntensity": None}))["skipped"] == 1
    with refused("line 3: carbonIntensity (g/kWh) is negative"):
        facts(*answer({"carbonIntensity": -1}))
