"""What the GPU schedulers share: making a ranking come true."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from mrsched.policies.parts.gang import Gang, Unit, is_training
from mrsched.scheduler.actions import Action, Resize, Start, Stop
from mrsched.scheduler.handles import Job, Task
from mrsched.scheduler.policy import Order
from mrsched.scheduler.view import View

G = TypeVar("G", bound=Gang)


class GangOrder(Order, Generic[G]):
    """Starts, resizes and stops training tasks itself, and ranks other jobs for the placement.

    Call `refresh` first in `prepare`, then `enforce` or `fill`. Pooled jobs always count as
    `waiting`, and keep devices from the training tasks that rank below them.
    """

    borrow = True
    """Whether a pooled job may exceed its share, on devices that would stand idle."""

    def __init__(self) -> None:
        self.running: dict[G, None] = {}
        self.waiting: dict[G, None] = {}
        self.pooled: dict[Job, G] = {}
        self._gangs: dict[Job, dict[Task, G]] = {}
        self._held: Counter[str] = Counter()

    @abstractmethod
    def admit(self, view: View, unit: Unit) -> G:
        """The record for a training task that has become ready, or for another job."""

    def forget(self, gang: G) -> None:
        """Told when it is no longer there to schedule."""

    def ranking(self, view: View) -> Iterable[G]:
        """Best first. It must hold every pooled job that may start a task."""
        return self.waiting

    def jobs(self, view: View) -> Iterator[Job]:
        beyond_share = []
        for gang in self.ranking(view) if self.pooled else ():
            if gang.pooled and gang.want and gang.job.waiting:
                if gang.below_share:
                    yield gang.job
                elif self.borrow:
                    beyond_share.append(gang.job)
        yield from beyond_share

    def review(self, view: View) -> Iterable[Action]:
        for job in view.changed(self) if self.pooled else ():
            if job in self.pooled:
                self.pooled[job].changed(view)
        return ()

    def refresh(self, view: View) -> None:
        """Take in what happened at this instant."""
        for job in view.departed:
            if job in self.pooled:
                self._drop(self.pooled.pop(job))
            for gang in self._gangs.pop(job, {}).values():
                self._drop(gang)
        changed = []
        for job in view.arrived:
            if is_training(job):
                self._gangs[job] = {}
                changed.append(job)
            else:
                self.pooled[job] = gang = self.admit(view, job)
                self.waiting[gang] = None
        for run in view.finished:
            task = run.task
            if (job := task.job) in self.pooled:
                self.pooled[job].completed(view, run)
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
                    gangs[task] = gang = self.admit(view, task)
                    self.waiting[gang] = None
        self.review(view)

    def busy(self) -> int:
        """The devices that all jobs hold."""
        return self._held.total() + sum(job.devices for job in self.pooled)

    def room(self, view: View) -> dict[str, int]:
        """The devices of each kind that are free, or could be freed."""
        return {kind: view.free(None, kind) + self._held[kind] for kind in view.cluster.kinds}

    def all_fit(self, view: View) -> bool:
        """Whether no ranking is needed, because every waiting task surely has room."""
        if not self.waiting:
            return True
        free = view.free() if len(view.cluster.kinds) == 1 else 0
        return len(self.waiting) <= free and sum(gang.want for gang in self.waiting) <= free

    def enforce(self, view: View, ranked: Iterable[G], limit: float = math.inf) -> Iterator[Action]:
        """Run the best that fit in `limit` devices, skipping any that don't. Stop the rest.

        `ranked` must hold every running task.
        """
        if not self._gangs:
            return iter(())
        room = self.room(view)
        left = min(limit - sum(job.devices for job in self.pooled), sum(room.values()))
        if len(room) > 1 or self.pooled:
            return self.arrange(view, self._choose_kinds(view, ranked, room, left))
        (kind,) = room
        changes: dict[G, str | None] = {}
        for gang in ranked:  # the hot loop of a preemptive policy
            if 0 < (want := gang.want) <= left:
                left -= want
                if want != gang.width:
                    changes[gang] = kind
            elif gang.width:
                changes[gang] = None
        return self._change(view, changes)

    def arrange(self, view: View, chosen: dict[G, str]) -> Iterator[Action]:
        """Run just these, each at its wanted width on the given kind of device."""
        return self._change(view, dict.fromkeys(self.running) | chosen)

    def stop(self, view: View, gangs: Iterable[G]) -> Iterator[Action]:
        """Preempt those of them that run."""
        return self._change(view, dict.fromkeys(gangs))

    def fill(self, view: View, ranked: Collection[G], limit: float = math.inf) -> Iterator[Action]:
        """Start the best that fit on free devices, until `limit` are held. Preempt none."""
        left = min(view.free(), limit - self.busy()) if self._gangs else 0
        room = {kind: view.free(None, kind) for kind in view.cluster.kinds} if self.pooled else {}
        for gang in list(ranked) if left > 0 else ():
            if gang.pooled:
                left -= gang.reserve(view, room)
            elif 0 < gang.want <= left and not gang.width:
                kinds = [kind for kind in gang.kinds if gang.want <= room.get(kind, left)]
                yield from self._start(view, gang, kinds)
                left -= gang.width
                if room and gang.width:
                    room[gang.kind] -= gang.width
            if left <= 0:
                return

    def _resize(self, view: View, gang: G) -> Iterator[Action]:
        """Move a running task to its wanted width, if the devices are there."""
        if gang.alterable and (devices := view.allocate(gang.task, gang.want)):
            self._release(view, gang)
            yield Resize(gang.task, devices)
            self._hold(view, gang, gang.want, devices[0][1])

    def _choose_kinds(
        self, view: View, ranked: Iterable[G], room: dict[str, int], left: float
    ) -> dict[G, str]:
        chosen = {}
        for gang in ranked:
            if gang.pooled:
                left -= gang.reserve(view, room)
            elif 0 < (want := gang.want) <= left:
                fitting = [kind for kind in gang.kinds if want <= room[kind]]
                # Evict no one while another kind is free.
                free = [kind for kind in fitting if gang.width or want <= view.free(None, kind)]
                if fitting:
                    chosen[gang] = kind = (free or fitting)[0]
                    room[kind] -= want
                    left -= want
        return chosen

    def _change(self, view: View, changes: Mapping[G, str | None]) -> Iterator[Action]:
        """Give each its wanted width on a kind, or nothing. What shrinks goes first."""
        for gang, kind in changes.items():
            if gang.width and kind != gang.kind:
                yield from self._stop(view, gang)
            elif gang.want < gang.width:
                yield from self._resize(view, gang)
        for gang, kind in changes.items():
            if kind is None or gang.want <= gang.width:
                continue
            if gang.width:
                yield from self._resize(view, gang)
            elif gang in self.waiting:
                yield from self._start(view, gang, dict.fromkeys([kind, *gang.kinds]))

    def _start(self, view: View, gang: G, kinds: Iterable[str]) -> Iterator[Action]:
        for kind in kinds:
            devices = view.allocate(gang.task, gang.want, kind)
            grown = gang.asked < gang.want <= view.free(None, kind)
            if not devices and grown and gang.task.stage.memory_mb:
                # Memory may never allow more than the task asked for.
                devices = view.allocate(gang.task, gang.asked, kind)
                gang.want = gang.asked if devices else gang.want
            if devices:
                yield Start(gang.task, devices)
                self._hold(view, gang, gang.want, kind)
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
        gang.began(view)

    def _release(self, view: View, gang: G) -> None:
        gang.ended(view)
        del self.running[gang]
        self.waiting[gang] = None
        self._held[gang.kind] -= gang.width
        gang.width = 0

    def _drop(self, gang: G) -> None:
        del (self.running if gang.width else self.waiting)[gang]
        self._held[gang.kind] -= gang.width
        self.forget(gang)

    def _recover(self, view: View, job: Job) -> None:
        gangs = self._gangs[job]
        for task, gang in list(gangs.items()):
            if gang.width:
                self._release(view, gang)
            if runs := task.running:  # untouched, or its backup goes on
                self._hold(view, gang, runs[0].width, runs[0].allocation[0][1])
            elif not task.stage.parents_done:
                self._drop(gangs.pop(task))
