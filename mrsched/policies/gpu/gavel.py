"""Gavel: a linear program over GPU types (Narayanan et al., OSDI 2020)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Literal

from mrsched import Action, InputError, Job, Task, View, WorkloadTraits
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
        self.credit: dict[str, float] = defaultdict(float)  # rounds owed, less rounds had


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
        self._groups: dict[Demand, dict[_GavelGang, None]] = {}
        solve = max_min_fair if self._is_fair else most_worth
        # Solving takes most of a run's time, and the numbers of jobs often come back.
        self._shares = lru_cache(256)(lambda counts, devices: solve(dict(counts), devices))

    def add_gang(self, view: View, unit: Task | Job) -> _GavelGang:
        if self._per_cost and not all(kind.price_per_h for kind in view.cluster.kinds.values()):
            raise InputError("objective=cost needs a cluster.price_per_h for every kind of device")
        gang = _GavelGang(view, unit, self._per_cost)
        if not gang.is_batch:
            self._groups.setdefault(gang.demand, {})[gang] = None
        return gang

    def remove_gang(self, gang: _GavelGang) -> None:
        if gang.is_batch:
            return
        del self._groups[gang.demand][gang]
        if not self._groups[gang.demand]:
            del self._groups[gang.demand]

    def plan_round(self, view: View) -> Iterator[Action]:
        if not self._groups:
            return
        room = self.available(view)
        chosen: dict[_GavelGang, str] = {}
        for _, gang, kind in sorted(self._owed(room), key=itemgetter(0), reverse=True):
            if room[kind] >= gang.target_width and gang not in chosen:
                chosen[gang] = kind
                room[kind] -= gang.target_width
                gang.credit[kind] -= 1
                if not any(room.values()):
                    break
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

    def _owed(self, room: dict[str, int]) -> Iterator[tuple[float, _GavelGang, str]]:
        """Credit each group's shares to its jobs. Yield each credit above 0, with its job and kind.

        Fair shares are split evenly. Otherwise running jobs go first, and then the oldest.
        """
        for group, shares in zip(self._groups.values(), self._solve(room), strict=True):
            left = dict(zip(room, shares, strict=True))
            most = {kind: left[kind] / len(group) if self._is_fair else 1.0 for kind in room}
            kinds_left = sum(share > _NEGLIGIBLE for share in shares)
            running = [gang for gang in group if gang.width]
            for gang in chain(running, (gang for gang in group if not gang.width)):
                if not kinds_left:
                    break
                own = 1.0
                for kind in gang.kinds:
                    # The least of the three. A call of `min` would double the time of this loop.
                    share = most[kind] if most[kind] < own else own
                    share = left[kind] if left[kind] < share else share
                    if share > _NEGLIGIBLE:
                        own -= share
                        left[kind] = rest = left[kind] - share
                        kinds_left -= rest <= _NEGLIGIBLE
                        gang.credit[kind] = credit = gang.credit[kind] + share
                        if credit > _NEGLIGIBLE:
                            yield credit, gang, kind
