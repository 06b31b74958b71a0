"""The tracker's records of live jobs. Policies see them only through handles and the view."""

from __future__ import annotations

from collections.abc import Mapping
from graphlib import TopologicalSorter
from operator import attrgetter
from typing import Any
from weakref import ref

from mrsched.model.profile import RIGID, Profile
from mrsched.model.queues import Queue
from mrsched.model.replicas import Replicas
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.clock import Clock
from mrsched.scheduler.devices import Devices
from mrsched.scheduler.handles import Job, Stage
from mrsched.scheduler.outputs import OutputMap
from mrsched.scheduler.pending import PendingTasks
from mrsched.scheduler.status import WAITING

_GONE: Any = None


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
    _widths: tuple[int, int] | None = None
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
    outputs: OutputMap
    _has_early_child: bool  # whether one may yet become runnable before this stage has finished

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
        self.failures, self.checkpoint_s, self._has_early_child = {}, {}, False
        self.done, self.outputs = 0, OutputMap(self.tasks, devices)

    def widths(self) -> tuple[int, int]:
        """Return the least and the greatest width that a task can run at."""
        if self._widths is None:
            self._widths = self.profile.widths(self.width)
        return self._widths

    def replicas_of(self, index: int) -> tuple[int, ...]:
        return () if self.replicas is None else self.replicas.of_task(index)

    def progress_s(self, index: int) -> float:
        """Return the work done on a task, by its furthest attempt."""
        attempt: Attempt | None = self.first_copy[index] if self.running else None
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
        attempt: Attempt | None = self.first_copy[index] if self.running else None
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
        has_waited: bool = self.status[index] == WAITING
        self.status[index] = status
        if has_waited:
            self.pending.remove(index)
            self._add_waiting(-1)
            if not self.waiting:
                self.job.remove_ready(self)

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
                parent._has_early_child = True
                done, tasks = done + parent.done, tasks + parent.tasks
            self.runnable = done >= self.slow_start * tasks
        if self.runnable and self.waiting:
            self.job.add_ready(self)
        else:
            self.job.remove_ready(self)

    def keep_output(self, attempt: Attempt) -> None:
        """Note where a finished task's output lies, and let the children start that now can."""
        self.outputs.add(attempt.index, attempt.number, attempt.node, self.job.clock.now)
        if self.done < self.tasks and not self._has_early_child:
            return
        self._has_early_child = False  # until a child that must still wait sets it again
        child: StageState
        for child, _ in self.children:
            if self.done == self.tasks:
                child.add_unfinished_parent(-1)
            if not child.runnable and (not child.unfinished_parents or child.slow_start < 1):
                child.update_runnable()

    def undo(self, index: int) -> int:
        """Make a finished task wait again, because its output is gone. Returns its attempt."""
        was_complete = self.done == self.tasks
        self.done -= 1
        self.job.unfinished += 1
        self.job.remaining_s += self.work_s[index]
        self.put_back(index)
        for child, _ in self.children:
            if was_complete:
                child.add_unfinished_parent(1)
            child.update_runnable()
        return self.outputs.remove(index)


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
    has_slow_start: bool
    ready: dict[StageState, None]  # runnable stages with waiting tasks
    first_ready: StageState | None
    is_waiting: bool  # whether it had any when the index last looked
    unfinished: int
    remaining_s: float
    demand: int  # what waiting tasks with finished parents ask for
    demand_mb: float
    assigned: int  # the tasks in devices' queues
    assigned_mb: float

    _newest: Attempt | None  # of the attempts under way, which form a linked list
    devices: int
    memory_mb: float
    served_s: float  # these three are of the attempts that have ended
    energy_j: float
    carbon_g: float

    def __init__(self, spec: JobSpec, arrival: int, clock: Clock) -> None:
        self.handle, self.spec, self.id, self.weight = Job(self), spec, spec.id, spec.weight
        self.arrival, self.clock, self.live, self.admitted = arrival, clock, True, True
        self.limited_by, self.start_s, self.policy_entries = (), None, {}
        self.stages, self.ready, self.is_waiting, self._newest = [], {}, False, None
        self.is_simple, self.has_slow_start, self.first_ready = True, False, None
        self.unfinished = self.demand = self.assigned = self.devices = 0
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
            self.has_slow_start = self.has_slow_start or stage.slow_start < 1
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
            self.first_ready = None
        if self.first_ready is None:
            self._find_first_ready()

    def remove_ready(self, stage: StageState) -> None:
        self.ready.pop(stage, None)
        if stage is self.first_ready:
            self._find_first_ready()

    def _find_first_ready(self) -> None:
        self.first_ready = next(iter(self.ready), None)

    def add_demand(self, stage: StageState, tasks: int) -> None:
        self.demand += tasks * stage.width
        if stage.memory_mb:
            self.demand_mb += tasks * stage.width * stage.memory_mb

    def count_assigned(self, stage: StageState, step: int) -> None:
        self.assigned += step
        self.assigned_mb += step * stage.memory_mb

    def attempts(self) -> list[Attempt]:
        """Return those under way, oldest first."""
        found = []
        attempt: Attempt | None = self._newest
        while attempt is not None:
            found.append(attempt)
            attempt = attempt.older
        found.reverse()
        return found

    def add_attempt(self, attempt: Attempt) -> None:
        stage = attempt.stage
        stage.add_copy(attempt)
        attempt.older = self._newest
        if self._newest is not None:
            self._newest.newer = attempt
        self._newest = attempt
        self.devices += attempt.width
        if stage.memory_mb:
            self.memory_mb += attempt.width * stage.memory_mb
        if self.clock.grid is not None:
            attempt.start_g_per_kw = self.clock.emitted_g_per_kw()

    def remove_attempt(self, attempt: Attempt) -> None:
        stage, held_s = attempt.stage, self.clock.now - attempt.start_s
        stage.remove_copy(attempt)
        if attempt.older is not None:
            attempt.older.newer = attempt.newer
        if attempt.newer is not None:
            attempt.newer.older = attempt.older
        else:
            self._newest = attempt.older
        attempt.older = attempt.newer = None
        self.devices -= attempt.width
        if stage.memory_mb:
            self.memory_mb -= attempt.width * stage.memory_mb
        self.served_s += held_s * attempt.width
        self.energy_j += held_s * attempt.power_w
        if self.clock.grid is not None:
            self.carbon_g += attempt.carbon_g()

    def close(self) -> None:
        """Mark the job as ended, and free its indexes."""
        self.live = False
        self.ready.clear()
        self.first_ready = None
        self.demand, self.demand_mb = 0, 0.0
        stage: StageState
        for stage in self.stages:
            stage.pending.clear()

    def forget(self) -> None:
        """Drop what was kept for the instant of its end, or only the collector would free it."""
        stage: StageState
        for stage in self.stages:
            stage.outputs.clear()
            stage.attempts.clear()
            stage.first_copy.clear()
        for (_, key), entries in self.policy_entries.items():
            entries.pop(key, None)
        self.policy_entries.clear()

    def unlink(self) -> None:
        """Undo the cycles of an ended job, unless a policy still holds a handle to part of it.

        That frees it at once, which is several times as quick as leaving it to the collector.
        """
        stage: StageState
        job_handle, stage_handles = ref(self.handle), []
        self.handle = _GONE
        is_held: bool = job_handle() is not None
        for stage in self.stages:
            stage_handles.append(handle := ref(stage.handle))
            stage.handle = _GONE
            is_held = is_held or handle() is not None
        if is_held:
            self.handle = job_handle() or Job(self)
            for stage, handle in zip(self.stages, stage_handles, strict=True):
                stage.handle = handle() or Stage(stage)
            return
        for stage in self.stages:
            stage.parents.clear()
            stage.children.clear()
        self.stages.clear()
