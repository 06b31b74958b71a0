"""Keeps the latest episodes, from which updates are drawn."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from mrsched.learn.recipes import Recipe
from mrsched.learn.rollouts import Step, play
from mrsched.learn.shaping import shaped
from mrsched.learn.workloads import Workloads
from mrsched.policies.jederl.network import Interface
from mrsched.policies.jederl.observer import Choice, Chooser

_EPISODES_IN_A_BATCH = 2  # each has its graphs embedded, which is most of an update's cost


class ReplayBuffer:
    def __init__(self, workloads: Workloads, interface: Interface, recipe: Recipe) -> None:
        self._workloads, self._interface, self._shaping = workloads, interface, recipe.shaping
        self._episodes: deque[tuple[int, list[Step]]] = deque(maxlen=recipe.replay_episodes)

    def add(self, workload: int, choose: Chooser) -> int:
        """Play a training workload, and return the number of steps.

        Rewards are in units of the mean task, so that no scale is built in. Unshaped ones grow
        with the number of jobs, so they are also per job.
        """
        trial = self._workloads.training(workload)
        steps = play(trial, choose, self._interface)
        scale = steps[0].observation.unit_s
        if self._shaping:
            steps = shaped(steps)
        else:
            scale *= len(trial.setup.workload.jobs)
        self._episodes.append((workload, [s._replace(reward=s.reward / scale) for s in steps]))
        return len(steps)

    def sample(self, count: int, length: int, draws: np.random.Generator) -> list[list[Step]]:
        """Return segments of `length` consecutive steps, or fewer where an episode ends."""
        episodes = draws.integers(len(self._episodes), size=_EPISODES_IN_A_BATCH)
        segments = []
        for episode in draws.choice(episodes, count):
            steps = self._episodes[episode][1]
            first = draws.integers(len(steps))
            segments.append(steps[first : first + length])
        return segments

    def state(self) -> list[tuple[int, list[Choice]]]:
        """Return each episode's workload and choices, from which it can be played again."""
        return [(workload, [step.choice for step in steps]) for workload, steps in self._episodes]

    def restore(self, state: Sequence[tuple[int, Sequence[Choice]]]) -> None:
        for workload, choices in state:
            self.add(workload, _repeating(choices))


def _repeating(choices: Sequence[Choice]) -> Chooser:
    left = iter(choices)
    return lambda _: next(left)
