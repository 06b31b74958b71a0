"""A table keyed by the ids of attempts, which needs no hashing and no object for a key."""

from typing import Any

from mrsched.model.arrays import Longs, longs


class IdTable:
    """An id's slot is its lowest bits. The table grows rather than let two ids share a slot.

    It stays small if the ids come from `free_id`, of this table or of one with the same ids.
    """

    count: int
    _mask: int
    _keys: Longs  # each id plus 1, so that 0 is a free slot
    _values: list[Any]

    def __init__(self) -> None:
        self.count, self._mask, self._keys, self._values = 0, 0, longs(1), [None]

    def __len__(self) -> int:
        return self.count

    def free_id(self, least: int) -> int:
        """Return the first id from `least` on that has a free slot."""
        if 2 * self.count > self._mask:
            self._grow()
        while self._keys[least & self._mask]:
            least += 1
        return least

    def has(self, id: int) -> bool:
        return self._keys[id & self._mask] == id + 1

    def get(self, id: int) -> Any:
        """Return the id's value, or None."""
        return self._values[id & self._mask] if self.has(id) else None

    def put(self, id: int, value: Any) -> None:
        """Add an id, which is not below 0, or change its value."""
        while self._keys[id & self._mask] and not self.has(id):
            self._grow()
        slot = id & self._mask
        self.count += not self._keys[slot]
        self._keys[slot], self._values[slot] = id + 1, value

    def remove(self, id: int) -> bool:
        """Remove an id, and return whether it was there."""
        slot = id & self._mask
        if self._keys[slot] != id + 1:
            return False
        self._keys[slot], self._values[slot] = 0, False
        self.count -= 1
        return True

    def ids(self) -> list[int]:
        """Return the ids, from the lowest up."""
        found = []
        for slot in range(self._mask + 1):
            if self._keys[slot]:
                found.append(self._keys[slot] - 1)
        return sorted(found)

    def values(self) -> list[Any]:
        """Return the values, in the order of their ids."""
        return [self.get(id) for id in self.ids()]

    def unordered(self) -> list[Any]:
        """Return the values, in no particular order."""
        found = []
        for slot in range(self._mask + 1):
            if self._keys[slot]:
                found.append(self._values[slot])
        return found

    def _grow(self) -> None:
        held = [(id, self.get(id)) for id in self.ids()]
        slots = 2 * (self._mask + 1)
        self.count, self._mask = 0, slots - 1
        self._keys, self._values = longs(slots), [None] * slots
        for id, value in held:
            self.put(id, value)
