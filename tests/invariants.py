"""What must hold of the tracker's state at every instant, counted afresh from the attempts."""

from collections import Counter

from mrsched.scheduler.status import ASSIGNED, DONE, RUNNING, WAITING


def check_invariants(tracker):
    attempts = list(tracker.running.values())
    assert all(one.live and one.stage.job in tracker.jobs for one in attempts)
    _check_devices(tracker, attempts)
    queued = _check_device_queues(tracker, attempts)
    for job in tracker.jobs:
        _check_job(tracker, job, [one for one in attempts if one.stage.job is job], queued)
    assert set(tracker.index.waiting) == {job for job in tracker.jobs if job.ready}
    _check_ramp_up(tracker, [one for one in attempts if one.slow_start])
    if tracker.setup.queues.pools:
        _check_queues(tracker)
    if tracker.disks:
        _check_disks(tracker, attempts)
    if tracker.data_arrivals:
        _check_data_arrivals(tracker)


def _check_devices(tracker, attempts):
    devices, held, held_mb = tracker.devices, Counter(), Counter()
    for attempt in attempts:
        for node, kind, count in attempt.allocation:
            held[node, kind] += count
            held_mb[node] += count * attempt.stage.spec.memory_mb
    free_of = Counter()
    for node, spec in enumerate(tracker.cluster.nodes):
        free = {k: devices.up[node] * count - held[node, k] for k, count in spec.devices.items()}
        assert {one.kind: one.free for one in devices.groups[node]} == free and min(
            free.values()
        ) >= 0
        assert devices.free_on[node] == sum(free.values())
        assert _same(devices.memory_mb[node], spec.memory_mb - held_mb[node])
        assert devices.memory_mb[node] > -1e-6
        free_of.update(free)
    assert Counter({kind: total.free for kind, total in devices.totals.items()}) == free_of
    assert devices.free_in_all == free_of.total()
    assert devices.free_positions() == _positions(devices, range(len(devices.up)))
    assert not any(devices.up[node] for node in tracker.gone)


def _check_disks(tracker, attempts):
    streaming = [one for one in attempts if one.stream]
    assert set().union(*tracker.disks.wants_mb_s) == set(streaming)
    for node in range(len(tracker.cluster.nodes)):
        assert set(tracker.disks.wants_mb_s[node]) == {
            one for one in streaming if one.stream.source == node
        }


def _check_device_queues(tracker, attempts):
    """Returns the queued tasks."""
    queues = [
        queue for on_node in tracker.device_queues.by_node.values() for queue in on_node.values()
    ]
    holders = {device: attempt for attempt in attempts for device in attempt.devices or ()}
    assert len(holders) == sum(len(attempt.devices or ()) for attempt in attempts)
    assert {queue.device: queue.attempt for queue in queues if queue.attempt} == holders
    assert all(tracker.devices.up[queue.device.node] for queue in queues if queue.tasks)
    return Counter((one.stage, one.task) for queue in queues for one in queue.tasks)


def _check_job(tracker, job, attempts, queued):
    assert job.live and job.attempts() == attempts
    assert job.devices == sum(one.width for one in attempts)
    assert _same(job.memory_mb, sum(one.width * one.stage.spec.memory_mb for one in attempts))
    driver = job.spec.application is not None
    assert 0 < job.unfinished == driver + sum(one.spec.tasks - one.done for one in job.stages)
    assigned = [stage for stage, _ in queued.elements() if stage.job is job]
    assert job.assigned == len(assigned)
    assert _same(job.assigned_mb, sum(stage.spec.memory_mb for stage in assigned))
    remaining_s = 0.0
    for stage in job.stages:
        tasks = {state: [] for state in (WAITING, ASSIGNED, RUNNING, DONE)}
        for index, state in enumerate(stage.status):
            tasks[state].append(index)
            if state != DONE:
                remaining_s += max(0, stage.work_s[index] - stage.checkpoint_s.get(index, 0))
        assert (stage.waiting, stage.done) == (len(tasks[WAITING]), len(tasks[DONE]))
        assert tasks[RUNNING] == sorted({one.index for one in attempts if one.stage is stage})
        assert tasks[ASSIGNED] == sorted(task for own, task in queued.elements() if own is stage)
        assert stage.unfinished_parents == sum(p.done < p.spec.tasks for p, _ in stage.parents)
        assert stage.runnable or stage.unfinished_parents
        assert (stage in job.ready) == (stage.runnable and bool(stage.waiting))
        if stage.replicas and all(stage.replicas):
            counts = Counter(node for index in tasks[WAITING] for node in stage.replicas[index])
            assert all(
                stage.pending.count_on(n) == counts[n] for n in tracker.devices.heartbeat_order
            )
            assert stage.pending.free_nodes().positions == _positions(tracker.devices, counts)
    assert driver or _same(job.remaining_s, remaining_s)
    assert job.demand == sum(
        s.waiting * s.spec.width for s in job.ready if not s.unfinished_parents
    )


def _check_ramp_up(tracker, slow_starts):
    assert list(tracker.ramp_up.attempts) == slow_starts
    assert all(one.stage.unfinished_parents for one in slow_starts)
    widest = max((stage.spec.width for job in tracker.jobs for stage in job.stages), default=1)
    for kind, count in tracker.cluster.capacity.items():
        held = sum(n for one in slow_starts for _, own, n in one.allocation if own == kind)
        assert held <= max(0, min(count / 2, count - widest))


def _check_data_arrivals(tracker):
    """The policy will be called whenever a waiting task's input reaches a node."""
    arrivals, cluster = tracker.data_arrivals, tracker.cluster
    timers = {(stage, at_s) for at_s, _, stage in arrivals._heap}
    for stage in [stage for job in tracker.jobs for stage in job.ready]:
        if stage.unfinished_parents or stage in arrivals._to_check:
            continue
        for index in [index for index, state in enumerate(stage.status) if state == WAITING]:
            for node in range(len(cluster.nodes)):
                at_s = tracker.costs.data_ready_s(stage, index, node)
                assert at_s <= tracker.clock.now + 1e-6 or (stage, at_s) in timers


def _check_queues(tracker):
    queues = tracker.setup.queues
    for queue in (*queues.pools, None):
        name = queue and queue.name
        jobs = [job for job in tracker.jobs if name in _path(queues, job)]
        admitted = [job for job in jobs if job.admitted]
        stages = [s for job in admitted for s in job.ready if not s.unfinished_parents]
        usage = tracker.queues.usage(name)
        assert usage.assigned == sum(job.assigned for job in jobs)
        assert usage.devices == sum(job.devices for job in jobs) + usage.assigned
        assert _same(usage.memory_mb, sum(job.memory_mb + job.assigned_mb for job in jobs))
        assert usage.demand == sum(stage.waiting * stage.spec.width for stage in stages)
        demands_mb = [stage.waiting * stage.spec.width * stage.spec.memory_mb for stage in stages]
        assert _same(usage.demand_mb, sum(demands_mb))
        assert usage.jobs == len(admitted) <= (queue or queues.root).max_jobs
        assert usage.waiting_by_user == Counter(job.spec.user for job in admitted if job.ready)
        by_user = Counter(job.spec.user for job in jobs for _ in range(job.devices + job.assigned))
        assert usage.devices_by_user == by_user
        for user in {*by_user, *usage.memory_by_user}:
            held_mb = sum(job.memory_mb + job.assigned_mb for job in jobs if job.spec.user == user)
            assert _same(usage.memory_by_user.get(user, 0.0), held_mb)


def _path(queues, job):
    parents = {queue.name: queue.parent for queue in queues.pools}
    path = [queues.leaf_of[job.spec.queue]]
    while path[-1] is not None:
        path.append(parents[path[-1]])
    return path


def _positions(devices, nodes):
    return sorted(devices.position_of[node] for node in nodes if devices.free_on[node])


def _same(a, b):
    return a == b or abs(a - b) <= 1e-6 * max(1, abs(b))
