"""Trains in rounds. A round depends only on the seed and the state that the last one left."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mrsched.learn import critic, ddpg
from mrsched.learn.evolution import Evolution
from mrsched.learn.imitation import imitate, teacher
from mrsched.learn.networks import Trainable
from mrsched.learn.plain_features import plain_masks
from mrsched.learn.recipes import Recipe
from mrsched.learn.replay_buffer import ReplayBuffer
from mrsched.learn.rollouts import exploring, greedy, score_s
from mrsched.learn.workloads import TRAINING_WORKLOADS, Workloads
from mrsched.model.randomness import stream
from mrsched.policies.catalog import find_policy
from mrsched.policies.jederl.graphs import Floats
from mrsched.policies.jederl.model_file import Model
from mrsched.policies.jederl.network import Interface, Weights, random_weights, shapes


class CurvePoint(NamedTuple):
    """A point of the learning curve."""

    phase: str
    round: int
    episodes: int
    cpu_s: float
    validation_mean_response_s: float


class Trainer:
    """Holds a training's state. Each phase begins from the best weights in validation."""

    def __init__(
        self,
        workloads: Workloads,
        policy: str,
        recipe: Recipe,
        seed: int,
        start: Weights | None = None,
    ) -> None:
        """The actor begins with the weights `start`, or else with random ones."""
        self._workloads, self._recipe, self._seed = workloads, recipe, seed
        self._interface = Interface(recipe.version, recipe.reserves)
        self._validation = workloads.validation(recipe.validation_workloads)
        lengths = {"untrained": 1} | {
            p: getattr(recipe, p) for p in ("imitation", "ddpg", "evolution")
        }
        self.rounds = [(p, n, length) for p, length in lengths.items() for n in range(length)]
        self.done, self.episodes, self.cpu_s = 0, 0, 0.0
        self.curve: list[CurvePoint] = []
        layers = policy == "jederl", self._interface
        self._best, self._masks = self._first("actor", shapes(*layers), start)
        weights, masks = self._first("critic", critic.shapes(*layers, recipe.split_critic))
        self._critic = Trainable(weights, recipe.critic_rate, masks)
        self._evolution = Evolution(recipe, self._masks)
        self._begin("untrained")

    def _first(
        self, role: str, sizes: Mapping[str, tuple[int, ...]], given: Weights | None = None
    ) -> tuple[Weights, Weights]:
        """Return a network's first weights, and the masks of those that must stay at zero."""
        masks = {} if self._recipe.computed_features else plain_masks(sizes)
        weights = given or random_weights(sizes, stream(self._seed, role))
        return {name: array * masks.get(name, 1) for name, array in weights.items()}, masks

    def _begin(self, phase: str) -> None:
        recipe = self._recipe
        rate = recipe.actor_rate if phase == "ddpg" else recipe.imitation_rate
        self._actor = Trainable(self._best, rate, self._masks)
        self._replay = ReplayBuffer(self._workloads, self._interface, recipe)

    def latest(self) -> Model:
        return Model(self._actor.arrays(), self._interface)

    def best(self) -> Model:
        """Return the model that has done best in validation."""
        return Model(self._best, self._interface)

    def advance(self) -> None:
        """Take the next round."""
        began_s = time.process_time()
        phase, number, length = self.rounds[self.done]
        draws = stream(self._seed, phase, number)
        if number == 0:
            self._begin(phase)
        if phase == "imitation":
            self._imitate(draws)
        elif phase == "ddpg":
            self._ddpg(number, draws)
        elif phase == "evolution":
            self._evolve(number / length, draws)
        validation_s = None
        if (length - 1 - number) % self._recipe.validate_every == 0:
            validation_s = score_s(self._validation, greedy(self.latest()))
            if all(validation_s < point.validation_mean_response_s for point in self.curve):
                self._best = self._actor.arrays()
        self.cpu_s += time.process_time() - began_s
        if validation_s is not None:
            self.curve.append(CurvePoint(phase, self.done, self.episodes, self.cpu_s, validation_s))
        self.done += 1

    def _imitate(self, draws: np.random.Generator) -> None:
        self._replay.add(int(draws.integers(TRAINING_WORKLOADS)), teacher)
        self.episodes += 1
        for _ in range(self._recipe.imitation_updates):
            segments = self._replay.sample(self._recipe.batch, 1, draws)
            imitate(self._actor, [segment[0] for segment in segments])

    def _ddpg(self, number: int, draws: np.random.Generator) -> None:
        recipe = self._recipe
        choose = exploring(self._actor.arrays(), recipe.noise, draws)
        steps = self._replay.add(int(draws.integers(TRAINING_WORKLOADS)), choose)
        self.episodes += 1
        act = number >= recipe.critic_only
        for _ in range(max(1, round(steps * recipe.updates_per_step))):
            segments = self._replay.sample(recipe.batch, recipe.return_steps + 1, draws)
            ddpg.update(self._actor, self._critic, segments, recipe, act)

    def _evolve(self, share_done: float, draws: np.random.Generator) -> None:
        recipe = self._recipe
        numbers = draws.integers(TRAINING_WORKLOADS, size=recipe.trials).tolist()
        trials = [self._workloads.training(number) for number in numbers]
        step = recipe.step * (1 - 0.8 * share_done)
        heads, episodes = self._evolution.evolve(self.latest(), trials, step, draws)
        self._actor.restore({f"weights/{name}": head for name, head in heads.items()})
        self.episodes += episodes

    def test(self, rivals: Iterable[str]) -> dict[str, float]:
        """Return the mean response time of the best model and of rivals on the test workloads."""
        trials = self._workloads.test()
        means_s = {"the model": score_s(trials, greedy(self.best()))}
        return means_s | {name: score_s(trials, find_policy(name)) for name in rivals}

    def state(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        """Return what a checkpoint keeps: the arrays, and the rest in a form that JSON can hold."""
        parts = {"best": self._best, "actor": self._actor.state(), "critic": self._critic.state()}
        parts["fisher"] = self._evolution.fisher
        arrays = {f"{part}:{key}": a for part, some in parts.items() for key, a in some.items()}
        counts = self.done, self.episodes, self.cpu_s
        return arrays, {"counts": counts, "curve": self.curve, "replay": self._replay.state()}

    def restore(self, arrays: Weights, plain: dict[str, Any]) -> None:
        parts: dict[str, dict[str, Floats]] = {}
        for key, array in arrays.items():
            part, name = key.split(":")
            parts.setdefault(part, {})[name] = array
        self.done, self.episodes, self.cpu_s = plain["counts"]
        self.curve = [CurvePoint(*point) for point in plain["curve"]]
        self._best, self._evolution.fisher = parts["best"], parts.get("fisher", {})
        self._begin(self.rounds[self.done - 1][0])
        self._actor.restore(parts["actor"])
        self._critic.restore(parts["critic"])
        self._replay.restore(plain["replay"])
