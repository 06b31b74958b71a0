"""Finds a task for a node, and a node for a job, from the tracker's indexes."""

from typing import Any

from mrsched.model.cluster import LOCALITIES, NODE, REMOTE
from mrsched.scheduler.allocator import Allocator
from mrsched.scheduler.costs import CostModel
from mrsched.scheduler.devices import Devices
from mrsched.scheduler.handles import Match, Task, task_of
from mrsched.scheduler.offers import BriefShuffle, Offers
from mrsched.scheduler.state import JobState, StageState
from mrsched.scheduler.tracker import Tracker

_CANDIDATES: int = 8  # how many equally near nodes are compared for load
_new_tuple: Any = tuple.__new__  # half the cost of a named tuple's own constructor


class Matcher:
    allocator: Allocator
    _tracker: Tracker
    _devices: Devices
    _offers: Offers
    _costs: CostModel
    _shuffle: BriefShuffle
    # The task that `find` found last
    stage: StageState | None
    index: int

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._devices, self._offers = tracker, tracker.devices, tracker.offers
        self._costs, self._shuffle = tracker.costs, BriefShuffle(tracker.offers)
        self.allocator, self.stage, self.index = Allocator(tracker), None, 0

    def pick(self, job: JobState, node: int, within: int) -> Match | None:
        """Return the job's nearest task that can start on the node. See `find`."""
        if self.find(job, node, within):
            return self._match(self.stage, self.index, node)
        return None

    def found_task(self) -> Task:
        assert self.stage is not None
        return task_of(self.stage, self.index)

    def found_locality(self, node: int) -> int:
        return self._level(self.stage, self.index, node)

    def find(self, job: JobState, node: int, within: int) -> bool:
        """Return whether `pick` has an answer, and note it.

        The node must have a free device. A slow-start task is the last resort: a job that waits
        for locality must not fill the slot with a task that cannot work.
        """
        if self._find_task(job, node, within):
            return True
        if not job.has_slow_start or self._has_work_for(job, node):
            return False
        return self._compare_stages(job, node, within, True)

    def can_use(self, job: JobState, node: int) -> bool:
        """Return whether `find` has an answer at any distance."""
        return self._only_stage(job) is not None or self.find(job, node, REMOTE)

    def _find_task(self, job: JobState, node: int, within: int) -> bool:
        """Look among the stages whose parents have finished."""
        only: StageState | None = self._only_stage(job)
        if only is not None:
            self.stage, self.index = only, only.pending.nearest(node, within)
            return self.index >= 0
        return self._compare_stages(job, node, within, False)

    def _only_stage(self, job: JobState) -> StageState | None:
        """Return the job's one ready stage with finished parents, if its tasks fit anywhere."""
        stage = job.first_ready
        if stage is None or not stage.simple or stage.unfinished_parents:
            return None
        # All of the job's demand is that stage's, so no other has a task that could work.
        return stage if job.demand == stage.waiting and not self._costs.is_overlapped else None

    def _compare_stages(self, job: JobState, node: int, within: int, slow_start: bool) -> bool:
        """Look among the stages whose parents have finished or, with `slow_start`, the others."""
        is_found: bool = False
        best: int = 0
        stage: StageState
        for stage in job.ready:
            if (stage.unfinished_parents > 0) != slow_start:
                continue
            if is_found:
                best = self._level(self.stage, self.index, node)
                if best <= NODE or slow_start:
                    break
            index = stage.pending.nearest(node, within)
            if index < 0 or (is_found and self._level(stage, index, node) >= best):
                continue
            surely_fits = stage.simple and not slow_start and not self._costs.is_overlapped
            if surely_fits or self.allocator.fits(stage, index, node):
                is_found, self.stage, self.index = True, stage, index
        return is_found

    def _level(self, stage: StageState | None, index: int, node: int) -> int:
        assert stage is not None
        return self._costs.locality(stage, index, node)

    def _match(self, stage: StageState | None, index: int, node: int) -> Match:
        assert stage is not None
        locality = LOCALITIES[self._level(stage, index, node) + 1]
        match: Match = _new_tuple(Match, (task_of(stage, index), node, locality))
        return match

    def _has_work_for(self, job: JobState, node: int) -> bool:
        if self._only_stage(job) is not None:
            return True
        stage: StageState
        for stage in job.ready:
            if not stage.unfinished_parents and (
                stage.simple or self.allocator.allocate(stage, node, stage.width)
            ):
                return True
        return False

    def local_nodes(self, jobs: list[JobState]) -> list[int]:
        """Return the positions of the free nodes that hold input of the jobs' waiting tasks.

        If one of those tasks has no preferred node, every node on offer counts.
        """
        job: JobState
        stage: StageState
        for job in jobs:
            if _can_go_anywhere(job):
                return self._offers.positions()
        found: list[list[int]] = []
        for job in jobs:
            for stage in job.ready:
                if positions := stage.pending.free_nodes().positions:
                    found.append(positions)
        if len(found) < 2:
            return found[0] if found else []
        return sorted(set().union(*found))

    def wanted_s(self, job: JobState) -> float:
        """Return a time before which no heartbeat lets the job start a task that is node-local."""
        stage = self._only_stage(job)
        if stage is None or stage.pending.can_go_anywhere():
            return 0.0
        return self._offers.wanted_s(stage.pending.free_nodes())

    def nearest(self, job: JobState) -> Match | None:
        """Return the job's best match over the nodes on offer: by locality, and then by load."""
        offered = self._offers.positions()
        match = self._nearest(job, offered, False)
        return self._nearest(job, offered, True) if match is None else match

    def _nearest(self, job: JobState, offered: list[int], slow_start: bool) -> Match | None:
        if not offered or not self._has_candidates(job, slow_start):
            return None
        local = offered
        if len(offered) > _CANDIDATES and not _can_go_anywhere(job):
            first = job.first_ready
            if first is not None and len(job.ready) == 1:
                local = first.pending.free_nodes().positions
            else:
                local = self.local_nodes([job])
        for within in range(NODE, REMOTE + 1):
            nodes = local if within == NODE else offered
            match = self._least_loaded(job, nodes, within, slow_start)
            if match is not None:
                return match
        return None

    def _has_candidates(self, job: JobState, slow_start: bool) -> bool:
        if not slow_start and self._only_stage(job) is not None:
            return True
        stage: StageState
        for stage in job.ready:
            if (stage.unfinished_parents > 0) == slow_start and not (
                slow_start and self._tracker.ramp_up.is_reached(stage)
            ):
                return True
        return False

    def _least_loaded(
        self, job: JobState, positions: list[int], within: int, slow_start: bool
    ) -> Match | None:
        """Return the match on the least loaded of the first few nodes that the job can use."""
        devices, shuffle = self._devices, self._shuffle
        shuffle.begin(positions)
        only: StageState | None = None if slow_start else self._only_stage(job)
        self.stage = only
        all_match: bool = only is not None and only.pending.are_free_nodes(positions)
        stage: StageState | None = None
        index: int = 0
        best_node: int = 0
        best_share: float = 0.0
        seen: int = 0
        while seen < _CANDIDATES and best_share < 1.0:
            node = shuffle.next_node()
            if node < 0:
                break
            share: float = devices.free_on[node] / devices.slots[node]
            if only is None:
                if not self._compare_stages(job, node, within, slow_start):
                    continue
            elif share > best_share or not all_match:
                self.index = only.pending.nearest(node, within)
                if self.index < 0:
                    continue
            seen += 1
            if share > best_share:
                stage, index, best_node, best_share = self.stage, self.index, node, share
        return None if stage is None else self._match(stage, index, best_node)


def _can_go_anywhere(job: JobState) -> bool:
    stage: StageState
    for stage in job.ready:  # noqa: SIM110, since C cannot call a function with a generator
        if stage.pending.can_go_anywhere():
            return True
    return False
