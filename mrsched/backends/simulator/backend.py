"""The discrete-event backend: a heap ordered by time, kind and a counter."""

import math
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from mrsched.backends.simulator.events import EventQueue, Scheduled
from mrsched.backends.simulator.faults import FaultSource
from mrsched.backends.simulator.reads import SharedReads
from mrsched.model.cluster import NEVER_S, SAME_INSTANT_S
from mrsched.model.id_table import IdTable
from mrsched.model.setup import Setup
from mrsched.scheduler.messages import (
    Backend,
    Event,
    Failed,
    Finished,
    Launch,
    Progress,
    RateChanged,
)

IDLE_LIMIT_S = 60 * 86_400.0

# The kinds of event, in their order at one time
_ENDED: int = 0  # a list of endings, since equal tasks come in waves
_NODE: int = 1
_READ: int = 2
_Ending = Finished | Failed


class _Read(NamedTuple):
    """The start of an attempt's fetch or, with a rate, of its stream up to a share of its block."""

    launch: Launch
    rate: float | None = None
    until_share: float = 1.0


def _attempt_of(ending: _Ending) -> int:
    if type(ending) is Finished:  # by far the most common, and C reads it directly
        finished: Finished = ending
        return finished.attempt
    return ending.attempt


class Simulator(Backend):
    """Runs the attempts of one run in simulated time."""

    _now: float
    _queue: EventQueue
    _waves: dict[float, Scheduled]  # the endings in the queue, by time
    _wave: Scheduled | None  # the one that was added to last
    _reports: list[tuple[float, int, Progress | RateChanged]]  # a heap; each is told after its time
    _counter: Iterator[int]
    _live: IdTable
    _reading: dict[int, Launch]  # those that fetch or stream
    _faults: FaultSource
    _has_faults: bool  # of tasks
    _reads: SharedReads | None
    _after_stream: dict[int, _Ending | None]  # what happens to an attempt when its stream ends

    def __init__(self, setup: Setup) -> None:
        self.idle_limit_s, self._now = IDLE_LIMIT_S, 0.0
        self._queue, self._wave, self._reports, self._counter = EventQueue(), None, [], count()
        self._live, self._waves, self._reading, self._after_stream = IdTable(), {}, {}, {}
        self._faults = FaultSource(setup)
        recorded = any(stage.failures for job in setup.workload.jobs for stage in job.stages)
        drawn = setup.faults.task_failure_rate or setup.faults.straggler_rate
        self._has_faults = bool(recorded or drawn)
        shares = setup.cluster.network == "shared" or setup.cluster.has_disks
        self._reads = SharedReads(setup.cluster) if shares else None
        for node in range(len(setup.cluster.nodes)):
            self._plan_node(node)

    def _report(self, progress: Progress | RateChanged, after_s: float = -math.inf) -> None:
        heappush(self._reports, (after_s, next(self._counter), progress))

    def _plan_node(self, node: int) -> None:
        if change := self._faults.next_change(node):
            self._queue.push(change[0], _NODE, change[1])

    def launch(self, launch: Launch) -> None:
        self._live.put(launch.id, True)
        if launch.fetch is None and launch.stream is None and not self._has_faults:
            self._end_at(launch.due_s(launch.work_from_s, launch.rate), Finished(launch.id))
        elif launch.fetch is None:
            self._work(launch, launch.work_from_s)
        else:
            self._report(Progress(launch.id, math.inf, launch.rate))
            self._queue.push(max(launch.ready_s, self._now), _READ, _Read(launch))

    def _work(self, launch: Launch, from_s: float) -> None:
        rate, fails_s, fails_at = launch.rate, None, None
        if self._has_faults:
            rate, fails_s, fails_at = self._faults.fate(launch)
        ending: _Ending = Finished(launch.id)
        if fails_s is not None or fails_at is not None:
            ending = Failed(launch.id, "a simulated fault")
        share = 1.0 if fails_at is None else fails_at
        if launch.stream:
            self._after_stream[launch.id] = ending if fails_s is None else None
            self._queue.push(max(from_s, self._now), _READ, _Read(launch, rate, share))
        elif rate != launch.rate:  # a straggler shows only once it has done some work
            self._report(Progress(launch.id, from_s, rate), after_s=from_s)
        if fails_s is not None:
            self._end_at(max(fails_s, self._now), ending)
        elif not launch.stream:
            self._end_at(launch.due_s(from_s, rate, share), ending)

    def _end_at(self, at_s: float, ending: _Ending) -> None:
        if self._wave is None or self._wave.at_s != at_s:
            self._wave = self._waves.get(at_s)
            if self._wave is None:
                self._wave = self._waves[at_s] = self._queue.push(at_s, _ENDED, [])
        endings: list[_Ending] = self._wave.item
        endings.append(ending)

    def _pop(self) -> Scheduled:
        first = self._queue.pop()
        if first.kind == _ENDED:
            del self._waves[first.at_s]
            self._wave = None
        return first

    def cancel(self, attempt: int) -> None:
        if self._live.remove(attempt):
            self._stop_reading(attempt)

    def _stop_reading(self, attempt: int) -> None:
        if self._reads is not None:
            self._reads.remove(attempt, self._now)
            self._reading.pop(attempt, None)
            self._after_stream.pop(attempt, None)

    def next_s(self) -> float:
        """Return the time of the first entry, after dropping those of cancelled attempts."""
        while True:
            first = self._queue.first()
            if first is None:
                return NEVER_S
            if first.kind == _ENDED:
                endings: list[_Ending] = first.item
                while endings:
                    if self._live.has(_attempt_of(endings[-1])):
                        return first.at_s
                    endings.pop()
            elif first.kind == _NODE or self._live.has(first.item.launch.id):
                return first.at_s
            self._pop()

    def _next_read_s(self, reads: SharedReads) -> float:
        """Return when the next read ends, and report the streams whose rates have changed."""
        done_s = reads.next_done_s()
        for attempt, at_s, rate_mb_s in reads.new_rates:
            launch = self._reading[attempt]
            if attempt in self._after_stream and launch.stream:
                rate = launch.work_s * rate_mb_s / launch.stream.size_mb
                self._report(RateChanged(attempt, at_s, rate), after_s=at_s)
        reads.new_rates.clear()
        return done_s

    def _read_done(self, launch: Launch) -> None:
        if launch.id not in self._after_stream:
            self._report(Progress(launch.id, self._now, launch.rate))
            self._work(launch, self._now)
        elif ending := self._after_stream.pop(launch.id):
            self._end_at(self._now, ending)

    def _begin_read(self, read: _Read) -> None:
        assert self._reads is not None
        self._reading[read.launch.id] = read.launch
        if read.rate is None:
            self._reads.fetch(read.launch, self._now)
        else:
            self._reads.stream(read.launch, read.rate, read.until_share, self._now)

    def _take_endings(self, endings: list[Event]) -> None:
        """Move the first entry's endings of live attempts into `endings`."""
        wave: list[_Ending] = self._pop().item
        for ending in wave:
            attempt = _attempt_of(ending)
            if self._live.remove(attempt):
                endings.append(ending)
                if self._after_stream:
                    self._stop_reading(attempt)

    def advance(self, until_s: float) -> tuple[float, list[Event]]:
        reads = self._reads
        endings: list[Event] = []
        changes: list[Event] = []
        while True:
            next_s = self.next_s()
            read_s: float = NEVER_S if reads is None else self._next_read_s(reads)
            first_s = read_s if read_s < next_s else next_s
            if first_s > until_s + SAME_INSTANT_S or first_s == NEVER_S:
                break
            if first_s > self._now:
                self._now = first_s
            first = self._queue.first()
            if reads is not None and read_s <= next_s:
                for attempt in reads.pop_done(read_s):
                    self._read_done(self._reading.pop(attempt))
            elif first is not None and first.kind == _READ:
                self._begin_read(self._pop().item)
            else:
                if not endings and not changes:
                    until_s = self._now
                if first is not None and first.kind == _ENDED:
                    self._take_endings(endings)
                else:
                    change = self._pop().item
                    self._plan_node(change.node)
                    changes.append(change)
        if not endings and not changes:
            self._now = until_s
        if not self._reports and not changes:
            return self._now, endings
        reports: list[Event] = []
        while self._reports and self._reports[0][0] < self._now:
            reports.append(heappop(self._reports)[2])
        # A task that ends as its node goes down has ended, whichever way times round.
        return self._now, reports + endings + changes
