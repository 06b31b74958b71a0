"""A batch of jobs as a scheduling problem in whole ticks, as the solver needs it."""

import math
from statistics import fmean
from typing import NamedTuple

from mrsched import Task, View
from mrsched.toolkit import MB, DeviceList

_LEAST_TICKS = 10_000  # in the mean task


class Machine(NamedTuple):
    """A node's devices of one kind, which are alike."""

    node: int
    kind: str


class Input(NamedTuple):
    """What a task reads from each task of one parent stage, and how long that takes."""

    parents: range
    in_rack: int
    across_racks: int


class Operation(NamedTuple):
    """A task. `lengths` and `releases` have an entry for each machine that can run it."""

    task: Task
    lengths: dict[Machine, int]
    releases: dict[Machine, int]  # when its block is there
    inputs: list[Input]


class Booking(NamedTuple):
    machine: Machine
    start: int
    end: int


class Problem:
    """The live jobs' tasks, the shortest job's first and parents before children."""

    def __init__(self, view: View, devices: DeviceList) -> None:
        self.cluster = cluster = view.cluster
        self.overlapped = cluster.network == "overlapped"
        jobs = sorted(view.jobs, key=lambda job: job.remaining_s)
        tasks = [task for job in jobs for stage in job.stages for task in stage.waiting_tasks()]
        costs = [devices.costs(task) for task in tasks]
        mean_s = fmean(min(busy_s for _, busy_s in own.values()) for own in costs) or 1
        self.tick_s = 10.0 ** math.floor(math.log10(mean_s / _LEAST_TICKS))
        first_of = {task.stage: place for place, task in enumerate(tasks) if not task.index}
        self.operations = []
        for task, own in zip(tasks, costs, strict=True):
            on = {Machine(*cluster.devices[device][:2]): each for device, each in own.items()}
            inputs = [
                Input(
                    range(first_of[parent], first_of[parent] + parent.size),
                    *self._moves(size / (parent.size * task.stage.size)),
                )
                for parent, size in task.stage.parents
            ]
            lengths = {machine: self._ticks(busy_s) or 1 for machine, (_, busy_s) in on.items()}
            releases = {machine: self._ticks(at_s - view.now) for machine, (at_s, _) in on.items()}
            self.operations.append(Operation(task, lengths, releases, inputs))
        self.jobs = [[n for n, task in enumerate(tasks) if task.job == job] for job in jobs]

    def _ticks(self, time_s: float) -> int:
        return round(time_s / self.tick_s)

    def _moves(self, size_bytes: float) -> tuple[int, int]:
        size_mb, cluster = size_bytes / MB, self.cluster
        in_rack_s, across_s = size_mb / cluster.bandwidth_mb_s, size_mb / cluster.cross_rack_mb_s
        return self._ticks(in_rack_s), self._ticks(across_s)

    def slots(self, machine: Machine) -> int:
        return self.cluster.nodes[machine.node].devices[machine.kind]

    def greedy(self) -> list[Booking]:
        """Return a first schedule: each task in turn, where it ends earliest."""
        booked: list[Booking] = []
        free: dict[Machine, list[int]] = {}
        for operation in self.operations:
            options = []
            for machine, length in operation.lengths.items():
                ready, reading = self._reading(operation, machine.node, booked)
                slots = free.setdefault(machine, [0] * self.slots(machine))
                start = max(ready, operation.releases[machine], min(slots))
                options.append(Booking(machine, start, start + reading + length))
            booked.append(best := min(options, key=lambda option: option.end))
            slots = free[best.machine]
            slots[slots.index(min(slots))] = best.end
        return booked

    def _reading(self, operation: Operation, node: int, booked: list[Booking]) -> tuple[int, int]:
        """Return when a task could start on a node, and how long it would then read."""
        ready, reading, rack_of = 0, 0, self.cluster.rack_of
        for parents, in_rack, across_racks in operation.inputs:
            sources = [booked[parent].machine.node for parent in parents]
            for parent, source in zip(parents, sources, strict=True):
                remote = in_rack if rack_of[source] == rack_of[node] else across_racks
                move = 0 if source == node else remote
                if self.overlapped:
                    ready = max(ready, booked[parent].end + move * sources.count(source))
                else:
                    ready, reading = max(ready, booked[parent].end), reading + move
        return ready, reading
