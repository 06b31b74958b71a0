"""The real code of one run's jobs: each attempt's step, and the files that pass between them."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from mrsched.backends.spark import worker
from mrsched.model.workload import Block, JobSpec


class Programs:
    """Gives each attempt its code, and keeps track of the files that attempts write.

    `blocks` is the input of each job that maps over files. Attempts write into `scratch`.
    """

    def __init__(
        self, jobs: Sequence[JobSpec], blocks: Mapping[str, Sequence[Block]], scratch: Path
    ) -> None:
        self._jobs, self._blocks, self._scratch = jobs, blocks, scratch
        files = {job.program.file for job in jobs if job.program}
        self._sources = {file: (str(file), file.read_bytes()) for file in files}
        self._written: dict[tuple[str, str], dict[int, str]] = {}

    def _outputs(self, job: JobSpec, stage: str) -> list[str]:
        return [path for _, path in sorted(self._written.get((job.id, stage), {}).items())]

    def step(
        self, job: JobSpec, stage: str, parents: Sequence[str], task: int, name: str
    ) -> Callable[[], None] | None:
        """Return what an attempt runs, or None for a stand-in. `name` is unique to the attempt."""
        if job.program is None:
            return None
        given = self._sources[job.program.file], dict(job.program.arguments)
        out = str(self._scratch / name)
        inputs = {parent: self._outputs(job, parent) for parent in parents}
        if job.program.blocks is None:
            return partial(worker.run_stage, *given, stage, task, inputs, out)
        if not parents:
            path, start, end, codec = self._blocks[job.id][task]
            return partial(worker.run_map, *given, (str(path), start, end), out, codec)
        return partial(worker.run_reduce, *given, inputs[parents[0]], out)

    def commit(self, job: JobSpec, stage: str, task: int, name: str) -> None:
        """Accept a finished attempt's file as its task's output. No other file is ever read."""
        if job.program:
            self._written.setdefault((job.id, stage), {})[task] = str(self._scratch / name)

    def results(self) -> Iterator[tuple[str, Path]]:
        """Yield the name of each finished job's output, and a file of all its last stages wrote."""
        for job in self._jobs:
            parents = {parent for stage in job.stages for parent in stage.after}
            last = [stage for stage in job.stages if stage.id not in parents]
            paths = [Path(path) for stage in last for path in self._outputs(job, stage.id)]
            if job.program and len(paths) == sum(stage.tasks for stage in last):
                with paths[0].open("ab") as whole:
                    for path in paths[1:]:
                        with path.open("rb") as part:
                            shutil.copyfileobj(part, whole)
                yield job.program.output, paths[0]
