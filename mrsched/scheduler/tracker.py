"""The state machine at the centre: events come in, and attempts to launch or cancel go out."""

from collections.abc import Iterable, Iterator, Sequence

from mrsched.model.attempt_log import AttemptLog, Outcome
from mrsched.model.cluster import NEVER_S, NODE, SAME_INSTANT_S, Allocation, Cluster, Device
from mrsched.model.id_table import IdTable
from mrsched.model.placement import BlockMap
from mrsched.model.randomness import stream
from mrsched.model.records import REJECTED, JobRow, Records
from mrsched.model.setup import Setup
from mrsched.model.workload import JobSpec
from mrsched.scheduler.attempt import Attempt
from mrsched.scheduler.clock import Clock
from mrsched.scheduler.costs import CostModel
from mrsched.scheduler.device_queue import DeviceQueues
from mrsched.scheduler.devices import DeviceGroup, Devices
from mrsched.scheduler.disks import DiskLoads, give_streams_work
from mrsched.scheduler.estimates import misestimate
from mrsched.scheduler.heartbeats import HeartbeatOffers
from mrsched.scheduler.job_index import JobIndex
from mrsched.scheduler.messages import (
    Event,
    Failed,
    Finished,
    NodeDown,
    NodeUp,
    Progress,
    RateChanged,
)
from mrsched.scheduler.node_loss import NodeLosses
from mrsched.scheduler.offers import Offers
from mrsched.scheduler.queue_usage import QueueTracker
from mrsched.scheduler.ramp_up import RampUpLimit
from mrsched.scheduler.state import JobState, StageState
from mrsched.scheduler.status import DONE, RUNNING
from mrsched.scheduler.timers import DataArrivals, Timers

_Named = Sequence[Device] | None


class Tracker:
    """Holds the state of a run, like Hadoop's JobTracker. Only it and its parts write that.

    Its methods trust their caller: `ActionValidator` checks a policy's actions first.
    """

    setup: Setup
    cluster: Cluster
    clock: Clock
    costs: CostModel
    devices: Devices
    disks: DiskLoads | None
    offers: Offers
    jobs: dict[JobState, None]
    running: IdTable  # of attempts, whose ids rise
    device_queues: DeviceQueues
    gone: set[int]  # the nodes that are down for good
    timers: Timers
    data_arrivals: DataArrivals | None
    ramp_up: RampUpLimit
    records: Records
    outbox: list[Attempt]  # for the backend: live ones to launch, others to cancel

    # These follow each change of a job.
    index: JobIndex
    queues: QueueTracker
    _has_queues: bool

    # What happened at this instant.
    arrived: list[JobState]
    finished: list[Attempt]
    departed: list[JobState]
    interrupted: dict[JobState, None]
    lost_nodes: list[int]

    _blocks: BlockMap
    _jobs_seen: int
    _next_id: int
    _node_losses: NodeLosses

    def __init__(self, setup: Setup, clairvoyant: bool) -> None:
        self.setup = setup
        self.cluster = cluster = setup.cluster
        self.clock = Clock(clairvoyant, setup.intensity)
        order = stream(setup.seed, "ranks").permutation(len(cluster.nodes)).tolist()
        self.devices = Devices(cluster, order)
        self.costs = costs = CostModel(cluster, self.devices)
        self.disks = DiskLoads(cluster, costs, self.devices.up) if cluster.has_disks else None
        if cluster.heartbeat_s:
            self.offers = HeartbeatOffers(self.devices, setup.seed, cluster)
        else:
            self.offers = Offers(self.devices, setup.seed)
        self.jobs, self.running, self.gone = {}, IdTable(), set()
        self.timers = Timers()
        self.data_arrivals = DataArrivals(costs) if costs.is_overlapped else None
        self.ramp_up = RampUpLimit(cluster)
        self.records, self.outbox = Records(), []
        self.index, self.queues = JobIndex(), QueueTracker(setup.queues)
        self._has_queues = bool(setup.queues.pools)
        self.arrived, self.finished, self.departed = [], [], []
        self.interrupted, self.lost_nodes = {}, []
        self._blocks = BlockMap(cluster, setup.storage, setup.seed)
        self._jobs_seen = self._next_id = 0
        self.device_queues, self._node_losses = DeviceQueues(self), NodeLosses(self)
        for node, spec in enumerate(cluster.nodes):
            if setup.executors:
                self._node_losses.record_outage(node)
            elif not spec.joins_s:
                self.devices.set_up(node, True)

    # Events

    def enter(self, now: float, events: list[Event], arrivals: Iterable[JobSpec]) -> None:
        """Move to a new instant, and take in all that happened at it."""
        self.offers.catch_up(now)
        self.clock.now = now
        self._forget_last_instant()
        attempt: Attempt | None
        for event in events:
            if type(event) is Finished:  # by far the most common
                finished: Finished = event
                attempt = self.running.get(finished.attempt)
                if attempt is not None:
                    self._finish(attempt)
            else:
                self._handle(event)
        for spec in arrivals:
            self._submit(spec)
        if self.gone and (self.arrived or self.lost_nodes):
            self._node_losses.fail_stranded()
        if self._has_queues:
            self.admit()
        if self.ramp_up.attempts and (self.arrived or self.gone):
            # As Hadoop preempts reduces, to make room for tasks that would no longer fit.
            for attempt in self.ramp_up.excess():
                self.interrupt(attempt)
        if self.timers.next_s <= now + SAME_INSTANT_S:
            for node in self.timers.pop_due(now):
                self.device_queues.to_dispatch[node] = None
        self.offers.begin(now)
        self.device_queues.dispatch()

    def _forget_last_instant(self) -> None:
        job: JobState
        for job in self.departed:
            job.forget()
            job.unlink()
        if self.arrived or self.departed or self.interrupted or self.lost_nodes:
            self.arrived, self.departed, self.interrupted, self.lost_nodes = [], [], {}, []
        if self.finished:
            self.finished = []

    def admit(self) -> None:
        """Let in the jobs that their queues' limits on running jobs now allow."""
        for job in self.queues.admit():
            self.job_changed(job)

    def _handle(self, event: Event) -> None:
        """An earlier event of the same instant may have ended the attempt that this one names."""
        if isinstance(event, NodeDown):
            self._node_losses.lose(event)
        elif isinstance(event, NodeUp):
            self._node_losses.regain(event.node)
        elif isinstance(event, (Progress, RateChanged, Failed)):
            attempt: Attempt | None = self.running.get(event.attempt)
            if attempt is None:
                return
            if isinstance(event, Progress):
                attempt.work_from_s, attempt.rate = event.work_from_s, event.rate
            elif isinstance(event, RateChanged):
                attempt.change_rate(event.at_s, event.rate)
            else:
                self._fail(attempt, event.cause)

    # Actions

    def start(
        self, stage: StageState, index: int, allocation: Allocation, devices: _Named = None
    ) -> None:
        """Start an attempt. `devices` says which ones the allocation holds, if the policy cares."""
        self.start_in(self._first_group(allocation), stage, index, allocation, devices)

    def start_in(
        self, group: DeviceGroup, stage: StageState, index: int, allocation: Allocation,
        devices: _Named,
    ) -> None:  # fmt: skip
        """Start an attempt, given the group of the allocation's first part."""
        attempt = self._new_attempt(stage, index, group, allocation)
        attempt.number = stage.attempts[index]
        stage.attempts[index] = attempt.number + 1
        attempt.ready_s = attempt.start_s + self.costs.launch_s
        if stage.checkpoint_s and index in stage.checkpoint_s:
            attempt.checkpoint_s = stage.checkpoint_s[index]
            attempt.ready_s += self.cluster.restart_s
        stage.take(index, RUNNING)
        if stage.job.start_s is None:
            stage.job.start_s = attempt.start_s
        self._begin(attempt, devices, True)

    def stop(self, stage: StageState, index: int, keep_progress: bool) -> None:
        progress_s = stage.progress_s(index)
        for attempt in stage.copies(index):
            self._cancel(attempt, "preempted" if keep_progress else "killed")
        stage.set_checkpoint(index, progress_s if keep_progress else None)
        self.records.preemptions[stage.job.spec.id] += 1
        self.requeue(stage, index)

    def reject(self, job: JobState, reason: str) -> None:
        self.abort(job, f"{REJECTED}: {reason}" if reason else REJECTED)
        self.interrupted.pop(job, None)
        if job in self.arrived:  # the parts of the policy that come later never hear of it
            self.arrived.remove(job)
            self.departed.pop().forget()
        if self._has_queues:
            self.admit()

    def alter(self, old: Attempt, allocation: Allocation, cap_w: float | None) -> None:
        """Continue an attempt on other devices, or under another power cap."""
        now, stage = self.clock.now, old.stage
        moved = allocation != old.allocation
        if moved:
            stage.set_checkpoint(old.index, old.progress_s(now))
        self._cancel(old, "continued")
        attempt = self._new_attempt(stage, old.index, self._first_group(allocation), allocation)
        attempt.number, attempt.checkpoint_s, attempt.cap_w = old.number, old.progress_s(now), cap_w
        attempt.ready_s = max(now, old.ready_s)
        if moved and attempt.checkpoint_s:
            attempt.ready_s = now + self.cluster.restart_s
        # A read that was cut short begins again.
        unread = old.read_s > 0 and now < old.work_from_s
        reads = unread or attempt.node != old.node
        self._begin(attempt, None if moved else old.devices, reads)

    # Attempts

    def _first_group(self, allocation: Allocation) -> DeviceGroup:
        node, kind, _ = allocation[0]
        return self.devices.group(node, kind)

    def _new_attempt(
        self, stage: StageState, index: int, group: DeviceGroup, allocation: Allocation
    ) -> Attempt:
        attempt: Attempt = Attempt.__new__(Attempt)
        attempt.id = self.running.free_id(self._next_id)
        self._next_id = attempt.id + 1
        attempt.begin(stage, index, group, allocation)
        return attempt

    def _begin(self, attempt: Attempt, devices: _Named, reads: bool) -> None:
        stage, index, node = attempt.stage, attempt.index, attempt.node
        if attempt.is_whole:
            self.devices.change(attempt.group, -attempt.width, stage.memory_mb)
        else:
            self.devices.change_all(attempt.allocation, -1, stage.memory_mb)
        if devices is not None:
            attempt.devices = devices
            for device in devices:
                self.device_queues.of(device).attempt = attempt
        attempt.locality = self.costs.locality(stage, index, node)
        attempt.read_s = 0.0
        if reads and (attempt.locality > NODE or stage.parents):
            attempt.read_s = self.costs.fetch_s(stage, index, node, attempt.locality)
        self.costs.set_rate_and_power(attempt)
        if attempt.slow_start:
            attempt.work_from_s = NEVER_S
            self.ramp_up.count_attempt(attempt, 1)
        else:
            attempt.work_from_s = attempt.ready_s + attempt.read_s
            if self.disks is not None:
                self.disks.add(attempt)
            self.outbox.append(attempt)
        self.running.put(attempt.id, attempt)
        stage.job.add_attempt(attempt)
        self.job_changed(stage.job)

    def _begin_work(self, attempt: Attempt) -> None:
        """Let a slow-start attempt go on. It has been reading while its parents ran."""
        attempt.slow_start = False
        self.ramp_up.count_attempt(attempt, -1)
        stage, level = attempt.stage, attempt.locality
        attempt.read_s = self.costs.fetch_s(stage, attempt.index, attempt.node, level)
        attempt.work_from_s = max(self.clock.now, attempt.ready_s + attempt.read_s)
        if self.disks is not None:
            self.disks.add(attempt)
        self.outbox.append(attempt)

    def _end(self, attempt: Attempt, outcome: Outcome) -> None:
        attempt.live = False
        if attempt.is_whole:
            self.devices.change(attempt.group, attempt.width, attempt.stage.memory_mb)
        else:
            self.devices.change_all(attempt.allocation, 1, attempt.stage.memory_mb)
        if self.device_queues.by_node:
            for part in attempt.allocation:
                self.device_queues.to_dispatch[part[0]] = None
        if self.clock.now > attempt.start_s or outcome != "continued":
            self._record(attempt, outcome)
        if attempt.slow_start:
            self.ramp_up.count_attempt(attempt, -1)
        if self.disks is not None:
            self.disks.remove(attempt)
        if attempt.devices is not None:
            for device in attempt.devices:
                self.device_queues.of(device).attempt = None
        self.running.remove(attempt.id)
        attempt.stage.job.remove_attempt(attempt)

    def _record(self, attempt: Attempt, outcome: Outcome) -> None:
        """Add a row for each part of the attempt's allocation."""
        now, stage, start_s = self.clock.now, attempt.stage, attempt.start_s
        log: AttemptLog = self.records.attempts
        overhead_s = min(now, attempt.work_from_s) - start_s
        if attempt.is_whole:
            log.add(
                stage.job.id, stage.id, attempt.index, attempt.number, attempt.node,
                attempt.group.kind, attempt.width, start_s, now, overhead_s, attempt.power_w,
                attempt.locality, outcome,
            )  # fmt: skip
            return
        for (node, kind, width), watts in zip(attempt.allocation, attempt.watts, strict=True):
            log.add(
                stage.job.id, stage.id, attempt.index, attempt.number, node, kind, width, start_s,
                now, overhead_s, watts, attempt.locality, outcome,
            )  # fmt: skip

    def _cancel(self, attempt: Attempt, outcome: Outcome) -> None:
        self._end(attempt, outcome)
        self.outbox.append(attempt)

    def interrupt(self, attempt: Attempt) -> None:
        """Kill an attempt. As in Hadoop, that does not count as a failure of its task."""
        self._cancel(attempt, "killed")
        self.interrupted[attempt.stage.job] = None
        self.requeue(attempt.stage, attempt.index)

    def requeue(self, stage: StageState, index: int) -> None:
        if stage.first_copy[index] is None:
            stage.put_back(index)
            if stage.waiting == 1:
                self._watch_data((stage,))
        self.job_changed(stage.job)

    def _finish(self, attempt: Attempt) -> None:
        stage, index = attempt.stage, attempt.index
        self._end(attempt, "done")
        self.finished.append(attempt)
        if stage.first_copy[index] is not None:
            for backup in stage.copies(index):
                self._cancel(backup, "killed")
        if stage.checkpoint_s:
            stage.set_checkpoint(index, None)
        work_s: float = stage.work_s[index]
        stage.job.remaining_s -= work_s
        stage.job.unfinished -= 1
        stage.status[index] = DONE
        stage.done += 1
        if stage.children:
            stage.keep_output(attempt)
            if stage.done == stage.tasks:
                for waiting in _unblocked_attempts(stage) if self.ramp_up.attempts else ():
                    self._begin_work(waiting)
                self._watch_data([child for child, _ in stage.children])
        if stage.job.unfinished:
            self.job_changed(stage.job)
        else:
            self._retire(stage.job, None)

    def _fail(self, attempt: Attempt, cause: str) -> None:
        stage, index = attempt.stage, attempt.index
        self._end(attempt, "failed")
        self.interrupted[stage.job] = None
        stage.failures[index] = failures = stage.failures.get(index, 0) + 1
        if failures < self.cluster.max_attempts:
            self.requeue(stage, index)
            return
        self.abort(stage.job, f"task {index} of {stage.spec.id!r} failed {failures} times: {cause}")

    # Jobs

    def _submit(self, spec: JobSpec) -> None:
        job = JobState(spec, self._jobs_seen, self.clock)
        self._jobs_seen += 1
        stages = [
            StageState(job, one, self._blocks.replicas(spec.id, one), self.devices)
            for one in spec.stages
        ]
        if self.disks:
            for stage in stages:
                give_streams_work(stage)
        misestimate(self.setup, spec.id, stages)
        job.link(stages)
        self.jobs[job] = None
        self.arrived.append(job)
        if self._has_queues:
            self.queues.submit(job)
        self.ramp_up.count_job(job, 1)
        self._watch_data(job.ready)
        self.job_changed(job)

    def redo(self, stage: StageState, tasks: Iterable[int]) -> None:
        """Make finished tasks wait again, because their output is gone."""
        for index in tasks:
            number = stage.undo(index)
            self.records.lost[stage.job.id, stage.id, index, number] = self.clock.now
        self._watch_data((stage,))
        self.interrupted[stage.job] = None
        self.job_changed(stage.job)

    def job_changed(self, job: JobState) -> None:
        self.index.update(job)
        if self._has_queues:
            self.queues.update(job)

    def _watch_data(self, stages: Iterable[StageState]) -> None:
        if self.data_arrivals is not None:
            for stage in stages:
                self.data_arrivals.watch(stage)

    def abort(self, job: JobState, failure: str) -> None:
        for attempt in job.attempts():
            self._cancel(attempt, "killed")
        self.device_queues.unassign(lambda _, stage: stage.job is job)
        self._retire(job, failure)

    def _retire(self, job: JobState, failure: str | None) -> None:
        job.close()
        del self.jobs[job]
        self.departed.append(job)
        self.job_changed(job)
        self.index.forget(job)
        self.ramp_up.count_job(job, -1)
        if self._has_queues:
            self.queues.remove(job)
        spec, finish_s = job.spec, None if failure else self.clock.now
        tasks = sum([stage.tasks for stage in spec.stages])
        self.records.jobs.append(
            JobRow(spec.id, spec.queue, spec.submit_s, job.start_s, finish_s, tasks, failure)
        )


def _unblocked_attempts(parent: StageState) -> Iterator[Attempt]:
    """Yield the slow-start attempts of the children whose last parent has just finished."""
    for child, _ in parent.children:
        if child.running and not child.unfinished_parents:
            attempts = parent.job.attempts()
            yield from [one for one in attempts if one.stage is child and one.slow_start]
