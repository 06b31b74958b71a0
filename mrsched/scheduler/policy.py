"""The interfaces that a scheduling policy implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from mrsched.scheduler.actions import Action
from mrsched.scheduler.handles import Job
from mrsched.scheduler.view import View


class Policy(ABC):
    """Makes every decision of a run. Each run gets a new instance.

    Set `reads_estimates = False` to declare that it needs no knowledge of task lengths; the view
    then refuses to give any.
    """

    reads_estimates: bool = True
    obeys_queues: bool = False
    """Whether it keeps to the limits of the scenario's queues."""

    @abstractmethod
    def decide(self, view: View) -> Iterator[Action]:
        """Called once for each instant, after all of that instant's events."""


class Order(ABC):
    """Half a policy: which job goes first."""

    reads_estimates: bool = True
    obeys_queues: bool = False
    """Whether it keeps to the limits of the scenario's queues."""
    blocking: bool = False
    """Whether a job whose task is too big to fit yet holds back the jobs behind it."""

    @abstractmethod
    def jobs(self, view: View) -> Iterable[Job]:
        """The waiting jobs that may start a task, best first. Asked again after every start."""

    def prepare(self, view: View) -> Iterable[Action]:
        """Actions to take before the placement's turn, such as preemptions."""
        return ()

    def review(self, view: View) -> Iterable[Action]:
        """Actions to take after the placement's turn, such as setting a timer."""
        return ()


class Placement(ABC):
    """The other half: where each job's tasks go."""

    reads_estimates: bool = True

    @abstractmethod
    def place(self, view: View, order: Order) -> Iterator[Action]:
        """Like `Policy.decide`, serving jobs as `order` ranks them."""


class Composed(Policy):
    def __init__(self, order: Order, placement: Placement) -> None:
        self.order, self.placement = order, placement
        self.reads_estimates = order.reads_estimates or placement.reads_estimates
        self.obeys_queues = order.obeys_queues

    def decide(self, view: View) -> Iterator[Action]:
        yield from self.order.prepare(view)
        yield from self.placement.place(view, self.order)
        yield from self.order.review(view)
