"""Decides which nodes a policy may use at this instant, and in which order they are offered."""

from __future__ import annotations

from mrsched.model.arrays import Ints, Longs, Word, ints, longs
from mrsched.model.cluster import NEVER_S
from mrsched.model.randomness import scalar_stream
from mrsched.scheduler.devices import Devices, NodeSet

_MASK: Word = 2**64 - 1
_LOW_HALF: Word = 2**32 - 1
_MULTIPLIER: Word = 6364136223846793005  # of Knuth's 64-bit linear congruential generator


class Offers:
    """Offers every node with a free device, as on a cluster without heartbeats."""

    devices: Devices
    skip_to_s: float  # heartbeats before this are skipped, unless something else happens first
    skipped: list[int]  # the nodes of those that were, since the last instant
    _seed: Word
    _now: float
    _hashed_s: float
    _hash: Word
    _starts: Word  # at this instant

    def __init__(self, devices: Devices, seed: int) -> None:
        self.devices, self.skip_to_s, self.skipped = devices, 0.0, []
        self._seed = scalar_stream(seed, "offers").getrandbits(64)
        self._now, self._starts, self._hashed_s, self._hash = 0.0, 0, 0.0, 0

    def has(self, node: int) -> bool:
        """Return whether the node is on offer."""
        return self.devices.free_on[node] > 0

    def begin(self, now: float) -> None:
        """Enter a new instant."""
        self._now, self._starts = now, 0

    def next_s(self, now: float) -> float:
        """Return when a device that is free now will next be offered anew."""
        return NEVER_S

    def wanted_s(self, nodes: NodeSet) -> float:
        """Return the first heartbeat of one of these nodes, from now on."""
        return NEVER_S

    def skip_until(self, at_s: float) -> None:
        """Leave out heartbeats before that time, since the policy is sure to decline them."""

    def catch_up(self, now: float) -> None:
        """List the heartbeats that were skipped before a new instant. Call it before its events."""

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
        return self.devices.free_positions()

    def count(self) -> int:
        return len(self.devices.free_positions())

    def shuffled(self) -> Shuffle:
        """Return the nodes on offer, in a random order."""
        return self.shuffle_of(None)

    def shuffle_of(self, positions: list[int] | None) -> Shuffle:
        """Return a shuffle that may change this list. None is the offers when it is first read."""
        shuffle: Shuffle = Shuffle.__new__(Shuffle)  # C calls `__init__` slowly
        shuffle._offers, shuffle._given, shuffle._left = self, positions, -1
        return shuffle

    def random_state(self) -> Word:
        """Return a number that follows from the seed, the time and the starts at this instant."""
        # Seeding a library's generator would take longer than the rest of a task's start.
        # The hash of a float is the same in every process.
        if self._now != self._hashed_s:
            self._hashed_s, self._hash = self._now, hash(self._now)
        state: Word = self._hash
        state = (self._seed ^ state) * _MULTIPLIER & _MASK
        state = ((state ^ state >> 32) + self._starts) * _MULTIPLIER & _MASK
        return (state ^ state >> 29) * _MULTIPLIER & _MASK


class Shuffle:
    """Goes through the nodes on offer among some positions, in a random order.

    It is Fisher and Yates's shuffle, done only as far as it is read. No random generator is kept
    between two shuffles, so looking at the offers changes nothing.
    """

    _offers: Offers
    _given: list[int] | None
    _positions: list[int]
    _left: int  # -1 until it begins
    _state: Word

    def __iter__(self) -> Shuffle:
        return self

    def __next__(self) -> int:
        if self._left < 0:
            self.begin(self._offers.positions()[:] if self._given is None else self._given)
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
    _moved_in: Longs  # by place, the last round that moved a position there
    _moved: Ints  # and that position

    def __init__(self, offers: Offers) -> None:
        self._offers, self._left, nodes = offers, 0, len(offers.devices.up)
        self._round, self._moved_in, self._moved = 0, longs(nodes), ints(nodes)

    def begin(self, positions: list[int]) -> None:
        Shuffle.begin(self, positions)
        self._round += 1

    def _take(self, place: int) -> int:
        position: int
        if self._moved_in[place] == self._round:
            position = self._moved[place]
        else:
            position = self._positions[place]
        if self._moved_in[self._left] == self._round:
            self._moved[place] = self._moved[self._left]
        else:
            self._moved[place] = self._positions[self._left]
        self._moved_in[place] = self._round
        return position
