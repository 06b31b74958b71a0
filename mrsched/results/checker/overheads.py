"""Checks the time that simulated attempts spend launching, restarting and reading."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from mrsched.model.cluster import MB, Cluster
from mrsched.model.workload import JobSpec
from mrsched.results.checker.segments import TOLERANCE_S, Segment, StageSchedule, link_mb_s


class _Inputs:
    """What a stage's tasks read: a block each, and a piece of each parent task's output."""

    def __init__(
        self, cluster: Cluster, stage: StageSchedule, stages: Mapping[str, StageSchedule]
    ) -> None:
        self._cluster, self._block_bytes = cluster, stage.spec.task_bytes()
        parents = [(stages[name], size) for name, size in stage.spec.after.items()]
        # Otherwise what an attempt read, and how long it waited, depend on when it ran.
        self.settled = all(
            len(parent.outputs) == parent.spec.tasks and not parent.lost_output
            for parent, _ in parents
        )
        self._sources: list[tuple[int, float, float]] = []  # the node, bytes, and when they exist
        for parent, size in parents if self.settled else ():
            outputs = sorted(parent.outputs, key=lambda output: output.finish_s)
            last_s = {output.parts[0].node: output.finish_s for output in outputs}
            piece = size / (parent.spec.tasks * stage.spec.tasks)
            for node, count in Counter(output.parts[0].node for output in outputs).items():
                self._sources.append((cluster.index_of[node], piece * count, last_s[node]))
        self.parents_end_s = max((end_s for *_, end_s in self._sources), default=0.0)
        self._by_node: dict[str, tuple[float, float]] = {}

    def block_s(self, segment: Segment) -> float:
        """Return the time to fetch the block before working. From a shared disk it streams."""
        if self._cluster.has_disks:
            return 0.0
        return self._block_bytes[segment.task] / MB / link_mb_s(self._cluster, segment)

    def shuffle(self, segment: Segment) -> tuple[float, float]:
        """Return the time to fetch the pieces in turn, and when they arrive if sent at once."""
        node = segment.parts[0].node
        if node not in self._by_node:
            here, total_s, arrival_s = self._cluster.index_of[node], 0.0, 0.0
            for source, size, end_s in self._sources:
                transfer_s = self._cluster.transfer_s(size, source, here)
                total_s, arrival_s = total_s + transfer_s, max(arrival_s, end_s + transfer_s)
            self._by_node[node] = total_s, arrival_s
        return self._by_node[node]


def overhead_violations(
    cluster: Cluster, job: JobSpec, stage: StageSchedule, stages: Mapping[str, StageSchedule]
) -> Iterator[str]:
    inputs = _Inputs(cluster, stage, stages)
    for task, segments in stage.tasks.items():
        for segment, previous, least_s, most_s in _launch_ranges(cluster, segments):
            read_s = inputs.block_s(segment) + inputs.shuffle(segment)[0]
            if cluster.network == "overlapped":
                read_s = 0.0
                data_s = max(job.submit_s + inputs.block_s(segment), inputs.shuffle(segment)[1])
                if previous is None and segment.start_s < data_s - TOLERANCE_S:
                    yield f"task {task} starts before its data arrives, at {data_s:g} s"
            if previous is None or previous.parts[0].node != segment.parts[0].node:
                least_s += read_s
            most_s = max(most_s + read_s, inputs.parents_end_s - segment.start_s)
            if not inputs.settled or (cluster.network == "shared" and read_s):
                most_s = math.inf
            if not segment.completed:  # it may have been cut short
                least_s = min(least_s, segment.finish_s - segment.start_s)
            if not least_s - TOLERANCE_S <= segment.overhead_s <= most_s + TOLERANCE_S:
                due_s = least_s if segment.overhead_s < least_s else most_s
                yield (
                    f"task {task} has {segment.overhead_s:g} s of overhead from "
                    f"{segment.start_s:g} s, not {due_s:g} s"
                )


def _launch_ranges(
    cluster: Cluster, segments: list[Segment]
) -> Iterator[tuple[Segment, Segment | None, float, float]]:
    """Yield each segment of a task with the one it continues, and bounds on launch and restart.

    They are only bounds because a move in the instant of a start leaves no record of its own.
    """
    launch_s, restart_s = cluster.launch_s, cluster.restart_s
    previous_of: dict[int, Segment] = {}  # by attempt
    checkpoint_s = math.inf  # since when the task has had saved progress for certain
    may_resume = False
    for segment in segments:
        previous = previous_of.get(segment.attempt)
        if previous is not None:
            restarts = segment.moved_from(previous) and _worked(previous)
            yield segment, previous, restart_s * restarts, launch_s + restart_s
        elif segment.attempt == 0:
            yield segment, None, launch_s, launch_s
        elif not may_resume:
            yield segment, None, launch_s, launch_s + restart_s
        else:
            least_s = restart_s if checkpoint_s <= segment.start_s else min(launch_s, restart_s)
            yield segment, None, least_s, launch_s + restart_s
        previous_of[segment.attempt] = segment
        may_resume |= segment.outcome in ("preempted", "continued")
        if segment.outcome == "preempted" and _worked(segment):
            checkpoint_s = segment.finish_s
        elif segment.outcome in ("done", "killed"):
            checkpoint_s = math.inf


def _worked(segment: Segment) -> bool:
    return segment.finish_s - segment.start_s - segment.overhead_s > TOLERANCE_S
