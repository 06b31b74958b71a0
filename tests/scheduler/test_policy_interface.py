"""What a policy's author relies on: actions, the view, and messages for mistakes."""

import numpy as np
import pytest
from pytest import approx

from mrsched import Assign, Locality, Policy, PolicyError, Start, Stop, Wake
from tests.helpers import checked, job, scenario_of, stage

TWO_JOBS = job("long", stage("map", 10)), job("short", stage("map", 2), submit_s=4)


def policy_of(decide, **attributes):
    return type("Mine", (Policy,), {"decide": lambda _, view: decide(view), **attributes})


def shortest_first(view):
    for waiting in sorted(view.waiting_jobs, key=lambda one: one.remaining_s):
        while match := view.nearest(waiting):
            yield Start(match.task, match.node)


def first_task(view):
    return view.jobs[0].stages[0].task(0)


def test_the_policy_is_called_once_an_instant_and_the_view_follows_each_action():
    calls = []

    def decide(view):
        free = [view.free()]
        for action in shortest_first(view):
            yield action
            free.append(view.free())
        calls.append((view.now, free))

    work = job("a", stage("map", 5, tasks=2)), job("b", stage("map", 1), submit_s=5)
    checked(scenario_of(*work, cluster={"nodes": 1}), policy_of(decide))
    assert calls == [(0, [2, 1, 0]), (5, [2, 1]), (6, [2])]


@pytest.mark.parametrize(
    "keep, outcome, finish_s", [(True, "preempted", 4 + 2 + 1 + 6), (False, "killed", 4 + 2 + 10)]
)
def test_stop(keep, outcome, finish_s):
    def decide(view):
        if view.now == 4:
            yield Stop(first_task(view), keep)
        yield from shortest_first(view)

    cluster = {"nodes": 1, "devices": {"cpu": 1}, "restart_s": 1}
    attempts = checked(scenario_of(*TWO_JOBS, cluster=cluster), policy_of(decide)).attempts
    assert list(attempts["outcome"]) == [outcome, "done", "done"]
    assert attempts["finish_s"].max() == finish_s


def test_assigned_tasks_run_in_turn():
    def decide(view):
        for arrived in view.arrived:
            yield Assign(next(arrived.ready_tasks()), 0, "cpu")
            assert view.drained_s(0, "cpu") == {0: 10, 4: 12}[view.now]

    jobs = checked(scenario_of(*TWO_JOBS, cluster={"nodes": 1}), policy_of(decide)).jobs
    assert list(jobs["start_s"]) == [0, 10]


def test_estimates_err_alike_for_every_policy_and_leave_the_truth_alone():
    seen = []

    def decide(view):
        seen.extend(task.work_s for one in view.arrived for task in one.ready_tasks())
        yield from shortest_first(view)

    scenario = scenario_of(job("j", stage("map", 10, tasks=500)), estimate_error=0.3)
    for _ in range(2):
        assert checked(scenario, policy_of(decide)).summary["makespan_s"][0] == 5000
    assert seen[:500] == seen[500:]
    assert sum(seen) / 1000 == approx(10, rel=0.05)
    assert max(seen) > 15


@pytest.mark.parametrize(
    ("key", "distinct", "spread"),
    [
        ("estimate_error", 40, 0.53 / 40**0.5),
        ("stage_estimate_error", 4, 0.53 / 2),
        ("job_estimate_error", 1, 0.53),  # the root of e^(0.5²) - 1
    ],
)
def test_an_error_is_drawn_for_each_task_stage_or_job(key, distinct, spread):
    seen = []

    def decide(view):
        seen.extend([task.work_s for task in one.ready_tasks()] for one in view.arrived)
        yield from shortest_first(view)

    stages = [stage(name, 1, tasks=10) for name in "abcd"]
    jobs = [job(f"j{n}", *stages, submit_s=40 * n) for n in range(300)]
    assert set(checked(scenario_of(*jobs, **{key: 0.5}), policy_of(decide)).jobs["response_s"]) == {
        40
    }
    assert {len(set(estimates)) for estimates in seen} == {distinct}
    assert np.mean(seen) == approx(1, abs=0.08)
    assert np.mean(seen, axis=1).std() == approx(spread, rel=0.2)


def endless(view):
    while True:
        yield Start(first_task(view), 0)
        yield Stop(first_task(view))


def read_only(view):
    view.jobs[0].remaining_s = 0
    yield


@pytest.mark.parametrize(
    "decide, message",
    [
        (lambda view: iter([1 / 0]), r"at 0 s raised ZeroDivisionError.*interface.py, line \d+"),
        (read_only, "at 0 s raised AttributeError"),
        (lambda view: iter(["go"]), "illegal 'go': it is not a Start"),
        (lambda view: iter([Start(first_task(view), 7)]), "7 is not a node"),
        (lambda view: iter([Start(first_task(view), "n0")]), "'n0' is not a node"),
        (lambda view: iter([Start(view.jobs[0], 0)]), "must be a task"),
        (lambda view: iter([Start(first_task(view), 0)] * 2), "the task is running"),
        (lambda view: iter([Start(first_task(view), [(0, "gpu", 1)])]), "n0 has no 'gpu'"),
        (lambda view: iter([Start(first_task(view), [(0, "cpu", 2)])]), "2 devices.*takes 1"),
        (lambda view: iter([Stop(first_task(view))]), "the task is waiting"),
        (lambda view: iter([Wake(view.now)]), "later than now"),
        (lambda view: (Start(t, 0) for j in view.arrived for t in j.ready_tasks()), "at 4 s.*free"),
        (lambda view: iter(()), "at 4 s never schedules job 'long' and 1 more"),
        (lambda view: iter([Wake(view.now + 1e5)]), "never schedules.*idle"),
        (endless, "at 0 s is going round in circles"),
    ],
)
def test_a_faulty_policy_is_named_with_the_time_and_the_reason(decide, message):
    with pytest.raises(PolicyError, match=f"^policy 'Mine' .*{message}"):
        checked(scenario_of(*TWO_JOBS), policy_of(decide))


def test_heartbeats_do_not_keep_an_idle_policy_going():
    with pytest.raises(PolicyError, match="never schedules"):
        checked(scenario_of(*TWO_JOBS, cluster={"heartbeat_s": 3}), policy_of(lambda _: iter(())))


def test_a_start_between_heartbeats_is_illegal():
    eager = policy_of(lambda view: iter([Start(first_task(view), 0)]))
    with pytest.raises(PolicyError, match="not on offer until its heartbeat"):
        checked(scenario_of(*TWO_JOBS, cluster={"heartbeat_s": 3}), eager)


def test_a_policy_that_forgoes_estimates_gets_none():
    with pytest.raises(PolicyError, match="declares reads_estimates = False"):
        checked(scenario_of(*TWO_JOBS), policy_of(shortest_first, reads_estimates=False))


@pytest.mark.parametrize("racks", [3, 20])
def test_nearest_is_as_near_as_the_best_pick_over_all_offers(racks):
    levels = set()

    def decide(view):
        for waiting in view.waiting_jobs:
            while picks := [pick for node in view.offers() if (pick := view.pick(waiting, node))]:
                match = view.nearest(waiting)
                assert match.locality == min(pick.locality for pick in picks)
                levels.add(match.locality)
                yield Start(match.task, match.node)

    workload = {"generator": "poisson", "jobs": 30, "jobs_per_s": 5, "tasks": 4, "input_bytes": 1e8}
    cluster = {"nodes": 60, "racks": racks, "devices": {"cpu": 1}}
    checked({"workload": workload, "cluster": cluster}, policy_of(decide))
    assert levels == {Locality.NODE, Locality.RACK, Locality.REMOTE}


def test_finishing_gives_the_soonest_first_and_leaves_out_what_has_been_stopped():
    seen = []

    def decide(view):
        for task in [task for one in view.jobs for task in one.ready_tasks()]:
            yield Start(task, 0)
        if view.now == 0:
            soonest = view.finishing()
            yield Stop(view.running[3].task)
            seen.extend((run.task.index, run.finish_s) for run in soonest)

    work = job("j", stage("s", [5, 2, 5, 3], tasks=4))
    checked(scenario_of(work, cluster={"nodes": 1, "devices": {"cpu": 4}}), policy_of(decide))
    assert seen == [(1, 2), (0, 5), (2, 5)]
