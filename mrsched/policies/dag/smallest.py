"""Finds the smallest stage that can start, without reading the whole queue."""

from bisect import bisect_left, insort
from collections.abc import Callable

from mrsched import Job, Stage, View
from mrsched.policies.dag.ready import Need, ReadyStages
from mrsched.toolkit import DeviceList

_Entry = tuple[float, int, Job]  # the job's smallest stage of one need, and its place by arrival


class SmallestFirst:
    """Finds what `min(startable_stages, key=size_s)` would.

    A stage's size may change only when a task of its job starts or ends.
    """

    def __init__(self, view: View, devices: DeviceList, size_s: Callable[[Stage], float]) -> None:
        self._ready, self._size_s = ReadyStages(view, devices), size_s
        self._queues: dict[Need, list[_Entry]] = {}  # each is sorted
        self._entries: dict[tuple[Job, Need], _Entry] = {}

    def refresh(self) -> None:
        """Take in the jobs that have changed, and let go of those that have ended."""
        for job, need, stages in self._ready.changes():
            queue = self._queues.setdefault(need, [])
            if entry := self._entries.pop((job, need), None):
                del queue[bisect_left(queue, entry)]
            if stages:
                entry = self._entries[job, need] = min(map(self._size_s, stages)), job.arrival, job
                insort(queue, entry)
            elif not queue:
                del self._queues[need]

    def find(self, idle: set[int]) -> Stage | None:
        """Return the smallest stage that the idle devices can run, if there is one."""
        self.refresh()
        best: _Entry | None = None
        for need, queue in self._queues.items():
            for entry in queue if need.may_be_met(idle) else ():
                if best and best <= entry:
                    break
                _, arrival, job = entry
                if need.width == 1:
                    best = entry
                elif stages := self._ready.startable(job, need, idle):
                    entry = min(map(self._size_s, stages)), arrival, job
                    best = min(best or entry, entry)
        return min(self._ready.all_startable(best[2], idle), key=self._size_s) if best else None
