"""Ways to start a command as a terminal does, and to find the processes that it leaves."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.helpers import ROOT

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")


@contextmanager
def python_in_foreground(folder, *words):
    """Start Python in `folder`, in a process group of its own, and kill it after the block."""
    with subprocess.Popen(
        [sys.executable, *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT), "MRSCHED_TEST_MARK": str(folder)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job ignores SIGINT, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def processes_of(folder):
    """Return the command line of each live process that descends from one started in `folder`."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"MRSCHED_TEST_MARK={folder}\0".encode() in (path / "environ").read_bytes():
                found.append((path / "cmdline").read_text())
    return found


def wait_for(condition):
    """Wait for as long as the test's time limit allows."""
    while not condition():
        time.sleep(0.02)
