"""A user's own DAG of functions."""

from pathlib import Path
from typing import Any

from pydantic import Field

from mrsched.errors import InputError, suggest
from mrsched.inputs.generators.base import Generator
from mrsched.inputs.generators.mapreduce.real_jobs import Arguments, OutputFolder, checked_job_file
from mrsched.inputs.loading import load_file
from mrsched.inputs.readers.native import native_workload
from mrsched.inputs.settings import NonNegative
from mrsched.model.workload import JobSpec, Program, Workload


class FunctionJobs(Generator):
    """One job for each table of `arguments`. Job N writes `output/N.txt`.

    The file `job` lists native stages in `STAGES`, and has a function named after each.
    `work_s` replaces the stated times of some stages.
    """

    job: Path
    arguments: Arguments
    output: OutputFolder = "output"
    work_s: dict[str, NonNegative] = Field(default_factory=dict)

    def _stages(self) -> list[dict[str, Any]]:
        stated = getattr(load_file(self.job), "STAGES", None)
        if not isinstance(stated, list) or not all(isinstance(one, dict) for one in stated):
            raise InputError(f"{self.job}: it needs STAGES, a list with a dict for each stage")
        names = [str(stage.get("id")) for stage in stated]
        for name in self.work_s:
            if name not in names:
                raise InputError(f"workload.work_s: {name!r} is no stage; {suggest(name, names)}")
        return [
            stage | {"work_s": self.work_s.get(name, stage.get("work_s", 1.0))}
            for name, stage in zip(names, stated, strict=True)
        ]

    def generate(self, seed: int) -> Workload:
        given = {"jobs": [{"id": "STAGES", "stages": self._stages()}]}
        stages = native_workload(given, str(self.job)).jobs[0].stages
        signatures = {stage.id: ("task", "parents", "out") for stage in stages}
        checked_job_file(self.job, signatures, self.arguments)
        jobs = []
        for number, arguments in enumerate(self.arguments, 1):
            program = Program(self.job, arguments, None, f"{self.output}/{number}.txt")
            jobs.append(JobSpec(str(number), 0.0, stages, program=program))
        return Workload(jobs)
