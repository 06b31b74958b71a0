"""Starts, resizes and preempts training tasks as a ranking demands."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from mrsched.policies.parts.gang import Gang
from mrsched.policies.parts.job_shapes import is_training
from mrsched.policies.parts.packing import find_devices, in_the_way, is_consolidated
from mrsched.scheduler.actions import Action, Resize, Start, Stop
from mrsched.scheduler.handles import Job, Task
from mrsched.scheduler.policy import Order, Packing
from mrsched.scheduler.view import View

G = TypeVar("G", bound=Gang)


def _is_below_share(gang: Gang) -> bool:
    job = gang.job
    # Tasks that only wait for their parents must not shut those parents out.
    return job.devices < gang.target_width or not any(
        run.task.stage.parents_done for run in job.running
    )


class GangOrder(Order, Generic[G]):
    """The base of GPU schedulers. It runs training tasks, and ranks batch jobs for the placement.

    In `prepare`, call `refresh` first, and then `enforce` or `fill`. Batch jobs always count as
    `waiting`, and keep devices from the training tasks that rank below them.
    """

    running: dict[G, None]
    waiting: dict[G, None]
    batch_jobs: dict[Job, G]
    borrow = True
    """Whether a batch job may exceed its share, on devices that would stand idle."""

    def __init__(self) -> None:
        self.running = {}
        self.waiting = {}
        self.batch_jobs = {}
        self._has_had_batch_job = False
        self._gangs: dict[Job, dict[Task, G]] = {}
        self._held: dict[str, int] = defaultdict(int)

    @abstractmethod
    def add_gang(self, view: View, unit: Task | Job) -> G:
        """Return the gang for a training task that has become ready, or for a new batch job."""

    def remove_gang(self, gang: G) -> None:
        """Called when a gang has ended, or must wait for its parents again."""

    def ranking(self, view: View) -> Iterable[G]:
        """Return the gangs, best first, with every batch job that may start a task."""
        return self.waiting

    def jobs(self, view: View) -> Iterator[Job]:
        beyond_share = []
        for gang in self.ranking(view) if self.batch_jobs else ():
            if gang.is_batch and gang.target_width and gang.job.waiting:
                if _is_below_share(gang):
                    yield gang.job
                elif self.borrow:
                    beyond_share.append(gang.job)
        yield from beyond_share

    def review(self, view: View) -> Iterable[Action]:
        # Once `changed` has been read, it keeps every job that changes until it is read again.
        for job in view.changed(self) if self._has_had_batch_job else ():
            if job in self.batch_jobs:
                self.batch_jobs[job].on_change(view)
        return ()

    def refresh(self, view: View) -> None:
        """Take in what happened at this instant."""
        for job in view.departed:
            if job in self.batch_jobs:
                self._drop(self.batch_jobs.pop(job))
            for gang in self._gangs.pop(job, {}).values():
                self._drop(gang)
        changed = []
        for job in view.arrived:
            if is_training(job):
                self._gangs[job] = {}
                changed.append(job)
            else:
                self._has_had_batch_job = True
                self.batch_jobs[job] = gang = self.add_gang(view, job)
                self.waiting[gang] = None
        for run in view.finished:
            task = run.task
            if (job := task.job) in self.batch_jobs:
                self.batch_jobs[job].on_task_done(view, run)
            elif job.live:
                self._drop(self._gangs[job].pop(task))
                if task.stage.done == task.stage.size:
                    changed.append(job)
        for job in view.interrupted:
            if job in self._gangs:
                self._recover(view, job)
                changed.append(job)
        for job in changed:
            gangs = self._gangs[job]
            for task in job.ready_tasks():
                if task not in gangs:
                    gangs[task] = gang = self.add_gang(view, task)
                    self.waiting[gang] = None
        self.review(view)

    def busy_devices(self) -> int:
        """Return how many devices all the jobs hold."""
        return sum(self._held.values()) + sum(job.devices for job in self.batch_jobs)

    def available(self, view: View) -> dict[str, int]:
        """Return how many devices of each kind are free, or could be freed by preemption."""
        return {kind: view.free(None, kind) + self._held[kind] for kind in view.cluster.kinds}

    def all_fit(self, view: View) -> bool:
        """Return whether every waiting gang surely fits, so that no ranking is needed."""
        if not self.waiting:
            return True
        free = view.free() if len(view.cluster.kinds) == 1 else 0
        if len(self.waiting) > free:
            return False
        for gang in self.waiting:
            free -= gang.target_width
            if free < 0 or self._insists(view, gang):
                return False
        return True

    def enforce(self, view: View, ranked: Iterable[G], limit: float = math.inf) -> Iterator[Action]:
        """Run the best gangs that fit in `limit` devices, and stop the others.

        `ranked` must hold every running gang. With one kind of device and no batch job it may leave
        out some that are to go on, if their devices are taken off `limit`.
        """
        if not self._gangs:
            return iter(())
        room = self.available(view)
        if self.batch_jobs:
            limit -= sum(job.devices for job in self.batch_jobs)
        left = min(limit, sum(room.values()))
        if len(room) > 1 or self.batch_jobs:
            return self.run_only(view, self._choose_kinds(view, ranked, room, left))
        (kind,) = room
        changes: dict[G, str | None] = {}
        rest, unseen = iter(ranked), self._held[kind] - left
        for gang in rest:  # the hot loop of a preemptive policy
            if 0 < (width := gang.target_width) <= left:
                left -= width
                if width != gang.width:
                    changes[gang] = kind
                    unseen += width - gang.width
                if not left:
                    break
            elif gang.width:
                changes[gang] = None
                unseen -= gang.width
        # If nothing is left, `unseen` devices are held further down. The queue beyond can be left.
        for gang in rest if unseen else ():
            if gang.width:
                changes[gang] = None
                if not (unseen := unseen - gang.width):
                    break
        return self._change(view, changes)

    def run_only(self, view: View, chosen: dict[G, str]) -> Iterator[Action]:
        """Run only these gangs, each at its target width on the given kind of device."""
        return self._change(view, dict.fromkeys(self.running) | chosen)

    def stop(self, view: View, gangs: Iterable[G]) -> Iterator[Action]:
        """Preempt those of the gangs that are running."""
        return self._change(view, dict.fromkeys(gangs))

    def fill(
        self, view: View, ranked: Iterable[G], limit: float = math.inf, *, lazy: bool = False
    ) -> Iterator[Action]:
        """Start the best gangs that fit on free devices, until `limit` are held. Preempt none.

        With `lazy`, `ranked` is not copied first, and is read only until the devices are taken. A
        start must then leave it unchanged, which rules out `waiting`.
        """
        left: float = view.free() if self._gangs else 0
        if limit < math.inf:
            left = min(left, limit - self.busy_devices())
        if left <= 0:
            return
        room = (
            {kind: view.free(None, kind) for kind in view.cluster.kinds} if self.batch_jobs else {}
        )
        for gang in ranked if lazy else list(ranked):
            if gang.is_batch:
                left -= gang.reserve(view, room)
            elif 0 < gang.target_width <= left and not gang.width:
                kinds = [kind for kind in gang.kinds if gang.target_width <= room.get(kind, left)]
                yield from self._start(view, gang, kinds)
                left -= gang.width
                if room and gang.width:
                    room[gang.kind] -= gang.width
            if left <= 0:
                return

    def repack(self, view: View, gangs: Iterable[G]) -> Iterator[Action]:
        """Move each scattered gang that is to be consolidated, if other tasks can make room."""
        for gang in list(gangs):
            if gang.width and self._insists(view, gang) and not self._is_packed(view, gang):
                yield from self._consolidate(view, gang, gang.kind)

    def _packing(self, gang: G) -> Packing:
        return self.packing or gang.packing

    def _insists(self, view: View, gang: G) -> bool:
        """Return whether it is a wide training task that refuses scattered devices."""
        if gang.target_width < 2 or gang.is_batch or self._packing(gang) != "consolidate":
            return False
        return view.worst_slowdown(gang.task) > 1

    def _is_packed(self, view: View, gang: G) -> bool:
        return is_consolidated(view, gang.task, gang.task.running[0].allocation)

    def _consolidate(self, view: View, gang: G, kind: str) -> Iterator[Action]:
        """Start or move a gang onto packed devices. Tasks in its way restart elsewhere."""
        movable = {
            other.task: other
            for other in self.running
            if other is not gang and other.adjustable
            if not (self._insists(view, other) and self._is_packed(view, other))
        }
        tasks = in_the_way(view, gang.task, gang.target_width, kind, movable)
        moved = [movable[task] for task in tasks if not gang.width or gang.adjustable]
        for other in moved:
            yield from self._stop(view, other)
        yield from self._grow(view, gang, kind)
        for other in moved[::-1]:
            yield from self._grow(view, other, other.kind)

    def _grow(self, view: View, gang: G, kind: str) -> Iterator[Action]:
        if gang.width:
            yield from self._resize(view, gang, self._packing(gang))
        elif gang in self.waiting:
            yield from self._start(view, gang, dict.fromkeys([kind, *gang.kinds]))

    def _resize(self, view: View, gang: G, packing: Packing) -> Iterator[Action]:
        """Move a running task to its target width, if the devices are there."""
        if gang.adjustable and (
            devices := find_devices(view, gang.task, packing, gang.target_width)
        ):
            self._release(view, gang)
            yield Resize(gang.task, devices)
            self._hold(view, gang, gang.target_width, devices[0][1])

    def _choose_kinds(
        self, view: View, ranked: Iterable[G], room: dict[str, int], left: float
    ) -> dict[G, str]:
        chosen = {}
        for gang in ranked:
            if left <= 0:
                break
            if gang.is_batch:
                left -= gang.reserve(view, room)
            elif 0 < (width := gang.target_width) <= left:
                fitting = [kind for kind in gang.kinds if width <= room[kind]]
                # Evict no one while another kind is free.
                free = [kind for kind in fitting if gang.width or width <= view.free(None, kind)]
                if fitting:
                    chosen[gang] = kind = (free or fitting)[0]
                    room[kind] -= width
                    left -= width
        return chosen

    def _change(self, view: View, changes: Mapping[G, str | None]) -> Iterator[Action]:
        """Give each gang its target width on a kind, or stop it. Those that shrink go first."""
        for gang, kind in changes.items():
            if gang.width and kind != gang.kind:
                yield from self._stop(view, gang)
            elif gang.target_width < gang.width:
                # Others count on the devices that it gives up, so it cannot wait.
                packing = "pack" if self._insists(view, gang) else self._packing(gang)
                yield from self._resize(view, gang, packing)
        insisting: list[tuple[G, str]] = []
        others: list[tuple[G, str]] = []
        for gang, kind in changes.items():
            if kind and gang.target_width > gang.width:
                (insisting if self._insists(view, gang) else others).append((gang, kind))
        for gang, kind in insisting:
            yield from self._consolidate(view, gang, kind)
        for gang, kind in others:
            if gang.target_width > gang.width:
                yield from self._grow(view, gang, kind)

    def _start(self, view: View, gang: G, kinds: Iterable[str]) -> Iterator[Action]:
        for kind in kinds:
            devices = find_devices(view, gang.task, self._packing(gang), gang.target_width, kind)
            grown = gang.requested_width < gang.target_width <= view.free(None, kind)
            if not devices and grown and gang.task.stage.memory_mb:
                # Memory may never allow more than the task asked for.
                devices = find_devices(view, gang.task, self._packing(gang), kind=kind)
                gang.target_width = gang.requested_width if devices else gang.target_width
            if devices:
                yield Start(gang.task, devices)
                self._hold(view, gang, gang.target_width, kind)
                return

    def _stop(self, view: View, gang: G) -> Iterator[Action]:
        self._release(view, gang)
        yield Stop(gang.task)
        if not gang.task.stage.parents_done:
            self._drop(self._gangs[gang.task.job].pop(gang.task))

    def _hold(self, view: View, gang: G, width: int, kind: str) -> None:
        del self.waiting[gang]
        self.running[gang] = None
        gang.width, gang.kind = width, kind
        self._held[kind] += width
        if gang.kinds[0] != kind:  # it stays where it is, if it can
            gang.kinds.sort(key=kind.__ne__)
        gang.on_start(view)

    def _release(self, view: View, gang: G) -> None:
        gang.on_stop(view)
        del self.running[gang]
        self.waiting[gang] = None
        self._held[gang.kind] -= gang.width
        gang.width = 0

    def _drop(self, gang: G) -> None:
        del (self.running if gang.width else self.waiting)[gang]
        self._held[gang.kind] -= gang.width
        self.remove_gang(gang)

    def _recover(self, view: View, job: Job) -> None:
        gangs = self._gangs[job]
        for task, gang in list(gangs.items()):
            if gang.width:
                self._release(view, gang)
            if runs := task.running:  # untouched, or its backup goes on
                self._hold(view, gang, runs[0].width, runs[0].allocation[0][1])
            elif not task.stage.parents_done:
                self._drop(gangs.pop(task))
