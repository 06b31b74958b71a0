"""Numbers the cluster's devices, and estimates what a task would cost on each."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import filterfalse

from mrsched.model.cluster import MB
from mrsched.scheduler.actions import Assign, Start
from mrsched.scheduler.handles import Stage, Task
from mrsched.scheduler.policy import Policy, WorkloadTraits
from mrsched.scheduler.view import View

_Need = tuple[tuple[str, ...] | None, float, int]  # a stage's kinds, memory and width
# A node and a kind for each kind and speed of device, and for each device its place among those
_Alike = tuple[list[tuple[int, str]], list[int]]


class DeviceList:
    """Knows each device by its index in `cluster.devices`, and what a task would cost on it.

    A task of width 1 is queued on a device. A wider one cannot be: it starts when enough devices
    of one kind are idle, and nothing is queued behind it.
    """

    node_of: Sequence[int]
    kind_of: Sequence[str]

    def __init__(self, view: View) -> None:
        self._view = view
        cluster = view.cluster
        self._devices = cluster.devices
        self._number_of = {device: number for number, device in enumerate(self._devices)}
        self.node_of = [device.node for device in self._devices]
        self.kind_of = [device.kind for device in self._devices]
        self._eligible: dict[_Need, list[int]] = {}
        self._started_wide = False  # until then, there is no need to look for wide tasks
        self._alike: dict[_Need, _Alike] = {}
        # The mean over all pairs of devices. Those on one node exchange data for nothing.
        count = len(self._devices)
        in_node = sum(slots**2 for slots in cluster.slots)
        racks = Counter(cluster.rack_of[node] for node in self.node_of)
        in_rack = sum(slots**2 for slots in racks.values())
        total_s = (in_rack - in_node) / cluster.bandwidth_mb_s
        total_s += (count**2 - in_rack) / cluster.cross_rack_mb_s
        self._mean_s_per_byte = total_s / (MB * max(1, count * (count - 1)))

    def __len__(self) -> int:
        return len(self._devices)

    def eligible(self, stage: Stage) -> list[int]:
        """Return the devices that can run the stage's tasks, whether they are up or not."""
        need = kinds, memory_mb, width = stage.kinds, stage.memory_mb, stage.width
        if need not in self._eligible:
            nodes = self._view.cluster.nodes
            # A wide task needs its memory once for each of a node's devices that it takes.
            fitting = [
                device
                for device, (node, kind, slot) in enumerate(self._devices)
                if (kinds is None or kind in kinds)
                and memory_mb * (slot + 1 if width > 1 else 1) <= nodes[node].memory_mb
            ]
            self._eligible[need] = of_ample_kinds(self, fitting, width)
        return self._eligible[need]

    def idle(self) -> set[int]:
        """Return the devices that are up, and have nothing assigned or running."""
        return {self._number_of[device] for device in self._view.idle_devices()}

    def held_by_wide_tasks(self) -> set[int]:
        """Return the devices on which the wide tasks that it has assigned are running."""
        runs = self._view.running if self._started_wide else ()
        return {self._number_of[device] for run in runs if run.width > 1 for device in run.devices}

    def drained_s(self, device: int) -> float:
        """Estimate when a device will have finished all that it was given."""
        return self._view.drained_s(*self._devices[device])

    def startable_stages(self, idle: set[int]) -> list[Stage]:
        """Return the stages with a ready task that these idle devices can run."""
        return [
            stage
            for job in (self._view.ordered() if idle else ())
            for stage in job.ready_stages
            if not idle.isdisjoint(self.eligible(stage))
            and stage.parents_done
            and (stage.width == 1 or self.available(next(stage.waiting_tasks()), idle))
        ]

    def available(self, task: Task, idle: set[int]) -> list[int]:
        """Return the idle devices that the task can be given. A wide task must be able to start."""
        stage = task.stage
        if stage.width == 1:
            return [device for device in self.eligible(stage) if device in idle]
        with_room = self.with_room(stage, idle)
        return [device for device in with_room if self._view.fits(task, self.node_of[device])]

    def with_room(self, stage: Stage, idle: Collection[int]) -> list[int]:
        """Return the idle devices from which a wide task could take all that it needs."""
        if len(idle) < stage.width:
            return []
        view, found = self._view, []
        taken: Counter[tuple[int, str]] = Counter()
        for device in self.eligible(stage):
            if device in idle:
                node, kind, _ = self._devices[device]
                taken[node, kind] = count = taken[node, kind] + 1
                fits = count * stage.memory_mb <= view.free_memory_mb(node) + 1e-6
                if fits and count <= view.free(node, kind):  # a backup holds an unnamed device
                    found.append(device)
        return of_ample_kinds(self, found, stage.width)

    def run_s(self, task: Task) -> dict[int, float]:
        """Estimate the time to launch and compute on each eligible device, with no reading."""
        view, stage = self._view, task.stage
        sorts, sort_of = self._sorts(stage)
        times_s = [view.cluster.launch_s + view.run_s(task, node, kind) for node, kind in sorts]
        return dict(zip(self.eligible(stage), map(times_s.__getitem__, sort_of), strict=True))

    def _sorts(self, stage: Stage) -> _Alike:
        """Group the stage's eligible devices by kind and speed."""
        if (need := (stage.kinds, stage.memory_mb, stage.width)) not in self._alike:
            nodes, places = self._view.cluster.nodes, dict[tuple[str, float], int]()
            sorts, sort_of = self._alike[need] = [], []
            for node, kind, _ in map(self._devices.__getitem__, self.eligible(stage)):
                sort_of.append(places.setdefault((kind, nodes[node].speed[kind]), len(places)))
                if len(places) > len(sorts):
                    sorts.append((node, kind))
        return self._alike[need]

    def stage_run_s(self, stage: Stage) -> dict[int, float]:
        """Return `run_s` for the stage's longest task."""
        tasks = map(stage.task, range(stage.size))
        return self.run_s(max(tasks, key=lambda task: task.remaining_s))

    def costs(self, task: Task) -> dict[int, tuple[float, float]]:
        """Estimate, by device, when a ready task's data is there and how long it then takes."""
        ready_s, read_s = self._inputs(task)
        for node in filterfalse(self._view.is_up, range(len(ready_s))):
            ready_s[node] = math.inf
        return {
            device: (ready_s[node := self.node_of[device]], read_s[node] + run_s)
            for device, run_s in self.run_s(task).items()
        }

    def _inputs(self, task: Task) -> tuple[list[float], list[float]]:
        """Return by node when the task's data so far is there, and how long it takes to read."""
        view = self._view
        nodes, is_overlapped = range(len(view.cluster.nodes)), view.cluster.network == "overlapped"
        parents = task.stage.parents
        if task.replicas or any(one.done and (size or is_overlapped) for one, size in parents):
            ready_s = [view.data_ready_s(task, node) for node in nodes]
            return ready_s, [view.read_s(task, node) for node in nodes]
        return [view.now] * len(nodes), [0.0] * len(nodes)

    def edge_s(self, child: Stage, size: float) -> float:
        """Return the mean time for one task of `child` to get its share of an edge's bytes."""
        return size / child.size * self._mean_s_per_byte

    def assign(self, task: Task, device: int, idle: set[int]) -> Assign | Start:
        """Return the action that gives a task to a device, and remove what it takes from `idle`.

        For a wide task the device must be `available`. The task fills that device's node, and
        then takes the fastest other devices.
        """
        if (width := task.stage.width) == 1:
            idle.discard(device)
            return Assign(task, *self._devices[device])
        first, kind, _ = self._devices[device]
        nodes, node_of = self._view.cluster.nodes, self.node_of
        alike = [one for one in self.with_room(task.stage, idle) if self.kind_of[one] == kind]
        alike.sort(key=lambda one: (node_of[one] != first, -nodes[node_of[one]].speed[kind]))
        idle.difference_update(alike[:width])
        return self._start(task, alike[:width])

    def _start(self, task: Task, devices: Sequence[int]) -> Start:
        """Return the action that starts a wide task on exactly these idle devices."""
        self._started_wide = True
        return Start(task, [self._devices[device] for device in devices])


class DevicePolicy(Policy):
    """A policy that chooses a device for each task, and runs it at the width that it asks for."""

    _device_list: DeviceList | None = None

    def devices(self, view: View) -> DeviceList:
        """Return the run's device list."""
        if self._device_list is None:
            self._device_list = DeviceList(view)
        return self._device_list

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_elastic_tasks:
            yield "it runs elastic tasks at the width that they ask for"


def of_ample_kinds(devices: DeviceList, candidates: list[int], width: int) -> list[int]:
    """Return the candidates whose kind has at least `width` devices among the candidates."""
    if width == 1:
        return candidates
    counts = Counter(devices.kind_of[device] for device in candidates)
    return [device for device in candidates if counts[devices.kind_of[device]] >= width]


def nodes_up(view: View) -> list[bool]:
    return list(map(view.is_up, range(len(view.cluster.nodes))))
