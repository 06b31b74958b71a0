"""The immutable messages that pass between the tracker and a backend."""

from dataclasses import dataclass
from typing import NamedTuple

from mrsched.model.cluster import Allocation
from mrsched.model.workload import JobSpec, StageSpec


class Fetch(NamedTuple):
    """The data that an attempt reads from other nodes."""

    replicas: tuple[int, ...]  # the nodes that can serve its block; empty if it needs none
    block_mb: float
    outputs_mb: tuple[tuple[int, float], ...]  # its parents' output, with the node that has it


class Stream(NamedTuple):
    """The block that an attempt reads from a shared disk while it works."""

    source: int  # the node with that disk
    size_mb: float
    link_mb_s: float  # the most that idle links let through; infinite on the attempt's own node


@dataclass(frozen=True)
class Launch:
    """Tells a backend to begin an attempt. Times and the rate are what the cost model expects."""

    id: int  # by which the other messages refer to the attempt
    job: JobSpec
    stage: StageSpec
    task: int
    number: int  # how many attempts at the task came before this one
    failures: int  # how many of those failed
    allocation: Allocation
    start_s: float
    ready_s: float  # when launching and restarting end, and reading can begin
    read_s: float
    work_from_s: float
    rate: float  # seconds of work done each second
    work_s: float  # the task's true work, which policies never see
    checkpoint_s: float  # the part of it that earlier attempts did
    fetch: Fetch | None  # given only on the `shared` network
    stream: Stream | None  # given only with shared disks

    def due_s(self, work_from_s: float, rate: float, share: float = 1.0) -> float:
        """Return when that share of the task is done, if work goes on from then at that rate."""
        left_s = share * self.work_s - self.checkpoint_s
        return work_from_s + (left_s / rate if left_s > 0 else 0.0)


@dataclass(frozen=True, slots=True)
class Progress:
    """Reports when an attempt really began to work, and how fast it has gone.

    Policies see it, so it must tell only what has already happened. `work_from_s` is infinite
    while a read of unknown length goes on.
    """

    attempt: int
    work_from_s: float
    rate: float


@dataclass(frozen=True, slots=True)
class RateChanged:
    """Reports that an attempt has worked at another rate since `at_s`, which is in the past."""

    attempt: int
    at_s: float
    rate: float


@dataclass(frozen=True)
class Finished:
    attempt: int


@dataclass(frozen=True, slots=True)
class Failed:
    attempt: int
    cause: str


@dataclass(frozen=True, slots=True)
class NodeDown:
    node: int
    for_good: bool = False
    keeps_output: bool = False  # as when an idle executor is given back


@dataclass(frozen=True, slots=True)
class NodeUp:
    node: int


@dataclass(frozen=True, slots=True)
class ExecutorsWanted:
    """Reports how many executors of one size an application now asks for, in all."""

    job: str
    stage: str
    count: int


@dataclass(frozen=True, slots=True)
class ApplicationEnded:
    job: str


_OfAttempt = Progress | RateChanged | Finished | Failed
Event = _OfAttempt | NodeDown | NodeUp | ExecutorsWanted | ApplicationEnded


class Backend:
    """Runs the attempts of one run."""

    idle_limit_s: float  # how long a policy may leave waiting jobs on an idle cluster

    def launch(self, launch: Launch) -> None:
        """Begin an attempt. A slow-start attempt is launched once its parents have finished."""
        raise NotImplementedError

    def cancel(self, attempt: int) -> None:
        """Drop an attempt. Ignore one that has ended or was never launched."""
        raise NotImplementedError

    def advance(self, until_s: float) -> tuple[float, list[Event]]:
        """Pass time until an attempt ends, a node changes or `until_s` comes.

        Returns the new time and the events. The time is infinite if nothing more will happen.
        """
        raise NotImplementedError


class DriverBackend(Backend):
    """Also runs applications. An attempt of one is an executor, and finishes when given back."""

    def start_driver(self, job: JobSpec, at_s: float) -> None:
        """Begin an application, which then reports how many executors it wants."""
        raise NotImplementedError
