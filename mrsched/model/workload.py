"""The workload: jobs as DAGs of stages. Policies never see these true figures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mrsched.errors import suggest
from mrsched.model.executors import ExecutorRules, ExecutorSize
from mrsched.model.per_block import PerBlock
from mrsched.model.profile import Profile
from mrsched.model.queues import PoolOrder

MOST_PRESET = 8  # devices, which is as far as GREEN grows a job

Attribute = bool | int | float | str


@dataclass(frozen=True, slots=True)
class StageSpec:
    """A set of tasks that do the same step of a job.

    `work_s` is one task's time at speed 1, at `width`, with its data local: one number, one for
    each task, or a table of the device kinds that can run it. `after` maps each parent stage to
    the total bytes on that edge. `failures` gives, by task, the lengths of attempts that must fail.
    """

    id: str
    work_s: float | Sequence[float] | Mapping[str, float]
    tasks: int = 1
    width: int = 1
    input_bytes: int | Sequence[int] = 0
    replicas: Sequence[Sequence[str]] | None = None
    dataset: str | None = None  # stages that name one dataset find its blocks in the same places
    after: Mapping[str, float] = field(default_factory=dict)
    slow_start: float = 1.0
    memory_mb: float = 0.0  # for each device held
    failures: Mapping[int, Sequence[float]] = field(default_factory=dict)
    profile: Profile | None = None
    kinds: Sequence[str] | None = None  # limits work that is not a table to these device kinds
    estimate_s: float | Sequence[float] | None = None  # what policies are told, in place of work_s
    gpu_types: Sequence[str] = ()  # as a trace spells them; `[profiles]` turns them into `kinds`
    one_node: bool = False  # whether a wide task's devices must all be on one node
    leaves: Literal["shuffle", "cache"] | None = None  # data that keeps an idle executor held
    loses_output: bool = False  # with its node, even if its edges carry no bytes

    @property
    def work_by_kind(self) -> Mapping[str, float] | None:
        """The work on each device kind, in proportion, or None if any kind will do."""
        work = self.work_s
        if type(work) is PerBlock or isinstance(work, (int, float, Sequence)):
            return None if self.kinds is None else dict.fromkeys(self.kinds, 1.0)
        return work

    def task_work_s(self) -> list[float]:
        """Return each task's work. A table counts as the mean over its kinds."""
        work = self.work_s
        if type(work) is PerBlock:
            return work.listed()
        if isinstance(work, (int, float)):
            return [work] * self.tasks
        if isinstance(work, Sequence):
            return list(work)
        return [sum(work.values()) / len(work)] * self.tasks

    def total_work_s(self) -> float:
        work = self.work_s
        return work * self.tasks if isinstance(work, (int, float)) else sum(self.task_work_s())

    def task_estimates_s(self) -> list[float] | None:
        """Return what policies are told of each task's work, or None if that is the truth."""
        told = self.estimate_s
        if told is None:
            return None
        return [told] * self.tasks if isinstance(told, (int, float)) else list(told)

    def task_bytes(self) -> list[int]:
        size = self.input_bytes
        if type(size) is PerBlock:
            return size.listed()
        return [size] * self.tasks if isinstance(size, int) else list(size)


def at_efficient_width(stage: StageSpec, most: int = MOST_PRESET, busy_w: float = 1.0) -> StageSpec:
    """Return a training task at the width, up to `most`, at which its work takes least energy."""
    profile, stated = stage.profile, stage.width
    if profile is None or not isinstance(stage.work_s, (int, float)):
        return stage
    least, widest = profile.widths(stated)
    width = min(
        range(least, max(least, min(widest, most)) + 1),
        key=lambda n: round(
            n * profile.draw("", n, None, busy_w)[1] / profile.speedup(n, stated), 9
        ),
    )
    speedup, told_s = profile.speedup(width, stated), stage.task_estimates_s()
    estimate_s = told_s and [each_s / speedup for each_s in told_s]
    return replace(stage, width=width, work_s=stage.work_s / speedup, estimate_s=estimate_s)


class Block(NamedTuple):
    """A byte range of a file. It owns the lines that begin inside it."""

    path: Path
    start: int
    end: int
    codec: str | None = None  # the module that decompresses the file, which is then one block


@dataclass(frozen=True, slots=True)
class Program:
    """A job's real code, which the simulator ignores.

    With `blocks`, the first stage maps them and the second reduces. Without, each stage has its
    own function.
    """

    file: Path
    arguments: Mapping[str, Any]
    blocks: Callable[[Path], Sequence[Block]] | None  # given a scratch folder, for generated input
    output: str  # relative to the result folder


@dataclass(frozen=True, slots=True)
class JobSpec:
    """A job is submitted `gap_s` after the last job in `after` ends, and not before `submit_s`.

    `priority` is Spark's job id, by which its FIFO goes. With one, the job's ready stages are
    served in the order in which they are listed.
    """

    id: str
    submit_s: float
    stages: Sequence[StageSpec]
    queue: str | None = None
    user: str | None = None
    weight: float = 1.0
    program: Program | None = None
    after: Sequence[str] = ()
    gap_s: float = 0.0
    priority: int | None = None
    application: "Application | None" = None  # if its tasks are that application's executors
    deadline_s: float | None = None
    attrs: Mapping[str, Attribute] | None = None

    @property
    def work_s(self) -> float:
        """The device-seconds of all its tasks, at speed 1 and the stated widths."""
        if self.application:
            return self.application.work_s
        return sum(stage.total_work_s() * stage.width for stage in self.stages)

    def delayed(self, delay_s: float) -> "JobSpec":
        """Return the job with its arrival and its deadline moved. No arrival is before time 0."""
        deadline_s = None if self.deadline_s is None else self.deadline_s + delay_s
        return replace(self, submit_s=max(0.0, self.submit_s + delay_s), deadline_s=deadline_s)

    def within(self, name: str, delay_s: float) -> "JobSpec":
        """Return the job as one of a named part of a workload, which begins that much later."""
        after = [f"{name}/{other}" for other in self.after]
        return replace(self.delayed(delay_s), id=f"{name}/{self.id}", after=after)


@dataclass(frozen=True)
class Workload:
    """Jobs, and what their source has to say about them.

    `skipped` counts what was left out, by cause. `notes` are the assumptions to print with a
    result. `cluster` holds `[cluster]` settings that apply where the scenario gives none.
    `lead_s` and `tail_s` are a driver's own time before time 0, and after its last job.
    """

    jobs: Sequence[JobSpec]
    skipped: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
    cluster: Mapping[str, Any] = field(default_factory=dict)
    lead_s: float = 0.0
    tail_s: float = 0.0

    @cached_property
    def has_applications(self) -> bool:
        return any(job.application for job in self.jobs)

    def facts(self) -> dict[str, Any]:
        stages = [stage for job in self.jobs for stage in job.stages]
        return {
            "skipped": sum(self.skipped.values()),
            "skipped_by_cause": dict(self.skipped),
            "jobs": len(self.jobs),
            "tasks": sum(stage.tasks for stage in stages),
            "edges": sum(len(stage.after) for stage in stages),
            "work_s": sum(sum(stage.task_work_s()) * stage.width for stage in stages),
            "input_bytes": sum(sum(stage.task_bytes()) for stage in stages),
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Application:
    """A Spark application, which runs its own jobs on the executors that a cluster grants it.

    `sizes` has the executors' sizes, by the device kind that the jobs' stages know them as.
    """

    workload: Workload
    rules: ExecutorRules
    sizes: Mapping[str, ExecutorSize]
    max_attempts: int
    pool_order: PoolOrder | None  # of the jobs in each pool; None in Spark's FIFO mode

    @property
    def work_s(self) -> float:
        """The slot-seconds of all its tasks."""
        return sum(job.work_s for job in self.workload.jobs)

    def containers(self) -> list[StageSpec]:
        """Return the stages of its job on a shared cluster: a task for each possible executor."""
        return [
            StageSpec(
                kind,
                0.0,
                self.rules.most(demand(self.workload.jobs, kind), size.slots),
                size.cores,
                memory_mb=size.memory_mb / size.cores,
                one_node=True,
            )
            for kind, size in self.sizes.items()
        ]


def demand(jobs: Sequence[JobSpec], kind: str) -> int:
    """Return the devices of a kind that all of the jobs' tasks would hold at once."""
    stages = (stage for job in jobs for stage in job.stages)
    return sum(one.tasks * one.width for one in stages if kind in (one.work_by_kind or (kind,)))


def graph_error(stages: Sequence[StageSpec] | Sequence[JobSpec]) -> str | None:
    """Return why these stages, or jobs of different names, are not a DAG, or None if they are."""
    parents: dict[str, Iterable[str]] = {}
    for stage in stages:
        if stage.id in parents:
            return f"two stages are named {stage.id!r}"
        parents[stage.id] = stage.after
    for stage in stages:
        for parent in stage.after:
            if parent not in parents:
                hint = suggest(parent, parents)
                return f"{stage.id!r} comes after the unknown {parent!r}; {hint}"
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        return "there is a cycle: " + " -> ".join(error.args[1])
    return None
