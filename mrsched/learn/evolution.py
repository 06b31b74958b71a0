"""Evolution strategies on the two heads: Mania, Guy and Recht's random search (NeurIPS 2018).

Opposite changes to the weights are tried on one workload, so that its luck cancels. Unlike DDPG,
this needs no estimate of what a single choice among hundreds was worth.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mrsched.inputs.scenario.scenario import Trial
from mrsched.learn.batches import Batch, log_softmax, sums
from mrsched.learn.rollouts import greedy, play, score_s
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.graphs import Floats
from mrsched.policies.jederl.network import WIDTH, Weights

_RIDGE = 0.01  # bounds the changes in directions that no choice depends on
_MOST_OBSERVATIONS = 300


def evolve(
    weights: Weights,
    trials: Sequence[Trial],
    spread: float,
    step: float,
    draws: np.random.Generator,
) -> dict[str, Floats]:
    """Return the heads after one generation, which tries a change and its opposite on each trial.

    A change moves the scores of rival choices by about `spread`, in the units of the softmax.
    """
    scales = _scales(weights, trials[0])
    changes, gains = [], []
    for trial in trials:
        change = {
            name: scale @ draws.normal(0, spread, len(scale)) for name, scale in scales.items()
        }
        plus_s, minus_s = (
            score_s([trial], greedy({**weights, **_moved(weights, change, sign)}))
            for sign in (1, -1)
        )
        changes.append(change)
        gains.append((minus_s - plus_s) / (minus_s + plus_s or 1))
    shares = np.array(gains) / (len(gains) * np.sqrt(np.mean(np.square(gains))) or 1)
    mean = {name: shares @ np.array([change[name] for change in changes]) for name in scales}
    return _moved(weights, mean, step)


def _moved(weights: Weights, change: Weights, factor: float) -> dict[str, Floats]:
    return {name: weights[name] + factor * change[name] for name in change}


def _scales(weights: Weights, trial: Trial) -> dict[str, Floats]:
    """Return for each head the matrix that undoes the strong correlation of its inputs."""
    steps = play(trial, Agent(weights).choose)
    batch = Batch([step.observation for step in steps[:: 1 + len(steps) // _MOST_OBSERVATIONS]])
    w = {name: torch.from_numpy(array) for name, array in weights.items()}
    tasks, pairs = batch.embed(w)
    return {
        "task_head": _whitening(
            w["task_head"], batch.inputs.tasks, tasks, batch.inputs.system_of_task
        ),
        "pair_head": _whitening(w["pair_head"], batch.pairs, pairs, batch.task_of_pair),
    }


def _whitening(head: Tensor, rows: Tensor, embedded: Tensor, groups: Tensor) -> Floats:
    """Return the inverse root of the softmax's Fisher information."""
    inputs = torch.hstack([rows[:, : len(head) - WIDTH], embedded])
    # Softened, since the runner-up matters even to a head that is sure of itself.
    chances = log_softmax(inputs @ head / 3, groups).exp()[:, None]
    centred = inputs - sums(chances * inputs, groups)[groups]
    fisher = (chances * centred).T @ centred / (groups[-1] + 1)
    sizes, directions = np.linalg.eigh(fisher.numpy())
    return np.asarray(directions / np.sqrt((sizes + _RIDGE) * len(head)) @ directions.T)
