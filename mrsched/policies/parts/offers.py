"""Answers one offer at a time, as Hadoop does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mrsched.model.cluster import REMOTE, Allocation
from mrsched.policies.parts.packing import find_devices
from mrsched.scheduler.actions import Action, Start
from mrsched.scheduler.handles import Job, Match, Task
from mrsched.scheduler.matching import Matcher
from mrsched.scheduler.policy import Order, Placement
from mrsched.scheduler.state import JobState
from mrsched.scheduler.view import View

AnyView = View  # by this name it is not a C type, so a user's stand-in for the view will do
_new = object.__new__


def _devices(view: AnyView, task: Task, node: int) -> int | Allocation:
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

    def answer(self, view: View, job: Job, node: int) -> Match | None:
        """Return the task that the job starts on this node, or None to decline the offer."""
        return view.pick(job, node)

    def place(self, view: View, order: Order) -> Iterator[Action]:
        if view.waiting_count:
            yield from OfferRound(self, view, order)


class OfferRound:
    """Iterates over the Starts of one instant. Each must be carried out before the next."""

    _view: AnyView
    _order: Order
    _jobs: Callable[[View], Iterable[Job]]
    _answer: Callable[[View, Job, int], Match | None]
    _nodes: Iterator[int]
    _node: Any  # the one that a task has just started on, or None
    _has_jobs: bool  # whether the order had any when it was last asked
    # With the default answer it asks the matcher itself, which spares a Match for each task.
    _matcher: Matcher | None

    def __init__(self, placement: OfferPlacement, view: AnyView, order: Order) -> None:
        self._view, self._order, self._jobs = view, order, order.jobs
        self._answer, self._nodes, self._node = placement.answer, iter(placement.offers(view)), None
        self._has_jobs = True
        is_default = getattr(self._answer, "__func__", None) is OfferPlacement.answer
        self._matcher = view._matcher if is_default and type(view) is View else None

    def __iter__(self) -> OfferRound:
        return self

    def __next__(self) -> Start:
        start = self._next_start()
        if start is None:
            raise StopIteration
        return start

    def _next_start(self) -> Start | None:
        start = None
        if self._node is not None:
            if not self._view.waiting_count:
                return None
            if self._is_on_offer():
                start = self._first_answer()
        while start is None:
            self._node = next(self._nodes, None)
            if self._node is None or not self._has_jobs:
                return None
            start = self._first_answer()
        return start

    def _is_on_offer(self) -> bool:
        if self._matcher is None:
            return self._view.on_offer(self._node)
        return self._matcher.offers.has(self._node)

    def _first_answer(self) -> Start | None:
        self._has_jobs = False
        for job in self._jobs(self._view):
            self._has_jobs = True
            task = self._task_of(job)
            if task is not None:
                start = _new(Start)  # its own constructor is interpreted
                start.task, start.on, start.backup = task, self._node, False
                if task._stage.width > 1:
                    start.on = _devices(self._view, task, self._node)
                return start
            if self._order.blocking and self._view.too_big(job, self._node):
                break
        return None

    def _task_of(self, job: Job) -> Task | None:
        matcher = self._matcher
        if matcher is None:
            match = self._answer(self._view, job, self._node)
            return match.task if match else None
        state: JobState = job._state
        node: int = self._node
        is_found = matcher.offers.has(node) and matcher.find(state, node, REMOTE)
        return matcher.found_task() if is_found else None
