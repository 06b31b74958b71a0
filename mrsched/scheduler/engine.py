"""The loop that joins a policy, the tracker and a backend."""

from collections.abc import Callable

from mrsched.model.cluster import NEVER_S
from mrsched.model.garbage import rare_collections
from mrsched.model.records import Records
from mrsched.model.setup import Setup
from mrsched.model.workload import JobSpec
from mrsched.scheduler.arrivals import Arrivals
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.decider import Decider
from mrsched.scheduler.messages import Backend, Event, Launch
from mrsched.scheduler.policy import Policy
from mrsched.scheduler.tracker import Tracker

# A job held past its end stays a cycle, which is cheapest to collect while it is in the cache.
_NEW_OBJECTS_PER_COLLECTION: int = 3000


class Engine(Decider):
    """One run. Use `run`, or step it: `advance` to each instant and `apply` actions there."""

    _backend: Backend
    _arrivals: Arrivals
    _shared_network: bool
    _is_idle: bool

    def __init__(self, setup: Setup, backend: Backend, name: str, clairvoyant: bool = True) -> None:
        super().__init__(self._new_tracker(setup, clairvoyant), name, backend.idle_limit_s)
        self._backend, self._is_idle = backend, False
        self._arrivals = Arrivals(setup.workload.jobs, self.records.jobs)
        self._shared_network = setup.cluster.network == "shared"

    def _new_tracker(self, setup: Setup, clairvoyant: bool) -> Tracker:
        return Tracker(setup, clairvoyant)

    def run(
        self, policy: Policy, on_finish: Callable[[int], None] | None = None, every: int = 1
    ) -> Records:
        """Run to the end. `on_finish` is told how many tasks finished, after `every` of them."""
        untold: int = 0
        with rare_collections(_NEW_OBJECTS_PER_COLLECTION):
            while self.advance():
                self.decide(policy)
                untold += len(self._tracker.finished)
                if untold >= every and on_finish is not None:
                    on_finish(untold)
                    untold = 0
        if untold and on_finish is not None:
            on_finish(untold)
        return self._tracker.records

    def advance(self) -> bool:
        """Go to the next instant. Returns False once every job has ended."""
        until_s = self._plan()
        if until_s is None:
            return False
        now: float
        now, events = self._backend.advance(until_s)
        if now == NEVER_S:
            raise self._watchdog.stalled("nothing more will happen")
        self._enter(now, events)
        return True

    def _plan(self) -> float | None:
        """Send the backend this instant's orders. Returns how far it may go, or None at the end."""
        tracker, arrivals = self._tracker, self._arrivals
        if tracker.outbox:
            self._send_orders()
        now = tracker.clock.now
        if arrivals.awaited:
            arrivals.note_ends(now)
        if not tracker.jobs and not arrivals.coming:
            return None
        until_s: float = tracker.timers.next_s
        if tracker.data_arrivals is not None:
            until_s = min(until_s, tracker.data_arrivals.next_s(now))
        if not arrivals.coming and tracker.running.count == len(tracker.ramp_up.attempts):
            self._is_idle, tracker.offers.skip_to_s = True, 0.0  # the watchdog counts heartbeats
            self._watchdog.check_idle(until_s)
        elif self._is_idle:
            self._is_idle, self._watchdog.idle_from_s = False, NEVER_S
        until_s = min(until_s, arrivals.next_s())
        if tracker.index.waiting:
            until_s = min(until_s, tracker.offers.next_s(now))
        return until_s

    def _send_orders(self) -> None:
        attempt: Attempt
        for attempt in self._tracker.outbox:
            if attempt.live:
                self._backend.launch(self._launch_message(attempt))
            else:
                self._backend.cancel(attempt.id)
        self._tracker.outbox.clear()

    def _enter(self, now: float, events: list[Event]) -> None:
        tracker, arrivals = self._tracker, self._arrivals
        due: list[JobSpec] = []
        now = arrivals.pop_due(now, due)
        tracker.enter(now, events, arrivals.with_followers(due, now) if arrivals.awaited else due)
        self._repeats = 0
        if tracker.finished or tracker.arrived or tracker.interrupted:
            self._actions = 0
        if tracker.lost_nodes:
            self._watchdog.count_outage()

    def _launch_message(self, attempt: Attempt) -> Launch:
        stage, index = attempt.stage, attempt.index
        fetches = self._shared_network and attempt.read_s != 0
        return Launch(
            attempt.id, stage.job.spec, stage.spec, index, attempt.number,
            stage.failures.get(index, 0) if stage.failures else 0, attempt.allocation,
            attempt.start_s, attempt.ready_s, attempt.read_s, attempt.work_from_s, attempt.rate,
            stage.true_work_s[index], attempt.checkpoint_s,
            self._tracker.costs.fetch(attempt) if fetches else None, attempt.stream,
        )  # fmt: skip
