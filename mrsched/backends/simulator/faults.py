"""Seeded faults: failed attempts, stragglers and node outages, alike for every policy."""

import math
from collections.abc import Iterator
from heapq import merge
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mrsched.model.randomness import stream
from mrsched.model.setup import Setup
from mrsched.scheduler.messages import NodeDown, NodeUp
from mrsched.scheduler.state import Attempt, StageState

_ByTurn = dict[int, NDArray[np.float64]]


class FaultSource:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._faults = setup, setup.faults
        self._random = bool(setup.faults.task_failure_rate or setup.faults.straggler_rate)
        self._draws: WeakKeyDictionary[StageState, _ByTurn] = WeakKeyDictionary()
        self._planned: dict[int, list[tuple[float, float]]] = {}
        for node, spec in enumerate(setup.cluster.nodes):
            if spec.joins_s:
                self._planned[node] = [(-math.inf, spec.joins_s)]
        for node, from_s, until_s in sorted(setup.faults.outages):
            self._planned.setdefault(node, []).append((from_s, until_s))
        unsteady = range(len(setup.cluster.nodes)) if setup.faults.node_mtbf_s else self._planned
        self._changes = {node: self._node_changes(node) for node in unsteady}

    def _draw(self, attempt: Attempt, turn: int) -> list[float]:
        """Three uniform numbers that belong to this task's given turn."""
        stage = attempt.stage
        by_turn = self._draws.setdefault(stage, {})
        if turn not in by_turn:
            draws = stream(self._setup.seed, "faults", stage.job.spec.id, stage.spec.id, turn)
            by_turn[turn] = draws.random((stage.spec.tasks, 3))
        numbers: list[float] = by_turn[turn][attempt.index].tolist()
        return numbers

    def afflict(self, attempt: Attempt) -> float | None:
        """Slow the attempt down if it straggles. Returns when it fails, if it does."""
        stage, index = attempt.stage, attempt.index
        if not self._random and not stage.spec.failures:
            return None
        failed = stage.failures.get(index, 0)
        recorded = stage.spec.failures.get(index, ())
        if failed < len(recorded):
            return attempt.start_s + recorded[failed]
        if not self._random:
            return None
        if self._draw(attempt, attempt.number)[0] < self._faults.straggler_rate:
            attempt.rate /= self._faults.straggler_slowdown
        # Keyed by failures, not attempts, so that preempting a task neither adds nor dodges any.
        _, chance, share = self._draw(attempt, failed)
        if chance >= self._faults.task_failure_rate:
            return None
        return attempt.due_s(share)

    def next_change(self, node: int) -> tuple[float, NodeDown | NodeUp] | None:
        """When a node next changes state, and how."""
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
        """A node's outages in order, with those that overlap joined. Being late is one too."""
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
