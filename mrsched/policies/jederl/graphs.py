"""The graphs of the live jobs as arrays, with a row for each stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrsched import Job
from mrsched.toolkit import DeviceList, downward_ranks, upward_ranks

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

STAGE_FEATURES = ("size", "output", "rank", "downward_rank", "children", "parents")
TINY_S = 1e-9


class Layout(NamedTuple):
    """What stays the same about each device."""

    node: Indexes
    kind: Indexes
    speed: Floats
    relative_speed: Floats  # over the mean of its kind


class Columns(NamedTuple):
    """What is known of each stage when its job arrives. All times are estimates."""

    features: Floats
    run_s: Floats  # of one task
    load_s: Floats  # by kind: how long one task would occupy all the devices that suit it
    spacing_s: Floats  # what each further task adds to the stage's time
    rank_s: Floats  # the longest path from the start of its last task to its job's end
    misfit: Floats  # by kind: the log of its work there over its work on its best kind
    tail_s: Floats  # by node: the least time from its end there to its job's end, as in PEFT
    below_s: Floats  # its share of the load of its descendants
    least_rank_s: Floats  # the least time from its start to its job's end
    on_device_s: Floats  # by device: one task's time there
    fastest: Indexes  # the device
    lead_s: Floats  # of that device over the next


class JobGraph:
    """One job's stages as arrays, for a model of the given format version."""

    def __init__(self, job: Job, devices: DeviceList, layout: Layout, version: int) -> None:
        self.stages = stages = job.stages
        self.row_of = row_of = {stage: row for row, stage in enumerate(stages)}
        pairs = [(row_of[above], row_of[stage]) for stage in stages for above, _ in stage.parents]
        self.edges = np.array(pairs, np.intp).reshape(-1, 2)
        edges_s = [devices.edge_s(stage, size) for stage in stages for _, size in stage.parents]
        levels = [1] * len(stages)
        for parent, child in pairs:
            levels[child] = max(levels[child], levels[parent] + 1)
        self.depth = max(levels)

        on_device_s = np.full((len(stages), len(devices)), np.inf)
        for row, stage in enumerate(stages):
            eligible_s = devices.stage_run_s(stage)
            on_device_s[row, list(eligible_s)] = list(eligible_s.values())
        misfit = _misfit(on_device_s, layout)
        times = _plain_times if version == 1 else _suited_times
        run_s, load_s, spacing_s = times(on_device_s, misfit, layout)
        widths, sizes = np.array([(stage.width, stage.size) for stage in stages]).T
        load_s, spacing_s = load_s * widths[:, None], spacing_s * widths
        others_s = (sizes - 1) * spacing_s

        stage_s = dict(zip(stages, (run_s + others_s).tolist(), strict=True))
        rank_s = np.array([*upward_ranks(devices, stages, stage_s).values()][::-1])
        path_s, typical_s = rank_s.max() + TINY_S, run_s.mean() + TINY_S
        output_s = [sum(devices.edge_s(*edge) for edge in stage.children) for stage in stages]
        children, parents = (np.bincount(ends, minlength=len(stages)) for ends in self.edges.T)
        features = np.column_stack([
            np.log1p(run_s / typical_s),
            np.log1p(np.array(output_s) / typical_s),
            rank_s / path_s,
            np.array([*downward_ranks(devices, stages, stage_s).values()]) / path_s,
            np.log1p(children),
            np.log1p(parents),
        ])  # fmt: skip

        one_on_node_s = _least_by(layout.node, on_device_s)
        on_node_s = one_on_node_s + others_s[:, None]
        tail_s, below_s = np.zeros_like(on_node_s), np.zeros(len(stages))
        for (parent, child), edge_s in zip(pairs[::-1], edges_s[::-1], strict=True):
            stays_s = on_node_s[child] + tail_s[child]
            tail_s[parent] = np.maximum(tail_s[parent], stays_s.clip(max=stays_s.min() + edge_s))
            below_s[parent] += (below_s[child] + sizes[child] * spacing_s[child]) / parents[child]
        two_best_s = np.sort(on_device_s)[:, :2]
        self.columns = Columns(
            features, run_s, load_s, spacing_s, rank_s - others_s, misfit, tail_s, below_s,
            least_rank_s=(one_on_node_s + tail_s).min(1),
            on_device_s=on_device_s,
            fastest=on_device_s.argmin(1),
            lead_s=two_best_s[:, -1] - two_best_s[:, 0],
        )  # fmt: skip


def _least_by(groups: Indexes, by_device: Floats) -> Floats:
    """Return for each stage the least value in each group of devices."""
    least = np.full((groups.max() + 1, len(by_device)), np.inf)
    np.minimum.at(least, groups, by_device.T)
    return least.T


def _misfit(on_device_s: Floats, layout: Layout) -> Floats:
    work_s = _least_by(layout.kind, (on_device_s + TINY_S) * layout.speed)
    return np.asarray(np.log(work_s / work_s.min(1, keepdims=True)))


def _suited_times(on_device_s: Floats, misfit: Floats, layout: Layout) -> tuple[Floats, ...]:
    """Return `run_s`, `load_s` and `spacing_s` if tasks keep the kinds that suit them busy."""
    suits = np.exp(-4 * misfit)
    shares = suits[:, layout.kind]
    spacing_s = 1 / (shares / (on_device_s + TINY_S)).sum(1)
    return shares.sum(1) * spacing_s, suits * spacing_s[:, None], spacing_s


def _plain_times(on_device_s: Floats, misfit: Floats, layout: Layout) -> tuple[Floats, ...]:
    """Return the same as format 1 has them: every kind suits, and a stage is as long as a task."""
    eligible_s = [row[row < np.inf].tolist() for row in on_device_s]
    rates = np.array([sum(1 / (each_s + TINY_S) for each_s in row) for row in eligible_s])
    run_s = np.array([fmean(row) for row in eligible_s])
    return run_s, (misfit < np.inf) / rates[:, None], np.zeros(len(run_s))


@dataclass(eq=False)
class Graphs:
    """The arrays of several jobs, one after another.

    `parents @ x` is the mean of x over each stage's parents, and likewise `children @ x`.
    """

    stages: Columns
    edges: Indexes  # a parent and its child in each row
    parents: csr_array
    children: csr_array
    depth: int
    job_of: Indexes
    first_rows: Indexes
    unit_s: float  # the mean task

    @classmethod
    def of(cls, jobs: Sequence[JobGraph]) -> "Graphs":
        sizes = [len(job.stages) for job in jobs]
        first_rows = np.cumsum([0, *sizes[:-1]])
        edges = np.vstack([job.edges + first for job, first in zip(jobs, first_rows, strict=True)])
        stages = Columns(*map(np.concatenate, zip(*(job.columns for job in jobs), strict=True)))
        return cls(
            stages=stages,
            edges=edges,
            parents=averaging(edges[:, 1], edges[:, 0], (sum(sizes), sum(sizes))),
            children=averaging(edges[:, 0], edges[:, 1], (sum(sizes), sum(sizes))),
            depth=max(job.depth for job in jobs),
            job_of=np.repeat(np.arange(len(jobs)), sizes),
            first_rows=first_rows,
            unit_s=float(stages.run_s.mean()) + TINY_S,
        )


def averaging(groups: Indexes, members: Indexes, shape: tuple[int, int]) -> csr_array:
    """Return the matrix that takes a mean over each group's members."""
    return csr_array((1 / np.bincount(groups)[groups], (groups, members)), shape=shape)
