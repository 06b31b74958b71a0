"""Decides which nodes a policy may use at this instant, and in which order they are offered."""

from __future__ import annotations

import math
from array import array
from heapq import heappop, heappush

from mrsched.model.arrays import Doubles, Ints, Word, doubles, ints
from mrsched.model.cluster import NEVER_S, SAME_INSTANT_S, Cluster
from mrsched.model.randomness import scalar_stream
from mrsched.scheduler.devices import Devices

_MASK: Word = 2**64 - 1
_LOW_HALF: Word = 2**32 - 1
_MULTIPLIER: Word = 6364136223846793005  # of Knuth's 64-bit linear congruential generator


class Offers:
    """Offers every node with a free device, as on a cluster without heartbeats."""

    devices: Devices
    _seed: Word
    _now: float
    _starts: Word  # at this instant

    def __init__(self, devices: Devices, seed: int) -> None:
        self.devices = devices
        self._seed = scalar_stream(seed, "offers").getrandbits(64)
        self._now, self._starts = 0.0, 0

    def has(self, node: int) -> bool:
        """Return whether the node is on offer."""
        return self.devices.free_on[node] > 0

    def begin(self, now: float) -> None:
        """Enter a new instant."""
        self._now, self._starts = now, 0

    def next_s(self, now: float) -> float:
        """Return when a device that is free now will next be offered anew."""
        return NEVER_S

    def book(self, node: int, now: float) -> float:
        """Have a node offered at its next heartbeat, for a task queued on it. Returns the time."""
        return NEVER_S

    def started(self, node: int) -> None:
        """Count a start against a node's offer."""
        self._starts += 1

    def reclaimed(self, node: int) -> None:
        """Offer a node on which the policy has just freed devices."""

    def positions(self) -> list[int]:
        """Return the positions of the nodes on offer. Callers must not change them."""
        return self.devices.free_nodes.positions

    def random_state(self) -> Word:
        """Return a number that follows from the seed, the time and the starts at this instant."""
        # Seeding a library's generator would take longer than the rest of a task's start.
        # The hash of a float is the same in every process.
        state: Word = hash(self._now)
        state = (self._seed ^ state) * _MULTIPLIER & _MASK
        state = ((state ^ state >> 32) + self._starts) * _MULTIPLIER & _MASK
        return (state ^ state >> 29) * _MULTIPLIER & _MASK


class Shuffle:
    """Goes through the nodes on offer among some positions, in a random order.

    It is Fisher and Yates's shuffle, done only as far as it is read. No random generator is kept
    between two shuffles, so looking at the offers changes nothing.
    """

    _offers: Offers
    _positions: list[int]
    _left: int  # -1 until it begins
    _state: Word

    def __init__(self, offers: Offers, positions: list[int]) -> None:
        self._offers, self._positions, self._left, self._state = offers, positions, -1, 0

    def __iter__(self) -> Shuffle:
        return self

    def __next__(self) -> int:
        if self._left < 0:
            self.begin(self._positions[:])
        node = self.next_node()
        if node < 0:
            raise StopIteration
        return node

    def begin(self, positions: list[int]) -> None:
        self._positions, self._left = positions, len(positions)
        self._state = self._offers.random_state() if self._left > 1 else 0

    def next_node(self) -> int:
        """Return the next node, or -1 at the end."""
        while self._left > 0:
            count: Word = self._left
            # The upper 64 bits of the state times the count
            place: int = (self._state >> 32) * count + (
                (self._state & _LOW_HALF) * count >> 32
            ) >> 32
            self._state = self._state * _MULTIPLIER + 1 & _MASK
            self._left -= 1
            node: int = self._offers.devices.heartbeat_order[self._take(place)]
            if self._offers.has(node):
                return node
        return -1

    def _take(self, place: int) -> int:
        """Return the position at that place, and put the last one that is left there."""
        position: int = self._positions[place]
        self._positions[place] = self._positions[self._left]
        return position


class BriefShuffle(Shuffle):
    """Neither copies nor changes its list, so that must stay as it is until the next `begin`."""

    _round: int
    _moved_in: Doubles  # by place, the last round that moved a position there; 32 bits may not do
    _moved: Ints  # and that position

    def __init__(self, offers: Offers) -> None:
        super().__init__(offers, [])
        nodes = len(offers.devices.up)
        self._round, self._moved_in, self._moved = 0, doubles(nodes), ints(nodes)

    def begin(self, positions: list[int]) -> None:
        Shuffle.begin(self, positions)
        self._round += 1

    def _at(self, place: int) -> int:
        if self._moved_in[place] == self._round:
            return self._moved[place]
        return self._positions[place]

    def _take(self, place: int) -> int:
        position = self._at(place)
        self._moved[place] = self._at(self._left)
        self._moved_in[place] = self._round
        return position


class HeartbeatOffers(Offers):
    """Offers a node at its heartbeat only. The heartbeats of full nodes are skipped."""

    _period_s: float
    _limit: float
    _phases_s: Doubles  # by position
    _starts_left: Doubles  # by node
    _offered: dict[int, None]  # the nodes that have been offered at this instant
    _served_s: float
    _awaited_s: float
    _slack_s: float
    _beating: int  # the position of the node whose heartbeat was found last
    _booked: list[tuple[float, int]]

    def __init__(self, devices: Devices, seed: int, cluster: Cluster) -> None:
        super().__init__(devices, seed)
        self._period_s = cluster.heartbeat_s
        self._limit = cluster.starts_per_heartbeat or math.inf
        draw = scalar_stream(seed, "heartbeats").random
        self._phases_s = array("d", sorted([draw() * self._period_s for _ in cluster.nodes]))
        self._starts_left, self._offered = doubles(len(cluster.nodes)), {}
        self._served_s, self._awaited_s = -math.inf, math.inf
        self._slack_s, self._beating, self._booked = SAME_INSTANT_S, 0, []

    def _first_position(self, from_phase_s: float) -> int:
        low: int = 0
        high = len(self._phases_s)
        while low < high:
            middle = (low + high) >> 1
            if self._phases_s[middle] < from_phase_s:
                low = middle + 1
            else:
                high = middle
        return low

    def _first_beat_s(self, from_s: float) -> float:
        """Return the time of the first heartbeat of a free node, and note that node."""
        free = self.devices.free_nodes
        if not free.positions:
            return NEVER_S
        turn: float
        phase_s: float
        turn, phase_s = divmod(from_s, self._period_s)
        place = free.place_of(self._first_position(phase_s))
        if place == len(free.positions):
            turn, place = turn + 1, 0
        self._beating = free.positions[place]
        phase_s = self._phases_s[self._beating]
        return turn * self._period_s + phase_s

    def _offer(self, node: int, starts: float) -> None:
        self._offered[node] = None
        self._starts_left[node] = starts

    def begin(self, now: float) -> None:
        self._now, self._starts = now, 0
        node: int
        for node in self._offered:
            self._starts_left[node] = 0.0
        self._offered.clear()
        last_bit_s: float = math.ulp(now)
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
        return self._awaited_s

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
        return [self.devices.position_of[node] for node in self._offered if self.has(node)]
