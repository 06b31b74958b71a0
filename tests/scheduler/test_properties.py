"""Random workloads through the policies and the checker."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import checked_runs, job, scenario_of, stage

POLICIES = [
    "fifo",
    "fair",
    "shortest",
    "delay",
    "fifo+delay:wait_s=1",
    "mdps",
    "shortest+mdps",
    "mdps-adaptive",
    "least-loaded",
]


@st.composite
def jobs(draw, name, most_width):
    stages = []
    for place in range(draw(st.integers(1, 3))):
        parents = draw(st.sets(st.integers(0, place - 1))) if place else ()
        stages.append(
            stage(
                f"s{place}",
                draw(st.sampled_from([0, 2, 8, {"cpu": 8, "gpu": 1}])),
                tasks=draw(st.integers(1, 6)),
                width=draw(st.sampled_from([1, 1, 1, most_width])),
                input_bytes=draw(st.sampled_from([0, 100_000_000])),
                after={f"s{parent}": draw(st.sampled_from([0, 2e8])) for parent in sorted(parents)},
                slow_start=draw(st.sampled_from([1, 1, 0.05, 0])),
                memory_mb=draw(st.sampled_from([0, 0, 1000, 2000])),
            )
        )
    return job(name, *stages, submit_s=draw(st.sampled_from([0, 0, 3, 20.5])))


@st.composite
def scenarios(draw, faults=False):
    nodes = draw(st.sampled_from([1, 2, 6]))
    cluster = {
        "nodes": nodes,
        "racks": draw(st.sampled_from([1, min(2, nodes)])),
        "devices": draw(st.sampled_from([{"cpu": 1}, {"cpu": 2}, {"cpu": 2, "gpu": 1}])),
        "memory_mb": 3000,
        "heartbeat_s": draw(st.sampled_from([0, 3])),
        "network": draw(st.sampled_from(["fixed", "shared", "overlapped"])),
        "bandwidth_mb_s": 25,
        "disk_mb_s": draw(st.sampled_from([None, 20])),
        "launch_s": draw(st.sampled_from([0, 0.5])),
        "restart_s": 1,
    }
    tables = {
        "seeds": [draw(st.integers(0, 99))],
        "estimate_error": draw(st.sampled_from([0, 0.3])),
    }
    if faults:
        cluster |= {"speculation": draw(st.booleans()), "speculation_after_s": 2}
        tables["faults"] = {
            "task_failure_rate": draw(st.sampled_from([0, 0.1, 0.6])),
            "straggler_rate": 0.2,
            "node_mtbf_s": draw(st.sampled_from([150, 1000])),
            "node_repair_s": 10,
            # With no length, a node is lost for good.
            "outages": [
                {"node": f"n{node}", "at_s": draw(st.sampled_from([0, 2, 9, 21]))}
                for node in sorted(draw(st.sets(st.integers(0, nodes - 1), max_size=2)))
            ],
        }
    work = [draw(jobs(f"j{place}", min(nodes, 3))) for place in range(draw(st.integers(0, 4)))]
    return scenario_of(*work, cluster=cluster, **tables)


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios())
def test_every_job_finishes_in_a_valid_schedule(policy, scenario):
    (run,) = checked_runs(scenario | {"policies": [policy]})
    assert run.jobs["finish_s"].notna().all()


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios(faults=True))
def test_under_faults_each_job_finishes_or_is_reported_failed(policy, scenario):
    (run,) = checked_runs(scenario | {"policies": [policy]})
    assert (run.jobs["finish_s"].isna() == run.jobs["failure"].notna()).all()
