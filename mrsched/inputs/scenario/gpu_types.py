"""Limits a trace's jobs to the GPU types that they ask for."""

from dataclasses import replace

from mrsched.inputs.scenario.context import Context
from mrsched.model.cluster import Cluster
from mrsched.model.workload import StageSpec, Workload


def with_gpu_types(workload: Workload, cluster: Cluster, context: Context) -> Workload:
    """Return the workload with each job's types as kinds of device. Case does not matter."""
    jobs, untyped = list(workload.jobs), 0
    for place, job in enumerate(jobs):
        if any(stage.gpu_types for stage in job.stages):
            stages = [_limited(stage, cluster) for stage in job.stages]
            untyped += any(stage.kinds == ("gpu",) for stage in stages)
            jobs[place] = replace(job, stages=stages)
    if untyped:
        context.note(
            f"{untyped:,} jobs ask for GPU types that the cluster lacks, and run on its plain "
            "`gpu`; name the types in cluster.devices"
        )
    return replace(workload, jobs=jobs)


def _limited(stage: StageSpec, cluster: Cluster) -> StageSpec:
    """A stage that nothing suits keeps its own names, for the message that then refuses it."""
    allowed = [kind for kind in cluster.kinds if kind in (stage.kinds or cluster.kinds)]
    wanted = {name.lower() for name in stage.gpu_types}
    kinds = tuple(kind for kind in allowed if kind.lower() in wanted)
    return replace(stage, kinds=kinds or (("gpu",) if "gpu" in allowed else stage.gpu_types))
