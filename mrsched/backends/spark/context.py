"""Starts and stops a SparkContext and its JVM."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway

from mrsched.backends.environment import environment_variables
from mrsched.backends.spark.causes import error_line
from mrsched.backends.spark.home import linked_home, spark_home, spark_versions
from mrsched.backends.spark.java import require_java_home
from mrsched.errors import InputError, MrschedError
from mrsched.inputs.scenario import masters

# The warning is about DataFrames, which are not used here.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")

_SOCKET_FOLDER_CHARS = 55  # a Unix socket's whole path may have 104
_PYTHON = "spark.pyspark.python"


@contextmanager
def spark_context(
    master: str, conf: Mapping[str, str], keep_log: Callable[[Path], None] | None = None
) -> Iterator[SparkContext]:
    """Start Spark for the length of the block. `keep_log` is handed its event log at the end."""
    if SparkContext._active_spark_context is not None:
        raise MrschedError("this process already has a SparkContext; stop it first")
    check_master(master, conf)
    stack = ExitStack()
    try:
        folder = Path(tempfile.mkdtemp(prefix="mrsched-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        settings = _defaults(master, folder)
        if keep_log:
            settings |= event_logging(folder / "events")
            stack.callback(lambda: [keep_log(log) for log in folder.glob("events/[!.]*")])
        if "spark.driver.host" in conf:
            settings.pop("spark.driver.bindAddress", None)
        with _uninterrupted():
            context = _start(settings | dict(conf) | {"spark.master": master}, folder, stack)
        yield context
    finally:
        with _uninterrupted():
            stack.close()


def check_master(master: str, conf: Mapping[str, str]) -> None:
    if cause := masters.master_error(master):
        raise InputError(cause)
    if not masters.on_this_machine(master) and "spark.driver.host" not in conf:
        raise InputError(
            f"{master}: its executors must reach this machine, and mrsched listens on loopback "
            "unless told otherwise; add --conf spark.driver.host=ADDRESS"
        )
    check_reachable(master)


def check_reachable(master: str) -> None:
    causes = []
    for host, port in masters.addresses(master):  # Spark itself would keep trying for a minute
        try:
            socket.create_connection((host.strip("[]"), port), timeout=10).close()
            return
        except (OSError, OverflowError) as error:
            causes.append(str(error))
    if causes:
        raise InputError(f"{master}: no Spark master answers there: {causes[0]}")


def _defaults(master: str, folder: Path) -> dict[str, str]:
    settings = {
        "spark.app.name": "mrsched",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.ui.retainedJobs": "50",
        "spark.ui.retainedStages": "50",
        "spark.python.task.killTimeout": "100ms",
    }
    if cluster := masters.local_cluster(master):
        settings["spark.executor.memory"] = f"{cluster.memory_mib}m"
    if masters.on_this_machine(master):
        settings["spark.driver.host"] = settings["spark.driver.bindAddress"] = masters.LOOPBACK
        settings["spark.local.dir"] = str(folder)
    own_executors = masters.is_local(master) or cluster
    if own_executors and os.name == "posix" and len(str(folder)) <= _SOCKET_FOLDER_CHARS:
        settings["spark.python.unix.domain.socket.enabled"] = "true"  # twice the jobs a second
        settings["spark.python.unix.domain.socket.dir"] = str(folder)
    return settings


def event_logging(folder: Path) -> dict[str, str]:
    folder.mkdir(exist_ok=True)
    return {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": folder.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }


def spark_variables(settings: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the environment in which to start the JVM. Without a master, it is on this machine."""
    master = settings.get("spark.master", "local")
    here, home = masters.on_this_machine(master), spark_home()
    own_executors = os.name == "posix" and (
        masters.is_local(master) or masters.local_cluster(master)
    )
    variables = {
        "JAVA_HOME": str(require_java_home()),
        "SPARK_HOME": str(linked_home(folder, _PYTHON in settings) if own_executors else home),
        "SPARK_SCALA_VERSION": spark_versions(home)[1],  # a local cluster cannot tell it itself
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }
    if here:
        variables |= {"SPARK_LOCAL_IP": masters.LOOPBACK, "SPARK_LOCAL_HOSTNAME": "localhost"}
    return variables


def choose_python(context: SparkContext) -> None:
    """Have tasks run the Python that the properties name, or on this machine, the driver's."""
    here = masters.on_this_machine(str(context.master))
    usual = sys.executable if here else context.pythonExec
    context.pythonExec = context.getConf().get(_PYTHON) or usual


def _start(settings: Mapping[str, str], folder: Path, stack: ExitStack) -> SparkContext:
    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    variables, log = spark_variables(settings, folder), folder / "stderr.txt"
    try:
        with environment_variables(variables), log.open("wb") as stderr:
            gateway = launch_gateway(conf, {"stderr": stderr, "stdout": stderr})
            stack.callback(end_jvm, gateway)
            context = SparkContext(conf=conf, gateway=gateway)
    except Exception as error:
        lines = log.read_text(errors="replace").splitlines()
        errors = [line for line in lines if re.search("Error|Exception", line) and line[0] != "\t"]
        cause = error_line(error) if hasattr(error, "java_exception") or not errors else errors[0]
        raise MrschedError(f"Spark did not start: {cause}") from error
    stack.callback(_stop, context)
    context.setLogLevel("ERROR")
    choose_python(context)
    return context


def _stop(context: SparkContext) -> None:
    with suppress(Exception):  # the JVM may be gone, or cut off in mid-call
        context.stop()


def end_jvm(gateway: Any) -> None:
    process: subprocess.Popen[bytes] = gateway.proc
    gateway.shutdown()
    assert process.stdin is not None
    process.stdin.close()  # PySpark's JVM exits when this pipe closes
    try:
        process.wait(timeout=20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    # PySpark would otherwise hand the dead JVM to the next SparkContext.
    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Defer Ctrl-C: a JVM that is half started or half stopped would be left behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():  # this also undoes PySpark's own handler
            signal.signal(number, handler)
    if caught:
        raise KeyboardInterrupt
