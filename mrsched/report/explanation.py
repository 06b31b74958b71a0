"""One job's time under each policy, as `mrsched explain` prints it."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mrsched.errors import InputError, suggest
from mrsched.report.selection import one_seed, trial_name
from mrsched.report.tables import TextTable
from mrsched.report.units import number
from mrsched.results.comparison import point_keys, points
from mrsched.results.run import as_frame
from mrsched.results.tables import ResultTables
from mrsched.results.time_spent import DEVICES, PARTS, time_spent

_ALWAYS_SHOWN = ("waiting", "launch and reading", "working")
_MOST_STAGES = 12


def _runs_with(results: ResultTables, summary: pd.DataFrame, job: str) -> pd.DataFrame:
    """Return a run of each policy, at the first point and seed that has the job."""
    known: set[str] = set()
    for rows in points(summary, point_keys(summary)):
        runs = summary.iloc[rows]
        while len(runs):
            trial = one_seed(runs)
            names = set(results.jobs_of(trial.index[0])["job"])
            if job in names:
                return trial
            known, runs = known or names, runs.drop(trial.index)
    hint = suggest(job, known) if known else "they have no jobs at all"
    raise InputError(f"these runs have no job {job!r}; {hint}")


def _attempts(results: ResultTables, row: int, job: str) -> pd.DataFrame:
    batches = results.runs[row].attempts.batches()
    own = [batch.filter(pc.equal(batch["job"], job)) for batch in batches]
    return as_frame(pa.concat_tables(own)) if own else pd.DataFrame()


def _lines(table: pd.DataFrame, every_stage: bool) -> Iterator[tuple[str, "pd.Series[float]"]]:
    """Yield each stage's line and then the sum. Of many stages, the shortest share a line."""
    seconds = table[list(PARTS)]
    kept = table.index
    if not every_stage and len(table) > _MOST_STAGES:
        kept = seconds.sum(axis=1).nlargest(_MOST_STAGES - 1).index
    yield from ((str(stage), row) for stage, row in table[table.index.isin(kept)].iterrows())
    if len(kept) < len(table):
        yield f"({len(table) - len(kept):,} others)", seconds.drop(kept).sum()
    if len(table) > 1:
        yield "(all)", seconds.sum()


def explain(
    results: ResultTables, summary: pd.DataFrame, job: str, every_stage: bool
) -> tuple[TextTable, list[str]]:
    """Return the table, and remarks on failed or empty jobs. `summary` holds the runs."""
    runs = _runs_with(results, summary, job)
    lines, remarks = [], []
    for row, policy in zip(runs.index, runs["policy"], strict=True):
        jobs = results.jobs_of(row)
        record = jobs[jobs["job"] == job].iloc[0]
        attempts = _attempts(results, row, job)
        if pd.notna(record["failure"]):
            counted = "Its time is counted until its last attempt ended."
            remarks.append(
                f"Under {policy} the job failed: {record['failure']}. "
                + (counted if len(attempts) else "It never started.")
            )
        elif not record["tasks"]:
            remarks.append(f"Under {policy} the job had no tasks.")
        if len(attempts):
            table = time_spent(attempts, record["submit_s"])
            lines += [(policy, *line) for line in _lines(table, every_stage)]
    shown = [p for p in PARTS if p in _ALWAYS_SHOWN or any(own[p] for *_, own in lines)]
    totals = [own[list(PARTS)].sum() for *_, own in lines]
    like = max(totals, default=0.0) / 10
    rows = [
        [
            policy,
            stage,
            *(number(seconds, like) for seconds in (*own[shown], total)),
            number(own.get(DEVICES, float("nan")), 10),
        ]
        for (policy, stage, own), total in zip(lines, totals, strict=True)
    ]
    title = f"Seconds from the submission of {job} to its end ({trial_name(runs)})"
    return TextTable(title, ["policy", "stage", *shown, "total", "mean devices"], rows, 2), remarks
