"""Jobs, stages and tasks as a policy sees them: always current, and read-only."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from mrsched.model.cluster import LOCALITIES, Allocation, Device, Locality

if TYPE_CHECKING:
    from mrsched.scheduler.attempt import Attempt
    from mrsched.scheduler.state import JobState, StageState

_STATES = ("waiting", "assigned", "running", "done")


class _Handle:
    """Stands for something in the run, so a copy of it is itself."""

    __slots__ = ()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self


class Job(_Handle):
    __slots__ = ("__weakref__", "_state")
    __weakref__: Any
    _state: JobState

    def __init__(self, state: JobState) -> None:
        self._state = state

    def __repr__(self) -> str:
        return f"job {self.id!r}"

    def __hash__(self) -> int:
        return self._state.arrival  # so that a set of jobs has the same order in every run

    @property
    def id(self) -> str:
        return self._state.spec.id

    @property
    def arrival(self) -> int:
        """The job's place in the order of arrival, from 0."""
        return self._state.arrival

    @property
    def submit_s(self) -> float:
        return self._state.spec.submit_s

    @property
    def queue(self) -> str | None:
        return self._state.spec.queue

    @property
    def user(self) -> str | None:
        return self._state.spec.user

    @property
    def weight(self) -> float:
        return self._state.weight

    @property
    def priority(self) -> int:
        """Spark's FIFO serves the lowest first. It is a logged Spark job's id, and otherwise 0."""
        return self._state.spec.priority or 0

    @property
    def deadline_s(self) -> float | None:
        """When it should have ended, on the clock of `view.now`."""
        return self._state.spec.deadline_s

    @property
    def attrs(self) -> Mapping[str, Any]:
        """The user's own numbers and text."""
        return MappingProxyType(self._state.spec.attrs or {})

    @property
    def live(self) -> bool:
        """False once the job has finished or failed."""
        return self._state.live

    @property
    def admitted(self) -> bool:
        """False while a queue's or a user's limit on running jobs holds it back.

        Only a policy that obeys the queues need heed this.
        """
        return self._state.admitted

    @property
    def stages(self) -> list[Stage]:
        """Every stage, parents before children."""
        return [stage.handle for stage in self._state.stages]

    @property
    def ready_stages(self) -> list[Stage]:
        """The stages with a task that could start now."""
        return [stage.handle for stage in self._state.ready]

    def ready_tasks(self) -> Iterator[Task]:
        """Yield the waiting tasks whose parents have all finished."""
        for stage in list(self._state.ready):
            if not stage.unfinished_parents:
                yield from stage.handle.waiting_tasks()

    @property
    def waiting(self) -> int:
        """How many tasks could start now."""
        return self._state.waiting_tasks()

    @property
    def running(self) -> list[Running]:
        return running_of(self._state.attempts())

    @property
    def devices(self) -> int:
        """How many devices the job holds."""
        return self._state.devices

    @property
    def memory_mb(self) -> float:
        """How much memory the job holds."""
        return self._state.memory_mb

    @property
    def served_s(self) -> float:
        """The device-seconds that the job has held so far."""
        state = self._state
        now = state.clock.now
        return state.served_s + sum([(now - run.start_s) * run.width for run in state.attempts()])

    @property
    def power_w(self) -> float:
        """The draw of all its running tasks."""
        return sum([attempt.power_w for attempt in self._state.attempts()])

    @property
    def energy_j(self) -> float:
        """The energy that the job has used so far."""
        state = self._state
        now = state.clock.now
        return state.energy_j + sum([(now - run.start_s) * run.power_w for run in state.attempts()])

    @property
    def carbon_g(self) -> float:
        """The carbon that the job has emitted so far. It is 0 without a carbon series."""
        state = self._state
        if state.clock.grid is None:
            return 0.0
        return state.carbon_g + _carbon_g(state.attempts())

    @property
    def remaining_s(self) -> float:
        """Estimate: the work of all unfinished tasks, a running one counted as at its start."""
        self._state.clock.require_estimates()
        return self._state.remaining_s


class Stage(_Handle):
    __slots__ = ("__weakref__", "_state")
    __weakref__: Any
    _state: StageState

    def __init__(self, state: StageState) -> None:
        self._state = state

    def __repr__(self) -> str:
        return f"stage {self.id!r} of {self.job!r}"

    def __hash__(self) -> int:
        return hash((self._state.job.arrival, self._state.position))

    @property
    def id(self) -> str:
        return self._state.spec.id

    @property
    def job(self) -> Job:
        return self._state.job.handle

    @property
    def size(self) -> int:
        """How many tasks the stage has."""
        return self._state.tasks

    @property
    def waiting(self) -> int:
        return self._state.waiting

    @property
    def done(self) -> int:
        return self._state.done

    @property
    def parents_done(self) -> bool:
        return not self._state.unfinished_parents

    @property
    def parents(self) -> list[tuple[Stage, float]]:
        """Each parent, with the total bytes on the edge."""
        return [(stage.handle, size) for stage, size in self._state.parents]

    @property
    def children(self) -> list[tuple[Stage, float]]:
        return [(stage.handle, size) for stage, size in self._state.children]

    @property
    def kinds(self) -> tuple[str, ...] | None:
        """The device kinds that can run it, or None if all can."""
        table = self._state.work_by_kind
        return None if table is None else tuple(table)

    @property
    def width(self) -> int:
        """The devices that one task asks for."""
        return self._state.width

    @property
    def width_range(self) -> tuple[int, int]:
        """The least and the greatest width that a task can run at."""
        return self._state.widths()

    @property
    def memory_mb(self) -> float:
        return self._state.memory_mb

    def speedup(self, width: int) -> float:
        """Estimate: throughput at `width` over throughput at the stated width."""
        self._state.job.clock.require_estimates()
        return self._state.profile.speedup(width, self.width)

    def task(self, index: int) -> Task:
        return task_of(self._state, range(self._state.tasks)[index])

    def waiting_tasks(self) -> Iterator[Task]:
        state = self._state
        index = state.status.find(0)
        while index >= 0:
            yield task_of(state, index)
            index = state.status.find(0, index + 1)


class Task(_Handle):
    __slots__ = ("_index", "_owner", "_stage")
    _owner: Stage  # while this is held, an ended job stays whole
    _stage: StageState
    _index: int

    def __init__(self, stage: StageState, index: int) -> None:
        self._stage, self._index, self._owner = stage, index, stage.handle

    def __repr__(self) -> str:
        return f"task {self._index} of {self.stage!r}"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Task) and self._stage is other._stage and self._index == other._index
        )

    def __hash__(self) -> int:
        return hash((self._stage.job.arrival, self._stage.position, self._index))

    @property
    def index(self) -> int:
        return self._index

    @property
    def stage(self) -> Stage:
        return self._stage.handle

    @property
    def job(self) -> Job:
        return self._stage.job.handle

    @property
    def state(self) -> str:
        """`waiting` (perhaps for its parents), `assigned`, `running` or `done`."""
        return _STATES[self._stage.status[self._index]]

    @property
    def input_bytes(self) -> int:
        return self._stage.sizes[self._index]

    @property
    def replicas(self) -> tuple[int, ...]:
        """The nodes that hold its input."""
        return self._stage.replicas_of(self._index)

    @property
    def running(self) -> list[Running]:
        """Its attempts under way: one, or two with a backup."""
        return running_of(self._stage.copies(self._index))

    @property
    def progress_s(self) -> float:
        """The work done so far, in seconds at speed 1 and the stated width."""
        return self._stage.progress_s(self._index)

    @property
    def work_s(self) -> float:
        """Estimate: its whole work. A table of device kinds counts as its mean."""
        self._stage.job.clock.require_estimates()
        return self._stage.work_s[self._index]

    @property
    def remaining_s(self) -> float:
        """Estimate: the work still to do."""
        return max(0.0, self.work_s - self.progress_s)


class Running(_Handle):
    """An attempt, since its start or its latest resize or cap."""

    __slots__ = ("_attempt", "_owner")
    _owner: Stage  # as for a task
    _attempt: Attempt

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._owner = attempt, attempt.stage.handle

    @property
    def task(self) -> Task:
        return task_of(self._attempt.stage, self._attempt.index)

    @property
    def allocation(self) -> Allocation:
        return self._attempt.allocation

    @property
    def devices(self) -> tuple[Device, ...]:
        """Which devices it holds, if it was assigned or started on named ones. Otherwise empty."""
        return tuple(self._attempt.devices or ())

    @property
    def node(self) -> int:
        return self._attempt.node

    @property
    def width(self) -> int:
        return self._attempt.width

    @property
    def locality(self) -> Locality:
        return LOCALITIES[self._attempt.locality + 1]

    @property
    def start_s(self) -> float:
        return self._attempt.start_s

    @property
    def overhead_s(self) -> float:
        """The time spent so far on launching, restarting and reading."""
        attempt = self._attempt
        return max(0.0, min(attempt.work_from_s, attempt.stage.job.clock.now) - attempt.start_s)

    @property
    def gained_s(self) -> float:
        """The work done since `start_s`."""
        attempt = self._attempt
        return attempt.progress_s(attempt.stage.job.clock.now) - attempt.checkpoint_s

    @property
    def power_w(self) -> float:
        """The draw of all its devices."""
        return self._attempt.power_w

    @property
    def cap_w(self) -> float | None:
        return self._attempt.cap_w

    @property
    def finish_s(self) -> float:
        """Estimate: when it ends if left alone, at the rate seen so far or else the usual one."""
        clock = self._attempt.stage.job.clock
        clock.require_estimates()
        return self._attempt.finish_s(clock.now)


def task_of(stage: StageState, index: int) -> Task:
    task: Task = Task.__new__(Task)  # C calls `__init__` slowly
    task._stage, task._index, task._owner = stage, index, stage.handle
    return task


def running_of(attempts: list[Attempt]) -> list[Running]:
    found = []
    attempt: Attempt
    for attempt in attempts:
        run: Running = Running.__new__(Running)
        run._attempt, run._owner = attempt, attempt.stage.handle
        found.append(run)
    return found


def _carbon_g(attempts: list[Attempt]) -> float:
    attempt: Attempt
    each_g = []
    for attempt in attempts:
        each_g.append(attempt.carbon_g())
    return each_g[0] if len(each_g) == 1 else sum(each_g)


class Match(NamedTuple):
    """A task that can start on a node now."""

    task: Task
    node: int
    locality: Locality
