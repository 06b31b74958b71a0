"""The discrete-event backend: a heap ordered by time, kind and a counter."""

import math
from heapq import heappop, heappush

from mrsched.backends.simulator.faults import FaultSource
from mrsched.backends.simulator.links import SharedLinks
from mrsched.model.cluster import SAME_INSTANT_S
from mrsched.model.setup import Setup
from mrsched.scheduler.messages import Event, Failed, Finished, NodeDown, NodeUp
from mrsched.scheduler.state import Attempt

_ENDED, _NODE, _READ = range(3)

_Endings = list[Finished | Failed]
_Entry = _Endings | NodeDown | NodeUp | Attempt  # an attempt stands for the start of its read


class Simulator:
    """Attempts that end at the very same time share one entry, since equal tasks come in waves."""

    idle_limit_s = 60 * 86_400.0

    def __init__(self, setup: Setup) -> None:
        self._now = 0.0
        self._heap: list[tuple[float, int, int, _Entry]] = []
        self._endings: dict[float, _Endings] = {}
        self._count = 0
        self._faults = FaultSource(setup)
        self._links = SharedLinks(setup.cluster) if setup.cluster.network == "shared" else None
        for node in range(len(setup.cluster.nodes)):
            self._plan_node(node)

    def _push(self, at_s: float, kind: int, entry: _Entry) -> None:
        self._count += 1
        heappush(self._heap, (at_s, kind, self._count, entry))

    def _plan_node(self, node: int) -> None:
        if change := self._faults.next_change(node):
            self._push(change[0], _NODE, change[1])

    def launch(self, attempt: Attempt) -> None:
        if self._links is not None and attempt.read_s:
            attempt.work_from_s = math.inf
            self._push(max(attempt.ready_s, attempt.stage.job.clock.now), _READ, attempt)
        else:
            self._work(attempt)

    def _work(self, attempt: Attempt) -> None:
        ending: Finished | Failed
        fails_s = self._faults.afflict(attempt)
        if fails_s is None:
            at_s, ending = attempt.due_s(), Finished(attempt)
        else:
            at_s, ending = max(fails_s, self._now), Failed(attempt, "a simulated fault")
        if at_s in self._endings:
            self._endings[at_s].append(ending)
        else:
            endings = self._endings[at_s] = [ending]
            self._push(at_s, _ENDED, endings)

    def cancel(self, attempt: Attempt) -> None:
        if self._links is not None:
            self._links.remove(attempt, attempt.stage.job.clock.now)

    def _next_s(self) -> float:
        """The time of the first entry, after dropping those that hold only cancelled attempts."""
        heap = self._heap
        while heap:
            at_s, _, _, entry = heap[0]
            if isinstance(entry, list):
                while entry:
                    if entry[-1].attempt.live:
                        return at_s
                    entry.pop()
                del self._endings[at_s]
            elif not isinstance(entry, Attempt) or entry.live:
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
                self._now = self._now if endings or changes else until_s
                # A task that ends as its node goes down has ended, whichever way times round.
                return self._now, endings + changes if changes else endings
            if first_s > self._now:
                self._now = first_s
            if links is not None and read_s <= next_s:
                for reader in links.pop_done(read_s):
                    reader.work_from_s = self._now
                    self._work(reader)
                continue
            entry = heappop(self._heap)[3]
            if isinstance(entry, Attempt):
                assert links is not None
                links.add(entry, self._now)
                continue
            if not endings and not changes:
                until_s = self._now
            if isinstance(entry, list):
                endings += self._endings.pop(next_s)
            else:
                self._plan_node(entry.node)
                changes.append(entry)
