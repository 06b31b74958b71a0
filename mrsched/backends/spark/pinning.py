"""Runs Spark jobs whose tasks are pinned to chosen executors."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from pyspark import RDD, SparkContext, cloudpickle
from pyspark.serializers import CPickleSerializer

from mrsched.backends.spark import worker

_Result = TypeVar("_Result")

_WARM_UP_GROUP = "warm-up"  # the job group of all that is not an attempt


class PinnedJobs:
    """Runs pinned jobs. A location is `executor_HOST_ID`, as in Spark, or empty for anywhere."""

    def __init__(self, context: SparkContext) -> None:
        self._context = context
        self._rdd = lru_cache(maxsize=4096)(self._make_rdd)
        cloudpickle.register_pickle_by_value(worker)

    def _make_rdd(self, locations: tuple[str, ...]) -> RDD[Any]:
        # PySpark has no way to state preferred locations, but the JVM's makeRDD has.
        jvm: Any = self._context._jvm
        to_scala, tag = jvm.PythonUtils.toSeq, jvm.scala.reflect.ClassTag.apply
        item = bytearray(pickle.dumps(None))
        parts = [jvm.scala.Tuple2(item, to_scala([at] if at else [])) for at in locations]
        bytes_tag = tag(jvm.java.lang.Class.forName("[B"))
        made = self._context._jsc.sc().makeRDD(to_scala(parts), bytes_tag)
        return RDD(made.toJavaRDD(), self._context, CPickleSerializer())

    def run(
        self,
        locations: Sequence[str],
        task: Callable[[int, Iterable[object]], list[_Result]],
        group: str = _WARM_UP_GROUP,
        label: str = _WARM_UP_GROUP,
    ) -> list[_Result]:
        """Run a task at each location, and wait for them. Each is told its place in the list."""
        self._context.setJobGroup(group, label, interruptOnCancel=True)
        return self._rdd(tuple(locations)).mapPartitionsWithIndex(task).collect()

    def cancel(self, group: str) -> None:
        """Cancel the group's jobs, if Spark has them by now."""
        self._context.cancelJobGroup(group)
