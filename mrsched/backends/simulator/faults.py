"""Seeded faults: failed attempts, stragglers and node outages, alike for every policy."""

import math
from collections.abc import Iterator
from functools import lru_cache
from heapq import merge
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrsched.model.randomness import stream
from mrsched.model.setup import Setup
from mrsched.scheduler.messages import Launch, NodeDown, NodeUp

_TASKS_AT_ONCE = 256


@lru_cache(maxsize=2048)
def _draws(seed: int, job: str, stage: str, turn: int, first_task: int) -> NDArray[np.float64]:
    """Return three uniform numbers for each of some consecutive tasks."""
    draws = stream(seed, "faults", job, stage, turn)
    draws.bit_generator.advance(3 * first_task)  # type: ignore[attr-defined]
    return draws.random((_TASKS_AT_ONCE, 3))


class Fate(NamedTuple):
    """An attempt's true rate, and whether it fails: at a time, or at a share of its task."""

    rate: float
    fails_s: float | None = None
    fails_at_share: float | None = None


class FaultSource:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._faults = setup, setup.faults
        self._planned: dict[int, list[tuple[float, float]]] = {}
        for node, spec in enumerate(setup.cluster.nodes):
            if spec.joins_s:
                self._planned[node] = [(-math.inf, spec.joins_s)]
        for node, from_s, until_s in sorted(setup.faults.outages):
            self._planned.setdefault(node, []).append((from_s, until_s))
        unsteady = range(len(setup.cluster.nodes)) if setup.faults.node_mtbf_s else self._planned
        self._changes = {node: self._node_changes(node) for node in unsteady}

    def _draw(self, launch: Launch, turn: int) -> list[float]:
        row = launch.task % _TASKS_AT_ONCE
        draws = _draws(self._setup.seed, launch.job.id, launch.stage.id, turn, launch.task - row)
        numbers: list[float] = draws[row].tolist()
        return numbers

    def fate(self, launch: Launch) -> Fate:
        faults, rate = self._faults, launch.rate
        recorded = launch.stage.failures.get(launch.task, ())
        if launch.failures < len(recorded):
            return Fate(rate, fails_s=launch.start_s + recorded[launch.failures])
        if faults.straggler_rate and self._draw(launch, launch.number)[0] < faults.straggler_rate:
            rate /= faults.straggler_slowdown
        if faults.task_failure_rate:
            # Keyed by failures, not attempts, so that preemption neither adds nor dodges any.
            _, chance, share = self._draw(launch, launch.failures)
            if chance < faults.task_failure_rate:
                return Fate(rate, fails_at_share=share)
        return Fate(rate)

    def next_change(self, node: int) -> tuple[float, NodeDown | NodeUp] | None:
        """Return when a node next changes state, and how."""
        return next(self._changes[node], None) if node in self._changes else None

    def _random_outages(self, node: int) -> Iterator[tuple[float, float]]:
        mtbf_s = self._faults.node_mtbf_s
        if mtbf_s is None:
            return
        draws = stream(self._setup.seed, "outages", node)
        up_s = 0.0
        while True:
            down_s = up_s + draws.exponential(mtbf_s)
            up_s = down_s + self._faults.node_repair_s
            yield down_s, up_s

    def _outages(self, node: int) -> Iterator[tuple[float, float]]:
        """Yield a node's outages in order, merging those that overlap. A late join is one."""
        outages = merge(self._planned.get(node, ()), self._random_outages(node))
        current = next(outages, None)
        while current:
            following = next(outages, None) if current[1] < math.inf else None
            if following and following[0] <= current[1]:
                current = current[0], max(current[1], following[1])
            else:
                yield current
                current = following

    def _node_changes(self, node: int) -> Iterator[tuple[float, NodeDown | NodeUp]]:
        for from_s, until_s in self._outages(node):
            if from_s >= 0 or until_s == math.inf:
                yield max(0.0, from_s), NodeDown(node, for_good=until_s == math.inf)
            if until_s < math.inf:
                yield until_s, NodeUp(node)
