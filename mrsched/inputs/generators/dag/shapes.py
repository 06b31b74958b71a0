"""Random graphs. Each function returns every task's parents, which are earlier tasks."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

Parents = list[list[int]]


def _layered(size: int, draws: np.random.Generator) -> Parents:
    """Return layers about as wide as the graph is deep. A task has 1 to 3 parents just above."""
    width = size**0.5 * draws.uniform(0.5, 1.5)
    parents: Parents = []
    above = range(0)
    while len(parents) < size:
        count = min(size - len(parents), max(1, round(width * draws.uniform(0.5, 1.5))))
        layer = range(len(parents), len(parents) + count)
        for wanted in draws.integers(1, 4, count):
            parents.append(sorted(above[at] for at in draws.permutation(len(above))[:wanted]))
        above = layer
    return parents


def _fork_join(size: int, draws: np.random.Generator) -> Parents:
    """Return fans of 2 to 8 tasks, each between two single tasks."""
    joins = [0]
    while joins[-1] < size - 1:
        joins.append(min(size - 1, joins[-1] + int(draws.integers(3, 10))))
    parents: Parents = [[]]
    for fork, join in pairwise(joins):
        fan = list(range(fork + 1, join))
        parents += [[fork] for _ in fan] + [fan or [fork]]
    return parents


def _chain(size: int, draws: np.random.Generator) -> Parents:
    return [[task - 1] if task else [] for task in range(size)]


def _out_tree(size: int, draws: np.random.Generator) -> Parents:
    return [[int(draws.integers(task))] if task else [] for task in range(size)]


def _in_tree(size: int, draws: np.random.Generator) -> Parents:
    parents: Parents = [[] for _ in range(size)]
    for task in range(size - 1):
        parents[int(draws.integers(task + 1, size))].append(task)
    return parents


SHAPES: dict[str, Callable[[int, np.random.Generator], Parents]] = {
    "layered": _layered,
    "fork_join": _fork_join,
    "chain": _chain,
    "out_tree": _out_tree,
    "in_tree": _in_tree,
}
