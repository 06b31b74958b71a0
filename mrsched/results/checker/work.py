"""Checks that each task did its true work, neither less nor more.

The records do not say which attempts straggled, and power does not always determine the cap. So a
task's progress is followed as a list of ranges, one for each history that the records allow.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from mrsched.model.cluster import MB
from mrsched.model.profile import RIGID, Profile
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.results.checker.nodes import Downtime
from mrsched.results.checker.segments import TOLERANCE_S, Part, Segment, StageSchedule, link_mb_s
from mrsched.results.run import FinishedRun

_Range = tuple[float, float]  # the least and the most
_Progress = list[_Range]  # shares of the task's work

_NONE: _Progress = [(0.0, 0.0)]
_MOST_RANGES = 32  # beyond this, they are replaced by one range that covers them all
_TOLERANCE_W = 1e-6


class WorkChecker:
    def __init__(self, run: FinishedRun, downtime: Downtime) -> None:
        self._cluster, self._faults, self._downtime = run.setup.cluster, run.setup.faults, downtime
        self._simulated = run.simulated
        self._nodes = {node.name: node for node in self._cluster.nodes}
        self._slowdowns = [1.0]
        if self._faults.straggler_rate:
            self._slowdowns.append(self._faults.straggler_slowdown)
        self._speeds: dict[tuple[int, int, Part], _Range | None] = {}

    def violations(self, job: JobSpec, stage: StageSchedule) -> Iterator[str]:
        if job.program and not self._simulated:
            return  # real code takes whatever time it takes
        work_s, sizes = stage.spec.task_work_s(), stage.spec.task_bytes()
        for task, segments in stage.tasks.items():
            if message := self._follow(stage.spec, work_s[task], sizes[task] / MB, segments):
                yield f"task {task} {message}"

    def _follow(
        self, stage: StageSpec, work_s: float, block_mb: float, segments: list[Segment]
    ) -> str | None:
        """Follow one task's progress through its segments, and return the first violation."""
        checkpoints = [(-math.inf, _NONE)]  # what an attempt that starts from then on resumes from
        carried: dict[int, dict[float, _Progress]] = {}  # by attempt and slowdown
        by_start = {(segment.attempt, segment.start_s): segment for segment in segments}
        for segment in segments:
            if segment.attempt in carried:
                before = carried.pop(segment.attempt)
            else:
                saved = next(one for at_s, one in reversed(checkpoints) if at_s <= segment.start_s)
                before = dict.fromkeys(self._slowdowns, saved)
            whole_s = self._whole_task_s(stage, work_s, segment)
            if whole_s is None:
                watts = sum(part.power_w for part in segment.parts)
                return f"draws {watts:g} W from {segment.start_s:g} s, which no power cap gives"
            if block_mb and self._cluster.has_disks and segment.locality != "none":
                # A stream is as slow as its disk or its link, and other readers slow it further.
                most_mb_s = min(self._cluster.disk_mb_s, link_mb_s(self._cluster, segment))
                whole_s = max(whole_s[0], block_mb / most_mb_s), math.inf
            after = {
                slowdown: _advanced(progress, segment, whole_s, slowdown)
                for slowdown, progress in before.items()
            }
            reached = _any_of(*after.values())
            if message := self._judge(stage, segment, reached):
                return message
            saved_s, saved = checkpoints[-1]
            if segment.outcome == "continued":
                if not (following := by_start.get((segment.attempt, segment.finish_s))):
                    return f"is continued at {segment.finish_s:g} s, but does not go on then"
                carried[segment.attempt] = after
                # A move is a checkpoint. One there and back within an instant leaves no record.
                saved = reached if following.moved_from(segment) else _any_of(saved, reached)
            elif segment.outcome == "preempted":
                # Of a task and its backup, the one that is ahead counts.
                saved = _further(saved, reached) if saved_s == segment.finish_s else reached
            elif segment.outcome == "failed" or self._lost_its_node(segment):
                continue  # it keeps its last checkpoint
            else:
                saved = _NONE
            checkpoints.append((segment.finish_s, saved))
        return None

    def _lost_its_node(self, segment: Segment) -> bool:
        return not segment.completed and self._downtime.ended(segment)

    def _judge(self, stage: StageSpec, segment: Segment, reached: _Progress) -> str | None:
        # An attempt that a trace says must fail runs until then, however little work it has.
        bounded = self._simulated and segment.task not in stage.failures
        if segment.completed:
            valid = any(most >= 1 and (least <= 1 or not bounded) for least, most in reached)
        else:
            valid = not bounded or any(least <= 1 for least, _ in reached)
        if not valid:
            share = min((end for both in reached for end in both), key=lambda end: abs(end - 1))
            return f"ends at {segment.finish_s:g} s having done {100 * share:.4g}% of its work"
        if segment.outcome == "failed" and bounded and not self._faults.task_failure_rate:
            return f"fails at {segment.finish_s:g} s, though the scenario has no failures"
        return None

    def _whole_task_s(self, stage: StageSpec, work_s: float, segment: Segment) -> _Range | None:
        """Return how long all of the task would take on these devices: the slowest part's time.

        Returns None if the segment's power is impossible.
        """
        profile, width = stage.profile or RIGID, segment.width
        least_s = most_s = 0.0
        for part in segment.parts:
            key = id(profile), width, part
            if key not in self._speeds:
                self._speeds[key] = self._capped_speed(profile, width, part)
            if (speed := self._speeds[key]) is None:
                return None
            if isinstance(stage.work_s, Mapping):
                work_s = stage.work_s.get(part.device, work_s)
            uncapped_s = work_s / self._nodes[part.node].speed.get(part.device, 1.0)
            uncapped_s /= profile.speedup(width, stage.width)
            least_s = max(least_s, uncapped_s / speed[1])
            most_s = max(most_s, uncapped_s / speed[0] if speed[0] else math.inf)
        scattered = self._scattering(stage, segment) if len(segment.parts) > 1 else 1.0
        return least_s * scattered, most_s * scattered

    def _scattering(self, stage: StageSpec, segment: Segment) -> float:
        """Return the slowdown of a segment that fewer racks, or else fewer nodes, could hold."""
        profile, cluster = stage.profile or RIGID, self._cluster
        across_nodes, across_racks = profile.slowdowns(
            cluster.cross_node_slowdown, cluster.cross_rack_slowdown
        )
        if across_nodes == 1 and across_racks is None:
            return 1.0
        kinds = {part.device for part in segment.parts}
        on_node, in_rack = Counter[str](), Counter[int]()
        for node in cluster.nodes:
            on_node[node.name] = count = node.most(kinds, stage.memory_mb)
            in_rack[node.rack] += count
        nodes = {part.node for part in segment.parts}
        racks = {self._nodes[name].rack for name in nodes}
        if across_racks and sum(n for _, n in in_rack.most_common(len(racks) - 1)) >= segment.width:
            return across_racks
        fewer = sum(count for _, count in on_node.most_common(len(nodes) - 1))
        return across_nodes if fewer >= segment.width else 1.0

    def _capped_speed(self, profile: Profile, width: int, part: Part) -> _Range | None:
        """Return the shares of full speed at which a device draws the recorded power."""
        if part.device not in self._cluster.kinds:
            return None
        busy_w, watts = self._cluster.kinds[part.device].busy_w, part.power_w / part.width
        # Between these caps, speed and power are both straight lines.
        caps_w = sorted(profile.caps) or [0.0, math.inf]
        *curve, uncapped = (
            profile.draw(part.device, width, cap, busy_w) for cap in (*caps_w, None)
        )
        speeds = [speed for speed, at_w in (*curve, uncapped) if abs(at_w - watts) <= _TOLERANCE_W]
        for (speed, at_w), (next_speed, next_w) in pairwise(curve):
            if min(at_w, next_w) < watts < max(at_w, next_w):
                speeds.append(speed + (next_speed - speed) * (watts - at_w) / (next_w - at_w))
        return (min(speeds), max(speeds)) if speeds else None


def _advanced(progress: _Progress, segment: Segment, whole_s: _Range, slowdown: float) -> _Progress:
    """Return the progress after a segment, widened by what rounding can explain."""
    working_s = segment.finish_s - segment.start_s - segment.overhead_s
    least = _share(working_s - TOLERANCE_S, whole_s[1] * slowdown)
    most = _share(working_s + TOLERANCE_S, whole_s[0] * slowdown)
    return [(low + least * (1 - 1e-9), high + most * (1 + 1e-9)) for low, high in progress]


def _share(working_s: float, whole_s: float) -> float:
    if working_s <= 0:
        return 0.0
    return working_s / whole_s if whole_s else math.inf


def _any_of(*alternatives: _Progress) -> _Progress:
    ranges = list({one for progress in alternatives for one in progress})
    if len(ranges) <= _MOST_RANGES:
        return ranges
    return [(min(low for low, _ in ranges), max(high for _, high in ranges))]


def _further(one: _Progress, other: _Progress) -> _Progress:
    return _any_of([(max(a, c), max(b, d)) for a, b in one for c, d in other])
