"""Groups the ready stages by the devices that they need, so that no choice reads them all."""

from collections.abc import Iterator
from typing import NamedTuple

from mrsched import Job, Stage, View
from mrsched.toolkit import DeviceList


class Need(NamedTuple):
    """A task needs `width` of these devices."""

    devices: frozenset[int]
    width: int

    def may_be_met(self, idle: set[int]) -> bool:
        """Return whether enough of the devices are idle. A wide task may still not fit."""
        if self.width == 1:
            return not self.devices.isdisjoint(idle)
        return len(self.devices & idle) >= self.width


class ReadyStages:
    """Follows the stages that have a waiting task and no unfinished parent."""

    def __init__(self, view: View, devices: DeviceList) -> None:
        self._view, self._devices = view, devices
        self._needs: dict[object, Need] = {}
        self._of_job: dict[Job, dict[Need, list[Stage]]] = {}

    def _need(self, stage: Stage) -> Need:
        key = stage.kinds, stage.memory_mb, stage.width
        if (need := self._needs.get(key)) is None:
            need = self._needs[key] = Need(frozenset(self._devices.eligible(stage)), stage.width)
        return need

    def changes(self) -> Iterator[tuple[Job, Need, list[Stage]]]:
        """Yield the ready stages of each job that has changed, for each need that it has or had."""
        for job in self._view.changed(self):
            by_need: dict[Need, list[Stage]] = {}
            for stage in job.ready_stages:
                if stage.parents_done:
                    by_need.setdefault(self._need(stage), []).append(stage)
            for need in self._of_job.pop(job, ()):
                if need not in by_need:
                    yield job, need, []
            if by_need:
                self._of_job[job] = by_need
            for need, stages in by_need.items():
                yield job, need, stages

    def startable(self, job: Job, need: Need, idle: set[int]) -> list[Stage]:
        """Return the job's stages of this need that the idle devices can run."""
        stages = self._of_job[job][need] if need.may_be_met(idle) else []
        if need.width == 1:
            return stages
        return [one for one in stages if self._devices.available(next(one.waiting_tasks()), idle)]

    def all_startable(self, job: Job, idle: set[int]) -> list[Stage]:
        """Return the job's stages that the idle devices can run, in the job's own order."""
        found = [self.startable(job, need, idle) for need in self._of_job[job]]
        if len(found := [stages for stages in found if stages]) == 1:
            return found[0]
        return list(filter(set().union(*found).__contains__, job.ready_stages))
