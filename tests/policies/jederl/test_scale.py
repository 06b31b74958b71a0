"""What keeps a learned policy quick on a long queue and on large stages."""

from unittest import mock

import pytest
from hypothesis import example, given, settings

from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.policy import JederlDdpg
from mrsched.policies.jederl.rows import StageRows
from mrsched.toolkit import DeviceList
from tests.helpers import checked_runs, job, scenario_of, stage
from tests.scheduler.test_properties import scenarios

QUEUE = {"workload": {"generator": "dag", "jobs": 8, "tasks": 24, "instances": 5, "servers": 2}}


def run_and_observations(scenario, policy):
    with mock.patch.object(Agent, "choose", autospec=True, side_effect=Agent.choose) as choose:
        (run,) = checked_runs(scenario | {"policies": [policy]})
    return run, [call.args[1] for call in choose.call_args_list]


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios(faults=True))
@example(scenario=QUEUE | {"faults": {"task_failure_rate": 0.1}})
def test_the_rows_follow_the_view(scenario):
    startable = StageRows.startable

    def compared(self, idle):
        rows = startable(self, idle)
        assert [self.stages[row] for row in rows] == self._devices.startable_stages(idle)
        waiting = {row: one.waiting for row, one in self.stages.items() if one.waiting}
        assert {row: count for row, count in enumerate(self.waiting) if count} == waiting
        return rows

    with mock.patch.object(StageRows, "startable", compared):
        checked_runs(scenario | {"policies": ["jederl"]})


class Limited(JederlDdpg):
    """It reserves nothing, so it has no reason to leave a device idle."""

    def __init__(self):
        super().__init__(most_jobs=1, tasks_per_choice=3)

    def decide(self, view):
        yield from super().decide(view)
        devices = DeviceList(view)
        assert devices.startable_stages(devices.idle()) == []


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios() | scenarios(faults=True))
@example(scenario=QUEUE)
def test_the_limits_leave_no_device_idle_that_has_work(scenario):
    checked_runs(scenario, Limited)


def test_of_a_long_queue_the_network_sees_the_smallest_jobs():
    jobs = [job(f"j{work_s}", stage("only", work_s)) for work_s in range(9, 0, -1)]
    _, seen = run_and_observations(scenario_of(*jobs), "jederl:most_jobs=6")
    assert list(seen[0].snapshot.graphs.stages.run_s) == pytest.approx([2, 1])
    assert [len(now.jobs) for now in seen[:4]] == [2, 2, 2, 6]


def test_a_job_that_the_network_does_not_see_takes_the_devices_that_are_left():
    small, large = (
        job("small", stage("a", {"cpu": 1}, tasks=2)),
        job("large", stage("b", {"gpu": 9})),
    )
    scenario = scenario_of(small, large, cluster={"nodes": 1, "devices": {"cpu": 1, "gpu": 1}})
    run, _ = run_and_observations(scenario, "jederl:most_jobs=1")
    assert list(run.jobs["finish_s"]) == [2, 9]
    assert run.policy_notes == ("tasks of jobs that the network did not see (see most_jobs): 1",)


@pytest.mark.parametrize(
    ("policy", "slots", "blocks", "choices"),
    [
        ("jederl", 100, {}, 32),
        ("jederl", 104, {}, 6),  # for 16, 8, 4, 2, 1 and 1 tasks
        ("jederl:tasks_per_choice=4", 100, {}, 10),
        ("jederl", 104, {"input_bytes": 1}, 32),
    ],
)
def test_one_choice_stands_for_several_tasks_on_a_large_cluster(policy, slots, blocks, choices):
    cluster = {"nodes": 2, "devices": {"cpu": slots // 2}}
    scenario = scenario_of(job("j", stage("only", 5, tasks=32, **blocks)), cluster=cluster)
    run, seen = run_and_observations(scenario, policy)
    assert len(seen) == choices
    assert run.jobs["finish_s"][0] == pytest.approx(5)
