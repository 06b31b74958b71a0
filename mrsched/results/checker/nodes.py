"""Checks that nodes are used only while they are up, and within their devices and memory."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from mrsched.model.setup import Setup
from mrsched.results.checker.segments import TOLERANCE_S, Schedule, Segment
from mrsched.results.run import FinishedRun


class Downtime:
    """When each node is down: before it joins, and in the planned and the recorded outages."""

    def __init__(self, run: FinishedRun) -> None:
        nodes = run.setup.cluster.nodes
        outages = {node.name: [(-math.inf, node.joins_s)] for node in nodes}
        for node, from_s, until_s in sorted([*run.setup.faults.outages, *run.records.outages]):
            outages[nodes[node].name].append((from_s, until_s))
        self._from_s = {name: [one[0] for one in own] for name, own in outages.items()}
        # Outages may overlap, so keep the latest end so far.
        self._until_s = {
            name: list(accumulate((one[1] for one in own), max)) for name, own in outages.items()
        }

    def overlaps(self, node: str, start_s: float, finish_s: float) -> bool:
        last = bisect_left(self._from_s[node], finish_s - TOLERANCE_S) - 1
        return self._until_s[node][last] > start_s + TOLERANCE_S

    def ended(self, segment: Segment) -> bool:
        """Return whether one of the segment's nodes went down just as it ended."""
        at_s = segment.finish_s
        return any(
            bisect_left(self._from_s[part.node], at_s - TOLERANCE_S)
            < bisect_left(self._from_s[part.node], at_s + TOLERANCE_S)
            for part in segment.parts
        )


def node_violations(setup: Setup, schedule: Schedule, downtime: Downtime) -> Iterator[str]:
    # By node and device kind, or None for memory: when the use changes, and by how much.
    changes: dict[tuple[str, str | None], list[tuple[float, float]]] = defaultdict(list)
    for stage in (stage for stages in schedule.values() for stage in stages.values()):
        for segment in stage.segments:
            start_s, finish_s = segment.start_s, segment.finish_s
            for node, device, width, _ in segment.parts:
                if downtime.overlaps(node, start_s, finish_s):
                    yield (
                        f"job {segment.job!r}, stage {segment.stage!r}: task {segment.task} runs "
                        f"on {node} from {start_s:g} s to {finish_s:g} s, when that node is down"
                    )
                for resource, amount in ((device, width), (None, width * stage.spec.memory_mb)):
                    if amount and finish_s - start_s > TOLERANCE_S:
                        steps = (start_s, amount), (finish_s - TOLERANCE_S, -amount)
                        changes[node, resource] += steps
    nodes = {node.name: node for node in setup.cluster.nodes}
    for (name, kind), own in changes.items():
        limit = nodes[name].memory_mb if kind is None else nodes[name].devices.get(kind, 0)
        used = 0.0
        for at_s, change in sorted(own):
            used += change
            if used > limit + 1e-6:
                yield f"{name} uses {used:g} of {limit:g} {kind or 'MB'} at {at_s:g} s"
                break
