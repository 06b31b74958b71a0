"""The backend that runs each attempt as a real Spark job, in real time."""

import itertools
import math
import queue
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mrsched.backends.spark.executors import LOOK_EVERY_S, Executor
from mrsched.backends.spark.host import Ended, SparkHost
from mrsched.backends.spark.programs import Programs
from mrsched.model.cluster import SAME_INSTANT_S, Cluster
from mrsched.model.records import AttemptRow
from mrsched.scheduler.messages import Event, Failed, Finished, NodeDown, NodeUp
from mrsched.scheduler.state import Attempt

REPLACEMENT_WAIT_S = 60.0
_IDLE_LIMIT_S = 3600.0

_groups = itertools.count()


class _Flight(NamedTuple):
    group: str
    executors: dict[int, Executor]  # by node
    due_s: float  # as modelled


def _left_s(attempt: Attempt) -> float:
    return attempt.stage.true_work_s[attempt.index] - attempt.banked_s


def _spread_work(attempt: Attempt, now: float) -> None:
    """Spark reports no progress, so take the rate at which the attempt would be done just now."""
    if _left_s(attempt) > 0 and now > attempt.work_from_s:
        attempt.rate = _left_s(attempt) / (now - attempt.work_from_s)


class SparkBackend:
    """Its clock starts once the decisions of time 0 are made. Close it when the run is over.

    A second of its clock takes `time_scale` real seconds.
    """

    def __init__(
        self, host: SparkHost, cluster: Cluster, programs: Programs, pacing: bool, time_scale: float
    ) -> None:
        self._host, self._cluster, self._programs = host, cluster, programs
        self._pacing, self._scale = pacing, time_scale
        self.idle_limit_s = _IDLE_LIMIT_S / time_scale
        self._ended: queue.SimpleQueue[tuple[Attempt, Ended]] = queue.SimpleQueue()
        self._in_flight: dict[Attempt, _Flight] = {}
        # Each node's executor as the tracker knows it. At first it takes every node to be up.
        self._known = [host.executor_of(node) for node in range(len(cluster.nodes))]
        self._unreported = [node for node, one in enumerate(self._known) if one is None]
        self._give_up_s: dict[int, float] = {}  # by node, on the machine's clock
        self._losses: Counter[tuple[str, str, int]] = Counter()
        self._ran_on: dict[tuple[str, str, int, int, int], str] = {}
        self.lost: list[str] = []
        self._modelled_s = self._real_s = 0.0
        self._began_s: float | None = None

    def _now(self) -> float:
        if self._began_s is None:
            self._began_s = time.monotonic()
        return (time.monotonic() - self._began_s) / self._scale

    def launch(self, attempt: Attempt) -> None:
        job, stage, group = attempt.stage.job.spec, attempt.stage.spec, f"attempt-{next(_groups)}"
        executors: dict[int, Executor] = {}
        if job.program is None and attempt.banked_s and _left_s(attempt) < SAME_INSTANT_S:
            # A stand-in that was stopped when overdue. Run again, it might be late for ever.
            self._in_flight[attempt] = _Flight(group, executors, attempt.work_from_s)
            self._ended.put((attempt, Ended()))
            return
        for node, _, _ in attempt.allocation:
            executor = self._known[node]
            assert executor is not None
            executors[node] = executor
            self._ran_on[job.id, stage.id, attempt.index, attempt.number, node] = executor.id
        if self._pacing:
            until_epoch_s = time.time() + (attempt.due_s() - self._now()) * self._scale
        else:
            until_epoch_s, attempt.work_from_s = 0.0, attempt.stage.job.clock.now
        self._in_flight[attempt] = _Flight(group, executors, attempt.due_s())
        names = ", ".join(self._cluster.nodes[node].name for node in executors)
        self._host.launch(
            group,
            f"{job.id} {stage.id} {attempt.index}.{attempt.number} on {names}",
            [executors[node] for node, _, count in attempt.allocation for _ in range(count)],
            self._programs.step(job, stage.id, list(stage.after), attempt.index, group),
            until_epoch_s,
            lambda ended: self._ended.put((attempt, ended)),
        )

    def cancel(self, attempt: Attempt) -> None:
        if flight := self._in_flight.pop(attempt, None):
            self._host.cancel(flight.group)
            self._count_pace(attempt, flight.due_s, attempt.stage.job.clock.now)

    def _count_pace(self, attempt: Attempt, due_s: float, now: float) -> None:
        if self._pacing:
            self._modelled_s += min(due_s, now) - attempt.start_s
            self._real_s += now - attempt.start_s

    def advance(self, until_s: float) -> tuple[float, list[Event]]:
        events: list[Event] = [self._went_down(node) for node in self._unreported]
        self._unreported = []
        if self._began_s is None and (events or until_s == 0):
            return 0.0, events
        ended: list[tuple[Attempt, Ended]] = []
        while not (ended or events):
            if until_s == math.inf and not self._in_flight and not self._give_up_s:
                return until_s, events
            wait_s = (until_s - self._now()) * self._scale
            with suppress(queue.Empty):
                ended.append(self._ended.get(timeout=max(0.0, min(wait_s, LOOK_EVERY_S))))
                while True:
                    ended.append(self._ended.get_nowait())
            ended = [one for one in ended if one[0] in self._in_flight]
            events += self._node_changes()
            if wait_s <= 0:
                break
        now = self._now()
        for attempt, flight in self._in_flight.items():
            if now > flight.due_s:
                _spread_work(attempt, now)  # so that a straggler shows as one
        # Ends first: an attempt that finished as its executor went has finished.
        ends = [event for one in ended if (event := self._end(*one, now))]
        return now, ends + events

    def _went_down(self, node: int) -> NodeDown:
        self._give_up_s[node] = time.monotonic() + REPLACEMENT_WAIT_S
        return NodeDown(node)

    def _node_changes(self) -> Iterator[Event]:
        for node, known in enumerate(self._known):
            if (current := self._host.executor_of(node)) is known:
                if time.monotonic() > self._give_up_s.get(node, math.inf):
                    del self._give_up_s[node]
                    yield NodeDown(node, for_good=True)
            elif known is not None:
                self._known[node] = None
                self.lost.append(f"executor {known.id} ({self._cluster.nodes[node].name})")
                yield from self._suspects(node)
                yield self._went_down(node)
            elif self._give_up_s.pop(node, None):
                self._known[node] = current
                yield NodeUp(node)

    def _suspects(self, node: int) -> Iterator[Failed]:
        """A loss is not held against a task, unless it keeps happening: it may be the cause."""
        for attempt, flight in self._in_flight.items():
            if node in flight.executors:
                task = attempt.stage.job.spec.id, attempt.stage.spec.id, attempt.index
                self._losses[task] += 1
                if self._losses[task] > 2:
                    yield Failed(attempt, "its executor was lost each time")

    def _end(self, attempt: Attempt, ended: Ended, now: float) -> Event | None:
        group, executors, due_s = self._in_flight.pop(attempt)
        if ended.cause:
            lost = any(self._known[node] is not one for node, one in executors.items())
            return None if lost else Failed(attempt, ended.cause)
        work_s = ended.busy_s / self._scale
        if self._pacing:
            work_s = max(work_s, due_s - attempt.work_from_s)
        self._count_pace(attempt, due_s, now)
        attempt.work_from_s = max(attempt.start_s, now - work_s)  # the rest was overhead
        _spread_work(attempt, now)
        self._programs.commit(attempt.stage.job.spec, attempt.stage.spec.id, attempt.index, group)
        return Finished(attempt)

    def executors_of(self, rows: Sequence[AttemptRow]) -> list[str]:
        """Where each row ran. Empty for an attempt that never reached Spark."""
        return [self._ran_on.get(row[:5], "") for row in rows]

    @property
    def kept_pace(self) -> bool:
        """False if paced attempts lasted a quarter longer than they were modelled to."""
        return self._real_s <= 1.25 * self._modelled_s

    def close(self) -> None:
        with suppress(Exception):  # whatever stopped the run matters more than a dead JVM
            for attempt in list(self._in_flight):
                self.cancel(attempt)
