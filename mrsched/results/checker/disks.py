"""Checks that no shared disk serves more than its rate.

The records do not say which replica a remote attempt read, nor how far an unfinished one got. So
only node-local attempts that did their whole task count here.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush, heapreplace

from mrsched.model.cluster import MB, Cluster
from mrsched.results.checker.segments import TOLERANCE_S, Schedule

_Read = tuple[float, float, float]  # its start, its end, and the disk's time that it needs


def disk_violations(cluster: Cluster, schedule: Schedule) -> Iterator[str]:
    reads: defaultdict[str, list[_Read]] = defaultdict(list)
    for stage in (stage for stages in schedule.values() for stage in stages.values()):
        sizes = stage.spec.task_bytes()
        for task, (only, *others) in stage.tasks.items():
            if not others and only.completed and only.locality == "node":
                needs_s = sizes[task] / MB / cluster.disk_mb_s
                read = only.start_s + only.overhead_s, only.finish_s, needs_s
                reads[only.parts[0].node].append(read)
    for node, own in reads.items():
        if (end_s := _first_missed_s(own)) is not None:
            yield f"the disk of node {node!r} cannot have served the reads that end by {end_s:g} s"


def _first_missed_s(reads: list[_Read]) -> float | None:
    """Return the first end that earliest-deadline-first misses. No other order could meet it."""
    now, begun = 0.0, list[tuple[float, float]]()
    for start_s, end_s, needs_s in (*sorted(reads), (math.inf, math.inf, 0.0)):
        while begun and now < start_s:
            due_s, left_s = begun[0]
            if now + left_s > start_s:
                heapreplace(begun, (due_s, left_s - (start_s - now)))
                break
            now += left_s
            heappop(begun)
            if now > due_s:
                return due_s
        now = start_s
        heappush(begun, (end_s + TOLERANCE_S, needs_s - TOLERANCE_S))
    return None
