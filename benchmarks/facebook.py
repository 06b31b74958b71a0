"""Tasks simulated each second on SWIM's FB-2009 day, beside bare SimPy."""

from collections.abc import Mapping

from benchmarks.harness import POLICIES, Harness, load, simulate
from mrsched.policies.mdps.model import solve

_TRACE = "FB-2009_samples_24_times_1hr_0.tsv"
_TIMES_SIMPY = {"fifo": 1.0, "fair": 1.0, "delay": 1.0, "mdps": 0.5}
_QUICK_JOBS = 400


def _measure(
    harness: Harness, nodes: int, racks: int, heartbeat_s: float, targets: Mapping[str, float]
) -> None:
    workload = {"file": str(harness.trace(_TRACE)), "format": "swim"}
    cluster = {"nodes": nodes, "racks": racks, "devices": {"cpu": 4}, "heartbeat_s": heartbeat_s}
    first = {"first_jobs": _QUICK_JOBS} if harness.quick else {}
    trial = load({"workload": workload | first, "cluster": cluster})
    simpy_rate, facts = harness.simpy_rate, trial.setup.workload.facts()
    beats = f", {heartbeat_s:g} s heartbeats" if heartbeat_s else ""
    harness.heading(
        f"FB-2009: {facts['jobs']:,} jobs of {facts['tasks']:,} maps and reduces, "
        f"on {nodes} nodes of 4 slots in {racks} racks{beats}"
    )
    rates = dict.fromkeys(POLICIES, 0.0)
    # Where there is a verdict, the best of three, like the baseline that it is judged by.
    for policy in POLICIES * (3 if targets and not harness.quick else 1):
        solve.cache_clear()  # so that each run of mdps pays for solving its models
        timing = simulate(trial, policy)
        rates[policy] = max(rates[policy], timing.tasks / timing.cpu_s)
    for policy, rate in rates.items():
        figure = f"{rate:>9,.0f} tasks/s, {rate / simpy_rate:.2f} x SimPy"
        if target := targets.get(policy):
            harness.show(policy, figure, f"{target:g} x", rate >= target * simpy_rate)
        else:
            harness.show(policy, figure)


def day(harness: Harness) -> None:
    _measure(harness, 600, 30, 0, _TIMES_SIMPY)


def day_with_heartbeats(harness: Harness) -> None:
    _measure(harness, 600, 30, 3, {})


def day_on_few_nodes(harness: Harness) -> None:
    _measure(harness, 30, 3, 0, {})
