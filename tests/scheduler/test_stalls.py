"""A run is stuck only if no work advances."""

import pytest
from pytest import approx

from mrsched import MrschedError, Policy, PolicyError, Start, Stop, Wake
from tests.helpers import checked, job, scenario_of, stage

DAY_S = 86_400


@pytest.fixture
def soon(monkeypatch):
    monkeypatch.setattr("mrsched.scheduler.watchdog._FRUITLESS_ACTIONS", 100)
    monkeypatch.setattr("mrsched.scheduler.watchdog._FRUITLESS_OUTAGES", 100)


def every(period_s, stop=None):
    """A policy that wakes regularly. With `stop`, it gives the slot to the job served least."""

    class Ticking(Policy):
        def decide(self, view):
            for run in view.running if stop else ():
                yield Stop(run.task, keep_progress=stop == "preempt")
            for waiting in sorted(view.waiting_jobs, key=lambda one: one.served_s):
                if match := view.nearest(waiting):
                    yield Start(match.task, match.node)
            yield Wake(view.now + period_s)

    return Ticking


def makespans_s(scenario, policy=None):
    return list(checked(scenario, policy).summary["makespan_s"])


@pytest.mark.parametrize(("work_s", "period_s"), [(1000, 1), (1, 1e-3)])
@pytest.mark.parametrize("stop", [None, "preempt"])
def test_a_task_outlasts_any_number_of_wakes_and_time_slices(soon, stop, work_s, period_s):
    jobs = [job(name, stage("s", work_s)) for name in "abc"]
    assert makespans_s(scenario_of(*jobs), every(period_s, stop)) == [approx(3 * work_s)]


@pytest.mark.parametrize("policy", ["green", "green-plus", "tiresias", "gavel"])
def test_long_jobs_under_rounds_all_end(soon, policy):
    jobs = [job(f"j{n}", stage("train", 2 * DAY_S)) for n in range(4)]
    cluster = {"nodes": 1, "devices": {"gpu": 2}}
    scenario = scenario_of(*jobs, policies=[policy], cluster=cluster, carbon={"synthetic": "GB"})
    finishes_s = checked(scenario).jobs["finish_s"]
    assert finishes_s.notna().all()
    assert finishes_s.max() >= 4 * DAY_S * (1 - 1e-9)


@pytest.mark.parametrize(
    ("policy", "symptom"),
    [(every(7, "kill"), "and no work advanced"), (every(1e-6), r"in 0\.0001\d* s")],
)
def test_work_that_is_thrown_away_and_spinning_are_stuck(soon, policy, symptom):
    with pytest.raises(PolicyError, match=f"going round in circles: 104 actions {symptom}"):
        checked(scenario_of(job("j", stage("s", 1000))), policy)


def far_from_its_block(*policies, heartbeat_s=1):
    groups = [{"names": ["a"], "devices": {"cpu": 1}}, {"names": ["b"], "devices": {"gpu": 1}}]
    maps = stage("map", {"gpu": 5}, input_bytes=10**8, replicas=[["a"]])
    cluster = {"heartbeat_s": heartbeat_s, "groups": groups}
    return scenario_of(job("j", maps), policies=policies, cluster=cluster)


@pytest.mark.parametrize("policy", ["spark", "delay"])
@pytest.mark.parametrize("wait_s", [60, 5000])
def test_a_wait_for_locality_may_be_of_any_length(monkeypatch, policy, wait_s):
    monkeypatch.setattr("mrsched.scheduler.watchdog._IDLE_OFFERS", 100)
    (start_s,) = checked(far_from_its_block(f"{policy}:wait_s={wait_s}")).jobs["start_s"]
    assert wait_s <= start_s <= wait_s + 2


def test_a_policy_may_count_on_heartbeats_to_end_its_wait():
    class Patient(Policy):
        def decide(self, view):
            for waiting in view.waiting_jobs if view.now >= 7200 else ():
                if match := view.nearest(waiting):
                    yield Start(match.task, match.node)

    (start_s,) = checked(far_from_its_block("fifo"), Patient).jobs["start_s"]
    assert 7200 <= start_s <= 7201


def test_tasks_that_only_wait_for_their_parents_do_not_keep_a_run_going():
    class ForgetsAMap(Policy):
        def decide(self, view):
            for waiting in view.waiting_jobs:
                for one in waiting.ready_stages:
                    task = next(one.waiting_tasks())
                    for node in view.offers() if task.index == 0 else ():
                        if view.fits(task, node):
                            yield Start(task, node)
                            break

    reduce = stage("reduce", 1, after={"map": 1}, slow_start=0.5)
    cluster = {"nodes": 4, "heartbeat_s": 3}
    scenario = scenario_of(job("j", stage("map", 1, tasks=2), reduce), cluster=cluster)
    with pytest.raises(PolicyError, match=r"never schedules job 'j'.*declined every offer"):
        checked(scenario, ForgetsAMap)


@pytest.mark.parametrize("policy", ["fifo", "tiresias"])
@pytest.mark.parametrize("heartbeat_s", [0, DAY_S / 4])
def test_a_job_waits_out_an_outage_of_any_length(policy, heartbeat_s):
    cluster = {"nodes": 2, "devices": {"gpu": 1}, "heartbeat_s": heartbeat_s}
    faults = {"outages": [{"node": "n0", "at_s": 0, "for_s": 100 * DAY_S}]}
    wide = job("j", stage("s", 10, width=2))
    (end_s,) = makespans_s(scenario_of(wide, policies=[policy], cluster=cluster, faults=faults))
    assert 100 * DAY_S + 10 <= end_s <= 100 * DAY_S + 10 + heartbeat_s


@pytest.mark.parametrize(
    ("stages", "repair_s"),
    [
        ([stage("train", 30 * DAY_S, width=64)], 600),  # one attempt in e^24 would last
        ([stage("train", 1, width=64)], 1000 * DAY_S),  # the nodes are never all up again
        ([stage("map", 10, tasks=64), stage("sum", 30 * DAY_S, width=64, after={"map": 1})], 600),
    ],
)
def test_node_failures_are_named_when_they_keep_a_job_from_ending(soon, stages, repair_s):
    scenario = scenario_of(
        job("j", *stages, submit_s=100 * DAY_S),
        cluster={"nodes": 8, "devices": {"gpu": 8}},
        faults={"node_mtbf_s": 10 * DAY_S, "node_repair_s": repair_s},
    )
    with pytest.raises(MrschedError, match=r"^node failures keep job 'j' from ending") as raised:
        checked(scenario)
    assert not isinstance(raised.value, PolicyError)


def test_any_number_of_node_failures_is_fine_while_work_advances(soon):
    cluster = {"nodes": 4, "devices": {"cpu": 1}}
    faults = {"node_mtbf_s": 10, "node_repair_s": 1}
    results = checked(
        scenario_of(job("j", stage("s", 10, tasks=400)), cluster=cluster, faults=faults)
    )
    outcomes = results.attempts["outcome"].value_counts()
    assert outcomes["done"] == 400
    assert outcomes["killed"] > 400
