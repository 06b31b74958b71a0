"""Where a job's time went, worked by hand."""

import pandas as pd
import pytest
from pytest import approx

import mrsched
from mrsched.results.time_spent import PARTS, time_spent
from tests.helpers import ROOT, job, scenario_of, stage

_COLUMNS = ["stage", "task", "attempt", "start_s", "finish_s", "overhead_s", "outcome"]


def spent(*rows, width=1, lost_s=None):
    """The parts that are not zero, by stage, for a job submitted at 0."""
    attempts = pd.DataFrame(rows, columns=_COLUMNS).assign(width=width, output_lost_s=lost_s)
    seconds = time_spent(attempts, 0.0)[list(PARTS)].stack()
    return seconds[seconds > 0].to_dict()


def test_an_instant_is_shared_among_the_devices_held():
    # From 2 to 6 one device of four reads; from 6 to 10 all work; the reduce waits from 10 to 13.
    found = spent(
        ("map", 0, 0, 2, 10, 4, "done"),
        ("map", 1, 0, 2, 10, 0, "done"),
        ("reduce", 0, 0, 13, 20, 2, "done"),
        width=[1, 3, 1],
    )
    assert found == approx({
        ("map", "waiting"): 2, ("map", "launch and reading"): 1, ("map", "working"): 7,
        ("reduce", "waiting"): 3, ("reduce", "launch and reading"): 2, ("reduce", "working"): 5,
    })  # fmt: skip


@pytest.mark.parametrize(
    "outcome, expected",
    [
        ("failed", {"failed": 4, "waiting": 3, "launch and reading": 2, "working": 11}),
        ("killed", {"killed": 4, "waiting": 3, "launch and reading": 2, "working": 11}),
        ("preempted", {"launch and reading": 1, "preempted": 3 + 2, "working": 3 + 11}),
    ],
)
def test_an_interrupted_attempt(outcome, expected):
    found = spent(("s", 0, 0, 0, 4, 1, outcome), ("s", 0, 1, 7, 20, 2, "done"))
    assert found == approx({("s", part): seconds for part, seconds in expected.items()})


def test_the_copy_that_loses_a_race_is_put_down_to_backups():
    found = spent(("s", 0, 0, 0, 30, 0, "killed"), ("s", 0, 1, 20, 30, 0, "done"))
    assert found == approx({("s", "backups"): 25, ("s", "working"): 5})


def test_output_that_was_lost_counts_as_failed():
    rows = ("s", 0, 0, 0, 10, 0, "killed"), ("s", 0, 1, 10, 20, 0, "done")
    assert spent(*rows, lost_s=[10, None]) == approx({("s", "failed"): 10, ("s", "working"): 10})


@pytest.mark.parametrize(
    "name, policy, parts",
    [("rough-cluster", "fair", {"failed", "backups"}), ("gpu-training", "tiresias", {"preempted"})],
)
def test_the_parts_of_every_job_sum_to_its_response(name, policy, parts, command, tmp_path):
    scenario = ROOT / "datasets" / f"{name}.toml"
    command("run", scenario, "--policy", policy, "--seeds", 1, "--out", tmp_path)
    results, seen = mrsched.load(tmp_path), set()
    for record in results.jobs.itertuples():
        attempts = results.attempts[results.attempts["job"] == record.job]
        seconds = time_spent(attempts, record.submit_s)[list(PARTS)].sum()
        assert seconds.sum() == approx(record.response_s) and seconds.min() >= 0
        seen |= set(seconds.index[seconds > 0])
    assert parts <= seen


def lines_of(text):
    return [line.split() for line in text.splitlines()]


def test_the_command_explains_each_policy(command, tmp_path):
    short = job("short", stage("a", 4), stage("b", 6, after={"a": 0}))
    scenario = scenario_of(job("long", stage("s", 30)), short, policies=["fifo", "shortest"])
    mrsched.run(scenario | {"sweep": {"cluster.launch_s": [0, 1]}}, tmp_path)
    code, out, _ = command("explain", tmp_path, "short", "--where", "cluster.launch_s=1.0")
    assert code == 0 and "cluster.launch_s=1, seed=0" in out
    assert ["fifo", "a", "31.00", "1.00", "4.00", "36.00", "1.0"] in lines_of(out)
    assert ["fifo", "(all)", "31.00", "2.00", "10.00", "43.00", "-"] in lines_of(out)
    assert ["shortest", "(all)", "0.00", "2.00", "10.00", "12.00", "-"] in lines_of(out)
    code, _, error = command("explain", tmp_path, "shrot")
    assert code == 2 and "did you mean 'short'" in error


def test_many_stages_are_folded_and_a_failed_job_is_called_so(command, tmp_path):
    wide = job("wide", *(stage(f"s{n}", n) for n in range(1, 21)))
    mrsched.run(scenario_of(wide), tmp_path)
    folded = lines_of(command("explain", tmp_path, "wide")[1])
    assert ["fifo", "(9", "others)", "0.0", "0.0", "45.0", "45.0", "-"] in folded
    assert len(lines_of(command("explain", tmp_path, "wide", "--all-stages")[1])) == len(folded) + 8
    mrsched.run(scenario_of(wide, faults={"task_failure_rate": 1}), tmp_path)
    assert "Under fifo the job failed: task 0" in command("explain", tmp_path, "wide")[1]
