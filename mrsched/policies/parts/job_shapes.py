"""Tells the kinds of job apart by their structure, both during a run and in a workload."""

from mrsched.model.profile import RIGID
from mrsched.model.setup import Faults, Setup
from mrsched.model.workload import JobSpec, StageSpec
from mrsched.scheduler.handles import Job, Stage
from mrsched.scheduler.policy import WorkloadTraits


def is_training(job: Job | JobSpec) -> bool:
    """Return whether the job has an elastic task, or is a single task with no input block."""
    stages = job.stages
    if len(stages) == 1 and _size(stages[0]) == 1 and not _has_blocks(stages[0]):
        return True
    return any(map(_is_elastic, stages))


def is_mapreduce(job: Job | JobSpec) -> bool:
    """Return whether the job has two stages, and the first of them has input blocks."""
    stages = job.stages
    return len(stages) == 2 and _has_blocks(stages[1] if _has_parents(stages[0]) else stages[0])


def traits_of(setup: Setup, speculates: bool = False) -> WorkloadTraits:
    jobs = setup.workload.jobs
    stages = [stage for job in jobs for stage in job.stages]
    training = set(map(is_training, jobs))
    return WorkloadTraits(
        has_blocks=any(map(_has_blocks, stages)),
        has_edges=any(map(_has_parents, stages)),
        has_edge_data=any(size for stage in stages for size in stage.after.values()),
        has_task_outputs=any(_reads_a_task_output(job) and not is_mapreduce(job) for job in jobs),
        has_elastic_tasks=any(map(_is_elastic, stages)),
        has_training_jobs=True in training,
        has_batch_jobs=False in training,
        has_carbon=setup.intensity is not None,
        has_later_arrivals=len({job.submit_s for job in jobs}) > 1 or any(j.after for j in jobs),
        has_slow_start=any(stage.after and stage.slow_start < 1 for stage in stages),
        has_faults=_injects(setup.faults) or any(stage.failures for stage in stages),
        has_estimate_errors=any(
            (setup.estimate_error, setup.stage_estimate_error, setup.job_estimate_error)
        )
        or any(map(_is_misestimated, stages)),
        has_speculation=speculates,
        has_deadlines=any(job.deadline_s is not None for job in jobs),
    )


def _is_misestimated(stage: StageSpec) -> bool:
    return stage.estimate_s is not None and stage.task_estimates_s() != stage.task_work_s()


def _injects(faults: Faults) -> bool:
    return any(
        (faults.task_failure_rate, faults.straggler_rate, faults.node_mtbf_s, faults.outages)
    )


def _reads_a_task_output(job: JobSpec) -> bool:
    if len(job.stages) == 1:
        return False
    single = {stage.id for stage in job.stages if stage.tasks == 1}
    return any(size and name in single for s in job.stages for name, size in s.after.items())


def _size(stage: Stage | StageSpec) -> int:
    return stage.size if isinstance(stage, Stage) else stage.tasks


def _has_parents(stage: Stage | StageSpec) -> bool:
    return bool(stage.parents if isinstance(stage, Stage) else stage.after)


def _has_blocks(stage: Stage | StageSpec) -> bool:
    if isinstance(stage, Stage):
        return any(stage._state.replicas or ())
    sizes = stage.input_bytes if stage.replicas is None else stage.replicas
    return bool(sizes) if isinstance(sizes, int) else any(sizes)


def _is_elastic(stage: Stage | StageSpec) -> bool:
    if isinstance(stage, Stage):
        least, most = stage.width_range
    else:
        least, most = (stage.profile or RIGID).widths(stage.width)
    return least < most
