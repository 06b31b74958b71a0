"""DDPG's critic. It has the actor's layers, and Q is the sum of a task's and a pair's score.

A split critic is wider. It takes that sum as the advantage of a choice, and adds a value of the
state, so that what all choices have in common does not drown their differences.
"""

import torch
from torch import Tensor

from mrsched.learn.batches import Batch, means
from mrsched.policies.jederl import network

_SPLIT_WIDTH = 32


def shapes(
    task_embedding: bool, interface: network.Interface, split: bool
) -> dict[str, tuple[int, ...]]:
    if not split:
        return network.shapes(task_embedding, interface)
    width = _SPLIT_WIDTH
    value = {"value": (2 * width, width), "value_bias": (width,), "value_head": (width,)}
    return network.shapes(task_embedding, interface, width) | value


def values(batch: Batch, critic: network.Weights) -> Tensor:
    """Return Q of each pair."""
    tasks, devices, pairs = batch.embed(critic)
    of_task, of_pair = batch.scores(critic, tasks, pairs)
    scores, states = of_task[batch.task_of_pair] + of_pair, batch.state_of_pair
    if "value" not in critic:
        return scores
    pooled = [means(tasks, batch.inputs.system_of_task), means(devices, batch.state_of_device)]
    hidden = torch.relu(torch.hstack(pooled) @ critic["value"] + critic["value_bias"])
    of_state: Tensor = hidden @ critic["value_head"] - means(scores, states)
    return scores + of_state[states]
