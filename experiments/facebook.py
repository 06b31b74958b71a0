"""Runs a day of Facebook's MapReduce jobs, from a SWIM trace, under every locality policy."""

from pathlib import Path

import numpy as np
from _names import NAMES

from mrsched.study import Study, figures, run_script

POLICIES = [
    "fifo", "fair", "delay", "fair+missed-offers", "fair+spark", "quincy", "maxweight",
    "mdps", "mdps-adaptive",
]  # fmt: skip
SMALL_JOB_MAPS = 25


def main(study: Study, trace: Path, seeds: int = 1) -> None:
    """The trace is a SWIM file. datasets/README.md says where to get one."""
    first = {"first_jobs": 200} if study.quick else {}
    scenario = {
        "policies": POLICIES,
        "seeds": seeds,
        "workload": {"file": str(trace), "format": "swim", "max_reduces": 0, **first},
        "cluster": {"nodes": 30, "racks": 3, "heartbeat_s": 3, "cross_rack_mb_s": 25},
    }
    results = study.run("day", scenario, show=True)
    jobs, attempts = results.jobs, results.attempts
    small = jobs[jobs["tasks"] <= SMALL_JOB_MAPS]
    maps = attempts[attempts["job"].isin(small["job"]) & (attempts["locality"] != "none")]
    columns = {
        "Mean response, all jobs (s)": jobs.groupby("policy")["response_s"].mean(),
        "Mean response, small jobs (s)": small.groupby("policy")["response_s"].mean(),
        "Node-local maps, all jobs (%)": 100
        * results.summary.groupby("policy")["node_local"].mean(),
        "Node-local maps, small jobs (%)": 100
        * (maps["locality"] == "node").groupby(maps["policy"]).mean(),
    }
    figure, axes = figures.panels(1, len(columns), "two-column", height_in=1.9, sharey=True)
    axes[1].sharex(axes[0])
    axes[3].sharex(axes[2])
    for one, (label, values) in zip(axes, columns.items(), strict=True):
        bars = one.barh(
            [NAMES[name] for name in POLICIES], values[POLICIES], color=figures.COLOURS[0]
        )
        one.bar_label(bars, fmt="{:,.1f}", fontsize=7, padding=2)
        one.set_xlabel(label.replace(", ", ",\n"))
        one.grid(False)
    times_s = np.concatenate(list(columns.values())[:2])
    axes[0].set_xlim(10 ** np.floor(np.log10(times_s.min())), 8 * times_s.max())
    figures.log_axis(axes[0], "x")
    axes[2].set(xlim=(0, 125), xticks=[0, 50, 100])  # with room for the numbers
    axes[0].invert_yaxis()
    caption = (
        f"Simulated: the maps of {jobs['job'].nunique():,} jobs of {trace.name}, on 30 nodes of 2 "
        f"slots in 3 racks. Small jobs have at most {SMALL_JOB_MAPS} maps. Seeds: {seeds}."
    )
    study.figure("facebook", figure, caption)


if __name__ == "__main__":
    run_script(__file__)
