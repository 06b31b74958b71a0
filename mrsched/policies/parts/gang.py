"""What a GPU scheduler ranks: a training task, or a whole job of many small tasks."""

import math

from mrsched.scheduler.handles import Job, Running, Task
from mrsched.scheduler.view import View

Unit = Task | Job


def home(view: View, kind: str) -> int:
    """A node that stands for all those with this kind of device."""
    return next(place for place, node in enumerate(view.cluster.nodes) if kind in node.devices)


def is_training(job: Job) -> bool:
    """Whether it has an elastic task, or is a single task with no input block."""
    stages = job.stages
    if len(stages) == 1 and stages[0].size == 1 and not stages[0].task(0).replicas:
        return True
    return any(len(set(stage.width_range)) > 1 for stage in stages)


class Gang:
    """A training task with all its devices at once, or, if `pooled`, any other job as a whole.

    `want` is the width that the policy would give it now; 0 holds it back. `width` is what it has.
    A pooled job's `want` is its share of the slots. The placement starts its tasks, and they run
    to their end, so it has no `task` and its `width` stays 0.
    """

    def __init__(self, view: View, unit: Unit) -> None:
        self.arrived_s, self.pooled = view.now, isinstance(unit, Job)
        self.width, self.kind = 0, ""
        self.kinds: list[str] = []
        capacity = view.cluster.capacity
        if isinstance(unit, Job):
            self.job, self.least = unit, 1
            self.asked = self.want = self.most = sum(capacity.values())
            return
        self.job, self.task, stage = unit.job, unit, unit.stage
        self.asked = self.want = stage.width
        self.least, most = stage.width_range
        usable = stage.kinds or capacity
        self.kinds = [k for k in capacity if k in usable and capacity[k] >= self.least]
        if len(self.kinds) > 1:
            self.kinds.sort(key=lambda kind: -view.cluster.nodes[home(view, kind)].speed[kind])
        self.most = min(most, max(capacity[kind] for kind in self.kinds))

    def began(self, view: View) -> None:
        """Told after each start and resize."""

    def ended(self, view: View) -> None:
        """Told before each stop and resize, and after a fault."""

    def changed(self, view: View) -> None:
        """A pooled job is told after its tasks have started or ended."""

    def completed(self, view: View, run: Running) -> None:
        """A pooled job is told of each task that succeeds, but its last."""

    @property
    def alterable(self) -> bool:
        """Whether it may be resized or capped: it has no backup, and no lost input."""
        return len(self.task.running) == 1 and self.task.stage.parents_done

    @property
    def devices(self) -> int:
        return self.job.devices if self.pooled else self.width

    @property
    def remaining_s(self) -> float:
        return (self.job if self.pooled else self.task).remaining_s

    @property
    def below_share(self) -> bool:
        """Tasks that only wait for their parents must not shut those parents out."""
        job = self.job
        return job.devices < self.want or not any(r.task.stage.parents_done for r in job.running)

    def reserve(self, view: View, room: dict[str, int]) -> int:
        """Take out of `room` what a pooled job's ready tasks need, up to its share."""
        short = wanted = self.want - self.job.devices
        for stage in self.job.ready_stages:
            tasks, width = stage.waiting * stage.parents_done, stage.width
            kinds = [kind for kind in room if kind in (stage.kinds or room)]
            for kind in sorted(kinds, key=lambda kind: -view.free(None, kind)):
                count = max(0, min(tasks, math.ceil(short / width), room[kind] // width))
                room[kind] -= count * width
                tasks, short = tasks - count, short - count * width
        return wanted - short
