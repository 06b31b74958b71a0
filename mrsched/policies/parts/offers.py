"""Answers one offer at a time, as Hadoop does."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from mrsched.model.cluster import Allocation
from mrsched.policies.parts.packing import find_devices
from mrsched.scheduler.actions import Action, Start
from mrsched.scheduler.handles import Job, Match, Task
from mrsched.scheduler.policy import Order, Placement
from mrsched.scheduler.view import View


def _devices(view: View, task: Task, node: int) -> int | Allocation:
    """Return the offered node, or packed devices for a wide task that scattering would slow."""
    stage = task.stage
    if stage.parents_done and view.worst_slowdown(task) > 1:
        is_local = node in task.replicas and view.free(node) >= stage.width
        return node if is_local else find_devices(view, task) or node
    return node


class OfferPlacement(Placement):
    """Offers each free node to the jobs in order. The first job that answers takes it."""

    reads_estimates = False

    def offers(self, view: View) -> Iterable[int]:
        """Return the nodes to offer at this instant, in turn."""
        return view.offers()

    @abstractmethod
    def answer(self, view: View, job: Job, node: int) -> Match | None:
        """Return the task that the job starts on this node, or None to decline the offer."""

    def place(self, view: View, order: Order) -> Iterator[Action]:
        if not view.waiting_count:
            return
        for node in self.offers(view):
            while match := self._first_answer(view, order, node):
                task = match.task
                yield Start(task, _devices(view, task, node) if task.stage.width > 1 else node)
                if not view.waiting_count:
                    return
                if not view.on_offer(node):
                    break

    def _first_answer(self, view: View, order: Order, node: int) -> Match | None:
        for job in order.jobs(view):
            if match := self.answer(view, job, node):
                return match
            if order.blocking and view.too_big(job, node):
                break
        return None
