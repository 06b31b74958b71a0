"""The cost model: how long data takes to arrive, and how fast and hot a task then runs."""

import math
from collections.abc import Sequence

from mrsched.model.cluster import MB, NODE, NONE, RACK, REMOTE, Cluster
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.devices import Devices
from mrsched.scheduler.messages import Fetch
from mrsched.scheduler.outputs import Outputs
from mrsched.scheduler.state import StageState


class CostModel:
    """A `level` is a task's locality."""

    is_overlapped: bool  # whether data travels before a task starts, and not while it holds devices
    launch_s: float
    _cluster: Cluster
    _devices: Devices
    _has_disks: bool
    _in_rack_mb_s: float
    _cross_rack_mb_s: float

    def __init__(self, cluster: Cluster, devices: Devices) -> None:
        self._cluster, self._devices, self._has_disks = cluster, devices, cluster.has_disks
        self.is_overlapped, self.launch_s = cluster.network == "overlapped", cluster.launch_s
        self._in_rack_mb_s, self._cross_rack_mb_s = cluster.bandwidth_mb_s, cluster.cross_rack_mb_s

    def locality(self, stage: StageState, index: int, node: int) -> int:
        replicas, devices = stage.replicas, self._devices
        if replicas is None or replicas.nodes[index * replicas.copies] < 0:
            return NONE
        level: int = REMOTE
        rack: int = devices.rack_of[node]
        for place in range(index * replicas.copies, (index + 1) * replicas.copies):
            replica: int = replicas.nodes[place]
            if replica < 0:
                break
            if replica == node:
                return NODE
            if devices.rack_of[replica] == rack:
                level = RACK
        return level

    def _block_read_s(self, stage: StageState, index: int, level: int) -> float:
        if level <= NODE:
            return 0.0
        size: float = stage.sizes[index]
        return size / ((self._in_rack_mb_s if level == RACK else self._cross_rack_mb_s) * MB)

    def fetch_s(self, stage: StageState, index: int, node: int, level: int) -> float:
        """Return how long a task holds its device to read before it works, over idle links.

        A block on a shared disk is not part of that, since it streams while the task works.
        """
        return self.read_s(stage, index, node, NONE if self._has_disks else level)

    def read_s(self, stage: StageState, index: int, node: int, level: int) -> float:
        """Return how long a task's block and its parents' output take over idle links."""
        if self.is_overlapped:
            return 0.0
        total_s = self._block_read_s(stage, index, level)
        parent: StageState
        size: float
        for parent, size in stage.parents:
            if size:
                piece_mb = size / (parent.tasks * stage.tasks * MB)
                on_node: Outputs | None = parent.outputs.by_node.get(node)
                on_rack: Outputs | None = parent.outputs.by_rack.get(self._devices.rack_of[node])
                here: int = 0 if on_node is None else on_node.tasks
                in_rack: int = 0 if on_rack is None else on_rack.tasks
                total_s += piece_mb * (in_rack - here) / self._in_rack_mb_s
                total_s += piece_mb * (parent.done - in_rack) / self._cross_rack_mb_s
        return total_s

    def fetch(self, attempt: Attempt) -> Fetch:
        """Return what an attempt reads from other nodes before it works."""
        stage, outputs_mb = attempt.stage, []
        for parent, size in stage.parents:
            piece_mb = size / (parent.tasks * stage.tasks * MB)
            for node, outputs in parent.outputs.by_node.items():
                if node != attempt.node:
                    outputs_mb.append((node, piece_mb * outputs.tasks))
        fetches_block = attempt.locality > NODE and not attempt.stream
        replicas = stage.replicas_of(attempt.index) if fetches_block else ()
        return Fetch(replicas, stage.sizes[attempt.index] / MB, tuple(outputs_mb))

    def data_ready_s(self, stage: StageState, index: int, node: int) -> float:
        """Return when a task may start on a node. Only the `overlapped` network makes it wait."""
        if not self.is_overlapped:
            return 0.0
        ready_s: float = stage.job.spec.submit_s
        if stage.replicas is not None and not self._has_disks:
            ready_s += self._block_read_s(stage, index, self.locality(stage, index, node))
        return self._outputs_ready_s(stage, node, ready_s)

    def _outputs_ready_s(self, stage: StageState, node: int, ready_s: float) -> float:
        """Return when the parents' output has reached a node, or `ready_s` if that is later."""
        devices = self._devices
        parent: StageState
        size: float
        source: int
        outputs: Outputs
        for parent, size in stage.parents:
            piece = size / (parent.tasks * stage.tasks)
            for source, outputs in parent.outputs.by_node.items():
                arrives_s = outputs.last_s
                if source != node:
                    is_near: bool = devices.rack_of[source] == devices.rack_of[node]
                    link_mb_s = self._in_rack_mb_s if is_near else self._cross_rack_mb_s
                    arrives_s += piece * outputs.tasks / (MB * link_mb_s)
                if arrives_s > ready_s:
                    ready_s = arrives_s
        return ready_s

    def data_arrivals_s(self, stage: StageState) -> set[float]:
        """Return every later time that `data_ready_s` can give for a task of the stage."""
        now, submit_s, racks = stage.job.clock.now, stage.job.spec.submit_s, self._cluster.racks
        # The other nodes of a rack all get the parents' output at the same time.
        sources = {node for parent, _ in stage.parents for node in parent.outputs.by_node}
        others = [next((n for n in rack if n not in sources), rack[0]) for rack in racks if rack]
        times_s = {self._outputs_ready_s(stage, node, now) for node in (*sources, *others)}
        if stage.replicas is not None and not self._has_disks:
            for index in range(stage.tasks):
                for level in (RACK, REMOTE)[: len(racks)]:
                    times_s.add(submit_s + self._block_read_s(stage, index, level))
        return {at_s for at_s in times_s if at_s > now}

    def device_rate(self, stage: StageState, node: int, kind: str) -> float:
        """Return the seconds of work done each second on such a device, at the stated width."""
        group = self._devices.group(node, kind)
        if stage.work_by_kind is None:
            return group.speed
        work_s: float = stage.work_by_kind[kind]
        return group.speed * stage.mean_work_s / work_s if work_s else math.inf

    def fastest_rate(self, stage: StageState, node: int) -> float:
        """Return the rate of the node's best device for the stage, or 1 if none can run it."""
        kinds = self._cluster.nodes[node].devices
        usable = [kind for kind in kinds if kind in (stage.work_by_kind or kinds)]
        return max([self.device_rate(stage, node, kind) for kind in usable], default=1.0)

    def scattering_costs(self, stage: StageState) -> tuple[float, float | None]:
        """Return the stage's slowdowns across nodes and across racks."""
        cluster = self._cluster
        return stage.profile.slowdowns(cluster.cross_node_slowdown, cluster.cross_rack_slowdown)

    def slowdown(self, stage: StageState, parts: Sequence[tuple[int, str, int]]) -> float:
        """Return how many times as long a task takes on these devices as it does packed."""
        if len(parts) == 1:
            return 1.0
        across_nodes, across_racks = self.scattering_costs(stage)
        if across_nodes == 1 and across_racks is None:
            return 1.0
        nodes, kinds, counts = zip(*parts, strict=True)
        least_nodes, least_racks = self._cluster.least_span(kinds, sum(counts), stage.memory_mb)
        if across_racks and len({self._devices.rack_of[node] for node in nodes}) > least_racks:
            return across_racks
        return across_nodes if len(set(nodes)) > least_nodes else 1.0

    def set_rate_and_power(self, attempt: Attempt) -> None:
        """Set an attempt's rate, which is that of its slowest part, and each part's watts."""
        if attempt.stage.simple and attempt.cap_w is None:
            attempt.rate, attempt.power_w = attempt.group.speed, attempt.group.busy_w
        else:
            self._set_by_profile(attempt)

    def _set_by_profile(self, attempt: Attempt) -> None:
        stage = attempt.stage
        rate: float = math.inf
        profile, watts = stage.profile, []
        for node, kind, count in attempt.allocation:
            busy_w = self._cluster.kinds[kind].busy_w
            share, each_w = profile.draw(kind, attempt.width, attempt.cap_w, busy_w)
            rate = min(rate, share * self.device_rate(stage, node, kind))
            watts.append(each_w * count)
        if attempt.width != stage.width:
            rate *= profile.speedup(attempt.width, stage.width)
        attempt.rate = rate / self.slowdown(stage, attempt.allocation)
        attempt.watts, attempt.power_w = watts, sum(watts)
