"""MDPS as a placement: read the state off the view, and look the decision up."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from mrsched.inputs.settings import Count, NonNegative, Positive, Share
from mrsched.model.cluster import MB, Cluster, Locality
from mrsched.policies.mdps.model import (
    Histogram,
    NodeClass,
    Parameters,
    Table,
    histograms,
    placing,
    solve,
)
from mrsched.policies.mdps.offers import TakeOrWait
from mrsched.policies.mdps.outputs import Block
from mrsched.policies.mdps.toolbox import rounded
from mrsched.scheduler.actions import Action
from mrsched.scheduler.devices import LOAD_LEVELS
from mrsched.scheduler.handles import Job, Match, Task
from mrsched.scheduler.policy import Order
from mrsched.scheduler.view import View

_HOLDERS = 3
_LEAST_WORK_S = 1e-6
_OTHERS_ON_ONE_RACK = 7
_OTHERS_PER_CLASS = 2
_LEAST_READ, _MOST_READ = 2**-6, 2**4
MAX_STATES = 36_000
_MOST_LOAD_STATES = len(histograms(_HOLDERS)) * len(histograms(_OTHERS_ON_ONE_RACK))


def _least_loaded(counts: list[int], most: int, include: int | None) -> Histogram:
    """A histogram cut down to `most` nodes: one at level `include`, and the least loaded."""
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


def _read_s(cluster: Cluster, block: Block) -> float:
    return block.input_bytes / (cluster.bandwidth_mb_s * MB)


class Mdps(TakeOrWait):
    """The three weights are the paper's a, b and g, and are scaled to add up to 1."""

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
        self._table = lru_cache(maxsize=1024)(self._solve)
        self._step_s: dict[Job, float] = {}

    def _solve(
        self, holders: int, in_racks: int, nodes: int, read: float, cross_rack: float | None
    ) -> Table:
        """`in_racks` counts the nodes in the holders' racks. On one rack, `cross_rack` is None."""
        read = rounded(read, _LEAST_READ, _MOST_READ)
        classes = [NodeClass(min(holders, _HOLDERS), 1.0, 0.0)]
        if cross_rack is None:
            classes.append(NodeClass(min(nodes - holders, _OTHERS_ON_ONE_RACK), 0.0, read))
        else:
            near, far = (min(n, _OTHERS_PER_CLASS) for n in (in_racks - holders, nodes - in_racks))
            classes += [NodeClass(near, 0.5, read), NodeClass(far, 0.0, read * cross_rack)]
        return solve(tuple(classes), self.parameters)

    def _table_for(self, cluster: Cluster, replicas: Sequence[int], read: float) -> Table:
        """`read` is the time to fetch the block within a rack, over the task's own time."""
        racks, rack_of = cluster.racks, cluster.rack_of
        in_racks = 0
        for rack in set(map(rack_of.__getitem__, replicas)):
            in_racks += len(racks[rack])
        cross_rack = cluster.bandwidth_mb_s / cluster.cross_rack_mb_s if len(racks) > 1 else None
        return self._table(len(replicas), in_racks, len(rack_of), read, cross_rack)

    def _loads(self, view: View, block: Block, node: int, level: Locality) -> list[Histogram]:
        """Each class's histogram, with `node`, which is at locality `level`, among those kept."""
        cluster, replicas = view.cluster, block.replicas
        holders = [0] * LOAD_LEVELS
        for holder in replicas:
            holders[view.load_level(holder)] += 1
        counts = [holders, view.load_levels()]
        limits = [_HOLDERS, _OTHERS_ON_ONE_RACK]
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
        cluster, work_s = view.cluster, _work_s(task)
        self._step_s[job] = step_s = self.parameters.step * work_s
        table = self._table_for(cluster, block.replicas, _read_s(cluster, block) / work_s)
        if table.always_accepts[level]:
            return True
        waited = int(self._clock.waited_s(job, view.now) / step_s)
        if waited >= self.parameters.wait_levels:  # beyond the model's horizon, no job starves
            return True
        loads = self._loads(view, block, node, level)
        return table.accepts(loads, waited, placing(level, view.load_level(node)))

    def next_step_s(self, job: Job, waited_s: float) -> float:
        step_s = self._step_s.get(job, math.inf)
        level = int(waited_s / step_s) + 1
        return level * step_s if level <= self.parameters.wait_levels else math.inf

    def place(self, view: View, order: Order) -> Iterator[Action]:
        for job in view.departed:
            self._step_s.pop(job, None)
        if view.now == 0:  # solve before a real clock starts
            for task in (stage.task(0) for job in view.arrived for stage in job.stages):
                if task.replicas:
                    read = _read_s(view.cluster, task) / _work_s(task)
                    self._table_for(view.cluster, task.replicas, read)
        return super().place(view, order)
