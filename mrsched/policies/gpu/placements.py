"""Placements that decide how many nodes a task's devices lie on."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from mrsched import Action, Order, Placement, Start, Task, View, WorkloadTraits
from mrsched.toolkit import Packing, find_devices


def _speed(view: View, task: Task, devices: Sequence[tuple[int, str, int]]) -> float:
    slowest = min(view.cluster.nodes[node].speed[kind] for node, kind, _ in devices)
    return slowest / view.slowdown(task, devices)


class Pack(Placement):
    """Starts each task at once, on the nodes and racks that slow it least."""

    reads_estimates = False
    packing: Packing = "pack"

    def place(self, view: View, order: Order) -> Iterator[Action]:
        while view.waiting_count and view.offer_count and (start := self._next(view, order)):
            yield start

    def _next(self, view: View, order: Order) -> Start | None:
        kinds = [kind for kind in view.cluster.kinds if view.free(None, kind)]
        for job in order.jobs(view):
            for stage in job.ready_stages:
                if not stage.parents_done:
                    continue
                task = next(stage.waiting_tasks())
                usable = [kind for kind in kinds if kind in (stage.kinds or kinds)]
                found = [find_devices(view, task, self.packing, kind=kind) for kind in usable]
                if options := [devices for devices in found if devices]:
                    return Start(task, max(options, key=partial(_speed, view, task)))
                if order.blocking and (stage.width > 1 or stage.memory_mb):
                    kinds = [kind for kind in kinds if kind not in usable]
            if not kinds:
                break
        return None

    def notes_for(self, workload: WorkloadTraits) -> Iterable[str]:
        if workload.has_blocks:
            yield "it does not look at where a task's input is"


class Consolidate(Pack):
    """A wide task waits until it can run as fast as on an idle cluster."""

    packing = "consolidate"


class Spread(Pack):
    """Takes each of a task's devices from the node that has most free."""

    packing = "spread"
