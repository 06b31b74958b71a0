"""SWIM's synthetic days (Chen et al., MASCOTS 2011): bytes for each job, and no tasks."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from mrsched.errors import InputError, line_error
from mrsched.inputs.limits import MAX_JOBS
from mrsched.inputs.readers.base import WorkloadReader, too_large, workload_facts
from mrsched.inputs.readers.hadoop.history import mapreduce_counts
from mrsched.inputs.readers.numbers import number
from mrsched.inputs.readers.rows import Row, first_rows
from mrsched.inputs.readers.tables import Table, TableSettings
from mrsched.inputs.readers.time_units import header_unit
from mrsched.inputs.settings import Count, NonNegative, Positive, Share, Whole
from mrsched.model.cluster import MB
from mrsched.model.per_block import PerBlock
from mrsched.model.workload import JobSpec, StageSpec, Workload

_NUMBERS = ("the submit time", "the gap", "input bytes", "shuffle bytes", "output bytes")
_COLUMNS = 1 + len(_NUMBERS)


class _Line(NamedTuple):
    job: str
    submit_s: float
    input_bytes: int
    shuffle_bytes: float
    output_bytes: float
    input_path: str | None
    line: int


def _has_numbers(row: Row) -> list[bool]:
    return [any(map(str.isdigit, cell)) and not cell[0].isalpha() for cell in row.cells[1:_COLUMNS]]


def _is_job(row: Row) -> bool:
    return len(row.cells) >= _COLUMNS and all(_has_numbers(row))


def _is_title(row: Row) -> bool:
    """Return whether the row is a title, which may hold one number but no job's name."""
    return sum(_has_numbers(row)) < 2 and not _is_named_as_swim([row])


def _is_named_as_swim(jobs: list[Row]) -> bool:
    return any(re.fullmatch(r"job\d+", row.cells[0], re.IGNORECASE) for row in jobs)


def _has_gaps(jobs: list[Row]) -> bool:
    """Return whether each job's gap is the time since the last, as in SWIM's own files."""
    try:
        times = [(number(row.cells[1]), number(row.cells[2])) for row in jobs]
    except ValueError:
        return False
    times.sort(key=lambda pair: (pair[0], -pair[1]))
    steps = [(now - before, gap) for (before, _), (now, gap) in pairwise(times)]
    return bool(steps) and all(step == gap for step, gap in steps)


class SwimReader(WorkloadReader, TableSettings):
    name = "swim"

    first_jobs: Count | None = None
    from_s: NonNegative = 0.0
    until_s: Positive | None = None
    block_bytes: Count = 64 * 2**20
    task_s: NonNegative = 1.0
    map_mb_s: Positive = 10.0
    reduce_mb_s: Positive = 10.0
    reduce_bytes: Count = 10**9
    max_reduces: Whole = 999
    slow_start: Share = 0.05

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        rows = first_rows(head)
        jobs = [row for row in rows if _is_job(row)]
        if not jobs or any(cell for row in jobs for cell in row.cells[_COLUMNS + 2 :]):
            return False
        # A table that names its columns is another format's, unless the third is the gap.
        names = [cell for row in rows[: rows.index(jobs[0])][-1:] for cell in row.cells if cell]
        has_gap = len(names) < _COLUMNS or "gap" in names[2].lower()
        return _has_gaps(jobs) or (has_gap and _is_named_as_swim(jobs))

    def _lines(self, path: Path) -> Iterator[_Line]:
        table = Table(path, self.decimal, MAX_JOBS)
        seen: set[str] = set()
        for row in table.rows():
            if not seen and _is_title(row):
                if len(row.cells) >= _COLUMNS and header_unit(row.cells[1]) not in (None, "s"):
                    raise table.error(row, f"SWIM's times are seconds, not {row.cells[1]!r}")
                continue  # a title or a header that someone added
            numbers = [table.number(row, place, name, 0) for place, name in enumerate(_NUMBERS, 1)]
            submit_s, _, size, shuffle, output = numbers
            if row.cells[0] in seen:
                raise table.error(row, f"an earlier job is also named {row.cells[0]!r}")
            seen.add(row.cells[0])
            input_path = "".join(row.cells[_COLUMNS : _COLUMNS + 1]) or None
            yield _Line(row.cells[0], submit_s, round(size), shuffle, output, input_path, row.line)

    def _stages(self, line: _Line) -> list[StageSpec]:
        maps = max(1, -(-line.input_bytes // self.block_bytes))
        full, last = self.block_bytes, line.input_bytes - (maps - 1) * self.block_bytes
        task_s, rate = self.task_s, self.map_mb_s * MB
        works_s = PerBlock(maps, task_s + full / rate, task_s + last / rate)
        sizes = PerBlock(maps, full, last) if line.input_bytes else 0
        stages = [StageSpec("map", works_s, maps, input_bytes=sizes, dataset=line.input_path)]
        size = line.shuffle_bytes + line.output_bytes
        if (reduces := min(self.max_reduces, math.ceil(size / self.reduce_bytes))) > 0:
            work_s = self.task_s + size / (reduces * self.reduce_mb_s * MB)
            after = {"map": line.shuffle_bytes}
            stages.append(
                StageSpec("reduce", work_s, reduces, after=after, slow_start=self.slow_start)
            )
        return stages

    def read(self, path: Path) -> Workload:
        lines = sorted(self._lines(path), key=lambda line: line.submit_s)
        until_s = self.until_s or math.inf
        kept = [one for one in lines if self.from_s <= one.submit_s < until_s][: self.first_jobs]
        if not lines:
            raise InputError(f"{path}: there is no job in it")
        if not kept:
            raise InputError(f"{path}: no job is submitted from {self.from_s:g} to {until_s:g} s")
        jobs, tasks = [], 0
        for one in kept:
            stages = self._stages(one)
            for stage in stages:
                tasks += stage.tasks
            if cause := too_large(len(kept), tasks):
                raise line_error(path, one.line, cause)
            jobs.append(JobSpec(one.job, one.submit_s - kept[0].submit_s, stages))
        notes = [
            f"SWIM gives bytes only. Assumed: a map for each {self.block_bytes:,} bytes of input; "
            f"a reduce for each {self.reduce_bytes:,} of shuffle and output, {self.max_reduces} at "
            f"most; a task takes {self.task_s:g} s plus its bytes at {self.map_mb_s:g} MB/s (map) "
            f"or {self.reduce_mb_s:g} MB/s (reduce); reduces may start when "
            f"{self.slow_start:.0%} of maps are done"
        ]
        if len(kept) < len(lines):
            notes.append(f"{path.name}: {len(kept):,} of its {len(lines):,} jobs were selected")
        return Workload(jobs, notes=notes)

    def facts(self, path: Path) -> dict[str, Any]:
        workload = self.load(path)
        return workload_facts(workload) | mapreduce_counts(workload)
