"""A run's attempt records, grouped by job, stage and task for the checks."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from mrsched.model.cluster import Cluster
from mrsched.model.workload import StageSpec
from mrsched.results.run import FinishedRun

TOLERANCE_S = 1e-6


class Part(NamedTuple):
    """The devices of one kind that an attempt holds on one node."""

    node: str
    device: str
    width: int
    power_w: float


class Segment(NamedTuple):
    """An interval of an attempt on constant devices. A resize or a power cap begins a new one."""

    job: str
    stage: str
    task: int
    attempt: int
    start_s: float
    finish_s: float
    overhead_s: float
    locality: str
    outcome: str
    output_lost_s: float
    parts: tuple[Part, ...]  # the first one reads the input and keeps the output

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def completed(self) -> bool:
        """Whether it finished its task, even if the output was lost later."""
        return self.outcome == "done" or self.output_lost_s < math.inf

    def moved_from(self, other: "Segment") -> bool:
        return {part[:3] for part in self.parts} != {part[:3] for part in other.parts}


def link_mb_s(cluster: Cluster, segment: Segment) -> float:
    """Return the rate at which idle links bring the segment its block."""
    rates = {"rack": cluster.bandwidth_mb_s, "remote": cluster.cross_rack_mb_s}
    return rates.get(segment.locality, math.inf)


@dataclass
class StageSchedule:
    spec: StageSpec
    segments: list[Segment] = field(default_factory=list)  # in order of finish

    @cached_property
    def tasks(self) -> dict[int, list[Segment]]:
        tasks: dict[int, list[Segment]] = {}
        for segment in self.segments:
            tasks.setdefault(segment.task, []).append(segment)
        return tasks

    @cached_property
    def outputs(self) -> list[Segment]:
        """The segment that first completed each task."""
        return list({one.task: one for one in self.segments[::-1] if one.completed}.values())

    @cached_property
    def lost_output(self) -> bool:
        return any(segment.output_lost_s < math.inf for segment in self.segments)


Schedule = dict[str, dict[str, StageSchedule]]  # by job and stage

_SHARED = [name for name in Segment._fields if name != "parts"]  # by the rows of one segment


def read_schedule(run: FinishedRun) -> Schedule:
    schedule = {
        job.id: {stage.id: StageSchedule(stage) for stage in job.stages}
        for job in run.setup.workload.jobs
    }
    for batch in run.attempt_rows.batches():
        columns = {name: batch[name].to_numpy().tolist() for name in (*_SHARED, *Part._fields)}
        # NaN differs from itself, and would keep a segment's rows apart.
        columns["output_lost_s"] = [
            math.inf if math.isnan(at_s) else at_s for at_s in columns["output_lost_s"]
        ]
        shared = zip(*map(columns.__getitem__, _SHARED), strict=True)
        parts = map(Part, *map(columns.__getitem__, Part._fields))
        for values, rows in groupby(zip(shared, parts, strict=True), itemgetter(0)):
            segment = Segment._make((*values, tuple(part for _, part in rows)))
            schedule[segment.job][segment.stage].segments.append(segment)
    return schedule
