"""What the loops over offers ask of the view, answered without making an object for it."""

from collections.abc import Iterable
from typing import Any

from mrsched.model.cluster import NODE
from mrsched.policies.parts.offer_rule import OfferRule
from mrsched.scheduler.handles import Job, Match
from mrsched.scheduler.matching import Matcher
from mrsched.scheduler.policy import Order
from mrsched.scheduler.tracker import Tracker
from mrsched.scheduler.view import View

AnyView = View  # by this name it is not a C type


class OfferBoard:
    """Reads the tracker behind the run's own view. A stand-in for the view is asked as usual."""

    view: AnyView
    matcher: Matcher | None  # this and the next are None for a stand-in
    _tracker: Tracker | None
    has_heartbeats: bool
    nodes: int
    hooks: Any  # for `OfferRound` to keep those of its placement

    def now(self) -> float:
        return self.view.now if self._tracker is None else self._tracker.clock.now

    def has_waiting_jobs(self) -> bool:
        if self._tracker is None:
            return self.view.waiting_count > 0
        return len(self._tracker.index.waiting) > 0

    def has_offers(self) -> bool:
        if self._tracker is None:
            return self.view.offer_count > 0
        return self._tracker.offers.count() > 0

    def offers(self) -> Iterable[int]:
        return self.view.offers() if self._tracker is None else self._tracker.offers.shuffled()

    def on_offer(self, node: int) -> bool:
        return self.view.on_offer(node) if self._tracker is None else self._tracker.offers.has(node)

    def is_free(self, node: int) -> bool:
        if self._tracker is None:
            return self.view.free(node) > 0
        return self._tracker.devices.free_on[node] > 0

    def ranked(self, order: Order) -> Iterable[Job]:
        """Return `order.jobs(view)`, to be read before the next action."""
        if self._tracker is None:
            return order.jobs(self.view)
        return self._tracker.index.ranked(order, self.view)

    def is_waiting(self, job: Job) -> bool:
        if self._tracker is None:
            return job.waiting > 0
        own: Job = job
        return own._state.first_ready is not None

    def can_use(self, job: Job, node: int) -> bool:
        """Return whether the job has a task that could start on a node that is on offer."""
        if self.matcher is None:
            return self.view.pick(job, node) is not None
        own: Job = job
        return self.matcher.can_use(own._state, node)

    def nearest(self, job: Job) -> Match | None:
        if self.matcher is None:
            return self.view.nearest(job)
        own: Job = job
        return self.matcher.nearest(own._state)

    def skipped_nodes(self) -> list[int]:
        """Return the nodes whose heartbeats were declined since the last instant, unasked."""
        return [] if self._tracker is None else self._tracker.offers.skipped

    def skip_heartbeats(self, order: Order, rule: OfferRule) -> None:
        """Leave out the coming heartbeats that every waiting job is sure to decline."""
        tracker, matcher = self._tracker, self.matcher
        if tracker is None or matcher is None or not tracker.index.knows_key_of(order):
            return
        now, until_s = tracker.clock.now, tracker.timers.next_s
        job: Job
        for job in self.ranked(order):
            if not rule.is_steady(job) or rule.farthest(job, now) != NODE:
                return
            until_s = min(until_s, matcher.wanted_s(job._state))
        tracker.offers.skip_until(until_s)

    def holds_back(self, order: Order, job: Job, node: int) -> bool:
        """Return whether the job keeps those behind it from the node."""
        if self.matcher is None:
            return order.blocking and self.view.too_big(job, node)
        own: Job = job
        return not own._state.is_simple and order.blocking and self.view.too_big(job, node)


def board_of(view: View) -> OfferBoard:
    """Return a view's board. The run's own view keeps it."""
    own: View | None = view if type(view) is View else None
    board: OfferBoard | None = None if own is None else own._board
    if board is None:
        board = OfferBoard()
        board.view, board.matcher, board._tracker, board.hooks = view, None, None, None
        board.has_heartbeats, board.nodes = view.cluster.heartbeat_s > 0, len(view.cluster.nodes)
        if own is not None:
            board.matcher, board._tracker, own._board = own._matcher, own._tracker, board
    return board
