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

import pyspark
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway

from mrsched.backends.environment import environment_variables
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
    _check_master(master, conf)
    stack = ExitStack()
    try:
        folder = Path(tempfile.mkdtemp(prefix="mrsched-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        settings = _defaults(master, folder)
        if keep_log:
            settings |= _logging(folder / "events")
            stack.callback(lambda: [keep_log(log) for log in folder.glob("events/[!.]*")])
        if "spark.driver.host" in conf:
            settings.pop("spark.driver.bindAddress", None)
        with _uninterrupted():
            context = _start(settings | dict(conf) | {"spark.master": master}, folder, stack)
        yield context
    finally:
        with _uninterrupted():
            stack.close()


def _check_master(master: str, conf: Mapping[str, str]) -> None:
    if cause := masters.master_error(master):
        raise InputError(cause)
    if not masters.on_this_machine(master) and "spark.driver.host" not in conf:
        raise InputError(
            f"{master}: its executors must reach this machine, and mrsched listens on loopback "
            "unless told otherwise; add --conf spark.driver.host=ADDRESS"
        )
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


def _logging(folder: Path) -> dict[str, str]:
    folder.mkdir()
    return {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": folder.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }


def _spark_home(settings: Mapping[str, str], folder: Path) -> Path:
    """Return PySpark's own home, or for executors that we start, a folder of links into it.

    A local cluster writes into its home. And Python workers start over twice as fast from the
    installed package as from the zip file that a full home puts first on their path.
    """
    installed, master = Path(pyspark.__file__).parent, settings["spark.master"]
    if os.name != "posix" or not (masters.is_local(master) or masters.local_cluster(master)):
        return installed
    home = folder / "home"
    home.mkdir()
    for name in ("bin", "jars", *(["python"] if _PYTHON in settings else [])):
        (home / name).symlink_to(installed / name)
    return home


def _variables(settings: Mapping[str, str], folder: Path) -> dict[str, str]:
    here = masters.on_this_machine(settings["spark.master"])
    python = sys.executable if here else os.environ.get("PYSPARK_PYTHON", "python3")
    variables = {
        "JAVA_HOME": str(require_java_home()),
        "SPARK_HOME": str(_spark_home(settings, folder)),
        "SPARK_SCALA_VERSION": "2.13",  # a local cluster cannot tell it from PySpark's layout
        "PYSPARK_PYTHON": settings.get(_PYTHON, python),
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }
    if here:
        variables |= {"SPARK_LOCAL_IP": masters.LOOPBACK, "SPARK_LOCAL_HOSTNAME": "localhost"}
    return variables


def _start(settings: Mapping[str, str], folder: Path, stack: ExitStack) -> SparkContext:
    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    variables, log = _variables(settings, folder), folder / "stderr.txt"
    try:
        with environment_variables(variables), log.open("wb") as stderr:
            gateway = launch_gateway(conf, {"stderr": stderr, "stdout": stderr})
            stack.callback(_end_jvm, gateway)
            context = SparkContext(conf=conf, gateway=gateway)
    except Exception as error:
        lines = log.read_text(errors="replace").splitlines()
        errors = [line for line in lines if re.search("Error|Exception", line) and line[0] != "\t"]
        cause = error_line(error) if hasattr(error, "java_exception") or not errors else errors[0]
        raise MrschedError(f"Spark did not start: {cause}") from error
    stack.callback(_stop, context)
    context.setLogLevel("ERROR")
    return context


def _stop(context: SparkContext) -> None:
    with suppress(Exception):  # the JVM may be gone, or cut off in mid-call
        context.stop()


def _end_jvm(gateway: Any) -> None:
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


def error_line(error: Exception) -> str:
    """Return the line that says what went wrong, from a JVM trace that may wrap a Python one."""
    try:
        text = str(error)
    except Exception:  # Py4J asks the JVM for the text
        return "Spark's JVM has stopped"
    python = text.split("\n\tat ")[0]
    # Matches the innermost frame of each traceback: no other frame follows it.
    if frames := re.findall(r'^  File "(.+)", line (\d+).*\n(?:   .*\n)*(\S.*)', python, re.M):
        file, line, message = frames[-1]
        return f"{message} ({Path(file).name}, line {line})"
    return python.strip().splitlines()[-1].removeprefix(": ") if python.strip() else repr(error)
