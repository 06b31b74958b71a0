"""Runs value iteration with pymdptoolbox."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_MAX_SWEEPS = 100_000


def rounded(value: float, least: float, most: float, steps_per_doubling: int = 1) -> float:
    """Put a model's parameter on a geometric grid, so that few models need solving."""
    steps = round(steps_per_doubling * math.log2(min(max(value, least), most)))
    return float(2.0 ** (steps / steps_per_doubling))


def action_values(
    transitions: Sequence[csr_array], rewards: NDArray[np.float64], discount: float, epsilon: float
) -> NDArray[np.float64]:
    """Return Q by state and action, up to one constant. `rewards` is by state and action too.

    The toolbox stops once the span of a sweep's change is small, so its values are all off by
    nearly the same amount. Comparisons between actions hold; the values themselves do not.
    """
    from mdptoolbox.mdp import ValueIteration

    # Its constructor takes time and memory quadratic in the states, to check the input and to
    # bound the sweeps. So it gets a two-state problem, and the real one is swapped in.
    stand_in = np.array([[[0.75, 0.25], [0.25, 0.75]]])
    solver = ValueIteration(stand_in, np.eye(2, 1), discount, epsilon)
    solver.S, solver.A = rewards.shape
    solver.P, solver.R = tuple(transitions), tuple(np.ascontiguousarray(rewards.T))
    solver.V, solver.max_iter = np.zeros(solver.S), _MAX_SWEEPS
    solver.run()
    values = np.array(solver.V)
    ahead: NDArray[np.float64] = np.column_stack([matrix @ values for matrix in transitions])
    return rewards + discount * ahead
