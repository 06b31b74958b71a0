"""Where one job's time went, in parts that sum to its response time.

Each instant is shared among the devices that the job held then. An instant in which it held none
is a wait, and belongs to the stage that starts next.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

PARTS = ("waiting", "launch and reading", "working", "failed", "killed", "preempted", "backups")
DEVICES = "devices"

_TASK = ["stage", "task"]


def _losses(rows: pd.DataFrame) -> NDArray[np.object_]:
    """Return for each row the part that all its time counts under if it was wasted, else ""."""
    outcome = rows["outcome"].to_numpy(object)
    done = rows[(outcome == "done") | rows["output_lost_s"].notna()]
    ends = [*_TASK, "finish_s"]
    overtaken = pd.MultiIndex.from_frame(rows[ends]).isin(pd.MultiIndex.from_frame(done[ends]))
    failed = (outcome == "failed") | rows["output_lost_s"].notna().to_numpy()
    killed = outcome == "killed"
    return np.select([failed, killed & overtaken, killed], ["failed", "backups", "killed"], "")


def _resumed(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Return for each row whether its attempt resumes a preempted one."""
    names = [*_TASK, "attempt"]
    stopped = rows.loc[rows["outcome"] == "preempted", names]
    following = pd.MultiIndex.from_frame(stopped.assign(attempt=stopped["attempt"] + 1))
    return pd.MultiIndex.from_frame(rows[names]).isin(following)


def time_spent(attempts: pd.DataFrame, submit_s: float) -> pd.DataFrame:
    """Return a row of seconds for each stage, in order of starting, with a column for each part.

    `attempts` are one job's, in one run. The column `devices` is the mean number that a stage
    held, from its first start to its last end.
    """
    rows = attempts.astype({"stage": object}).sort_values("start_s", kind="stable")
    start_s, finish_s, overhead_s, width = (
        rows[name].to_numpy(float) for name in ("start_s", "finish_s", "overhead_s", "width")
    )
    work_from_s = np.minimum(start_s + overhead_s, finish_s)
    times_s = np.unique(np.concatenate([start_s, finish_s, [submit_s]]))
    held = np.cumsum(
        np.bincount(np.searchsorted(times_s, start_s), width, len(times_s))
        - np.bincount(np.searchsorted(times_s, finish_s), width, len(times_s))
    )[:-1]
    # A clock that runs at one device's share of the time.
    clock_s = np.append(0.0, np.cumsum(np.diff(times_s) * (held > 0) / np.maximum(held, 1)))
    begun, ready, ended = (
        np.interp(at, times_s, clock_s) for at in (start_s, work_from_s, finish_s)
    )
    idle_since_s = np.maximum.accumulate(np.append(submit_s, finish_s))[:-1]

    lost, resumed = _losses(rows), _resumed(rows)
    shares = (
        (np.where(resumed, "preempted", "waiting"), np.maximum(start_s - idle_since_s, 0.0)),
        (
            np.where(lost != "", lost, np.where(resumed, "preempted", "launch and reading")),
            (ready - begun) * width,
        ),
        (np.where(lost != "", lost, "working"), (ended - ready) * width),
    )
    columns = {
        part: sum(np.where(names == part, seconds, 0.0) for names, seconds in shares)
        for part in PARTS
    }
    stages = rows["stage"].to_numpy()
    table = pd.DataFrame(columns).groupby(stages, sort=False).sum()
    device_s = pd.Series((finish_s - start_s) * width).groupby(stages).sum()
    span_s = pd.Series(finish_s).groupby(stages).max() - pd.Series(start_s).groupby(stages).min()
    return table.assign(**{DEVICES: device_s / span_s})
