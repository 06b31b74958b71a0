"""The backend that runs each attempt as a real Spark job, in real time."""

import itertools
import math
import queue
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from mrsched.backends.spark.executors import LOOK_EVERY_S, Executor
from mrsched.backends.spark.host import Ended, SparkHost
from mrsched.backends.spark.programs import Programs
from mrsched.model.attempt_log import AttemptRow
from mrsched.model.cluster import SAME_INSTANT_S, Cluster
from mrsched.scheduler.messages import (
    Backend,
    Event,
    Failed,
    Finished,
    Launch,
    NodeDown,
    NodeUp,
    Progress,
)

REPLACEMENT_WAIT_S = 60.0
_IDLE_LIMIT_S = 3600.0

_groups = itertools.count()


class _InFlight(NamedTuple):
    launch: Launch
    group: str
    executors: dict[int, Executor]  # by node
    work_from_s: float

    @property
    def due_s(self) -> float:
        """When the model expects it to end."""
        return self.launch.due_s(self.work_from_s, self.launch.rate)


def _progress(launch: Launch, work_from_s: float, now: float) -> Progress:
    """Return the progress of an attempt that is done just now. Spark itself reports none."""
    left_s, worked_s = launch.work_s - launch.checkpoint_s, now - work_from_s
    rate = left_s / worked_s if left_s > 0 and worked_s > 0 else launch.rate
    return Progress(launch.id, work_from_s, rate)


class SparkBackend(Backend):
    """Runs the attempts of one run on Spark. Close it when the run is over.

    Its clock starts once the decisions of time 0 are made, and a second of it takes `time_scale`
    real seconds.
    """

    def __init__(
        self, host: SparkHost, cluster: Cluster, programs: Programs, pacing: bool, time_scale: float
    ) -> None:
        self._host, self._cluster, self._programs = host, cluster, programs
        self._pacing, self._scale = pacing, time_scale
        self.idle_limit_s = _IDLE_LIMIT_S / time_scale
        self._ended: queue.SimpleQueue[tuple[int, Ended]] = queue.SimpleQueue()
        self._in_flight: dict[int, _InFlight] = {}
        self._reports: list[Event] = []
        self._instant_s = 0.0  # the time that the tracker was last told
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

    def launch(self, launch: Launch) -> None:
        job, stage, group = launch.job, launch.stage, f"attempt-{next(_groups)}"
        executors: dict[int, Executor] = {}
        work_from_s = launch.work_from_s if self._pacing else self._instant_s
        self._in_flight[launch.id] = flight = _InFlight(launch, group, executors, work_from_s)
        if not self._pacing:
            self._reports.append(Progress(launch.id, work_from_s, launch.rate))
        nothing_left = launch.checkpoint_s and launch.work_s - launch.checkpoint_s < SAME_INSTANT_S
        if job.program is None and nothing_left:
            # A stand-in that was stopped when overdue. Run again, it might be late for ever.
            self._ended.put((launch.id, Ended()))
            return
        for node, _, _ in launch.allocation:
            executor = self._known[node]
            assert executor is not None
            executors[node] = executor
            self._ran_on[job.id, stage.id, launch.task, launch.number, node] = executor.id
        until_epoch_s = 0.0
        if self._pacing:
            until_epoch_s = time.time() + (flight.due_s - self._now()) * self._scale
        names = ", ".join(self._cluster.nodes[node].name for node in executors)
        self._host.launch(
            group,
            f"{job.id} {stage.id} {launch.task}.{launch.number} on {names}",
            [executors[node] for node, _, count in launch.allocation for _ in range(count)],
            self._programs.step(job, stage.id, list(stage.after), launch.task, group),
            until_epoch_s,
            lambda ended: self._ended.put((launch.id, ended)),
        )

    def cancel(self, attempt: int) -> None:
        if flight := self._in_flight.pop(attempt, None):
            self._host.cancel(flight.group)
            self._count_pace(flight, self._instant_s)

    def _count_pace(self, flight: _InFlight, now: float) -> None:
        if self._pacing:
            self._modelled_s += min(flight.due_s, now) - flight.launch.start_s
            self._real_s += now - flight.launch.start_s

    def advance(self, until_s: float) -> tuple[float, list[Event]]:
        changes: list[Event] = [self._went_down(node) for node in self._unreported]
        self._unreported = []
        if self._began_s is None and (changes or until_s == 0):
            return 0.0, changes
        ended: list[tuple[int, Ended]] = []
        while not (ended or changes):
            if until_s == math.inf and not self._in_flight and not self._give_up_s:
                return until_s, []
            wait_s = (until_s - self._now()) * self._scale
            with suppress(queue.Empty):
                ended.append(self._ended.get(timeout=max(0.0, min(wait_s, LOOK_EVERY_S))))
                while True:
                    ended.append(self._ended.get_nowait())
            ended = [one for one in ended if one[0] in self._in_flight]
            changes += self._node_changes()
            if wait_s <= 0:
                break
        self._instant_s = now = self._now()
        events, self._reports = self._reports, []
        for flight in self._in_flight.values():
            if now > flight.due_s:  # so that a straggler shows as one
                events.append(_progress(flight.launch, flight.work_from_s, now))
        for attempt, end in ended:
            events += self._end(self._in_flight.pop(attempt), end, now)
        # Ends first: an attempt that finished as its executor went has finished.
        return now, events + changes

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
                yield from self._blame(node)
                yield self._went_down(node)
            elif self._give_up_s.pop(node, None):
                self._known[node] = current
                yield NodeUp(node)

    def _blame(self, node: int) -> Iterator[Failed]:
        """Fail the tasks whose executor is lost again and again, since they may be the cause."""
        for attempt, flight in self._in_flight.items():
            if node in flight.executors:
                task = flight.launch.job.id, flight.launch.stage.id, flight.launch.task
                self._losses[task] += 1
                if self._losses[task] > 2:
                    yield Failed(attempt, "its executor was lost each time")

    def _end(self, flight: _InFlight, ended: Ended, now: float) -> list[Event]:
        launch = flight.launch
        if ended.cause:
            lost = any(self._known[node] is not one for node, one in flight.executors.items())
            return [] if lost else [Failed(launch.id, ended.cause)]
        work_s = ended.busy_s / self._scale
        if self._pacing:
            work_s = max(work_s, flight.due_s - flight.work_from_s)
        self._count_pace(flight, now)
        self._programs.commit(launch.job, launch.stage.id, launch.task, flight.group)
        work_from_s = max(launch.start_s, now - work_s)  # the rest was overhead
        return [_progress(launch, work_from_s, now), Finished(launch.id)]

    def executors_of(self, rows: Iterable[AttemptRow]) -> list[str]:
        """Return the executor of each row, or "" for an attempt that never reached Spark."""
        return [self._ran_on.get(row[:5], "") for row in rows]

    @property
    def kept_pace(self) -> bool:
        """False if paced attempts lasted a quarter longer than they were modelled to."""
        return self._real_s <= 1.25 * self._modelled_s

    def close(self) -> None:
        with suppress(Exception):  # whatever stopped the run matters more than a dead JVM
            for attempt in list(self._in_flight):
                self.cancel(attempt)
