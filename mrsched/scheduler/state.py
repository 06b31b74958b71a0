"""The tracker's books on live jobs. Policies see them only through handles and the view."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from mrsched.model.cluster import Allocation, Locality
from mrsched.model.profile import RIGID
from mrsched.model.storage import Holders
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.scheduler.devices import Devices
from mrsched.scheduler.handles import Job, Stage
from mrsched.scheduler.pending import Stacks

if TYPE_CHECKING:
    from mrsched.scheduler.device_queue import Lane

WAITING, ASSIGNED, RUNNING, DONE = range(4)


class Clock:
    """The time of the current instant, and whether the policy has forgone estimates."""

    __slots__ = ("blind", "now")

    def __init__(self, blind: bool) -> None:
        self.now = 0.0
        self.blind = blind


class Attempt:
    """One interval of a task on constant devices at constant power.

    The tracker fills in what the cost model expects. The backend corrects `work_from_s` (when
    reading and restarting end) and `rate` (work seconds done each second) to what happens.
    """

    __slots__ = (
        "allocation", "banked_s", "cap_w", "early", "index", "lane", "live", "locality",
        "number", "rate", "read_s", "ready_s", "stage", "start_s", "watts", "width", "work_from_s",
    )  # fmt: skip

    locality: Locality
    rate: float
    watts: Sequence[float]  # for each part of the allocation
    read_s: float
    ready_s: float  # when launching and restarting end, and reading can begin
    work_from_s: float

    def __init__(
        self, stage: StageState, index: int, number: int, allocation: Allocation, start_s: float
    ) -> None:
        self.stage = stage
        self.index = index
        self.number = number
        self.allocation = allocation
        self.start_s = start_s
        self.width = allocation[0][2] if len(allocation) == 1 else sum(p[2] for p in allocation)
        self.banked_s = stage.banked_s.get(index, 0.0) if stage.banked_s else 0.0
        self.early = stage.unfinished_parents > 0
        self.cap_w: float | None = None
        self.lane: Lane | None = None
        self.live = True

    def progress_s(self, now: float) -> float:
        """The work done on the task so far, earlier attempts included."""
        if now <= self.work_from_s:
            return self.banked_s
        return self.banked_s + (now - self.work_from_s) * self.rate

    def due_s(self, share: float = 1.0) -> float:
        """When that share of the task's true work is done. For backends, never for policies."""
        left_s = share * self.stage.true_work_s[self.index] - self.banked_s
        return self.work_from_s + (left_s / self.rate if left_s > 0 else 0.0)


class StageState:
    """A stage's tasks are indexes into its lists.

    A `plain` stage's task takes any one device, at that device's own speed and power.
    """

    __slots__ = (
        "__weakref__", "attempts", "banked_s", "children", "done", "done_by_node", "done_by_rack",
        "done_on", "failures", "handle", "holders", "job", "last_done_s", "lost", "mean_work_s",
        "open", "parents", "plain", "position", "profile", "running", "sizes", "spec", "stacks",
        "status", "table", "true_work_s", "unfinished_parents", "waiting", "work_s",
    )  # fmt: skip

    def __init__(
        self, job: JobState, spec: StageSpec, holders: Holders | None, devices: Devices
    ) -> None:
        self.job, self.spec, self.holders = job, spec, holders
        self.true_work_s = spec.task_work_s()
        self.work_s = self.true_work_s  # the estimates
        self.table: Mapping[str, float] | None = spec.work_by_kind
        self.mean_work_s = sum(self.table.values()) / len(self.table) if self.table else 0.0
        self.profile = spec.profile or RIGID
        self.plain = spec.width == 1 and not (spec.memory_mb or self.table or spec.profile)
        self.position = 0  # in the job's stages
        self.sizes = spec.task_bytes()
        self.parents: list[tuple[StageState, float]] = []
        self.children: list[tuple[StageState, float]] = []
        self.unfinished_parents = len(spec.after)
        self.open = False  # whether its tasks may start
        self.status = bytearray(spec.tasks)
        self.waiting = spec.tasks
        self.stacks = Stacks(self.status, holders, devices)
        self.running: dict[int, list[Attempt]] = {}
        self.attempts = [0] * spec.tasks
        self.failures: dict[int, int] = {}
        self.banked_s: dict[int, float] = {}  # progress that preempted tasks keep
        self.done = 0
        self.done_on: dict[int, tuple[int, int]] = {}  # each task's node and attempt
        self.done_by_node: dict[int, int] = {}
        self.done_by_rack: dict[int, int] = {}
        self.last_done_s: dict[int, float] = {}  # by node
        self.lost: dict[int, None] = {}  # done, but the output went down with its node
        self.handle = Stage(self)

    def take(self, index: int, status: int) -> None:
        if self.status[index] == WAITING:
            self.waiting -= 1
            if not self.waiting:
                self.job.ready.pop(self, None)
        self.status[index] = status

    def put_back(self, index: int) -> None:
        self.status[index] = WAITING
        self.waiting += 1
        self.stacks.put_back(index)
        if self.open:
            self.job.ready[self] = None

    def review(self) -> None:
        """Open or close the stage, as its parents' progress demands."""
        self.open = not self.unfinished_parents
        share = self.spec.slow_start
        if not self.open and share < 1:
            done = sum(parent.done for parent, _ in self.parents)
            self.open = done >= share * sum(parent.spec.tasks for parent, _ in self.parents)
        if self.open and self.waiting:
            self.job.ready[self] = None
        else:
            self.job.ready.pop(self, None)

    def keep_output(self, attempt: Attempt, rack: int, now: float) -> None:
        """Note where a finished task's output lies, and open the children that it lets start."""
        node = attempt.allocation[0][0]
        self.done_on[attempt.index] = (node, attempt.number)
        self.done_by_node[node] = self.done_by_node.get(node, 0) + 1
        self.done_by_rack[rack] = self.done_by_rack.get(rack, 0) + 1
        self.last_done_s[node] = now
        complete = self.done == self.spec.tasks
        for child, _ in self.children:
            if complete:
                child.unfinished_parents -= 1
            if not child.open and (not child.unfinished_parents or child.spec.slow_start < 1):
                child.review()

    def undo(self, index: int, rack_of: Sequence[int]) -> int:
        """Make a finished task wait again, because its output is gone. Returns its attempt."""
        node, number = self.done_on.pop(index)
        self.done_by_node[node] -= 1
        self.done_by_rack[rack_of[node]] -= 1
        if not self.done_by_node[node]:
            del self.done_by_node[node], self.last_done_s[node]
        was_complete = self.done == self.spec.tasks
        self.done -= 1
        self.job.unfinished += 1
        self.job.remaining_s += self.work_s[index]
        self.put_back(index)
        for child, _ in self.children:
            child.unfinished_parents += was_complete
            child.review()
        return number


class JobState:
    __slots__ = (
        "arrival", "attempts", "clock", "devices", "handle", "live", "memory_mb", "ready",
        "remaining_s", "served_s", "spec", "stages", "start_s", "unfinished",
    )  # fmt: skip

    def __init__(self, spec: JobSpec, arrival: int, clock: Clock) -> None:
        self.spec, self.arrival, self.clock = spec, arrival, clock
        self.stages: list[StageState] = []
        self.ready: dict[StageState, None] = {}  # open stages with waiting tasks
        self.attempts: dict[Attempt, None] = {}
        self.devices = 0
        self.memory_mb = 0.0
        self.served_s = 0.0  # device-seconds of the attempts that have ended
        self.remaining_s = 0.0
        self.unfinished = 0
        self.start_s: float | None = None
        self.live = True
        self.handle = Job(self)

    def link(self, stages: list[StageState]) -> None:
        """Take the job's stages, and keep them with parents before children."""
        by_id = {stage.spec.id: stage for stage in stages}
        seen: set[str] = set()
        in_order = True
        for stage in stages:
            for name, size in stage.spec.after.items():
                stage.parents.append((by_id[name], size))
                by_id[name].children.append((stage, size))
                in_order = in_order and name in seen
            seen.add(stage.spec.id)
            self.unfinished += stage.spec.tasks
            self.remaining_s += sum(stage.work_s)
        if not in_order:
            graph = TopologicalSorter({name: stage.spec.after for name, stage in by_id.items()})
            stages = [by_id[name] for name in graph.static_order()]
        self.stages = stages
        for position, stage in enumerate(stages):
            stage.position = position
            stage.review()
