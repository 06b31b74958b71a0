"""Cancelling an attempt, with a stand-in for Spark."""

import queue
import threading
from contextlib import ExitStack
from types import SimpleNamespace

from mrsched.backends.spark import host


class LateJobs:
    """The first cancel finds no job, as when the launching thread has not reached Spark."""

    def __init__(self, context):
        self.running, self.cancels = threading.Event(), threading.Semaphore(0)
        context.jobs = self

    def run(self, *_):
        self.running.set()
        assert self.cancels.acquire(timeout=60) and self.cancels.acquire(timeout=60)
        raise RuntimeError("cancelled")

    def cancel(self, group):
        self.cancels.release()


def test_a_cancel_that_comes_before_its_job_is_repeated(monkeypatch):
    monkeypatch.setattr(host, "PinnedJobs", LateJobs)
    monkeypatch.setattr(host, "warm_up", lambda executors, _: executors)
    context, ends = SimpleNamespace(master="local[1]", defaultParallelism=1), queue.SimpleQueue()
    with ExitStack() as stack:
        spark = host.SparkHost(context, stack)
        spark.launch("attempt", "", spark.executors, None, 0, ends.put)
        context.jobs.running.wait()
        spark.cancel("attempt")
        assert ends.get().cause == "cancelled"
