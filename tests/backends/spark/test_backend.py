"""Real Spark, started once for all the runs of this file."""

import json

import pytest
from pytest import approx

import mrsched
from mrsched.execution.runner import Runner
from mrsched.inputs.scenario.scenario import Scenario
from tests.backends.spark.logs import confirmed_and_recorded, logged_tasks
from tests.helpers import grep, job, stage

POLICIES = ["fifo", "fair", "delay:wait_s=0.2", "mdps"]
TEXTS = ["needle", "é", "no such text"]
BLOCK_BYTES = 512
FILES = {
    "with space.txt": b"x" * (BLOCK_BYTES - 3) + b"needle across a boundary\nhay\n",
    "long line": b"needle" + b"y" * 3 * BLOCK_BYTES + b"\n" + b"z" * 2 * BLOCK_BYTES + b"needle\n",
    "empty": b"",
    "crlf, no final newline": b"a needle\r\nhay\r\n\r\nlast needle",
    "invalid": b"\xff\xfe needle \x00\x80\ncaf\xc3\xa9\ncaf\xe9\n",
}
DIAMOND = [
    stage("a", {"cpu": 10, "gpu": 20}),
    stage("b", {"cpu": 30}, after={"a": 0}),
    stage("c", {"gpu": 20}, after={"a": 0}),
    stage("d", {"cpu": 10, "gpu": 10}, after={"b": 0, "c": 0}),
]
FLAKY_JOB = """
from pathlib import Path

def map_block(chunks, out, mark, times):
    out.write(b"once\\n")
    with Path(mark).open("a") as file:
        file.write(".")
    if len(Path(mark).read_text()) <= times:
        raise ValueError("the disk is on fire")

def reduce_parts(parts, out, mark, times):
    out.writelines(part.read() for part in parts)
"""
STOPPER = """
from mrsched import Policy, Start, Stop, Wake

class Stopper(Policy):
    def decide(self, view):
        if view.now == 0:
            yield Wake(0.5)
        elif view.running and view.running[0].start_s == 0:
            yield Stop(view.running[0].task, keep_progress=False)
        for job in view.waiting_jobs:
            match = view.nearest(job)
            yield Start(match.task, match.node)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("on spark")
    for name, content in FILES.items():
        (root / name).write_bytes(content)
    (root / "flaky.py").write_text(FLAKY_JOB)
    (root / "stopper.py").write_text(STOPPER)
    common = {
        "backend": "spark",
        "cluster": {"nodes": 2, "devices": {"cpu": 1}, "bandwidth_mb_s": 100},
    }
    files = {"generator": "files", "block_mib": BLOCK_BYTES / 2**20}
    remote = stage("map", 2, tasks=2, input_bytes=100_000_000, replicas=[["n0"], ["n0"]])
    parts = {
        "search": {
            "policies": POLICIES,
            "spark": {"pacing": False},
            "storage": {"replicas": 1},
            "workload": files
            | {
                "files": [root / name for name in FILES],
                "arguments": [{"text": text} for text in TEXTS],
            },
        },
        "flaky": {
            "workload": files
            | {
                "files": [root / "empty"],
                "job": root / "flaky.py",
                "arguments": [{"mark": f"{root}/mark{times}", "times": times} for times in (2, 9)],
            }
        },
        "paced": {"workload": {"jobs": [job("paced", remote)]}},
        "jederl": {
            "policies": ["jederl"],
            "spark": {"time_scale": 0.01},
            "cluster": {"nodes": 1, "devices": {"cpu": 1, "gpu": 1}},
            "workload": {"jobs": [job("dag", *DIAMOND)]},
        },
        "green": {
            "policies": ["green"],
            "spark": {"time_scale": 0.0002},
            "cluster": {"nodes": 1, "devices": {"gpu": 2}},
            "carbon": {"synthetic": "US-CAL-CISO"},
            "workload": {
                "jobs": [job(name, stage("train", {"gpu": 3600}, width=2)) for name in "ab"]
            },
        },
        "stop": {
            "policies": [f"{root}/stopper.py:Stopper"],
            "workload": {"jobs": [job("stopped", stage("map", 3))]},
        },
    }
    with Runner(root / "out") as runner:
        for name, scenario in parts.items():
            runner.run(Scenario(common | scenario), name)
    return root


@pytest.fixture(scope="module")
def results(folder):
    return mrsched.load(folder / "out")


@pytest.mark.parametrize("run", range(1, len(POLICIES) + 1))
def test_search_equals_grep_under_every_policy(folder, run):
    for number, text in enumerate(TEXTS, 1):
        found = (folder / f"out/outputs/{run}/output/{number}.txt").read_bytes()
        assert found == grep(text, *(folder / name for name in FILES))
        assert bool(found) == (text != "no such text")


def test_a_failed_task_is_retried_and_then_fails_its_job_with_the_cause(folder, results):
    maps = results.attempts.query("part == 'flaky' and stage == 'map'")
    outcomes = maps.groupby("job")["outcome"].agg(list)
    assert outcomes.to_dict() == {"1": ["failed", "failed", "done"], "2": ["failed"] * 4}
    assert (folder / "out/outputs/5/output/1.txt").read_bytes() == b"once\n"
    assert not (folder / "out/outputs/5/output/2.txt").exists()
    cause = results.jobs.query("part == 'flaky'")["failure"].iloc[1]
    assert cause.endswith("failed 4 times: ValueError: the disk is on fire (flaky.py, line 9)")


def test_an_attempt_lasts_at_least_its_work_and_its_read(results):
    attempts = results.attempts.query("part == 'paced'").set_index("locality")
    held_s = attempts["finish_s"] - attempts["start_s"]
    assert held_s["node"] > 1.99
    assert held_s["rack"] > 2.99
    # Overhead is the read, and whatever Spark added to the modelled time.
    assert list(held_s - attempts["overhead_s"]) == approx([2, 2])
    assert any("timed stand-ins" in note for note in results.notes)


def test_jederl_and_green_drive_stand_ins_at_a_time_scale(results):
    makespan_s = results.summary.set_index("part")["makespan_s"]
    assert makespan_s["jederl"] >= 10 + 30 + 10
    assert makespan_s["green"] >= 2 * 3600  # which would not end within a test, unless scaled
    # Green swaps the two every 1,800 s. However late Spark is, that is two turns each, and an end.
    assert results.attempts.query("part == 'green'")["attempt"].max() <= 3
    dag = results.attempts.query("part == 'jederl'").set_index("stage")
    assert (dag["device"]["b"], dag["device"]["c"]) == ("cpu", "gpu")
    assert dag["start_s"]["d"] >= dag["finish_s"][["b", "c"]].max()
    assert any("stand-ins" in note and "took 0.0002 s" in note for note in results.notes)


def test_spark_s_own_log_has_a_task_for_every_attempt(folder, results):
    confirmed, recorded = confirmed_and_recorded(folder / "out", results.attempts)
    # A late stand-in may end just as green preempts it, so the two may differ about those.
    assert [one for one in confirmed if "train" not in one[0]] == [
        one for one in recorded if "train" not in one[0]
    ]
    ends = [end for _, tasks in logged_tasks(folder / "out") for _, end in tasks]
    assert ends.count("ExceptionFailure") == sum(results.attempts["outcome"] == "failed") == 6
    assert list(results.attempts.query("part == 'stop'")["outcome"]) == ["killed", "done"]
    (log,) = (folder / "out/spark-events").iterdir()
    events = [json.loads(line) for line in log.read_text().splitlines()]
    settings = next(event for event in events if "Spark Properties" in event)["Spark Properties"]
    assert settings["spark.master"] == "local[2]"
    assert settings["spark.driver.bindAddress"] == "127.0.0.1"


def test_no_scratch_files_are_left(folder):
    names = {path.name for path in (folder / "out").iterdir()}
    assert not any("scratch" in name or name.startswith("mrsched-") for name in names)
    assert {"manifest.json", "outputs", "spark-events"} <= names
