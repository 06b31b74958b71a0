"""A compact list of the sizes or times of a file's blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

_Value = TypeVar("_Value")


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes three times as long to make
class PerBlock(Sequence[_Value]):
    """One value for each full block and another for the last. A day can have 16 million."""

    blocks: int
    full: _Value
    last: _Value

    def __len__(self) -> int:
        return self.blocks

    def __iter__(self) -> Iterator[_Value]:
        return iter(self.listed())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.listed()[index]
        return self.last if range(self.blocks)[index] == self.blocks - 1 else self.full

    def listed(self) -> list[_Value]:
        values = [self.full] * self.blocks
        values[-1] = self.last
        return values
