"""Reads sacct's cells: its times, limits and resources."""

import re
from typing import Literal

from mrsched.errors import InputError
from mrsched.inputs.readers.batch.sacct_table import FIELDS
from mrsched.inputs.readers.columns import header_columns, is_blank
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table
from mrsched.inputs.settings import brief

COMMAND = (
    "sacct --allusers --duplicates --parsable2 "
    "--format=JobID,User,Partition,Submit,Start,End,Elapsed,Timelimit,State,AllocTRES"
)
_CLOCK = re.compile(r"(?:(?:(\d{1,6})-)?(\d{1,6}):)?([0-5]?\d):([0-5]\d(?:\.\d+)?)")
_NO_LIMIT = ("", "unlimited", "partition_limit", "partition+", "invalid")  # + marks a cut


class Fields:
    """Reads the cells of sacct's rows by their meaning."""

    def __init__(self, table: Table, header: Row) -> None:
        self.table, self.header = table, header
        self.at = at = header_columns(table, header, FIELDS)
        has_length = at.keys() & {"elapsed", "elapsed_s"} or {"start", "end"} <= at.keys()
        if "submit" not in at or not has_length:
            lacking = "Submit" if "submit" not in at else "Elapsed, nor both Start and End"
            raise table.error(header, f"there is no column {lacking}; run {COMMAND}")

    def text(self, row: Row, field: str) -> str:
        cell = row.cells[self.at[field]] if field in self.at else ""
        return "" if is_blank(cell) else cell

    def error(self, row: Row, field: str, wanted: str) -> InputError:
        name, cell = self.header.cells[self.at[field]], row.cells[self.at[field]]
        return self.table.error(row, f"{name} should be {wanted}, not {brief(cell)}")

    def number(self, row: Row, field: str) -> float:
        return self.table.number(row, self.at[field], self.header.cells[self.at[field]], least=0)

    def clock_s(self, row: Row, field: str) -> float:
        if not (found := _CLOCK.fullmatch(self.text(row, field))):
            raise self.error(row, field, "a time such as 1-02:00:00")
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds

    def length_s(self, row: Row, span_s: float) -> float:
        """Return how long a job ran, without the time for which it was suspended."""
        if "elapsed_s" in self.at:
            return self.number(row, "elapsed_s")
        if "elapsed" in self.at:
            return self.clock_s(row, "elapsed")
        length_s = span_s - (self.clock_s(row, "suspended") if self.text(row, "suspended") else 0)
        if length_s < 0:
            raise self.table.error(
                row, "it ends before it starts; if the clocks went back, set timezone"
            )
        return length_s

    def limit_s(self, row: Row) -> float | None:
        field = "limit_min" if "limit_min" in self.at else "limit"
        if self.text(row, field).lower() in _NO_LIMIT:
            return None
        return (
            self.clock_s(row, field) if field == "limit" else 60 * self.number(row, field)
        ) or None

    def devices(self, row: Row) -> tuple[Literal["cpu", "gpu"], int]:
        """Return a job's GPUs if it has any, and else its CPUs."""
        listed = self.text(row, "tres")
        tres = dict(part.strip().partition("=")[::2] for part in listed.split(",") if listed)
        typed = [count for name, count in tres.items() if name.startswith("gres/gpu:")]
        gpus = [tres["gres/gpu"]] if "gres/gpu" in tres else typed
        gpus = gpus or re.findall(r"\bgpu(?::[^:,]+)?:(\d+)", self.text(row, "gres"))
        cpus = tres.get("cpu", "0")
        if not all(map(str.isdecimal, (*gpus, cpus))) or not all(tres.values()):
            raise self.error(row, "tres", "counts such as cpu=4,gres/gpu=2")
        if count := sum(map(int, gpus)):
            return "gpu", count
        if not self.text(row, "cpus"):
            return "cpu", int(cpus)
        if not (width := self.number(row, "cpus")).is_integer():
            raise self.error(row, "cpus", "a whole number")
        return "cpu", int(width)
