"""What the tracker keeps for policies: queues, devices, energy, timers and per-job state."""

import dataclasses

import pytest
from pytest import approx

from mrsched import Assign, PolicyError, Start, Wake
from mrsched.backends.simulator.backend import Simulator
from mrsched.model.cluster import Device
from mrsched.scheduler.job_dict import JobDict
from tests.helpers import checked, checked_runs, job, scenario_of, stage
from tests.scheduler.test_policy_interface import first_task, policy_of, shortest_first


def observed(scenario, look):
    """What `look(view)` gives after each instant's starts, by time."""
    seen = {}

    def decide(view):
        yield from shortest_first(view)
        seen[view.now] = look(view)

    checked(scenario, policy_of(decide))
    return seen


def test_a_queue_s_usage_includes_the_queues_below_it():
    work = [
        job("a", stage("s", 5, tasks=2, memory_mb=100), queue="top.x", user="ann"),
        job("b", stage("s", 7, tasks=4), queue="top.y", user="bo"),
    ]
    queues = {"pools": {"top": {"pools": {"x": {}, "y": {}}}}}
    scenario = scenario_of(*work, cluster={"nodes": 1, "devices": {"cpu": 3}}, queues=queues)

    def look(view):
        top, y = view.usage("top"), view.usage("top.y")
        return top.devices, top.memory_mb, top.jobs, dict(top.devices_by_user), y.demand

    seen = observed(scenario, look)
    assert seen[0] == (3, 200, 2, {"ann": 2, "bo": 1}, 3)
    assert seen[5] == (3, 0, 1, {"bo": 3}, 1)


def test_a_job_is_admitted_when_its_queue_has_a_place():
    work = [job(name, stage("s", 5)) for name in "abc"]
    scenario = scenario_of(*work, queues={"max_jobs": 2})
    seen = observed(scenario, lambda view: [one.id for one in view.jobs if one.admitted])
    assert seen == {0: ["a", "b"], 5: ["b", "c"], 10: ["c"], 15: []}


def test_a_job_s_energy_and_carbon():
    cluster = {"nodes": 1, "devices": {"cpu": 2}, "busy_w": 500}
    work = job("j", stage("s", [3600, 7200], tasks=2))
    scenario = scenario_of(work, cluster=cluster, carbon={"g_per_kwh": 400})

    def look(view):
        (one,) = view.jobs or view.departed
        return one.power_w, one.energy_j / 3.6e6, one.carbon_g

    seen = observed(scenario, look)
    assert list(seen.values()) == [(1000, 0, 0), approx((500, 1, 400)), approx((0, 1.5, 600))]


def test_a_task_queues_behind_a_wide_one_on_a_named_device():
    devices = [Device(0, "cpu", 0), Device(0, "cpu", 2)]

    def decide(view):
        if view.now == 0:
            wide, narrow, anywhere = (next(one.ready_tasks()) for one in view.jobs)
            yield Start(wide, devices)
            yield Assign(narrow, 0, "cpu", 2)
            assert wide.running[0].devices == tuple(devices)
            assert view.assigned(0, "cpu", 2) == [wide, narrow]
            assert view.drained_s(0, "cpu", 2) == 13
            assert view.idle_devices() == [Device(0, "cpu", 1), Device(0, "cpu", 3)]
            yield Start(anywhere, 0)
            assert view.idle_devices() == [Device(0, "cpu", 1)]

    work = job("a", stage("s", 10, width=2)), job("b", stage("s", 3)), job("c", stage("s", 1))
    cluster = {"nodes": 1, "devices": {"cpu": 4}}
    jobs = checked(scenario_of(*work, cluster=cluster), policy_of(decide)).jobs
    assert list(jobs["start_s"]) == [0, 10, 0]


@pytest.mark.parametrize(
    "on, message",
    [
        ([Device(0, "cpu", 0)], "cpu slot 0 of n0 is busy"),
        ([Device(0, "cpu", 2)], "n0 has no cpu slot 2"),
        ([Device(0, "cpu", 1)] * 2, "each only once"),
        ([Device(0, "cpu", 1), (0, "cpu", 1)], "nothing else"),
    ],
)
def test_a_start_on_the_wrong_devices_is_refused(on, message):
    def decide(view):
        yield Assign(first_task(view), 0, "cpu")
        yield Start(view.jobs[0].stages[0].task(1), on)

    with pytest.raises(PolicyError, match=message):
        checked(
            scenario_of(job("j", stage("s", 1, tasks=2)), cluster={"nodes": 1}), policy_of(decide)
        )


def test_a_repeated_wake_is_harmless(monkeypatch):
    monkeypatch.setattr("mrsched.scheduler.watchdog._FRUITLESS_ACTIONS", 100)
    calls = []

    def decide(view):
        calls.append(view.now)
        yield from shortest_first(view)
        if view.now < 50:
            yield from [Wake(view.now + 1), Wake(50)] * 30

    checked(scenario_of(job("j", stage("s", 60))), policy_of(decide))
    assert calls == [*range(51), 60]


def test_but_repeating_one_for_ever_is_stopped():
    with pytest.raises(PolicyError, match="going round in circles"):
        checked(scenario_of(job("j", stage("s", 1))), policy_of(lambda _: iter(lambda: Wake(1), 0)))


def test_a_job_dict_forgets_a_job_after_the_instant_of_its_end():
    state = JobDict()

    def look(view):
        for one in view.arrived:
            state[one] = one.id
            state.setdefault(one.stages[0], one.id)
            state.update({one.stages[0].task(0): one.id})
        return "".join(state.values())

    seen = observed(scenario_of(job("a", stage("s", 1)), job("b", stage("s", 2))), look)
    assert seen == {0: "aaabbb", 1: "aaabbb", 3: "bbb"}


def test_the_records_list_the_outages():
    outages = [{"node": "n0", "at_s": 1, "for_s": 2}, {"node": "n1", "at_s": 4}]
    scenario = scenario_of(
        job("j", stage("s", 9)), cluster={"nodes": 3}, faults={"outages": outages}
    )
    (run,) = checked_runs(scenario)
    assert run.records.outages == [(0, 1, 3), (1, 4, float("inf"))]


def test_a_backend_gets_and_gives_only_immutable_messages(monkeypatch):
    messages = []

    class Noting(Simulator):
        def launch(self, message):
            messages.append(message)
            super().launch(message)

        def advance(self, until_s):
            now, events = super().advance(until_s)
            messages.extend(events)
            return now, events

    monkeypatch.setattr("mrsched.execution.run.simulator_for", Noting)
    faults = {
        "straggler_rate": 0.5,
        "task_failure_rate": 0.2,
        "node_mtbf_s": 50,
        "node_repair_s": 1,
    }
    checked(scenario_of(job("j", stage("s", 2, tasks=40)), faults=faults))
    assert len({type(message) for message in messages}) == 6
    for message in messages:
        fields = getattr(message, "_fields", None) or [
            one.name for one in dataclasses.fields(message)
        ]
        for name in fields:
            assert type(getattr(message, name)).__module__ != "mrsched.scheduler.state"
            with pytest.raises(AttributeError):
                setattr(message, name, None)
