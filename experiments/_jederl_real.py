"""Runs `jederl` on real workflows and Alibaba's jobs, on which it was not trained."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mrsched import InputError
from mrsched.study import Claim, Study, bound_claim, interval, read_jobs

MEAN = "mean_response_s"
BATCH_JOBS, MOST_TASKS = 25, 1000  # a network decides each task, so the largest jobs take long

Jobs = list[dict[str, Any]]


def workflows(folder: Path) -> dict[str, Jobs]:
    """Return the workflow of each file in a folder, by the file's name."""
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    if not files:
        raise InputError(f"{folder}: --workflows should be a folder of WfCommons or DAX files")
    return {path.name: read_jobs(path) for path in files}


def alibaba_batches(file: Path, most: int) -> dict[str, Jobs]:
    """Return batches of consecutive jobs, without the largest. A batch's jobs arrive together."""
    jobs = read_jobs(file, format="alibaba-batch")
    jobs = [job for job in jobs if sum(stage["tasks"] for stage in job["stages"]) <= MOST_TASKS]
    return {
        f"batch {number + 1}": [job | {"submit_s": 0} for job in jobs[first : first + BATCH_JOBS]]
        for number, first in enumerate(range(0, len(jobs), BATCH_JOBS)[:most])
    }


def compare(
    study: Study,
    sources: Mapping[str, Mapping[str, Jobs]],
    clusters: Mapping[str, Any],
    rivals: Sequence[str],
) -> pd.DataFrame:
    """Return `jederl`'s change against the best rival, for each sample of jobs on each cluster."""
    rows = []
    for source, samples in sources.items():
        for sample, jobs in samples.items():
            for name, cluster in clusters.items():
                given = {"policies": ["jederl", *rivals], "workload": {"jobs": jobs}}
                results = study.run(f"{source}, {sample}, {name}", given | {"cluster": cluster})
                means_s = results.summary.set_index("policy")[MEAN]
                best = str(means_s[list(rivals)].idxmin())
                more = 100 * (means_s["jederl"] / means_s[best] - 1) if means_s[best] else 0.0
                rows.append((source, name, sample, means_s["jederl"], best, more))
    columns = ["source", "cluster", "sample", MEAN, "best_rival", "change_percent"]
    return pd.DataFrame(rows, columns=columns)


def claims(table: pd.DataFrame, most_behind: float) -> Iterator[Claim]:
    what = "the mean over the samples of the change against each sample's best rival"
    for (source, cluster), rows in table.groupby(["source", "cluster"], sort=False):
        text = f"jederl against the best rival: {source} on {cluster} (%)"
        yield bound_claim(text, interval(rows["change_percent"]), what, at_most=most_behind)
