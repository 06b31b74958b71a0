"""Gavel: a linear program over GPU types (Narayanan et al., OSDI 2020)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, milp

from mrsched import Action, InputError, Job, Task, View, WorkloadTraits
from mrsched.toolkit import Gang, Positive, RoundOrder

_NEGLIGIBLE = 1e-6


class Demand(NamedTuple):
    """A job's width, and the worth of its running on each kind of device."""

    width: int
    worth: tuple[float, ...]


def time_shares(demands: Mapping[Demand, int], room: Sequence[int]) -> list[list[float]]:
    """Return, for each group of like jobs, how many should be on each kind on average."""
    widths = np.array([demand.width for demand in demands])
    worth = np.array([demand.worth for demand in demands]) * (widths[:, None] <= np.array(room))
    groups, kinds = worth.shape
    rows = np.vstack([np.kron(np.eye(groups), np.ones(kinds)), np.kron(widths, np.eye(kinds))])
    limits = LinearConstraint(rows, ub=[*demands.values(), *room])
    solution = milp(-worth.ravel(), constraints=limits).x  # with no integer variable
    assert solution is not None  # running nothing is always feasible
    shares: list[list[float]] = (solution.reshape(groups, kinds) * (worth > 0)).tolist()
    return shares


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
        )
        self.credit: dict[str, float] = defaultdict(float)  # rounds owed, less rounds had


class Gavel(RoundOrder[_GavelGang]):
    """Shares time on GPU types to maximise summed throughput, or throughput per unit of price.

    A job's throughput counts as 1 on its best type. Rounds go to those owed most time. Jobs of
    many tasks stay out of the program, and take free devices by arrival.
    """

    def __init__(
        self, objective: Literal["throughput", "cost"] = "throughput", round_s: Positive = 360
    ) -> None:
        super().__init__(round_s)
        self._per_cost = objective == "cost"
        self._groups: dict[Demand, dict[_GavelGang, None]] = {}
        self._problem: object = None
        self._shares: list[list[float]] = []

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
        for gang, kind in sorted(self._owed(room), key=lambda pair: -pair[0].credit[pair[1]]):
            if gang not in chosen and room[kind] >= gang.target_width:
                chosen[gang] = kind
                room[kind] -= gang.target_width
                gang.credit[kind] -= 1
        for gang in self.running:  # what the program leaves over is not taken from anyone
            if gang not in chosen and room[gang.kind] >= gang.target_width:
                chosen[gang] = gang.kind
                room[gang.kind] -= gang.target_width
        yield from self.run_only(view, chosen)
        yield from self.fill(view, self.waiting)

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_batch_jobs:
            yield "on jobs of many tasks it preempts nothing, and serves them by arrival"

    def _owed(self, room: dict[str, int]) -> Iterator[tuple[_GavelGang, str]]:
        """Credit each group's shares to its jobs, and yield each job with a kind that it is owed.

        A job gets at most one share. Running jobs go first, and then the oldest.
        """
        # More jobs than devices make no difference to the program.
        counts = {d: min(len(group), sum(room.values())) for d, group in self._groups.items()}
        if (problem := (list(counts.items()), list(room.values()))) != self._problem:
            self._problem, self._shares = problem, time_shares(counts, problem[1])
        for group, shares in zip(self._groups.values(), self._shares, strict=True):
            left = dict(zip(room, shares, strict=True))
            for gang in sorted(group, key=lambda gang: not gang.width):
                own = 1.0
                for kind in gang.kinds:
                    if (share := min(own, left[kind])) > _NEGLIGIBLE:
                        own, left[kind] = own - share, left[kind] - share
                        gang.credit[kind] += share
                        if gang.credit[kind] > _NEGLIGIBLE:
                            yield gang, kind
                if max(left.values()) <= _NEGLIGIBLE:
                    break
