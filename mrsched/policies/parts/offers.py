"""Answers one offer at a time, as Hadoop does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mrsched.model.cluster import LOCALITIES, REMOTE, Allocation
from mrsched.policies.parts.offer_board import OfferBoard, board_of
from mrsched.policies.parts.offer_rule import OfferRule
from mrsched.policies.parts.packing import find_devices
from mrsched.scheduler.actions import Action, Start
from mrsched.scheduler.handles import Job, Match, Task
from mrsched.scheduler.matching import Matcher
from mrsched.scheduler.offers import Shuffle
from mrsched.scheduler.policy import Order, Placement
from mrsched.scheduler.streams import ActionStream
from mrsched.scheduler.validator import ActionValidator
from mrsched.scheduler.view import View

_new = object.__new__
_END: object = object()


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
    offer_rule: OfferRule | None = None
    """What the three methods go by, unless they are overridden. Set it before the run."""

    def offers(self, view: View) -> Iterable[int]:
        """Return the nodes to offer at this instant, in turn."""
        return view.offers() if self.offer_rule is None else self.offer_rule.offers(view)

    def answer(self, view: View, job: Job, node: int) -> Match | None:
        """Return the task that the job starts on this node, or None to decline the offer."""
        if (rule := self.offer_rule) is None:
            return view.pick(job, node)
        if match := view.pick(job, node, LOCALITIES[rule.farthest(job, view.now) + 1]):
            rule.on_start(job, match.locality, view.now)
        return match

    def place(self, view: View, order: Order) -> Iterator[Action]:
        return _new_round(self, view, order)


class _Hooks:
    """A placement's rule, and each of its two methods unless that is the default."""

    placement: OfferPlacement
    rule: OfferRule | None
    offers: Callable[[View], Iterable[int]] | None
    answer: Callable[[View, Job, int], Match | None] | None
    are_default: bool  # these two, and `place`


def _hooks_of(placement: OfferPlacement, board: OfferBoard) -> _Hooks:
    hooks: _Hooks | None = board.hooks
    if hooks is None or hooks.placement is not placement or hooks.rule is None:
        hooks = board.hooks = _Hooks()
        hooks.placement, hooks.rule = placement, placement.offer_rule
        hooks.offers = _unless(OfferPlacement.offers, placement.offers)
        hooks.answer = _unless(OfferPlacement.answer, placement.answer)
        place = _unless(OfferPlacement.place, placement.place)
        hooks.are_default = hooks.offers is None and hooks.answer is None and place is None
    return hooks


def _unless(default: object, method: Any) -> Any:
    return None if getattr(method, "__func__", None) is default else method


def _new_round(placement: OfferPlacement, view: View, order: Order) -> OfferRound:
    made: OfferRound = OfferRound.__new__(OfferRound)  # C calls `__init__` slowly
    made._board, made._order = board_of(view), order
    made._hooks = _hooks_of(placement, made._board)
    made._has_begun = made.is_over = False
    return made


class OfferRound(ActionStream):
    """A placement's actions at one instant. Each must be carried out before the next is read."""

    _board: OfferBoard
    _order: Order
    _hooks: _Hooks
    _has_begun: bool
    _nodes: Iterator[int] | None = None  # None once no more are to be offered
    _node: Any = None  # the one at hand, or None
    # With the default answer it asks the matcher itself, which spares a Match for each task.
    _matcher: Matcher | None = None
    _last_actions: Iterator[Action] | None = None

    def next_action(self, validator: ActionValidator | None) -> Any:
        if not self._has_begun:
            self._begin()
        while self._nodes is not None:
            if not self._board.has_waiting_jobs():
                break
            if self._node is None or not self._board.on_offer(self._node):
                self._node = next(self._nodes, None)
                if self._node is None:
                    break
            start = self._offer(validator)
            if start is not None:
                return start
        self._nodes = None
        return self._review(validator)

    def _begin(self) -> None:
        board, hooks = self._board, self._hooks
        self._has_begun = True
        if not board.has_waiting_jobs():
            return
        if hooks.offers is not None:
            nodes = hooks.offers(board.view)
        else:
            nodes = board.offers() if hooks.rule is None else hooks.rule.offers(board.view)
        self._nodes = iter(nodes)
        if hooks.answer is None and type(nodes) is Shuffle:  # other nodes need checking
            self._matcher = board.matcher

    def _offer(self, validator: ActionValidator | None) -> Start | None:
        """Offer the node at hand to each job. Returns a Start that has yet to be made, if any."""
        board, matcher, has_jobs = self._board, self._matcher, False
        for job in board.ranked(self._order):
            has_jobs = True
            if matcher is None:
                answer = self._hooks.answer or self._hooks.placement.answer
                if match := answer(board.view, job, self._node):
                    return self._start(match.task)
            elif self._takes(matcher, job):
                stage, index = matcher.stage, matcher.index
                assert stage is not None
                if validator is not None and validator.try_start(stage, index, self._node):
                    return None
                return self._start(matcher.found_task())
            if board.holds_back(self._order, job, self._node):
                break
        self._node = None
        if not has_jobs:
            self._nodes = None
        return None

    def _takes(self, matcher: Matcher, job: Job) -> bool:
        """Do as the default `answer` does, but leave the task with the matcher."""
        rule = self._hooks.rule
        own: Job = job
        node: int = self._node
        if rule is None:
            return matcher.find(own._state, node, REMOTE)
        now = self._board.now()
        if not matcher.find(own._state, node, rule.farthest(job, now)):
            return False
        stage, index = matcher.stage, matcher.index
        rule.on_start(job, matcher.found_locality(node), now)
        matcher.stage, matcher.index = stage, index  # the rule may have used it too
        return True

    def _start(self, task: Task) -> Start:
        start = _new(Start)  # its own constructor is interpreted
        start.task, start.on, start.backup = task, self._node, False
        if task._stage.width > 1:
            start.on = _devices(self._board.view, task, self._node)
        return start

    def _review(self, validator: ActionValidator | None) -> Any:
        rule = self._hooks.rule
        if self._last_actions is None and rule is not None and not self.is_over:
            actions = rule.review(self._board.view, self._order)
            if type(actions) is not tuple or actions:
                self._last_actions = iter(actions)
        action = _END if self._last_actions is None else next(self._last_actions, _END)
        self.is_over = action is _END
        is_alone: bool = self._hooks.are_default and validator is not None and validator.is_direct
        if self.is_over and is_alone and rule is not None and self._board.has_heartbeats:
            self._board.skip_heartbeats(self._order, rule)
        return action
