"""The loop that joins a policy, the tracker and a backend."""

import math
import traceback
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from mrsched.errors import InputError, PolicyError
from mrsched.model.cluster import SAME_INSTANT_S
from mrsched.model.garbage import rare_collections
from mrsched.model.records import Records
from mrsched.model.setup import Setup
from mrsched.scheduler import costs
from mrsched.scheduler.actions import Action, IllegalActionError
from mrsched.scheduler.matching import Matcher
from mrsched.scheduler.messages import Backend, Launch
from mrsched.scheduler.policy import Policy
from mrsched.scheduler.state import Attempt
from mrsched.scheduler.tracker import Tracker
from mrsched.scheduler.validator import ActionValidator
from mrsched.scheduler.view import View

_IDLE_HEARTBEATS = 50  # of every node, with nothing running
_FRUITLESS_ACTIONS = 200_000  # with no task finishing, beyond what the workload's size explains
_LEAST_TICK_S = 0.01  # a policy that wakes itself faster than this is spinning
_SCHEDULER = Path(__file__).parent
_new_tuple = tuple.__new__  # half the cost of a named tuple's own constructor


class Engine:
    """One run. Use `run`, or step it: `advance` to each instant and `apply` actions there."""

    def __init__(self, setup: Setup, backend: Backend, name: str, clairvoyant: bool = True) -> None:
        self._tracker = tracker = Tracker(setup, clairvoyant)
        matcher = Matcher(tracker)
        self._validator = ActionValidator(tracker, matcher)
        self.view = View(tracker, matcher)
        self._backend, self._name = backend, name
        self._coming = setup.arrivals()[::-1]
        self._active_s = 0.0
        self._actions = 0  # since a task last finished
        self._repeats = 0  # of a Wake, at this instant
        self._shared_network = setup.cluster.network == "shared"
        tasks = sum(stage.tasks for job in self._coming for stage in job.stages)
        self._action_limit = _FRUITLESS_ACTIONS + 4 * tasks

    @property
    def records(self) -> Records:
        return self._tracker.records

    @rare_collections()
    def run(self, policy: Policy, on_finish: Callable[[int], None] | None = None) -> Records:
        """Run to the end. `on_finish` is told how many tasks finished at an instant."""
        records = self.records
        while self.advance():
            began_s = perf_counter()
            try:
                for action in policy.decide(self.view) or ():
                    self.apply(action)
            except PolicyError:
                raise
            except InputError as error:
                raise InputError(f"policy {self._name!r}: {error}") from None
            except Exception as error:
                raise self._error(f"raised {_describe(error)}") from error
            records.decision_s += perf_counter() - began_s
            records.decisions += 1
            if on_finish and self._tracker.finished:
                on_finish(len(self._tracker.finished))
        return self.records

    def apply(self, action: Action) -> None:
        try:
            if self._validator.apply(action):
                self._actions += 1
            else:
                self._repeats += 1
        except IllegalActionError as reason:
            raise self._error(f"yielded the illegal {action!r}: {reason}") from None
        if self._actions > self._action_limit or self._repeats > self._action_limit:
            raise self._error(
                f"is going round in circles: {self._action_limit:,} actions and no task finished"
            )

    def advance(self) -> bool:
        """Go to the next instant. Returns False once every job has ended."""
        tracker, backend, coming = self._tracker, self._backend, self._coming
        for attempt in tracker.outbox:
            if attempt.live:
                backend.launch(self._launch_message(attempt))
            else:
                backend.cancel(attempt.id)
        tracker.outbox.clear()
        if not tracker.jobs and not coming:
            return False
        before_s = now = tracker.clock.now
        until_s = timer_s = tracker.timers.next_s()
        if tracker.data_arrivals:
            until_s = min(until_s, tracker.data_arrivals.next_s(now))
        if tracker.running or coming:
            self._active_s = math.inf
        else:
            self._check_idle(now, until_s)
        if coming and coming[-1].submit_s < until_s:
            until_s = coming[-1].submit_s
        if tracker.index.waiting and (offer_s := tracker.offers.next_s(now)) < until_s:
            until_s = offer_s
        now, events = backend.advance(until_s)
        if now == math.inf:
            raise self._stalled("nothing more will happen")
        arrivals = []
        while coming and coming[-1].submit_s <= now + SAME_INSTANT_S:
            arrivals.append(coming.pop())
            now = max(now, arrivals[-1].submit_s)
        tracker.enter(now, events, arrivals)
        self._repeats = 0
        if tracker.finished or arrivals:
            self._actions = 0
        elif now >= timer_s >= before_s + _LEAST_TICK_S and self._is_working():
            self._actions -= 1  # a task may outlast any number of a policy's regular wakes
        return True

    def _launch_message(self, attempt: Attempt) -> Launch:
        stage, index = attempt.stage, attempt.index
        return _new_tuple(Launch, (
            attempt.id, stage.job.spec, stage.spec, index, attempt.number,
            stage.failures.get(index, 0), attempt.allocation,
            attempt.start_s, attempt.ready_s, attempt.read_s, attempt.work_from_s, attempt.rate,
            stage.true_work_s[index], attempt.checkpoint_s,
            costs.fetch(attempt) if self._shared_network and attempt.read_s else None,
            attempt.stream,
        ))  # fmt: skip

    def _is_working(self) -> bool:
        return any(not attempt.slow_start for attempt in self._tracker.running.values())

    def _check_idle(self, now: float, wake_s: float) -> None:
        """Stop a run that only heartbeats or timers keep going on an idle cluster."""
        self._active_s = min(self._active_s, now)
        idle_s = now - self._active_s
        limit_s = self._backend.idle_limit_s
        heartbeat_s = self._tracker.cluster.heartbeat_s
        ignores_offers = (
            0 < _IDLE_HEARTBEATS * heartbeat_s < idle_s
            and wake_s - self._active_s > limit_s
            and self._tracker.devices.up.count(False) == len(self._tracker.gone)
        )
        if ignores_offers or idle_s > limit_s:
            raise self._stalled(f"the cluster has been idle for {idle_s:g} s")

    def _stalled(self, reason: str) -> PolicyError:
        first, *others = self._tracker.jobs
        more = f" and {len(others)} more" if others else ""
        down = self._tracker.devices.up.count(False)
        outage = f" ({down} of the nodes are down)" if down else ""
        return self._error(f"never schedules {first.handle!r}{more}, and {reason}{outage}")

    def _error(self, text: str) -> PolicyError:
        return PolicyError(f"policy {self._name!r} at {self._tracker.clock.now:g} s {text}")


def _describe(error: Exception) -> str:
    """Describe an exception, with its innermost line outside this package."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if Path(frame.filename).parent != _SCHEDULER]
    place = f" ({outside[-1].filename}, line {outside[-1].lineno})" if outside else ""
    return f"{type(error).__name__}: {error}{place}"
