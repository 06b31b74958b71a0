"""MDPS as a placement: read the state off the view, and look the decision up."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from mrsched import Action, Job, Locality, Match, Order, Task, View
from mrsched.policies.mdps.model import (
    LOAD_LEVELS,
    Histogram,
    NodeClass,
    Parameters,
    SolvedModel,
    histograms,
    placing,
    solve,
)
from mrsched.policies.mdps.offers import TakeOrWait
from mrsched.policies.mdps.outputs import Block
from mrsched.policies.mdps.toolbox import rounded
from mrsched.toolkit import MB, Count, JobDict, NonNegative, Positive, Share

_REPLICAS = 3
_LEAST_WORK_S = 1e-6
_OTHERS_ON_ONE_RACK = 7
_OTHERS_PER_CLASS = 2
_LEAST_READ, _MOST_READ = 2**-6, 2**4
MAX_STATES = 36_000
_MOST_LOAD_STATES = len(histograms(_REPLICAS)) * len(histograms(_OTHERS_ON_ONE_RACK))


def _least_loaded(counts: list[int], most: int, include: int | None) -> Histogram:
    """Cut a histogram down to `most` nodes: one at level `include`, and the least loaded."""
    kept = [0] * LOAD_LEVELS
    if include is not None:
        kept[include] = 1
        most -= 1
    for level in range(LOAD_LEVELS):
        more = min(most, counts[level] - kept[level])
        kept[level] += more
        most -= more
    return tuple(kept)


def _work_s(task: Task) -> float:
    work_s = task.work_s
    return work_s if work_s > _LEAST_WORK_S else _LEAST_WORK_S


def _read_s(view: View, block: Block) -> float:
    return block.input_bytes / (view.cluster.bandwidth_mb_s * MB)


class Mdps(TakeOrWait):
    """Takes or declines each offer as a solved Markov decision process says.

    The three weights are the paper's a, b and g, and are scaled to add up to 1.
    """

    def __init__(
        self,
        migration: NonNegative = 0.3,
        locality: NonNegative = 0.6,
        load: NonNegative = 0.1,
        step: Positive = 0.25,
        wait_levels: Count = 6,
        rise: Share = 0.9,
        fall: Share = 0.2,
        discount: Annotated[float, Field(gt=0, le=0.999)] = 0.95,
        epsilon: Annotated[float, Field(ge=1e-9)] = 0.01,
    ) -> None:
        super().__init__()
        total = migration + locality + load
        if not 0 < total < math.inf:
            raise ValueError("the weights must be finite, and one must be above 0")
        if (states := wait_levels * _MOST_LOAD_STATES) > MAX_STATES:
            raise ValueError(
                f"wait_levels={wait_levels} makes {states:,} states, and the limit is "
                f"{MAX_STATES:,}; use {MAX_STATES // _MOST_LOAD_STATES} at most"
            )
        weights = (migration / total, locality / total, load / total)
        self.parameters = Parameters(*weights, step, wait_levels, rise, fall, discount, epsilon)
        self._model = lru_cache(maxsize=1024)(self._solve)
        self._step_s: JobDict[Job, float] = JobDict()

    def _solve(
        self, with_replica: int, in_racks: int, nodes: int, read: float, cross_rack: float | None
    ) -> SolvedModel:
        """Return the solved model for a block with replicas on `with_replica` nodes.

        `in_racks` counts the nodes in those nodes' racks. On one rack, `cross_rack` is None.
        """
        read = rounded(read, _LEAST_READ, _MOST_READ)
        classes = [NodeClass(min(with_replica, _REPLICAS), 1.0, 0.0)]
        if cross_rack is None:
            classes.append(NodeClass(min(nodes - with_replica, _OTHERS_ON_ONE_RACK), 0.0, read))
        else:
            near, far = (
                min(n, _OTHERS_PER_CLASS) for n in (in_racks - with_replica, nodes - in_racks)
            )
            classes += [NodeClass(near, 0.5, read), NodeClass(far, 0.0, read * cross_rack)]
        return solve(tuple(classes), self.parameters)

    def _model_for(self, view: View, replicas: Sequence[int], read: float) -> SolvedModel:
        """Return a block's model. `read` is its fetch time in a rack over the task's own time."""
        cluster = view.cluster
        racks, rack_of = cluster.racks, cluster.rack_of
        in_racks = 0
        for rack in set(map(rack_of.__getitem__, replicas)):
            in_racks += len(racks[rack])
        cross_rack = cluster.bandwidth_mb_s / cluster.cross_rack_mb_s if len(racks) > 1 else None
        return self._model(len(replicas), in_racks, len(rack_of), read, cross_rack)

    def _loads(self, view: View, block: Block, node: int, level: Locality) -> list[Histogram]:
        """Return each class's histogram. `node`, at locality `level`, is among those kept."""
        cluster, replicas = view.cluster, block.replicas
        with_replica = [0] * LOAD_LEVELS
        for replica in replicas:
            with_replica[view.load_level(replica)] += 1
        counts = [with_replica, view.load_levels()]
        limits = [_REPLICAS, _OTHERS_ON_ONE_RACK]
        if len(cluster.racks) > 1:
            racks = [view.load_levels(rack) for rack in {cluster.rack_of[n] for n in replicas}]
            counts.insert(1, [sum(each) for each in zip(*racks, strict=True)])
            limits[1:] = [_OTHERS_PER_CLASS] * 2
        loads, nearer = [], [0] * LOAD_LEVELS
        for place, within in enumerate(counts):
            own = [count - inner for count, inner in zip(within, nearer, strict=True)]
            include = view.load_level(node) if place == level else None
            loads.append(_least_loaded(own, limits[place], include))
            nearer = within
        return loads

    def accepts(
        self, view: View, job: Job, match: Match, block: Block, ahead: Sequence[Job]
    ) -> bool:
        task, node, level = match
        work_s = _work_s(task)
        self._step_s[job] = step_s = self.parameters.step * work_s
        model = self._model_for(view, block.replicas, _read_s(view, block) / work_s)
        if model.always_accepts[level]:
            return True
        waited = int(self._clock.waited_s(job, view.now) / step_s)
        if waited >= self.parameters.wait_levels:  # beyond the model's horizon, no job starves
            return True
        loads = self._loads(view, block, node, level)
        return model.accepts(loads, waited, placing(level, view.load_level(node)))

    def next_step_s(self, job: Job, waited_s: float) -> float:
        step_s = self._step_s.get(job, math.inf)
        level = int(waited_s / step_s) + 1
        return level * step_s if level <= self.parameters.wait_levels else math.inf

    def place(self, view: View, order: Order) -> Iterator[Action]:
        if view.now == 0:  # solve before a real clock starts
            for task in (stage.task(0) for job in view.arrived for stage in job.stages):
                if task.replicas:
                    read = _read_s(view, task) / _work_s(task)
                    self._model_for(view, task.replicas, read)
        return super().place(view, order)
