"""DDPG (Lillicrap et al., ICLR 2016) for a discrete choice.

No gradient passes through a choice, so the actor climbs the exact mean of Q under its softmax.
"""

from collections.abc import Sequence

import torch

from mrsched.learn.batches import Batch
from mrsched.learn.networks import Trainable
from mrsched.learn.recipes import Recipe
from mrsched.learn.rollouts import Step


def update(
    actor: Trainable, critic: Trainable, segments: Sequence[list[Step]], recipe: Recipe, act: bool
) -> None:
    """Take a gradient step for the critic and, if `act`, for the actor.

    Each segment has `return_steps` steps and the one after, or fewer at the end of its episode.
    """
    steps, discount = recipe.return_steps, recipe.discount
    rewards = [sum(s.reward * discount**n for n, s in enumerate(one[:steps])) for one in segments]
    goes_on = torch.tensor([len(one) > steps for one in segments])
    later = Batch([one[-1].observation for one in segments])
    future = later.expected(actor.target, later.values(critic.target))
    targets = torch.tensor(rewards) + discount**steps * future * goes_on

    now = Batch([one[0].observation for one in segments])
    values = now.values(critic.weights)
    taken = values[now.pair_of([one[0].choice for one in segments])]
    critic.descend((taken - targets).square().mean())
    critic.follow(recipe.target_rate)
    if act:
        actor.descend(-now.expected(actor.weights, values.detach()).mean())
        actor.follow(recipe.target_rate)
