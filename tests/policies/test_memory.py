"""No built-in policy keeps a job, a stage or a task after the job has ended."""

import gc
from types import FunctionType, ModuleType

import pytest

from mrsched import Job, Policy, Running, Stage, Task, View
from mrsched.execution.run import run_once
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import PolicyMaker, find_policy
from mrsched.policies.mapreduce.speculation import Speculating
from tests.helpers import job, stage
from tests.policies.test_matrix import CLUSTER, GENERAL, WEATHER, mapreduce


def jobs_held(policy):
    """The jobs of all the handles that the policy can reach, other than through the view."""
    found, seen, unseen = set(), set(), [policy]
    while unseen:
        one = unseen.pop()
        if id(one) in seen or isinstance(one, View | type | ModuleType | FunctionType):
            continue
        seen.add(id(one))
        if isinstance(one, Job | Stage | Task | Running):
            one = one.task if isinstance(one, Running) else one
            found.add(one if isinstance(one, Job) else one.job)
        else:
            unseen += gc.get_referents(one)
    return found


class Watched(Policy):
    """Looks into a policy at the instant after each job's end."""

    def __init__(self, policy):
        self.policy, self.kept, self.looks, self.departed = policy, set(), 0, False

    def decide(self, view):
        yield from self.policy.decide(view)
        if self.departed:
            ended = {job for job in jobs_held(self.policy) if not job.live}
            self.kept |= {job.id for job in ended - set(view.departed)}
            self.looks += 1
        self.departed = bool(view.departed)


@pytest.fixture(scope="module")
def trial():
    # Its only kind of device goes down for good, with tasks running and waiting.
    first = stage("a", {"dsp": 50}, tasks=9, input_bytes=10**9)
    jobs = [
        mapreduce("big", 20, 0),
        mapreduce("few", 4, 9),
        job("graph", stage("a", 8), *(stage(name, 8, after={"a": 1e9}) for name in "bc")),
        job("fails", first, stage("b", 5, after={"a": 1e6}), submit_s=3),
        job("long", stage("t", 2000, width=2), submit_s=1),
        *(job(f"wide {n}", stage("t", 30 * n, width=2), submit_s=20 * n) for n in (1, 2, 3)),
        job("last", stage("t", 1), submit_s=9000),
    ]
    cluster = CLUSTER | {"groups": [*CLUSTER["groups"], {"devices": {"dsp": 1}}]}
    tables = {"workload": {"jobs": jobs}, "cluster": cluster} | WEATHER["calm"]
    tables["faults"] = {"outages": [{"node": "n3", "at_s": 70}]}
    return Scenario(tables | {"queues": {"pools": {"default": {}}}}).trial({}, 0)


def watch(policy, trial):
    watched = Watched(policy)
    run = run_once(trial, PolicyMaker("watched", (), lambda: watched))
    assert run.jobs["failure"].notna().sum() == 1
    assert watched.looks > 3
    return watched.kept


@pytest.mark.parametrize("name", GENERAL)
def test_a_policy_lets_go_of_each_job_that_ends(name, trial):
    assert watch(find_policy(name).make(), trial) == set()


def test_speculation_lets_go_of_each_job_that_ends(trial):
    assert watch(Speculating(find_policy("fifo").make(), 600), trial) == set()


def test_a_policy_that_keeps_stages_is_caught(trial):
    class Hoarding(Policy):
        def __init__(self):
            self.inner, self.stages = find_policy("fifo").make(), {}

        def decide(self, view):
            self.stages |= {job.stages[0]: None for job in view.arrived}
            return self.inner.decide(view)

    assert "few" in watch(Hoarding(), trial)
