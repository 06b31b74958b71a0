"""Taking devices back for a pool that has been starved too long, as YARN's Fair Scheduler does."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mrsched.policies.queues.pools import SLACK, Pool, PoolTree
from mrsched.policies.queues.shares import fair_shares
from mrsched.scheduler.actions import Stop, Wake
from mrsched.scheduler.handles import Job, Stage
from mrsched.scheduler.view import View

_SOONEST_S = 1e-3  # what a timeout of 0 comes to
_RETRY_S = 1.0


class _Amount(NamedTuple):
    devices: float
    memory_mb: float


class _Claim(NamedTuple):
    """A pool is short of `tasks` like those of `stage`."""

    stage: Stage
    tasks: int
    timeout_s: float


class _Debt(NamedTuple):
    devices: int  # that the starved pool will hold once it has collected
    victims: list[Pool]


class Preemption:
    """The newest tasks of pools above their fair share are killed, and begin again later.

    `jobs_of` gives the jobs that a leaf may start. Without `guarantees`, min shares play no part.
    """

    def __init__(
        self, tree: PoolTree, jobs_of: Callable[[Pool], Iterable[Job]], guarantees: bool
    ) -> None:
        self._tree, self._jobs_of, self._guarantees = tree, jobs_of, guarantees
        self._watched = [
            leaf
            for leaf in tree.leaves
            if min(leaf.spec.min_share_timeout_s, leaf.spec.fair_share_timeout_s) < math.inf
        ]
        self._due_s: dict[tuple[Pool, str], float] = {}
        self._debts: dict[Pool, _Debt] = {}

    def set_timers(self, view: View) -> Iterator[Wake]:
        """Call this after the placement: a pool that has just been served is not starved."""
        if not self._watched:
            return
        self._tree.refresh(view)
        claims = self._claims(self._shares(view)) if self._tree.root.wanted else {}
        self._due_s = {key: due_s for key, due_s in self._due_s.items() if key in claims}
        for key, claim in claims.items():
            if key not in self._due_s:
                yield self._timer(key, view.now + max(claim.timeout_s, _SOONEST_S))
        starved = {pool for pool, _ in claims}
        for pool in starved:
            pool.held_at = math.inf  # or two pools could hold each other back
        for pool, debt in list(self._debts.items()):
            if pool not in starved or pool.devices >= debt.devices:
                del self._debts[pool]
                for victim in debt.victims:
                    victim.held_at = math.inf
                yield Wake(view.now + _SOONEST_S)  # the victims may now use what is left

    def _timer(self, key: tuple[Pool, str], due_s: float) -> Wake:
        self._due_s[key] = due_s
        return Wake(due_s)

    def preempt(self, view: View) -> Iterator[Stop | Wake]:
        due = [key for key, due_s in self._due_s.items() if due_s <= view.now + SLACK]
        if not due:
            return
        self._tree.refresh(view)
        shares = self._shares(view)
        claims = self._claims(shares)
        largest: dict[Pool, _Claim] = {}
        for key in due:
            if claim := claims.get(key):
                yield self._timer(key, view.now + max(claim.timeout_s, _RETRY_S))
                if claim.tasks > largest.get(key[0], claim._replace(tasks=0)).tasks:
                    largest[key[0]] = claim
        promised = 0
        for pool, claim in largest.items():
            yield from self._make_room(view, pool, claim, shares, promised)
            promised += claim.tasks * claim.stage.width

    def _make_room(
        self, view: View, pool: Pool, claim: _Claim, shares: dict[Pool, _Amount], promised: int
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
            spare = victim.devices - held >= share.devices - SLACK or (
                held_mb and 0 < share.memory_mb <= victim.memory_mb - held_mb + SLACK
            )
            useful = stage.kinds is None or run.allocation[0][1] in stage.kinds
            if not (held and spare and useful and victim.spec.preemptable) or victim is pool:
                continue
            nodes = {part[0] for copy in task.running for part in copy.allocation}
            yield Stop(task, keep_progress=False)
            self._tree.refresh(view)
            for node in nodes:
                room[node] = _room(view, stage, node)
            # Else a job that waits for locality would leave the device to the task just killed.
            victim.held_at = victim.devices
            self._debts.setdefault(pool, _Debt(pool.devices + needed, [])).victims.append(victim)

    def _claims(self, shares: dict[Pool, _Amount]) -> dict[tuple[Pool, str], _Claim]:
        claims = {}
        for pool in self._watched:
            spec, share = pool.spec, shares[pool]
            if not pool.wanted or pool.devices + 1 > share.devices + SLACK:
                continue
            stages = (s for job in self._jobs_of(pool) for s in job.ready_stages if s.parents_done)
            if (stage := next(stages, None)) is None:
                continue
            fair = _tasks_within(share, pool, stage)
            part = spec.fair_share_threshold
            if pool.devices < part * share.devices and (
                not share.memory_mb or pool.memory_mb < part * share.memory_mb
            ):
                claims[pool, "fair"] = _Claim(stage, fair, spec.fair_share_timeout_s)
            if self._guarantees and (spec.min_share or (spec.min_memory_mb and stage.memory_mb)):
                floor = _Amount(spec.min_share or math.inf, spec.min_memory_mb)
                tasks = min(fair, _tasks_within(floor, pool, stage))
                claims[pool, "min"] = _Claim(stage, tasks, spec.min_share_timeout_s)
        return {key: c for key, c in claims.items() if c.tasks > 0 and c.timeout_s < math.inf}

    def _shares(self, view: View) -> dict[Pool, _Amount]:
        """Each pool's fair share of the nodes that are up. Unlimited memory is not shared out."""
        tree = self._tree
        devices = view.free() + tree.root.devices
        memory_mb = tree.memory_mb * devices / tree.slots if tree.memory_mb < math.inf else 0.0
        shares = {tree.root: _Amount(devices, memory_mb)}
        parents = [tree.root]
        for parent in parents:
            pools, total = parent.children, shares[parent]
            weights = [pool.spec.weight for pool in pools]
            demands = [_demand(pool) for pool in pools]
            floors = [
                (pool.spec.min_share, pool.spec.min_memory_mb) if self._guarantees else (0.0, 0.0)
                for pool in pools
            ]
            columns = [
                fair_shares(total[at], [d[at] for d in demands], [f[at] for f in floors], weights)
                for at in range(len(total))
            ]
            shares.update(zip(pools, map(_Amount, *columns), strict=True))
            parents += [pool for pool in pools if pool.children]
        return shares


def _demand(pool: Pool) -> _Amount:
    devices: float = pool.devices + pool.wanted
    memory_mb = pool.memory_mb + pool.wanted_mb
    if pool.children:
        devices, memory_mb = map(sum, zip(*map(_demand, pool.children), strict=True))
    memory_mb = memory_mb if memory_mb > SLACK else 0.0
    return _Amount(min(devices, pool.spec.max_share), min(memory_mb, pool.spec.max_memory_mb))


def _tasks_within(amount: _Amount, pool: Pool, stage: Stage) -> int:
    """How many more tasks the pool can start and stay within an amount. 0 MB is no bound."""
    devices = min(amount.devices - pool.devices, pool.wanted)
    if amount.memory_mb and stage.memory_mb:
        devices = min(devices, (amount.memory_mb - pool.memory_mb) / stage.memory_mb)
    return math.floor(devices / stage.width + SLACK)


def _room(view: View, stage: Stage, node: int) -> int:
    free = view.free(node) if stage.kinds is None else sum(view.free(node, k) for k in stage.kinds)
    if stage.memory_mb:
        return int(min(free, view.free_memory_mb(node) / stage.memory_mb + SLACK))
    return free
