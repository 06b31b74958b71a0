"""One of Tiresias's queues, which puts running gangs first without sorting the others again."""

from bisect import bisect_left
from itertools import count
from operator import attrgetter
from typing import Generic, Protocol, TypeVar


class Member(Protocol):
    """`place` is the queue's to set, and rises along the queue."""

    waits: bool
    place: int


M = TypeVar("M", bound=Member)

_PLACE = attrgetter("place")
_FRONT = -(2**60)  # running members are numbered upwards from here, and the others around 0


class ServiceQueue(Generic[M]):
    """A list, in which `regroup` has the effect of a stable sort by `waits`."""

    def __init__(self) -> None:
        self.members: list[M] = []
        self._ahead = 0  # how many of them were running at the last regrouping
        self._changed: dict[M, None] = {}
        self._running_places, self._last_places = count(_FRONT), count(1)
        self._stopped_places = count(0, -1)

    def append(self, member: M) -> None:
        member.place = next(self._last_places)
        self.members.append(member)
        self._changed[member] = None

    def remove(self, member: M) -> None:
        index = bisect_left(self.members, member.place, key=_PLACE)
        del self.members[index]
        self._ahead -= index < self._ahead
        self._changed.pop(member, None)

    def note_change(self, member: M) -> None:
        """Note that a member's `waits` may have changed."""
        self._changed[member] = None

    def regroup(self) -> None:
        """Move the members that run ahead of those that wait. Each group keeps its order."""
        if not self._changed:
            return
        started: list[M] = []
        stopped: list[M] = []
        for member in sorted(self._changed, key=_PLACE):
            if member.waits == (member.place < _FRONT // 2):
                self.remove(member)
                (stopped if member.waits else started).append(member)
        self._changed.clear()
        for member in started:
            member.place = next(self._running_places)
        for member in reversed(stopped):
            member.place = next(self._stopped_places)
        self.members[self._ahead : self._ahead] = started + stopped
        self._ahead += len(started)
