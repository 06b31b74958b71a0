"""Job tables, carbon files and profiles: the public ones, and small ones as people save them."""

from pathlib import Path

import pytest

import mrsched
from mrsched import InputError
from mrsched.inputs.generators.gpu.models import MODELS
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.gpu import CarbonReader, JobTableReader, ProfileReader
from mrsched.inputs.scenario.scenario import Scenario
from tests.helpers import ROOT, checked, job, public_file, stage

H = 3600


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("gpu-jobs/itp-cluster01", {"jobs": 1595, "gpu_h": 22_740.13}),
        ("gpu-jobs/itp-cluster04", {"jobs": 15_802, "gpu_h": 705_682.89}),
        ("gpu-jobs/philly", {"jobs": 82_247, "gpu_h": 978_078.47}),
        ("gpu-jobs/alibaba-2023-pods", {"jobs": 6203, "skipped": 8152 - 6203}),
        ("carbon/electricitymaps-GB-2023", {"rows": 8760, "mean": 187.533}),
        ("carbon/uk-eso-national", {"rows": 49, "mean": 210.694}),
        ("carbon/uk-eso-regional", {"rows": 49, "skipped": 0}),
        ("gpu-profiles/scaling", {"profiles": 22}),
        ("gpu-profiles/zeus-a40", {"profiles": 6}),
    ],
)
def test_the_public_files_give_their_facts(name, facts):
    path = public_file(f"data/{name}.csv")
    found = reader_for(path)().facts(path)
    found["gpu_h"] = found.get("work_s", 0) / H
    assert {key: found[key] for key in facts} == pytest.approx(facts, abs=0.0051)


def test_the_built_in_models_match_their_sources():
    scaling, _ = ProfileReader().read(public_file("data/gpu-profiles/scaling.csv"))
    zeus, _ = ProfileReader().read(public_file("data/gpu-profiles/zeus-v100.csv"))
    for name, model in MODELS.items():
        others = {"shufflenet": "cifar10"}
        source = scaling.get(others.get(name, name)) or scaling[f"elasticflow/{name}"]
        assert model.scaling == pytest.approx(source.scaling, abs=0.006)
    for name, source in [("resnet50", "resnet50"), ("bert", "squad/bert_base_uncased")]:
        for limit_w, shares in zeus[source].caps.items():
            assert MODELS[name].caps[limit_w] == pytest.approx(shares, abs=0.005)
    assert MODELS["ncf"].power_w == pytest.approx(zeus["ncf"].power_w, abs=0.5)


def jobs_of(file, **settings):
    jobs = JobTableReader(**settings).read(Path(file)).jobs
    return [(job.id, job.submit_s, job.stages[0].work_s, job.stages[0].width) for job in jobs]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("2017-10-13 07:01:00", "2017-10-13T09:00:00+02:00"),
        ("13/10/2017 07:01", "13/10/2017 07:00"),
        ("10/13/2017 7:01 AM", "10/13/2017 7:00 AM"),
        ("1507878060000", "1507878000000"),
        ("43021.2923611", "43021.2916667"),
    ],
)
def test_jobs_are_sorted_and_begin_at_zero_however_times_are_spelt(write, later, earlier):
    file = write("timestamp,duration_s,num_gpus", f"{later},5,1", f"{earlier},7,2")
    assert jobs_of(file) == [("1", 0, 7, 2), ("0", 60, 5, 1)]


def test_a_mapping_reads_other_layouts(write):
    file = write("Our jobs", "", "Ref;Queued (min);Wall h;Cards", "007;2;1,5;0,5", "008;3;2;4")
    columns = {"id": "Ref", "submit": "Queued (min)", "duration": "Wall h", "gpus": "Cards"}
    assert jobs_of(file, columns=columns) == [("007", 0, 1.5 * H, 1), ("008", 60, 2 * H, 4)]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["submit_s,duration,cards", "0,1,1"], 'columns = { gpus = "..." }'),
        (["submit_s,duration,gpus", "0,-1,1"], "line 2: duration should be at least 0"),
        (["submit_s,duration,gpus", "0,1,two"], "line 2: gpus should be a number"),
        (["submit_s,duration,gpus", "0,1,500,2"], "line 2: it has 4 cells"),
        (["id,submit_s,duration,gpus", "a,0,1,1", "a,1,1,1"], "already on line 2"),
        (["timestamp,duration,gpus", "01/02/2024,1,1"], "set day_first"),
        (["timestamp,duration,gpus", "2024-01-01,1,1", ",1,1"], "line 3: timestamp should be"),
        (["submit_s,duration,gpus", "0,1,0"], "no job to run; skipped 1"),
    ],
)
def test_an_invalid_job_table(write, lines, message):
    with pytest.raises(InputError, match=message):
        jobs_of(write(*lines))


def test_overload_is_noted_and_a_job_too_wide_is_named(training):
    def notes(length_s):
        return " ".join(mrsched.run(training("fifo", (0, length_s, 1), (100, length_s, 1))).notes)

    assert "about 3 times" in notes(150)
    assert "load" not in notes(50)
    with pytest.raises(InputError, match=r"job '1'.* needs 2 devices, but the cluster has 1"):
        mrsched.run(training("fifo", (0, 1, 1), (0, 1, 2)))


@pytest.mark.parametrize("name", ["train", "fit"])
def test_overload_is_noted_whatever_the_stage_is_called(name):
    jobs = [job(f"j{at_s}", stage(name, 150), submit_s=at_s) for at_s in (0, 100)]
    scenario = {"workload": {"jobs": jobs}, "cluster": {"nodes": 1, "devices": {"gpu": 1}}}
    assert "about 3 times" in " ".join(next(Scenario(scenario).trials()).notes)


def series_of(file, **settings):
    series = CarbonReader(**settings).read(Path(file))
    return [(time_s - series.times_s[0]) / H for time_s in series.times_s], series


@pytest.mark.parametrize(
    ("column", "settings", "grams"),
    [
        ("lbs CO2/MWh", {}, 453.59237),
        ("intensity_kg_per_kwh", {}, 1e6),
        ("kgCO2e/MWh", {}, 1000),
        ("value", {"unit": "lb/MWh"}, 453.59237),
        ("value", {}, 1000),
    ],
)
def test_units(write, column, settings, grams):
    _, series = series_of(write(f"time,{column}", "2023-01-01T00:00Z,1000"), **settings)
    assert series.g_per_kwh == pytest.approx([grams])


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice_when_the_clocks_go_back(write, step):
    rows = [f"2023-10-29 {hour:02}:00,{value}" for value, hour in enumerate([0, 1, 1, 2])]
    file = write("time,value", *rows[::step])
    hours, series = series_of(file, timezone="Europe/London")
    assert (hours, series.g_per_kwh) == ([0, 1, 2, 3], [0, 1, 2, 3])
    with pytest.raises(InputError, match="set timezone"):
        series_of(file)


def test_the_hour_that_never_comes(write):
    file = write("time,value", "2023-03-26 00:00,1", "2023-03-26 02:00,2")
    assert series_of(file, timezone="Europe/London")[0] == [0, 1]
    with pytest.raises(InputError, match="line 3: the clocks skipped"):
        series_of(file, timezone="Europe/Paris")


def test_gaps_hold_the_last_value_and_true_zeros_stay(write):
    hours, series = series_of(
        write("hour,value", "0,5", "1,", "2,0", "2,0", "2.5,7", "3.5,8", "9,6")
    )
    assert (hours, series.g_per_kwh) == ([0, 2, 2.5, 3.5, 9], [5, 0, 7, 8, 6])
    assert series.skipped == {"rows without a value": 1, "repeated rows": 1}
    assert "gaps: 2, the longest 5.5 h" in series.notes[-1]


def test_two_bare_columns_are_a_series(write):
    path = Path(write("2023-06-01T00:00Z,100", "2023-06-01T00:30Z,300"))
    assert reader_for(path)().facts(path)["mean"] == 200


@pytest.mark.parametrize(
    "lines",
    [
        ("value,time", "5,2023-06-01 23:00", "7,2023-06-02 01:00"),
        ("date,time,value", "2023-06-01,23:00,5", "2023-06-02,01:00,7"),
        ("time,date,value", "23:00,2023-06-01,5", "01:00,2023-06-02,7"),
    ],
)
def test_a_series_has_its_columns_in_any_order(write, lines):
    hours, series = series_of(file := write(*lines))
    assert (reader_for(Path(file)), hours, series.g_per_kwh) == (CarbonReader, [0, 2], [5, 7])


def test_several_series_need_a_choice(write):
    wide = write("time,GB,SE", "0,200,20")
    long = write("time,Zone Id,value", "0,GB,200", "0,SE,20", "1,gb,210")
    assert (
        series_of(wide, column="se")[1].g_per_kwh == series_of(long, zone="SE")[1].g_per_kwh == [20]
    )
    for file in (wide, long):
        with pytest.raises(InputError, match=r"choose a .*GB, SE"):
            series_of(file)


def test_a_users_profile_sets_speed_and_power_on_each_type(training, write):
    rows = ("m,V100,1,10,200", "M,V100,4,25,150", "m,K80,1,2,100")
    profiles = {"file": write("model,gpu_type,gpus,throughput,watts_per_gpu", *rows), "host_w": 10}

    def row(policy, kind, gpus):
        cluster = {"nodes": 1, "devices": {"cpu": 8, kind: gpus}}
        found = checked(training(policy, (0, 100, 1), cluster=cluster, profiles=profiles))
        return tuple(found.attempts.iloc[0][["device", "finish_s", "power_w"]])

    assert row("fifo", "K80", 1) == ("K80", 500, 110)
    # Three GPUs lie two thirds of the way from one to four.
    assert row("optimus", "v100", 3) == pytest.approx(("v100", 50, 500 + 30))


def test_stalled_gpus_may_draw_less(training):
    scenario = training("fifo", (0, 100, 2), gpus=2)
    scenario["profiles"] = {"builtin": True, "models": ["gpt2"], "stalled_power": 0.5, "host_w": 0}
    assert checked(scenario).attempts["power_w"][0] == pytest.approx(2 * 223 * (0.85 + 0.15 / 2))


def test_the_example_runs():
    carbon_kg = checked(ROOT / "datasets/gpu-training.toml").summary.groupby("policy")["carbon_kg"]
    assert carbon_kg.mean().idxmin() == "green-plus"
