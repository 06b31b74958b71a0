"""The graphs of the live jobs as arrays, with a row for each stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrsched import Job
from mrsched.toolkit import DeviceList, downward_ranks, upward_ranks

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

STAGE_FEATURES = 6
TINY_S = 1e-9


class JobGraph:
    """One job's stages as arrays.

    `load_s` is, by stage and kind, how long one task would occupy all the devices that can run it.
    """

    def __init__(self, job: Job, devices: DeviceList, kinds: list[str]) -> None:
        self.stages = stages = job.stages
        mean_s = {}
        self.load_s = np.zeros((len(stages), len(kinds)))
        for row, stage in enumerate(stages):
            run_s = devices.stage_run_s(stage)
            mean_s[stage] = fmean(run_s.values())
            rate = sum(1 / (each_s + TINY_S) for each_s in run_s.values())
            columns = [kinds.index(devices.kind_of[device]) for device in run_s]
            self.load_s[row, columns] = stage.width / rate
        self.run_s = np.array([mean_s[stage] for stage in stages])
        self.rank_s = np.array([*upward_ranks(devices, stages, mean_s).values()][::-1])
        row_of = {stage: row for row, stage in enumerate(stages)}
        pairs = [(row_of[above], row_of[stage]) for stage in stages for above, _ in stage.parents]
        self.edges = np.array(pairs, np.intp).reshape(-1, 2)
        levels = [1] * len(stages)
        for parent, child in pairs:
            levels[child] = max(levels[child], levels[parent] + 1)
        self.depth = max(levels)
        path_s, typical_s = self.rank_s.max() + TINY_S, self.run_s.mean() + TINY_S
        output_s = [sum(devices.edge_s(*edge) for edge in stage.children) for stage in stages]
        self.features = np.column_stack([
            np.log1p(self.run_s / typical_s),
            np.log1p(np.array(output_s) / typical_s),
            self.rank_s / path_s,
            np.array([*downward_ranks(devices, stages, mean_s).values()]) / path_s,
            np.log1p(np.bincount(self.edges[:, 0], minlength=len(stages))),
            np.log1p(np.bincount(self.edges[:, 1], minlength=len(stages))),
        ])  # fmt: skip


@dataclass(eq=False)
class Graphs:
    """The arrays of several jobs, one after another.

    `parents @ x` is the mean of x over each stage's parents, and likewise `children @ x`.
    """

    features: Floats
    parents: csr_array
    children: csr_array
    depth: int
    run_s: Floats
    rank_s: Floats
    load_s: Floats
    job_of: Indexes
    first_rows: Indexes

    @classmethod
    def of(cls, jobs: Sequence[JobGraph]) -> "Graphs":
        sizes = [len(job.stages) for job in jobs]
        first_rows = np.cumsum([0, *sizes[:-1]])
        edges = np.vstack([job.edges + first for job, first in zip(jobs, first_rows, strict=True)])
        return cls(
            features=np.vstack([job.features for job in jobs]),
            parents=averaging(edges[:, 1], edges[:, 0], (sum(sizes), sum(sizes))),
            children=averaging(edges[:, 0], edges[:, 1], (sum(sizes), sum(sizes))),
            depth=max(job.depth for job in jobs),
            run_s=np.concatenate([job.run_s for job in jobs]),
            rank_s=np.concatenate([job.rank_s for job in jobs]),
            load_s=np.vstack([job.load_s for job in jobs]),
            job_of=np.repeat(np.arange(len(jobs)), sizes),
            first_rows=first_rows,
        )


def averaging(groups: Indexes, members: Indexes, shape: tuple[int, int]) -> csr_array:
    """Return the matrix that takes a mean over each group's members."""
    return csr_array((1 / np.bincount(groups)[groups], (groups, members)), shape=shape)
