"""The cells of the locality study: jobs of mixed sizes that arrive at random on twenty nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

NODES, TASK_S = 20, 10.0
SIZES, SHARES = [1, 4, 16, 64], [0.4, 0.3, 0.2, 0.1]
HOT_SHARES = {"even": 0.0, "hot": 0.4}
DISK_MB_S, LINK_MB_S = 100, 125


def _cell(
    jobs: int, loads: Sequence[float], at_once: int, block_mb: int, blocks: str, **cluster: Any
) -> dict[str, Any]:
    """Return a cell whose loads are shares of what nodes do that run `at_once` tasks each."""
    job_s = TASK_S * float(np.dot(SIZES, SHARES))
    return {
        "workload": {
            "generator": "poisson",
            "jobs": jobs,
            "jobs_per_s": [load * NODES * at_once / job_s for load in loads],
            "tasks": SIZES,
            "shares": SHARES,
            "work_s": TASK_S,
            "distribution": "uniform",
            "input_bytes": block_mb * 10**6,
        },
        "cluster": {"nodes": NODES, **cluster},
        "storage": {"hot_blocks": HOT_SHARES[blocks]},
    }


def slot_bound(
    jobs: int, loads: Sequence[float], read_s: float, blocks: str, heartbeat_s: float = 1
) -> dict[str, Any]:
    """Return a cell without disks, in which a remote read takes `read_s`."""
    cluster = {"devices": {"cpu": 2}, "heartbeat_s": heartbeat_s, "bandwidth_mb_s": 100 / read_s}
    return _cell(jobs, loads, 2, 100, blocks, **cluster)


def disk_bound(
    jobs: int, load: float = 0.5, slots: int = 8, served: int = 2, blocks: str = "even"
) -> dict[str, Any]:
    """Return a cell in which a disk serves `served` tasks of the mean length at full speed."""
    cluster = {
        "devices": {"cpu": slots},
        "heartbeat_s": 1,
        "network": "shared",
        "bandwidth_mb_s": LINK_MB_S,
        "disk_mb_s": DISK_MB_S,
    }
    return _cell(jobs, [load], served, round(DISK_MB_S * TASK_S / served), blocks, **cluster)
