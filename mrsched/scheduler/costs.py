"""The cost model: how long data takes to arrive, and how fast and hot a task then runs."""

from mrsched.model.cluster import MB, NODE, NONE, RACK, REMOTE, Cluster, Locality
from mrsched.scheduler.state import Attempt, StageState


def locality(cluster: Cluster, stage: StageState, index: int, node: int) -> Locality:
    holders = stage.holders[index] if stage.holders else None
    if not holders:
        return NONE
    if node in holders:
        return NODE
    rack_of = cluster.rack_of
    rack = rack_of[node]
    for holder in holders:
        if rack_of[holder] == rack:
            return RACK
    return REMOTE


def _block_read_s(cluster: Cluster, stage: StageState, index: int, level: Locality) -> float:
    if level <= NODE:
        return 0.0
    rate = cluster.bandwidth_mb_s if level is RACK else cluster.cross_rack_mb_s
    return stage.sizes[index] / (rate * MB)


def read_s(cluster: Cluster, stage: StageState, index: int, node: int, level: Locality) -> float:
    """How long a task holds its device to fetch its block and its parents' output."""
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


def data_ready_s(cluster: Cluster, stage: StageState, index: int, node: int) -> float:
    """When a task may start on a node. Only the `overlapped` network makes it wait."""
    if cluster.network != "overlapped":
        return 0.0
    ready_s = stage.job.spec.submit_s
    if stage.holders:
        ready_s += _block_read_s(cluster, stage, index, locality(cluster, stage, index, node))
    for parent, size in stage.parents:
        piece = size / (parent.spec.tasks * stage.spec.tasks)
        for source, done_s in parent.last_done_s.items():
            arrives_s = done_s + cluster.transfer_s(
                piece * parent.done_by_node[source], source, node
            )
            if arrives_s > ready_s:
                ready_s = arrives_s
    return ready_s


def device_rate(cluster: Cluster, stage: StageState, node: int, kind: str) -> float:
    """Work seconds done each second on one kind of device, at the stated width and no cap."""
    speed = cluster.nodes[node].speed[kind]
    table = stage.table
    if table is None:
        return speed
    return speed * stage.mean_work_s / table[kind] if table[kind] else float("inf")


def set_pace(cluster: Cluster, attempt: Attempt) -> None:
    """Fill in an attempt's rate and power. A wide task goes at the pace of its slowest part."""
    stage, profile = attempt.stage, attempt.stage.profile
    if stage.plain and attempt.cap_w is None:
        node, kind, _ = attempt.allocation[0]
        attempt.rate = cluster.nodes[node].speed[kind]
        attempt.watts = (cluster.kinds[kind].busy_w,)
        return
    rate = float("inf")
    watts = []
    for node, kind, count in attempt.allocation:
        share, each_w = profile.draw(kind, attempt.width, attempt.cap_w, cluster.kinds[kind].busy_w)
        rate = min(rate, share * device_rate(cluster, stage, node, kind))
        watts.append(each_w * count)
    if attempt.width != stage.spec.width:
        rate *= profile.speedup(attempt.width, stage.spec.width)
    attempt.rate, attempt.watts = rate, watts
