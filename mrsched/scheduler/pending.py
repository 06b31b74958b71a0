"""A stage's waiting tasks, indexed by the nodes and racks that hold their input."""

from array import array
from bisect import bisect_left
from itertools import islice

from mrsched.model.cluster import NODE, NONE, RACK, REMOTE, Locality
from mrsched.model.storage import Holders
from mrsched.scheduler.devices import Devices

ANYWHERE = -1  # stands for the node of the tasks without replicas


class Stacks:
    """A task that no longer waits stays in its stacks until it comes to the top.

    `status` is the stage's own, and is 0 for a waiting task.
    """

    __slots__ = (
        "_all", "_by_rack", "_devices", "_flips_seen", "_holders", "_open", "_status", "by_node",
    )  # fmt: skip

    def __init__(self, status: bytearray, holders: Holders | None, devices: Devices) -> None:
        self._status, self._holders, self._devices = status, holders, devices
        self._all = list(range(len(status) - 1, -1, -1))
        self.by_node: dict[int, list[int]] = {}
        # These two are built on first need.
        self._by_rack: dict[int, list[int]] | None = None
        self._open: array[int] | None = None
        self._flips_seen = 0
        if holders is not None:
            by_node = self.by_node
            for index in self._all:
                for node in holders[index] or (ANYWHERE,):
                    if node in by_node:
                        by_node[node].append(index)
                    else:
                        by_node[node] = [index]

    def put_back(self, index: int) -> None:
        self._all.append(index)
        if self._holders is not None:
            for node in self._holders[index] or (ANYWHERE,):
                self.by_node.setdefault(node, []).append(index)
            self._by_rack = self._open = None

    def clear(self) -> None:
        """Give the memory back, once the job has ended."""
        self._all, self.by_node = [], {}
        self._by_rack = self._open = None

    def nearest(self, node: int, within: Locality) -> tuple[int, Locality] | None:
        """The waiting task nearest to a node, and how near. Some task must be waiting."""
        status, by_node, level = self._status, self.by_node, NONE
        if self._holders is not None:
            if node in by_node:
                stack = by_node[node]
                while stack:
                    if not status[stack[-1]]:
                        return stack[-1], NODE
                    stack.pop()
                del by_node[node]
                if self._open is not None:
                    self._update_open(self._open, node)
            if ANYWHERE in by_node and (index := self._homeless()) is not None:
                return index, NONE
            if within < RACK:
                return None
            level = RACK
            if self._devices.racks > 1:
                by_rack = self._by_rack or self._index_racks(self._holders)
                in_rack = by_rack.get(self._devices.rack_of[node])
                while in_rack:
                    if not status[in_rack[-1]]:
                        return in_rack[-1], RACK
                    in_rack.pop()
                if within < REMOTE:
                    return None
                level = REMOTE
        stack = self._all
        while status[stack[-1]]:
            stack.pop()
        return stack[-1], level

    def _homeless(self) -> int | None:
        """A waiting task without replicas, in a stage whose other tasks may have some."""
        stack = self.by_node.get(ANYWHERE)
        while stack:
            if not self._status[stack[-1]]:
                return stack[-1]
            stack.pop()
        self.by_node.pop(ANYWHERE, None)
        return None

    def count_on(self, node: int, most: int) -> int:
        """The waiting tasks with a replica on a node, up to `most`. Cleans what it passes."""
        stack, status = self.by_node.get(node), self._status
        if not stack:
            return 0
        found: dict[int, None] = {}
        while stack and len(found) < most:
            if not status[index := stack.pop()]:
                found[index] = None
        stack.extend(reversed(found))
        return len(found)

    def open_ranks(self) -> "array[int] | None":
        """The sorted ranks of the nodes with a stack and a free device.

        None: some task has no replicas, and so is at home anywhere.
        """
        devices, ranks, by_node = self._devices, self._open, self.by_node
        if self._holders is None or (ANYWHERE in by_node and self._homeless() is not None):
            return None
        missed = devices.flips - self._flips_seen
        if ranks is not None and not missed:
            return ranks
        self._flips_seen = devices.flips
        if ranks is None or missed > len(devices.flipped) or missed > len(by_node):
            rank_of, free_on = devices.rank_of, devices.free_on
            found = sorted([rank_of[node] for node in by_node if free_on[node]])
            ranks = self._open = array("i", found)
        else:
            for node in islice(devices.flipped, missed):
                if node in by_node:
                    self._update_open(ranks, node)
        return ranks

    def _update_open(self, ranks: "array[int]", node: int) -> None:
        rank = self._devices.rank_of[node]
        place = bisect_left(ranks, rank)
        listed = place < len(ranks) and ranks[place] == rank
        if node in self.by_node and self._devices.free_on[node]:
            if not listed:
                ranks.insert(place, rank)
        elif listed:
            del ranks[place]

    def _index_racks(self, holders: Holders) -> dict[int, list[int]]:
        by_rack: dict[int, list[int]] = {}
        status, rack_of = self._status, self._devices.rack_of
        for index in self._all:
            if not status[index]:
                for node in holders[index]:
                    rack = rack_of[node]
                    if rack not in by_rack:
                        by_rack[rack] = [index]
                    elif by_rack[rack][-1] != index:
                        by_rack[rack].append(index)
        self._by_rack = by_rack
        return by_rack
