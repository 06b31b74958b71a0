"""The Markov decision process of MDPS.

A state is a histogram of load levels for each locality class, and how many steps the job has
waited. An action picks a class and a load level, or waits. Nodes of one class are interchangeable,
so the histograms lose nothing against a state with one load for each node.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mrsched.policies.mdps.toolbox import action_values

LOAD_LEVELS = 3  # those of `view.load_level`
FULL = LOAD_LEVELS - 1

Histogram = tuple[int, ...]
"""How many nodes are at each load level."""

WAIT = 0


def placing(locality: int, level: int) -> int:
    """Return the action that starts the task in a locality class, on a node at this load level."""
    return 1 + locality * FULL + level


@dataclass(frozen=True)
class Parameters:
    migration: float  # the paper's a: weighs the time lost to moving data, or to waiting
    locality: float  # b
    load: float  # g
    step: float  # a step's length, as a share of the task's own time
    wait_levels: int
    rise: float  # the chance that the chosen node's load goes up a level
    fall: float  # the chance that another node's load goes down a level
    discount: float
    epsilon: float


@dataclass(frozen=True)
class NodeClass:
    nodes: int
    closeness: float  # 1 with a replica, 0 for the farthest class
    read: float  # the time to fetch the block, as a share of the task's own time


@cache
def histograms(nodes: int) -> dict[Histogram, int]:
    """Return every histogram of that many nodes, each with its number."""
    found = itertools.combinations_with_replacement(range(LOAD_LEVELS), nodes)
    return {_histogram(levels): number for number, levels in enumerate(found)}


def _histogram(levels: Sequence[int]) -> Histogram:
    return tuple(levels.count(level) for level in range(LOAD_LEVELS))


@cache
def _class_moves(nodes: int, chosen: int | None, rise: float, fall: float) -> sparse.csr_array:
    """Return one class's transitions, when a node at level `chosen` (if any) gets the task."""
    numbers = histograms(nodes)
    moves = np.zeros((len(numbers), len(numbers)))
    for histogram, row in numbers.items():
        levels = [level for level, count in enumerate(histogram) for _ in range(count)]
        outcomes: dict[tuple[int, ...], float] = {(): 1.0}
        if chosen in levels:
            levels.remove(chosen)
            outcomes = {(chosen,): 1 - rise, (chosen + 1,): rise}
        for level in levels:
            grown: dict[tuple[int, ...], float] = {}
            for others, chance in outcomes.items():
                for new, factor in ((level, 1 - fall), (max(0, level - 1), fall)):
                    key = tuple(sorted((*others, new)))
                    grown[key] = grown.get(key, 0.0) + chance * factor
            outcomes = grown
        for after, chance in outcomes.items():
            moves[row, numbers[_histogram(after)]] = chance
    return sparse.csr_array(moves)


def _kron(matrices: Sequence[sparse.csr_array]) -> sparse.csr_array:
    return reduce(lambda a, b: sparse.csr_array(sparse.kron(a, b)), matrices)


def build(
    classes: Sequence[NodeClass], given: Parameters
) -> tuple[list[sparse.csr_array], NDArray[np.float64]]:
    """Return the transitions by action, and the rewards by state and action.

    In the numbering of the states, the wait level varies fastest.
    """
    waits = np.arange(given.wait_levels)

    def moves(
        chosen_class: int | None, level: int, next_wait: NDArray[np.int_]
    ) -> sparse.csr_array:
        loads = [
            _class_moves(c.nodes, level if place == chosen_class else None, given.rise, given.fall)
            for place, c in enumerate(classes)
        ]
        return _kron([*loads, sparse.csr_array(np.eye(len(waits))[next_wait])])

    loads = itertools.product(*(histograms(node_class.nodes) for node_class in classes))
    states = np.array([(*itertools.chain(*each), wait) for each in loads for wait in waits])
    waiting = moves(None, 0, np.minimum(waits + 1, waits[-1]))
    wait_reward = -given.migration * given.step * (states[:, -1] + 1)
    transitions, rewards = [waiting], [wait_reward]
    for place, node_class in enumerate(classes):
        for level in range(FULL):
            # Choosing a node that is not there means waiting.
            possible = states[:, place * LOAD_LEVELS + level] > 0
            placed = moves(place, level, np.zeros_like(waits))
            transitions.append(
                sparse.csr_array(
                    sparse.diags_array(possible * 1.0) @ placed
                    + sparse.diags_array(~possible * 1.0) @ waiting
                )
            )
            reward = (
                given.locality * node_class.closeness
                - given.migration * node_class.read
                - given.load * level / FULL
            )
            rewards.append(np.where(possible, reward, wait_reward))
    return transitions, np.column_stack(rewards)


class SolvedModel:
    """Knows, for each state and placement, whether it beats waiting."""

    def __init__(self, classes: tuple[NodeClass, ...], given: Parameters) -> None:
        self.values = action_values(*build(classes, given), given.discount, given.epsilon)
        self._numbers = [histograms(node_class.nodes) for node_class in classes]
        self._wait_levels = given.wait_levels
        self._accepts: list[list[bool]] = (self.values >= self.values[:, [WAIT]]).tolist()
        self.always_accepts = [
            all(row[placing(place, level)] for row in self._accepts for level in range(FULL))
            for place in range(len(classes))
        ]
        """For each class, whether placing there beats waiting in every state."""

    def accepts(self, loads: Sequence[Histogram], waited: int, action: int) -> bool:
        """Return whether a placement is at least as good as waiting."""
        state = 0
        for numbers, histogram in zip(self._numbers, loads, strict=True):
            state = state * len(numbers) + numbers[histogram]
        return self._accepts[state * self._wait_levels + waited][action]


solve = cache(SolvedModel)
