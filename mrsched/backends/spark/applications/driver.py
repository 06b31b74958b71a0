"""Makes every SparkContext of this process use mrsched's scheduler. It runs beside the application.

Call `use_its_pyspark` before importing it.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway

from mrsched.backends.environment import environment_variables
from mrsched.backends.spark.applications.process import DriverSettings
from mrsched.backends.spark.context import (
    check_master,
    choose_python,
    end_jvm,
    event_logging,
    spark_variables,
)
from mrsched.backends.spark.executors import wait_for_executors
from mrsched.errors import InputError, MrschedError
from mrsched.inputs.scenario import masters

_MARK = "\nmrsched"  # see Scheduler.scala
# PySpark takes its JVM for a shell, which would show the progress bar.
_LAUNCH = {"spark.ui.showConsoleProgress": "false"}
# With these, Spark would start copies of its own, or refuse an executor that the policy chose.
_OVERRULING = (
    "spark.speculation",
    "spark.excludeOnFailure.enabled",
    "spark.excludeOnFailure.application.enabled",
    "spark.excludeOnFailure.taskAndStage.enabled",
)


@contextmanager
def scheduled_driver(settings: DriverSettings) -> Iterator[None]:
    """Step in where PySpark starts its JVM and a context. Stop both at the end of the block."""
    if SparkContext._gateway is not None:
        raise MrschedError("this process has already started Spark; do so only through mrsched")
    kind: Any = SparkContext
    initialize, do_init = kind._initialize_context, kind._do_init

    def initialize_ours(context: SparkContext, conf: Any) -> Any:
        conf = conf.clone()
        context.master = _prepare(conf, settings)
        return initialize(context, conf)

    def do_init_and_wait(context: SparkContext, *arguments: Any, **named: Any) -> None:
        do_init(context, *arguments, **named)
        choose_python(context)
        # The policy should know the cluster, and blocks need nodes, from the first job on.
        is_dynamic = _is_on(context._conf._jconf, "spark.dynamicAllocation.enabled")
        if not is_dynamic and not masters.is_local(str(context.master)):
            wait_for_executors(context)

    with ExitStack() as stack:
        for owner, name, ours in (
            (sys.modules[kind.__module__], "launch_gateway", partial(_launch, settings, stack)),
            (kind, "_initialize_context", initialize_ours),
            (kind, "_do_init", do_init_and_wait),
        ):
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, ours)
        yield


def _launch(settings: DriverSettings, stack: ExitStack, asked: SparkConf | None) -> Any:
    """Start the JVM. The script's own properties count, such as its jars and its memory."""
    given = _LAUNCH | settings.conf | dict(asked.getAll() if asked else ())
    given |= {"spark.master": settings.master} if settings.master else {}
    stack.enter_context(environment_variables(spark_variables(given, Path(settings.folder))))
    gateway = launch_gateway(SparkConf(loadDefaults=False).setAll(list(given.items())))
    stack.callback(end_jvm, gateway)
    stack.callback(_stop_context)
    java = gateway.jvm.java
    loader = java.lang.Thread.currentThread().getContextClassLoader()
    loader.addURL(java.io.File(settings.classes).toURI().toURL())
    return gateway


def _stop_context() -> None:
    with suppress(Exception):  # the JVM may be gone
        if context := SparkContext._active_spark_context:
            context.stop()


def _is_on(conf: Any, key: str) -> bool:
    return str(conf.get(key, "")).strip().lower() == "true"


def _prepare(conf: Any, settings: DriverSettings) -> str:
    """Change the JVM's SparkConf so that it finds our scheduler, and return the master."""
    asked = conf.get("spark.master")
    master, notes = settings.master or asked, []
    if cause := masters.steering_error(master):
        raise InputError(cause)
    check_master(master, {"spark.driver.host": ""} if conf.contains("spark.driver.host") else {})
    if master != asked:
        notes.append(f"the application asks for the master {asked}, but ran on {master}")
    for key, value in _defaults(master).items():
        conf.setIfMissing(key, value)
    if _is_on(conf, "spark.eventLog.enabled"):
        notes.append(f"the event log is in {conf.get('spark.eventLog.dir', 'its usual folder')}")
    else:
        for key, value in event_logging(Path(settings.folder) / "events").items():
            conf.set(key, value)
    for key in _OVERRULING if settings.steers else ():
        if _is_on(conf, key):
            conf.set(key, "false")
            notes.append(f"{key} is off under a policy, so that the policy makes every choice")
    master = "local[1]" if master == "local" else master
    conf.set("spark.master", master + _MARK).set("spark.mrsched.secret", settings.address)
    conf.set("spark.mrsched.notes", "\n".join(notes))
    return master


def _defaults(master: str) -> dict[str, str]:
    defaults = {"spark.ui.enabled": "false"}
    if cluster := masters.local_cluster(master):
        defaults["spark.executor.memory"] = f"{cluster.memory_mib}m"
    if masters.on_this_machine(master):
        defaults["spark.driver.host"] = masters.LOOPBACK
    return defaults
