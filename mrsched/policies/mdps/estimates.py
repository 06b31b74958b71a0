"""What adaptive MDPS learns from the attempts that it sees end."""

import math

from mrsched import Locality, Task, View

_NEWEST = 0.1  # the weight of the latest attempt in a running mean
_MEMORY = 10  # how far back pressure is remembered, in slot holding times
_LEAST_S = 1e-6


def _blend(old: float | None, new: float, weight: float = _NEWEST) -> float:
    return new if old is None else old + weight * (new - old)


class Estimates:
    def __init__(self) -> None:
        self._hold_s: dict[int | None, float] = {}  # by node; under None, over all
        self._contention = 1.0  # a remote read's real time over its time on idle links
        self._now = 0.0
        self._queued_now = 0
        self._queued = 0.0

    def observe(self, view: View) -> None:
        """Learn from the attempts that have just ended. Call it first in each instant."""
        for run in view.finished:
            held_s = view.now - run.start_s
            for key in (None, run.node):
                before_s = self._hold_s.get(key, self._hold_s.get(None))
                self._hold_s[key] = _blend(before_s, held_s)
            if run.locality > Locality.NODE and (idle_s := view.read_s(run.task, run.node)):
                real_s = max(0.0, run.overhead_s - view.cluster.launch_s)
                self._contention = _blend(self._contention, max(1.0, real_s / idle_s))
        if None in self._hold_s:
            memory_s = _MEMORY * max(self._hold_s[None], _LEAST_S)
            weight = -math.expm1((self._now - view.now) / memory_s)
            self._queued = _blend(self._queued, self._queued_now, weight)
        self._now = view.now

    def note_pressure(self, view: View) -> None:
        """Count the jobs that wait because no slot at all is free. Call it last in each instant."""
        slots = sum(view.cluster.capacity.values())
        # Between heartbeats, slots stand free on even the busiest cluster.
        hold_s = max(self._hold_s.get(None, math.inf), _LEAST_S)
        spare = slots * min(0.5, view.cluster.heartbeat_s / hold_s)
        self._queued_now = view.waiting_count if view.free() <= spare else 0

    def frees_per_s(self, view: View, node: int, like: Task, want: float) -> float:
        """Return how fast a node makes room for tasks that each use the share `want` of its disk.

        Until an attempt has ended, go by the task `like`.
        """
        hold_s = self._hold_s.get(node) or self._hold_s.get(None) or like.work_s
        cluster = view.cluster
        at_once = min(cluster.slots[node], 1 / want) if want else cluster.slots[node]
        return at_once / max(hold_s + cluster.heartbeat_s / 2, _LEAST_S)

    def read_s(self, view: View, task: Task, node: int) -> float:
        """Return how long reading on this node takes, with the present contention."""
        return view.read_s(task, node) * self._contention

    def price(self, view: View) -> float:
        """Return the seconds that other jobs lose for each second of a slot spent on reading.

        Each job that is queued for any slot at all loses its share of that slot-second.
        """
        return max(self._queued, self._queued_now) / sum(view.cluster.capacity.values())
