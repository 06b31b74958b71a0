"""An application's executors: a fixed number, or Spark's dynamic allocation.

Each node of the cluster is an executor that the application may hold, and is down while it does
not. Executors with different kinds of device are counted apart, as Spark's resource profiles are.
"""

import math
from collections.abc import Iterator

from mrsched.model.cluster import SAME_INSTANT_S
from mrsched.model.executors import ExecutorRules
from mrsched.model.records import ExecutorRow
from mrsched.scheduler.messages import NodeDown, NodeUp
from mrsched.scheduler.tracker import Tracker


class ExecutorGroup:
    """The executors of one size. `target` is how many the application asks for in all."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.nodes: list[int] = []
        self.granted_s: dict[int, float] = {}  # of those that it holds
        self.ready = 0  # how many of those have started
        self.target = self.need = 0
        self.step = 1  # how many more the next request asks for


class ExecutorManager:
    """Sets the targets and gives idle executors back. Something else grants them.

    Call `review` once the policy has acted, and pass on `events` at each new instant.
    """

    def __init__(self, tracker: Tracker, rules: ExecutorRules, begin_s: float) -> None:
        self._tracker, self._rules = tracker, rules
        self.groups: dict[str, ExecutorGroup] = {}  # by device kind
        self._group_of: list[ExecutorGroup] = []
        for node, spec in enumerate(tracker.cluster.nodes):
            ((kind, slots),) = spec.devices.items()
            self._group_of.append(self.groups.setdefault(kind, ExecutorGroup(slots)))
            self._group_of[-1].nodes.append(node)
        self._request_s = begin_s + rules.request_s  # infinite once the first request is made
        self._keeps_initial = True  # until the first job comes, or an executor times out
        self._add_s = math.inf  # when the backlog next raises the targets
        self._ready_s: dict[int, float] = {}  # of the executors that are starting
        self._timeout_s: dict[int, float] = {}
        self._release_s: dict[int, float] = {}  # of the idle executors
        self._revoked: list[int] = []

    def grant(self, node: int, at_s: float) -> None:
        self._group_of[node].granted_s[node] = at_s
        self._ready_s[node] = at_s + self._rules.startup_s
        self._timeout_s[node] = self._rules.idle_s

    def revoke(self, node: int) -> None:
        """Take an executor away. Its tasks are killed at the next instant."""
        if self._ready_s.pop(node, None) is None:
            self._group_of[node].ready -= 1
            self._revoked.append(node)
        del self._group_of[node].granted_s[node]
        self._release_s.pop(node, None)

    def close(self) -> None:
        """Give back every executor, at the application's end."""
        for group in self.groups.values():
            for node in list(group.granted_s):
                self._give_back(node, self._tracker.clock.now)

    def _give_back(self, node: int, at_s: float) -> None:
        granted_s = self._group_of[node].granted_s.pop(node)
        self._release_s.pop(node, None)
        self._tracker.records.executors.append(ExecutorRow(node, granted_s, at_s))

    def next_s(self) -> float:
        """Return when an executor next starts or goes, or a target is next raised."""
        times_s = [self._request_s, *self._ready_s.values()]
        if self._add_s < math.inf and any(map(self._can_grow, self.groups.values())):
            times_s.append(self._add_s)
        for node, at_s in self._release_s.items():
            if self._keeps_initial or self._has_spare(self._group_of[node]):
                times_s.append(at_s)
        return max(min(times_s), self._tracker.clock.now)

    def events(self, now: float) -> Iterator[NodeDown | NodeUp]:
        """Yield the executors that go or start at this instant."""
        while self._revoked:
            yield NodeDown(self._revoked.pop())
        for node in _due(self._release_s, now):
            self._keeps_initial = False
            if self._has_spare(group := self._group_of[node]):
                group.ready -= 1
                self._give_back(node, now)
                yield NodeDown(node, keeps_output=True)
        for node in _due(self._ready_s, now):
            del self._ready_s[node]
            self._group_of[node].ready += 1
            yield NodeUp(node)

    def _has_spare(self, group: ExecutorGroup) -> bool:
        return group.ready > group.target

    def _can_grow(self, group: ExecutorGroup) -> bool:
        return group.target < min(group.need, len(group.nodes))

    def review(self) -> None:
        """Bring the targets and the idle timers up to date. The outbox must still be full."""
        now, rules = self._tracker.clock.now, self._rules
        if self._request_s <= now + SAME_INSTANT_S:
            self._request_s = math.inf
            for group in list(self.groups.values())[: 1 if rules.dynamic else None]:
                group.target = rules.initial
        if not rules.dynamic or self._request_s < math.inf:
            return
        self._time_idle_executors(now)
        self._keeps_initial = self._keeps_initial and not self._tracker.jobs
        if not self._keeps_initial:
            self._set_targets(now)

    def _time_idle_executors(self, now: float) -> None:
        tracker, devices, rules = self._tracker, self._tracker.devices, self._rules
        for attempt in tracker.outbox:
            for node, _, _ in attempt.allocation if attempt.live else ():
                self._release_s.pop(node, None)
                if leaves := attempt.stage.spec.leaves:
                    kept_s = rules.cached_idle_s if leaves == "cache" else rules.shuffle_idle_s
                    self._timeout_s[node] = max(self._timeout_s[node], kept_s)
        for position in devices.free_positions():
            node = devices.heartbeat_order[position]
            if any(queue.tasks for queue in tracker.device_queues.by_node.get(node, {}).values()):
                self._release_s.pop(node, None)
            elif devices.free_on[node] == tracker.cluster.slots[node]:
                self._release_s.setdefault(node, now + self._timeout_s[node])

    def _set_targets(self, now: float) -> None:
        rules = self._rules
        backlogged = self._count_needs()
        adds = self._backlog_is_due(now, backlogged)
        for group in self.groups.values():
            before, least = group.target, min(rules.min, len(group.nodes))
            if adds and self._can_grow(group):
                wanted = max(before, group.ready) + group.step
                group.target = min(wanted, group.need, len(group.nodes))
                group.step = 2 * group.step if group.target - before == group.step else 1
            elif group.need < before:
                group.target = max(group.need, least)
            if not backlogged or not self._can_grow(group):
                group.step = 1

    def _count_needs(self) -> bool:
        """Count the executors that the ready and running tasks would fill. True if any waits."""
        slots, first, backlogged = dict.fromkeys(self.groups, 0), next(iter(self.groups)), False
        for job in self._tracker.jobs:
            backlogged = backlogged or bool(job.ready)
            for stage in job.stages:
                if tasks := stage.running + stage.waiting * stage.runnable:
                    kinds = (kind for kind in stage.work_by_kind or () if kind in slots)
                    slots[next(kinds, first)] += tasks * stage.spec.width
                elif stage.runnable and stage.done < stage.spec.tasks:  # its tasks are assigned
                    slots[first] += stage.spec.width
        for kind, group in self.groups.items():
            group.need = math.ceil(slots[kind] * self._rules.ratio / group.slots)
        return backlogged

    def _backlog_is_due(self, now: float, backlogged: bool) -> bool:
        """Run the backlog's timer, and return whether it fires at this instant."""
        if not backlogged:
            self._add_s = math.inf
            return False
        if self._add_s == math.inf:
            self._add_s = now + self._rules.backlog_s
        if (late_s := now + SAME_INSTANT_S - self._add_s) < 0:
            return False
        # Turns at which no target could grow were not visited.
        period_s = self._rules.sustained_backlog_s or self._rules.backlog_s
        missed, since_s = divmod(late_s, period_s)
        self._add_s += (missed + 1) * period_s
        return since_s <= 2 * SAME_INSTANT_S + 8 * math.ulp(now)


def _due(times_s: dict[int, float], now: float) -> list[int]:
    return [node for node, at_s in times_s.items() if at_s <= now + SAME_INSTANT_S]
