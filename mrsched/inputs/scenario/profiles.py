"""The `[profiles]` table: scaling and power for training jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mrsched.errors import suggest
from mrsched.inputs.generators.gpu.models import DRAWN, HOST_W, MODELS, NOTE
from mrsched.inputs.readers.gpu.placements import PlacementReader
from mrsched.inputs.readers.gpu.profiles import ProfileReader
from mrsched.inputs.readers.tables import TableSettings, column_key
from mrsched.inputs.readers.text import head
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.scenario.gpu_types import with_gpu_types
from mrsched.inputs.settings import NonNegative, Share
from mrsched.model.cluster import Cluster
from mrsched.model.copies import replaced
from mrsched.model.garbage import rare_collections
from mrsched.model.profile import RIGID, Profile, between
from mrsched.model.randomness import stream
from mrsched.model.workload import MOST_PRESET, JobSpec, StageSpec, Workload, at_efficient_width


class ProfileSettings(TableSettings):
    builtin: bool = False
    file: str | None = None
    models: Annotated[list[str], Field(min_length=1)] | None = None
    host_w: NonNegative | None = None
    stalled_power: Share = 1.0
    static_w: NonNegative | None = None
    efficient_widths: bool | None = None  # not False, which would change checkpoints' digests

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.builtin and self.file:
            raise ValueError("give either builtin or file, not both")
        if self.models and not (self.builtin or self.file):
            raise ValueError("models needs builtin = true, or a file")
        return self

    @rare_collections()
    def attach(self, workload: Workload, cluster: Cluster, seed: int, context: Context) -> Workload:
        """Return the workload with its profiles. If it has training jobs, only those get one.

        This is called for every run, with or without the table.
        """
        choices = self._choices(context)
        names = DRAWN if self.builtin and not self.models else choices
        pool = [choices[name] for name in names]
        workload = with_gpu_types(workload, cluster, context)
        # By identity: a profile is shared by many stages, and holds tables that do not hash.
        adjusted: dict[int, Profile] = {}
        plain = self == _DEFAULTS
        only_training = plain or any(map(_is_training, workload.jobs))
        jobs, drawn, rigid = [], 0, 0
        for job, pick in zip(workload.jobs, _picks(workload, len(pool), seed), strict=True):
            if only_training and not _is_training(job):
                jobs.append(job)
                continue
            stages, same = [], True
            for given in job.stages:
                stage, profile = given, given.profile or RIGID
                if choices:
                    named = choices.get(column_key(profile.name)) if profile.name else None
                    drawn += named is None
                    profile = named or pool[pick]
                    least, most = profile.widths(stage.width)
                    rigid += least == most
                if not plain:
                    if id(profile) not in adjusted:
                        adjusted[id(profile)] = self._adjusted(profile)
                    profile = adjusted[id(profile)]
                for_gpus = bool(choices or stage.profile)
                if self.efficient_widths and for_gpus:
                    stage = _preset(replace(stage, profile=profile), cluster)
                stages.append(stage := _profiled(stage, profile, cluster, for_gpus))
                same = same and stage is given
            jobs.append(job if same else replaced(job, stages=stages))
        if drawn:
            context.note(
                f"{drawn:,} stages name no known model, and have a profile drawn at random"
            )
        if rigid:
            context.note(f"{rigid:,} stages lie off their profile's scaling curve, and are rigid")
        _note_overload(workload, cluster, context)
        _note_unmeasured_kinds(jobs, cluster, context)
        return replace(workload, jobs=jobs)

    def _choices(self, context: Context) -> dict[str, Profile]:
        known: Mapping[str, Profile] = {}
        if self.builtin:
            context.note(NOTE)
            known = MODELS
        elif self.file:
            path = context.input(self.file, "profiles.file")
            by_placement = path.is_dir() or PlacementReader.recognises(path, head(path))
            reader = (PlacementReader if by_placement else ProfileReader)(decimal=self.decimal)
            read, skipped = context.once((path, repr(reader)), lambda: reader.read(path))
            known = {name: replace(profile, host_w=HOST_W) for name, profile in read.items()}
            for cause, count in skipped.items():
                context.note(f"{path.name}: skipped {count:,} {cause}")
            for note in context.once((path, "notes"), lambda: reader.notes(path)):
                context.note(f"{path.name}: {note}")
        for name in self.models or ():
            if name not in known:
                hint = suggest(name, known)
                raise context.error(f"{name!r} is unknown; {hint}", "profiles", "models")
        return {column_key(name): known[name] for name in self.models or known}

    def _adjusted(self, profile: Profile) -> Profile:
        if self.host_w is not None:
            profile = replace(profile, host_w=self.host_w)
        if self.static_w is not None:
            profile = replace(profile, static_w=self.static_w)
        if self.stalled_power == 1 or not profile.scaling or len(profile.power_by_width) > 1:
            return profile
        # What a wide job loses against perfect scaling, its GPUs spend waiting for each other.
        least, shares = min(profile.scaling), {}
        for width in range(least, max(profile.scaling) + 1):
            working = between(profile.scaling, width) / profile.scaling[least] * least / width
            shares[width] = 1 - (1 - self.stalled_power) * max(0.0, 1 - working)
        return replace(profile, power_by_width=shares)


_DEFAULTS = ProfileSettings()


def _is_training(job: JobSpec) -> bool:
    return any(stage.profile for stage in job.stages)


def _picks(workload: Workload, choices: int, seed: int) -> list[int]:
    """Return a random choice for each job. Drawing in order of arrival keeps later jobs out."""
    order = np.argsort([job.submit_s for job in workload.jobs], kind="stable")
    picks = np.empty_like(order)
    picks[order] = stream(seed, "profiles").integers(choices or 1, size=len(order))
    return list(picks.tolist())


def _preset(stage: StageSpec, cluster: Cluster) -> StageSpec:
    """Return the stage at its most efficient width on the cluster's most plentiful GPUs."""
    kind = max(cluster.capacity, key=lambda kind: (kind != "cpu", cluster.capacity[kind]))
    most = min(MOST_PRESET, cluster.capacity[kind])
    return at_efficient_width(stage, most, cluster.kinds[kind].busy_w)


def _profiled(stage: StageSpec, profile: Profile, cluster: Cluster, for_gpus: bool) -> StageSpec:
    """Return the stage with its profile. A GPU job uses CPUs only if there is nothing else."""
    work_s = stage.work_s
    if for_gpus and isinstance(work_s, (int, float)):
        speeds = {
            kind: profile.kinds[kind.lower()].speed if kind.lower() in profile.kinds else 1.0
            for kind in cluster.kinds
            if (kind in stage.kinds if stage.kinds else kind != "cpu" or len(cluster.kinds) == 1)
        }
        if speeds and speeds != dict.fromkeys(cluster.kinds, 1.0):
            table = {kind: work_s / speed for kind, speed in speeds.items()}
            told_s = stage.task_estimates_s()
            if told_s is not None:  # a table counts as its mean, and so must its estimate
                stretch = fmean(1 / speed for speed in speeds.values())
                told_s = [each_s * stretch for each_s in told_s]
            return replaced(stage, work_s=table, profile=profile, estimate_s=told_s)
    return stage if profile is (stage.profile or RIGID) else replaced(stage, profile=profile)


def _note_unmeasured_kinds(jobs: Sequence[JobSpec], cluster: Cluster, context: Context) -> None:
    """Warn of each GPU type that some job may run on with the figures of another type."""
    # A profile with only a name says nothing of any type, and a plain `gpu` stands for its own.
    stages = [s for job in jobs for s in job.stages if s.profile and s.profile.kinds]
    for kind in cluster.kinds:
        if kind.lower() in ("gpu", "cpu"):
            continue
        lacking = {
            stage.profile.name: stage.profile
            for stage in stages
            if stage.profile
            and kind.lower() not in stage.profile.kinds
            and kind in (stage.work_by_kind or (kind,))
        }
        if lacking:
            known = {name for profile in lacking.values() for name in profile.kinds}
            own = {n for p in lacking.values() for n, at in p.kinds.items() if at == (1, 1)}
            context.note(
                f"the GPU type {kind!r} is missing from profiles that know {_listed(known)}, so "
                f"jobs run on it with the speed and power of {_listed(own) or 'their first type'}; "
                "give it rows in profiles.file, or a speed in [cluster]"
            )


def _listed(names: set[str]) -> str:
    return ", ".join(sorted(names))


def _note_overload(workload: Workload, cluster: Cluster, context: Context) -> None:
    """Warn when one-task jobs, such as training jobs, arrive faster than they can be served."""
    jobs = workload.jobs
    if not jobs or any(len(job.stages) > 1 or job.stages[0].tasks > 1 or job.after for job in jobs):
        return
    span_s = max(job.submit_s for job in jobs) - min(job.submit_s for job in jobs)
    work_s = sum(job.stages[0].total_work_s() * job.stages[0].width for job in jobs)
    kinds = {kind for kind in cluster.kinds if kind != "cpu" or not jobs[0].stages[0].profile}
    capacity = sum(
        count * node.speed[kind]
        for node in cluster.nodes
        for kind, count in node.devices.items()
        if kind in kinds or not kinds
    )
    if span_s and (load := work_s / span_s / capacity) > 1:
        # Rounded, so that all seeds give the same warning.
        size = f"about {load:.0f} times" if load >= 1.5 else "up to 1.5 times"
        context.note(
            f"the offered load exceeds the cluster: jobs ask for {size} the device-hours that it "
            "has while they arrive, so queues grow and response times depend on the trace's length"
        )
