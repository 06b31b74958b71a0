"""Holds a tree of queues against the workload: jobs that cannot run, and what is assumed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mrsched.inputs.readers.hadoop.queue_file import QueueFile
from mrsched.model.queues import Queue, Queues
from mrsched.model.workload import StageSpec, Workload


def misfit(queues: Queues, workload: Workload) -> str | None:
    """Return why the limits can never let some job run, or None."""
    pools = {pool.name: pool for pool in queues.pools}
    limits = {
        queue: [pool for pool in (*_path(leaf, pools), queues.root) if _may_refuse(pool)]
        for queue, leaf in queues.leaf_of.items()
    }
    by_user = queues.user_max_jobs
    for job in workload.jobs:
        if job.user is not None and by_user.get(job.user, by_user.get("*")) == 0:
            return f"the user {job.user!r} may run no jobs, and so not job {job.id!r}"
        for pool in limits[job.queue]:
            if cause := _too_small(pool, job.stages):
                return f"{pool.name!r} {cause} of job {job.id!r}"
    return None


def _path(name: str | None, pools: Mapping[str, Queue]) -> Iterator[Queue]:
    while name is not None:
        yield pools[name]
        name = pools[name].parent


def _may_refuse(pool: Queue) -> bool:
    return pool.is_limited or not pool.max_jobs


def _too_small(pool: Queue, stages: Sequence[StageSpec]) -> str | None:
    """Return why the pool can never run a task of these stages, or None."""
    if not pool.max_jobs:
        return "may run no jobs, and so no task"
    if (width := max(stage.width for stage in stages)) > pool.max_share + 1e-6:
        return f"may hold {pool.max_share:g} devices, less than the {width} for a task"
    if (need_mb := max(stage.width * stage.memory_mb for stage in stages)) > pool.max_memory_mb:
        return f"may hold {pool.max_memory_mb:g} MB, less than the {need_mb:g} for a task"
    return None


def assumptions(
    queues: Queues, workload: Workload, table: Mapping[str, Any], file: QueueFile
) -> Iterator[str]:
    """Yield a note for each setting that does less here than it may seem to."""
    pools, jobs = (*queues.pools, queues.root), workload.jobs
    if any(stage.memory_mb for job in jobs for stage in job.stages):
        if file.counts_only_memory:
            yield (
                "YARN's default calculator counts only memory; here queues take turns by their "
                "devices, and a limit holds for devices as well as for memory"
            )
    elif any(pool.min_memory_mb or pool.max_memory_mb < math.inf for pool in pools):
        yield "no task asks for memory, so only the pools' counts of devices apply"
    if any(job.user is None for job in jobs):
        if any(pool.user_max_share < queues.root.capacity for pool in pools):
            yield "for capacity's user limits, jobs without a user count as one user's"
        if queues.user_max_jobs:
            yield "the limits on a user's running jobs do not hold jobs without a user"
    timed = any(min(one.min_share_timeout_s, one.fair_share_timeout_s) < math.inf for one in pools)
    if timed and "file" in table and "preemption" not in table:
        yield "preemption is taken to be on; queues.preemption = false turns it off"
