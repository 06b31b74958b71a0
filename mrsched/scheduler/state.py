"""The tracker's records of live jobs. Policies see them only through handles and the view."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from operator import attrgetter
from typing import Any

from mrsched.model.arrays import Ints, ints
from mrsched.model.carbon import Grid, Intensity
from mrsched.model.cluster import Allocation, Device
from mrsched.model.profile import RIGID, Profile
from mrsched.model.queues import Queue
from mrsched.model.replicas import Replicas
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.scheduler.devices import DeviceGroup, Devices
from mrsched.scheduler.handles import Job, Stage
from mrsched.scheduler.messages import AttemptId, Stream
from mrsched.scheduler.pending import PendingTasks
from mrsched.scheduler.status import WAITING


class Clock:
    """The current time, the grid as of that time, and whether the policy may read estimates."""

    now: float
    clairvoyant: bool
    grid: Grid | None

    def __init__(self, clairvoyant: bool, intensity: Intensity | None) -> None:
        self.now = 0.0
        self.clairvoyant = clairvoyant
        self.grid = None if intensity is None else Grid(intensity, lambda: self.now)

    def require_estimates(self) -> None:
        if not self.clairvoyant:
            raise PermissionError("it read an estimate, but declares reads_estimates = False")


class Attempt:
    """One interval of a task on constant devices at constant power.

    `work_from_s` and `rate` are what the cost model expects, until the backend reports progress.
    """

    id: AttemptId
    stage: StageState
    index: int  # of the task
    number: int  # how many attempts at the task came before it
    allocation: Allocation
    group: DeviceGroup  # that of the allocation's first part
    node: int
    is_whole: bool  # whether there is no other part
    next_copy: Attempt | None  # a backup of the same task
    place: int  # in its job's list
    width: int
    devices: Sequence[Device]  # empty unless the policy named them
    locality: int
    live: bool
    slow_start: bool  # it holds devices, but cannot work yet
    start_s: float
    ready_s: float  # when launching and restarting end, and reading can begin
    read_s: float
    work_from_s: float
    rate: float  # seconds of work done each second
    checkpoint_s: float
    ahead_s: float  # the work done beyond what the present rate would have done
    stream: Stream | None
    cap_w: float | None
    watts: Sequence[float]  # for each part of the allocation
    power_w: float  # for all
    start_g_per_kw: float  # the grid's `emitted_g_per_kw` at the start

    def begin(
        self, stage: StageState, index: int, allocation: Allocation, devices: Devices
    ) -> None:
        """Put a new attempt on its devices. This is not `__init__`, which C calls slowly."""
        self.stage, self.index, self.allocation = stage, index, allocation
        self.node, kind, self.width = allocation[0]
        self.group, self.is_whole = devices.group(self.node, kind), len(allocation) == 1
        if not self.is_whole:
            self.width = sum([part[2] for part in allocation])
        self.live, self.slow_start = True, stage.unfinished_parents > 0
        self.start_s, self.ahead_s = stage.job.clock.now, 0.0
        self.checkpoint_s = stage.checkpoint_s.get(index, 0.0) if stage.checkpoint_s else 0.0
        self.stream = self.cap_w = self.next_copy = None

    def progress_s(self, now: float) -> float:
        """Return the work done on the task so far, that of earlier attempts included."""
        if now <= self.work_from_s:
            return self.checkpoint_s
        return self.checkpoint_s + self.ahead_s + (now - self.work_from_s) * self.rate

    def change_rate(self, at_s: float, rate: float) -> None:
        if at_s > self.work_from_s:
            self.ahead_s += (at_s - self.work_from_s) * (self.rate - rate)
        self.rate = rate

    def carbon_g(self, grid: Grid) -> float:
        """Return the carbon that it has emitted so far."""
        return self.power_w / 1000 * (grid.emitted_g_per_kw - self.start_g_per_kw)


class Outputs:
    """The finished tasks of a stage whose output lies on one node, or in one rack."""

    tasks: int
    last_s: float  # when the last of them ended
    of_rack: Outputs | None

    def __init__(self, of_rack: Outputs | None) -> None:
        self.tasks, self.last_s, self.of_rack = 0, 0.0, of_rack

    def count(self, step: int) -> None:
        self.tasks += step
        if self.of_rack is not None:
            self.of_rack.tasks += step


class StageState:
    """The state of a stage. A task is an index into its lists.

    A task of a `simple` stage takes any one device, at that device's own speed and power.
    """

    __weakref__: Any
    job: JobState
    handle: Stage
    spec: StageSpec
    id: str  # this and the next three repeat the spec's, which is slower to read
    tasks: int
    width: int
    memory_mb: float
    simple: bool
    profile: Profile
    position: int  # in the job's stages
    parents: list[tuple[StageState, float]]
    children: list[tuple[StageState, float]]
    unfinished_parents: int
    runnable: bool  # whether its tasks may start
    slow_start: float

    true_work_s: list[float]
    work_s: list[float]  # the estimates
    work_by_kind: Mapping[str, float] | None
    mean_work_s: float
    sizes: list[int]
    replicas: Replicas | None

    status: bytearray
    waiting: int
    pending: PendingTasks
    running: int  # tasks
    first_copy: list[Attempt | None]  # by task, of the attempts under way
    attempts: list[int]
    failures: dict[int, int]
    checkpoint_s: dict[int, float]  # progress that preempted tasks keep

    done: int
    _done_as: Ints  # for each task, if it has children: its turn from 1, its node and its attempt
    _turns: int
    outputs_by_node: dict[int, Outputs]
    outputs_by_rack: dict[int, Outputs]
    lost: dict[int, None]  # done, but the output went down with its node

    def __init__(
        self, job: JobState, spec: StageSpec, replicas: Replicas | None, devices: Devices
    ) -> None:
        self.job, self.handle, self.spec, self.id = job, Stage(self), spec, spec.id
        self.tasks, self.width, self.memory_mb = spec.tasks, spec.width, spec.memory_mb
        self.true_work_s = spec.task_work_s()
        self.work_s = spec.task_estimates_s() or self.true_work_s
        self.work_by_kind = by_kind = spec.work_by_kind
        self.mean_work_s = sum(by_kind.values()) / len(by_kind) if by_kind else 0.0
        self.sizes, self.replicas = spec.task_bytes(), replicas
        self.profile = spec.profile or RIGID
        self.simple = self.width == 1 and not (self.memory_mb or by_kind or spec.profile)
        self.position, self.parents, self.children = 0, [], []
        self.unfinished_parents, self.slow_start = len(spec.after), spec.slow_start
        self.runnable, self.status, self.waiting = False, bytearray(self.tasks), self.tasks
        self.pending = PendingTasks(self.status, replicas, devices)
        self.running, self.first_copy, self.attempts = 0, [None] * self.tasks, [0] * self.tasks
        self.failures, self.checkpoint_s, self.lost = {}, {}, {}
        self.done = self._turns = 0
        self.outputs_by_node, self.outputs_by_rack = {}, {}

    def replicas_of(self, index: int) -> tuple[int, ...]:
        return () if self.replicas is None else self.replicas.of_task(index)

    def progress_s(self, index: int) -> float:
        """Return the work done on a task, by its furthest attempt."""
        attempt: Attempt | None = self.first_copy[index]
        if attempt is None:
            return self.checkpoint_s.get(index, 0.0)
        most_s: float = 0.0
        while attempt is not None:
            most_s = max(most_s, attempt.progress_s(self.job.clock.now))
            attempt = attempt.next_copy
        return most_s

    def copies(self, index: int) -> list[Attempt]:
        """Return a task's attempts that are under way, oldest first."""
        found = []
        attempt: Attempt | None = self.first_copy[index]
        while attempt is not None:
            found.append(attempt)
            attempt = attempt.next_copy
        return found

    def add_copy(self, attempt: Attempt) -> None:
        if self.first_copy[attempt.index] is None:
            self.first_copy[attempt.index] = attempt
            self.running += 1
        else:
            self.copies(attempt.index)[-1].next_copy = attempt

    def remove_copy(self, attempt: Attempt) -> None:
        if self.first_copy[attempt.index] is attempt:
            self.first_copy[attempt.index] = attempt.next_copy
            self.running -= attempt.next_copy is None
        else:
            copies = self.copies(attempt.index)
            copies[copies.index(attempt) - 1].next_copy = attempt.next_copy
        attempt.next_copy = None

    def take(self, index: int, status: int) -> None:
        """Mark a task as assigned or running."""
        if self.status[index] == WAITING:
            self.pending.remove(index)
            self._add_waiting(-1)
            if not self.waiting:
                self.job.ready.pop(self, None)
        self.status[index] = status

    def put_back(self, index: int) -> None:
        self.status[index] = WAITING
        self._add_waiting(1)
        self.pending.put_back(index)
        if self.runnable:
            self.job.add_ready(self)

    def _add_waiting(self, step: int) -> None:
        self.waiting += step
        if not self.unfinished_parents:
            self.job.add_demand(self, step)

    def add_unfinished_parent(self, step: int) -> None:
        if not self.unfinished_parents:
            self.job.add_demand(self, -self.waiting)
        self.unfinished_parents += step
        if not self.unfinished_parents:
            self.job.add_demand(self, self.waiting)

    def set_checkpoint(self, index: int, progress_s: float | None) -> None:
        """Set the progress that a task resumes from. With None, it begins again."""
        work_s: float = self.work_s[index]
        self.job.remaining_s += min(work_s, self.checkpoint_s.pop(index, 0.0))
        if progress_s is not None:
            self.checkpoint_s[index] = progress_s
            self.job.remaining_s -= min(work_s, progress_s)

    def update_runnable(self) -> None:
        """Decide from its parents' progress whether its tasks may start."""
        self.runnable = not self.unfinished_parents
        if not self.runnable and self.slow_start < 1:
            done: int = 0
            tasks: int = 0
            parent: StageState
            for parent, _ in self.parents:
                done, tasks = done + parent.done, tasks + parent.tasks
            self.runnable = done >= self.slow_start * tasks
        if self.runnable and self.waiting:
            self.job.add_ready(self)
        else:
            self.job.ready.pop(self, None)

    def keep_output(self, attempt: Attempt, rack: int) -> None:
        """Note where a finished task's output lies, and let the children start that now can."""
        if not self._turns:
            self._done_as = ints(3 * self.tasks)
        self._turns += 1
        self._done_as[3 * attempt.index] = self._turns
        self._done_as[3 * attempt.index + 1] = attempt.node
        self._done_as[3 * attempt.index + 2] = attempt.number
        node = attempt.allocation[0][0]
        outputs: Outputs | None = self.outputs_by_node.get(node)
        if outputs is None:
            if rack not in self.outputs_by_rack:
                self.outputs_by_rack[rack] = Outputs(None)
            outputs = self.outputs_by_node[node] = Outputs(self.outputs_by_rack[rack])
        outputs.count(1)
        outputs.last_s = self.job.clock.now
        child: StageState
        for child, _ in self.children:
            if self.done == self.tasks:
                child.add_unfinished_parent(-1)
            if not child.runnable and (not child.unfinished_parents or child.slow_start < 1):
                child.update_runnable()

    def done_on(self, node: int) -> list[int]:
        """Return the tasks whose output lies on a node, in the order in which they ended."""
        found = []
        for index in range(self.tasks if node in self.outputs_by_node else 0):
            if self._done_as[3 * index] and self._done_as[3 * index + 1] == node:
                found.append((self._done_as[3 * index], index))
        return [pair[1] for pair in sorted(found)]

    def undo(self, index: int) -> int:
        """Make a finished task wait again, because its output is gone. Returns its attempt."""
        node, self._done_as[3 * index] = self._done_as[3 * index + 1], 0
        self.outputs_by_node[node].count(-1)
        if not self.outputs_by_node[node].tasks:
            del self.outputs_by_node[node]
        was_complete = self.done == self.tasks
        self.done -= 1
        self.job.unfinished += 1
        self.job.remaining_s += self.work_s[index]
        self.put_back(index)
        for child, _ in self.children:
            if was_complete:
                child.add_unfinished_parent(1)
            child.update_runnable()
        return self._done_as[3 * index + 2]


class JobState:
    handle: Job
    spec: JobSpec
    id: str
    weight: float
    arrival: int
    clock: Clock
    live: bool
    admitted: bool
    limited_by: tuple[Queue, ...]  # its queue and those above, if they have limits
    start_s: float | None
    policy_entries: dict[tuple[int, Any], dict[Any, Any]]  # see JobDict

    stages: list[StageState]
    is_simple: bool  # whether they all are
    ready: dict[StageState, None]  # runnable stages with waiting tasks
    is_waiting: bool  # whether it had any when the index last looked
    unfinished: int
    remaining_s: float
    demand: int  # what waiting tasks with finished parents ask for
    demand_mb: float
    assigned: int  # the tasks in devices' queues
    assigned_mb: float

    _attempts: list[Attempt | None]  # oldest first, with gaps where some have ended
    _gaps: int
    devices: int
    memory_mb: float
    served_s: float  # these three are of the attempts that have ended
    energy_j: float
    carbon_g: float

    def __init__(self, spec: JobSpec, arrival: int, clock: Clock) -> None:
        self.handle, self.spec, self.id, self.weight = Job(self), spec, spec.id, spec.weight
        self.arrival, self.clock, self.live, self.admitted = arrival, clock, True, True
        self.limited_by, self.start_s, self.policy_entries = (), None, {}
        self.stages, self.ready, self.is_waiting, self._attempts = [], {}, False, []
        self.is_simple = True
        self.unfinished = self.demand = self.assigned = self.devices = self._gaps = 0
        self.remaining_s = self.demand_mb = self.assigned_mb = self.memory_mb = 0.0
        self.served_s = self.energy_j = self.carbon_g = 0.0

    def link(self, stages: list[StageState]) -> None:
        """Take the job's stages, and keep them with parents before children."""
        by_id = {stage.spec.id: stage for stage in stages}
        seen: set[str] = set()
        in_order = True
        stage: StageState
        for stage in stages:
            for name, size in stage.spec.after.items():
                stage.parents.append((by_id[name], size))
                by_id[name].children.append((stage, size))
                in_order = in_order and name in seen
            seen.add(stage.spec.id)
            self.is_simple = self.is_simple and stage.simple
            self.unfinished += stage.tasks
            self.remaining_s += sum(stage.work_s)
        if not in_order:
            graph = TopologicalSorter({name: stage.spec.after for name, stage in by_id.items()})
            stages = [by_id[name] for name in graph.static_order()]
        self.stages = stages
        for position, stage in enumerate(stages):
            stage.position = position
            stage.update_runnable()
            if not stage.parents:
                self.add_demand(stage, stage.waiting)

    def waiting_tasks(self) -> int:
        count: int = 0
        stage: StageState
        for stage in self.ready:
            count += stage.waiting
        return count

    def add_ready(self, stage: StageState) -> None:
        self.ready[stage] = None
        if len(self.ready) > 1 and self.spec.priority is not None:
            self.ready = dict.fromkeys(sorted(self.ready, key=attrgetter("position")))

    def add_demand(self, stage: StageState, tasks: int) -> None:
        self.demand += tasks * stage.width
        if stage.memory_mb:
            self.demand_mb += tasks * stage.width * stage.memory_mb

    def count_assigned(self, stage: StageState, step: int) -> None:
        self.assigned += step
        self.assigned_mb += step * stage.memory_mb

    def attempts(self) -> list[Attempt]:
        """Return those under way, oldest first."""
        return [attempt for attempt in self._attempts if attempt is not None]

    def _close_gaps(self) -> None:
        attempts = self.attempts()
        attempt: Attempt
        place: int
        for place, attempt in enumerate(attempts):
            attempt.place = place
        self._attempts, self._gaps = list(attempts), 0

    def add_attempt(self, attempt: Attempt) -> None:
        stage = attempt.stage
        stage.add_copy(attempt)
        attempt.place = len(self._attempts)
        self._attempts.append(attempt)
        self.devices += attempt.width
        if stage.memory_mb:
            self.memory_mb += attempt.width * stage.memory_mb
        if self.clock.grid is not None:
            attempt.start_g_per_kw = self.clock.grid.emitted_g_per_kw

    def remove_attempt(self, attempt: Attempt) -> None:
        stage, held_s = attempt.stage, self.clock.now - attempt.start_s
        stage.remove_copy(attempt)
        self._attempts[attempt.place] = None
        self._gaps += 1
        if 4 * self._gaps > 3 * len(self._attempts) + 16:
            self._close_gaps()
        self.devices -= attempt.width
        if stage.memory_mb:
            self.memory_mb -= attempt.width * stage.memory_mb
        self.served_s += held_s * attempt.width
        self.energy_j += held_s * attempt.power_w
        if self.clock.grid is not None:
            self.carbon_g += attempt.carbon_g(self.clock.grid)

    def close(self) -> None:
        """Mark the job as ended, and free its indexes."""
        self.live = False
        self.ready.clear()
        self.demand, self.demand_mb = 0, 0.0
        stage: StageState
        for stage in self.stages:
            stage.pending.clear()

    def forget(self) -> None:
        """Drop what was kept for the instant of its end, or only the collector would free it."""
        stage: StageState
        for stage in self.stages:
            stage.outputs_by_node.clear()
        for (_, key), entries in self.policy_entries.items():
            entries.pop(key, None)
        self.policy_entries.clear()
