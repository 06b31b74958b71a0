"""Tables with a row for each training job: ITP, Philly, Tiresias, Alibaba 2023, GAIA and others."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic import Field, field_validator

from mrsched.errors import InputError, suggest
from mrsched.inputs.limits import MAX_JOBS
from mrsched.inputs.readers.base import WorkloadReader
from mrsched.inputs.readers.columns import Names, find_columns, header_columns, is_blank
from mrsched.inputs.readers.rows import Row, first_rows
from mrsched.inputs.readers.tables import Table, column_key, find_header
from mrsched.inputs.readers.times import TimeSettings, unit_s
from mrsched.model.profile import Profile
from mrsched.model.workload import JobSpec, StageSpec, Workload

_NAMES: Names = {
    "id": ("job_id", "jobid", "job", "id", "name"),
    "submit": (
        "submit_s", "submit_time", "submission_time", "submit", "arrival_time", "creation_time",
        "timestamp",
    ),
    "duration": ("duration_s", "duration", "length", "runtime", "run_time"),
    "start": ("scheduled_time", "start_time", "start"),
    "end": ("deletion_time", "end_time", "finish_time", "end"),
    "gpus": ("num_gpus", "num_gpu", "gpu_num", "gpus"),
    "cpus": ("cpus",),
    "gpu_milli": ("gpu_milli",),
    "model": ("model_name", "model"),
    "user": ("user",),
    "queue": ("queue",),
}  # fmt: skip


def _missing(found: dict[str, int]) -> list[str]:
    has = {
        "submit": "submit" in found,
        "duration": "duration" in found or {"start", "end"} <= found.keys(),
        "gpus": "gpus" in found or "cpus" in found,
    }
    return [role for role, there in has.items() if not there]


@cache
def _placeholder(model: str) -> Profile:
    """Return an empty profile, which marks a GPU job and names its model for `[profiles]`."""
    return Profile(name=model)


class JobTableReader(WorkloadReader, TimeSettings):
    """`columns` maps roles, such as `submit`, to the file's own names for them."""

    name = "gpu-jobs"

    columns: dict[str, str] = Field(default_factory=dict)

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, given: dict[str, str]) -> dict[str, str]:
        for role in given:
            if role not in _NAMES:
                raise ValueError(f"unknown role {role!r}; {suggest(role, _NAMES)}")
        return given

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        # One role may be missing, so that `read` can say which.
        def is_header(keys: list[str]) -> bool:
            return len(_missing(find_columns(keys, _NAMES))) <= 1

        return bool(find_header(head, is_header))

    def read(self, path: Path) -> Workload:
        table = Table(path, self.decimal, MAX_JOBS)
        header, at = self._header(table)
        devices = "gpus" if "gpus" in at and "cpus" not in self.columns else "cpus"
        skipped: Counter[str] = Counter()
        rows, widths, numbers = [], [], []
        fractions = 0
        timing = [at["duration"]] if "duration" in at else [at["start"], at["end"]]
        for number, row in enumerate(table.rows(header)):
            count = _amount(table, header, row, at[devices])
            if any(is_blank(row.cells[place]) for place in timing):
                skipped["jobs that were never scheduled, or have no length"] += 1
            elif not count:
                skipped[f"jobs that ask for no {devices[:-1].upper()}"] += 1
            else:
                if "gpu_milli" in at and count == 1 and not is_blank(row.cells[at["gpu_milli"]]):
                    count = _amount(table, header, row, at["gpu_milli"]) / 1000 or 1.0
                fractions += count != math.ceil(count)
                rows.append(row)
                widths.append(math.ceil(count))
                numbers.append(str(number))
        if skipped and not rows:
            causes = "".join(f"; skipped {count:,} {cause}" for cause, count in skipped.items())
            raise InputError(f"{path}: there is no job to run{causes}")

        def texts(role: str) -> list[str]:
            return [row.cells[at[role]] for row in rows] if role in at else [""] * len(rows)

        submits_s = self.seconds(table, rows, at["submit"], header.cells[at["submit"]])
        first_s = min(submits_s, default=0.0)
        ids = [given or number for given, number in zip(texts("id"), numbers, strict=True)]
        _refuse_repeats(table, rows, ids)
        lengths_s = self._lengths_s(table, header, rows, timing)
        profiles = [_placeholder(model) if devices == "gpus" else None for model in texts("model")]
        stages = [
            StageSpec("train", work_s, width=width, profile=profile)
            for work_s, width, profile in zip(lengths_s, widths, profiles, strict=True)
        ]
        jobs = [
            JobSpec(name, submit_s - first_s, (stage,), queue or None, user or None)
            for name, submit_s, stage, queue, user in zip(
                ids, submits_s, stages, texts("queue"), texts("user"), strict=True
            )
        ]
        jobs.sort(key=lambda job: job.submit_s)
        notes = [f"{path.name}: {fractions:,} jobs ask for part of a device, and get a whole one"]
        return Workload(jobs, skipped, notes if fractions else (), {"devices": {devices[:-1]: 8}})

    def _header(self, table: Table) -> tuple[Row, dict[str, int]]:
        names = {**_NAMES, **{role: (column_key(name),) for role, name in self.columns.items()}}
        if "end" in self.columns and "duration" not in self.columns:
            del names["duration"]
        rows = first_rows(table.sample)
        if not rows:
            raise InputError(f"{table.path}: there is no table in it")
        header = max(
            rows, key=lambda row: len(find_columns([column_key(c) for c in row.cells], names))
        )
        at = header_columns(table, header, names)
        for role, name in self.columns.items():
            if role not in at:
                cause = f"columns.{role}: there is no column {name!r}"
                raise table.error(header, f"{cause}; {suggest(name, header.cells)}")
        if missing := _missing(at):
            example = ", ".join(f'{role} = "..."' for role in missing)
            raise table.error(
                header,
                f"no column is known to give {' or '.join(missing)}; "
                f"choose among {', '.join(header.cells)} with columns = {{ {example} }}",
            )
        return header, at

    def _lengths_s(
        self, table: Table, header: Row, rows: Sequence[Row], timing: list[int]
    ) -> list[float]:
        if len(timing) == 1:
            unit = unit_s(header.cells[timing[0]]) or 1.0
            return [_amount(table, header, row, timing[0]) * unit for row in rows]
        starts_s, ends_s = (self.seconds(table, rows, at, header.cells[at]) for at in timing)
        lengths_s = [end_s - start_s for start_s, end_s in zip(starts_s, ends_s, strict=True)]
        for row, length_s in zip(rows, lengths_s, strict=True):
            if length_s < 0:
                raise table.error(row, "the job ends before it starts")
        return lengths_s


def _amount(table: Table, header: Row, row: Row, column: int) -> float:
    return table.number(row, column, header.cells[column], least=0)


def _refuse_repeats(table: Table, rows: Sequence[Row], ids: Sequence[str]) -> None:
    lines: dict[str, int] = {}
    for row, name in zip(rows, ids, strict=True):
        if lines.setdefault(name, row.line) != row.line:
            raise table.error(row, f"the job {name!r} is already on line {lines[name]}")
