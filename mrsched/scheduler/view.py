"""A policy's window on the cluster. It shows the present and estimates, never the future."""

import math
from collections.abc import Iterable, Iterator, Sequence
from heapq import heapify, heappop
from random import Random
from typing import Any, SupportsFloat

from mrsched.model.carbon import Grid
from mrsched.model.cluster import LOCALITIES, Allocation, Cluster, Device, Locality
from mrsched.model.queues import Queues
from mrsched.model.randomness import scalar_stream
from mrsched.scheduler.allocator import Allocator
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.costs import CostModel
from mrsched.scheduler.devices import Devices
from mrsched.scheduler.disks import ReadCost
from mrsched.scheduler.handles import Job, Match, Running, Task, running_of
from mrsched.scheduler.job_index import JobIndex, JobKey, by_arrival
from mrsched.scheduler.matching import Matcher
from mrsched.scheduler.offers import Offers
from mrsched.scheduler.queue_usage import QueueUsage
from mrsched.scheduler.state import StageState
from mrsched.scheduler.tracker import Tracker


class View:
    """Shows the state of the run, and reflects each action as soon as that is yielded.

    Reading it changes nothing. Only `random`, `changed` and `count`, the policy's own, move on.
    """

    __slots__ = (
        "_allocator",
        "_board",
        "_costs",
        "_devices",
        "_index",
        "_matcher",
        "_offers",
        "_queues",
        "_random",
        "_tracker",
    )
    _tracker: Tracker
    _matcher: Matcher
    _allocator: Allocator
    _devices: Devices
    _offers: Offers
    _index: JobIndex
    _costs: CostModel
    _queues: Queues
    _random: Random
    _board: Any  # for the toolkit's loops over offers

    def __init__(self, tracker: Tracker, matcher: Matcher) -> None:
        self._tracker, self._matcher, self._allocator = tracker, matcher, matcher.allocator
        self._devices, self._offers = tracker.devices, tracker.offers
        self._index, self._costs = tracker.index, tracker.costs
        self._queues, self._board = tracker.setup.queues, None
        self._random = scalar_stream(tracker.setup.seed, "policy")

    @property
    def now(self) -> float:
        return self._tracker.clock.now

    @property
    def cluster(self) -> Cluster:
        return self._tracker.cluster

    @property
    def queues(self) -> Queues:
        """The tree of queues. It is fixed, so it has the undeclared ones from the start."""
        return self._queues

    def usage(self, queue: str | None = None) -> QueueUsage:
        """Return what one of `queues.pools`, or else the root, holds and asks for.

        Nothing is counted if the scenario has no queues.
        """
        return self._tracker.queues.usage(queue)

    @property
    def grid(self) -> Grid | None:
        """Carbon intensity and its forecast, if the scenario has any."""
        return self._tracker.clock.grid

    @property
    def random(self) -> Random:
        """A seeded stream of the policy's own."""
        return self._random

    def count(self, name: str, amount: SupportsFloat = 1) -> None:
        """Add to a counter of the policy's own. Its total becomes the summary's `count_NAME`."""
        if not (isinstance(name, str) and name.isidentifier() and math.isfinite(amount)):
            raise ValueError(f"a counter takes a plain name and a number, not {name!r}, {amount!r}")
        counters = self._tracker.records.counters
        counters[name] = counters.get(name, 0.0) + float(amount)

    # Jobs

    @property
    def jobs(self) -> list[Job]:
        """The live jobs, by arrival."""
        return [job.handle for job in self._tracker.jobs]

    @property
    def waiting_jobs(self) -> list[Job]:
        """The jobs with a task that could start, by arrival."""
        return self._index.order(by_arrival).current()[:]

    @property
    def waiting_count(self) -> int:
        return len(self._index.waiting)

    def ordered(self, key: JobKey = by_arrival) -> Iterator[Job]:
        """Yield the waiting jobs by `key`, then by arrival, without sorting them again.

        Pass the same function each time. Its value may change only when a task of that job
        starts or ends: a key that depends on the time or on other jobs leaves the order out of
        date, so use `sorted` for it. The iterator keeps the order that it began with.
        """
        return self._index.ordered(key)

    @property
    def running(self) -> list[Running]:
        return running_of(self._tracker.running.values())

    def finishing(self) -> Iterator[Running]:
        """Estimate: yield the running attempts by their `finish_s`, and then oldest first.

        It is quicker than sorting `running`, if only the first few are read. An attempt that ends
        before its turn is left out.
        """
        self._tracker.clock.require_estimates()
        return _popped(_by_finish(self._tracker))

    @property
    def arrived(self) -> list[Job]:
        """The jobs that arrived at this instant."""
        return [job.handle for job in self._tracker.arrived]

    @property
    def departed(self) -> list[Job]:
        """The jobs that finished or failed at this instant."""
        return [job.handle for job in self._tracker.departed]

    @property
    def interrupted(self) -> list[Job]:
        """The jobs that lost an attempt or a task's output at this instant, but not by a Stop."""
        return [job.handle for job in self._tracker.interrupted]

    @property
    def finished(self) -> list[Running]:
        """The attempts that succeeded at this instant."""
        return running_of(self._tracker.finished)

    def changed(self, reader: object) -> list[Job]:
        """Return the jobs that came, went, or had a task start or stop since `reader` asked."""
        return self._index.changed_since(reader, self._tracker.jobs)

    # Nodes

    @property
    def lost_nodes(self) -> list[int]:
        """The nodes that went down at this instant."""
        return list(self._tracker.lost_nodes)

    def offers(self, near: Iterable[Job] | None = None) -> Iterator[int]:
        """Yield the nodes on offer, in a random order that follows from the seed and the instant.

        With `near`, nodes where none of those jobs could start node-local are left out.
        """
        if near is None:
            return self._offers.shuffled()
        return self._offers.shuffle_of(self._matcher.local_nodes([job._state for job in near])[:])

    @property
    def offer_count(self) -> int:
        return self._offers.count()

    def on_offer(self, node: int) -> bool:
        return self._offers.has(node)

    def is_up(self, node: int) -> bool:
        return self._devices.up[node]

    def free(self, node: int | None = None, kind: str | None = None) -> int:
        """Count the free devices, on offer or not: on a node or on all, of a kind or of all."""
        devices = self._devices
        if node is not None:
            return devices.free_on[node] if kind is None else devices.free(node, kind)
        return devices.free_in_all if kind is None else devices.free_of(kind)

    def free_memory_mb(self, node: int) -> float:
        return self._devices.memory_mb[node]

    def load_level(self, node: int) -> int:
        """Return 0 if under half of its slots are busy, 2 if it is full or down, and else 1."""
        return self._devices.loads().of_node[node]

    def load_levels(self, rack: int | None = None) -> list[int]:
        """Count the nodes at each load level, in a rack or in the cluster."""
        return self._devices.loads().counts(rack)

    def disk_readers(self, node: int) -> int:
        """Count the attempts that read from the node's disk. It is 0 without shared disks."""
        disks = self._tracker.disks
        return len(disks.wants_mb_s[node]) if disks else 0

    def disk_load(self, node: int) -> float:
        """Estimate: what those readers want, over the disk's rate. Above 1, they are slowed."""
        self._tracker.clock.require_estimates()
        disks = self._tracker.disks
        return disks.load(node) if disks else 0.0

    # Tasks on nodes

    def pick(self, job: Job, node: int, within: Locality = Locality.REMOTE) -> Match | None:
        """Return the job's nearest task that can start on this node now, at most `within` away."""
        return self._matcher.pick(job._state, node, within) if self._offers.has(node) else None

    def nearest(self, job: Job) -> Match | None:
        """Return the job's best match over the nodes on offer: by locality, and then by load."""
        return self._matcher.nearest(job._state)

    def local_tasks(self, job: Job, node: int, most: float) -> int:
        """Count the job's waiting tasks that have a replica on this node, up to `most`."""
        count: int = 0
        stage: StageState
        for stage in job._state.ready:
            count += stage.pending.count_on(node)
        return count if count < most else int(most)

    def fits(self, task: Task, node: int) -> bool:
        """Return whether this waiting task could start on this node now."""
        return self.on_offer(node) and self._allocator.fits(task._stage, task._index, node)

    def too_big(self, job: Job, node: int) -> bool:
        """Return whether the job suits this node, but lacks free devices or memory."""
        return self._allocator.too_big(job._state, node)

    def allocate(
        self, task: Task, width: int | None = None, kind: str | None = None
    ) -> Allocation | None:
        """Find devices of one kind, on few nodes, for a Start or for a running task's Resize."""
        stage, index = task._stage, task._index
        width = stage.width if width is None else width
        if attempts := stage.copies(index):
            held = attempts[0].allocation
            first, held_kind, _ = held[0]
            return self._devices.pack(kind or held_kind, width, stage.memory_mb, first, held)
        return self._allocator.allocate_anywhere(stage, index, width, kind)

    def room(self, task: Task, kind: str) -> dict[int, int]:
        """Return how many devices of a kind the task could have on each node, its own included."""
        devices, stage = self._devices, task._stage
        nodes = [devices.heartbeat_order[position] for position in devices.free_positions()]
        room = {node: devices.room(node, kind, stage.memory_mb) for node in nodes}
        for attempt in stage.copies(task._index)[:1]:
            for node, held_kind, count in attempt.allocation:
                room[node] = room.get(node, 0) + count * (held_kind == kind)
        return {node: count for node, count in room.items() if count}

    def slowdown(self, task: Task, devices: Sequence[tuple[int, str, int]]) -> float:
        """Return how many times as long the task would take on these devices as it does packed."""
        return self._costs.slowdown(task._stage, devices)

    def worst_slowdown(self, task: Task) -> float:
        """Return the larger of its slowdowns across nodes and across racks."""
        across_nodes, across_racks = self._costs.scattering_costs(task._stage)
        return max(across_nodes, across_racks or 1.0)

    def allocate_backup(self, task: Task) -> Allocation | None:
        """Find devices for a second copy of a running task: on another node, near its input."""
        return self._allocator.allocate_backup(task._stage, task._index)

    def locality(self, task: Task, node: int) -> Locality:
        return LOCALITIES[self._costs.locality(task._stage, task._index, node) + 1]

    def read_s(self, task: Task, node: int) -> float:
        """Return how long the task's input would take to reach this node, over idle links."""
        return self._costs.read_s(task._stage, task._index, node, self.locality(task, node))

    def read_cost(self, task: Task, node: int) -> ReadCost:
        """Estimate: what the task's input would cost on this node, under the present load.

        Only blocks that stream from shared disks count as load.
        """
        self._tracker.clock.require_estimates()
        stage, index, disks = task._stage, task._index, self._tracker.disks
        fetch_s = self._costs.fetch_s(stage, index, node, self.locality(task, node))
        cost = disks.cost(stage, index, node) if disks else ReadCost(0.0, 0.0, 0.0, None)
        if fetch_s:
            return cost._replace(own_s=cost.own_s + fetch_s, idle_s=cost.idle_s + fetch_s)
        return cost

    def data_ready_s(self, task: Task, node: int) -> float:
        """Return the earliest start on this node of a task whose parents have finished."""
        return max(self.now, self._costs.data_ready_s(task._stage, task._index, node))

    def run_s(self, task: Task, node: int, kind: str) -> float:
        """Estimate: the time for its remaining work on such a device. Infinite if it can't run."""
        stage = task._stage
        if stage.work_by_kind is not None and kind not in stage.work_by_kind:
            return math.inf
        return task.remaining_s / self._costs.device_rate(stage, node, kind)

    # Particular devices

    def idle_devices(self) -> list[Device]:
        """Return the devices that are up, and have no task running or assigned.

        A task that was started on a node, not on named devices, counts as holding its last ones.
        """
        idle = []
        for node, spec in enumerate(self.cluster.nodes):
            queues = self._tracker.device_queues.by_node.get(node, {})
            for kind in spec.devices if self.free(node) else ():
                unused, free = [], self._devices.free(node, kind)
                for slot in range(spec.devices[kind]):
                    queue = queues.get(device := Device(node, kind, slot))
                    if not queue or not (queue.attempt or queue.tasks):
                        unused.append(device)
                    elif not queue.attempt:
                        free -= 1  # it is kept for a task that waits for its data
                idle += unused[: max(0, free)]
        return idle

    def assigned(self, node: int, kind: str, slot: int = 0) -> list[Task]:
        """Return the unfinished tasks given to a device, beginning with the running one."""
        queue = self._tracker.device_queues.get(Device(node, kind, slot))
        if queue is None:
            return []
        running = [Running(queue.attempt).task] if queue.attempt else []
        return running + [Task(stage, index) for stage, index, _ in queue.tasks]

    def drained_s(self, node: int, kind: str, slot: int = 0) -> float:
        """Estimate: when a device will have finished all that was given to it."""
        self._tracker.clock.require_estimates()
        queue = self._tracker.device_queues.get(Device(node, kind, slot))
        if queue is None:
            return self.now
        free_s = Running(queue.attempt).finish_s if queue.attempt else self.now
        for stage, index, ready_s in queue.tasks:
            task = Task(stage, index)
            busy_s = self.cluster.launch_s + self.read_s(task, node) + self.run_s(task, node, kind)
            free_s = max(free_s, ready_s) + busy_s
        return free_s


def _by_finish(tracker: Tracker) -> list[tuple[float, int, Attempt]]:
    """Return a heap of the running attempts."""
    heap = []
    attempt: Attempt
    for attempt in tracker.running.unordered():
        heap.append((attempt.finish_s(tracker.clock.now), attempt.id, attempt))
    heapify(heap)
    return heap


def _popped(heap: list[tuple[float, int, Attempt]]) -> Iterator[Running]:
    while heap:
        if (attempt := heappop(heap)[2]).live:
            yield Running(attempt)
