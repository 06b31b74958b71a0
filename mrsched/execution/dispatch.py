"""Shares a sweep's runs between this process, the driver, and the workers of an executor."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

from mrsched.errors import MrschedError
from mrsched.execution.context import Advance, RunContext, RunResult, RunSpec, UnusableWorkerError

_GROW_EVERY_S = 0.5


class WorkerLostError(MrschedError):
    """A worker died during a batch. The message names the batch's first policy."""


class SweepExecutor(Protocol):
    """Does batches of runs on workers, which are numbered from 0. Each has a thread of its own."""

    batch_s: float  # how much work is worth a message
    driver_runs: bool  # whether the driver does runs too

    def begin(self, context: RunContext, specs: Sequence[RunSpec]) -> None:
        """Get ready for these runs of a scenario."""

    def workers(self, left_s: float) -> int:
        """Return how many workers to use now, when about `left_s` of work is waiting."""

    def start(self, worker: int) -> None:
        """Return once the worker can take a batch, or raise UnusableWorkerError."""

    def run(self, worker: int, batch: Sequence[RunSpec]) -> list[RunResult]:
        """Return the results in order, or raise WorkerLostError or UnusableWorkerError."""

    def close(self) -> None:
        """Stop every worker at once."""


class Dispatcher:
    """Holds one queue of runs, from which the driver and the workers take the next."""

    def __init__(
        self,
        context: RunContext,
        executor: SweepExecutor,
        deliver: Callable[[RunSpec, RunResult], None],
        advance: Advance,
    ) -> None:
        self._context, self._executor = context, executor
        self._deliver, self._advance = deliver, advance
        self._queue: deque[RunSpec] = deque()
        self._done = self._workers = 0
        self._changed = threading.Condition()
        self._over, self._warned = threading.Event(), False
        self._error: BaseException | None = None

    def run(self, specs: Sequence[RunSpec]) -> None:
        """Do the runs, and deliver each result as it comes. Call it once."""
        if not specs:
            return
        self._queue.extend(specs)
        try:
            self._executor.begin(self._context, specs)
            if len(specs) > 1 or not self._executor.driver_runs:
                self._in_thread(self._add_workers)
            while spec := self._next_for_driver(len(specs)):
                self._finish(spec, self._context.run(spec, self._advance))
        except BaseException:
            self._end()
            self._executor.close()
            raise
        self._end()

    def _end(self, error: BaseException | None = None) -> None:
        with self._changed:
            self._over.set()
            self._error = self._error or error
            self._changed.notify_all()

    def _next_for_driver(self, total: int) -> RunSpec | None:
        """Wait for a run that the driver can do. Returns None once all are done."""
        with self._changed:
            while self._done < total and not self._error:
                if self._queue and self._executor.driver_runs:
                    return self._queue.popleft()
                self._changed.wait()
        if self._error:
            raise self._error
        return None

    def _finish(self, spec: RunSpec, result: RunResult) -> None:
        with self._changed:
            if not self._over.is_set():
                self._deliver(spec, result)
                self._done += 1
                self._changed.notify_all()

    def _in_thread(self, work: Callable[..., None], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except BaseException as error:
                if not (isinstance(error, UnusableWorkerError) and self._executor.driver_runs):
                    self._end(error)
                elif not self._over.is_set() and not self._warned:
                    self._warned = True
                    print(f"warning: going on with fewer processes: {error}", file=sys.stderr)

        threading.Thread(target=guarded, daemon=True).start()

    def _add_workers(self) -> None:
        began_s = now_s = time.monotonic()
        while not self._over.is_set():
            waiting = len(self._queue)
            wanted = self._executor.workers(waiting * (now_s - began_s) / max(1, self._done))
            for worker in range(self._workers, min(wanted, self._workers + waiting)):
                self._workers += 1
                self._in_thread(self._feed, worker)
            self._over.wait(_GROW_EVERY_S)
            now_s = time.monotonic()

    def _feed(self, worker: int) -> None:
        """Give a worker batches that grow until each takes about `batch_s`."""
        size = 1
        while not self._over.is_set():
            self._executor.start(worker)
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._over.is_set())
                if self._over.is_set():
                    return
                size = max(1, min(size, len(self._queue) // (2 * self._workers)))
                batch = deque(self._queue.popleft() for _ in range(size))
            began_s = time.monotonic()
            try:
                self._run_batch(worker, batch)
            finally:
                with self._changed:
                    self._queue.extendleft(reversed(batch))
                    self._changed.notify_all()
            size = int(size * min(4, self._executor.batch_s / (time.monotonic() - began_s)))

    def _run_batch(self, worker: int, batch: deque[RunSpec]) -> None:
        """Empty the batch. If the worker dies, try the runs singly, so only the cause fails."""
        size = len(batch)
        while batch and not self._over.is_set():
            self._executor.start(worker)
            try:
                results = self._executor.run(worker, list(batch)[:size])
            except WorkerLostError as error:
                results, size = [MrschedError(str(error))] if size == 1 else [], 1
            for result in results:
                self._finish(batch.popleft(), result)
                self._advance(1)
