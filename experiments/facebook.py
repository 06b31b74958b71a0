"""Runs a day of Facebook's MapReduce jobs, from a SWIM trace, under every locality policy."""

from pathlib import Path

import numpy as np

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
    figure, axes = figures.panels(1, len(columns), size=(2.9, 3.3), sharey=True)
    for one, (label, values) in zip(axes, columns.items(), strict=True):
        bars = one.barh(POLICIES, values[POLICIES], color=figures.COLOURS[0])
        one.bar_label(bars, fmt="{:,.1f}", fontsize=8, padding=2)
        one.set_xlabel(label)
        one.grid(False)
        if np.ptp(np.log10(values.clip(lower=1))) > 1 and "(s)" in label:
            one.set_xscale("log")
        one.margins(x=0.25)
    axes[0].invert_yaxis()
    caption = (
        f"Simulated: the maps of {jobs['job'].nunique():,} jobs of {trace.name}, on 30 nodes of 2 "
        f"slots in 3 racks. Small jobs have at most {SMALL_JOB_MAPS} maps. Seeds: {seeds}."
    )
    study.figure("facebook", figure, caption)


if __name__ == "__main__":
    run_script(__file__)
