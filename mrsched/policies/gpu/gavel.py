"""Gavel: a linear program over GPU types (Narayanan et al., OSDI 2020)."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal

from mrsched import Action, InputError, Job, Task, View, WorkloadTraits
from mrsched.policies.gpu.credits import Account, Claims
from mrsched.policies.gpu.time_shares import Demand, max_min_fair, most_worth
from mrsched.toolkit import Gang, Positive, RoundOrder

_NEGLIGIBLE = 1e-6


def _first_node(view: View, kind: str) -> int:
    return next(index for index, node in enumerate(view.cluster.nodes) if kind in node.devices)


class _GavelGang(Gang):
    def __init__(self, view: View, unit: Task | Job, per_cost: bool) -> None:
        super().__init__(view, unit)
        if self.is_batch:
            return
        kinds, task = view.cluster.kinds, self.task
        self.kinds = [
            kind for kind in self.kinds if view.cluster.capacity[kind] >= self.requested_width
        ]
        times_s = {kind: view.run_s(task, _first_node(view, kind), kind) for kind in self.kinds}
        worth = {
            kind: (min(times_s.values()) / time_s if time_s else 1.0)
            / (kinds[kind].price_per_h if per_cost else 1.0)
            for kind, time_s in times_s.items()
        }
        self.kinds.sort(key=lambda kind: -worth[kind])
        self.demand = Demand(
            self.requested_width,
            tuple(
                max(_NEGLIGIBLE, round(worth[kind], 6)) if kind in worth else 0.0 for kind in kinds
            ),
            self.job.weight,
        )
        self.account = Account(self, self.requested_width, self._kind_places(view), len(kinds))

    def on_start(self, view: View) -> None:
        self.account.is_running = True
        if len(self.kinds) > 1:  # it now prefers the one that it is on
            self.account.prefer(self._kind_places(view))

    def on_stop(self, view: View) -> None:
        self.account.is_running = False

    def _kind_places(self, view: View) -> list[int]:
        return [*map(list(view.cluster.kinds).index, self.kinds)]


class Gavel(RoundOrder[_GavelGang]):
    """Shares time on GPU types max-min fairly, and gives each round to the jobs that are owed most.

    The other objectives are summed throughput, and throughput per unit of price; a job's counts as
    1 on its best type. Jobs of many tasks stay out of it, and take free devices by arrival.
    """

    def __init__(
        self,
        objective: Literal["fair", "throughput", "cost"] = "fair",
        round_s: Positive = 360,
    ) -> None:
        super().__init__(round_s)
        self._is_fair, self._per_cost = objective == "fair", objective == "cost"
        self._groups: dict[Demand, list[Account]] = {}
        solve = max_min_fair if self._is_fair else most_worth
        # Solving a program is slow, and the numbers of jobs often come back.
        self._shares = lru_cache(256)(lambda counts, devices: solve(dict(counts), devices))

    def add_gang(self, view: View, unit: Task | Job) -> _GavelGang:
        if self._per_cost and not all(kind.price_per_h for kind in view.cluster.kinds.values()):
            raise InputError("objective=cost needs a cluster.price_per_h for every kind of device")
        gang = _GavelGang(view, unit, self._per_cost)
        if not gang.is_batch:
            self._groups.setdefault(gang.demand, []).append(gang.account)
        return gang

    def remove_gang(self, gang: _GavelGang) -> None:
        if gang.is_batch:
            return
        self._groups[gang.demand].remove(gang.account)
        gang.account.owner = None  # or only the collector would free the two
        if not self._groups[gang.demand]:
            del self._groups[gang.demand]

    def plan_round(self, view: View) -> Iterator[Action]:
        if not self._groups:
            return
        room = self.available(view)
        kinds, counts = list(room), list(room.values())
        claims = Claims(len(kinds) * sum(map(len, self._groups.values())))
        for group, shares in zip(self._groups.values(), self._solve(room), strict=True):
            claims.credit(group, shares, self._is_fair)
        chosen = {gang: kinds[kind] for gang, kind in claims.grant(counts).items()}
        room = dict(zip(kinds, counts, strict=True))
        for gang in self.running:  # what the program leaves over is not taken from anyone
            if gang not in chosen and room[gang.kind] >= gang.target_width:
                chosen[gang] = gang.kind
                room[gang.kind] -= gang.target_width
        yield from self.run_only(view, chosen)
        yield from self.fill(view, self.waiting)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and serves them by arrival"

    def _solve(self, room: dict[str, int]) -> list[list[float]]:
        """Return how many jobs of each group should be on each kind."""
        counts, devices = {d: len(group) for d, group in self._groups.items()}, [*room.values()]
        if len(devices) == 1 and sum(d.width * n for d, n in counts.items()) <= devices[0]:
            return [[count] for count in counts.values()]
        if not self._is_fair:  # more jobs than devices make no difference to the sum
            counts = {demand: min(count, sum(devices)) for demand, count in counts.items()}
        return self._shares(tuple(counts.items()), tuple(devices))
