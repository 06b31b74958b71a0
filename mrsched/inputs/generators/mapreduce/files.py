"""Real jobs over a user's own files."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from mrsched.errors import InputError
from mrsched.inputs.generators.mapreduce.real_jobs import (
    Arguments,
    OutputFolder,
    RealJobs,
    job_file,
)
from mrsched.inputs.settings import NonNegative
from mrsched.model.workload import Program, Workload


class FileJobs(RealJobs):
    """One job over all the files for each table of `arguments`. Job N writes `output/N.txt`."""

    files: Annotated[list[Path], Field(min_length=1)]
    job: Literal["text_search", "word_count"] | Path = Field(
        "text_search", union_mode="left_to_right"
    )
    arguments: Arguments
    output: OutputFolder = "output"
    map_s: NonNegative = 0.1
    reduce_s: NonNegative = 0.05

    def generate(self, seed: int) -> Workload:
        blocks = []
        for path in self.files:
            if not path.is_file():
                raise InputError(f"{path}: this is not a regular file, so it has no blocks")
            blocks += self.split(path.absolute(), path.stat().st_size)
        file = job_file(self.job, self.arguments)
        jobs = []
        for number, arguments in enumerate(self.arguments, 1):
            program = Program(file, arguments, lambda _: blocks, f"{self.output}/{number}.txt")
            jobs.append(self.job_spec(str(number), blocks, program, seed, dataset="files"))
        return Workload(jobs)
