"""Runs an application's script in a process of its own, and leaves none behind."""

import atexit
import io
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from mrsched.backends.spark.home import use_its_pyspark

_SETTINGS = "MRSCHED_DRIVER"  # unlike a command line, the environment is hidden from other users
_EXIT_S = 20.0
_ROOT = Path(__file__).parents[4]
_START = f"import sys; sys.path[0] = {str(_ROOT)!r}; import {__name__} as own; own.run_script()"


class DriverSettings(NamedTuple):
    """What the application's process needs in order to reach our scheduler."""

    master: str | None  # None leaves the choice to the script and the site
    conf: dict[str, str]
    classes: str
    address: str
    folder: str  # for the event log and other scratch files
    steers: bool


def start_script(
    script: Path, arguments: Sequence[str], settings: DriverSettings, output: IO[bytes] | None
) -> "subprocess.Popen[bytes]":
    """Start the script, with this process's input and folder, and by default its output."""
    environment = os.environ | {_SETTINGS: json.dumps(settings)}
    return subprocess.Popen(
        [sys.executable, "-c", _START, str(script), *arguments], env=environment, stdout=output
    )


def wait_for_script(process: "subprocess.Popen[bytes]") -> int:
    """Return its exit code, as a shell gives it. If this process is interrupted, end it first."""
    try:
        code = process.wait()
    except KeyboardInterrupt:
        end_script(process)
        process.wait()
        raise
    return code if code >= 0 else 128 - code


def end_script(process: "subprocess.Popen[bytes]") -> None:
    """Have the script stop its Spark and exit, and kill it if that takes too long."""
    process.terminate()
    killer = threading.Timer(_EXIT_S, process.kill)
    killer.daemon = True
    killer.start()


def wait_for_jvms(pids: Iterable[int]) -> None:
    """Wait for the drivers and their executors, which exit with the script. Kill any that hang."""
    for pid in set(pids):
        with suppress(psutil.Error):
            jvm = psutil.Process(pid)
            for process in psutil.wait_procs([jvm, *jvm.children(True)], _EXIT_S)[1]:
                process.kill()


def run_script() -> None:
    """Run the script that the command line names, as `python SCRIPT ARGS` would."""
    settings = DriverSettings(*json.loads(os.environ.pop(_SETTINGS)))
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    use_its_pyspark()
    from mrsched.backends.spark.applications.driver import scheduled_driver

    stack, closing = ExitStack(), threading.Lock()

    def stop_spark() -> None:
        with closing:
            stack.close()

    def stop_and_exit(number: int, _: object) -> None:
        if closing.locked():
            return  # it is stopping already, as after a Ctrl-C that reached both processes
        sys.stdout.flush()
        sys.stderr = io.StringIO()  # the script's threads would each report Spark's end
        # From another thread, since this one may be in the middle of a call to the JVM.
        (stopper := threading.Thread(target=stop_spark)).start()
        stopper.join()
        os._exit(128 + number)

    signal.signal(signal.SIGTERM, stop_and_exit)
    atexit.register(stop_spark)  # not before the script's threads and its own handlers have ended
    stack.enter_context(scheduled_driver(settings))
    runpy.run_path(sys.argv[0], run_name="__main__")
