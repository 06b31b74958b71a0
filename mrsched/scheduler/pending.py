"""The pending-task index: a stage's waiting tasks, by the nodes and racks that hold their input."""

from array import array
from bisect import bisect_left
from itertools import islice

from mrsched.model.cluster import NODE, NONE, RACK, REMOTE, Locality
from mrsched.model.storage import Replicas
from mrsched.scheduler.devices import Devices

_NO_NODE = -1  # the key of the tasks without replicas


class PendingTasks:
    """Finds the waiting task nearest to a node, as Spark's TaskSetManager does.

    A task that no longer waits stays in its stacks until it comes to the top. No answer depends
    on how far that cleaning has got, so looking changes nothing that a policy can see.
    """

    __slots__ = (
        "_all", "_by_node", "_by_rack", "_changes_seen", "_counts", "_devices", "_free_nodes",
        "_replicas", "_status",
    )  # fmt: skip

    def __init__(self, status: bytearray, replicas: Replicas | None, devices: Devices) -> None:
        """`status` is the stage's own list, which has 0 for each waiting task."""
        self._status, self._replicas, self._devices = status, replicas, devices
        self._all = list(range(len(status) - 1, -1, -1))
        self._by_node: dict[int, list[int]] = {}
        # The next three are built when first needed.
        self._by_rack: dict[int, list[int]] | None = None
        self._counts: dict[int, int] | None = None  # of the waiting tasks, by node
        self._free_nodes: array[int] | None = None
        self._changes_seen = 0
        if replicas is not None:
            by_node = self._by_node
            for index in self._all:
                for node in replicas[index] or (_NO_NODE,):
                    if node in by_node:
                        by_node[node].append(index)
                    else:
                        by_node[node] = [index]

    def remove(self, index: int) -> None:
        """Note that a task has stopped waiting."""
        if (counts := self._counts) is not None and self._replicas:
            for node in self._replicas[index] or (_NO_NODE,):
                if counts[node] > 1:
                    counts[node] -= 1
                else:
                    del counts[node]
                    if self._free_nodes and node != _NO_NODE:
                        self._set_listed(self._free_nodes, node, False)

    def put_back(self, index: int) -> None:
        """Note that a task waits again."""
        self._all.append(index)
        if self._replicas is not None:
            for node in self._replicas[index] or (_NO_NODE,):
                self._by_node.setdefault(node, []).append(index)
                if self._counts is not None:
                    self._counts[node] = self._counts.get(node, 0) + 1
            self._by_rack = self._free_nodes = None

    def clear(self) -> None:
        """Free the memory, once the job has ended."""
        self._all, self._by_node = [], {}
        self._by_rack = self._counts = self._free_nodes = None

    def nearest(self, node: int, within: Locality) -> tuple[int, Locality] | None:
        """Return the waiting task nearest to a node, and its locality. Some task must wait."""
        status, by_node, level = self._status, self._by_node, NONE
        if self._replicas is not None:
            stack = by_node.get(node)
            while stack:  # as `_top`, but this is the hottest loop of a run
                if not status[stack[-1]]:
                    return stack[-1], NODE
                stack.pop()
            if _NO_NODE in by_node and (index := self._top(by_node, _NO_NODE)) is not None:
                return index, NONE
            if within < RACK:
                return None
            level = RACK
            if self._devices.racks > 1:
                by_rack, rack = self._by_rack or self.by_rack(), self._devices.rack_of[node]
                if rack in by_rack and (index := self._top(by_rack, rack)) is not None:
                    return index, RACK
                if within < REMOTE:
                    return None
                level = REMOTE
        stack = self._all
        while status[stack[-1]]:
            stack.pop()
        return stack[-1], level

    def _top(self, stacks: dict[int, list[int]], key: int) -> int | None:
        stack, status = stacks[key], self._status
        while stack:
            if not status[stack[-1]]:
                return stack[-1]
            stack.pop()
        del stacks[key]
        return None

    def count_on(self, node: int) -> int:
        """Return how many waiting tasks have a replica on a node."""
        return self._count_by_node().get(node, 0)

    def _count_by_node(self) -> dict[int, int]:
        if self._counts is None:
            counts: dict[int, int] = {}
            self._counts = counts
            for status, nodes in zip(self._status, self._replicas or (), strict=False):
                for node in () if status else nodes or (_NO_NODE,):
                    counts[node] = counts.get(node, 0) + 1
        return self._counts

    def free_nodes(self) -> "array[int] | None":
        """Return the sorted positions of the free nodes with a replica for a waiting task.

        Returns None if a waiting task has no preferred node.
        """
        if self._replicas is None or _NO_NODE in (counts := self._count_by_node()):
            return None
        devices, positions, free_on = self._devices, self._free_nodes, self._devices.free_on
        missed, self._changes_seen = devices.changes - self._changes_seen, devices.changes
        if positions is None or missed > len(devices.changed) or missed > len(counts):
            found = sorted([devices.position_of[node] for node in counts if free_on[node]])
            positions = self._free_nodes = array("i", found)
        elif missed:
            for node in islice(devices.changed, missed):
                if node in counts:
                    self._set_listed(positions, node, free_on[node] > 0)
        return positions

    def _set_listed(self, positions: "array[int]", node: int, listed: bool) -> None:
        position = self._devices.position_of[node]
        place = bisect_left(positions, position)
        if place < len(positions) and positions[place] == position:
            if not listed:
                del positions[place]
        elif listed:
            positions.insert(place, position)

    def by_rack(self) -> dict[int, list[int]]:
        """Return the stacks by rack. A rack that has none holds no input of a waiting task."""
        if self._by_rack is None:
            self._by_rack = self._index_racks(self._replicas) if self._replicas else {}
        return self._by_rack

    def _index_racks(self, replicas: Replicas) -> dict[int, list[int]]:
        by_rack: dict[int, list[int]] = {}
        status, rack_of = self._status, self._devices.rack_of
        for index in self._all:
            if not status[index]:
                for node in replicas[index]:
                    rack = rack_of[node]
                    if rack not in by_rack:
                        by_rack[rack] = [index]
                    elif by_rack[rack][-1] != index:
                        by_rack[rack].append(index)
        return by_rack
