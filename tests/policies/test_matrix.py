"""Every built-in policy on every kind of workload, through the checker and the lower bounds."""

from dataclasses import replace

import pytest

from mrsched import Order, Placement
from mrsched.backends.simulator.backend import Simulator
from mrsched.execution.run import run_once
from mrsched.inputs.loading import resolve
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.catalog import find_policy
from mrsched.results.bounds import lower_bounds
from mrsched.results.checker import violations
from tests.helpers import job, stage

GENERAL = [name for name in BUILT_IN if name != "optimal"]  # which refuses most workloads


def mapreduce(name, maps, submit_s):
    reduce = stage("reduce", 20, tasks=2, after={"map": 2e8}, slow_start=0.05)
    return job(name, stage("map", 40, tasks=maps, input_bytes=10**9), reduce, submit_s=submit_s)


WORKLOADS = {
    "mapreduce": {
        "jobs": [mapreduce("big", 20, 0), mapreduce("one", 1, 5), mapreduce("few", 4, 9)]
    },
    "dag": {"generator": "dag", "jobs": 3, "tasks": 18, "mean_gap_s": 5, "other_kind_slowdown": 3},
    # Wide and elastic, and long enough to meet the rounds and Tiresias's limits.
    "gpu": {
        "generator": "green",
        "jobs": 6,
        "over_s": 600,
        "longest_s": 2500,
        "widths": [1, 2, 4],
    },
}
WORKLOADS["mixed"] = {"mix": dict(WORKLOADS)}
CLUSTER = {
    "groups": [
        {"nodes": 2, "devices": {"cpu": 2, "gpu": 2}},
        {"devices": {"cpu": 2, "gpu": 1}, "speed": 2},
    ],
    "racks": 2,
    "restart_s": 5,
    "price_per_h": 1,
}
WEATHER = {
    "calm": {"carbon": {"synthetic": "US-CAL-CISO", "start": "2023-06-01T12:00:00Z"}},
    "heartbeats": {"cluster": CLUSTER | {"heartbeat_s": 15, "network": "shared"}},
    "faults": {
        "carbon": {"g_per_kwh": 300},
        "cluster": CLUSTER | {"max_attempts": 20, "network": "overlapped"},
        "estimate_error": 0.3,
        "faults": {
            "task_failure_rate": 0.15,
            "straggler_rate": 0.1,
            "outages": [{"node": "n0", "at_s": 12, "for_s": 300}],
        },
    },
}


def built_in(base):
    kinds = {name: resolve(f"mrsched.policies.{e.target}") for name, e in BUILT_IN.items()}
    return [name for name, kind in kinds.items() if issubclass(kind, base)]


def trial_of(workload, weather):
    tables = {"workload": WORKLOADS[workload], "cluster": CLUSTER} | WEATHER[weather]
    return Scenario(tables).trial({}, 0)


def assert_sound(trial, policy, backend=None):
    run = run_once(trial, find_policy(policy), backend)
    run = replace(run, simulated=backend is None)
    assert violations(run) == [], policy
    assert run.jobs["finish_s"].notna().all(), policy
    ideal_s = run.jobs["job"].map(lower_bounds(trial.setup).ideal_s).astype(float)
    assert (run.jobs["finish_s"] - run.jobs["submit_s"] >= ideal_s - 1e-6).all(), policy
    return run


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("weather", WEATHER)
def test_every_policy_runs_every_workload(workload, weather):
    trial = trial_of(workload, weather)
    for policy in GENERAL:
        run = assert_sound(trial, policy)
        if weather == "faults":
            assert run.attempts["outcome"].isin(["failed", "killed"]).any(), policy


@pytest.mark.parametrize("order", built_in(Order))
def test_every_order_joins_every_placement(order):
    trial = trial_of("mixed", "faults")
    for placement in built_in(Placement):
        assert_sound(trial, f"{order}+{placement}")


def named_stages(first, second, only):
    """Jobs of every shape that a policy might mistake for another by its stages' names."""
    blocks = {"input_bytes": 10**9, "tasks": 4, "replicas": [["n0"]] * 4}
    reduce = stage(second, 20, tasks=3, after={first: 9e9})
    jobs = [
        job("blocks", stage(first, 40, **blocks), reduce | {"slow_start": 0.05}),
        job("no blocks", stage(first, 40), reduce, submit_s=1),
        job("wide", stage(only, 900, width=2), submit_s=2),
        job("many", stage(only, 9, tasks=3), submit_s=3),
    ]
    return Scenario({"workload": {"jobs": jobs}, "cluster": CLUSTER}).trial({}, 0)


@pytest.mark.parametrize("policy", GENERAL)
def test_renaming_the_stages_changes_nothing(policy):
    maker = find_policy(policy)
    usual, other = named_stages("map", "reduce", "train"), named_stages("train", "map", "a")
    rows = [run_once(trial, maker).attempts.drop(columns="stage") for trial in (usual, other)]
    assert rows[0].equals(rows[1])
    assert maker.notes_for(usual.setup) == maker.notes_for(other.setup)


class LateSimulator(Simulator):
    """Like a real clock, it reports every event and every timer a little late."""

    def advance(self, until_s):
        now, events = super().advance(until_s)
        if now < float("inf"):
            now += 0.013
            while more := super().advance(now)[1]:
                events += more
        return now, events


@pytest.mark.parametrize("workload", ["mapreduce", "dag"])
def test_every_policy_copes_with_a_clock_that_is_never_on_time(workload):
    trial = trial_of(workload, "calm")
    for policy in GENERAL:
        run = assert_sound(trial, policy, LateSimulator(trial.setup))
        assert run.attempts["start_s"].min() > 0
