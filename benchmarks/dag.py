"""The CPU time for `heft` to plan and simulate large workflows, and for `jederl` to decide."""

from functools import partial

from benchmarks.harness import Harness, MissingTraceError, load, simulate
from mrsched.execution.run import run_once
from mrsched.policies.catalog import find_policy

_TARGETS_S = {"montage-2122": 0.4, "union-5135": 1.0}


def workflows(harness: Harness) -> None:
    """Time both policies. Generated graphs stand in for WfInstances that are missing."""
    repeats = 1 if harness.quick else 3
    harness.heading("DAGs, without loading the file")
    for name, target_s in _TARGETS_S.items():
        try:
            trial = load(harness.trace(f"{name}.toml"))
        except MissingTraceError:
            tasks = int(name.split("-")[1])
            trial = load(
                {"workload": {"generator": "dag", "jobs": 1, "tasks": tasks, "servers": 10}}
            )
            cpu_s = simulate(trial, "heft", repeats).cpu_s
            harness.show(f"heft, {tasks:,} generated tasks", f"{cpu_s:.3g} s")
        else:
            harness.show_at_most(
                f"heft, {name}", simulate(trial, "heft", repeats).cpu_s, target_s, "s"
            )
    timing = simulate(load({"workload": {"generator": "dag"}}), "jederl", repeats)
    harness.show("jederl, for each task", f"{timing.task_us / 1000:.3g} ms")


def alibaba(harness: Harness) -> None:
    """Time each policy on all of Alibaba's jobs, and stop it once it has missed its target."""
    first = {"first_jobs": 50} if harness.quick else {}
    workload = {"file": str(harness.trace("selected_DAGs.csv")), **first}
    trial = load({"workload": workload, "cluster": {"nodes": 100, "devices": {"cpu": 4}}})
    facts = trial.setup.workload.facts()
    harness.heading(f"Alibaba: {facts['jobs']:,} jobs of {facts['tasks']:,} tasks, on 400 slots")
    for policy, target_s in {"heft": 300, "peft": 300, "jederl": 900}.items():
        work = partial(run_once, trial, find_policy(policy))
        harness.show_time(policy, work, target_s, target_s)
