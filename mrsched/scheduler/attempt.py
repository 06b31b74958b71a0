"""The tracker's record of an attempt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mrsched.model.cluster import NEVER_S, Allocation, Device
from mrsched.scheduler.devices import DeviceGroup
from mrsched.scheduler.messages import Stream

if TYPE_CHECKING:
    from mrsched.scheduler.state import StageState


class Attempt:
    """One interval of a task on constant devices at constant power.

    `work_from_s` and `rate` are what the cost model expects, until the backend reports progress.
    """

    id: int
    stage: StageState
    index: int  # of the task
    number: int  # how many attempts at the task came before it
    allocation: Allocation
    group: DeviceGroup  # that of the allocation's first part
    node: int
    is_whole: bool  # whether there is no other part
    next_copy: Attempt | None = None  # a backup of the same task
    older: Attempt | None = None  # its neighbours among its job's attempts under way
    newer: Attempt | None = None
    width: int
    devices: Sequence[Device] | None = None  # if the policy named them
    locality: int
    live: bool
    slow_start: bool  # it holds devices, but cannot work yet
    start_s: float
    ready_s: float  # when launching and restarting end, and reading can begin
    read_s: float
    work_from_s: float
    rate: float  # seconds of work done each second
    checkpoint_s: float
    ahead_s: float  # the work done beyond what the present rate would have done
    stream: Stream | None = None
    cap_w: float | None = None
    power_w: float
    watts: Sequence[float]  # by part of the allocation; may be unset if there is only one
    start_g_per_kw: float  # the grid's `emitted_g_per_kw` at the start

    def begin(
        self, stage: StageState, index: int, group: DeviceGroup, allocation: Allocation
    ) -> None:
        """Put a new attempt on its devices. This is not `__init__`, which C calls slowly."""
        self.stage = stage
        self.group = group
        self.allocation = allocation
        self.index, self.node, self.width, self.is_whole = index, group.node, 1, True
        if allocation is not group.single:
            self.is_whole = len(allocation) == 1
            self.width = sum([part[2] for part in allocation])
        self.live, self.slow_start = True, stage.unfinished_parents > 0
        self.start_s, self.ahead_s, self.checkpoint_s = stage.job.clock.now, 0.0, 0.0

    def progress_s(self, now: float) -> float:
        """Return the work done on the task so far, that of earlier attempts included."""
        if now <= self.work_from_s:
            return self.checkpoint_s
        return self.checkpoint_s + self.ahead_s + (now - self.work_from_s) * self.rate

    def change_rate(self, at_s: float, rate: float) -> None:
        if at_s > self.work_from_s:
            self.ahead_s += (at_s - self.work_from_s) * (self.rate - rate)
        self.rate = rate

    def carbon_g(self) -> float:
        """Return the carbon that it has emitted so far. The run must have a grid."""
        emitted_g_per_kw = self.stage.job.clock.emitted_g_per_kw()
        return self.power_w / 1000 * (emitted_g_per_kw - self.start_g_per_kw)

    def finish_s(self, now: float) -> float:
        """Return when it ends by the estimates, at the rate seen so far or else the usual one."""
        work_s: float = self.stage.work_s[self.index]
        left_s = max(0.0, work_s - self.progress_s(now))
        begins_s = self.ready_s + self.read_s if self.work_from_s == NEVER_S else self.work_from_s
        return max(now, begins_s) + left_s / self.rate
