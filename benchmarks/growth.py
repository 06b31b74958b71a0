"""How the cost of one task grows with the queue, under every built-in policy.

Jobs arrive about five times as fast as they can be served, so most of them come to queue.
"""

import math
from typing import Any

from benchmarks.harness import Harness, load, simulate
from mrsched.inputs.scenario.scenario import Trial
from mrsched.policies.builtin import BUILT_IN

_MOST_GROWTH, _STOPPED_AT = 2, 4


def _map_jobs(jobs: int) -> dict[str, Any]:
    shape = {"tasks": 10, "work_s": 10, "distribution": "uniform", "input_bytes": 2**26}
    return {
        "workload": {"generator": "poisson", "jobs": 4 * jobs, "jobs_per_s": 2, **shape},
        "cluster": {"nodes": 10, "racks": 2, "devices": {"cpu": 4}},
    }


def _dag_jobs(jobs: int) -> dict[str, Any]:
    return {"workload": {"generator": "dag", "jobs": jobs, "tasks": 20 * jobs, "mean_gap_s": 1.5}}


def _training_jobs(jobs: int) -> dict[str, Any]:
    return {
        "workload": {"generator": "green", "jobs": 8 * jobs, "load": 5, "deadline_factor": 3},
        "cluster": {"nodes": 2, "devices": {"gpu": 8}},
        "carbon": {"synthetic": "US-CAL-CISO"},
    }


_WORKLOADS = {
    "jobs of ten maps, on 40 slots": (_map_jobs, ("mapreduce", "mdps", "queues")),
    "DAGs of twenty tasks, on 5 servers": (_dag_jobs, ("dag", "jederl")),
    "training jobs, on 16 GPUs": (_training_jobs, ("gpu", "carbon")),
}


def _compare(harness: Harness, policy: str, few: Trial, many: Trial) -> None:
    small = simulate(few, policy, repeats=2)
    large = simulate(many, policy, limit_s=10 * _STOPPED_AT * small.cpu_s)
    growth = large.task_us / small.task_us
    figure = f"then {large.task_us:,.0f} us a task, {growth:.2f} x"
    if growth == math.inf:
        figure = f"us a task, then stopped at {_STOPPED_AT} x"
    met = growth <= _MOST_GROWTH
    harness.show(policy, f"{small.task_us:,.0f} {figure}", f"{_MOST_GROWTH} x", met)


def policies(harness: Harness) -> None:
    jobs = 3 if harness.quick else 25
    for what, (scenario, families) in _WORKLOADS.items():
        trials = [load(scenario(count)) for count in (jobs, 10 * jobs)]
        few, many = (len(trial.setup.workload.jobs) for trial in trials)
        harness.heading(f"{few:,} and then {many:,} {what}")
        for name, entry in BUILT_IN.items():
            if entry.target.partition(".")[0] in families:
                _compare(harness, name, *trials)
