"""Sharing runs between this process and its helpers: other processes, or Spark's executors."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from mrsched.execution.run import Bench, MismatchError, Outcome, Ticket

_RECRUIT_EVERY_S = 0.5


class Helper(Protocol):
    def prepare(self) -> None:
        """Returns when it could begin a run."""

    def run(self, tickets: Sequence[Ticket]) -> Iterator[Outcome]:
        """The outcomes in order. Tickets that it does not get to are handed out again."""


class Crew(Protocol):
    batch_s: float  # how much work is worth a message
    works_here: bool  # whether this process does runs too

    def begin(self, bench: Bench, tickets: Sequence[Ticket]) -> None: ...

    def recruit(self, waiting: int, left_s: float) -> Iterator[Helper]:
        """Further helpers, given the runs that wait and a guess of their length."""

    def close(self) -> None: ...


class Dispatch:
    """One queue of tickets. Each helper is fed from it by a thread."""

    def __init__(
        self,
        bench: Bench,
        tickets: Sequence[Ticket],
        crew: Crew,
        deliver: Callable[[Ticket, Outcome], None],
        advance: Callable[[float], None],
    ) -> None:
        self._bench, self._crew, self._deliver, self._advance = bench, crew, deliver, advance
        self._queue = deque(tickets)
        self._total = self._unsettled = len(tickets)
        self._helpers, self._warned = 0, False
        self._changed = threading.Condition()
        self._over = threading.Event()
        self._fault: BaseException | None = None

    def run(self) -> None:
        if not self._queue:
            return
        try:
            self._crew.begin(self._bench, self._queue)
            if self._total > 1 or not self._crew.works_here:
                self._in_thread(self._recruit)
            while ticket := self._next_here():
                self._settle(ticket, self._bench.outcome(ticket, self._advance))
        except BaseException:
            self._end()
            self._crew.close()
            raise
        self._end()

    def _end(self, fault: BaseException | None = None) -> None:
        with self._changed:
            self._over.set()
            self._fault = self._fault or fault
            self._changed.notify_all()

    def _next_here(self) -> Ticket | None:
        with self._changed:
            while self._unsettled and not self._fault:
                if self._queue and self._crew.works_here:
                    return self._queue.popleft()
                self._changed.wait()
        if self._fault:
            raise self._fault
        return None

    def _settle(self, ticket: Ticket, outcome: Outcome) -> None:
        with self._changed:
            if not self._over.is_set():
                self._deliver(ticket, outcome)
                self._unsettled -= 1
                self._changed.notify_all()

    def _in_thread(self, work: Callable[..., None], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except MismatchError as fault:
                self._do_without(fault)
            except BaseException as fault:
                self._end(fault)

        threading.Thread(target=guarded, daemon=True).start()

    def _do_without(self, fault: MismatchError) -> None:
        """This process has the right code, so it goes on without the helper if it can."""
        if not self._crew.works_here:
            self._end(fault)
        elif not self._over.is_set() and not self._warned:
            self._warned = True
            print(f"warning: going on with fewer processes: {fault}", file=sys.stderr)

    def _recruit(self) -> None:
        began_s = now_s = time.monotonic()
        while not self._over.is_set():
            each_s = (now_s - began_s) / max(1, self._total - self._unsettled)
            waiting = len(self._queue)
            for helper in self._crew.recruit(waiting, waiting * each_s):
                self._helpers += 1
                self._in_thread(self._feed, helper)
            self._over.wait(_RECRUIT_EVERY_S)
            now_s = time.monotonic()

    def _feed(self, helper: Helper) -> None:
        size = 1
        while True:
            helper.prepare()
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._over.is_set())
                if self._over.is_set():
                    return
                size = max(1, min(size, len(self._queue) // (2 * self._helpers)))
                batch = deque(self._queue.popleft() for _ in range(size))
            began_s = time.monotonic()
            try:
                for outcome in helper.run(list(batch)):
                    self._settle(batch.popleft(), outcome)
                    self._advance(1)
            finally:
                with self._changed:
                    self._queue.extendleft(reversed(batch))
                    self._changed.notify_all()
            size = int(size * min(4, self._crew.batch_s / (time.monotonic() - began_s)))
