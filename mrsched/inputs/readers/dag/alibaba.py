"""`batch_task.csv` of Alibaba's cluster-trace-v2018, with or without a header."""

import re
from collections import Counter
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from mrsched.errors import InputError, suggest
from mrsched.inputs.readers.base import WorkloadReader, too_large
from mrsched.inputs.readers.columns import header_columns, unused_notes
from mrsched.inputs.readers.rows import Row, first_rows
from mrsched.inputs.readers.tables import Table, TableSettings, column_key, find_header
from mrsched.inputs.settings import Count
from mrsched.model.workload import JobSpec, StageSpec, Workload, graph_error

_COLUMNS = (
    "task_name",
    "instance_num",
    "job_name",
    "task_type",
    "status",
    "start_time",
    "end_time",
)
_NEEDED = ("task_name", "instance_num", "job_name", "start_time", "end_time")
_STATUSES = ("terminated", "running", "waiting", "failed", "cancelled", "ready", "interrupted")
_DAG_NAME = re.compile(r"[A-Za-z](\d+)((?:_\d+)*)(?:_Stg\d*|_)?")
_CUT_AT = 50  # characters; the trace has no longer names, and parents are missing from these
_FIRST_START_S = 80_000  # the published trace begins about a day after time 0
_NOTE = (
    "Alibaba: a task's instances each run from its start, or its parents' end if that is later, "
    "to its end; each takes one device, and edges carry no data"
)


class _BadJobError(Exception):
    """A job must be skipped. The arguments are the cause and the place."""


class _Task(NamedTuple):
    name: str
    number: str
    parents: list[str]
    instances: int
    start_s: float
    end_s: float
    line: int

    @property
    def place(self) -> str:
        return f"task {self.name!r} (line {self.line})"


def _is_header(keys: list[str]) -> bool:
    return {"task_name", "instance_num", "job_name"} <= set(keys)


def _is_record(row: Row) -> bool:
    cells = row.cells
    return (
        len(cells) >= len(_COLUMNS) and cells[2][:2] == "j_" and column_key(cells[4]) in _STATUSES
    )


def _is_title(row: Row) -> bool:
    return sum(map(bool, row.cells)) <= 2 and not _DAG_NAME.fullmatch(row.cells[0])


class AlibabaBatchReader(WorkloadReader, TableSettings):
    name = "alibaba-batch"

    first_jobs: Count | None = None  # the first in the file

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return bool(find_header(head, _is_header)) or any(map(_is_record, first_rows(head)))

    def read(self, path: Path) -> Workload:
        table = Table(path, self.decimal)
        header = find_header(table.sample, _is_header)
        columns = _columns(table, header)
        tasks, bad, left = self._tasks_by_job(table, header, columns)
        bad = _unknown_starts(tasks) | bad
        jobs = []
        for name in (name for name in tasks if name not in bad):
            try:
                jobs.append(_job(name, tasks[name]))
            except _BadJobError as error:
                bad[name] = error.args
        examples: dict[str, str] = {}
        for name, (cause, place) in bad.items():
            examples.setdefault(cause, f"job {name!r}, {place}: {cause}")
        if examples and not jobs:
            raise InputError(f"{path}: {next(iter(examples.values()))}")
        unused = unused_notes(header, columns.values()) if header else []
        first_s = min((job.submit_s for job in jobs), default=0.0)
        return Workload(
            [replace(job, submit_s=job.submit_s - first_s) for job in jobs],
            skipped=Counter(cause for cause, _ in bad.values()),
            notes=[
                _NOTE,
                *(f"{path.name}: for example, skipped {text}" for text in examples.values()),
                *[f"{path.name}: first_jobs leaves out {left:,} rows"] * bool(left),
                *(f"{path.name}: {note}" for note in unused),
            ],
        )

    def _tasks_by_job(
        self, table: Table, header: Row | None, columns: dict[str, int]
    ) -> tuple[dict[str, list[_Task]], dict[str, tuple[str, str]], int]:
        """Return each job's tasks, why jobs are skipped, and the rows beyond `first_jobs`."""
        rows = table.rows(header) if header else dropwhile(_is_title, table.rows())
        last, left, instances = max(columns.values()), 0, 0
        tasks: dict[str, list[_Task]] = {}
        bad: dict[str, tuple[str, str]] = {}
        for row in rows:
            if len(row.cells) <= last or not row.cells[columns["job_name"]]:
                raise table.error(row, f"a row needs the cells {', '.join(columns)}")
            job = row.cells[columns["job_name"]]
            if job not in tasks and len(tasks) == self.first_jobs:
                left += 1
                continue
            try:
                tasks.setdefault(job, []).append(_task(table, row, columns))
            except _BadJobError as error:
                bad.setdefault(job, error.args)
                continue
            instances += tasks[job][-1].instances
            if cause := too_large(len(tasks), instances):
                raise table.error(row, f"{cause}; take the first jobs with first_jobs")
        return tasks, bad, left


def _columns(table: Table, header: Row | None) -> dict[str, int]:
    if header is None:
        return {key: place for place, key in enumerate(_COLUMNS)}
    columns = header_columns(table, header, {key: (key,) for key in _COLUMNS})
    if missing := [key for key in _NEEDED if key not in columns]:
        raise table.error(header, f"there should be a column {missing[0]}")
    return columns


def _unknown_starts(tasks: dict[str, list[_Task]]) -> dict[str, tuple[str, str]]:
    """Return the jobs with a start of 0, if that lies long before the trace and so is no time."""
    starts_s = (task.start_s for own in tasks.values() for task in own)
    if min(filter(None, starts_s), default=0) < _FIRST_START_S:
        return {}
    zeros = ((name, task) for name, own in tasks.items() for task in own if not task.start_s)
    return {name: ("a task has no start time", task.place) for name, task in zeros}


def _task(table: Table, row: Row, columns: dict[str, int]) -> _Task:
    name = row.cells[columns["task_name"]]
    place = f"task {name!r} (line {row.line})"
    linked = _DAG_NAME.fullmatch(name)
    if linked and len(name) == _CUT_AT:
        raise _BadJobError(f"a task's name is cut at {_CUT_AT} characters", place)
    status = row.cells[columns["status"]] if "status" in columns else "terminated"
    key = "terminated" if status == "Terminated" else column_key(status)
    if status and key not in _STATUSES:
        raise table.error(row, f"the status {status!r} is unknown; {suggest(status, _STATUSES)}")
    if key != "terminated":
        raise _BadJobError("a task did not run to its end", place)
    if not all(row.cells[columns[key]] for key in _NEEDED):
        raise _BadJobError("a cell is blank", place)
    count, start_s, end_s = (
        table.number(row, columns[key], key) for key in ("instance_num", "start_time", "end_time")
    )
    if start_s % 1 or end_s % 1:
        cause = 'times should be whole seconds; if points set off thousands, set decimal to ","'
        raise table.error(row, cause)
    if start_s < 0:
        raise _BadJobError("a time is negative", place)
    if end_s < start_s:
        raise _BadJobError("a task ends before it starts", place)
    if count < 1 or count % 1:
        raise _BadJobError("instance_num is not a count", place)
    number, parents = (linked[1], linked[2].split("_")[1:]) if linked else (name, [])
    return _Task(name, number, parents, int(count), start_s, end_s, row.line)


def _job(name: str, tasks: list[_Task]) -> JobSpec:
    by_number: dict[str, _Task] = {}
    for task in tasks:
        if by_number.setdefault(task.number, task) is not task:
            raise _BadJobError("two tasks have one number", task.place)
    stages = []
    for task in tasks:
        if not all(number in by_number for number in task.parents):
            raise _BadJobError("a parent is unknown", task.place)
        parents = [by_number[number] for number in task.parents]
        # `start_time` is when the task was registered, which may be long before its parents end.
        work_s = task.end_s - max([task.start_s, *(parent.end_s for parent in parents)])
        after = {parent.name: 0.0 for parent in parents}
        stages.append(StageSpec(task.name, max(0.0, work_s), task.instances, after=after))
    if cycle := graph_error(stages):
        raise _BadJobError("there is a cycle", "tasks " + cycle.partition(": ")[2])
    return JobSpec(name, min(task.start_s for task in tasks), stages)
