"""Maps nodes to a running Spark's executors, and launches attempts on them."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from py4j.protocol import Py4JError
from pyspark import SparkContext

from mrsched.backends.spark import worker
from mrsched.backends.spark.causes import error_line
from mrsched.backends.spark.context import spark_context
from mrsched.backends.spark.executors import Executor, ExecutorMonitor, warm_up
from mrsched.backends.spark.limits import OWN_PROPERTIES
from mrsched.backends.spark.pinning import PinnedJobs
from mrsched.errors import InputError
from mrsched.inputs.scenario import masters

_CANCEL_AGAIN_S = 0.05
# These JVMs only relay tasks to Python. Their optimising compilers would take the tasks' cores.
_LIGHT_JVMS = {
    f"spark.{role}.defaultJavaOptions": "-XX:TieredStopAtLevel=1" for role in ("driver", "executor")
}


class Ended(NamedTuple):
    """How an attempt ended. `busy_s` is the time that its code took. A failure has a `cause`."""

    busy_s: float = 0.0
    cause: str | None = None


class SparkHost:
    """A running Spark. Node N is the Nth executor; in local mode the driver is every node."""

    def __init__(self, context: SparkContext, stack: ExitStack) -> None:
        self._context, self._jobs = context, PinnedJobs(context)
        self._monitor: ExecutorMonitor | None = None
        if masters.is_local(str(context.master)):
            self.executors = warm_up([Executor("driver", context.defaultParallelism)], self._jobs)
        else:
            self._monitor = ExecutorMonitor(context, self._jobs)
            stack.callback(self._monitor.close)
            self.executors = self._monitor.initial
        # Twice the slots: a cancelled attempt's thread may outlast the start of the next.
        self._threads = ThreadPoolExecutor(2 * sum(one.slots for one in self.executors), "attempt")
        stack.callback(self._threads.shutdown, wait=False, cancel_futures=True)
        self._launched: dict[str, Future[None]] = {}  # by group, until it ends
        self._shipped: set[Path] = set()
        self._zips = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mrsched-")))

    def executor_of(self, node: int) -> Executor | None:
        """Return the node's executor, or None while it is lost."""
        return self._monitor.by_node[node] if self._monitor else self.executors[0]

    def ship(self, modules: Sequence[Path]) -> None:
        """Let tasks import these files and packages."""
        for module in set(modules) - self._shipped:
            if other := next((one for one in self._shipped if one.stem == module.stem), None):
                raise InputError(f"{module}: Spark already has a module of this name, {other}")
            self._shipped.add(module)
            path = str(module)
            if module.is_dir():
                archive = str(self._zips / module.name)
                path = shutil.make_archive(archive, "zip", module.parent, module.name)
            self._context.addPyFile(path)

    def check_paths(self, sizes: Mapping[str, int], scratch: Path) -> None:
        """Refuse input files of these sizes, or a scratch folder, that an executor cannot use."""
        live = [one for one in self._monitor.by_node if one] if self._monitor else []
        if not live:
            return
        look = partial(worker.check_paths, sizes, str(scratch))
        try:
            causes = self._jobs.run([one.location for one in live], look)
        except Py4JError:  # an executor has just gone, which the run deals with
            return
        for one, cause in zip(live, causes, strict=True):
            if cause:
                raise InputError(
                    f"executor {one.id} {cause}; the input, and the result folder or "
                    "spark.scratch, must have the same path on every executor"
                )

    def launch(
        self,
        group: str,
        label: str,
        executors: Sequence[Executor],
        step: Callable[[], None] | None,
        until_epoch_s: float,
        report: Callable[[Ended], None],
    ) -> None:
        """Begin one Spark job, with a task for each entry of `executors`."""
        holds = [(one.fingerprint, until_epoch_s + one.clock_ahead_s) for one in executors]
        task = partial(worker.run_paced, step, holds)
        run = partial(self._jobs.run, [one.location for one in executors], task, group, label)
        self._launched[group] = self._threads.submit(lambda: report(self._ended(run)))
        self._launched[group].add_done_callback(lambda _: self._launched.pop(group))

    def _ended(self, run: Callable[[], list[float]]) -> Ended:
        try:
            return Ended(run()[0])
        except Exception as error:
            cause = error_line(error)
        if self._monitor:
            with suppress(Exception):  # then the JVM is gone, and the cause says so
                self._monitor.notice_losses()
        return Ended(cause=cause)

    def cancel(self, group: str) -> None:
        """Cancel an attempt's job, and again until it has ended: it may not have reached Spark."""
        if (launched := self._launched.get(group)) and not launched.cancel():
            self._jobs.cancel(group)
            again = threading.Timer(_CANCEL_AGAIN_S, self._cancel_again, [group])
            again.daemon = True
            again.start()

    def _cancel_again(self, group: str) -> None:
        with suppress(Exception):  # Spark may have stopped since
            self.cancel(group)


@contextmanager
def spark_host(
    master: str, conf: Mapping[str, str], keep_log: Callable[[Path], None]
) -> Iterator[SparkHost]:
    """Start Spark with the properties that pinning needs, and wait for its executors."""
    settings = {
        **(_LIGHT_JVMS if masters.on_this_machine(master) else {}),
        **conf,
        **OWN_PROPERTIES,
    }
    with spark_context(master, settings, keep_log) as context, ExitStack() as stack:
        yield SparkHost(context, stack)
