"""The discrete-event backend: a heap ordered by time, kind and a counter."""

import math
from heapq import heappop, heappush
from itertools import count

from mrsched.backends.simulator.faults import FaultSource
from mrsched.backends.simulator.links import SharedLinks
from mrsched.model.cluster import SAME_INSTANT_S
from mrsched.model.setup import Setup
from mrsched.scheduler.messages import Event, Failed, Finished, Launch, NodeDown, NodeUp, Progress

_ENDED, _NODE, _READ = range(3)
_Endings = list[Finished | Failed]  # of one time, since equal tasks come in waves
_Entry = _Endings | NodeDown | NodeUp | Launch  # a launch stands for the start of its read


class Simulator:
    """Runs the attempts of one run in simulated time."""

    idle_limit_s = 60 * 86_400.0

    def __init__(self, setup: Setup) -> None:
        self._now = 0.0
        self._heap: list[tuple[float, int, int, _Entry]] = []
        self._endings: dict[float, _Endings] = {}
        self._reports: list[tuple[float, int, Progress]] = []  # a heap; each is told after its time
        self._counter = count()
        self._live: dict[int, Launch] = {}
        self._faults = FaultSource(setup)
        self._has_random_faults = setup.faults.task_failure_rate or setup.faults.straggler_rate
        self._links = SharedLinks(setup.cluster) if setup.cluster.network == "shared" else None
        for node in range(len(setup.cluster.nodes)):
            self._plan_node(node)

    def _push(self, at_s: float, kind: int, entry: _Entry) -> None:
        heappush(self._heap, (at_s, kind, next(self._counter), entry))

    def _report(self, progress: Progress, after_s: float = -math.inf) -> None:
        heappush(self._reports, (after_s, next(self._counter), progress))

    def _plan_node(self, node: int) -> None:
        if change := self._faults.next_change(node):
            self._push(change[0], _NODE, change[1])

    def launch(self, launch: Launch) -> None:
        self._live[launch.id] = launch
        if launch.fetch is None:
            self._work(launch, launch.work_from_s)
        else:
            self._report(Progress(launch.id, math.inf, launch.rate))
            self._push(max(launch.ready_s, self._now), _READ, launch)

    def _work(self, launch: Launch, from_s: float) -> None:
        ending: Finished | Failed
        rate, fails_s = launch.rate, None
        if self._has_random_faults or launch.stage.failures:
            rate, fails_s = self._faults.fate(launch, from_s)
        if rate != launch.rate:  # a straggler shows only once it has done some work
            self._report(Progress(launch.id, from_s, rate), after_s=from_s)
        if fails_s is None:
            at_s, ending = launch.due_s(from_s, rate), Finished(launch.id)
        else:
            at_s, ending = max(fails_s, self._now), Failed(launch.id, "a simulated fault")
        if at_s in self._endings:
            self._endings[at_s].append(ending)
        else:
            endings = self._endings[at_s] = [ending]
            self._push(at_s, _ENDED, endings)

    def cancel(self, attempt: int) -> None:
        if self._live.pop(attempt, None) and self._links is not None:
            self._links.remove(attempt, self._now)

    def _next_s(self) -> float:
        """Return the time of the first entry, after dropping those of cancelled attempts."""
        heap, live = self._heap, self._live
        while heap:
            at_s, _, _, entry = heap[0]
            if isinstance(entry, list):
                while entry:
                    if entry[-1].attempt in live:
                        return at_s
                    entry.pop()
                del self._endings[at_s]
            elif not isinstance(entry, Launch) or entry.id in live:
                return at_s
            heappop(heap)
        return math.inf

    def advance(self, until_s: float) -> tuple[float, list[Event]]:
        links = self._links
        endings: list[Event] = []
        changes: list[Event] = []
        while True:
            next_s = self._next_s()
            read_s = math.inf if links is None else links.next_done_s()
            first_s = read_s if read_s < next_s else next_s
            if first_s > until_s + SAME_INSTANT_S or first_s == math.inf:
                break
            if first_s > self._now:
                self._now = first_s
            if links is not None and read_s <= next_s:
                for launch in map(self._live.__getitem__, links.pop_done(read_s)):
                    self._report(Progress(launch.id, self._now, launch.rate))
                    self._work(launch, self._now)
                continue
            entry = heappop(self._heap)[3]
            if isinstance(entry, Launch):
                assert links is not None
                links.add(entry, self._now)
                continue
            if not endings and not changes:
                until_s = self._now
            if isinstance(entry, list):
                for ending in self._endings.pop(next_s):
                    if self._live.pop(ending.attempt, None):
                        endings.append(ending)
            else:
                self._plan_node(entry.node)
                changes.append(entry)
        if not endings and not changes:
            self._now = until_s
        reports: list[Event] = []
        while self._reports and self._reports[0][0] < self._now:
            reports.append(heappop(self._reports)[2])
        # A task that ends as its node goes down has ended, whichever way times round.
        return self._now, reports + endings + changes
