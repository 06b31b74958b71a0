"""Names what `optimal` does not model."""

from collections.abc import Iterator

from mrsched import View, WorkloadTraits

MOST_TASKS = 300


def in_workload(workload: WorkloadTraits) -> Iterator[str]:
    """Yield what a policy could not see before it is too late."""
    found = {
        "jobs that arrive at different times": workload.has_later_arrivals,
        "faults": workload.has_faults,
        "estimate errors": workload.has_estimate_errors,
        "speculation": workload.has_speculation,
        "slow start": workload.has_slow_start,
        "elastic tasks": workload.has_elastic_tasks,
    }
    return (name for name, is_there in found.items() if is_there)


def in_view(view: View) -> Iterator[str]:
    """Yield what shows in the cluster and the jobs."""
    cluster, stages = view.cluster, [stage for job in view.jobs for stage in job.stages]
    tasks = sum(stage.size for stage in stages)
    memory_mb = max(stage.memory_mb for stage in stages)
    moves_data = any(
        stage.task(0).replicas or any(size for _, size in stage.parents) for stage in stages
    )
    found = {
        f"more than {MOST_TASKS} tasks (there are {tasks:,})": tasks > MOST_TASKS,
        "tasks wider than one device": any(stage.width > 1 for stage in stages),
        "heartbeats (heartbeat_s)": cluster.heartbeat_s > 0,
        'contention for links (network = "shared")': cluster.network == "shared" and moves_data,
        "shared disks (disk_mb_s)": cluster.has_disks,
        "nodes that join later (joins_s)": any(node.joins_s > view.now for node in cluster.nodes),
        "tasks that compete for a node's memory (memory_mb)": any(
            slots > 1 and memory_mb * slots > node.memory_mb
            for node, slots in zip(cluster.nodes, cluster.slots, strict=True)
        ),
    }
    return (name for name, is_there in found.items() if is_there)
