"""The simulator as a Gymnasium environment, with the choices that JEDERL makes."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from mrsched.errors import InputError
from mrsched.inputs.scenario.scenario import Scenario, ScenarioSource
from mrsched.learn.episode import Episode
from mrsched.learn.workloads import PAPER_SCENARIO, TRAINING_SEEDS, TRAINING_WORKLOADS
from mrsched.policies.jederl.features import DEVICE_FEATURES, PAIR_FEATURES, TASK_FEATURES
from mrsched.policies.jederl.network import Interface

Arrays = dict[str, NDArray[Any]]

_BOUND = 1000.0
_INTERFACE = Interface(version=1)  # users' trained agents depend on the observation's columns


class DagEnv(gymnasium.Env[dict[str, Any], np.int64]):
    """Action `task * devices + device` queues a candidate task on a device.

    The reward is minus the job-seconds spent in the system since the last step. Only the first
    `max_tasks` candidates are shown. A masked action changes nothing, and costs as much as if
    every job had waited for one mean task.
    """

    def __init__(self, scenario: ScenarioSource | None = None, max_tasks: int = 64) -> None:
        self._scenario = Scenario(PAPER_SCENARIO if scenario is None else scenario)
        if self._scenario.sweep:
            raise InputError(f"{self._scenario.context.source}: sweep: an environment takes none")
        if max_tasks < 1:
            raise InputError(f"max_tasks should be at least 1, not {max_tasks}")
        setup = self._scenario.trial({}, 0).setup
        if not setup.workload.jobs:
            raise InputError(f"{self._scenario.context.source}: workload: there are no jobs")
        self._tasks, self._devices = max_tasks, sum(setup.cluster.slots)
        self._shapes = {
            "tasks": (max_tasks, len(TASK_FEATURES)),
            "devices": (self._devices, len(DEVICE_FEATURES)),
            "pairs": (max_tasks, self._devices, len(PAIR_FEATURES)),
        }
        boxes = {name: spaces.Box(-_BOUND, _BOUND, shape) for name, shape in self._shapes.items()}
        actions = max_tasks * self._devices
        self.observation_space = spaces.Dict({**boxes, "action_mask": spaces.MultiBinary(actions)})
        self.action_space = spaces.Discrete(actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        """Start on a training seed. `options={"seed": N}` runs the scenario's seed N instead."""
        super().reset(seed=seed)
        drawn = TRAINING_SEEDS + int(self.np_random.integers(TRAINING_WORKLOADS))
        setup = self._scenario.trial({}, (options or {}).get("seed", drawn)).setup
        self._episode, self._jobs = Episode(setup, _INTERFACE), len(setup.workload.jobs)
        return self._observe(), {}

    def step(self, action: int | np.int64) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode.observation is None:
            raise gymnasium.error.ResetNeeded("every job has ended; call reset()")
        masked = action not in self.action_space or not self.action_masks()[action]
        if masked:
            reward = -episode.observation.unit_s * self._jobs
        else:
            reward = episode.step(*divmod(int(action), self._devices))
        info: dict[str, Any] = {"masked": masked}
        if ended := episode.observation is None:
            info["mean_response_s"] = episode.job_seconds.total / self._jobs
        return self._observe(), float(reward), ended, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions are allowed. sb3-contrib looks for this name."""
        mask = np.zeros((self._tasks, self._devices), bool)
        if (now := self._episode.observation) is not None:
            mask[: len(now.allowed)] = now.allowed[: self._tasks]
        return mask.ravel()

    def _observe(self) -> Arrays:
        arrays = {name: np.zeros(shape, np.float32) for name, shape in self._shapes.items()}
        if (now := self._episode.observation) is not None:
            allowed = now.allowed[: self._tasks].nonzero()
            arrays["tasks"][: len(now.tasks)] = now.tasks[: self._tasks]
            arrays["devices"][:] = now.devices
            arrays["pairs"][allowed] = now.pairs(*allowed)
        clipped = {name: array.clip(-_BOUND, _BOUND) for name, array in arrays.items()}
        return {**clipped, "action_mask": self.action_masks().astype(np.int8)}


gymnasium.register("mrsched/Dag-v0", f"{__name__}:DagEnv")
