"""Measures the runs of the GREEN experiment: with idle draw, in a window, and by job length."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.sparse import csr_array

from mrsched.study import Interval, interval, mean_power_kw

Floats = NDArray[np.float64]

HOUR_S, WINDOW_H, IDLE_W = 3600, 48, 40
CLASSES = {"under 10 min": 600, "10 min to 1 h": 3600, "1 to 10 h": 36_000, "over 10 h": math.inf}


def hours_of(attempts: pd.DataFrame) -> int:
    return max(WINDOW_H, math.ceil(attempts["finish_s"].max() / HOUR_S))


def net_kwh(attempts: pd.DataFrame, hours: int) -> Floats:
    """Return for each hour the energy beyond what the cluster would have drawn idle."""
    net_w = attempts["power_w"] - IDLE_W * attempts["width"]
    return mean_power_kw(attempts.assign(power_w=net_w), HOUR_S * np.arange(hours + 1))


def emissions(attempts: pd.DataFrame, kg_per_kwh: Floats, gpus: int) -> dict[str, float]:
    """Return a run's energy and carbon. `cuts` adds the whole run's `net_` and `idle_` parts."""
    hours, idle_kw = hours_of(attempts), gpus * IDLE_W / 1000
    net, kg_per_kwh = net_kwh(attempts, hours), kg_per_kwh[:hours]
    idle = idle_kw * np.clip(attempts["finish_s"].max() / HOUR_S - np.arange(hours), 0, 1)
    in_window = net[:WINDOW_H] + idle_kw
    return {
        "net_kwh": net.sum(),
        "idle_kwh": idle.sum(),
        "net_kg": net @ kg_per_kwh,
        "idle_kg": idle @ kg_per_kwh,
        "window_kwh": in_window.sum(),
        "window_kg": in_window @ kg_per_kwh[:WINDOW_H],
    }


def work_h(curves: pd.DataFrame) -> "pd.Series[float]":
    """Return each job's work: its GPU-hours at its least width."""
    least = curves.groupby("job").first()
    return least["width"] * least["length_s"] / HOUR_S


def window_work_h(attempts: pd.DataFrame, curves: pd.DataFrame) -> float:
    """Return the work done in the window, that of unfinished jobs included.

    A job's progress is shared among its spells by their time and width, so that all of it adds up.
    """
    keys = ["job", "start_s", "finish_s", "overhead_s"]
    spells = attempts.groupby(keys, as_index=False, observed=True)[["width"]].sum().merge(curves)
    from_s = spells["start_s"] + spells["overhead_s"]
    whole = (spells["finish_s"] - from_s) / spells["length_s"]
    early = (spells["finish_s"].clip(upper=WINDOW_H * HOUR_S) - from_s).clip(lower=0)
    done = (early / spells["length_s"]).groupby(spells["job"]).sum()
    return float((done / whole.groupby(spells["job"]).sum() * work_h(curves)).sum())


def by_length(jobs: pd.DataFrame, curves: pd.DataFrame) -> dict[str, float]:
    """Return the mean completion time in each of the paper's classes of length."""
    lengths_s = jobs["job"].map(curves.groupby("job")["length_s"].first())
    classes = pd.cut(lengths_s, [-1, *CLASSES.values()], labels=list(CLASSES))
    means_s = jobs["response_s"].groupby(classes, observed=False).mean()
    return {name: means_s[name] for name in CLASSES}


def most_by_reordering_kg(attempts: pd.DataFrame, jobs: pd.DataFrame, kg_per_kwh: Floats) -> float:
    """Return the most carbon that another order of a run's work could save, with perfect foresight.

    In each hour as many GPUs are busy as in the run. Each job keeps its GPU-hours, its mean power
    for each GPU and its arrival, and is never wider than it was. Restarts cost nothing more.
    """
    hours = hours_of(attempts)
    edges_s = HOUR_S * np.arange(hours + 1)
    busy = mean_power_kw(attempts.assign(power_w=1000 * attempts["width"]), edges_s)
    held_h = (attempts["finish_s"] - attempts["start_s"]) / HOUR_S
    rows = attempts.assign(gpu_h=held_h * attempts["width"], wh=held_h * attempts["power_w"])
    totals = rows.groupby("job", observed=True)[["gpu_h", "wh"]].sum().query("gpu_h > 0")
    kw = totals["wh"] / totals["gpu_h"] / 1000
    spells = rows.groupby(["job", "start_s", "finish_s"], observed=True)["width"].sum()
    widest = spells.groupby("job", observed=True).max()[totals.index].to_numpy()
    submit_s = jobs.set_index("job")["submit_s"][totals.index].to_numpy()
    present_h = np.clip((edges_s[1:] - submit_s[:, None]) / HOUR_S, 0, 1)
    job, hour = present_h.nonzero()  # a variable for each: the job's GPU-hours in that hour
    places = np.concatenate([job, len(totals) + hour]), np.tile(np.arange(len(job)), 2)
    found = linprog(  # type: ignore[call-overload]  # SciPy's stubs lack sparse rows
        kw.to_numpy()[job] * kg_per_kwh[hour],
        A_eq=csr_array((np.ones(2 * len(job)), places), (len(totals) + hours, len(job))),
        b_eq=np.concatenate([totals["gpu_h"], busy]),
        bounds=np.column_stack([np.zeros(len(job)), widest[job] * present_h[job, hour] + 1e-9]),
        options={"presolve": False},  # which would take far longer than the solving
    )
    even_w = 1000 * attempts["job"].map(kw).astype(float).fillna(0) * attempts["width"]
    as_run_kg = mean_power_kw(attempts.assign(power_w=even_w), edges_s) @ kg_per_kwh[:hours]
    return float(as_run_kg - (np.nan if found.fun is None else found.fun))


def totals(rows: pd.DataFrame, metric: str, policies: Sequence[str]) -> pd.DataFrame:
    """Return a column for each policy, by seed and region.

    The metrics `kg` and `kwh` are of the whole run, with idle draw until the slowest of them ends.
    """

    def column(name: str) -> pd.DataFrame:
        return rows.pivot(index=["seed", "region"], columns="policy", values=name)[list(policies)]

    if metric not in ("kg", "kwh"):
        return column(metric).dropna()
    return column(f"net_{metric}").add(column(f"idle_{metric}").max(axis=1), axis=0).dropna()


def cuts(rows: pd.DataFrame, metric: str, policy: str, baseline: str) -> "pd.Series[float]":
    """Return for each seed how far the policy is below the baseline in %, as a mean of regions."""
    both = totals(rows, metric, [policy, baseline])
    return 100 * (1 - both.iloc[:, 0] / both.iloc[:, 1]).groupby("seed").mean()


def cut(rows: pd.DataFrame, metric: str, policy: str, baseline: str) -> Interval:
    return interval(cuts(rows, metric, policy, baseline))


def rise(rows: pd.DataFrame, metric: str, policy: str, baseline: str) -> Interval:
    return cut(rows, metric, policy, baseline).scaled(-1)


def by_region(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(region): own for region, own in rows.groupby("region", sort=False)}


def columns(name: str, found: Interval) -> dict[str, float]:
    """Return a change and its margin as a table's cells."""
    return {f"{name}_change": found.mean, f"{name}_margin": found.high - found.mean}
