"""Tasks simulated each second on SWIM's FB-2009 day, beside bare SimPy."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.harness import POLICIES, ROOT, Harness, load, simulate
from mrsched.policies.mdps.model import solve

_TRACE = "FB-2009_samples_24_times_1hr_0.tsv"
_README = f"{ROOT}/benchmarks/readme_policy.py:ShortestFirst"
_TIMES_SIMPY = {"fifo": 10, "fair": 10, "delay": 10, "mdps": 5, _README: 3}
_RELEASE, _TIMES_RELEASE = "16c84eb", 6
_WHOLE_RUN = """
import json, sys, time, mrsched
mrsched.run({"workload": {"generator": "poisson", "jobs": 2}}).summary  # for the imports
began_s = time.process_time()
mrsched.run(json.loads(sys.argv[1])).summary
print(time.process_time() - began_s)
"""
_QUICK_JOBS = 400


def _scenario(harness: Harness, nodes: int, racks: int, heartbeat_s: float) -> dict[str, Any]:
    workload = {"file": str(harness.trace(_TRACE).resolve()), "format": "swim"}
    cluster = {"nodes": nodes, "racks": racks, "devices": {"cpu": 4}, "heartbeat_s": heartbeat_s}
    first = {"first_jobs": _QUICK_JOBS} if harness.quick else {}
    return {"workload": workload | first, "cluster": cluster}


def _measure(
    harness: Harness, nodes: int, racks: int, heartbeat_s: float, targets: Mapping[str, float]
) -> None:
    trial = load(_scenario(harness, nodes, racks, heartbeat_s))
    simpy_rate, facts = harness.simpy_rate, trial.setup.workload.facts()
    beats = f", {heartbeat_s:g} s heartbeats" if heartbeat_s else ""
    harness.heading(
        f"FB-2009: {facts['jobs']:,} jobs of {facts['tasks']:,} maps and reduces, "
        f"on {nodes} nodes of 4 slots in {racks} racks{beats}"
    )
    rates = dict.fromkeys((*POLICIES, _README), 0.0)
    # Where there is a verdict, the best of three, like the baseline that it is judged by.
    for policy in [*rates, *(() if harness.quick else [*targets] * 2)]:
        solve.cache_clear()  # so that each run of mdps pays for solving its models
        timing = simulate(trial, policy)
        rates[policy] = max(rates[policy], timing.tasks / timing.cpu_s)
    for policy, rate in rates.items():
        figure = f"{rate:>9,.0f} tasks/s, {rate / simpy_rate:.2f} x SimPy"
        name = "the README's" if policy == _README else policy
        if target := targets.get(policy):
            harness.show(name, figure, f"{target:g} x", rate >= target * simpy_rate)
        else:
            harness.show(name, figure)


def day(harness: Harness) -> None:
    _measure(harness, 600, 30, 0, _TIMES_SIMPY)


def day_with_heartbeats(harness: Harness) -> None:
    _measure(harness, 600, 30, 3, {"delay": 3})


def day_on_few_nodes(harness: Harness) -> None:
    _measure(harness, 30, 3, 0, {})


def whole_run(harness: Harness) -> None:
    """Time all of `mrsched.run`, here and in the first release, which needs the git history."""
    command = [sys.executable, "-c", _WHOLE_RUN, json.dumps(_scenario(harness, 600, 30, 0))]
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        turns = [
            [float(subprocess.check_output(command, cwd=code)) for code in (ROOT, Path(release))]
            for _ in range(1 if harness.quick else 2)
        ]
    now_s, then_s = map(min, zip(*turns, strict=True))
    harness.heading("FB-2009 under fifo: all of mrsched.run, with reading and the summary")
    figure = f"{now_s:.3g} s against {then_s:.3g} s, {then_s / now_s:.1f} x"
    met = then_s >= _TIMES_RELEASE * now_s
    harness.show("against the first release", figure, f"{_TIMES_RELEASE} x", met)
