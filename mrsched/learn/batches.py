"""Many observations as one set of tensors, and the network's scores for all their choices."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mrsched.policies.jederl import network
from mrsched.policies.jederl.agent import Wiring
from mrsched.policies.jederl.features import Observation
from mrsched.policies.jederl.network import Array, Inputs, Weights


def _sparse(blocks: Sequence[Array], columns: Sequence[int], width: int) -> Tensor:
    """Stack the blocks one below another, each starting at its own column."""
    rows, places, values, top = [], [], [], 0
    for block, first in zip(blocks, columns, strict=True):
        if isinstance(block, np.ndarray):
            row, place = block.nonzero()
            value = block[row, place]
        else:
            kept = block.data != 0
            row = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))[kept]
            place, value = block.indices[kept], block.data[kept]
        rows.append(row + top)
        places.append(place + first)
        values.append(value)
        top += block.shape[0]
    indices = torch.from_numpy(np.array([np.concatenate(rows), np.concatenate(places)]))
    return torch.sparse_coo_tensor(indices, _joined(values), (top, width), check_invariants=False)


def _joined(arrays: Sequence[Array]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays))


def _shifted(indexes: Sequence[Array], firsts: Sequence[int]) -> Tensor:
    return _joined([index + first for index, first in zip(indexes, firsts, strict=True)])


def _firsts(sizes: Sequence[int]) -> tuple[list[int], int]:
    """Return where each group of rows begins, and the total number of rows."""
    *firsts, total = np.cumsum([0, *sizes]).tolist()
    return firsts, total


class Batch:
    """Several observations. A pair is an action: a candidate task with an allowed device."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.size = len(observations)
        one_of = {now.snapshot.graphs: now for now in observations}
        wirings = {graphs: Wiring(now) for graphs, now in one_of.items()}
        starts, stages = _firsts([len(graphs.job_of) for graphs in wirings])
        self._graph = (
            _joined([graphs.stages.features for graphs in wirings]),
            _sparse([graphs.parents for graphs in wirings], starts, stages),
            _sparse([graphs.children for graphs in wirings], starts, stages),
            max(graphs.depth for graphs in wirings),
        )
        start_of = dict(zip(wirings, starts, strict=True))
        first_stages = [start_of[now.snapshot.graphs] for now in observations]
        each = [wirings[now.snapshot.graphs].inputs(now) for now in observations]
        x = Inputs(*zip(*each, strict=True))
        first_jobs, jobs = _firsts([len(rows) for rows in x.jobs])
        first_devices, devices = _firsts([len(rows) for rows in x.devices])
        first_groups, _ = _firsts([matrix.shape[0] for matrix in x.mean_by_group])
        self.inputs = Inputs(
            jobs=_joined(x.jobs),
            mean_by_job=_sparse(x.mean_by_job, first_stages, stages),
            mean_by_system=_sparse(x.mean_by_system, first_jobs, jobs),
            tasks=_joined(x.tasks),
            stage_of_task=_shifted(x.stage_of_task, first_stages),
            job_of_task=_shifted(x.job_of_task, first_jobs),
            system_of_task=_shifted(x.system_of_task, range(self.size)),
            devices=_joined(x.devices),
            mean_by_group=_sparse(x.mean_by_group, first_devices, devices),
            server_of_device=_shifted(x.server_of_device, first_groups),
            kind_of_device=_shifted(x.kind_of_device, first_groups),
        )
        tasks, allowed = zip(*(now.allowed.nonzero() for now in observations), strict=True)
        self._observations = observations
        self._first_pairs, _ = _firsts([len(pairs) for pairs in tasks])
        self.pairs = _joined(list(map(Observation.pairs, observations, tasks, allowed)))
        self.task_of_pair = _shifted(tasks, _firsts([len(rows) for rows in x.tasks])[0])
        self._device_of_pair = _shifted(allowed, first_devices)
        self.state_of_device = torch.repeat_interleave(torch.tensor([*map(len, x.devices)]))
        self.state_of_pair = self.inputs.system_of_task[self.task_of_pair]

    def pair_of(self, choices: Sequence[tuple[int, int]]) -> Tensor:
        """Return the pair's row for one choice in each observation."""
        places = [
            np.count_nonzero(now.allowed[:task]) + np.count_nonzero(now.allowed[task, :device])
            for now, (task, device) in zip(self._observations, choices, strict=True)
        ]
        return torch.tensor(places) + torch.tensor(self._first_pairs)

    def embed(self, w: Weights) -> tuple[Tensor, Tensor, Tensor]:
        """Return the embeddings of every candidate, every device and every pair."""
        tasks = network.embed_tasks(w, network.embed_subtasks(w, *self._graph), self.inputs)
        devices = network.embed_devices(w, self.inputs)
        of_pair = tasks[self.task_of_pair], devices[self._device_of_pair]
        return tasks, devices, network.embed_pairs(w, self.pairs, *of_pair)

    def scores(self, w: Weights, tasks: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the scores of the candidates and the pairs, given their embeddings."""
        return (
            network.score(w["task_head"], self.inputs.tasks, tasks),
            network.score(w["pair_head"], self.pairs, pairs),
        )

    def log_probabilities(self, actor: Weights) -> Tensor:
        """Return for each pair the log probability that the actor takes its task and device."""
        tasks, _, pairs = self.embed(actor)
        tasks, pairs = self.scores(actor, tasks, pairs)
        of_task = log_softmax(tasks, self.inputs.system_of_task)
        return of_task[self.task_of_pair] + log_softmax(pairs, self.task_of_pair)


def sums(rows: Tensor, groups: Tensor) -> Tensor:
    """Sum the rows of each group. The groups must be numbered in order."""
    return rows.new_zeros((int(groups[-1]) + 1, *rows.shape[1:])).index_add(0, groups, rows)


def means(rows: Tensor, groups: Tensor) -> Tensor:
    """Average the rows of each group. The groups must be numbered in order."""
    return sums(rows, groups) / groups.bincount().reshape(-1, *[1] * (rows.dim() - 1))


def log_softmax(scores: Tensor, groups: Tensor) -> Tensor:
    tops = scores.new_full((int(groups[-1]) + 1,), -torch.inf)
    scores = scores - tops.scatter_reduce(0, groups, scores.detach(), "amax")[groups]
    return scores - sums(scores.exp(), groups).log()[groups]
