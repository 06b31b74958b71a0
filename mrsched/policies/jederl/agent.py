"""Chooses a subtask, and then a device for it, with the network and NumPy alone."""

import copy

import numpy as np
from scipy.sparse import csr_array

from mrsched.policies.jederl import network
from mrsched.policies.jederl.features import Observation
from mrsched.policies.jederl.graphs import Floats, Graphs, averaging


class Wiring:
    """The matrices that observations share for as long as no job arrives."""

    def __init__(self, first: Observation) -> None:
        self.graphs, layout = first.snapshot.graphs, first.snapshot.layout
        stages, indexes = len(self.graphs.job_of), np.arange(len(layout.node))
        self._by_job = csr_array((np.ones(stages), (self.graphs.job_of, np.arange(stages))))
        self._servers, self._kinds = layout.node, layout.kind + layout.node.max() + 1
        groups = np.concatenate([self._servers, self._kinds])
        self._by_group = averaging(groups, np.tile(indexes, 2), (groups.max() + 1, len(indexes)))

    def inputs(self, now: Observation) -> network.Inputs:
        by_job = copy.copy(self._by_job)  # far cheaper than building one
        by_job.data = now.snapshot.waiting / np.maximum(now.waiting, 1)[self.graphs.job_of]
        present = now.waiting > 0
        return network.Inputs(
            jobs=now.jobs,
            mean_by_job=by_job,
            mean_by_system=present[None] / np.count_nonzero(present),
            tasks=now.tasks,
            stage_of_task=now.snapshot.rows,
            job_of_task=now.job_of,
            system_of_task=np.zeros(len(now.tasks), np.intp),
            devices=now.devices,
            mean_by_group=self._by_group,
            server_of_device=self._servers,
            kind_of_device=self._kinds,
        )


class Agent:
    """Chooses by the highest scores or, given `draws`, samples from their softmax."""

    def __init__(self, weights: network.Weights, draws: np.random.Generator | None = None) -> None:
        self._weights, self._draws = weights, draws
        self._graphs: Graphs | None = None

    def choose(self, now: Observation) -> tuple[int, int]:
        """Return the indexes of a candidate and of a device."""
        w, graphs = self._weights, now.snapshot.graphs
        if graphs is not self._graphs:
            self._graphs, self._wiring = graphs, Wiring(now)
            self._subtasks = network.embed_subtasks(
                w, graphs.stages.features, graphs.parents, graphs.children, graphs.depth
            )
        inputs = self._wiring.inputs(now)
        tasks = network.embed_tasks(w, self._subtasks, inputs)
        task = self._pick("task_head", now.tasks, tasks)
        indexes = now.allowed[task].nonzero()[0]
        pairs = now.pairs(np.full(len(indexes), task), indexes)
        devices = network.embed_devices(w, inputs)[indexes]
        device = self._pick("pair_head", pairs, network.embed_pairs(w, pairs, tasks[task], devices))
        return task, int(indexes[device])

    def _pick(self, head: str, rows: Floats, embedded: Floats) -> int:
        scores = network.score(self._weights[head], rows, embedded)
        if self._draws is not None:
            scores = scores + self._draws.gumbel(size=len(scores))
        return int(scores.argmax())
