"""The CPU time of the GPU schedulers on two public traces."""

from typing import Any

from benchmarks.harness import Harness, least_cpu_s
from mrsched.execution.runner import run


def _cpu_s(scenario: dict[str, Any], policy: str) -> float:
    return least_cpu_s(lambda: run(scenario | {"policies": [policy]}).summary)


def traces(harness: Harness) -> None:
    itp = {"workload": {"file": str(harness.trace("itp-cluster02.csv"))}, "cluster": {"nodes": 16}}
    harness.heading("GPU jobs, with reading and the summary")
    for policy in ("fifo", "srtf", "tiresias"):
        harness.show_at_most(f"{policy}, ITP on 128 GPUs", _cpu_s(itp, policy), 1.5, "s")
    if harness.quick:
        return
    philly = {
        "workload": {"file": str(harness.trace("philly.csv"))},
        "cluster": {"nodes": 64, "restart_s": 30},
        "profiles": {"builtin": True},
        "carbon": {
            "file": str(harness.trace("four-regions-2023.csv")),
            "column": "US-CAL-CISO",
            "start": "2023-02-01",
        },
    }
    harness.show_at_most("green, Philly on 512 GPUs", _cpu_s(philly, "green"), 60, "s")
