"""Does a sweep's simulated runs on a Spark cluster. Each batch is a Spark job of one task."""

import sys
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import Broadcast, SparkContext, SparkFiles

from mrsched.backends.spark.causes import error_line
from mrsched.backends.spark.context import spark_context
from mrsched.errors import MrschedError
from mrsched.execution.bundle import Bundle, UnpackedBundle, pack
from mrsched.execution.context import RunContext, RunResult, RunSpec, UnusableWorkerError
from mrsched.execution.digests import ON_IMPORT
from mrsched.execution.dispatch import WorkerLostError
from mrsched.results.metrics import MeasuredRun

_NEEDS = "executors need the driver's versions of Python, mrsched and any package a policy imports"
_unpacked: dict[str, UnpackedBundle] = {}  # in an executor's Python process: the latest bundle


class SparkExecutor:
    """Has a worker for each of the cluster's cores. Spark starts when there is a run to do."""

    batch_s = 3.0
    driver_runs = False

    def __init__(self, master: str, conf: Mapping[str, str]) -> None:
        self._master, self._conf = master, conf
        self._stack = ExitStack()
        self._spark: SparkContext | None = None

    def _start_spark(self, ours: Mapping[str, str]) -> SparkContext:
        print(f"Starting Spark, and waiting for an executor of {self._master}.", file=sys.stderr)
        spark = self._stack.enter_context(spark_context(self._master, self._conf))
        try:
            (theirs,) = spark.parallelize([0], 1).map(_environment_there).collect()
        except Py4JError as error:
            raise MrschedError(f"{self._master}: {error_line(error)}; {_NEEDS}") from None
        if unlike := [name for name in ours if theirs.get(name) != ours[name]]:
            causes = (
                f"{name} is {theirs.get(name)} there and {ours[name]} here" for name in unlike
            )
            raise MrschedError(f"{self._master}: {', '.join(causes)}; {_NEEDS}")
        return spark

    def begin(self, context: RunContext, specs: Sequence[RunSpec]) -> None:
        spark = self._spark = self._spark or self._start_spark(context.environment)
        scratch = context.store.scratch if context.store else None
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))
        archive = Path(folder, f"{uuid.uuid4().hex}.bundle")
        bundle = spark.broadcast(pack(context, specs, archive))
        spark.addFile(str(archive))
        self._task, self._store = partial(_run_there, archive.name, bundle), context.store

    def workers(self, left_s: float) -> int:
        return self._spark.defaultParallelism if self._spark else 0

    def start(self, worker: int) -> None:
        """Spark starts its own workers."""

    def run(self, worker: int, batch: Sequence[RunSpec]) -> list[RunResult]:
        assert self._spark is not None
        try:
            results = self._spark.parallelize(batch, 1).map(self._task).collect()
        except Py4JError as error:
            cause = error_line(error)
            raise WorkerLostError(f"Spark could not run {batch[0].policy!r}: {cause}") from None
        return list(map(self._receive, batch, results))

    def _receive(self, spec: RunSpec, result: RunResult) -> RunResult:
        if isinstance(result, UnusableWorkerError):
            raise UnusableWorkerError(f"on an executor: {result}; {_NEEDS}")
        if self._store and isinstance(result, MeasuredRun):
            return self._store.put(spec.id, result)
        return result

    def close(self) -> None:
        self._spark = None
        self._stack.close()


# The rest runs on an executor.


def _environment_there(_: object) -> dict[str, str]:
    return ON_IMPORT


def _run_there(archive: str, bundle: "Broadcast[Bundle]", spec: RunSpec) -> RunResult:
    if archive not in _unpacked:
        _unpacked.clear()
        _unpacked[archive] = UnpackedBundle(bundle.value, Path(SparkFiles.get(archive)))
    try:
        return _unpacked[archive].run(spec)
    except UnusableWorkerError as error:
        return error
