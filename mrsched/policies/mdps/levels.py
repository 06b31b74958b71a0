"""The load levels of a node in MDPS's model, with chances that follow from the cluster.

Times are in units of the task's own time, and a disk's load is what its readers want over its rate.
"""

import math
from typing import NamedTuple

SLOT_LEVELS = 3  # those of `view.load_level`
DISK_LEVELS = 5  # room for the task, three degrees of overload, and no free slot
_DISK_STEP = 0.5  # the load that separates two degrees of overload
_ROUNDING = 1e-9


class LoadLevel(NamedTuple):
    """One level of a node's load. A node at the last level has no slot for the task."""

    fall: float  # the chance that the node leaves this level within a step
    falls_to: int
    busy: float = 0.0  # the share of its slots that are busy once it has the task
    contention: float = 0.0  # the time that its disk's readers lose in all, if the task joins them


class Node(NamedTuple):
    """What the chances follow from. A `rise` or `fall` that is given replaces the estimate."""

    slots: int
    step: float
    turnover: float  # the tasks that a busy slot finishes in a step
    rise: float | None
    fall: float | None

    def falls(self, per_step: float, backlog: float = 1.0) -> float:
        """Return the chance of a fall within a step, if it helps one task in `backlog`."""
        stays = math.exp(-per_step) if self.fall is None else 1 - self.fall
        return float(1 - stays ** (1 / backlog))

    def rises(self, levels_per_task: float) -> float:
        return min(1.0, levels_per_task) if self.rise is None else self.rise


def slot_levels(node: Node, backlog: float = 1.0) -> tuple[LoadLevel, ...]:
    """Return the levels of a node that is under half busy, half or more, and full."""
    slots, half = node.slots, node.slots / 2
    rise = node.rises(1 / half)
    # From the middle of the middle level: the tasks that run, over the tasks that must end.
    eases = node.turnover * (half + slots - 1) / (half + 1)
    return (
        LoadLevel(0.0, 0, busy=rise / 2),
        LoadLevel(node.falls(eases), 0, busy=(1 + rise) / 2),
        LoadLevel(node.falls(node.turnover * slots, backlog), int(slots - 1 >= half)),
    )


def disk_level(load: float, want: float) -> int:
    """Return the level of a disk under `load`, for a task that would add `want` to it."""
    if load + want <= 1 + _ROUNDING:
        return 0
    return min(DISK_LEVELS - 2, max(1, int((load - 1) / _DISK_STEP + _ROUNDING) + 1))


def disk_levels(node: Node, want: float, backlog: float) -> tuple[LoadLevel, ...]:
    """Return the levels of a node whose disk holds the block, for a task that wants `want` of it.

    Readers of a disk under load x > 1 run at 1 / x of their speed, and it sheds a load of 1 in a
    task's time. A task that joins them takes 1 / x of the disk from them for a time of x.
    """
    rise, eases = node.rises(want / _DISK_STEP), node.falls(node.step / max(want, _DISK_STEP))
    levels = [LoadLevel(0.0, 0)]
    for below in range(DISK_LEVELS - 2):
        load = 1 + below * _DISK_STEP
        levels.append(LoadLevel(eases, below, contention=(load + rise * _DISK_STEP - 1) + load))
    load = node.slots * want  # if every slot reads as this task does
    frees = node.falls(node.turnover * node.slots / max(1.0, load), backlog)
    full = levels[disk_level(load, want)]
    return (*levels, full._replace(fall=frees, falls_to=disk_level(load - want, want)))
