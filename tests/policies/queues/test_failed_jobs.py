"""A job that fails gives up all that it held in its queue."""

import pytest

from tests.helpers import checked, job, scenario_of, stage

POLICIES = ["fair", "delay", "mdps", "capacity", "spark", "quincy", "maxweight", "fair+eft"]
LIMITS = [
    {"pools": {"default": {"max_jobs": 1}}},
    {"max_jobs": 1},
    {"user_max_jobs": {"*": 1}},
    {"pools": {"default": {"max_share": 2, "max_memory_mb": 200, "user_limit_factor": 1}}},
]


def one_task(name, submit_s=0, **settings):
    return job(name, stage("s", 10, memory_mb=100, **settings), submit_s=submit_s, user="u")


def simulate(queues, *jobs, faults):
    cluster = {"nodes": 2, "devices": {"cpu": 1}}
    scenario = scenario_of(*jobs, policies=POLICIES, cluster=cluster, queues=queues, faults=faults)
    return checked(scenario)


@pytest.mark.parametrize("queues", LIMITS)
@pytest.mark.parametrize(
    ("jobs", "end_s"),
    [
        ([one_task("a"), one_task("doomed", 1, width=2), one_task("c", 30)], 40),  # as it waits
        ([one_task("doomed", width=2), one_task("c", 1)], 15),  # as it runs
        ([one_task("doomed", 6, width=2), one_task("c", 6)], 16),  # as it arrives
    ],
)
def test_a_job_that_lost_the_nodes_it_needs(queues, jobs, end_s):
    rows = simulate(queues, *jobs, faults={"outages": [{"node": "n1", "at_s": 5}]}).jobs
    assert set(rows[rows["failure"].notna()]["job"]) == {"doomed"}
    assert list(rows.query("job == 'c'")["finish_s"]) == [end_s] * len(POLICIES)


@pytest.mark.parametrize("queues", LIMITS[:3])
def test_a_job_whose_task_fails_too_often(queues):
    results = simulate(queues, one_task("doomed"), one_task("c"), faults={"task_failure_rate": 1})
    failed_s = results.attempts.query("job == 'doomed'").groupby("policy")["finish_s"].max()
    started_s = results.jobs.query("job == 'c'").set_index("policy")["start_s"]
    assert started_s.to_dict() == failed_s.to_dict()
    assert len(failed_s) == len(POLICIES)
