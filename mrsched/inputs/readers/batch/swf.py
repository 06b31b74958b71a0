"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mrsched.errors import line_error
from mrsched.inputs.limits import MAX_JOBS
from mrsched.inputs.readers.base import require_jobs
from mrsched.inputs.readers.batch.logged import LoggedJob, LogReader
from mrsched.inputs.readers.numbers import number, readings
from mrsched.inputs.readers.rows import all_lines, check_lines
from mrsched.model.workload import Workload

_SIZE = re.compile(r";\s*(MaxNodes|MaxProcs)\s*:\s*(\d{1,9})\b")
_PARTS = (2, 3, 4)  # the statuses of lines that repeat a part of a job's run


class _Line(NamedTuple):
    """The format's fields. One that is unknown is -1."""

    job: float
    submit_time: float
    wait_time: float
    run_time: float
    allocated_processors: float
    cpu_time: float
    used_memory: float
    requested_processors: float
    requested_time: float
    requested_memory: float
    status: float
    user: float
    group: float
    executable: float
    queue: float
    partition: float
    preceding_job: float
    think_time: float

    @property
    def width(self) -> float:
        wanted = self.requested_processors
        return wanted if wanted > 0 else self.allocated_processors


class SwfReader(LogReader):
    name = "swf"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        cells = next((line.split() for line in head.splitlines() if _holds_a_job(line)), [])
        is_a_job = len(cells) == len(_Line._fields) and all(map(readings, cells))
        return is_a_job or bool(_SIZE.search(head) and head.lstrip().startswith(";"))

    def read(self, path: Path) -> Workload:
        check_lines(path, MAX_JOBS)
        sizes: dict[str, int] = {}
        kept: list[_Line] = []
        first_at: dict[float, int] = {}
        skipped: Counter[str] = Counter()
        for at, line in _lines(path, sizes):
            if line.status in _PARTS:
                skipped["lines for a part of a job's run"] += 1
            elif first_at.setdefault(line.job, at) != at:
                cause = f"the job {line.job:.0f} is already on line {first_at[line.job]}"
                raise line_error(path, at, cause)
            elif line.run_time < 0 or line.width <= 0:
                skipped["jobs with no run time or no processors"] += 1
            elif line.submit_time < 0:
                skipped["jobs with no submit time"] += 1
            elif not line.width.is_integer():
                raise line_error(path, at, f"{line.width:g} is not a whole number of processors")
            else:
                kept.append(line)
        require_jobs(path, kept, skipped)
        cluster, notes = _cluster(sizes, int(max(line.width for line in kept)))
        return self._workload(path, list(map(_job, kept)), skipped, notes + _notes(kept), cluster)


def _holds_a_job(text: str) -> bool:
    return text.strip()[:1] not in ("", ";")


def _lines(path: Path, sizes: dict[str, int]) -> Iterator[tuple[int, _Line]]:
    """Yield each job's line with its number, and put the header's counts in `sizes`."""
    for at, text in enumerate(all_lines(path), 1):
        if not _holds_a_job(text):
            sizes |= {name: int(count) for name, count in _SIZE.findall(text)}
            continue
        if len(cells := text.split()) != len(_Line._fields):
            raise line_error(path, at, f"it has {len(cells)} fields, and SWF has 18")
        values = []
        for name, cell in zip(_Line._fields, cells, strict=True):
            try:
                values.append(-1.0 if cell == "-1" else number(cell))
            except ValueError as error:
                raise line_error(path, at, f"{name.replace('_', ' ')} {error}") from None
        yield at, _Line(*values)


def _job(line: _Line) -> LoggedJob:
    queue, user = (f"{value:.0f}" if value >= 0 else None for value in (line.queue, line.user))
    limit_s = line.requested_time if line.requested_time > 0 else None
    times_s = line.submit_time, line.run_time, limit_s
    return LoggedJob(f"{line.job:.0f}", *times_s, "cpu", int(line.width), queue, user)


def _cluster(sizes: Mapping[str, int], widest: int) -> tuple[dict[str, Any], list[str]]:
    """Return the machine that the header describes, and a note if it describes none that fits."""
    nodes = sizes.get("MaxNodes", 0)
    processors, notes = sizes.get("MaxProcs", nodes), []
    if processors < widest:
        processors = widest
        notes.append(
            f"the header gives no MaxProcs that holds every job; unless [cluster] says otherwise, "
            f"there are {widest:,} processors, as the widest job needs"
        )
    nodes = nodes if nodes and processors % nodes == 0 else 1
    return {"nodes": nodes, "devices": {"cpu": processors // nodes}}, notes


def _notes(lines: Sequence[_Line]) -> list[str]:
    notes = []
    if len(partitions := {line.partition for line in lines if line.partition >= 0}) > 1:
        notes.append(f"its {len(partitions)} partitions are taken as one machine")
    if following := sum(line.preceding_job > 0 for line in lines):
        notes.append(f"jobs that name a preceding job, but arrive as logged: {following:,}")
    return notes
