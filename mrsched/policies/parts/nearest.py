"""Serves jobs in order, each with its nearest offer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from mrsched.policies.parts.offer_board import OfferBoard, board_of
from mrsched.scheduler.actions import Action, Start
from mrsched.scheduler.handles import Job, Match, Task
from mrsched.scheduler.policy import Order
from mrsched.scheduler.streams import ActionStream
from mrsched.scheduler.validator import ActionValidator
from mrsched.scheduler.view import View

Choose = Callable[[View, Job, Match, Sequence[Job]], Match | None]
_END: object = object()


def serve_nearest(
    view: View, order: Order, choose: Choose, then: Iterable[Action] = ()
) -> Iterator[Action]:
    """Return the actions that start tasks until no job wants an offer, followed by `then`.

    `choose(view, job, match, ahead)` gets a job's `view.nearest`, and the jobs before it, which
    have all declined. It returns the match to start, or None to wait. Each start begins a new pass.
    """
    return NearestRound(view, order, choose, then)


class NearestRound(ActionStream):
    _board: OfferBoard
    _order: Order
    _choose: Choose
    _then: Iterator[Action]
    _is_serving: bool

    def __init__(self, view: View, order: Order, choose: Choose, then: Iterable[Action]) -> None:
        self._board, self._order, self._choose = board_of(view), order, choose
        self._then, self._is_serving, self.is_over = iter(then), True, False

    def next_action(self, validator: ActionValidator | None) -> Any:
        while self._is_serving and self._board.has_waiting_jobs() and self._board.has_offers():
            match = self._next_match()
            if match is None:
                break
            task: Task = match.task
            node = match.node
            if validator is None or not validator.try_start(task._stage, task._index, node):
                return Start(task, node)
        self._is_serving = False
        action = next(self._then, _END)
        self.is_over = action is _END
        return action

    def _next_match(self) -> Match | None:
        board, order = self._board, self._order
        ahead: list[Job] = []
        for job in board.ranked(order):
            match = board.nearest(job)
            if match is None:
                if order.blocking and self._is_too_big(job):
                    break
            elif (match := self._choose(board.view, job, match, ahead)) is not None:
                return match
            ahead.append(job)
        return None

    def _is_too_big(self, job: Job) -> bool:
        return any(self._board.view.too_big(job, node) for node in self._board.offers())
