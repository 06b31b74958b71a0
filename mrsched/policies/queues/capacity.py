"""YARN's Capacity Scheduler: its order of queues and users, and its wait for locality."""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from mrsched import Action, Job, Locality, Match, Order, View, Wake, WorkloadTraits
from mrsched.policies.queues.order import QueueOrder
from mrsched.policies.queues.tree import SLACK, QueueNode
from mrsched.toolkit import JobDict, OfferPlacement

_YARN_HEARTBEAT_S = 1.0

_Offers = Annotated[int, Field(ge=0)]


class Capacity(QueueOrder):
    """The queue using least of its capacity first; inside it by arrival, within user limits."""

    leaf_order = "fifo"
    uses_min_shares = False  # a queue's capacity is its weight among its siblings

    def jobs_of(self, leaf: QueueNode) -> Iterator[Job]:
        spec, held, users = leaf.spec, leaf.usage.devices_by_user, leaf.usage.waiting_by_user
        held_mb = leaf.usage.memory_by_user
        most, most_mb = spec.user_max_share - SLACK, spec.user_max_memory_mb - SLACK
        if all(held[user] >= most or held_mb.get(user, 0.0) >= most_mb for user in users):
            return
        due = math.inf
        if spec.user_min_part < 1:
            total = max(leaf.usage.devices + 1, spec.capacity)
            due = total * max(spec.user_min_part, 1 / len(users))
        behind = []
        for job in leaf.queued_jobs():
            if held[job.user] >= most or held_mb.get(job.user, 0.0) >= most_mb:
                continue
            if held[job.user] < due - SLACK:
                yield job
            else:
                behind.append(job)
        yield from behind


class MissedOffers(OfferPlacement):
    """A job leaves its replicas' nodes after 40 missed offers, or as many as there are nodes.

    A node takes one off-rack task in each heartbeat. Without heartbeats, a free node counts as
    offered anew each second. The settings replace those of the queue file.
    """

    def __init__(self, rack_after: _Offers | None = None, remote_after: _Offers | None = None):
        self._rack_after, self._remote_after = rack_after, remote_after
        self._after = (0, 0)
        self._missed: JobDict[Job, _Missed] = JobDict()
        self._beats: dict[int, _Heartbeat] = {}
        self._number = 0.0
        self._declined = False

    def answer(self, view: View, job: Job, node: int) -> Match | None:
        beat = self._beats.get(node)
        if beat is None or beat.number != self._number:
            beat = self._beats[node] = _Heartbeat(self._number)
        if (offers := self._missed.get(job)) is None:
            offers = self._missed[job] = _Missed()
        missed = offers.count - (job.arrival in beat.declined_by)
        within = Locality.NODE if missed < self._after[0] else Locality.RACK
        if missed >= self._after[1] and not beat.took_remote:
            within = Locality.REMOTE
        match = view.pick(job, node, within)
        is_early = match and not match.task.stage.parents_done
        if is_early and any(stage.parents_done for stage in job.ready_stages):
            match = None  # waiting for locality is no reason to park a reduce on the device
        if match is None:
            offers.count = missed + 1
            beat.declined_by.add(job.arrival)
            self._declined = True
        elif match.locality is Locality.REMOTE:
            beat.took_remote = True  # and, as in YARN, the count stands
        else:
            offers.count = 0
            beat.declined_by.discard(job.arrival)
        return match

    def place(self, view: View, order: Order) -> Iterator[Action]:
        if not self._beats:
            self._after = self._thresholds(view)
        lasting_offers = not view.cluster.heartbeat_s
        self._number = (view.now + SLACK) // _YARN_HEARTBEAT_S if lasting_offers else view.now
        self._declined = False
        yield from super().place(view, order)
        if lasting_offers and self._declined and view.offer_count:
            yield Wake((self._number + 1) * _YARN_HEARTBEAT_S)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks:
            yield "no task has an input block, so it never waits for locality"

    def _thresholds(self, view: View) -> tuple[int, int]:
        queues, nodes = view.queues, len(view.cluster.nodes)
        rack = queues.rack_after_offers if self._rack_after is None else self._rack_after
        remote = rack + queues.remote_after_offers - queues.rack_after_offers
        remote = remote if self._remote_after is None else max(rack, self._remote_after)
        return min(rack, nodes), min(remote, nodes)


class _Missed:
    """A job's missed offers. It is quicker to change this than an entry of a JobDict."""

    count = 0


class _Heartbeat:
    """One heartbeat of one node."""

    def __init__(self, number: float) -> None:
        self.number = number
        self.declined_by: set[int] = set()  # each job's arrival
        self.took_remote = False
