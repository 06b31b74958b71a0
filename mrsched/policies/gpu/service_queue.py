"""Tiresias's queues, which put running gangs first without sorting the others again."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain, count
from operator import attrgetter
from typing import Generic, Protocol, TypeVar


class Member(Protocol):
    """`place` is the queue's to set, and rises along the queue. `target_width` must not change."""

    waits: bool
    target_width: int
    place: int


M = TypeVar("M", bound=Member)

_PLACE = attrgetter("place")
_FRONT = -(2**60)  # running members are numbered upwards from here, and the others around 0
_MIDWAY = _FRONT // 2


class ServiceQueue(Generic[M]):
    """A list, in which `regroup` has the effect of a stable sort by `waits`."""

    def __init__(self) -> None:
        self.members: list[M] = []
        self.width = 0  # that they all ask for
        self._ahead = self._ahead_width = 0  # of those that ran at the last regrouping
        self._changed: dict[M, None] = {}
        self._running_places, self._last_places = count(_FRONT), count(1)
        self._stopped_places = count(0, -1)

    def append(self, member: M) -> None:
        member.place = next(self._last_places)
        self.members.append(member)
        self.width += member.target_width
        self._changed[member] = None

    def remove(self, member: M) -> None:
        index = bisect_left(self.members, member.place, key=_PLACE)
        del self.members[index]
        self.width -= member.target_width
        if index < self._ahead:
            self._ahead -= 1
            self._ahead_width -= member.target_width
        self._changed.pop(member, None)

    def note_change(self, member: M) -> None:
        """Note that a member's `waits` may have changed."""
        self._changed[member] = None

    def running_within(self, devices: int) -> tuple[int, int]:
        """Return the number and width of some first members that run, and fit in the devices."""
        if devices <= 0:
            return 0, 0
        for member in self._changed:
            if member.place < _MIDWAY:  # a fault may have stopped it
                return 0, 0
        number, width = self._ahead, self._ahead_width
        while number and width > devices:
            number -= 1
            width -= self.members[number].target_width
        return number, width

    def regroup(self) -> None:
        """Move the members that run ahead of those that wait. Each group keeps its order."""
        if not self._changed:
            return
        started: list[M] = []
        stopped: list[M] = []
        for member in sorted(self._changed, key=_PLACE):
            if member.waits == (member.place < _MIDWAY):
                self.remove(member)
                self.width += member.target_width
                (stopped if member.waits else started).append(member)
        self._changed.clear()
        for member in started:
            member.place = next(self._running_places)
            self._ahead_width += member.target_width
        for member in reversed(stopped):
            member.place = next(self._stopped_places)
        self.members[self._ahead : self._ahead] = started + stopped
        self._ahead += len(started)


def _from(members: list[M], first: int) -> Iterator[M]:
    """Iterate from that place on, without passing the earlier ones as `islice` would."""
    rest = iter(members)
    rest.__setstate__(first)  # type: ignore[attr-defined]
    return rest


class InTurn(Generic[M]):
    """The members of some queues, one queue after the other."""

    def __init__(self, queues: Iterable[ServiceQueue[M]]) -> None:
        self._queues = list(queues)

    def __iter__(self) -> Iterator[M]:
        return chain(*[queue.members for queue in self._queues])

    def contested(self, devices: int) -> tuple[Iterator[M], int]:
        """Return the members and the devices, less running members that surely keep theirs."""
        parts, unasked = [], devices
        for queue in self._queues:
            number, width = queue.running_within(unasked)
            parts.append(_from(queue.members, number))
            devices, unasked = devices - width, unasked - queue.width
        return chain(*parts), devices
