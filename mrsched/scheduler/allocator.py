"""Finds devices for a task."""

from mrsched.model.cluster import SAME_INSTANT_S, Allocation
from mrsched.scheduler.costs import CostModel
from mrsched.scheduler.devices import DeviceGroup, Devices
from mrsched.scheduler.state import JobState, StageState
from mrsched.scheduler.status import WAITING
from mrsched.scheduler.tracker import Tracker


class Allocator:
    _tracker: Tracker
    _devices: Devices
    _costs: CostModel

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._devices, self._costs = tracker, tracker.devices, tracker.costs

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
        positions = self._tracker.offers.positions()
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
