"""The CPU time for `heft` to plan and simulate large workflows, and for `jederl` to decide."""

from benchmarks.harness import Harness, MissingTraceError, load, simulate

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
