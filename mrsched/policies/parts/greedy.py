"""Answering one offer at a time, as Hadoop does."""

from collections.abc import Iterable, Iterator

from mrsched.scheduler.actions import Action, Start
from mrsched.scheduler.handles import Job, Match
from mrsched.scheduler.policy import Order, Placement
from mrsched.scheduler.view import View


class Greedy(Placement):
    """The first job that can use an offered node takes it, with its nearest task.

    A subclass can make a job decline, by overriding `answer`.
    """

    reads_estimates = False

    def offers(self, view: View) -> Iterable[int]:
        return view.offers()

    def answer(self, view: View, job: Job, node: int) -> Match | None:
        """The task that the job starts on this node, if any."""
        return view.pick(job, node)

    def place(self, view: View, order: Order) -> Iterator[Action]:
        if not view.waiting_count:
            return
        for node in self.offers(view):
            while match := self._first_answer(view, order, node):
                yield Start(match.task, node)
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
