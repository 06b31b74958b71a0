"""Trains in rounds. A round depends only on the seed and the state that the last one left."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mrsched.learn import ddpg
from mrsched.learn.evolution import evolve
from mrsched.learn.imitation import imitate, teacher
from mrsched.learn.networks import Trainable
from mrsched.learn.recipes import Recipe
from mrsched.learn.replay_buffer import ReplayBuffer
from mrsched.learn.rollouts import exploring, greedy, score_s
from mrsched.learn.workloads import TRAINING_WORKLOADS, Workloads
from mrsched.model.randomness import stream
from mrsched.policies.catalog import find_policy
from mrsched.policies.jederl.graphs import Floats
from mrsched.policies.jederl.network import Weights, random_weights


class CurvePoint(NamedTuple):
    """A point of the learning curve."""

    phase: str
    round: int
    episodes: int
    cpu_s: float
    validation_mean_response_s: float


class Trainer:
    """Holds a training's state. Each phase begins from `best`, the best weights in validation."""

    def __init__(self, workloads: Workloads, policy: str, recipe: Recipe, seed: int) -> None:
        self._workloads, self._recipe, self._seed = workloads, recipe, seed
        self._validation = workloads.validation(recipe.validation_workloads)
        lengths = {"untrained": 1} | {
            p: getattr(recipe, p) for p in ("imitation", "ddpg", "evolution")
        }
        self.rounds = [(p, n, length) for p, length in lengths.items() for n in range(length)]
        self.done, self.episodes, self.cpu_s = 0, 0, 0.0
        self.curve: list[CurvePoint] = []
        self.best: Weights = random_weights(policy == "jederl", stream(seed, "actor"))
        critic = random_weights(policy == "jederl", stream(seed, "critic"))
        self._critic = Trainable(critic, recipe.critic_rate)
        self._begin("untrained")

    def _begin(self, phase: str) -> None:
        recipe = self._recipe
        self._actor = Trainable(
            self.best, recipe.actor_rate if phase == "ddpg" else recipe.imitation_rate
        )
        self._replay = ReplayBuffer(self._workloads, recipe.replay_episodes)

    def weights(self) -> dict[str, Floats]:
        """Return the latest weights, whether or not they are the best."""
        return self._actor.arrays()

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
            validation_s = score_s(self._validation, greedy(self.weights()))
            if all(validation_s < point.validation_mean_response_s for point in self.curve):
                self.best = self.weights()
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
        choose = exploring(self.weights(), recipe.noise, draws)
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
        heads = evolve(self.weights(), trials, recipe.spread, step, draws)
        self._actor.restore({f"weights/{name}": head for name, head in heads.items()})
        self.episodes += 2 * recipe.trials + 1

    def test(self, rivals: Iterable[str]) -> dict[str, float]:
        """Return the mean response time of `best` and of other policies on the test workloads."""
        trials = self._workloads.test()
        means_s = {"the model": score_s(trials, greedy(self.best))}
        return means_s | {name: score_s(trials, find_policy(name)) for name in rivals}

    def state(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        """Return what a checkpoint keeps: the arrays, and the rest in a form that JSON can hold."""
        parts = {"best": self.best, "actor": self._actor.state(), "critic": self._critic.state()}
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
        self.best = parts["best"]
        self._begin(self.rounds[self.done - 1][0])
        self._actor.restore(parts["actor"])
        self._critic.restore(parts["critic"])
        self._replay.restore(plain["replay"])
