"""A stage's `estimate_s`."""

import pytest

from mrsched import InputError, Policy, Start
from tests.helpers import checked, job, scenario_of, stage


def told(work, **tables):
    """Return how long a policy is told that each task takes, and when the job really ends."""
    seen = []

    class Asking(Policy):
        def decide(self, view):
            for one in view.waiting_jobs:
                while match := view.nearest(one):
                    kind = next(iter(view.cluster.nodes[match.node].devices))
                    seen.append(view.run_s(match.task, match.node, kind))
                    yield Start(match.task, match.node)

    return seen, checked(scenario_of(job("j", work), **tables), Asking).jobs["finish_s"][0]


def test_policies_are_told_the_estimate_and_the_task_takes_its_work():
    assert told(stage("s", 2, tasks=2, estimate_s=[7, 1])) == ([7, 1], 4)
    disks = {"nodes": 1, "devices": {"cpu": 1}, "disk_mb_s": 100}
    assert told(stage("s", 2, estimate_s=7), cluster=disks) == ([7], 2)


def test_an_error_multiplies_the_stated_estimate():
    (plain,), _ = told(stage("s", 2), estimate_error=0.5)
    assert told(stage("s", 2, estimate_s=6), estimate_error=0.5) == ([pytest.approx(3 * plain)], 2)


def test_on_a_slower_gpu_the_estimate_grows_as_the_work_does():
    tables = {"cluster": {"nodes": 1, "devices": {"k80": 1}}}
    tables["profiles"] = {"builtin": True, "models": ["bert"]}
    (estimate_s,), finish_s = told(stage("s", 2, estimate_s=6), **tables)
    assert (estimate_s, finish_s > 5) == (pytest.approx(3 * finish_s), True)


def test_a_list_of_estimates_needs_one_for_each_task():
    with pytest.raises(InputError, match="estimate_s has 1 entries for 2 tasks"):
        told(stage("s", 2, tasks=2, estimate_s=[7]))
