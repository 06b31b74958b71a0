"""Takes devices back for a queue that has starved too long, as YARN's Fair Scheduler does."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mrsched import Job, Stage, Stop, View, Wake
from mrsched.policies.queues.shares import fair_shares
from mrsched.policies.queues.tree import SLACK, QueueNode, QueueTree

_SOONEST_S = 1e-3  # what a timeout of 0 comes to
_RETRY_S = 1.0


class _Amount(NamedTuple):
    devices: float
    memory_mb: float


class _Claim(NamedTuple):
    """A queue is short of `tasks` like those of `stage`."""

    stage: Stage
    tasks: int
    timeout_s: float


class _Debt(NamedTuple):
    devices: int  # that the starved queue will hold once it has collected
    victims: list[QueueNode]


class Preemption:
    """Kills the newest tasks of queues above their fair share. They begin again later.

    `jobs_of` returns the jobs that a leaf may start.
    """

    def __init__(
        self, tree: QueueTree, jobs_of: Callable[[QueueNode], Iterable[Job]], uses_min_shares: bool
    ) -> None:
        self._tree, self._jobs_of, self._uses_min_shares = tree, jobs_of, uses_min_shares
        self._watched = [
            leaf
            for leaf in tree.leaves
            if min(leaf.spec.min_share_timeout_s, leaf.spec.fair_share_timeout_s) < math.inf
        ]
        self._due_s: dict[tuple[QueueNode, str], float] = {}
        self._debts: dict[QueueNode, _Debt] = {}

    def set_timers(self, view: View) -> Iterator[Wake]:
        """Start and cancel the timers of starved queues.

        Call it after the placement, since a queue that has just been served is not starved.
        """
        if not self._watched:
            return
        self._tree.refresh(view)
        claims = self._claims(self._shares(view)) if self._tree.root.usage.demand else {}
        self._due_s = {key: due_s for key, due_s in self._due_s.items() if key in claims}
        for key, claim in claims.items():
            if key not in self._due_s:
                yield self._timer(key, view.now + max(claim.timeout_s, _SOONEST_S))
        starved = {queue for queue, _ in claims}
        for queue in starved:
            queue.frozen_at = math.inf  # or two queues could hold each other back
        for queue, debt in list(self._debts.items()):
            if queue not in starved or queue.usage.devices >= debt.devices:
                del self._debts[queue]
                for victim in debt.victims:
                    victim.frozen_at = math.inf
                yield Wake(view.now + _SOONEST_S)  # the victims may now use what is left

    def _timer(self, key: tuple[QueueNode, str], due_s: float) -> Wake:
        self._due_s[key] = due_s
        return Wake(due_s)

    def preempt(self, view: View) -> Iterator[Stop | Wake]:
        due = [key for key, due_s in self._due_s.items() if due_s <= view.now + SLACK]
        if not due:
            return
        shares = self._shares(view)
        claims = self._claims(shares)
        largest: dict[QueueNode, _Claim] = {}
        for key in due:
            if claim := claims.get(key):
                yield self._timer(key, view.now + max(claim.timeout_s, _RETRY_S))
                if claim.tasks > largest.get(key[0], claim._replace(tasks=0)).tasks:
                    largest[key[0]] = claim
        promised = 0
        for queue, claim in largest.items():
            yield from self._make_room(view, queue, claim, shares, promised)
            promised += claim.tasks * claim.stage.width

    def _make_room(
        self,
        view: View,
        queue: QueueNode,
        claim: _Claim,
        shares: dict[QueueNode, _Amount],
        promised: int,
    ) -> Iterator[Stop]:
        stage = claim.stage
        needed = claim.tasks * stage.width
        room = [_room(view, stage, node) for node in range(len(view.cluster.nodes))]
        for run in reversed(view.running):  # newest first
            if sum(room) >= promised + needed:
                return
            task = run.task
            victim, held = self._tree.leaf(task.job), sum(copy.width for copy in task.running)
            share = shares[victim]
            held_mb = held * task.stage.memory_mb
            spare = victim.usage.devices - held >= share.devices - SLACK or (
                held_mb and 0 < share.memory_mb <= victim.usage.memory_mb - held_mb + SLACK
            )
            useful = stage.kinds is None or run.allocation[0][1] in stage.kinds
            if not (held and spare and useful and victim.spec.preemptable) or victim is queue:
                continue
            nodes = {part[0] for copy in task.running for part in copy.allocation}
            yield Stop(task, keep_progress=False)
            for node in nodes:
                room[node] = _room(view, stage, node)
            # Else a job that waits for locality would leave the device to the task just killed.
            victim.frozen_at = victim.usage.devices
            self._debts.setdefault(queue, _Debt(queue.usage.devices + needed, [])).victims.append(
                victim
            )

    def _claims(self, shares: dict[QueueNode, _Amount]) -> dict[tuple[QueueNode, str], _Claim]:
        claims = {}
        for queue in self._watched:
            spec, share = queue.spec, shares[queue]
            if not queue.usage.demand or queue.usage.devices + 1 > share.devices + SLACK:
                continue
            stages = (s for job in self._jobs_of(queue) for s in job.ready_stages if s.parents_done)
            if (stage := next(stages, None)) is None:
                continue
            fair = _tasks_within(share, queue, stage)
            part = spec.fair_share_threshold
            if queue.usage.devices < part * share.devices and (
                not share.memory_mb or queue.usage.memory_mb < part * share.memory_mb
            ):
                claims[queue, "fair"] = _Claim(stage, fair, spec.fair_share_timeout_s)
            if self._uses_min_shares and (
                spec.min_share or (spec.min_memory_mb and stage.memory_mb)
            ):
                floor = _Amount(spec.min_share or math.inf, spec.min_memory_mb)
                tasks = min(fair, _tasks_within(floor, queue, stage))
                claims[queue, "min"] = _Claim(stage, tasks, spec.min_share_timeout_s)
        return {key: c for key, c in claims.items() if c.tasks > 0 and c.timeout_s < math.inf}

    def _shares(self, view: View) -> dict[QueueNode, _Amount]:
        """Return each queue's fair share of the nodes that are up. Unlimited memory counts as 0."""
        tree, usage = self._tree, self._tree.root.usage
        devices = view.free() + usage.devices - usage.assigned
        memory_mb = tree.memory_mb * devices / tree.slots if tree.memory_mb < math.inf else 0.0
        shares = {tree.root: _Amount(devices, memory_mb)}
        parents = [tree.root]
        for parent in parents:
            children, total = parent.children, shares[parent]
            weights = [queue.spec.weight for queue in children]
            demands = [_demand(queue) for queue in children]
            floors = [
                (queue.spec.min_share, queue.spec.min_memory_mb)
                if self._uses_min_shares
                else (0.0, 0.0)
                for queue in children
            ]
            columns = [
                fair_shares(total[at], [d[at] for d in demands], [f[at] for f in floors], weights)
                for at in range(len(total))
            ]
            shares.update(zip(children, map(_Amount, *columns), strict=True))
            parents += [queue for queue in children if queue.children]
        return shares


def _demand(queue: QueueNode) -> _Amount:
    devices: float = queue.usage.devices + queue.usage.demand
    memory_mb = queue.usage.memory_mb + queue.usage.demand_mb
    if queue.children:
        devices, memory_mb = map(sum, zip(*map(_demand, queue.children), strict=True))
    memory_mb = memory_mb if memory_mb > SLACK else 0.0
    return _Amount(min(devices, queue.spec.max_share), min(memory_mb, queue.spec.max_memory_mb))


def _tasks_within(amount: _Amount, queue: QueueNode, stage: Stage) -> int:
    """Return how many more tasks the queue can start within an amount. 0 MB is no limit."""
    devices = min(amount.devices - queue.usage.devices, queue.usage.demand)
    if amount.memory_mb and stage.memory_mb:
        devices = min(devices, (amount.memory_mb - queue.usage.memory_mb) / stage.memory_mb)
    return math.floor(devices / stage.width + SLACK)


def _room(view: View, stage: Stage, node: int) -> int:
    free = view.free(node) if stage.kinds is None else sum(view.free(node, k) for k in stage.kinds)
    if stage.memory_mb:
        return int(min(free, view.free_memory_mb(node) / stage.memory_mb + SLACK))
    return free
