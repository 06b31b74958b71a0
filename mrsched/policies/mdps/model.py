"""The Markov decision process of MDPS. An episode is the life of one task until it is placed.

A state is a histogram of load levels for each locality class, and how many steps the job has
waited. An action waits, or picks a class and a load level and so ends the episode. Nodes of one
class are interchangeable, so the histograms lose nothing against a load for each node.
"""

import itertools
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mrsched.policies.mdps.levels import LoadLevel
from mrsched.policies.mdps.toolbox import action_values

Histogram = tuple[int, ...]
"""How many nodes are at each load level."""

WAIT = 0


class Parameters(NamedTuple):
    migration: float  # the paper's a: weighs the time that the task loses, reading or waiting
    locality: float  # b
    load: float  # g
    step: float  # a step's length, as a share of the task's own time
    wait_levels: int
    discount: float
    epsilon: float

    def placing(self, closeness: float, lost: float, load: float) -> float:
        """Return the reward for a placement that makes the task longer by the share `lost`."""
        return self.locality * closeness - self.migration * lost - self.load * load

    def waiting(self, waited: int) -> float:
        """Return the reward for one more step of waiting, which is dearer than the one before."""
        return -self.migration * self.step * (waited + 1)


class NodeClass(NamedTuple):
    """Nodes that are equally far from the block. The first class is those with a replica."""

    nodes: int
    closeness: float  # 1 with a replica, 0 for the farthest class
    read: float  # the time lost on idle links, as a share of the task's own time
    levels: tuple[LoadLevel, ...]


@cache
def histograms(nodes: int, levels: int) -> dict[Histogram, int]:
    """Return every histogram of that many nodes, each with its number."""
    found = itertools.combinations_with_replacement(range(levels), nodes)
    return {tuple(map(one.count, range(levels))): number for number, one in enumerate(found)}


@lru_cache(maxsize=256)
def _class_moves(nodes: int, levels: tuple[LoadLevel, ...]) -> sparse.csr_array:
    """Return how one class's histogram changes in a step."""
    numbers = histograms(nodes, len(levels))
    moves = np.zeros((len(numbers), len(numbers)))
    for histogram, row in numbers.items():
        outcomes = {histogram: 1.0}
        for level, count in enumerate(histogram):
            fall, falls_to = levels[level][:2]
            for _ in range(count if fall else 0):
                grown = {counts: chance * (1 - fall) for counts, chance in outcomes.items()}
                for counts, chance in outcomes.items():
                    after = tuple(
                        n - (at == level) + (at == falls_to) for at, n in enumerate(counts)
                    )
                    grown[after] = grown.get(after, 0.0) + chance * fall
                outcomes = grown
        for after, chance in outcomes.items():
            moves[row, numbers[after]] = chance
    return sparse.csr_array(moves)


def _placing_rewards(classes: Sequence[NodeClass], given: Parameters) -> NDArray[np.float64]:
    """Return each placement's reward by the state of the loads. It is -inf without such a node."""
    counts = [np.array(list(histograms(one.nodes, len(one.levels)))) for one in classes]
    rows = np.indices([len(one) for one in counts]).reshape(len(classes), -1)
    # A read from afar comes from the best of the replicas' disks.
    contention = [level.contention for level in classes[0].levels]
    afar = np.where(counts[0] > 0, contention, np.inf).min(axis=1)[rows[0]]
    columns = []
    for place, (_, closeness, read, levels) in enumerate(classes):
        for number, level in enumerate(levels[:-1]):
            reward = given.placing(closeness, read, level.busy + level.contention)
            reward -= given.load * afar if place else 0.0
            columns.append(np.where(counts[place][rows[place], number] > 0, reward, -np.inf))
    return np.column_stack(columns)


def build(
    classes: Sequence[NodeClass], given: Parameters
) -> tuple[list[sparse.csr_array], NDArray[np.float64]]:
    """Return the transitions by action, and the rewards by state and action.

    The wait level varies fastest in the numbering of the states. The last state is `placed`.
    """
    waits = np.arange(given.wait_levels)
    factors = [_class_moves(one.nodes, one.levels) for one in classes]
    factors.append(sparse.csr_array(np.eye(len(waits))[np.minimum(waits + 1, waits[-1])]))
    waiting = reduce(lambda a, b: sparse.csr_array(sparse.kron(a, b, format="csr")), factors)
    placed = waiting.shape[0]
    states = np.arange(placed + 1)
    ending = sparse.csr_array((np.ones(placed + 1), (states, np.full(placed + 1, placed))))
    placing = _placing_rewards(classes, given)
    rewards = np.zeros((placed + 1, 1 + placing.shape[1]))
    rewards[:-1, WAIT] = np.tile(list(map(given.waiting, waits.tolist())), len(placing))
    rewards[:-1, 1:] = placing.repeat(len(waits), axis=0)
    waiting = sparse.csr_array(sparse.block_diag([waiting, np.eye(1)], format="csr"))
    return [waiting, *[ending] * placing.shape[1]], rewards


class SolvedModel:
    """Knows what waiting is worth in each state. A placement is worth just its reward."""

    def __init__(self, classes: tuple[NodeClass, ...], given: Parameters) -> None:
        self.classes, self.given = classes, given
        values = action_values(*build(classes, given), given.discount, given.epsilon)
        self._numbers = [histograms(one.nodes, len(one.levels)) for one in classes]
        self._waiting = values[:-1, WAIT].reshape(-1, given.wait_levels).copy()

    def waiting_value(self, loads: Sequence[Histogram], waited: int) -> float:
        """Return the value of waiting one more step, and acting at best from then on."""
        state = 0
        for numbers, histogram in zip(self._numbers, loads, strict=True):
            state = state * len(numbers) + numbers[histogram]
        return self._waiting.item(state, waited)


solve = lru_cache(maxsize=4096)(SolvedModel)
