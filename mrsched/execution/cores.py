"""Helper processes on this machine.

They are started as new interpreters, so the user's script is never imported again, and they end
when their connection does, so even SIGKILL leaves none behind.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from mrsched.errors import MrschedError
from mrsched.execution.run import Bench, MismatchError, Outcome, Ticket

_START_S = 1.5  # about what a process takes to import its libraries
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class _Process:
    """Started on first use, and again after a crash."""

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._starting, self._killing = threading.Lock(), threading.Lock()
        self._closed = False

    def prepare(self) -> None:
        with self._starting:
            if self._child:
                return
            try:
                with self._killing:
                    if self._closed:
                        raise MismatchError("the sweep is over")
                    self._child = _, connection = _start()
                connection.recv()
            except (EOFError, OSError):
                self._kill()
                raise MismatchError("a helper process could not start") from None

    def run(self, brief: bytes, tickets: Sequence[Ticket]) -> Iterator[Outcome]:
        if not (child := self._child):
            return
        for place in range(len(tickets)):
            try:
                if place == 0:
                    child[1].send((brief, tickets))
                answer = child[1].recv()
            except (EOFError, OSError):
                self._kill()
                yield MrschedError(_death(tickets[place], child[0].wait()))
                return
            if isinstance(answer, (MismatchError, OSError)):
                raise answer
            yield answer

    def _kill(self) -> None:
        with self._killing:
            if self._child:
                with suppress(OSError):
                    os.killpg(self._child[0].pid, signal.SIGKILL)
                self._child[0].wait()
            self._child = None

    def close(self) -> None:
        self._closed = True
        self._kill()


def _start() -> tuple["subprocess.Popen[bytes]", Connection]:
    ours, theirs = Pipe()
    paths = os.pathsep.join(str(path) or "." for path in sys.path)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mrsched.execution.worker", str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": paths},
            start_new_session=True,  # Ctrl-C is for the parent alone
        )
    return process, ours


def _death(ticket: Ticket, status: int) -> str:
    how = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
    hint = "; if memory ran out, try fewer --workers" if status == -signal.SIGKILL else ""
    return f"the process that ran {ticket.policy!r} {how}{hint}"


class _Briefed:
    def __init__(self, process: _Process, brief: bytes) -> None:
        self._process, self._brief = process, brief

    def prepare(self) -> None:
        self._process.prepare()

    def run(self, tickets: Sequence[Ticket]) -> Iterator[Outcome]:
        return self._process.run(self._brief, tickets)


class Cores:
    """This process and up to `workers - 1` others, which start only if the work will repay it."""

    batch_s = 0.25
    works_here = True

    def __init__(self, workers: int | None) -> None:
        self._workers = workers if os.name == "posix" else 1
        self._processes: list[_Process] = []
        self._lock = threading.Lock()
        self._bench: Bench | None = None
        self._recruited = 0

    def begin(self, bench: Bench, tickets: Sequence[Ticket]) -> None:
        with self._lock:
            self._bench, self._recruited = bench, 0

    def recruit(self, waiting: int, left_s: float) -> Iterator[_Briefed]:
        if not (worthwhile := max(len(self._processes), int(left_s / _START_S))):
            return
        if self._workers is None:
            from loky import cpu_count  # it knows a container's quota

            self._workers = cpu_count()
        with self._lock:
            first, last = self._recruited, min(self._workers - 1, worthwhile)
            last = min(last, first + waiting)
            if last <= first or self._bench is None:
                return
            try:
                brief = pickle.dumps(self._bench.brief())
            except (pickle.PicklingError, TypeError, AttributeError) as error:
                raise MismatchError(str(error)) from None
            self._processes += [_Process() for _ in range(len(self._processes), last)]
            self._recruited = last
            found = [_Briefed(process, brief) for process in self._processes[first:last]]
        yield from found

    def close(self) -> None:
        with self._lock:
            for process in self._processes:
                process.close()
            self._processes, self._bench = [], None
