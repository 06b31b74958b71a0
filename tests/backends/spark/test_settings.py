"""What is refused before Spark starts, and the arithmetic of a calibration."""

import json
import socket

import pandas as pd
import pytest

import mrsched
from mrsched.backends.spark.calibration import mapreduce_costs, task_costs
from mrsched.inputs.scenario.scenario import Scenario
from tests.helpers import job, scenario_of, stage

ONE_TASK = scenario_of(job("j", stage("map", 1)))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"spark": {"master": "localhost"}}, "'localhost' is not local, local-cluster"),
        ({"spark": {"master": "local-cluster[2,1,100]"}}, "less than the 450 MiB"),
        ({"spark": {"master": "yarn"}}, "unless told otherwise; add --conf spark.driver.host="),
        ({"spark": {"conf": {"cores": 2}}}, "'cores' is no Spark property"),
        ({"spark": {"conf": {"spark.master": "local"}}}, "give the master as --master"),
        ({"spark": {"conf": {"spark.speculation": True}}}, "sets spark.speculation itself"),
        ({"spark": {"time_scale": 0.5, "pacing": False}}, "it needs pacing"),
        ({"spark": {"scratch": "no such folder"}}, "no such folder is no folder"),
        (
            {"spark": {"master": "local-cluster[2,1,512]"}, "sweep": {"cluster.nodes": [1, 2]}},
            "the executors decide cluster.nodes",
        ),
    ],
)
def test_refusals(tables, message, tmp_path):
    with pytest.raises(mrsched.InputError, match=message):
        mrsched.run(ONE_TASK | {"backend": "spark"} | tables, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_master_that_is_not_there_is_named():
    with socket.socket() as ours:  # bound, but not listening
        ours.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(mrsched.InputError, match=f"{master}: no Spark master answers"):
            mrsched.run(ONE_TASK | {"backend": "spark", "spark": {"master": master}})


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def a(task, parents, out): ...", "it needs STAGES"),
        ("STAGES = [{'id': 'a'}]", "it has no function a"),
        ("STAGES = [{'id': 'a'}]\ndef a(out): ...", r"a\(task, parents, out\) cannot be called"),
        ("STAGES = [{'id': 'a', 'after': {'a': 0}}]", "there is a cycle"),
    ],
)
def test_a_faulty_job_file_is_named(code, message, tmp_path):
    (tmp_path / "job.py").write_text(code)
    with pytest.raises(mrsched.InputError, match=f"job.py.*{message}"):
        mrsched.run({"workload": {"generator": "functions", "job": tmp_path / "job.py"}})


@pytest.mark.parametrize(("first", "second"), [("map", "reduce"), ("scan", "map")])
def test_costs_are_work_at_speed_1_for_a_whole_block_whatever_the_stages_are_called(first, second):
    stages = stage(first, [1, 0.5], tasks=2), stage(second, 1, after={first: 0})
    cluster = {"groups": [{"speed": 1}, {"speed": 2}]}
    setup = Scenario(scenario_of(job("j", *stages), cluster=cluster)).trial({}, 0).setup
    done = pd.DataFrame(
        {"job": "j", "stage": [first, first, second], "task": [0, 1, 0], "device": "cpu"}
        | {"node": ["n0", "n1", "n0"], "start_s": [0, 10, 20]}
        | {"finish_s": [5, 11.5, 27], "overhead_s": [1, 0.5, 0]}
    )
    # The maps took 4 s at speed 1 and 1 s at speed 2, for a block and a half, or for two tasks.
    assert task_costs(done, setup, by_size=False) == {first: 3, second: 7}
    # With overhead they took 5 s and 3 s, which is 1 s more than the fit in both cases.
    costs = {"workload.map_s": 4, "workload.reduce_s": 7, "workload.map_cv": 0}
    assert mapreduce_costs(done, setup) == pytest.approx(costs, abs=1e-9)
    slower = done.assign(finish_s=[8, 11.5, 27], overhead_s=[4, 0.5, 0])
    assert mapreduce_costs(slower, setup) == costs | {"workload.map_cv": 1.5 / 3}


def test_map_cv_scatters_the_maps_and_keeps_their_mean():
    workload = {"generator": "campus-card", "jobs": 100, "size_mib": 6400, "map_cv": 0.5}
    jobs = Scenario({"workload": workload}).trial({}, 0).setup.workload.jobs
    times_s = pd.Series([work_s for one in jobs for work_s in one.stages[0].work_s])
    assert (times_s.mean(), times_s.std()) == pytest.approx((8, 4), rel=0.03)


def test_a_calibration_replaces_the_scenario_s_settings_but_not_a_sweep_s(tmp_path):
    file = tmp_path / "calibration.json"
    settings = {"cluster.launch_s": 2, "cluster.speed": 4}
    file.write_text(json.dumps({"format": "mrsched-calibration/1", "settings": settings}))
    scenario = ONE_TASK | {"calibration": {"file": str(file)}, "sweep": {"cluster.speed": [1, 2]}}
    scenario["cluster"] = {"launch_s": 7}
    assert list(mrsched.run(scenario).summary["makespan_s"]) == [2 + 1, 2 + 0.5]
