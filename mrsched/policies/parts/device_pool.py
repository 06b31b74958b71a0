"""The cluster as a flat list of devices, and what a task would cost on each."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from mrsched.model.cluster import MB
from mrsched.scheduler.actions import Assign, Start
from mrsched.scheduler.handles import Stage, Task
from mrsched.scheduler.view import View


class Device(NamedTuple):
    node: int
    kind: str
    slot: int


class Pool:
    """A device is known by its index in `devices`.

    A task of width 1 is queued on a device. A wider one cannot be: it starts when enough devices
    of one kind are idle, and nothing is queued behind it. Call `enter` first in each instant.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        cluster = view.cluster
        self.devices = [
            Device(node, kind, slot)
            for node, spec in enumerate(cluster.nodes)
            for kind, count in spec.devices.items()
            for slot in range(count)
        ]
        self.kinds = list(cluster.kinds)
        self.kind_of = [self.kinds.index(device.kind) for device in self.devices]
        self._hosts: dict[tuple[tuple[str, ...] | None, float, int], list[int]] = {}
        self.wide: dict[Task, Sequence[int]] = {}  # those under way, with their devices
        self.held: dict[int, Task] = {}  # by a wide task
        self._s_per_byte: dict[int, list[float]] = {}
        # The mean over all pairs of devices. Those on one node exchange data for nothing.
        count = len(self.devices)
        in_node = sum(slots**2 for slots in cluster.slots)
        racks = Counter(cluster.rack_of[device.node] for device in self.devices)
        in_rack = sum(slots**2 for slots in racks.values())
        total_s = (in_rack - in_node) / cluster.bandwidth_mb_s
        total_s += (count**2 - in_rack) / cluster.cross_rack_mb_s
        self.mean_s_per_byte = total_s / (MB * max(1, count * (count - 1)))

    def enter(self) -> bool:
        """Whether a wide task has given its devices up."""
        ended = [task for task in self.wide if not task.running]
        for task in ended:
            for host in self.wide.pop(task):
                del self.held[host]
        return bool(ended)

    def hosts(self, stage: Stage) -> list[int]:
        """The devices that can run the stage's tasks, up or not."""
        need = kinds, memory_mb, width = stage.kinds, stage.memory_mb, stage.width
        if need not in self._hosts:
            nodes = self._view.cluster.nodes
            # A wide task needs its memory once for each of a node's devices that it takes.
            self._hosts[need] = self.enough(width, (
                index
                for index, (node, kind, slot) in enumerate(self.devices)
                if (kinds is None or kind in kinds)
                and memory_mb * (slot + 1 if width > 1 else 1) <= nodes[node].memory_mb
            ))  # fmt: skip
        return self._hosts[need]

    def enough(self, width: int, hosts: Iterable[int]) -> list[int]:
        """Those of the hosts whose kind has at least `width` among them."""
        found = list(hosts)
        if width == 1:
            return found
        counts = Counter(self.kind_of[host] for host in found)
        return [host for host in found if counts[self.kind_of[host]] >= width]

    def up(self) -> list[bool]:
        """For each node."""
        return list(map(self._view.is_up, range(len(self._view.cluster.nodes))))

    def idle(self) -> set[int]:
        """The devices that are up, and have nothing assigned or running."""
        view = self._view
        return {
            index
            for index, device in enumerate(self.devices)
            if view.free(device.node, device.kind)
            and not view.assigned(*device)
            and index not in self.held
        }

    def drained_s(self, host: int) -> float:
        """Estimate: when a device will have finished all that it was given."""
        if host in self.held:
            return min(run.finish_s for run in self.held[host].running)
        return self._view.drained_s(*self.devices[host])

    def startable(self, idle: set[int]) -> list[Stage]:
        """The stages with a ready task that these devices can run."""
        return [
            stage
            for job in (self._view.ordered() if idle else ())
            for stage in job.ready_stages
            if not idle.isdisjoint(self.hosts(stage))
            and stage.parents_done
            and (stage.width == 1 or self.takers(next(stage.waiting_tasks()), idle))
        ]

    def able(self, task: Task, idle: set[int]) -> Task:
        """This task of a startable stage, or its first if this is wide and its block is late."""
        stage = task.stage
        return task if stage.width == 1 or self.takers(task, idle) else next(stage.waiting_tasks())

    def takers(self, task: Task, idle: set[int]) -> list[int]:
        """The idle devices that the task can be given. A wide one must be able to start there."""
        stage = task.stage
        if stage.width == 1:
            return [host for host in self.hosts(stage) if host in idle]
        hosts = self.roomy(stage, idle)
        return [host for host in hosts if self._view.fits(task, self.devices[host].node)]

    def roomy(self, stage: Stage, idle: Collection[int]) -> list[int]:
        """The idle hosts that a wide task could hold all at once."""
        if len(idle) < stage.width:
            return []
        view, found = self._view, []
        taken: Counter[tuple[int, str]] = Counter()
        for host in self.hosts(stage):
            if host in idle:
                node, kind, _ = self.devices[host]
                taken[node, kind] = count = taken[node, kind] + 1
                fits = count * stage.memory_mb <= view.free_memory_mb(node) + 1e-6
                if fits and count <= view.free(node, kind):  # a backup holds one unknown to us
                    found.append(host)
        return self.enough(stage.width, found)

    def run_s(self, task: Task) -> dict[int, float]:
        """The time to launch and compute on each host, with the data at hand."""
        view, found = self._view, {}
        launch_s = view.cluster.launch_s
        for host in self.hosts(task.stage):
            node, kind, slot = self.devices[host]
            if not slot:  # a node's other devices of the kind follow, and are alike
                each_s = launch_s + view.run_s(task, node, kind)
            found[host] = each_s
        return found

    def mean_run_s(self, stages: Iterable[Stage]) -> dict[Stage, float]:
        """The mean over the hosts, for each stage's longest task."""
        return {stage: fmean(self.run_s(longest_task(stage)).values()) for stage in stages}

    def costs(self, task: Task) -> dict[int, tuple[float, float]]:
        """For a ready task on each host: its earliest start, and how long it holds the device."""
        view, found = self._view, {}
        for host, run_s in self.run_s(task).items():
            node, _, slot = self.devices[host]
            if not slot:
                ready_s = view.data_ready_s(task, node) if view.is_up(node) else math.inf
                each = ready_s, view.read_s(task, node) + run_s
            found[host] = each
        return found

    def give(self, task: Task, host: int, idle: set[int]) -> Assign | Start:
        """The action, which must be applied. The devices that it takes leave `idle`.

        A wide task needs one of its `takers`. It fills that node, then takes the fastest others.
        """
        if (width := task.stage.width) == 1:
            idle.discard(host)
            return Assign(task, *self.devices[host])
        first, kind, _ = self.devices[host]
        nodes, devices = self._view.cluster.nodes, self.devices
        hosts = [one for one in self.roomy(task.stage, idle) if devices[one].kind == kind]
        hosts.sort(key=lambda h: (devices[h].node != first, -nodes[devices[h].node].speed[kind]))
        idle.difference_update(hosts[:width])
        return self._start(task, hosts[:width])

    def start_on(self, task: Task, hosts: Sequence[int]) -> Start | None:
        """The action that starts a wide task on just these idle devices, if it can start now."""
        can = self.roomy(task.stage, hosts) and self._view.fits(task, self.devices[hosts[0]].node)
        return self._start(task, hosts) if can else None

    def _start(self, task: Task, hosts: Sequence[int]) -> Start:
        self.wide[task] = hosts
        self.held |= dict.fromkeys(hosts, task)
        counts = Counter(self.devices[host][:2] for host in hosts)
        return Start(task, [(node, kind, count) for (node, kind), count in counts.items()])

    def s_per_byte(self, source: int) -> list[float]:
        """From one node to each."""
        if source not in self._s_per_byte:
            cluster = self._view.cluster
            nodes = range(len(cluster.nodes))
            self._s_per_byte[source] = [cluster.transfer_s(1, source, node) for node in nodes]
        return self._s_per_byte[source]

    def edge_s(self, child: Stage, size: float) -> float:
        """The mean time for one task of `child` to get its share of an edge."""
        return size / child.size * self.mean_s_per_byte


class PoolUser:
    """Gives a policy its pool."""

    _pool: Pool | None = None

    def enter(self, view: View) -> Pool:
        self._pool = self._pool or Pool(view)
        self._pool.enter()
        return self._pool


def longest_task(stage: Stage) -> Task:
    return max(map(stage.task, range(stage.size)), key=lambda task: task.remaining_s)
