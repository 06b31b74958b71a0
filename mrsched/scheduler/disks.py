"""Keeps count of the blocks that stream from shared disks, and estimates what one more costs."""

import math
from collections.abc import Collection
from typing import NamedTuple

from mrsched.model.channels import Channels
from mrsched.model.cluster import MB, Cluster
from mrsched.scheduler import costs
from mrsched.scheduler.messages import Stream
from mrsched.scheduler.state import Attempt, StageState


class ReadCost(NamedTuple):
    """What reading its input would cost if a task started now, and the load stayed as it is."""

    own_s: float
    """How much longer than its work the task would take."""
    others_s: float
    """The time that the others who read from the same disk would lose meanwhile, in all."""
    disk: int | None
    """The node whose disk would serve the block. None without shared disks, or without a block."""


def _fair_share(rate_mb_s: float, wants_mb_s: Collection[float]) -> float:
    """Return the most that any reader of a channel gets, under max-min fairness."""
    left = len(wants_mb_s)
    for want_mb_s in sorted(wants_mb_s):
        if want_mb_s * left > rate_mb_s:
            return rate_mb_s / left
        rate_mb_s -= want_mb_s
        left -= 1
    return math.inf


class DiskLoads:
    """Knows who streams through each channel, and how fast each wants to by the estimates."""

    def __init__(self, cluster: Cluster, up: list[bool]) -> None:
        self._cluster, self._up, self._channels = cluster, up, Channels(cluster)
        self.wants_mb_s: list[dict[Attempt, float]] = [{} for _ in self._channels.rates_mb_s]

    def _stream(self, stage: StageState, index: int, node: int) -> Stream | None:
        """Return how the task's block would reach the node, or None if it has no block."""
        replicas, size_mb = stage.replicas and stage.replicas[index], stage.sizes[index] / MB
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
        stage, node = attempt.stage, attempt.allocation[0][0]
        attempt.stream = stream = self._stream(stage, attempt.index, node)
        if stream:
            want_mb_s = self._want_mb_s(stream, stage.work_s[attempt.index] / attempt.rate)
            for channel in self._channels.of_block(stream.source, node):
                self.wants_mb_s[channel][attempt] = want_mb_s

    def remove(self, attempt: Attempt) -> None:
        if attempt.stream:
            for channel in self._channels.of_block(attempt.stream.source, attempt.allocation[0][0]):
                del self.wants_mb_s[channel][attempt]

    def load(self, node: int) -> float:
        return sum(self.wants_mb_s[node].values()) / self._cluster.disk_mb_s

    def cost(self, stage: StageState, index: int, node: int) -> ReadCost:
        """Return what streaming the task's block to the node would cost."""
        stream, work_s = self._stream(stage, index, node), stage.work_s[index]
        if stream is None:
            return ReadCost(0.0, 0.0, None)
        run_s = work_s / costs.fastest_rate(self._cluster, stage, node)
        got_mb_s = want_mb_s = self._want_mb_s(stream, run_s)
        for channel in self._channels.of_block(stream.source, node):
            wants_mb_s = [*self.wants_mb_s[channel].values(), want_mb_s]
            got_mb_s = min(got_mb_s, _fair_share(self._channels.rates_mb_s[channel], wants_mb_s))
        others = self.wants_mb_s[stream.source].values()
        before = _fair_share(self._cluster.disk_mb_s, others)
        after = _fair_share(self._cluster.disk_mb_s, [*others, got_mb_s])
        lost = sum(1 - after / min(before, other) for other in others if other > after)
        left = max(0.0, 1 - stage.checkpoint_s.get(index, 0.0) / work_s) if work_s else 1.0
        stream_s = left * stream.size_mb / got_mb_s
        own_s = stream_s - left * run_s
        return ReadCost(own_s if own_s > 1e-9 * run_s else 0.0, lost * stream_s, stream.source)
