"""How a network is trained. Phases run in the order imitation, DDPG, evolution."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """A round of imitation or DDPG is an episode and then updates; of evolution, a generation."""

    imitation: int = 0
    ddpg: int = 0
    evolution: int = 0
    validation_workloads: int = 12
    validate_every: int = 8  # rounds
    replay_episodes: int = 16
    batch: int = 16

    version: int = 2  # of the model's format
    reserves: bool = False  # see Interface
    computed_features: bool = True

    imitation_updates: int = 30  # in a round
    imitation_rate: float = 0.03

    # The paper gives `batch` and the next four.
    actor_rate: float = 0.001
    critic_rate: float = 0.005
    target_rate: float = 0.01
    discount: float = 0.9
    return_steps: int = 1
    updates_per_step: float = 0.25
    critic_only: int = 1  # rounds, or the actor would follow an untrained critic
    noise: float = 0.02  # the chance of a wholly random choice
    shaping: bool = True
    split_critic: bool = True
    entropy: float = 0.02

    trials: int = 16  # in a generation; each is run with a change and its opposite
    spread: float = 2.5
    step: float = 0.45  # in the first generation; it falls from there
    most_gain: float = 0.004  # so that the noisiest kind of workload does not steer the search
    fisher_memory: float = 0.9  # the weight of earlier generations in the scale of the changes


RECIPES = {
    "tuned": Recipe(
        imitation=40,
        evolution=120,
        validation_workloads=48,
        validate_every=40,
        batch=32,
        reserves=True,
    ),
    "paper": Recipe(ddpg=40, validate_every=4),
}

# What `mrsched train --without` can leave out.
WITHOUT: dict[str, dict[str, Any]] = {
    "shaping": {"shaping": False},
    "split-critic": {"split_critic": False},
    "entropy": {"entropy": 0.0},
    "computed-features": {"computed_features": False},
}

# The settings that a checkpoint of format 1 does not state, as its training had them.
OF_FORMAT_1: dict[str, Any] = {
    "version": 1,
    "reserves": False,
    "computed_features": True,
    "shaping": False,
    "split_critic": False,
    "entropy": 0.0,
    "most_gain": 1.0,
    "fisher_memory": 0.0,
}
