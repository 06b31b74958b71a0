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
from mrsched.learn.recipes import Recipe
from mrsched.learn.rollouts import greedy, play, score_s
from mrsched.policies.jederl.agent import Agent
from mrsched.policies.jederl.graphs import Floats
from mrsched.policies.jederl.model_file import Model
from mrsched.policies.jederl.network import WIDTH, Weights

_HEADS = ("task_head", "pair_head")
_RIDGE = 0.01  # bounds the changes in directions that no choice depends on
_MOST_OBSERVATIONS = 300


class Evolution:
    """`fisher` has each head's Fisher information, as a running mean over the generations."""

    def __init__(self, recipe: Recipe, masks: Weights) -> None:
        self._recipe, self._masks = recipe, masks
        self.fisher: dict[str, Floats] = {}

    def evolve(
        self, model: Model, trials: Sequence[Trial], step: float, draws: np.random.Generator
    ) -> tuple[dict[str, Floats], int]:
        """Return the heads after one generation, and the number of episodes that it took.

        A change and its opposite are tried on each trial. A change moves the scores of rival
        choices by about `spread`, in the units of the softmax.
        """
        recipe, weights = self._recipe, model.weights
        probes = self._update_fisher(model, trials)
        scales = {name: _whitening(self.fisher[name]) for name in _HEADS}
        changes, gains = [], []
        for trial in trials:
            change = {
                name: scale @ draws.normal(0, recipe.spread, len(scale)) * self._masks.get(name, 1)
                for name, scale in scales.items()
            }
            rivals = [{**weights, **_moved(weights, change, sign)} for sign in (1, -1)]
            plus_s, minus_s = (score_s([trial], greedy(model._replace(weights=w))) for w in rivals)
            changes.append(change)
            gains.append((minus_s - plus_s) / (minus_s + plus_s or 1))
        clipped = np.clip(gains, -recipe.most_gain, recipe.most_gain)
        shares = clipped / (len(gains) * np.sqrt(np.mean(clipped**2)) or 1)
        mean = {name: shares @ np.array([change[name] for change in changes]) for name in scales}
        return _moved(weights, mean, step), probes + 2 * len(trials)

    def _update_fisher(self, model: Model, trials: Sequence[Trial]) -> int:
        """Measure it on one trial, or on all to start the running mean. Return on how many."""
        memory = self._recipe.fisher_memory
        probes = trials if memory and not self.fisher else trials[:1]
        found = [_fisher_on(trial, model) for trial in probes]
        for name in _HEADS:
            latest: Floats = np.mean([one[name] for one in found], 0)
            self.fisher[name] = memory * self.fisher.get(name, latest) + (1 - memory) * latest
        return len(probes)


def _moved(weights: Weights, change: Weights, factor: float) -> dict[str, Floats]:
    return {name: weights[name] + factor * change[name] for name in change}


def _fisher_on(trial: Trial, model: Model) -> dict[str, Floats]:
    steps = play(trial, Agent(model.weights).choose, model.interface)
    batch = Batch([step.observation for step in steps[:: 1 + len(steps) // _MOST_OBSERVATIONS]])
    w = {name: torch.from_numpy(array) for name, array in model.weights.items()}
    tasks, _, pairs = batch.embed(w)
    x = batch.inputs
    return {
        "task_head": _fisher(w["task_head"], x.tasks, tasks, x.system_of_task),
        "pair_head": _fisher(w["pair_head"], batch.pairs, pairs, batch.task_of_pair),
    }


def _fisher(head: Tensor, rows: Tensor, embedded: Tensor, groups: Tensor) -> Floats:
    """Return the Fisher information of a head's softmax."""
    inputs = torch.hstack([rows[:, : len(head) - WIDTH], embedded])
    # Softened, since the runner-up matters even to a head that is sure of itself.
    chances = log_softmax(inputs @ head / 3, groups).exp()[:, None]
    centred = inputs - sums(chances * inputs, groups)[groups]
    return ((chances * centred).T @ centred / (groups[-1] + 1)).numpy()


def _whitening(fisher: Floats) -> Floats:
    """Return the matrix that undoes the strong correlation of a head's inputs."""
    sizes, directions = np.linalg.eigh(fisher)
    return np.asarray(directions / np.sqrt((sizes + _RIDGE) * len(fisher)) @ directions.T)
