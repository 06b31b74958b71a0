"""The CPU time of the GPU schedulers on two public traces."""

from functools import partial
from typing import Any

from benchmarks.harness import Harness
from mrsched.execution.runner import run

_PHILLY_TARGETS_S = {"tiresias": 10, "green": 10, "easy": 10, "gavel": 60}


def _summary(scenario: dict[str, Any], policy: str) -> object:
    return run(scenario | {"policies": [policy]}).summary


def traces(harness: Harness) -> None:
    itp = {"workload": {"file": str(harness.trace("itp-cluster02.csv"))}, "cluster": {"nodes": 16}}
    harness.heading("GPU jobs, with reading and the summary")
    for policy in ("fifo", "srtf", "tiresias"):
        harness.show_time(f"{policy}, ITP on 128 GPUs", partial(_summary, itp, policy), 1.5, 60)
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
    for policy, target_s in _PHILLY_TARGETS_S.items():
        work = partial(_summary, philly, policy)
        harness.show_time(f"{policy}, Philly on 512 GPUs", work, target_s, 300)
