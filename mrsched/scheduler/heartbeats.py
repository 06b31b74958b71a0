"""Offers nodes at their heartbeats, without visiting the heartbeats that can change nothing."""

from array import array
from heapq import heappop, heappush
from math import inf, ulp

from mrsched.model.arrays import Doubles, Ints, doubles, ints
from mrsched.model.cluster import NEVER_S, SAME_INSTANT_S, Cluster
from mrsched.model.randomness import scalar_stream
from mrsched.scheduler.devices import Devices, NodeSet
from mrsched.scheduler.offers import Offers, Shuffle

_MARGIN_S: float = 1e-3  # skipping stops this early, so that rounding decides no tie differently


class HeartbeatOffers(Offers):
    """Offers a node at its heartbeat only. The heartbeats of full nodes are skipped."""

    _period_s: float
    _limit: float
    _phases_s: Doubles  # by position
    _starts_left: Doubles  # by node
    _offered: Ints  # the nodes that have been offered at this instant
    _offered_count: int
    _is_offered: bytearray  # by node
    _served_s: float
    _awaited_s: float
    _slack_s: float
    _beating: int  # the position of the node whose heartbeat was found last
    _booked: list[tuple[float, int]]

    def __init__(self, devices: Devices, seed: int, cluster: Cluster) -> None:
        super().__init__(devices, seed)
        self._period_s = cluster.heartbeat_s
        self._limit = cluster.starts_per_heartbeat or inf
        draw = scalar_stream(seed, "heartbeats").random
        self._phases_s = array("d", sorted([draw() * self._period_s for _ in cluster.nodes]))
        nodes = len(cluster.nodes)
        self._starts_left, self._offered = doubles(nodes), ints(nodes)
        self._offered_count, self._is_offered = 0, bytearray(nodes)
        self._served_s, self._awaited_s = -inf, inf
        self._slack_s, self._beating, self._booked = SAME_INSTANT_S, 0, []

    def _first_position(self, from_phase_s: float) -> int:
        low: int = 0
        high = len(self._phases_s)
        for near in range(max(1, self._beating), min(self._beating + 2, high)):
            if self._phases_s[near - 1] < from_phase_s <= self._phases_s[near]:
                return near
        while low < high:
            middle = (low + high) >> 1
            if self._phases_s[middle] < from_phase_s:
                low = middle + 1
            else:
                high = middle
        return low

    def _beat_among(self, nodes: NodeSet, from_s: float) -> float:
        """Return the time of the first heartbeat of one of these nodes, and note that node."""
        if not nodes.positions:
            return NEVER_S
        turn: float
        phase_s: float
        turn, phase_s = divmod(from_s, self._period_s)
        place = nodes.next_place_of(self._first_position(phase_s))
        if place == len(nodes.positions):
            turn, place = turn + 1, 0
        self._beating = nodes.positions[place]
        phase_s = self._phases_s[self._beating]
        return turn * self._period_s + phase_s

    def _first_beat_s(self, from_s: float) -> float:
        """Do that for the free nodes."""
        return self._beat_among(self.devices.free_nodes(), from_s)

    def _offer(self, node: int, starts: float) -> None:
        if not self._is_offered[node]:
            self._is_offered[node] = True
            self._offered[self._offered_count] = node
            self._offered_count += 1
        self._starts_left[node] = starts

    def begin(self, now: float) -> None:
        self._now, self._starts = now, 0
        for place in range(self._offered_count):
            node: int = self._offered[place]
            self._starts_left[node], self._is_offered[node] = 0.0, False
        self._offered_count = 0
        last_bit_s: float = ulp(now)
        slack_s = self._slack_s = SAME_INSTANT_S + 8 * last_bit_s
        # A real clock overshoots the beat that was awaited; that beat is still due.
        from_s = min(now, self._awaited_s) - slack_s
        self._awaited_s = NEVER_S
        while self._booked and self._booked[0][0] <= now + slack_s:
            self._offer(heappop(self._booked)[1], self._limit)
        while True:
            beat_s = self._first_beat_s(max(self._served_s + slack_s, from_s))
            if beat_s > now + slack_s:
                return
            self._served_s = beat_s
            self._offer(self.devices.heartbeat_order[self._beating], self._limit)

    def next_s(self, now: float) -> float:
        self._awaited_s = self._first_beat_s(max(self._served_s, now) + self._slack_s)
        if self.skip_to_s <= self._awaited_s:
            self.skip_to_s = 0.0
            return self._awaited_s
        self.skip_to_s = self._first_beat_s(self.skip_to_s)
        return self.skip_to_s

    def skip_until(self, at_s: float) -> None:
        self.skip_to_s = min(at_s - _MARGIN_S, self._now + self._period_s)

    def wanted_s(self, nodes: NodeSet) -> float:
        return self._beat_among(nodes, self._now)

    def catch_up(self, now: float) -> None:
        if self.skipped:
            self.skipped = []
        beat_s, slack_s = self._awaited_s, self._slack_s
        while beat_s < self.skip_to_s and beat_s + SAME_INSTANT_S < now:
            if not self.skipped:
                self._first_beat_s(max(self._served_s, self._now) + slack_s)  # to note its node
            self.skipped.append(self.devices.heartbeat_order[self._beating])
            self._served_s = beat_s
            beat_s = self._first_beat_s(beat_s + slack_s)
        self._awaited_s, self.skip_to_s = beat_s, 0.0

    def book(self, node: int, now: float) -> float:
        phase_s: float = self._phases_s[self.devices.position_of[node]]
        turn: float = divmod(now + self._slack_s - phase_s, self._period_s)[0] + 1
        beat_s = turn * self._period_s + phase_s
        heappush(self._booked, (beat_s, node))
        return beat_s

    def started(self, node: int) -> None:
        self._starts += 1
        self._starts_left[node] -= 1

    def reclaimed(self, node: int) -> None:
        self._offer(node, self._starts_left[node] + 1)

    def has(self, node: int) -> bool:
        return self._starts_left[node] > 0 and self.devices.free_on[node] > 0

    def positions(self) -> list[int]:
        found = []
        for place in range(self._offered_count):
            if self.has(self._offered[place]):
                found.append(self.devices.position_of[self._offered[place]])
        return found

    def count(self) -> int:
        count: int = 0
        for place in range(self._offered_count):
            count += self.has(self._offered[place])
        return count

    def shuffled(self) -> Shuffle:
        return self.shuffle_of(self.positions())
