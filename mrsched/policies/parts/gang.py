"""What a GPU scheduler ranks: a training task, or a whole batch job."""

import math

from mrsched.scheduler.handles import Job, Running, Task
from mrsched.scheduler.policy import Packing
from mrsched.scheduler.view import View


class Gang:
    """A training task, which gets all its devices at once, or a batch job as a whole.

    A batch job is any job that is not a training job. The placement starts its tasks, and they run
    to their end. A subclass can keep its own figures in the `on_` methods.
    """

    job: Job
    task: Task
    """Set only for a training task."""
    is_batch: bool
    arrived_s: float
    requested_width: int
    min_width: int
    max_width: int
    target_width: int
    """The width that the policy would give it now, or a batch job's share. 0 holds it back."""
    width: int
    """The devices that a training task holds. It stays 0 for a batch job."""
    kind: str
    """The kind of device that it runs on, or last ran on."""
    kinds: list[str]
    """The kinds of device that it can run on, in order of preference."""
    packing: Packing = "pack"
    """How a training task's devices are chosen, unless the order has a rule for all."""

    def __init__(self, view: View, unit: Task | Job) -> None:
        self.arrived_s, self.is_batch = view.now, isinstance(unit, Job)
        self.width, self.kind = 0, ""
        capacity = view.cluster.capacity
        if isinstance(unit, Job):
            self.job, self.min_width, self.kinds = unit, 1, []
            self.requested_width = self.target_width = self.max_width = sum(capacity.values())
            return
        self.job, self.task, stage = unit.job, unit, unit.stage
        self.requested_width = self.target_width = stage.width
        self.min_width, most = stage.width_range
        usable = stage.kinds or capacity
        self.kinds = [k for k in capacity if k in usable and capacity[k] >= self.min_width]
        if len(self.kinds) > 1:
            # The first node with a kind of device stands for all that have it.
            nodes = view.cluster.nodes
            self.kinds.sort(key=lambda k: -next(n.speed[k] for n in nodes if k in n.devices))
        self.max_width = min(most, max(map(capacity.__getitem__, self.kinds)))

    def on_start(self, view: View) -> None:
        """Called after each start and resize of a training task."""

    def on_stop(self, view: View) -> None:
        """Called before each stop and resize of a training task, and after a fault."""

    def on_change(self, view: View) -> None:
        """Called after tasks of a batch job have started or ended."""

    def on_task_done(self, view: View, run: Running) -> None:
        """Called for each task of a batch job that succeeds, except the last."""

    @property
    def adjustable(self) -> bool:
        """Return whether it may be resized or capped: it has no backup and no lost input."""
        return len(self.task.running) == 1 and self.task.stage.parents_done

    @property
    def devices(self) -> int:
        """Return how many devices it holds."""
        return self.job.devices if self.is_batch else self.width

    @property
    def remaining_s(self) -> float:
        """Estimate the work that is left."""
        return (self.job if self.is_batch else self.task).remaining_s

    def reserve(self, view: View, room: dict[str, int]) -> int:
        """Take from `room` the devices that a batch job's ready tasks need, up to its share.

        `room` counts devices by kind. Return how many were taken.
        """
        short = wanted = self.target_width - self.job.devices
        for stage in self.job.ready_stages:
            tasks, width = stage.waiting * stage.parents_done, stage.width
            kinds = [kind for kind in room if kind in (stage.kinds or room)]
            for kind in sorted(kinds, key=lambda kind: -view.free(None, kind)):
                count = max(0, min(tasks, math.ceil(short / width), room[kind] // width))
                room[kind] -= count * width
                tasks, short = tasks - count, short - count * width
        return wanted - short
