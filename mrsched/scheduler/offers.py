"""Which free devices a policy may use at this instant."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from math import floor

from mrsched.model.cluster import SAME_INSTANT_S, Cluster
from mrsched.model.randomness import scalar_stream
from mrsched.scheduler.devices import Devices

_BITS_PER_DRAW = 64  # that Random.random takes from its generator


class Offers:
    """Without heartbeats, every free device is on offer."""

    def __init__(self, devices: Devices, seed: int) -> None:
        self._devices = devices
        self._draws = scalar_stream(seed, "offers")
        self.has: Callable[[int], int] = devices.free_on.__getitem__
        """Not 0 if the node is on offer."""

    def begin(self, now: float) -> None:
        """Enter a new instant."""

    def next_s(self, now: float) -> float:
        """When a device that is free now will next be offered anew."""
        return math.inf

    def book(self, node: int, now: float) -> float:
        """When a node that is not on offer will next be, for a task that is queued on it."""
        return math.inf

    def started(self, node: int) -> None:
        """Count a start against a node's offer."""

    def reclaimed(self, node: int) -> None:
        """Offer a node on which the policy has just freed devices."""

    def ranks(self) -> "array[int]":
        """The ranks of the nodes on offer. Callers must not change them."""
        return self._devices.open

    def shuffled(self, ranks: "array[int] | None" = None) -> Iterator[int]:
        """The nodes on offer, or those among `ranks`, in a random order that is drawn as needed."""
        left = (self.ranks() if ranks is None else ranks)[:]
        node_at, has, random = self._devices.node_at, self.has, self._draws.random
        for last in range(len(left) - 1, -1, -1):
            place = floor(random() * (last + 1)) if last else 0
            node = node_at[left[place]]
            left[place] = left[last]
            if has(node):
                yield node

    def skip(self, draws: int) -> None:
        """Make the draws of offers that need no look, so that a shortcut changes no result.

        A whole round of `shuffled` makes one draw fewer than it has nodes.
        """
        self._draws.getrandbits(_BITS_PER_DRAW * draws)


class HeartbeatOffers(Offers):
    """A node is on offer at its heartbeat only. Full nodes' heartbeats are never visited."""

    def __init__(self, devices: Devices, seed: int, cluster: Cluster) -> None:
        super().__init__(devices, seed)
        self._period_s = cluster.heartbeat_s
        self._limit = cluster.starts_per_heartbeat or math.inf
        draw = scalar_stream(seed, "heartbeats").random
        self._phases_s = sorted(draw() * self._period_s for _ in cluster.nodes)  # by rank
        self._starts_left: dict[int, float] = {}
        self._served_s = -math.inf
        self._awaited_s = math.inf
        self._booked: list[tuple[float, int]] = []
        self.has = self._has

    def _first_beat(self, from_s: float) -> tuple[float, int]:
        ranks = self._devices.open
        if not ranks:
            return math.inf, -1
        turn, phase_s = divmod(from_s, self._period_s)
        place = bisect_left(ranks, bisect_left(self._phases_s, phase_s))
        if place == len(ranks):
            turn, place = turn + 1, 0
        return turn * self._period_s + self._phases_s[ranks[place]], ranks[place]

    def _slack_s(self, now: float) -> float:
        return SAME_INSTANT_S + 8 * math.ulp(now)

    def begin(self, now: float) -> None:
        self._starts_left = {}
        slack_s = self._slack_s(now)
        # A real clock overshoots the beat that was awaited; that beat is still due.
        from_s = min(now, self._awaited_s) - slack_s
        self._awaited_s = math.inf
        while self._booked and self._booked[0][0] <= now + slack_s:
            self._starts_left[heappop(self._booked)[1]] = self._limit
        while True:
            unserved_s = self._served_s + slack_s
            beat_s, rank = self._first_beat(from_s if from_s > unserved_s else unserved_s)
            if beat_s > now + slack_s:
                return
            self._served_s = beat_s
            self._starts_left[self._devices.node_at[rank]] = self._limit

    def next_s(self, now: float) -> float:
        from_s = now if now > self._served_s else self._served_s
        self._awaited_s = self._first_beat(from_s + self._slack_s(now))[0]
        return self._awaited_s

    def book(self, node: int, now: float) -> float:
        phase_s = self._phases_s[self._devices.rank_of[node]]
        turn = (now + self._slack_s(now) - phase_s) // self._period_s + 1
        beat_s = turn * self._period_s + phase_s
        heappush(self._booked, (beat_s, node))
        return beat_s

    def started(self, node: int) -> None:
        self._starts_left[node] -= 1

    def reclaimed(self, node: int) -> None:
        self._starts_left[node] = self._starts_left.get(node, 0) + 1

    def _has(self, node: int) -> bool:
        return self._starts_left.get(node, 0) > 0 and self._devices.free_on[node] > 0

    def ranks(self) -> "array[int]":
        ranks, free_on = array("i"), self._devices.free_on
        for node, left in self._starts_left.items():
            if left > 0 and free_on[node]:
                ranks.append(self._devices.rank_of[node])
        return ranks
