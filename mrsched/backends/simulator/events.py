"""The simulator's future events: a binary heap, ordered by time, kind and a counter."""

from __future__ import annotations

from typing import Any


class Scheduled:
    at_s: float
    kind: int
    order: int
    item: Any

    def precedes(self, other: Scheduled) -> bool:
        if self.at_s != other.at_s:
            return self.at_s < other.at_s
        return self.kind < other.kind if self.kind != other.kind else self.order < other.order


class EventQueue:
    _heap: list[Scheduled]
    _pushed: int

    def __init__(self) -> None:
        self._heap, self._pushed = [], 0

    def first(self) -> Scheduled | None:
        return self._heap[0] if self._heap else None

    def push(self, at_s: float, kind: int, item: Any) -> Scheduled:
        new: Scheduled = Scheduled()
        new.at_s, new.kind, new.order, new.item = at_s, kind, self._pushed, item
        self._pushed += 1
        heap = self._heap
        place = len(heap)
        heap.append(new)
        while place:
            parent: Scheduled = heap[(place - 1) >> 1]
            if not new.precedes(parent):
                break
            heap[place], place = parent, (place - 1) >> 1
        heap[place] = new
        return new

    def pop(self) -> Scheduled:
        heap = self._heap
        first: Scheduled = heap[0]
        last: Scheduled = heap.pop()
        if heap:
            place: int = 0
            while 2 * place + 1 < len(heap):
                below = 2 * place + 1
                child: Scheduled = heap[below]
                if below + 1 < len(heap):
                    other: Scheduled = heap[below + 1]
                    if other.precedes(child):
                        child, below = other, below + 1
                if last.precedes(child):
                    break
                heap[place], place = child, below
            heap[place] = last
        return first
