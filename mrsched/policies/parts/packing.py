"""Chooses the nodes for a task's devices: packed, spread, or in the gaps between other tasks."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from heapq import heapify, heapreplace

from mrsched.model.cluster import SAME_INSTANT_S, Allocation
from mrsched.scheduler.handles import Task
from mrsched.scheduler.policy import Packing
from mrsched.scheduler.view import View

Room = Mapping[int, int]  # devices by node


def find_devices(
    view: View,
    task: Task,
    packing: Packing = "pack",
    width: int | None = None,
    kind: str | None = None,
) -> Allocation | None:
    """Return devices for a Start or a Resize, as `view.allocate` does, but by a rule.

    `pack` takes those that slow the task least. `consolidate` returns None unless they are as good
    as on an idle cluster. `spread` takes them from the emptiest nodes, and `gaps` from the fullest.
    """
    found = view.allocate(task, width, kind)
    if found is None:
        return None
    if len(found) == 1 and packing not in _SCATTERED:  # one node slows no task
        return found
    kind, width = found[0][1], sum(count for _, _, count in found)
    if packing in _SCATTERED:
        parts = _SCATTERED[packing](view.room(task, kind), width)
        return _startable(view, task, _allocation(parts, kind)) or found
    if (slowdown := view.slowdown(task, found)) == 1:
        return found
    room = view.room(task, kind)
    packed = _startable(view, task, _packed(view, task, kind, width, room, room))
    if packed and view.slowdown(task, packed) < slowdown:
        found = packed
    return found if packing == "pack" or is_consolidated(view, task, found) else None


def is_consolidated(view: View, task: Task, allocation: Allocation) -> bool:
    """Return whether the task would run no faster anywhere on the nodes that are up."""
    if (slowdown := view.slowdown(task, allocation)) == 1:
        return True
    kind, width = allocation[0][1], sum(count for _, _, count in allocation)
    idle = {
        index: node.most((kind,), task.stage.memory_mb)
        for index, node in enumerate(view.cluster.nodes)
        if view.is_up(index)
    }
    best = _packed(view, task, kind, width, idle, idle)
    return not best or slowdown <= view.slowdown(task, best)


def in_the_way(
    view: View, task: Task, width: int, kind: str, movable: Iterable[Task]
) -> list[Task]:
    """Return the running tasks that must move for this one to be consolidated, if that suffices."""
    held = {
        other: Counter({node: n for node, of, n in other.running[0].allocation if of == kind})
        for other in sorted(movable, key=lambda other: other.running[0].width)
    }
    free = Counter(view.room(task, kind))
    wanted = _packed(view, task, kind, width, sum(held.values(), free), free)
    if not wanted or not is_consolidated(view, task, wanted):
        return []
    lacking, moved = Counter({node: count for node, _, count in wanted}) - free, []
    for other, devices in held.items():
        if devices & lacking:
            moved.append(other)
            lacking -= devices
    return moved


def _allocation(parts: Room, kind: str) -> Allocation:
    return tuple((node, kind, count) for node, count in parts.items())


def _startable(view: View, task: Task, allocation: Allocation) -> Allocation:
    """Return the allocation led by a node where the task may start now, or else nothing."""
    for place, (node, _, _) in enumerate(allocation):
        has_data = view.data_ready_s(task, node) <= view.now + SAME_INSTANT_S
        if task.running or (view.on_offer(node) and has_data):
            return allocation[place:] + allocation[:place]
    return ()


def _packed(view: View, task: Task, kind: str, width: int, room: Room, free: Room) -> Allocation:
    """Return the part of `room` that slows the task least. Ties go to nodes with more `free`."""
    racks = [{n: room[n] for n in nodes if room.get(n)} for nodes in view.cluster.racks]
    racks.sort(key=lambda rack: -sum(rack.values()))
    fewest_racks: dict[int, int] = {}
    for rack in racks:
        if sum(fewest_racks.values()) < width:
            fewest_racks |= rack
    choices = (_on_fewest_nodes(nodes, free, width) for nodes in (room, fewest_racks, *racks))
    found = (_allocation(parts, kind) for parts in choices if parts)
    return min(found, key=lambda allocation: view.slowdown(task, allocation), default=())


def _on_fewest_nodes(room: Room, free: Room, width: int) -> Room:
    if sum(room.values()) < width:
        return {}
    parts, left = {}, dict(room)
    while width:
        node = max(left, key=lambda n: (min(left[n], width), min(free.get(n, 0), width), -left[n]))
        parts[node] = min(left.pop(node), width)
        width -= parts[node]
    return parts


def _spread(room: Room, width: int) -> Room:
    emptiest = [(-count, node) for node, count in room.items()]
    heapify(emptiest)
    parts: Counter[int] = Counter()
    for _ in range(width):
        negated, node = emptiest[0]
        heapreplace(emptiest, (negated + 1, node))
        parts[node] += 1
    return parts


def _in_gaps(room: Room, width: int) -> Room:
    parts = {}
    for node in sorted(room, key=room.__getitem__):
        if width:
            parts[node] = min(room[node], width)
            width -= parts[node]
    return parts


_SCATTERED: dict[str, Callable[[Room, int], Room]] = {"spread": _spread, "gaps": _in_gaps}
