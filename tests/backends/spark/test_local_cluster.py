"""Two real executors of one core each, started once for all the runs of this file."""

import json

import pytest
from pytest import approx

import mrsched
from mrsched.execution.calibration import calibrate
from mrsched.execution.runner import Runner
from mrsched.inputs.scenario.scenario import Scenario
from tests.backends.spark.logs import confirmed_and_recorded, logged_tasks
from tests.helpers import grep, job, stage

MASTER = "local-cluster[2,1,512]"
# The first attempt of task 0 hangs, so only a backup or a restart can finish it.
HANGING_JOB = """
import time
from pathlib import Path

STAGES = [{"id": "work", "tasks": 6, "work_s": 0.3}]

def work(task, parents, out, mark):
    if task == 0 and not Path(mark).exists():
        Path(mark).touch()
        time.sleep(120)
    out.write(b"%d" % task)
"""
STOPPER = """
from pathlib import Path
from mrsched import Policy, Start, Stop, Wake

class Stopper(Policy):
    def __init__(self, mark: str):
        self.mark, self.stopped = Path(mark), False

    def decide(self, view):
        if not self.stopped and self.mark.exists():
            self.stopped = True
            yield Stop(view.running[0].task, keep_progress=False)
        elif not self.stopped:
            yield Wake(view.now + 0.05)
        for job in view.waiting_jobs:
            if view.free(0):
                yield Start(view.pick(job, 0).task, 0)
"""
SLEEPING_JOB = """
import time

def map_block(chunks, out):
    time.sleep(sum(map(len, chunks)) / 1000)

def reduce_parts(parts, out):
    time.sleep(0.3)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("local cluster")
    (root / "text").write_bytes(b"".join(b"line %04d\n" % number for number in range(150)))
    files = {"hanging": HANGING_JOB, "stopper": STOPPER, "sleeping": SLEEPING_JOB}
    for name, code in files.items():
        (root / f"{name}.py").write_text(code)
    text = {"generator": "files", "files": [root / "text"], "block_mib": 600 / 2**20}

    def hanging(mark):
        arguments = [{"mark": str(root / mark)}]
        return {"generator": "functions", "job": root / "hanging.py", "arguments": arguments}

    spark = {"master": MASTER, "conf": {"spark": {"app.name": "mine", "my.token": "hush"}}}
    common = {"backend": "spark", "spark": spark}
    parts = {
        "search": {
            "policies": ["fifo", "mdps"],
            "storage": {"replicas": 1},
            "cluster": {"nodes": 7, "racks": 3},
            "workload": text | {"arguments": [{"text": "line 00"}, {"text": "7"}]},
        },
        "wide": {
            "cluster": {"groups": [{"names": ["left", "right"]}], "devices": {"gpu": 1}},
            "workload": {"jobs": [job("wide", stage("train", {"gpu": 0.2}, width=2))]},
        },
        "stop": {
            "policies": [f"{root}/stopper.py:Stopper:mark={root}/stop"],
            "workload": hanging("stop"),
        },
        "backup": {
            "cluster": {"speculation": True, "speculation_after_s": 2},
            "workload": hanging("backup"),
        },
    }
    with Runner(root / "out") as runner:
        for name, scenario in parts.items():
            runner.run(Scenario(common | scenario), name)
        sleeping = common | {"workload": text | {"job": root / "sleeping.py"}}
        calibrate(runner, Scenario(sleeping), "calibration")
    return root


@pytest.fixture(scope="module")
def results(folder):
    return mrsched.load(folder / "out")


def test_nodes_are_discovered_from_the_executors(folder, results):
    attempts = results.attempts.query("part == 'search'")
    assert set(zip(attempts["node"], attempts["executor"], strict=True)) == {
        ("n0", "0"),
        ("n1", "1"),
    }
    assert set(results.summary["slots"]) == {2}
    assert any("7 nodes were replaced by Spark's 2 executors" in note for note in results.notes)
    assert any("each node is a real executor" in note for note in results.notes)
    for run in (1, 2):
        found = (folder / f"out/outputs/{run}/output/2.txt").read_bytes()
        assert found == grep("7", folder / "text")


def test_spark_s_own_log_confirms_the_executor_of_every_attempt(folder, results):
    confirmed, recorded = confirmed_and_recorded(folder / "out", results.attempts)
    assert confirmed == recorded
    assert len(confirmed) == 2 * 2 * 4 + 2 + 6 + 6 + 4


def test_nodes_that_fit_the_executors_keep_their_names_and_a_wide_task_holds_each(results):
    rows = results.attempts.query("part == 'wide'").sort_values("node")
    assert rows[["node", "device", "executor"]].to_numpy().tolist() == [
        ["left", "gpu", "0"],
        ["right", "gpu", "1"],
    ]


def test_stop_and_a_winning_backup_cancel_the_real_job(folder, results):
    for part in ("stop", "backup"):
        hung = results.attempts.query(f"part == '{part}' and task == 0").sort_values("attempt")
        assert list(hung["outcome"]) == ["killed", "done"]
    # Each held its executor's only core, which the runs after it needed.
    first = [tasks for label, tasks in logged_tasks(folder / "out") if "work 0.0" in label]
    assert [end for ((_, end),) in first] == ["TaskKilled"] * 2
    assert (folder / "out/outputs/5/output/1.txt").read_bytes() == b"012345"


def test_properties_reach_spark_and_secrets_stay_out_of_the_folder(folder):
    (log,) = (folder / "out/spark-events").iterdir()
    assert '"App Name":"mine"' in log.read_text()
    for file in (folder / "out").rglob("*"):
        assert file.is_dir() or b"hush" not in file.read_bytes(), file


def test_calibration_finds_a_job_s_known_costs_and_a_scenario_takes_them(folder):
    file = folder / "out/calibration.json"
    settings = json.loads(file.read_text())["settings"]
    # A sleep lasts at least what it is asked to. The maps sleep 0.6, 0.6 and 0.3 s.
    assert settings["workload.map_s"] >= 0.6
    assert settings["workload.reduce_s"] >= 0.3
    assert settings["cluster.launch_s"] > 0
    workload = {"generator": "campus-card", "size_mib": 1, "jobs": 1}
    scenario = {"workload": workload, "cluster": {"nodes": 9}, "calibration": {"file": str(file)}}
    simulated = mrsched.run(scenario | {"sweep": {"workload.map_cv": [0]}})
    first = simulated.attempts.iloc[0]
    assert simulated.summary["slots"][0] == 2
    assert first.finish_s == approx(settings["cluster.launch_s"] + settings["workload.map_s"])
