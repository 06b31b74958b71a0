"""Keeps track of where the output of a stage's finished tasks lies."""

from __future__ import annotations

from mrsched.model.arrays import Ints, ints
from mrsched.scheduler.devices import Devices

# What is kept of each task. Turns count from 1, so that 0 is a task without output.
_TURN: int = 0
_NODE: int = 1
_ATTEMPT: int = 2
_FIELDS: int = 3
_NO_TASKS: Ints = ints(1)


class Outputs:
    """The finished tasks whose output lies on one node, or in one rack."""

    tasks: int
    last_s: float  # when the last of them ended
    of_rack: Outputs | None

    def count(self, step: int) -> None:
        self.tasks += step
        if self.of_rack is not None:
            self.of_rack.tasks += step


def _new_outputs(of_rack: Outputs | None) -> Outputs:
    outputs: Outputs = Outputs.__new__(Outputs)
    outputs.tasks, outputs.last_s, outputs.of_rack = 0, 0.0, of_rack
    return outputs


class OutputMap:
    """That of one stage. It stays empty unless the stage has children."""

    by_node: dict[int, Outputs]
    by_rack: dict[int, Outputs]
    lost: dict[int, None]  # the tasks that are done, but whose output went down with its node
    _tasks: int
    _done_as: Ints
    _turns: int
    _devices: Devices
    _listed: list[Outputs | None] | None  # repeats `by_node` for a large stage, as that is slower

    def __init__(self, tasks: int, devices: Devices) -> None:
        self.by_node, self.by_rack, self.lost = {}, {}, {}
        self._tasks, self._turns, self._devices, self._listed = tasks, 0, devices, None

    def add(self, task: int, attempt: int, node: int, now: float) -> None:
        if not self._turns:
            self._done_as = ints(_FIELDS * self._tasks)
            if 2 * self._tasks > len(self._devices.up):
                self._listed = [None] * len(self._devices.up)
        self._turns += 1
        self._done_as[_FIELDS * task + _TURN] = self._turns
        self._done_as[_FIELDS * task + _NODE] = node
        self._done_as[_FIELDS * task + _ATTEMPT] = attempt
        outputs: Outputs | None = None if self._listed is None else self._listed[node]
        if outputs is None:
            outputs = self._on(node)
        outputs.count(1)
        outputs.last_s = now

    def _on(self, node: int) -> Outputs:
        outputs: Outputs | None = self.by_node.get(node) if self._listed is None else None
        if outputs is None:
            rack: int = self._devices.rack_of[node]
            in_rack: Outputs | None = self.by_rack.get(rack)
            if in_rack is None:
                in_rack = self.by_rack[rack] = _new_outputs(None)
            outputs = self.by_node[node] = _new_outputs(in_rack)
        if self._listed is not None:
            self._listed[node] = outputs
        return outputs

    def clear(self) -> None:
        """Free the memory, once the job has ended."""
        self.by_node.clear()
        self.by_rack.clear()
        self._listed, self._done_as = None, _NO_TASKS

    def tasks_on(self, node: int) -> list[int]:
        """Return the tasks whose output lies on a node, in the order in which they ended."""
        found = []
        for task in range(self._tasks if node in self.by_node else 0):
            turn = self._done_as[_FIELDS * task + _TURN]
            if turn and self._done_as[_FIELDS * task + _NODE] == node:
                found.append((turn, task))
        return [pair[1] for pair in sorted(found)]

    def remove(self, task: int) -> int:
        """Forget a task's output, and return the attempt that made it."""
        node = self._done_as[_FIELDS * task + _NODE]
        self._done_as[_FIELDS * task + _TURN], self._listed = 0, None
        self.by_node[node].count(-1)
        if not self.by_node[node].tasks:
            del self.by_node[node]
        return self._done_as[_FIELDS * task + _ATTEMPT]
