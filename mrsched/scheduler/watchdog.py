"""Stops a run in which no work advances, and says whether the policy or the nodes are the cause."""

import math

from mrsched.errors import MrschedError, PolicyError
from mrsched.model.setup import IdleCapacity
from mrsched.scheduler.state import StageState
from mrsched.scheduler.tracker import Tracker

_FRUITLESS_ACTIONS = 200_000  # between two checks, beyond what the workload's size explains
_LEAST_S_PER_ACTION = 1e-5  # a policy that acts more often than this is spinning
_FRUITLESS_OUTAGES = 10_000  # between two checks
# A policy may wait for a better offer without setting a Wake, until all three are exceeded.
_IDLE_HEARTBEATS, _IDLE_OFFERS, _IDLE_S = 50, 100_000, 3600.0


class _Progress:
    """Tells whether work has advanced from one check to the next."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._checked_s = 0.0
        self._most_done = 0
        self._checkpoints_s: dict[tuple[StageState, int], float] = {}  # the furthest of each task

    def advanced(self) -> bool:
        """Return whether a task got further than ever, or has worked since the last check.

        Work that is thrown away and done again does not count.
        """
        tracker, now = self._tracker, self._tracker.clock.now
        stages = [stage for job in tracker.jobs for stage in job.stages]
        done = sum(row.tasks for row in tracker.records.jobs) + sum(one.done for one in stages)
        kept = [((one, task), at_s) for one in stages for task, at_s in one.checkpoint_s.items()]
        advanced = done > self._most_done
        for attempt in tracker.running.values():
            kept.append(((attempt.stage, attempt.index), attempt.checkpoint_s))
            if attempt.start_s <= self._checked_s and not attempt.slow_start:
                advanced = True
        furthest = {task: at_s for task, at_s in self._checkpoints_s.items() if task[0].job.live}
        for task, at_s in kept:
            if at_s > furthest.get(task, 0.0):
                furthest[task], advanced = at_s, True
        self._checked_s, self._most_done = now, max(done, self._most_done)
        self._checkpoints_s = furthest
        return advanced


class Watchdog:
    """Is told of a run's actions, outages and idle instants, and raises once the run is stuck."""

    def __init__(self, tracker: Tracker, policy: str, idle_limit_s: float) -> None:
        self._tracker, self._policy, self._idle_limit_s = tracker, policy, idle_limit_s
        tasks = sum(stage.tasks for job in tracker.setup.workload.jobs for stage in job.stages)
        self.action_limit = _FRUITLESS_ACTIONS + 4 * tasks
        self.idle_from_s = math.inf  # the engine sets it back while there is work or more to come
        self._by_actions, self._by_outages = _Progress(tracker), _Progress(tracker)
        self._actions_checked_s = self._woken_s = -math.inf
        self._outages = 0
        self._blocked: tuple[object, bool] = None, False  # the state that it holds for, and itself

    def attend(self) -> None:
        """Let Ctrl-C and other threads have their turn, which only interpreted code does."""
        repr(None)  # this looks for signals, even one that a library's thread has caught

    def error(self, text: str) -> PolicyError:
        return PolicyError(f"policy {self._policy!r} at {self._tracker.clock.now:g} s {text}")

    def circling(self, symptom: str) -> PolicyError:
        return self.error(f"is going round in circles: {self.action_limit:,} actions {symptom}")

    def check_actions(self) -> None:
        """Call it after every `action_limit` actions during which no task ended."""
        now = self._tracker.clock.now
        took_s, self._actions_checked_s = now - self._actions_checked_s, now
        if not self._by_actions.advanced():
            raise self.circling("and no work advanced")
        if took_s < _LEAST_S_PER_ACTION * self.action_limit:
            raise self.circling(f"in {took_s:.3g} s")

    def count_outage(self) -> None:
        """Call it at an instant at which a node went down."""
        tracker = self._tracker
        if not tracker.jobs or not (tracker.interrupted or self._waits_for_repair()):
            return
        self._outages += 1
        if self._outages % _FRUITLESS_OUTAGES == 0 and not self._by_outages.advanced():
            raise MrschedError(
                f"node failures keep {self._live_jobs()} from ending under policy "
                f"{self._policy!r}: by {tracker.clock.now:g} s, {self._outages:,} of them had "
                "destroyed work or kept it from starting, and no task gets further. A task keeps "
                "its progress only when it is preempted: raise faults.node_mtbf_s, or use shorter "
                "or narrower tasks"
            )

    def check_idle(self, wake_s: float) -> None:
        """Call it at an instant after which no task works and no job is to come."""
        tracker, now = self._tracker, self._tracker.clock.now
        if self._waits_for_repair():
            self.idle_from_s = math.inf
            return
        self.idle_from_s = min(self.idle_from_s, now)
        idle_s, limit_s = now - self.idle_from_s, self._idle_limit_s
        if idle_s > limit_s:
            raise self.stalled(f"the cluster has been idle for {idle_s:g} s")
        if wake_s - self.idle_from_s <= limit_s:
            self._woken_s = wake_s
        elif (heartbeat_s := tracker.cluster.heartbeat_s) and not self._under_repair():
            heartbeats = max(_IDLE_HEARTBEATS, _IDLE_OFFERS / len(tracker.cluster.nodes))
            if min(idle_s, now - self._woken_s) > max(_IDLE_S, heartbeats * heartbeat_s):
                raise self.stalled(
                    f"it has declined every offer for {idle_s:g} s; to wait longer, yield a Wake"
                )

    def stalled(self, reason: str) -> PolicyError:
        down = self._tracker.devices.up.count(False)
        outage = f" ({down} of the nodes are down)" if down else ""
        return self.error(f"never schedules {self._live_jobs()}, and {reason}{outage}")

    def _live_jobs(self) -> str:
        first, *others = self._tracker.jobs
        return f"{first.handle!r} and {len(others)} more" if others else repr(first.handle)

    def _under_repair(self) -> bool:
        return self._tracker.devices.up.count(False) > len(self._tracker.gone)

    def _waits_for_repair(self) -> bool:
        """Return whether no task works, and none that is ready fits on the nodes that are up."""
        tracker, up = self._tracker, self._tracker.devices.up
        if len(tracker.running) > len(tracker.ramp_up.attempts) or not self._under_repair():
            return False
        ready = [stage for job in tracker.jobs for stage in job.ready]
        if (state := (tuple(up), ready)) != self._blocked[0]:
            room = IdleCapacity([node for at, node in enumerate(tracker.cluster.nodes) if up[at]])
            self._blocked = state, all(room.lacks(stage.spec) for stage in ready)
        return self._blocked[1]
