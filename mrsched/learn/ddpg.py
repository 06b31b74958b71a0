"""DDPG (Lillicrap et al., ICLR 2016) for a discrete choice.

No gradient passes through a choice, so the actor climbs the exact mean of Q under its softmax.
A bonus for entropy keeps it from settling before the critic has.
"""

from collections.abc import Sequence

import torch

from mrsched.learn.batches import Batch, sums
from mrsched.learn.critic import values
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
    chances = later.log_probabilities(actor.target).exp()
    future = sums(chances * values(later, critic.target), later.state_of_pair)
    targets = torch.tensor(rewards) + discount**steps * future * goes_on

    now = Batch([one[0].observation for one in segments])
    q = values(now, critic.weights)
    taken = q[now.pair_of([one[0].choice for one in segments])]
    critic.descend((taken - targets).square().mean())
    critic.follow(recipe.target_rate)
    if act:
        log_chances = now.log_probabilities(actor.weights)
        gains = log_chances.exp() * (q.detach() - recipe.entropy * log_chances)
        actor.descend(-gains.sum() / now.size)
        actor.follow(recipe.target_rate)
