"""The MDPS paper's workload: jobs that each search campus-card records for one account."""

import math
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mrsched.errors import MrschedError
from mrsched.inputs.generators.mapreduce.card_records import ACCOUNTS, account, write_records
from mrsched.inputs.generators.mapreduce.real_jobs import MIB, RealJobs, job_file
from mrsched.inputs.limits import MAX_GENERATED_STAGES, excess
from mrsched.inputs.settings import Count
from mrsched.model.randomness import stream
from mrsched.model.workload import Block, Program, Workload


class CampusJobs(RealJobs):
    """`jobs` jobs for each size, submitted together, in a seeded order.

    Each job's blocks are placed anew, unless `one_copy` has all jobs of a size read one copy.
    """

    size_mib: Count | Annotated[list[Count], Field(min_length=1)] = 256
    jobs: Annotated[int, Field(ge=1, le=100_000)] = 10
    job: Literal["text_search", "word_count"] = "text_search"
    one_copy: bool = False

    @property
    def _sizes_mib(self) -> list[int]:
        return self.size_mib if isinstance(self.size_mib, list) else [self.size_mib]

    @model_validator(mode="after")
    def _not_too_many(self) -> Self:
        tasks = self.jobs * sum(math.ceil(size / self.block_mib) + 1 for size in self._sizes_mib)
        if cause := excess(tasks, MAX_GENERATED_STAGES, "tasks"):
            raise ValueError(cause)
        return self

    def _write_input(self, size_mib: int, seed: int, folder: Path) -> list[Block]:
        path = folder / f"campus-card-{size_mib}.csv"
        if not path.exists():
            if shutil.disk_usage(folder).free < size_mib * MIB:
                raise MrschedError(
                    f"{folder.parent}: the input needs {size_mib:,} MiB of free disk"
                )
            print(f"Writing {size_mib:,} MiB of campus-card records.", file=sys.stderr)
            write_records(path, size_mib * MIB, seed)
        return self.split(path, size_mib * MIB)

    def generate(self, seed: int) -> Workload:
        draws, file = stream(seed, "campus jobs"), job_file(self.job, ())
        jobs = []
        for place, size in enumerate(draws.permutation(self._sizes_mib * self.jobs).tolist()):
            text = account(int(draws.integers(ACCOUNTS)))
            name = f"j{place + 1}-{size}MiB"
            arguments = {"text": text} if self.job == "text_search" else {}
            output = f"{name}-{text}.txt" if arguments else f"{name}.txt"
            program = Program(file, arguments, partial(self._write_input, size, seed), output)
            blocks = self.split(Path("campus-card"), size * MIB)
            dataset = f"{size}" if self.one_copy else None
            jobs.append(self.job_spec(name, blocks, program, seed, dataset))
        return Workload(jobs)
