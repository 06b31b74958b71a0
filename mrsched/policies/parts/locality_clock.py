"""Measures how long each job has waited for locality."""

from collections.abc import Callable, Iterator
from typing import Any

from mrsched.model.cluster import NEVER_S, SAME_INSTANT_S
from mrsched.policies.parts.offer_board import OfferBoard, board_of
from mrsched.scheduler.actions import Wake
from mrsched.scheduler.handles import Job
from mrsched.scheduler.job_dict import drop_with_job
from mrsched.scheduler.policy import Order
from mrsched.scheduler.view import View

NextStep = Callable[[Job, float], float]


def _rounded_up(waited_s: float, now: float) -> float:
    """Add a little, so that a job woken at its deadline has reached it."""
    return waited_s + SAME_INSTANT_S * (1 + now * 1e-6)


class _Wait:
    earlier_s: float  # waited before `since_s`
    since_s: float
    is_running: bool
    declined: list[int]  # nodes, the latest last
    _is_declined: bytearray  # by node

    def __init__(self, nodes: int) -> None:
        self.earlier_s, self.since_s, self.is_running = 0.0, 0.0, False
        self.declined, self._is_declined = [], bytearray(nodes)

    def waited_s(self, now: float) -> float:
        return _rounded_up(self.earlier_s + (now - self.since_s if self.is_running else 0.0), now)

    def decline(self, node: Any) -> None:
        number: int = node
        if not self._is_declined[number]:
            self._is_declined[number] = True
            self.declined.append(node)

    def has_free_node(self, board: OfferBoard) -> bool:
        """Return whether a node that it declined is free. Some that are not are forgotten."""
        while self.declined and not board.is_free(self.declined[-1]):
            self._is_declined[self.declined.pop()] = False
        return len(self.declined) > 0

    def stop(self, now: float) -> None:
        self.earlier_s, self.is_running = self.earlier_s + now - self.since_s, False
        self.declined, self._is_declined = [], bytearray(len(self._is_declined))


class LocalityClock:
    """Times each job's wait. A clock runs for as long as a device that the job declined is free."""

    __dict__: dict[str, Any]
    __weakref__: Any
    _waits: dict[Job, _Wait]
    _running: dict[Job, _Wait]
    _wake_s: float  # the latest that it has set

    def __init__(self) -> None:
        self._waits, self._running, self._wake_s = {}, {}, NEVER_S

    def waited_s(self, job: Job, now: float) -> float:
        """Return how long the job has waited since its last reset."""
        wait: _Wait | None = self._waits.get(job) if self._waits else None
        return _rounded_up(0.0, now) if wait is None else wait.waited_s(now)

    def has_waits(self) -> bool:
        """Return False if no job has a wait to reset."""
        return len(self._waits) > 0

    def is_running(self, job: Job) -> bool:
        """Return whether the job's clock runs."""
        return job in self._running

    def reset(self, job: Job, now: float) -> None:
        """Set the job's wait back to zero, as when it launches a task."""
        wait: _Wait | None = self._waits.get(job) if self._waits else None
        if wait is not None:
            wait.earlier_s, wait.since_s = 0.0, now
            if not wait.is_running:
                del self._waits[job]

    def update(self, view: View, order: Order, next_step_s: NextStep) -> Iterator[Wake]:
        """Start and stop the clocks, and yield a Wake for the next wait that runs out.

        Call it last in each instant. `next_step_s(job, waited_s)` returns the wait at which the job
        may next accept an offer that it now declines.
        """
        yield from self.wakes(view, order, next_step_s)

    def wakes(self, view: View, order: Order, next_step_s: NextStep) -> tuple[Wake, ...]:
        """Do as `update` does, but at once."""
        board = board_of(view)
        now = board.now()
        if self._running:
            _stop_clocks(self, board, now)
        if board.has_waiting_jobs() and board.has_offers():
            _note_declines(self, board, order, now)
        wake_s: float = NEVER_S
        wait: _Wait
        for job, wait in self._running.items():
            step_s: float = next_step_s(job, wait.waited_s(now))
            due_s = wait.since_s + step_s - wait.earlier_s
            if now < due_s < wake_s:
                wake_s = due_s
        if wake_s < NEVER_S and wake_s != self._wake_s:
            self._wake_s = wake_s
            return (Wake(wake_s),)
        return ()


def _stop_clocks(clock: LocalityClock, board: OfferBoard, now: float) -> None:
    has_stopped: bool = False
    wait: _Wait
    for job, wait in clock._running.items():
        for node in board.skipped_nodes():
            wait.decline(node)
        if not wait.has_free_node(board) or not board.is_waiting(job):
            wait.stop(now)
            has_stopped = True
    if has_stopped:
        clock._running = {key: one for key, one in clock._running.items() if one.is_running}


def _note_declines(clock: LocalityClock, board: OfferBoard, order: Order, now: float) -> None:
    """Start the clock of each job that could still use an offer, and so has declined it."""
    for job in board.ranked(order):
        wait: _Wait | None = clock._running.get(job)
        if wait is not None and not board.has_heartbeats:
            continue
        for node in board.offers():
            if board.can_use(job, node):
                if wait is None:
                    wait = _start_clock(clock, board, job, now)
                wait.decline(node)
                break
            if board.holds_back(order, job, node):
                return


def _start_clock(clock: LocalityClock, board: OfferBoard, job: Job, now: float) -> _Wait:
    wait: _Wait | None = clock._waits.get(job)
    if wait is None:
        wait = clock._waits[job] = _Wait(board.nodes)
        drop_with_job(clock._waits, job)
    clock._running[job] = wait
    wait.since_s, wait.is_running = now, True
    return wait
