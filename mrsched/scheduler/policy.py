"""The interfaces that a scheduling policy implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job
from mrsched.scheduler.streams import Turns
from mrsched.scheduler.view import View

Packing = Literal["pack", "consolidate", "spread", "gaps"]
"""A rule for the nodes that a task's devices lie on. `toolkit.find_devices` describes them."""


@dataclass(frozen=True, slots=True)
class WorkloadTraits:
    """What a whole workload holds, for a policy's notes on it, or its refusal of it."""

    has_blocks: bool
    """Some task has an input block."""
    has_edges: bool
    """Some stage comes after another."""
    has_edge_data: bool
    """Some stage reads another's output."""
    has_task_outputs: bool
    """Some stage reads the output of a stage of one task, in a job that is not MapReduce."""
    has_elastic_tasks: bool
    """Some task can run at several widths."""
    has_training_jobs: bool
    """Some job has an elastic task, or is a single task with no input block."""
    has_batch_jobs: bool
    """Some job is not a training job."""
    has_carbon: bool
    """The scenario gives a carbon intensity."""
    has_later_arrivals: bool = False
    """Some job arrives after another."""
    has_slow_start: bool = False
    """Some task may start before its parents have finished."""
    has_faults: bool = False
    """Tasks or nodes can fail, or tasks can straggle."""
    has_estimate_errors: bool = False
    """The lengths that policies are told are not the true ones."""
    has_speculation: bool = False
    """Slow tasks get backups."""
    has_deadlines: bool = False
    """Some job has a deadline."""


class _Component(ABC):  # noqa: B024
    """What a policy, an order and a placement have in common."""

    reads_estimates: bool = True
    """Set it to False if no task lengths are needed. The view then refuses to give any."""

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        """Return what a reader of the results should know, such as that a rule had no effect.

        It is called after the run and on a new instance, so it cannot show a policy the future.
        """
        return ()


class Policy(_Component):
    """Makes every decision of a run. Each run gets a new instance."""

    obeys_queues: bool = False
    """Whether it keeps to the limits of the scenario's queues."""

    @abstractmethod
    def decide(self, view: View) -> Iterator[Action]:
        """Yield this instant's actions. It is called once, after all of the instant's events."""

    def unsupported(self, workload: WorkloadTraits) -> Iterable[str]:
        """Return the names of what it cannot handle in this workload. The run is then refused.

        It is called on an instance that schedules nothing.
        """
        return ()

    def notes_on_run(self) -> Iterable[str]:
        """Return what a reader should know about the run that this instance has just finished."""
        return ()


class Order(_Component):
    """The half of a policy that decides which job goes first."""

    obeys_queues: bool = False
    """Whether it keeps to the limits of the scenario's queues."""
    blocking: bool = False
    """Whether a job whose task is too big to fit yet holds back the jobs behind it."""
    packing: Packing | None = None
    """The rule for all the tasks that it starts itself. A placement's own rule replaces it."""

    @abstractmethod
    def jobs(self, view: View) -> Iterable[Job]:
        """Return the jobs that may start a task, best first. It is called after every start."""

    def prepare(self, view: View) -> Iterable[Action]:
        """Return the actions to take before the placement's turn, such as preemptions."""
        return ()

    def review(self, view: View) -> Iterable[Action]:
        """Return the actions to take after the placement's turn, such as setting a timer."""
        return ()


class Placement(_Component):
    """The half of a policy that decides where each job's tasks go."""

    packing: Packing | None = None
    """A rule that also binds an order which starts tasks itself."""

    @abstractmethod
    def place(self, view: View, order: Order) -> Iterator[Action]:
        """Yield this instant's actions, serving the jobs as `order` ranks them."""


class Composed(Policy):
    """An order joined to a placement."""

    def __init__(self, order: Order, placement: Placement) -> None:
        self.order, self.placement = order, placement
        self.reads_estimates = order.reads_estimates or placement.reads_estimates
        self.obeys_queues = order.obeys_queues
        if placement.packing:
            order.packing = placement.packing

    def decide(self, view: View) -> Iterator[Action]:
        return Turns(view, self.order, self.placement)
