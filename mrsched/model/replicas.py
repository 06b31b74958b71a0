"""The nodes that hold each task's input, in one flat array."""

from array import array
from collections.abc import Iterator, Sequence

from mrsched.model.arrays import Ints


class Replicas:
    """`nodes` has `copies` places for each task. A task with fewer replicas ends with -1s."""

    nodes: Ints
    copies: int
    tasks: int

    def __init__(self, nodes: Ints, copies: int) -> None:
        self.nodes, self.copies, self.tasks = nodes, copies, len(nodes) // copies

    def __len__(self) -> int:
        return self.tasks

    def __getitem__(self, task: int) -> tuple[int, ...]:
        return self.of_task(task)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return map(self.of_task, range(self.tasks))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Replicas) and list(self) == list(other)

    def of_task(self, task: int) -> tuple[int, ...]:
        found = []
        for place in range(task * self.copies, (task + 1) * self.copies):
            if self.nodes[place] >= 0:
                found.append(self.nodes[place])
        return tuple(found)


def replicas_of(tasks: Sequence[Sequence[int]]) -> Replicas:
    """Return the replicas of tasks whose nodes are listed."""
    copies = max(1, *map(len, tasks))
    padded = [node for nodes in tasks for node in (*nodes, *[-1] * (copies - len(nodes)))]
    return Replicas(array("i", padded), copies)
