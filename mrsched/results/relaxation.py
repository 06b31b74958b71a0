"""The least time, energy and money that each job needs, if it has the cluster to itself.

A trace has up to a million stages, so they are worked on as arrays.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrsched.model.carbon import HOUR_S
from mrsched.model.cluster import Cluster
from mrsched.model.critical_path import least_duration_s, longest_chain_s
from mrsched.model.profile import RIGID, Profile
from mrsched.model.workload import JobSpec, StageSpec

Kinds = frozenset[str]  # the device kinds that can run a stage
_Floats = NDArray[np.float64]


class Needs(NamedTuple):
    """Each array has an entry for each job."""

    ideal_s: _Floats  # its critical path, or `drain_s` if that is longer
    drain_s: _Floats  # the longest of `drain_by_kinds_s`
    # How long the devices of these kinds, taken as one, need for the work that only they can do.
    drain_by_kinds_s: dict[Kinds, _Floats]
    energy_j: _Floats
    cost: _Floats


class _Shape(NamedTuple):
    """What some stages have in common, which fixes the cost of a second of their work."""

    profile: Profile
    width: int
    kinds: Kinds


class Relaxation:
    """Some jobs on a cluster where a task may be split, moved and resized at no cost."""

    def __init__(self, jobs: Sequence[JobSpec], cluster: Cluster) -> None:
        self._jobs, self._cluster = jobs, cluster
        self._fastest: dict[str, float] = {}
        self._total_speed: dict[str, float] = {}
        for node in cluster.nodes:
            for kind, count in node.devices.items():
                if count:
                    speed = node.speed[kind]
                    self._fastest[kind] = max(speed, self._fastest.get(kind, 0.0))
                    self._total_speed[kind] = count * speed + self._total_speed.get(kind, 0.0)
        counts = [0 if job.application else len(job.stages) for job in jobs]
        self._job_of = np.repeat(np.arange(len(jobs)), counts)
        self._stages = [stage for job in jobs if not job.application for stage in job.stages]
        self._shapes: list[_Shape] = []
        self._shape_of = self._find_shapes()
        self._longest_s, self._total_s = self._work_s()

    @property
    def has_profiles(self) -> bool:
        return any(shape.profile is not RIGID for shape in self._shapes)

    def _find_shapes(self) -> NDArray[np.intp]:
        """List the different shapes, and return the place of each stage's."""
        places: dict[object, int] = {}
        shape_of, every_kind = [], frozenset(self._fastest)
        for stage in self._stages:
            table = stage.work_by_kind
            key = id(stage.profile), stage.width, tuple(table) if table else None
            if (place := places.get(key)) is None:
                place = places[key] = len(places)
                kinds = every_kind.intersection(table or every_kind)
                self._shapes.append(_Shape(stage.profile or RIGID, stage.width, kinds))
            shape_of.append(place)
        return np.array(shape_of, np.intp)

    def _work_s(self) -> tuple[_Floats, _Floats]:
        """Return, by kind and stage, the work of the longest task and that of all tasks."""
        longest_s, total_s, tables = [], [], {}
        for row, stage in enumerate(self._stages):
            work = stage.work_s
            if isinstance(work, (int, float)):
                longest_s.append(work)
                total_s.append(work * stage.tasks)
            elif isinstance(work, Sequence):
                longest_s.append(max(work))
                total_s.append(sum(work))
            else:
                longest_s.append(1.0)
                total_s.append(stage.tasks)
                tables[row] = [work.get(kind, 0.0) for kind in self._fastest]
        scale = np.ones((len(self._stages), len(self._fastest)))
        if tables:
            scale[list(tables)] = list(tables.values())
        return scale.T * longest_s, scale.T * total_s

    def _per_second(self, profile: Profile, stated: int, kind: str) -> list[float]:
        """Return the least time, demand, energy and cost of a second of work on a kind of device.

        Each is at its own best width and power cap. Demand is in seconds of a device of speed 1.
        """
        device, options = self._cluster.kinds[kind], []
        least, most = profile.widths(stated)
        for width in range(least, min(most, sum(self._cluster.slots)) + 1):
            # Between two measured caps, watts over speed is monotone: the ends are enough.
            for cap_w in (None, *profile.caps):
                share, watts = profile.draw(kind, width, cap_w, device.busy_w)
                nominal_s = 1 / (share * profile.speedup(width, stated))
                time_s = nominal_s / self._fastest[kind]
                price = device.price_per_h / HOUR_S
                held_s = time_s * width
                options.append((time_s, nominal_s * width, held_s * watts, held_s * price))
        return list(map(min, zip(*options, strict=True)))

    def _least_by_stage(self, elastic: bool) -> _Floats:
        """Return the least time of each stage's longest task, and the demand, energy and cost."""
        least = np.full((4, len(self._stages)), np.inf)
        for kind, longest_s, total_s in zip(
            self._fastest, self._longest_s, self._total_s, strict=True
        ):
            rates = np.full((4, len(self._shapes)), np.nan)  # which fmin passes over
            for place, (profile, width, kinds) in enumerate(self._shapes):
                if kind in kinds:
                    rates[:, place] = self._per_second(profile if elastic else RIGID, width, kind)
            sizes_s = np.array([longest_s, total_s, total_s, total_s])
            least = np.fmin(least, rates[:, self._shape_of] * sizes_s)
        return least

    def _speed(self, kinds: Kinds) -> float:
        return sum(self._total_speed[kind] for kind in sorted(kinds))

    def _by_job(self, amounts: _Floats) -> _Floats:
        return np.bincount(self._job_of, amounts, len(self._jobs)).astype(float)

    def needs(self, elastic: bool = True) -> Needs:
        """Return the jobs' least needs. Unless `elastic`, no task is resized or capped."""
        time_s, demand_s, energy_j, cost = self._least_by_stage(elastic)
        own_kinds, every_kind = [shape.kinds for shape in self._shapes], frozenset(self._fastest)
        by_kinds_s, drain_s = {}, np.zeros(len(self._jobs))
        for kinds in {every_kind, *own_kinds}:
            within = np.array([own <= kinds for own in own_kinds], bool)[self._shape_of]
            by_kinds_s[kinds] = self._by_job(demand_s * within) / self._speed(kinds)
            counts = np.array([kinds in (own, every_kind) for own in own_kinds], bool)
            counted = self._by_job(counts[self._shape_of].astype(float)) > 0
            drain_s = np.maximum(drain_s, by_kinds_s[kinds] * counted)
        speeds = np.array([self._speed(kinds) for kinds in own_kinds])[self._shape_of]
        lengths_s = np.maximum(time_s, demand_s / speeds)
        if launch_s := self._cluster.launch_s:
            lengths_s += launch_s * np.array([not _launches_early(one) for one in self._stages])
        ideal_s = np.maximum(self._paths_s(lengths_s.tolist()), drain_s)
        return Needs(ideal_s, drain_s, by_kinds_s, self._by_job(energy_j), self._by_job(cost))

    def _paths_s(self, lengths_s: list[float]) -> list[float]:
        """Return each job's critical path, given the length of every stage."""
        paths_s, end = [], 0
        for job in self._jobs:
            if job.application:
                paths_s.append(least_duration_s(job.application.workload))
            else:
                first, end = end, end + len(job.stages)
                paths_s.append(longest_chain_s(job.stages, lengths_s[first:end]))
        return paths_s


def _launches_early(stage: StageSpec) -> bool:
    """Return whether the stage's tasks can launch while they wait for their parents."""
    return stage.slow_start != 1 and bool(stage.after)
