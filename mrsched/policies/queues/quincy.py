"""Quincy (Isard et al., SOSP 2009), with fairness and without preemption."""

from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from mrsched import Action, Job, Locality, Policy, Stage, Start, Task, View, WorkloadTraits
from mrsched.policies.queues.order import QueueOrder
from mrsched.toolkit import MB

# Bounds on one matching. What does not fit is left to the next, in the same instant.
_MOST_DEVICES = 128
_SPARE_JOBS = 32
_SPARE_TASKS = 32


class _Bid(NamedTuple):
    """A job that may start up to `quota` tasks, and its nearest task on each node it can use."""

    job: Job
    nearest: dict[int, Task]
    quota: int = 1


def _level(job: Job, further: int = 0) -> float:
    return (job.devices + further) / job.weight


class Quincy(Policy):
    """Matches ready tasks to free devices so that the fewest bytes move, within fair shares.

    Fair sharing settles how many tasks each job starts. The matching chooses the tasks, their
    nodes, and between jobs with equal claims. A byte that crosses racks counts twice.
    """

    reads_estimates = False
    obeys_queues = True

    def __init__(self) -> None:
        self._order = QueueOrder()

    def decide(self, view: View) -> Iterator[Action]:
        yield from self._order.prepare(view)
        while view.waiting_count and view.offer_count and (pairs := self._plan(view)):
            for task, node in pairs:
                if view.fits(task, node):  # an earlier start may have taken the room
                    yield Start(task, node)
        yield from self._order.review(view)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if not workload.has_blocks and not workload.has_edge_data:
            yield "no task reads data, so it is fair sharing"

    def _plan(self, view: View) -> list[tuple[Task, int]]:
        nodes = self._nodes(view)
        if view.queues.pools:
            # Each start may change which queue is next.
            return _cheapest(view, self._queue_bids(view, nodes))
        most = view.cluster.starts_per_heartbeat or _MOST_DEVICES
        slots = [node for node in nodes for _ in range(min(view.free(node), most))][:_MOST_DEVICES]
        bids = _bids(view, self._order.jobs(view), nodes, len(slots))
        if len(slots) == 1:
            return _cheapest(view, bids)
        return _match(view, _with_quotas(list(bids), len(slots)), slots)

    def _nodes(self, view: View) -> list[int]:
        """Return the nodes on offer or, if they are too many, those best for the first jobs."""
        if view.offer_count == 1 or view.free() <= _MOST_DEVICES:
            return list(view.offers())
        jobs = list(islice(self._order.jobs(view), _SPARE_JOBS))
        for within, near in ((Locality.NODE, jobs), (Locality.RACK, None), (Locality.REMOTE, None)):
            usable = (n for n in view.offers(near) if any(_works(view, j, n, within) for j in jobs))
            if nodes := list(islice(usable, _MOST_DEVICES)):
                return nodes
        return list(view.offers())

    def _queue_bids(self, view: View, nodes: list[int]) -> Iterator[_Bid]:
        tree, jobs = self._order.tree(view), iter(self._order.jobs(view))
        for first in islice(_bids(view, jobs, nodes, 1), 1):
            yield first
            leaf = tree.leaf(first.job)
            if leaf.order == "fair":
                level = _level(first.job)
                tied = takewhile(lambda j: tree.leaf(j) is leaf and _level(j) == level, jobs)  # noqa: B023
                yield from _bids(view, tied, nodes, 1)


def _works(view: View, job: Job, node: int, within: Locality) -> bool:
    match = view.pick(job, node, within)
    return match is not None and match.task.stage.parents_done


def _bids(view: View, jobs: Iterable[Job], nodes: list[int], starts: int) -> Iterator[_Bid]:
    """Yield the first `starts` jobs that can use a node, and those that tie with the last."""
    count, level = 0, 0.0
    for job in jobs:
        if count >= starts and (_level(job) > level or count == starts + _SPARE_JOBS):
            return
        if nearest := {node: match.task for node in nodes if (match := view.pick(job, node))}:
            count, level = count + 1, _level(job)
            yield _Bid(job, nearest)


def _with_quotas(bids: list[_Bid], starts: int) -> list[_Bid]:
    """Hand out `starts` fairly. All who tie for the last one may compete for it."""
    levels = [[_level(bid.job, k) for k in range(min(bid.job.waiting, starts))] for bid in bids]
    if not levels:
        return []
    cut = nsmallest(starts, (level for own in levels for level in own))[-1]
    quotas = [sum(level <= cut for level in own) for own in levels]
    return [bid._replace(quota=quota) for bid, quota in zip(bids, quotas, strict=True) if quota]


def _shuffle_bytes(view: View, task: Task, nodes: Iterable[int]) -> dict[int, float]:
    """Return what a task without replicas reads on each node, beyond what it reads on any."""
    moved = {node: view.read_s(task, node) * view.cluster.bandwidth_mb_s * MB for node in nodes}
    least = min(moved.values())
    return {node: size - least for node, size in moved.items()}


def _block_bytes(task: Task, level: int) -> float:
    return (task.input_bytes + 1) * level  # so that a block of unknown size still has a home


def _cheapest(view: View, bids: Iterable[_Bid]) -> list[tuple[Task, int]]:
    """Return the matching for the case that only one task is to start."""
    best, least = [], float("inf")
    for bid in bids:
        for node, task in bid.nearest.items():
            level = view.locality(task, node)
            if level is not Locality.NONE:
                cost = _block_bytes(task, level)
            else:
                cost = _shuffle_bytes(view, task, bid.nearest)[node] if len(bid.nearest) > 1 else 0
            if cost < least:
                best, least = [(task, node)], cost
                if not cost:
                    return best
    return best


def _candidates(bid: _Bid) -> list[Task]:
    """Return the job's nearest task for each node, and others to leave the matching a choice."""
    tasks = dict.fromkeys(bid.nearest.values())
    for stage in {task.stage: None for task in tasks}:
        spare = _SPARE_TASKS if stage.task(0).replicas else 0
        tasks |= dict.fromkeys(islice(stage.waiting_tasks(), bid.quota + spare))
    return list(tasks)


def _costs(view: View, bid: _Bid, tasks: list[Task], slots: list[int]) -> list[list[float]]:
    """Return the bytes moved for each task on each slot, or infinity where it does not fit."""
    racks = view.cluster.rack_of
    fitting: dict[Stage, dict[int, float]] = {}
    rows = []
    for task in tasks:
        # A stage's tasks fit the same nodes, unless each must wait for its own data.
        if task.stage not in fitting or view.cluster.network == "overlapped":
            nodes = [n for n, own in bid.nearest.items() if own is task or view.fits(task, n)]
            fitting[task.stage] = dict.fromkeys(nodes, 0.0)
            if nodes and not task.replicas:
                fitting[task.stage] = _shuffle_bytes(view, task, nodes)
        costs = fitting[task.stage]
        if replicas := task.replicas:
            near, size = {racks[node] for node in replicas}, _block_bytes(task, 1)
            costs = {n: 0 if n in replicas else size * (2 - (racks[n] in near)) for n in costs}
        rows.append([costs.get(node, np.inf) for node in slots])
    return rows


def _match(view: View, bids: list[_Bid], slots: list[int]) -> list[tuple[Task, int]]:
    """Solve the minimum-cost flow, as an assignment of each task to a slot or to waiting.

    A job has a column for each start that it may forgo. The fewer devices it would be left with,
    the more that column costs, and it costs more than any move of data.
    """
    if not bids:
        return []
    choices = [_candidates(bid) for bid in bids]
    tasks = [task for own in choices for task in own]
    moved = np.array(
        [row for b, own in zip(bids, choices, strict=True) for row in _costs(view, b, own, slots)]
    )
    costs = np.full((len(tasks), len(slots) + len(tasks)), np.inf)
    costs[:, : len(slots)] = moved / (len(slots) * moved[np.isfinite(moved)].max(initial=1.0))
    levels = sorted({_level(bid.job, k) for bid in bids for k in range(bid.quota)}, reverse=True)
    price = {level: 2.0 * rank for rank, level in enumerate(levels, 1)}
    row = 0
    for place, (bid, own) in enumerate(zip(bids, choices, strict=True)):
        forgone = [
            price[_level(bid.job, k)] - 1e-12 * place if k < bid.quota else -2.0
            for k in range(len(own))
        ]
        column = len(slots) + row
        costs[row : row + len(own), column : column + len(own)] = forgone
        row += len(own)
    chosen = [(r, c) for r, c in zip(*linear_sum_assignment(costs), strict=True) if c < len(slots)]
    # A job with many tasks has shown only some. Its others may be local, so ask again.
    free = [(r, c) for r, c in chosen if not moved[r, c]]
    return [(tasks[r], slots[c]) for r, c in free or chosen]
