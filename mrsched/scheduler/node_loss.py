"""The part of the tracker that deals with nodes that go down and come back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrsched.model.cluster import NEVER_S
from mrsched.model.setup import IdleCapacity, Outage
from mrsched.scheduler.messages import NodeDown
from mrsched.scheduler.state import JobState

if TYPE_CHECKING:
    from mrsched.scheduler.tracker import Tracker


class NodeLosses:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._outage_of: dict[int, int] = {}  # for each node that is down, its place in the records

    def lose(self, event: NodeDown) -> None:
        tracker, node = self._tracker, event.node
        if event.for_good and node not in tracker.gone:
            tracker.gone.add(node)
            tracker.ramp_up.count_gone(node)
        for attempt in tracker.running.values():
            if any(part[0] == node for part in attempt.allocation):
                tracker.interrupt(attempt)
        if tracker.devices.up[node]:
            tracker.devices.set_up(node, False)
            self.record_outage(node)
        tracker.lost_nodes.append(node)
        for job in () if event.keeps_output else tracker.jobs:
            self._redo_lost_output(job, node)
        tracker.device_queues.unassign(lambda on, stage: on == node or stage.unfinished_parents > 0)

    def record_outage(self, node: int) -> None:
        outages = self._tracker.records.outages
        self._outage_of[node] = len(outages)
        outages.append(Outage(node, self._tracker.clock.now, NEVER_S))

    def regain(self, node: int) -> None:
        self._tracker.devices.set_up(node, True)
        if (place := self._outage_of.pop(node, None)) is not None:
            outages = self._tracker.records.outages
            outages[place] = outages[place]._replace(until_s=self._tracker.clock.now)

    def _redo_lost_output(self, job: JobState, node: int) -> None:
        # Children first: a stage that must run again needs its own parents' output.
        for stage in reversed(job.stages):
            lost = stage.outputs.lost
            lost |= dict.fromkeys(stage.outputs.tasks_on(node))
            if lost and any(
                (size or stage.spec.loses_output) and child.done < child.tasks
                for child, size in stage.children
            ):
                self._tracker.redo(stage, lost)
                lost.clear()

    def fail_stranded(self) -> None:
        """Fail the jobs that need a node which will not come back."""
        tracker = self._tracker
        left = [node for at, node in enumerate(tracker.cluster.nodes) if at not in tracker.gone]
        capacity = IdleCapacity(left)
        for job in list(tracker.jobs):
            for stage in job.stages:
                if stage.done < stage.tasks and (lack := capacity.lacks(stage.spec)):
                    tracker.abort(job, f"nodes are down for good; stage {stage.id!r}: {lack}")
                    break
        # A policy never hears of a job that failed on arrival.
        unseen = {job for job in tracker.arrived if not job.live}
        tracker.arrived = [job for job in tracker.arrived if job.live]
        tracker.departed = [job for job in tracker.departed if job not in unseen]
