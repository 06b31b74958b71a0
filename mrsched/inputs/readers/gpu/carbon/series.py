"""A series of carbon intensities, made from rows that may have gaps and repeats."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from statistics import fmean, median_low
from typing import Any

from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table
from mrsched.model.carbon import DAY_S, HOUR_S

LATEST_S = 253_402_214_400.0  # the last day that a date can name


@dataclass(frozen=True)
class Series:
    """Values in g/kWh, by seconds since 1970. Each holds until the next, the last until `end_s`."""

    times_s: list[float]
    g_per_kwh: list[float]
    end_s: float
    skipped: Counter[str]
    notes: list[str]

    def facts(self) -> dict[str, Any]:
        values = self.g_per_kwh
        steps_s = [after - before for before, after in pairwise([*self.times_s, self.end_s])]
        return {
            "skipped": self.skipped.total(),
            "skipped_by_cause": dict(self.skipped),
            "rows": len(values),
            "mean": fmean(values),
            "min": min(values),
            "max": max(values),
            "mean_over_time": fmean(values, steps_s),
            "start": iso_time(self.times_s[0]),
            "from": iso_time(self.times_s[0]),  # the released name of `start`
            "until": iso_time(self.end_s),
            "span_s": self.times_s[-1] - self.times_s[0],
            "notes": self.notes,
        }


def iso_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def series_of(
    table: Table,
    rows: Sequence[Row],
    times_s: Sequence[float],
    g_per_kwh: Sequence[float | None],
    notes: list[str],
) -> Series:
    """Return the series of the rows' values. A row without a value may have NaN as its time."""
    skipped: Counter[str] = Counter()
    found: dict[float, tuple[float, Row]] = {}
    for row, time_s, value in zip(rows, times_s, g_per_kwh, strict=True):
        if value is None:
            skipped["rows without a value"] += 1
            continue
        first, earlier = found.setdefault(time_s, (value, row))
        if first != value:
            hint = "if these are local times, set timezone"
            if not any(one % DAY_S > 0 for one in times_s):
                hint += "; if another column has the whole time, set time_column"
            line = table.where(earlier).rpartition(", ")[2]
            raise table.error(row, f"{line} has another value for {iso_time(time_s)}; {hint}")
        if earlier is not row:
            skipped["repeated rows"] += 1
    known_s, every_s = sorted(found), sorted({one for one in times_s if not math.isnan(one)})
    usual_s = median_low([b - a for a, b in pairwise(every_s)] or [HOUR_S])
    longest_step_s = max(1.5 * usual_s, HOUR_S if not skipped else 0.0)
    if gaps := [(b - a, a) for a, b in pairwise(known_s) if b - a > longest_step_s]:
        length_s, from_s = max(gaps)
        notes.append(
            f"the value before a gap holds through it; gaps: {len(gaps):,}, the longest "
            f"{length_s / HOUR_S:g} h from {iso_time(from_s)}"
        )
    values = [found[time_s][0] for time_s in known_s]
    return Series(known_s, values, min(known_s[-1] + usual_s, LATEST_S), skipped, notes)
