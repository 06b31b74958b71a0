"""JEDERL's network, written once for NumPy and PyTorch arrays alike.

Weights that lack the task embedding make it DERL.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mrsched.policies.jederl import features, lookahead, overrun
from mrsched.policies.jederl.graphs import STAGE_FEATURES, Floats

Array = Any  # of NumPy or PyTorch, dense or sparse
Weights = Mapping[str, Array]

WIDTH = 12  # of the actor's embeddings


class Interface(NamedTuple):
    """What a network is shown, and what its choices mean."""

    version: int  # of the model format, which fixes the features
    reserves: bool = False  # a task that chose a busy device is not queued, but chooses again


class Inputs(NamedTuple):
    """One observation, or several laid end to end. Each `mean_` is a matrix that averages rows."""

    jobs: Array
    mean_by_job: Array  # over its waiting stages
    mean_by_system: Array  # over its jobs
    tasks: Array
    stage_of_task: Array
    job_of_task: Array
    system_of_task: Array
    devices: Array
    mean_by_group: Array  # over the devices of a server, or of a kind
    server_of_device: Array
    kind_of_device: Array


def _squash(x: Array) -> Array:
    return x / (1 + abs(x))


def embed_subtasks(w: Weights, stages: Array, parents: Array, children: Array, depth: int) -> Array:
    """Embed each subtask from itself, all its ancestors and all its descendants."""
    if "stage_down" not in w:
        return None
    own_down = stages @ w["stage_down"] + w["stage_down_bias"]
    own_up = stages @ w["stage_up"] + w["stage_up_bias"]
    down, up = _squash(own_down), _squash(own_up)
    for _ in range(depth - 1):
        down = _squash(own_down + (parents @ down) @ w["from_parents"])
        up = _squash(own_up + (children @ up) @ w["from_children"])
    return down + up


def embed_tasks(w: Weights, subtasks: Array, x: Inputs) -> Array:
    """Embed each candidate from its features and its subtask's, job's and global embeddings."""
    total = x.tasks[:, : len(w["task"])] @ w["task"] + w["task_bias"]
    if subtasks is not None:
        from_subtasks = (x.mean_by_job @ subtasks) @ w["job_from_subtasks"]
        jobs = _squash(x.jobs @ w["job"] + from_subtasks + w["job_bias"])
        system = _squash((x.mean_by_system @ jobs) @ w["system"] + w["system_bias"])
        total = (
            total
            + subtasks[x.stage_of_task] @ w["task_from_subtask"]
            + jobs[x.job_of_task] @ w["task_from_job"]
            + (system @ w["task_from_system"])[x.system_of_task]
        )
    return _squash(total)


def embed_devices(w: Weights, x: Inputs) -> Array:
    """Embed each device from itself, the others on its server and the others of its kind."""
    own = _squash(x.devices @ w["device"] + w["device_bias"])
    groups = x.mean_by_group @ own
    return _squash(
        own
        + groups[x.server_of_device] @ w["device_from_server"]
        + groups[x.kind_of_device] @ w["device_from_kind"]
    )


def embed_pairs(w: Weights, pairs: Array, tasks: Array, devices: Array) -> Array:
    """Embed each pair from its features, its task and its device: the paper's decision module."""
    own = pairs[:, : len(w["pair"])] @ w["pair"] + w["pair_bias"]
    return _squash(own + tasks @ w["pair_from_task"] + devices @ w["pair_from_device"])


def score(head: Array, rows: Array, embedded: Array) -> Array:
    """Return each row's score: a weighted sum of its plain features and its embedding."""
    width = embedded.shape[1]
    return rows[:, : len(head) - width] @ head[:-width] + embedded @ head[-width:]


def _inputs(task_embedding: bool, interface: Interface) -> tuple[int, int]:
    """Return how many of the features of a task and of a pair the network reads."""
    if interface.version > 1:
        pair = (
            overrun.RESERVING_PAIR_FEATURES if interface.reserves else lookahead.ALL_PAIR_FEATURES
        )
        return len(lookahead.ALL_TASK_FEATURES), len(pair)
    if task_embedding:
        return len(features.TASK_FEATURES), len(features.PAIR_FEATURES)
    # In format 1, DERL also lacks all that is computed from the graphs.
    return features.TASK_FEATURES.index("slack"), features.PAIR_FEATURES.index("urgency*loss")


def shapes(
    task_embedding: bool, interface: Interface, width: int = WIDTH
) -> dict[str, tuple[int, ...]]:
    task, pair = _inputs(task_embedding, interface)
    biased = {"task": task, "device": len(features.DEVICE_FEATURES), "pair": pair}
    square = ["device_from_server", "device_from_kind", "pair_from_task", "pair_from_device"]
    if task_embedding:
        biased |= dict.fromkeys(["stage_down", "stage_up"], len(STAGE_FEATURES))
        biased |= {"job": len(features.JOB_FEATURES), "system": width}
        square += ["from_parents", "from_children", "job_from_subtasks"]
        square += ["task_from_subtask", "task_from_job", "task_from_system"]
    return {
        **{name: (inputs, width) for name, inputs in biased.items()},
        **{f"{name}_bias": (width,) for name in biased},
        **dict.fromkeys(square, (width, width)),
        "task_head": (task + width,),
        "pair_head": (pair + width,),
    }


def random_weights(
    sizes: Mapping[str, tuple[int, ...]], draws: np.random.Generator
) -> dict[str, Floats]:
    return {name: draws.uniform(-1, 1, shape) / shape[0] ** 0.5 for name, shape in sizes.items()}
