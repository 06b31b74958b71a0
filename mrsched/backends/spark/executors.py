"""Finds a cluster's executors, and follows their loss and replacement."""

import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from pyspark import SparkContext

from mrsched.backends.spark import worker
from mrsched.backends.spark.causes import error_line
from mrsched.backends.spark.pinning import PinnedJobs
from mrsched.errors import MrschedError
from mrsched.inputs.scenario import masters

LOOK_EVERY_S = 0.25
_FIRST_WAIT_S = 300.0
_LEAST_SETTLING_S = 3.0
_WARM_UP_JOBS = 10


@dataclass(frozen=True)
class Executor:
    """One of Spark's executors."""

    id: str
    slots: int
    location: str = ""  # what a task is pinned to
    fingerprint: str = ""  # by which a task can tell that it runs here
    clock_ahead_s: float = 0.0  # of the driver's


def warm_up(executors: Sequence[Executor], jobs: PinnedJobs) -> list[Executor]:
    """Start every slot's Python worker and warm the JVMs, before any clock runs."""
    every_slot = [one.location for one in executors for _ in range(one.slots)]
    for hold_s in (0.0, 0.5 + len(every_slot) / 20):
        jobs.run(every_slot, partial(worker.warm_up, hold_s))
    for _ in range(_WARM_UP_JOBS):
        jobs.run([one.location for one in executors], partial(worker.warm_up, 0.0))
    found = []
    for one in executors:
        sent_s = time.time()
        ((fingerprint, its_s),) = jobs.run([one.location], partial(worker.warm_up, 0.0))
        # Its clock counts as ours unless it read a time outside the round trip.
        ahead_s = min(max(0.0, its_s - time.time()), its_s - sent_s)
        found.append(replace(one, fingerprint=fingerprint, clock_ahead_s=ahead_s))
    if len({one.fingerprint for one in found}) < len(found):
        raise MrschedError("Spark did not run each task on the executor that it was pinned to")
    return found


def _live_ids(context: SparkContext) -> set[str]:
    ids = context._jsc.sc().schedulerBackend().getExecutorIds()
    return set(ids.mkString("\n").splitlines())


def _listed(context: SparkContext) -> list[Executor]:
    live, summaries = _live_ids(context), context._jsc.sc().statusStore().executorList(True)
    found = []
    for one in map(summaries.apply, range(summaries.size())):
        if one.id() in live and one.maxTasks():
            host = one.hostPort().rpartition(":")[0]
            found.append(Executor(one.id(), one.maxTasks(), f"executor_{host}_{one.id()}"))
    return sorted(found, key=lambda one: (len(one.id), one.id))


def _expected(context: SparkContext) -> int | None:
    conf = context.getConf()
    if stated := conf.get("spark.executor.instances"):
        return int(stated)
    cluster = masters.local_cluster(str(context.master))
    if cluster and not (conf.get("spark.cores.max") or conf.get("spark.executor.cores")):
        return cluster.workers
    return None


def wait_for_executors(context: SparkContext) -> list[Executor]:
    """Wait for the stated number, or else for as long again as the first one took."""
    expected, began_s = _expected(context), time.monotonic()
    found: list[Executor] = []
    settling_s = settled_s = math.inf
    while (now_s := time.monotonic()) < settled_s:
        if context._jsc.sc().isStopped():
            raise MrschedError(
                f"{context.master}: the master dropped the application; its log says "
                "why. The cluster must run the same version of Spark as PySpark here, "
                f"{context.version}"
            )
        before, found = found, _listed(context)
        if expected and len(found) >= expected:
            break
        if found and not expected and found != before:
            settling_s = min(settling_s, max(_LEAST_SETTLING_S, now_s - began_s))
            settled_s = now_s + settling_s
        if now_s - began_s > _FIRST_WAIT_S and (expected or not found):
            raise MrschedError(
                f"{context.master}: {len(found)} of {expected or 'its'} executors came "
                f"in {_FIRST_WAIT_S:g} s; check that workers have the cores and the "
                "spark.executor.memory free, and can reach spark.driver.host"
            )
        time.sleep(LOOK_EVERY_S)
    return found


class ExecutorMonitor:
    """Waits for the executors, and then watches them from a thread.

    `by_node` has an entry for each of the `initial` executors, which is None while it is lost. A
    new executor takes the first empty node that it has the slots for.
    """

    def __init__(self, context: SparkContext, jobs: PinnedJobs) -> None:
        self._context, self._jobs = context, jobs
        self._lock, self._closing = threading.Lock(), threading.Event()
        found = wait_for_executors(context)
        try:
            self.initial = warm_up(found, jobs)
        except MrschedError:
            raise
        except Exception as error:
            raise MrschedError(
                f"the executors cannot run Python tasks: {error_line(error)}; "
                "--conf spark.pyspark.python=PATH names their Python"
            ) from error
        self.by_node: list[Executor | None] = list(self.initial)
        self._watcher = threading.Thread(target=self._watch, name="executors", daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closing.set()
        self._watcher.join(timeout=2)  # it may be warming a newcomer, which stopping Spark ends

    def notice_losses(self) -> set[str]:
        """Empty the nodes of lost executors, and return the ids of the live ones."""
        with self._lock:
            live = _live_ids(self._context)
            for node, one in enumerate(self.by_node):
                if one and one.id not in live:
                    self.by_node[node] = None
            return live

    def _watch(self) -> None:
        while not self._closing.wait(LOOK_EVERY_S):
            with suppress(Exception):  # a newcomer may die too; a dead JVM shows in the attempts
                live = self.notice_losses()
                if None in self.by_node and len(live) > sum(map(bool, self.by_node)):
                    self._replace()

    def _replace(self) -> None:
        for new in _listed(self._context):
            if any(one and one.id == new.id for one in self.by_node):
                continue
            for node, first in enumerate(self.initial):
                if self.by_node[node] is None and new.slots >= first.slots:
                    (ready,) = warm_up([new], self._jobs)
                    with self._lock:
                        self.by_node[node] = ready
                    break
