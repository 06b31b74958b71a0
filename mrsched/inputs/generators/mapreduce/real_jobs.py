"""The base of the generators whose jobs have code to run on Spark."""

import inspect
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mrsched.errors import InputError
from mrsched.inputs.generators.base import Generator
from mrsched.inputs.loading import load_file, shipped
from mrsched.inputs.settings import NonNegative, Positive
from mrsched.model.randomness import stream
from mrsched.model.workload import Block, JobSpec, Program, StageSpec

MIB = 1 << 20
_MAX_BLOCKS = 1_000_000

Arguments = Annotated[list[dict[str, Any]], Field(default_factory=lambda: [{}])]
OutputFolder = Annotated[str, Field(pattern=r"^[\w-]+$")]


class RealJobs(Generator):
    """`map_s` is the mean time of a whole block, and `map_cv` its lognormal scatter."""

    block_mib: Positive = 64.0
    map_s: NonNegative = 8.0
    map_cv: Annotated[float, Field(ge=0, le=10)] = 0.0
    reduce_s: NonNegative = 1.0

    @property
    def block_bytes(self) -> int:
        return max(1, round(self.block_mib * MIB))

    def split(self, path: Path, size_bytes: int) -> list[Block]:
        """Return a file's blocks. An empty file has one, so that every job has a map."""
        starts = range(0, max(1, size_bytes), self.block_bytes)
        if len(starts) > _MAX_BLOCKS:
            raise InputError(f"{path}: {len(starts):,} blocks are too many; raise block_mib")
        return [Block(path, start, min(start + self.block_bytes, size_bytes)) for start in starts]

    def job_spec(
        self,
        name: str,
        blocks: Sequence[Block],
        program: Program,
        seed: int,
        dataset: str | None = None,
    ) -> JobSpec:
        sizes = [block.end - block.start for block in blocks]
        work_s = [self.map_s * size / self.block_bytes for size in sizes]
        if self.map_cv:
            variance = math.log1p(self.map_cv**2)
            draws = stream(seed, "map times", name)
            work_s = (draws.lognormal(-variance / 2, variance**0.5, len(sizes)) * work_s).tolist()
        maps = StageSpec("map", work_s, len(sizes), input_bytes=sizes, dataset=dataset)
        reduce = StageSpec("reduce", self.reduce_s, after={"map": 0})
        return JobSpec(name, 0.0, [maps, reduce], program=program)


def job_file(job: str | Path, arguments: Sequence[Mapping[str, Any]]) -> Path:
    """Return the checked file of a MapReduce job: a shipped one by name, or a user's own."""
    path = job if isinstance(job, Path) else shipped("jobs") / f"{job}.py"
    signatures = {"map_block": ("chunks", "out"), "reduce_parts": ("parts", "out")}
    return checked_job_file(path, signatures, arguments)


def checked_job_file(
    path: Path, signatures: Mapping[str, Sequence[str]], arguments: Sequence[Mapping[str, Any]]
) -> Path:
    """Return the path, after checking that its functions take every job's arguments."""
    module = load_file(path)
    for name, leading in signatures.items():
        if not callable(function := getattr(module, name, None)):
            raise InputError(f"{path}: it has no function {name}")
        for given in arguments:
            try:
                inspect.signature(function).bind(*leading, **given)
            except TypeError as error:
                call = ", ".join([*leading, *(f"{key}=..." for key in given)])
                raise InputError(f"{path}: {name}({call}) cannot be called: {error}") from None
    return path
