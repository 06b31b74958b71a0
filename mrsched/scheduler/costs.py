"""The cost model: how long data takes to arrive, and how fast and hot a task then runs."""

from collections.abc import Sequence

from mrsched.model.cluster import MB, NODE, NONE, RACK, REMOTE, Cluster, Locality
from mrsched.scheduler.messages import Fetch
from mrsched.scheduler.state import Attempt, StageState


def locality(cluster: Cluster, stage: StageState, index: int, node: int) -> Locality:
    replicas = stage.replicas[index] if stage.replicas else None
    if not replicas:
        return NONE
    if node in replicas:
        return NODE
    rack_of = cluster.rack_of
    rack = rack_of[node]
    for replica in replicas:
        if rack_of[replica] == rack:
            return RACK
    return REMOTE


def _block_read_s(cluster: Cluster, stage: StageState, index: int, level: Locality) -> float:
    if level <= NODE:
        return 0.0
    rate = cluster.bandwidth_mb_s if level is RACK else cluster.cross_rack_mb_s
    return stage.sizes[index] / (rate * MB)


def fetch_s(cluster: Cluster, stage: StageState, index: int, node: int, level: Locality) -> float:
    """Return how long a task holds its device to read before it works, over idle links.

    A block on a shared disk is not part of that, since it streams while the task works.
    """
    return read_s(cluster, stage, index, node, NONE if cluster.has_disks else level)


def read_s(cluster: Cluster, stage: StageState, index: int, node: int, level: Locality) -> float:
    """Return how long a task's block and its parents' output take over idle links."""
    if cluster.network == "overlapped":
        return 0.0
    total_s = _block_read_s(cluster, stage, index, level)
    for parent, size in stage.parents:
        if size:
            piece_mb = size / (parent.spec.tasks * stage.spec.tasks * MB)
            here = parent.done_by_node.get(node, 0)
            in_rack = parent.done_by_rack.get(cluster.rack_of[node], 0)
            total_s += piece_mb * (in_rack - here) / cluster.bandwidth_mb_s
            total_s += piece_mb * (parent.done - in_rack) / cluster.cross_rack_mb_s
    return total_s


def fetch(attempt: Attempt) -> Fetch:
    """Return what an attempt reads from other nodes before it works."""
    stage, node = attempt.stage, attempt.allocation[0][0]
    outputs_mb = []
    for parent, size in stage.parents:
        piece_mb = size / (parent.spec.tasks * stage.spec.tasks * MB)
        outputs_mb += [(on, piece_mb * n) for on, n in parent.done_by_node.items() if on != node]
    fetches_block = attempt.locality > NODE and not attempt.stream
    replicas = stage.replicas[attempt.index] if stage.replicas and fetches_block else ()
    return Fetch(replicas, stage.sizes[attempt.index] / MB, tuple(outputs_mb))


def data_ready_s(cluster: Cluster, stage: StageState, index: int, node: int) -> float:
    """Return when a task may start on a node. Only the `overlapped` network makes it wait."""
    if cluster.network != "overlapped":
        return 0.0
    ready_s = stage.job.spec.submit_s
    if stage.replicas and not cluster.has_disks:
        ready_s += _block_read_s(cluster, stage, index, locality(cluster, stage, index, node))
    return _outputs_ready_s(cluster, stage, node, ready_s)


def _outputs_ready_s(cluster: Cluster, stage: StageState, node: int, ready_s: float) -> float:
    """Return when the parents' output has reached a node, or `ready_s` if that is later."""
    for parent, size in stage.parents:
        piece = size / (parent.spec.tasks * stage.spec.tasks)
        for source, done_s in parent.last_done_s.items():
            arrives_s = done_s + cluster.transfer_s(
                piece * parent.done_by_node[source], source, node
            )
            if arrives_s > ready_s:
                ready_s = arrives_s
    return ready_s


def data_arrivals_s(cluster: Cluster, stage: StageState) -> set[float]:
    """Return every later time that `data_ready_s` can give for a task of the stage."""
    now, submit_s = stage.job.clock.now, stage.job.spec.submit_s
    # The other nodes of a rack all get the parents' output at the same time.
    sources = {node for parent, _ in stage.parents for node in parent.last_done_s}
    others = [
        next((n for n in rack if n not in sources), rack[0]) for rack in cluster.racks if rack
    ]
    times_s = {_outputs_ready_s(cluster, stage, node, now) for node in (*sources, *others)}
    for index in range(stage.spec.tasks) if stage.replicas and not cluster.has_disks else ():
        for level in (RACK, REMOTE)[: len(cluster.racks)]:
            times_s.add(submit_s + _block_read_s(cluster, stage, index, level))
    return {at_s for at_s in times_s if at_s > now}


def device_rate(cluster: Cluster, stage: StageState, node: int, kind: str) -> float:
    """Return the seconds of work done each second on such a device, at the stated width."""
    speed = cluster.nodes[node].speed[kind]
    table = stage.work_by_kind
    if table is None:
        return speed
    return speed * stage.mean_work_s / table[kind] if table[kind] else float("inf")


def fastest_rate(cluster: Cluster, stage: StageState, node: int) -> float:
    """Return the rate of the node's best device for the stage, or 1 if none can run it."""
    kinds = (
        kind for kind in cluster.nodes[node].devices if kind in (stage.work_by_kind or (kind,))
    )
    return max((device_rate(cluster, stage, node, kind) for kind in kinds), default=1.0)


def scattering_costs(cluster: Cluster, stage: StageState) -> tuple[float, float | None]:
    """Return the stage's slowdowns across nodes and across racks."""
    return stage.profile.slowdowns(cluster.cross_node_slowdown, cluster.cross_rack_slowdown)


def slowdown(cluster: Cluster, stage: StageState, parts: Sequence[tuple[int, str, int]]) -> float:
    """Return how many times as long a task takes on these devices as it does packed."""
    across_nodes, across_racks = scattering_costs(cluster, stage)
    if len(parts) == 1 or (across_nodes == 1 and across_racks is None):
        return 1.0
    nodes, kinds, counts = zip(*parts, strict=True)
    least_nodes, least_racks = cluster.least_span(kinds, sum(counts), stage.spec.memory_mb)
    if across_racks and len({cluster.rack_of[node] for node in nodes}) > least_racks:
        return across_racks
    return across_nodes if len(set(nodes)) > least_nodes else 1.0


def rate_and_power(cluster: Cluster, attempt: Attempt) -> tuple[float, Sequence[float]]:
    """Return an attempt's rate, which is that of its slowest part, and each part's watts."""
    stage, profile = attempt.stage, attempt.stage.profile
    if stage.simple and attempt.cap_w is None:
        node, kind, _ = attempt.allocation[0]
        return cluster.nodes[node].speed[kind], (cluster.kinds[kind].busy_w,)
    rate = float("inf")
    watts = []
    for node, kind, count in attempt.allocation:
        share, each_w = profile.draw(kind, attempt.width, attempt.cap_w, cluster.kinds[kind].busy_w)
        rate = min(rate, share * device_rate(cluster, stage, node, kind))
        watts.append(each_w * count)
    if attempt.width != stage.spec.width:
        rate *= profile.speedup(attempt.width, stage.spec.width)
    return rate / slowdown(cluster, stage, attempt.allocation), watts
