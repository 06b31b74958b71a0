"""Decides which nodes a policy may use at this instant, and in which order they are offered."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from heapq import heappop, heappush

from mrsched.model.cluster import SAME_INSTANT_S, Cluster
from mrsched.model.randomness import scalar_stream
from mrsched.scheduler.devices import Devices

_MASK = 2**64 - 1
_MULTIPLIER = 6364136223846793005  # of Knuth's 64-bit linear congruential generator


class Offers:
    """Offers every node with a free device, as on a cluster without heartbeats."""

    def __init__(self, devices: Devices, seed: int) -> None:
        self._devices = devices
        self._seed = scalar_stream(seed, "offers").getrandbits(64)
        self._now = 0.0
        self._starts = 0  # at this instant
        self.has: Callable[[int], int] = devices.free_on.__getitem__
        """Returns a true value if the node is on offer."""

    def begin(self, now: float) -> None:
        """Enter a new instant."""
        self._now, self._starts = now, 0

    def next_s(self, now: float) -> float:
        """Return when a device that is free now will next be offered anew."""
        return math.inf

    def book(self, node: int, now: float) -> float:
        """Have a node offered at its next heartbeat, for a task queued on it. Returns the time."""
        return math.inf

    def started(self, node: int) -> None:
        """Count a start against a node's offer."""
        self._starts += 1

    def reclaimed(self, node: int) -> None:
        """Offer a node on which the policy has just freed devices."""

    def positions(self) -> "array[int]":
        """Return the positions of the nodes on offer. Callers must not change them."""
        return self._devices.free_nodes

    def shuffled(self, positions: "array[int]") -> Iterator[int]:
        """Yield the nodes at these positions that are on offer, in a random order.

        The order follows from the seed, the time and the number of tasks started at this instant.
        No generator is kept between calls, so looking at the offers changes nothing.
        """
        order, has, left = self._devices.heartbeat_order, self.has, positions[:]
        state = self._state() if len(left) > 1 else 0
        for count in range(len(left), 0, -1):  # Fisher-Yates, only as far as it is read
            place = state * count >> 64
            node, left[place] = order[left[place]], left[count - 1]
            if has(node):
                yield node
            state = state * _MULTIPLIER + 1 & _MASK

    def _state(self) -> int:
        # Seeding a library's generator would take longer than the rest of a task's start.
        # The hash of a float is the same in every process.
        state = (self._seed ^ hash(self._now)) * _MULTIPLIER & _MASK
        state = ((state ^ state >> 32) + self._starts) * _MULTIPLIER & _MASK
        return (state ^ state >> 29) * _MULTIPLIER & _MASK


class HeartbeatOffers(Offers):
    """Offers a node at its heartbeat only. The heartbeats of full nodes are skipped."""

    def __init__(self, devices: Devices, seed: int, cluster: Cluster) -> None:
        super().__init__(devices, seed)
        self._period_s = cluster.heartbeat_s
        self._limit = cluster.starts_per_heartbeat or math.inf
        draw = scalar_stream(seed, "heartbeats").random
        self._phases_s = sorted(draw() * self._period_s for _ in cluster.nodes)  # by position
        self._starts_left: dict[int, float] = {}
        self._served_s = -math.inf
        self._awaited_s = math.inf
        self._booked: list[tuple[float, int]] = []
        self.has = self._has

    def _first_beat(self, from_s: float) -> tuple[float, int]:
        """Return the time of the first heartbeat of a free node, and that node's position."""
        positions = self._devices.free_nodes
        if not positions:
            return math.inf, -1
        turn, phase_s = divmod(from_s, self._period_s)
        place = bisect_left(positions, bisect_left(self._phases_s, phase_s))
        if place == len(positions):
            turn, place = turn + 1, 0
        return turn * self._period_s + self._phases_s[positions[place]], positions[place]

    def _slack_s(self, now: float) -> float:
        return SAME_INSTANT_S + 8 * math.ulp(now)

    def begin(self, now: float) -> None:
        self._now, self._starts, self._starts_left = now, 0, {}
        slack_s = self._slack_s(now)
        # A real clock overshoots the beat that was awaited; that beat is still due.
        from_s = min(now, self._awaited_s) - slack_s
        self._awaited_s = math.inf
        while self._booked and self._booked[0][0] <= now + slack_s:
            self._starts_left[heappop(self._booked)[1]] = self._limit
        while True:
            unserved_s = self._served_s + slack_s
            beat_s, position = self._first_beat(from_s if from_s > unserved_s else unserved_s)
            if beat_s > now + slack_s:
                return
            self._served_s = beat_s
            self._starts_left[self._devices.heartbeat_order[position]] = self._limit

    def next_s(self, now: float) -> float:
        from_s = now if now > self._served_s else self._served_s
        self._awaited_s = self._first_beat(from_s + self._slack_s(now))[0]
        return self._awaited_s

    def book(self, node: int, now: float) -> float:
        phase_s = self._phases_s[self._devices.position_of[node]]
        turn = (now + self._slack_s(now) - phase_s) // self._period_s + 1
        beat_s = turn * self._period_s + phase_s
        heappush(self._booked, (beat_s, node))
        return beat_s

    def started(self, node: int) -> None:
        self._starts += 1
        self._starts_left[node] -= 1

    def reclaimed(self, node: int) -> None:
        self._starts_left[node] = self._starts_left.get(node, 0) + 1

    def _has(self, node: int) -> bool:
        return self._starts_left.get(node, 0) > 0 and self._devices.free_on[node] > 0

    def positions(self) -> "array[int]":
        positions, free_on = array("i"), self._devices.free_on
        for node, left in self._starts_left.items():
            if left > 0 and free_on[node]:
                positions.append(self._devices.position_of[node])
        return positions
