"""The output of Slurm's `sacct`."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from mrsched.errors import InputError
from mrsched.inputs.readers.base import require_jobs
from mrsched.inputs.readers.batch.logged import LoggedJob, LogReader
from mrsched.inputs.readers.batch.sacct_fields import COMMAND, Fields
from mrsched.inputs.readers.batch.sacct_table import has_fixed_columns, header_in, rows_below
from mrsched.inputs.readers.columns import unused_notes
from mrsched.inputs.readers.gpu.layouts import as_header
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table
from mrsched.inputs.readers.times import DATES, TimeSettings
from mrsched.model.workload import Workload

_JOB_ID = re.compile(r"(\d+(?:_\d+|_\[.*|\+\d+)?)(\..*)?")
_UNFINISHED = ("RUNNING", "SUSPENDED", "COMPLETING")
_EPOCH_S = (1e8, 1e10)  # as SLURM_TIME_FORMAT=%s prints times
_PER_NODE = 8


class _Run(NamedTuple):
    job: LoggedJob
    start_s: float  # NaN if no column gives it
    cluster: str


class SacctReader(LogReader, TimeSettings):
    name = "sacct"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        # With a job table's own columns beside sacct's, it is a job table.
        return (header := header_in(head)) is not None and bool(as_header(header, {}).missing())

    def read(self, path: Path) -> Workload:
        table = Table(path, self.decimal)
        if (header := header_in(table.sample)) is None:
            raise InputError(f"{path}: no header names JobID and CPUs or TRES; run {COMMAND}")
        fields = Fields(table, header)
        skipped: Counter[str] = Counter()
        runs = list(self._runs(fields, skipped))
        require_jobs(path, runs, skipped)
        runs, repeats = _told_apart(runs, skipped)
        cluster, note = _cluster(runs)
        notes = [note, *_notes(runs, repeats), *unused_notes(header, fields.at.values())]
        return self._workload(path, [run.job for run in runs], skipped, notes, cluster)

    def _times_s(self, fields: Fields, rows: Sequence[Row], field: str) -> list[float]:
        if field not in fields.at:
            return [math.nan] * len(rows)
        dated = [row for row in rows if fields.text(row, field).lower() not in ("", "unknown")]
        column = self.read_times(fields.table, fields.header, dated, fields.at[field])
        by_line = dict(zip((row.line for row in dated), column.values.tolist(), strict=True))
        for row in dated if column.unit != DATES else ():
            if not _EPOCH_S[0] < by_line[row.line] < _EPOCH_S[1]:
                raise fields.error(row, field, "a date, or the seconds since 1970")
        return [by_line.get(row.line, math.nan) for row in rows]

    def _runs(self, fields: Fields, skipped: Counter[str]) -> Iterator[_Run]:
        rows = list(_job_rows(fields, skipped))
        times_s = (self._times_s(fields, rows, field) for field in ("submit", "start", "end"))
        for row, submit_s, start_s, end_s in zip(rows, *times_s, strict=True):
            state = fields.text(row, "state").upper()
            if state == "PENDING" or ("start" in fields.at and math.isnan(start_s)):
                skipped["jobs that never started"] += 1
            elif state in _UNFINISHED or ("end" in fields.at and math.isnan(end_s)):
                skipped["jobs that had not ended"] += 1
            elif not (run_s := fields.length_s(row, end_s - start_s)):
                skipped["jobs of no length"] += 1
            elif not (devices := fields.devices(row))[1]:
                skipped["jobs with neither CPUs nor GPUs"] += 1
            elif math.isnan(submit_s):
                raise fields.error(row, "submit", "a time")
            else:
                owner = fields.text(row, "queue") or None, fields.text(row, "user") or None
                times = submit_s, run_s, fields.limit_s(row)
                job = LoggedJob(fields.text(row, "id"), *times, *devices, *owner)
                yield _Run(job, start_s, fields.text(row, "cluster"))


def _job_rows(fields: Fields, skipped: Counter[str]) -> Iterator[Row]:
    needed = [place for field, place in fields.at.items() if field not in ("state", "limit")]
    may_be_cut = needed if has_fixed_columns(fields.table) else []
    for row in rows_below(fields.table, fields.header):
        name = _JOB_ID.fullmatch(fields.text(row, "id"))
        if name and name[2]:
            skipped["steps, whose time is part of their job's"] += 1
            continue
        for place in may_be_cut:
            if (cell := row.cells[place]).endswith("+"):
                cause = f"{fields.header.cells[place]} is cut short to {cell!r}"
                raise fields.table.error(row, f"{cause}; run sacct with --parsable2")
        if not name:
            raise fields.error(row, "id", "a job's or a step's number")
        yield row


def _told_apart(runs: Sequence[_Run], skipped: Counter[str]) -> tuple[list[_Run], int]:
    """Return the runs with ids of their own, and how many repeat a job. A copy of a row goes."""
    kept: list[_Run] = []
    counts: Counter[str] = Counter()
    earlier: dict[tuple[str, str], _Run] = {}
    distinct = {repr(run): run for run in runs}  # as NaN equals nothing
    skipped += Counter({"rows that are there twice": len(runs) - len(distinct)})
    for run in sorted(distinct.values(), key=lambda run: (run.job.submit_s, run.start_s)):
        job, key = run.job, (run.cluster, run.job.id)
        counts[job.id] += 1
        if before := earlier.get(key):
            began_s = before.job.submit_s if math.isnan(before.start_s) else before.start_s
            job = job._replace(submit_s=max(job.submit_s, began_s + before.job.run_s))
        name = job.id if counts[job.id] == 1 else f"{job.id}#{counts[job.id]}"
        earlier[key] = run._replace(job=job._replace(id=name))
        kept.append(earlier[key])
    return kept, len(kept) - len(earlier)


def _peak(runs: Sequence[_Run], kind: str) -> int:
    """Return the most devices of a kind that were in use at once, or that one job used."""
    own = [run for run in runs if run.job.kind == kind]
    timed = [run for run in own if not math.isnan(run.start_s)]
    changes = [(run.start_s, run.job.width) for run in timed]
    changes += [(run.start_s + run.job.run_s, -run.job.width) for run in timed]
    in_use = accumulate(change for _, change in sorted(changes))
    return max([0, *in_use, *(run.job.width for run in own)])


def _cluster(runs: Sequence[_Run]) -> tuple[dict[str, Any], str]:
    """Return a cluster that could have run the log, and a note on it."""
    peaks = {kind: peak for kind in ("gpu", "cpu") if (peak := _peak(runs, kind))}
    main = next(iter(peaks))
    nodes = math.ceil(peaks[main] / _PER_NODE)
    devices = {kind: math.ceil(peak / nodes) for kind, peak in peaks.items()} | {main: _PER_NODE}
    each = " with ".join(f"{count:,} {kind.upper()}s" for kind, count in devices.items())
    note = f"unless [cluster] says otherwise, the cluster fits the log: {nodes:,} x {each}"
    return {"nodes": nodes, "devices": devices}, note


def _notes(runs: Sequence[_Run], repeats: int) -> Iterator[str]:
    if any(run.job.kind == "gpu" for run in runs):
        yield "a job with GPUs holds only those; its CPUs are not counted"
    if repeats:
        yield f"later runs of requeued jobs, each a job with a name such as 101#2: {repeats:,}"
    if parts := sum("+" in run.job.id for run in runs):
        yield f"components of heterogeneous jobs, which are scheduled apart: {parts:,}"
    if len(clusters := {run.cluster for run in runs}) > 1:
        yield f"its {len(clusters)} clusters are taken as one"
