"""Finds a task for a node, and devices for a task, from the tracker's indexes."""

from typing import Any

from mrsched.model.cluster import LOCALITIES, NODE, RACK, REMOTE, SAME_INSTANT_S, Allocation
from mrsched.scheduler.costs import CostModel
from mrsched.scheduler.devices import DeviceGroup, Devices
from mrsched.scheduler.handles import Match, Task, task_of
from mrsched.scheduler.offers import BriefShuffle, Offers
from mrsched.scheduler.state import JobState, StageState
from mrsched.scheduler.status import WAITING
from mrsched.scheduler.tracker import Tracker

_CANDIDATES: int = 8  # how many equally near nodes are compared for load
_new_tuple: Any = tuple.__new__  # half the cost of a named tuple's own constructor


class Matcher:
    _tracker: Tracker
    _devices: Devices
    offers: Offers
    _costs: CostModel
    _shuffle: BriefShuffle
    # The task that `_find_task` found last
    stage: StageState | None
    index: int

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._devices, self.offers = tracker, tracker.devices, tracker.offers
        self._costs, self._shuffle = tracker.costs, BriefShuffle(tracker.offers)
        self.stage, self.index = None, 0

    def allocate(
        self, stage: StageState, node: int, width: int, only: str | None = None
    ) -> Allocation | None:
        """Return the fastest free devices of one kind that begin on `node`."""
        devices = self._devices
        group: DeviceGroup | None
        if stage.simple and width == 1 and only is None:
            group = devices.fastest[node]
            while group is not None and not (group.free and self._may_hold(stage, group.single)):
                group = group.slower
            return None if group is None else group.single
        table = stage.work_by_kind
        best: Allocation | None = None
        for group in devices.groups[node]:
            kind = group.kind
            if (table is not None and kind not in table) or only not in (None, kind):
                continue
            free = devices.room(node, kind, stage.memory_mb)
            if not free or (free < width and stage.spec.one_node):
                continue
            rate = self._costs.device_rate(stage, node, kind)
            if best is not None and rate <= self._costs.device_rate(stage, node, best[0][1]):
                continue
            found: Allocation | None = ((node, kind, width),)
            if free < width:
                found = devices.pack(kind, width, stage.memory_mb, node)
            if found and self._may_hold(stage, found):
                best = found
        return best

    def _may_hold(self, stage: StageState, allocation: Allocation) -> bool:
        return not stage.unfinished_parents or self._tracker.ramp_up.admits(stage, allocation)

    def allocate_anywhere(
        self, stage: StageState, index: int, width: int, kind: str | None
    ) -> Allocation | None:
        """Allocate on the fullest node that takes the whole task, or else on the emptiest ones."""
        devices = self._devices
        if width > max([devices.totals[one].free for one in ([kind] if kind else devices.totals)]):
            return None
        positions = self.offers.positions()
        if not positions:
            return None
        best = self._misfit(positions, 0, width)
        for place in range(1, len(positions)):
            best = min(best, self._misfit(positions, place, width))
        ranks: list[int] = [best]  # the best mostly does, so the others are sorted only if not
        for turn in range(len(positions)):
            if turn == 1:
                ranks = sorted([self._misfit(positions, at, width) for at in range(len(positions))])
            node: int = devices.heartbeat_order[positions[ranks[turn] % len(positions)]]
            allocation = self.allocate(stage, node, width, kind)
            if allocation and self._data_is_there(stage, index, node):
                return allocation
        return None

    def _misfit(self, positions: list[int], place: int, width: int) -> int:
        """Return a number that sorts as the pair of a node's misfit and its place does."""
        devices = self._devices
        position: int = positions[place]
        spare: int = devices.free_on[devices.heartbeat_order[position]] - width
        return (spare if spare >= 0 else devices.free_in_all - spare) * len(positions) + place

    def allocate_backup(self, stage: StageState, index: int) -> Allocation | None:
        used = {part[0] for attempt in stage.copies(index) for part in attempt.allocation}
        cluster, devices = self._tracker.cluster, self._devices
        free = [devices.heartbeat_order[position] for position in devices.free_positions()]
        nodes = [node for node in free if node not in used]
        nodes.sort(
            key=lambda node: (
                -max(cluster.nodes[node].speed.values()),
                self._costs.locality(stage, index, node),
            )
        )
        for node in nodes:
            allocation = self.allocate(stage, node, stage.width)
            if allocation and self._data_is_there(stage, index, node):
                return allocation
        return None

    def fits(self, stage: StageState, index: int, node: int) -> bool:
        return (
            stage.runnable
            and stage.status[index] == WAITING
            and self.allocate(stage, node, stage.width) is not None
            and self._data_is_there(stage, index, node)
        )

    def _data_is_there(self, stage: StageState, index: int, node: int) -> bool:
        now = self._tracker.clock.now
        return self._costs.data_ready_s(stage, index, node) <= now + SAME_INSTANT_S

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
        if self._find_task(job, node, within, False):
            return True
        if not job.has_slow_start or self._has_work_for(job, node):
            return False
        return self._find_task(job, node, within, True)

    def can_use(self, job: JobState, node: int) -> bool:
        """Return whether `find` has an answer at any distance."""
        return self._only_stage(job) is not None or self.find(job, node, REMOTE)

    def _find_task(self, job: JobState, node: int, within: int, slow_start: bool) -> bool:
        """Look among the stages whose parents have finished or, with `slow_start`, the others."""
        only: StageState | None = None if slow_start else self._only_stage(job)
        if only is not None:
            self.stage, self.index = only, only.pending.nearest(node, within)
            return self.index >= 0
        return self._compare_stages(job, node, within, slow_start)

    def _only_stage(self, job: JobState) -> StageState | None:
        """Return the job's one ready stage with finished parents, if its tasks fit anywhere."""
        stage = job.first_ready
        if stage is None or not stage.simple or stage.unfinished_parents:
            return None
        # All of the job's demand is that stage's, so no other has a task that could work.
        return stage if job.demand == stage.waiting and not self._costs.is_overlapped else None

    def _compare_stages(self, job: JobState, node: int, within: int, slow_start: bool) -> bool:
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
            if surely_fits or self.fits(stage, index, node):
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
                stage.simple or self.allocate(stage, node, stage.width)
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
                return self.offers.positions()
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
        return self.offers.wanted_s(stage.pending.free_nodes())

    def nearest(self, job: JobState) -> Match | None:
        """Return the job's best match over the nodes on offer: by locality, and then by load."""
        offered = self.offers.positions()
        return self._nearest(job, offered, False) or self._nearest(job, offered, True)

    def _nearest(self, job: JobState, offered: list[int], slow_start: bool) -> Match | None:
        if not offered or not self._has_candidates(job, slow_start):
            return None
        local = offered
        if len(offered) > _CANDIDATES and not _can_go_anywhere(job):
            local = self.local_nodes([job])
        return (
            self._least_loaded(job, local, NODE, slow_start)
            or self._least_loaded(job, offered, RACK, slow_start)
            or self._least_loaded(job, offered, REMOTE, slow_start)
        )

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
        stage: StageState | None = None
        index: int = 0
        best_node: int = 0
        best_share: float = 0.0
        seen: int = 0
        while seen < _CANDIDATES and best_share < 1.0:
            node = shuffle.next_node()
            if node < 0:
                break
            if only is not None:
                self.index = only.pending.nearest(node, within)
                if self.index < 0:
                    continue
            elif not self._compare_stages(job, node, within, slow_start):
                continue
            seen += 1
            share: float = devices.free_on[node] / devices.slots[node]
            if share > best_share:
                stage, index, best_node, best_share = self.stage, self.index, node, share
        return None if stage is None else self._match(stage, index, best_node)

    def too_big(self, job: JobState, node: int) -> bool:
        """Return whether a ready task suits the node, but needs more than is free."""
        if job.is_simple:
            return False
        stage: StageState
        for stage in job.ready:
            if stage.unfinished_parents or (stage.width == 1 and not stage.memory_mb):
                continue
            if self._suits(stage, node) and not self.allocate(stage, node, stage.width):
                return True
        return False

    def _suits(self, stage: StageState, node: int) -> bool:
        cluster, table = self._tracker.cluster, stage.work_by_kind
        group: DeviceGroup
        for group in self._devices.groups[node]:
            is_usable = group.free and (table is None or group.kind in table)
            if is_usable and cluster.capacity[group.kind] >= stage.width:
                return stage.memory_mb <= cluster.nodes[node].memory_mb
        return False


def _can_go_anywhere(job: JobState) -> bool:
    stage: StageState
    for stage in job.ready:  # noqa: SIM110
        if stage.pending.can_go_anywhere():
            return True
    return False
