"""Keeps count of the blocks that stream from shared disks, and estimates what one more costs."""

import math
from collections.abc import Collection
from typing import NamedTuple

from mrsched.model.channels import Channels
from mrsched.model.cluster import MB, Cluster
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.costs import CostModel
from mrsched.scheduler.messages import Stream
from mrsched.scheduler.state import StageState

_LEAST_WORK_S = 1e-6


class ReadCost(NamedTuple):
    """What reading its input would cost if a task started now, and the load stayed as it is."""

    own_s: float
    """How much longer than its work the task would take."""
    idle_s: float
    """The part of that which it would take even if nobody else were reading."""
    others_s: float
    """The time that other readers would lose in all, on the disk or link where that is most."""
    disk: int | None
    """The node whose disk would serve the block. None without shared disks, or without a block."""


def give_streams_work(stage: StageState) -> None:
    """Give each task that only reads a trace of work, since progress is kept as work done."""
    stage.work_s, stage.true_work_s = (
        [
            _LEAST_WORK_S if size and not work_s else work_s
            for work_s, size in zip(works_s, stage.sizes, strict=True)
        ]
        for works_s in (stage.work_s, stage.true_work_s)
    )


def _fair_share(rate_mb_s: float, wants_mb_s: Collection[float]) -> float:
    """Return the most that any reader of a channel gets, under max-min fairness."""
    left = len(wants_mb_s)
    for want_mb_s in sorted(wants_mb_s):
        if want_mb_s * left > rate_mb_s:
            return rate_mb_s / left
        rate_mb_s -= want_mb_s
        left -= 1
    return math.inf


def _speed_lost(rate_mb_s: float, wants_mb_s: Collection[float], more_mb_s: float) -> float:
    """Return the shares of their speed that a channel's readers lose to one more, added up."""
    after = _fair_share(rate_mb_s, [*wants_mb_s, more_mb_s])
    if after == math.inf:
        return 0.0
    before = _fair_share(rate_mb_s, wants_mb_s)
    return sum(1 - after / min(before, want) for want in wants_mb_s if want > after)


class DiskLoads:
    """Knows who streams through each channel, and how fast each wants to by the estimates."""

    def __init__(self, cluster: Cluster, costs: CostModel, up: list[bool]) -> None:
        self._costs = costs
        self._cluster, self._up, self._channels = cluster, up, Channels(cluster)
        self.wants_mb_s: list[dict[Attempt, float]] = [{} for _ in self._channels.rates_mb_s]

    def _stream(self, stage: StageState, index: int, node: int) -> Stream | None:
        """Return how the task's block would reach the node, or None if it has no block."""
        replicas, size_mb = stage.replicas_of(index), stage.sizes[index] / MB
        if not replicas or not size_mb:
            return None
        if node in replicas:
            return Stream(node, size_mb, math.inf)
        cluster, rack_of = self._cluster, self._cluster.rack_of
        # HDFS serves the nearest replica; among equals, take the one with the fewest readers.
        source = min(
            replicas,
            key=lambda n: (rack_of[n] != rack_of[node], not self._up[n], len(self.wants_mb_s[n])),
        )
        return Stream(source, size_mb, cluster.link_mb_s(source, node))

    def _want_mb_s(self, stream: Stream, run_s: float) -> float:
        wanted_mb_s = stream.size_mb / run_s if run_s else math.inf
        return min(wanted_mb_s, stream.link_mb_s, self._cluster.disk_mb_s)

    def add(self, attempt: Attempt) -> None:
        """Choose the replica that an attempt reads, and count it."""
        stage, node = attempt.stage, attempt.node
        attempt.stream = stream = self._stream(stage, attempt.index, node)
        if stream:
            want_mb_s = self._want_mb_s(stream, stage.work_s[attempt.index] / attempt.rate)
            for channel in self._channels.of_block(stream.source, node):
                self.wants_mb_s[channel][attempt] = want_mb_s

    def remove(self, attempt: Attempt) -> None:
        if attempt.stream:
            for channel in self._channels.of_block(attempt.stream.source, attempt.node):
                del self.wants_mb_s[channel][attempt]

    def load(self, node: int) -> float:
        return sum(self.wants_mb_s[node].values()) / self._cluster.disk_mb_s

    def cost(self, stage: StageState, index: int, node: int) -> ReadCost:
        """Return what streaming the task's block to the node would cost."""
        stream, work_s = self._stream(stage, index, node), stage.work_s[index]
        if stream is None:
            return ReadCost(0.0, 0.0, 0.0, None)
        run_s = work_s / self._costs.fastest_rate(stage, node)
        got_mb_s = want_mb_s = self._want_mb_s(stream, run_s)
        shared = [
            (self._channels.rates_mb_s[channel], self.wants_mb_s[channel].values())
            for channel in self._channels.of_block(stream.source, node)
        ]
        for rate_mb_s, others in shared:
            got_mb_s = min(got_mb_s, _fair_share(rate_mb_s, [*others, want_mb_s]))
        lost = max(_speed_lost(rate_mb_s, others, got_mb_s) for rate_mb_s, others in shared)
        left = max(0.0, 1 - stage.checkpoint_s.get(index, 0.0) / work_s)
        own_s, idle_s = (
            left * (whole_s - run_s) if whole_s > run_s * (1 + 1e-9) else 0.0
            for whole_s in (stream.size_mb / got_mb_s, stream.size_mb / want_mb_s)
        )
        return ReadCost(own_s, idle_s, lost * left * stream.size_mb / got_mb_s, stream.source)
