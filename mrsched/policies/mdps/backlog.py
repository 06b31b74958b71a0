"""The Markov decision process of adaptive MDPS: how a job should drain its backlog.

A state is the number of tasks that wait for the nodes with replicas, and how much of the job's
latest remote read is still to come. Waiting lets a step pass, in which those nodes take a Poisson
number of tasks. Going remote takes one task off at once, begins a new read, and pays a price for
what that read costs other jobs. Each step costs 1 until no task waits and no read is left.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import factorial

from mrsched.policies.mdps.toolbox import action_values

MOST_TASKS = 32
READ_STEPS = 4  # the length of a remote read, which sets the length of a step
_DISCOUNT, _EPSILON = 0.999, 0.1


def build(
    starts_per_read: float, price: float
) -> tuple[list[sparse.csr_array], NDArray[np.float64]]:
    """Return the transitions and rewards of waiting and of going remote. `price` is in reads."""
    tasks, reads = np.arange(MOST_TASKS + 1), np.arange(READ_STEPS + 1)
    mean = starts_per_read / READ_STEPS
    chances = np.exp(-mean) * mean**tasks / factorial(tasks)
    drained = np.tril(chances[np.abs(tasks[:, None] - tasks)])
    drained[:, 0] = np.maximum(0.0, 1 - drained[:, 1:].sum(axis=1))
    wait = np.kron(drained, np.eye(len(reads))[np.maximum(reads - 1, 0)])
    remote = np.kron(np.eye(len(tasks), k=-1), np.eye(len(reads))[[READ_STEPS] * len(reads)])
    rewards = np.full((len(wait), 2), [-1.0, -price * READ_STEPS])
    rewards[0, 0] = 0.0
    # With no task left, there is only waiting.
    remote[: len(reads)], rewards[: len(reads), 1] = wait[: len(reads)], rewards[: len(reads), 0]
    return [sparse.csr_array(wait), sparse.csr_array(remote)], rewards


@cache
def solve(starts_per_read: float, price: float) -> list[list[bool]]:
    """Return whether to go remote, by waiting tasks and by the steps of reading left."""
    values = action_values(*build(starts_per_read, price), _DISCOUNT, _EPSILON)
    go: list[list[bool]] = (values[:, 1] > values[:, 0]).reshape(MOST_TASKS + 1, -1).tolist()
    return go
