"""Spark's executors as helpers: each batch of simulated runs is a Spark job of one task."""

import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import Broadcast, SparkContext, SparkFiles

from mrsched.backends.spark.context import cause, spark_context
from mrsched.errors import MrschedError
from mrsched.execution.bundle import Parcel, Unpacked, pack
from mrsched.execution.digests import ON_IMPORT
from mrsched.execution.run import Bench, MismatchError, Outcome, Ticket
from mrsched.results.metrics import Measured
from mrsched.results.store import Store

_NEEDS = "executors need the driver's versions of Python, mrsched and any package a policy imports"
_unpacked: dict[str, Unpacked] = {}  # in an executor's Python process: the latest parcel


def _environment_there(_: object) -> dict[str, str]:
    return ON_IMPORT


def _run_there(archive: str, parcel: "Broadcast[Parcel]", ticket: Ticket) -> Outcome:
    if archive not in _unpacked:
        _unpacked.clear()
        _unpacked[archive] = Unpacked(parcel.value, Path(SparkFiles.get(archive)))
    try:
        return _unpacked[archive].outcome(ticket)
    except MismatchError as error:
        return error


class _Slot:
    def __init__(self, spark: SparkContext, work: Any, store: Store | None) -> None:
        self._spark, self._work, self._store = spark, work, store

    def prepare(self) -> None:
        pass

    def run(self, tickets: Sequence[Ticket]) -> Iterator[Outcome]:
        try:
            outcomes = self._spark.parallelize(tickets, 1).map(self._work).collect()
        except Py4JError as error:
            if len(tickets) == 1:
                yield MrschedError(f"Spark could not run {tickets[0].policy!r}: {cause(error)}")
            else:  # find the one at fault
                yield from (outcome for ticket in tickets for outcome in self.run([ticket]))
            return
        for ticket, outcome in zip(tickets, outcomes, strict=True):
            if isinstance(outcome, MismatchError):
                raise MismatchError(f"on an executor: {outcome}; {_NEEDS}")
            if self._store and isinstance(outcome, Measured):
                outcome = self._store.put(ticket.run, outcome)
            yield outcome


class Executors:
    """Spark starts when there is first a run to do."""

    batch_s = 3.0
    works_here = False

    def __init__(self, master: str, conf: Mapping[str, str]) -> None:
        self._master, self._conf = master, conf
        self._stack = ExitStack()
        self._spark: SparkContext | None = None
        self._slot: _Slot | None = None
        self._recruited = 0

    def _start(self, ours: Mapping[str, str]) -> SparkContext:
        print(f"Starting Spark, and waiting for an executor of {self._master}.", file=sys.stderr)
        spark = self._stack.enter_context(spark_context(self._master, self._conf))
        try:
            (theirs,) = spark.parallelize([0], 1).map(_environment_there).collect()
        except Py4JError as error:
            raise MrschedError(f"{self._master}: {cause(error)}; {_NEEDS}") from None
        if unlike := [name for name in ours if theirs.get(name) != ours[name]]:
            causes = (
                f"{name} is {theirs.get(name)} there and {ours[name]} here" for name in unlike
            )
            raise MrschedError(f"{self._master}: {', '.join(causes)}; {_NEEDS}")
        return spark

    def begin(self, bench: Bench, tickets: Sequence[Ticket]) -> None:
        spark = self._spark = self._spark or self._start(bench.environment)
        scratch = bench.store.scratch if bench.store else None
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))
        archive = Path(folder, f"{uuid.uuid4().hex}.parcel")
        parcel = spark.broadcast(pack(bench, tickets, archive))
        spark.addFile(str(archive))
        self._slot = _Slot(spark, partial(_run_there, archive.name, parcel), bench.store)
        self._recruited = 0

    def recruit(self, waiting: int, left_s: float) -> Iterator[_Slot]:
        """One for each of the cluster's cores, as executors join."""
        if self._spark and self._slot:
            more = max(0, min(waiting, self._spark.defaultParallelism - self._recruited))
            self._recruited += more
            yield from [self._slot] * more

    def close(self) -> None:
        self._spark = self._slot = None
        self._stack.close()
