"""Keeps Spark running for a series of runs, and manages their input and output files."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from mrsched.backends.spark.backend import SparkBackend
from mrsched.backends.spark.host import SparkHost, spark_host
from mrsched.backends.spark.programs import Programs
from mrsched.inputs.loading import neighbours
from mrsched.model.setup import Setup
from mrsched.model.workload import Block


class SparkService:
    """Makes a backend for each run.

    `keep` is handed each file that belongs in the result folder, with its name there.
    """

    def __init__(self, keep: Callable[[Path, str], None]) -> None:
        self._keep = keep
        self._host: SparkHost | None = None
        self._started_as: tuple[str, Mapping[str, str]] | None = None
        self._host_stack, self._input_stack = ExitStack(), ExitStack()
        self._input_of: Setup | None = None
        self._blocks: Mapping[str, Sequence[Block]] = {}

    def close(self) -> None:
        self._host = self._input_of = None
        with self._input_stack:
            self._host_stack.close()

    def _keep_log(self, log: Path) -> None:
        self._keep(log, f"spark-events/{log.name}")

    def host(self, master: str, conf: Mapping[str, str]) -> SparkHost:
        """Return the running Spark, restarted if it has another master or other properties."""
        if self._host is None or self._started_as != (master, conf):
            self._host = None
            self._host_stack.close()
            print(f"Starting Spark on {master}.", file=sys.stderr)
            self._host = self._host_stack.enter_context(spark_host(master, conf, self._keep_log))
            self._started_as = master, conf
        return self._host

    @contextmanager
    def backend(
        self, setup: Setup, pacing: bool, time_scale: float, scratch: Path | None, prefix: str
    ) -> Iterator[SparkBackend]:
        """Open a backend on the last `host`. Its jobs' outputs are kept under `prefix`."""
        host, jobs = self._host, setup.workload.jobs
        assert host is not None
        programs = {job.id: job.program for job in jobs if job.program}
        if self._input_of is not setup:
            self._input_stack.close()
            folder = self._input_stack.enter_context(_folder_in(scratch))
            self._blocks = {key: one.blocks(folder) for key, one in programs.items() if one.blocks}
            self._input_of = setup
        for file in {program.file for program in programs.values()}:
            host.ship(_modules_beside(file))
        with _folder_in(scratch) as folder:
            if programs:
                ends = {str(one.path): one.start for job in self._blocks.values() for one in job}
                host.check_paths(ends, folder)
            steps = Programs(jobs, self._blocks, folder)
            with closing(SparkBackend(host, setup.cluster, steps, pacing, time_scale)) as backend:
                yield backend
            for name, file in steps.results():
                self._keep(file, prefix + name)


def _modules_beside(file: Path) -> list[Path]:
    """Return the files and packages in a job's folder that it imports."""
    folder = file.resolve().parent
    return list({folder / one.relative_to(folder).parts[0] for one in neighbours(file).values()})


@contextmanager
def _folder_in(parent: Path | None) -> Iterator[Path]:
    """Make a temporary folder with its parent's permissions: executors may be another user's."""
    with tempfile.TemporaryDirectory(
        prefix="mrsched-", dir=parent and parent.resolve(), ignore_cleanup_errors=True
    ) as name:
        if parent:
            shutil.copymode(parent, name)
        yield Path(name)
