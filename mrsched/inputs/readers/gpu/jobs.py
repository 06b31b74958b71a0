"""Tables with a row for each job: ITP, Philly, Helios, Acme, Alibaba's, Nextflow's and others."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, field_validator

from mrsched.errors import InputError, suggest
from mrsched.inputs.limits import MAX_JOBS
from mrsched.inputs.readers.base import WorkloadReader, require_jobs
from mrsched.inputs.readers.columns import is_blank, refuse_twins, unused_notes
from mrsched.inputs.readers.gpu.attributes import attribute_places, attributes
from mrsched.inputs.readers.gpu.job_times import JobTimes, JobTimeSettings
from mrsched.inputs.readers.gpu.layouts import NAMES, Header, as_header, unwritten_header
from mrsched.inputs.readers.numbers import readings
from mrsched.inputs.readers.rows import Row, first_rows
from mrsched.inputs.readers.tables import Table
from mrsched.model.profile import Profile
from mrsched.model.workload import JobSpec, StageSpec, Workload

_NEVER_RAN = "jobs that were never scheduled, or have no length"


class _Request(NamedTuple):
    row: Row
    id: str
    devices: float


@cache
def _placeholder(model: str) -> Profile:
    """Return an empty profile, which marks a GPU job and names its model for `[profiles]`."""
    return Profile(name=model)


class JobTableReader(WorkloadReader, JobTimeSettings):
    name = "gpu-jobs"

    attrs: list[str] | dict[str, str] = Field(default_factory=list)

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, given: dict[str, str]) -> dict[str, str]:
        for role in given:
            if role not in NAMES:
                raise ValueError(f"unknown role {role!r}; {suggest(role, NAMES)}")
        return given

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        rows = first_rows(head)
        # One role may be missing, so that `read` can say which.
        return bool(unwritten_header(rows)) or any(
            len(as_header(row, {}).missing()) <= 1 for row in rows
        )

    def read(self, path: Path) -> Workload:
        table = Table(path, self.decimal, MAX_JOBS)
        header = self._header(table)
        kind = "gpu" if header.at.keys() & {"gpus", "gpu_percent"} else "cpu"
        requests, skipped = _requests(table, header, kind)
        notes: list[str] = []
        places = attribute_places(table, header.row, self.attrs)
        jobs = self._jobs(table, header, kind, places, requests, skipped, notes) if requests else []
        require_jobs(path, jobs, skipped)
        notes += filter(None, [header.layout.note])
        if kind == "cpu" and "cpus" not in header.at:
            notes.append("there is no column cpus, so each job takes one")
        notes += unused_notes(header.row, [*header.at.values(), *places.values()])
        notes = [f"{path.name}: {note}" for note in notes]
        return Workload(jobs, skipped, notes, {"devices": {kind: 8}})

    def _header(self, table: Table) -> Header:
        if not (rows := first_rows(table.sample)):
            raise InputError(f"{table.path}: there is no table in it")
        rows = [unwritten] if (unwritten := unwritten_header(rows)) else rows
        header = max((as_header(row, self.columns) for row in rows), key=lambda one: len(one.at))
        cells = header.row.cells
        refuse_twins(table, header.row, header.at.values())
        for role, name in self.columns.items():
            if name and role not in header.at:
                cause = f"columns.{role}: there is no column {name!r}"
                raise table.error(header.row, f"{cause}; {suggest(name, cells)}")
        if missing := header.missing():
            example = ", ".join(f'{role} = "..."' for role in missing)
            raise table.error(
                header.row,
                f"no column is known to give {' or '.join(missing)}; "
                f"choose among {', '.join(cells)} with columns = {{ {example} }}",
            )
        # Only one column gives the devices, and one that the user names comes first.
        chosen = [role for role in ("cpus", "gpu_percent") if self.columns.get(role)]
        if header.at.get("gpus", -1) == header.at.get("gpu_percent"):
            del header.at["gpus"]  # PAI's `plan_gpu` is in percent, whatever role it is given
        roles = dict.fromkeys([*chosen, "gpus", "gpu_percent", "cpus"])
        for role in [role for role in roles if role in header.at][1:]:
            del header.at[role]
        return header

    def _jobs(
        self,
        table: Table,
        header: Header,
        kind: str,
        attribute_columns: dict[str, int],
        requests: Sequence[_Request],
        skipped: Counter[str],
        notes: list[str],
    ) -> list[JobSpec]:
        """Return the jobs in order of arrival, and add to `skipped` and `notes`."""
        rows = [request.row for request in requests]
        times = JobTimes(self, table, header, rows)
        notes += times.notes
        if "queue" not in self.columns and _holds_waits(header, rows, times.wait_s.tolist()):
            notes.append(f"{header.name('queue')!r} is the time waited, and names no queue")
            del header.at["queue"]
        kept = []
        columns = (one.tolist() for one in (times.submit_s, times.length_s, times.deadline_s))
        for request, submit_s, length_s, deadline_s in zip(requests, *columns, strict=True):
            if math.isnan(length_s):
                skipped[_NEVER_RAN] += 1
            elif not math.isnan(submit_s):
                kept.append((request, submit_s, length_s, deadline_s))
            elif is_blank(cell := _text(header, request.row, "submit")):
                raise table.error(
                    request.row, f"{header.name('submit')} should be a time, not {cell!r}"
                )
            else:
                skipped["jobs whose submit time is zero among dates"] += 1
        _refuse_repeats(table, [one[0] for one in kept])
        if fractions := sum(not one[0].devices.is_integer() for one in kept):
            notes.append(f"{fractions:,} jobs ask for part of a device, and get a whole one")
        kept.sort(key=lambda one: one[1])
        attrs = attributes(table, [one[0].row for one in kept], attribute_columns)
        jobs = []
        for (request, submit_s, length_s, deadline_s), own in zip(kept, attrs, strict=True):
            job = _job(header, kind, request, submit_s - kept[0][1], length_s)
            due_s = None if math.isnan(deadline_s) else deadline_s - kept[0][1]
            jobs.append(
                replace(job, deadline_s=due_s, attrs=own) if own or due_s is not None else job
            )
        return jobs


def _text(header: Header, row: Row, role: str) -> str:
    return row.cells[header.at[role]] if role in header.at else ""


def _requests(table: Table, header: Header, kind: str) -> tuple[list[_Request], Counter[str]]:
    """Return the rows that have a length and ask for devices, and the others' counts by cause."""
    timing = ["duration"] if "duration" in header.at else ["start", "end"]
    first, last = header.at[timing[0]], header.at[timing[-1]]
    requests = []
    skipped: Counter[str] = Counter()
    for number, row in enumerate(table.rows(header.row)):
        if is_blank(row.cells[first]) or is_blank(row.cells[last]):
            skipped[_NEVER_RAN] += 1
        elif devices := _devices(table, header, row):
            name, task = _text(header, row, "id") or str(number), _text(header, row, "task")
            requests.append(_Request(row, f"{name}/{task}" if task else name, devices))
        else:
            skipped[f"jobs that ask for no {kind.upper()}"] += 1
    return requests, skipped


def _devices(table: Table, header: Header, row: Row) -> float:
    """Return the devices that all of a job's instances ask for."""

    def amount(role: str, default: float | None = None) -> float:
        if default is not None and is_blank(_text(header, row, role)):
            return default
        return table.number(row, header.at[role], header.name(role), least=0)

    if "gpu_percent" in header.at:
        each = amount("gpu_percent", 0.0) / 100
    else:
        each = amount("gpus") if "gpus" in header.at else amount("cpus", header.layout.cpus)
    if each == 1 and "gpu_milli" in header.at:
        each = amount("gpu_milli", 0.0) / 1000 or 1.0
    return float(
        round(each * amount("instances"), 9) if each and "instances" in header.at else each
    )


def _holds_waits(header: Header, rows: Sequence[Row], waits_s: Sequence[float]) -> bool:
    """Return whether the column `queue` gives the seconds from submission to start."""
    pairs = [(_text(header, r, "queue"), s) for r, s in zip(rows, waits_s, strict=True) if s >= 0]
    return any(wait_s > 1 for _, wait_s in pairs) and all(
        any(abs(value - wait_s) <= 1 for value in readings(cell).values()) for cell, wait_s in pairs
    )


@lru_cache(maxsize=256)
def _gpu_types(cell: str) -> tuple[str, ...]:
    names = (name.strip() for name in cell.split("|"))
    return tuple(dict.fromkeys(name for name in names if not is_blank(name)))


def _job(header: Header, kind: str, request: _Request, submit_s: float, work_s: float) -> JobSpec:
    row, width = request.row, math.ceil(request.devices)
    queue, user = _text(header, row, "queue"), _text(header, row, "user")
    profile = _placeholder(_text(header, row, "model")) if kind == "gpu" else None
    limit = _gpu_types(_text(header, row, "gpu_types")) if profile else ()
    stage = StageSpec("train", work_s, width=width, profile=profile, gpu_types=limit)
    return JobSpec(
        request.id, submit_s, (stage,), None if queue in ("", "-") else queue, user or None
    )


def _refuse_repeats(table: Table, requests: Sequence[_Request]) -> None:
    lines: dict[str, int] = {}
    for row, name, _ in requests:
        if lines.setdefault(name, row.line) != row.line:
            raise table.error(row, f"the job {name!r} is already on line {lines[name]}")
