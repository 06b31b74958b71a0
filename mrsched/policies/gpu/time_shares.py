"""Gavel's linear programs, which share out time on each kind of device among groups of jobs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

_NEGLIGIBLE = 1e-9
_KEPT = 1 - 1e-7  # the part of its service that a fixed group keeps, so that rounding leaves room

_Floats = NDArray[np.float64]


class Demand(NamedTuple):
    """A job's width, the worth of its running on each kind of device, and its weight."""

    width: int
    worth: tuple[float, ...]
    weight: float = 1.0


class _Program:
    """The variables are how many jobs of each group are on each kind, on average."""

    def __init__(self, demands: Mapping[Demand, int], room: Sequence[int]) -> None:
        self.widths = widths = np.array([demand.width for demand in demands])
        fits = widths[:, None] <= np.array(room)
        self.worth = np.array([demand.worth for demand in demands]) * fits
        groups, kinds = self.worth.shape
        self.by_group = np.kron(np.eye(groups), np.ones(kinds))
        self.rows = np.vstack([self.by_group, np.kron(widths, np.eye(kinds))])
        self.limits = np.array([*demands.values(), *room], float)

    def shares(self, solution: _Floats) -> list[list[float]]:
        found: list[list[float]] = (solution.reshape(self.worth.shape) * (self.worth > 0)).tolist()
        return found


def _minimum(costs: _Floats, rows: _Floats, limits: _Floats) -> tuple[_Floats, _Floats]:
    """Return the cheapest variables that keep the rows within the limits, and each row's price."""
    found = linprog(costs, rows, limits)
    assert found.x is not None  # running nothing is feasible, and so is each step's solution
    return found.x, -found.ineqlin.marginals


def most_worth(demands: Mapping[Demand, int], room: Sequence[int]) -> list[list[float]]:
    """Return the shares that maximise the summed worth. `demands` counts each group's jobs."""
    program = _Program(demands, room)
    return program.shares(_minimum(-program.worth.ravel(), program.rows, program.limits)[0])


def max_min_fair(demands: Mapping[Demand, int], room: Sequence[int]) -> list[list[float]]:
    """Return the shares that make the worst-served job as well served as it can be, and so on up.

    A job's service is its throughput over what an even share of every kind would give it, times
    its width, over its weight. Each step of water filling fixes the groups that can get no more.
    """
    return _fill_one_kind(demands, *room) if len(room) == 1 else _fill_by_programs(demands, room)


def _fill_one_kind(demands: Mapping[Demand, int], room: float) -> list[list[float]]:
    """Fill the water directly: each job gets devices by its weight, up to its width."""
    fitting = [demand for demand in demands if demand.width <= room and demand.worth[0] > 0]
    weight = sum(demand.weight * demands[demand] for demand in fitting)
    shares = dict.fromkeys(demands, 0.0)
    for demand in sorted(fitting, key=lambda demand: demand.width / demand.weight):
        count = demands[demand]
        if demand.width / demand.weight * weight <= room:
            shares[demand] = count * _KEPT
            room, weight = room - demand.width * shares[demand], weight - demand.weight * count
        else:
            shares[demand] = room / weight * demand.weight * count / demand.width
    return [[share] for share in shares.values()]


def _fill_by_programs(demands: Mapping[Demand, int], room: Sequence[int]) -> list[list[float]]:
    program = _Program(demands, room)
    even = program.worth @ np.array(room) / max(1, sum(room))
    rising, even = even > 0, np.maximum(even, _NEGLIGIBLE)
    weights = np.array([demand.weight * count for demand, count in demands.items()])
    scale = program.widths / even / weights * weights.mean()
    service = program.by_group * (program.worth * scale[:, None]).ravel()
    floors, solution = np.zeros(len(demands)), np.zeros(program.worth.size)
    while rising.any():  # the last variable is the level that all rising groups reach
        level = np.append(np.zeros(len(program.rows)), rising)
        rows = np.column_stack([np.vstack([program.rows, -service]), level])
        costs = np.append(np.zeros(len(solution)), -1.0)
        found, prices = _minimum(costs, rows, np.append(program.limits, -floors))
        solution, prices = found[:-1], prices[len(program.rows) :] * rising
        fixed = rising & (prices >= prices.max() * 1e-6)
        floors[fixed] = found[-1] * _KEPT
        rising &= ~fixed
    return program.shares(solution)
