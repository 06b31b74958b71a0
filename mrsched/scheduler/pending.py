"""The pending-task index: a stage's waiting tasks, by the nodes and racks that hold their input."""

from mrsched.model.arrays import Ints, ints
from mrsched.model.cluster import RACK, REMOTE
from mrsched.model.replicas import Replicas
from mrsched.scheduler.devices import Devices, NodeSet

# The fields of a slot of the hash table. Keys count from 1, so that 0 is none.
_KEY: int = 0
_TOP: int = 1
_WAITING: int = 2
_FIELDS: int = 3
_MOST_TAKEN_UNREAD: int = 64  # beyond this, finding the free nodes anew is the cheaper way


class TaskStacks:
    """A stack of tasks for each node or rack, as a hash table of linked lists in one array.

    The slots come first. After them each entry has two numbers: its task, and the entry below it.
    A task that no longer waits stays in a stack until it comes to the top.
    """

    slots: int
    _numbers: Ints
    _end: int  # of the entries

    def __init__(self, keys: int, entries: int) -> None:
        """Keys run from 0 to `keys`, and at most `entries` of them are used."""
        self.slots = 1 << min(keys + 1, 2 * entries).bit_length()
        self._end = _FIELDS * self.slots
        self._numbers = ints(self._end + 2 * entries)

    def _slot(self, key: int) -> int:
        """Return where the key's fields begin, or where they would."""
        slot = key & (self.slots - 1)
        while self._numbers[_FIELDS * slot] != key + 1 and self._numbers[_FIELDS * slot]:
            slot = (slot + 1) & (self.slots - 1)
        return _FIELDS * slot

    def push(self, key: int, task: int) -> None:
        entry = self._end
        if entry == len(self._numbers):
            self._grow()
        self._end += 2
        at = self._slot(key)
        self._numbers[entry], self._numbers[entry + 1] = task, self._numbers[at + _TOP]
        self._numbers[at + _KEY], self._numbers[at + _TOP] = key + 1, entry

    def _grow(self) -> None:
        grown: Ints = ints(2 * len(self._numbers))
        grown[: len(self._numbers)] = self._numbers
        self._numbers = grown

    def top(self, key: int, status: bytearray) -> int:
        """Return the task that was pushed last among those that still wait, or -1."""
        at = self._slot(key) + _TOP
        entry: int = self._numbers[at]
        while entry and status[self._numbers[entry]]:
            entry = self._numbers[entry + 1]
        self._numbers[at] = entry
        return self._numbers[entry] if entry else -1

    def waiting(self, key: int) -> int:
        return self._numbers[self._slot(key) + _WAITING]

    def count(self, key: int, step: int) -> None:
        """Change the number of the key's tasks that wait."""
        at = self._slot(key) + _WAITING
        self._numbers[at] += step

    def key_in(self, slot: int) -> int:
        """Return the key in this slot, or -1."""
        return self._numbers[_FIELDS * slot + _KEY] - 1


class PendingTasks:
    """Finds the waiting task nearest to a node, as Spark's TaskSetManager does.

    Among equals it is the one that was put back last, or else the first. No answer depends on how
    far the stacks have been cleaned, so looking changes nothing that a policy can see.
    """

    _status: bytearray
    _replicas: Replicas | None
    _devices: Devices
    _anywhere: int  # the key of the tasks without replicas
    _has_anywhere: bool
    _is_counted: bool
    _first: int  # no earlier task waits, unless it was put back
    _put_back: list[int]
    _by_node: TaskStacks | None
    _by_rack: TaskStacks | None  # this and the next are built when first needed
    _free_nodes: NodeSet | None
    _changes_seen: int
    _taken_unread: int  # the tasks that have stopped waiting since `_free_nodes` was read

    def __init__(self, status: bytearray, replicas: Replicas | None, devices: Devices) -> None:
        """`status` is the stage's own list, which has 0 for each waiting task."""
        self._status, self._replicas, self._devices = status, replicas, devices
        self._anywhere, self._first, self._put_back = len(devices.up), 0, []
        self._by_node = self._by_rack = self._free_nodes = None
        self._changes_seen, self._has_anywhere, self._is_counted = 0, False, False
        if replicas is not None:
            self._by_node = self._index(replicas, False)

    def _index(self, replicas: Replicas, by_rack: bool) -> TaskStacks:
        keys = self._devices.racks if by_rack else self._anywhere
        stacks: TaskStacks = TaskStacks(keys, replicas.tasks * replicas.copies)
        task: int
        for task in range(len(self._status) - 1, self._first - 1, -1):
            if not self._status[task]:
                self._push(stacks, task, by_rack)
        for task in self._put_back:
            if not self._status[task]:
                self._push(stacks, task, by_rack)
        return stacks

    def _push(self, stacks: TaskStacks, task: int, by_rack: bool) -> None:
        replicas = self._replicas
        assert replicas is not None
        first = task * replicas.copies
        for place in range(first, first + replicas.copies):
            key: int = replicas.nodes[place]
            if key >= 0:
                stacks.push(self._devices.rack_of[key] if by_rack else key, task)
            elif place == first and not by_rack:
                stacks.push(self._anywhere, task)
                self._has_anywhere = True

    def _count(self, by_node: TaskStacks, task: int, step: int) -> None:
        replicas = self._replicas
        assert replicas is not None
        for place in range(task * replicas.copies, (task + 1) * replicas.copies):
            if replicas.nodes[place] >= 0:
                by_node.count(replicas.nodes[place], step)

    def remove(self, task: int) -> None:
        """Note that a task has stopped waiting. Its status must already say so."""
        if self._is_counted and self._by_node is not None:
            self._count(self._by_node, task, -1)
        if self._free_nodes is not None:
            self._drop_free_nodes(task)

    def _drop_free_nodes(self, task: int) -> None:
        """Take the nodes out of `_free_nodes` that were there for this task alone."""
        replicas, by_node, found = self._replicas, self._by_node, self._free_nodes
        assert replicas is not None and by_node is not None and found is not None
        self._taken_unread += 1
        if self._taken_unread > _MOST_TAKEN_UNREAD:
            self._free_nodes = None
            return
        for place in range(task * replicas.copies, (task + 1) * replicas.copies):
            node: int = replicas.nodes[place]
            if node >= 0 and by_node.top(node, self._status) < 0:
                found.set_member(self._devices.position_of[node], False)

    def put_back(self, task: int) -> None:
        """Note that a task waits again."""
        self._put_back.append(task)
        self._free_nodes = None
        if self._by_node is not None:
            self._push(self._by_node, task, False)
            if self._is_counted:
                self._count(self._by_node, task, 1)
        if self._by_rack is not None:
            self._push(self._by_rack, task, True)

    def clear(self) -> None:
        """Free the memory, once the job has ended."""
        self._by_node = self._by_rack = self._free_nodes = None

    def nearest(self, node: int, within: int) -> int:
        """Return the waiting task nearest to a node, or -1 if none is that near. Some must wait."""
        task: int
        status, replicas, by_node = self._status, self._replicas, self._by_node
        if replicas is not None and by_node is not None:
            task = by_node.top(node, status)
            if task < 0 and self._has_anywhere:
                task = by_node.top(self._anywhere, status)
            if task >= 0 or within < RACK:
                return task
            if self._devices.racks > 1:
                if self._by_rack is None:
                    self._by_rack = self._index(replicas, True)
                task = self._by_rack.top(self._devices.rack_of[node], status)
                if task >= 0 or within < REMOTE:
                    return task
        while self._put_back:
            task = self._put_back[-1]
            if not status[task]:
                return task
            self._put_back.pop()
        while status[self._first]:
            self._first += 1
        return self._first

    def count_on(self, node: int) -> int:
        """Return how many waiting tasks have a replica on a node."""
        by_node = self._by_node
        if by_node is None or not 0 <= node < self._anywhere:
            return 0
        if not self._is_counted:  # few policies ask
            self._is_counted = True
            for task in range(len(self._status)):
                if not self._status[task]:
                    self._count(by_node, task, 1)
        return by_node.waiting(node)

    def can_go_anywhere(self) -> bool:
        """Return whether a waiting task has no preferred node. Some must wait."""
        if self._by_node is None:
            return True
        return self._has_anywhere and self._by_node.top(self._anywhere, self._status) >= 0

    def free_nodes(self) -> NodeSet:
        """Return the free nodes with a replica for a waiting task. The stage must have replicas."""
        by_node, devices, found = self._by_node, self._devices, self._free_nodes
        assert by_node is not None
        seen, self._changes_seen, self._taken_unread = self._changes_seen, devices.changes, 0
        if (
            found is None
            or devices.changes - seen > by_node.slots
            or devices.changed_node(seen) < 0
        ):
            found = self._free_nodes = self._find_free_nodes(by_node)
        else:
            for change in range(seen, devices.changes):
                node = devices.changed_node(change)
                if by_node.top(node, self._status) >= 0:
                    found.set_member(devices.position_of[node], devices.free_on[node] > 0)
        return found

    def are_free_nodes(self, positions: list[int]) -> bool:
        """Return whether this is the very list of the last `free_nodes`."""
        return self._free_nodes is not None and self._free_nodes.positions is positions

    def _find_free_nodes(self, by_node: TaskStacks) -> NodeSet:
        """Go through the free nodes or through those with replicas, whichever are fewer."""
        devices, status = self._devices, self._status
        found: NodeSet = NodeSet()
        free = devices.free_positions()
        if len(free) < by_node.slots:
            for position in free:
                if by_node.top(devices.heartbeat_order[position], status) >= 0:
                    found.positions.append(position)
        else:
            for slot in range(by_node.slots):
                node = by_node.key_in(slot)
                if 0 <= node < self._anywhere and devices.free_on[node]:
                    found.set_member(devices.position_of[node], by_node.top(node, status) >= 0)
        return found
