"""How a network is trained. Phases run in the order imitation, DDPG, evolution."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """A round of imitation or DDPG is an episode and then updates; of evolution, a generation."""

    imitation: int = 16
    ddpg: int = 12
    evolution: int = 48
    validation_workloads: int = 12
    validate_every: int = 8  # rounds
    replay_episodes: int = 16
    batch: int = 32
    imitation_updates: int = 12  # in a round
    imitation_rate: float = 0.01
    updates_per_step: float = 0.1
    critic_only: int = 4  # rounds, or an untrained critic would undo the imitation
    actor_rate: float = 0.0003
    critic_rate: float = 0.005
    target_rate: float = 0.05
    discount: float = 0.99
    return_steps: int = 20
    noise: float = 0.02
    trials: int = 6  # in a generation; each is run with a change and its opposite
    spread: float = 1.5
    step: float = 0.9  # in the first generation; it falls from there


RECIPES = {
    "tuned": Recipe(),
    "paper": Recipe(
        imitation=0,
        ddpg=16,
        evolution=0,
        validate_every=4,
        batch=16,
        updates_per_step=1.0,
        critic_only=0,
        actor_rate=0.001,
        critic_rate=0.005,
        target_rate=0.01,
        discount=0.9,
        return_steps=1,
        noise=0.1,
    ),
}
