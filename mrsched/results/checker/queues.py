"""Checks the limits of the queues, for a policy that declares that it obeys them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mrsched.model.queues import Queue, Queues
from mrsched.model.workload import JobSpec
from mrsched.results.checker.segments import TOLERANCE_S, Schedule, Segment, StageSchedule
from mrsched.results.run import FinishedRun


class _Limit(NamedTuple):
    holder: str
    unit: str
    most: float
    exceedable: bool = False  # whether one start may cross it, from below


class _Change(NamedTuple):
    """A change in what is used of a limit. Within an instant, the checked ones sort last."""

    at_s: float
    checked: bool
    amount: float


def queue_violations(run: FinishedRun, schedule: Schedule) -> Iterator[str]:
    queues = run.setup.queues
    if not queues.pools:
        return
    # Of the built-in policies, only this order promises a user's share.
    user_shares = run.policy.partition("+")[0].partition(":")[0] == "capacity"
    changes: dict[_Limit, list[_Change]] = defaultdict(list)
    for job in run.setup.workload.jobs:
        stages = schedule[job.id].values()
        segments = [segment for stage in stages for segment in stage.segments]
        for limit in _limits(queues, job, user_shares) if segments else ():
            if limit.unit == "jobs":
                start_s = min(segment.start_s for segment in segments)
                finish_s = max(segment.finish_s for segment in segments)
                changes[limit] += _held(start_s, finish_s, 1, checked=True)
                continue
            for stage in stages:
                each = stage.spec.memory_mb if limit.unit == "MB" else 1
                changes[limit] += _stage_changes(stage, each) if each else ()
    for limit, own in changes.items():
        yield from _first_excess(limit, own)


def _limits(queues: Queues, job: JobSpec, user_shares: bool) -> list[_Limit]:
    """Return the finite limits that a job counts against."""
    by_name: dict[str | None, Queue] = {pool.name: pool for pool in queues.pools}
    path = [by_name[queues.leaf_of[job.queue]]]
    while path[-1].parent is not None:
        path.append(by_name[path[-1].parent])
    limits = []
    for pool in (*path, queues.root):
        maxima = {"devices": pool.max_share, "MB": pool.max_memory_mb, "jobs": pool.max_jobs}
        limits += [_Limit(f"queue {pool.name!r}", unit, most) for unit, most in maxima.items()]
    if job.user is not None:
        most = queues.user_max_jobs.get(job.user, queues.user_max_jobs.get("*", math.inf))
        limits.append(_Limit(f"user {job.user!r}", "jobs", most))
    if user_shares:
        holder = f"user {job.user!r} of queue {path[0].name!r}"
        limits.append(_Limit(holder, "devices", path[0].user_max_share, exceedable=True))
        limits.append(_Limit(holder, "MB", path[0].user_max_memory_mb, exceedable=True))
    return [limit for limit in limits if limit.most < math.inf]


def _stage_changes(stage: StageSchedule, each: float) -> Iterator[_Change]:
    """Yield the changes in what a stage holds. A backup counts, but a limit does not stop it."""
    for segments in stage.tasks.values():
        widths: dict[int, int] = {}  # by attempt
        for segment in segments:
            grows = segment.width > widths.get(segment.attempt, 0)
            widths[segment.attempt] = segment.width
            backup = _is_backup(segment, segments)
            # A backup starts after the policy's own tasks of that instant.
            start_s = segment.start_s + backup * TOLERANCE_S
            yield from _held(start_s, segment.finish_s, segment.width * each, grows and not backup)


def _is_backup(segment: Segment, segments: list[Segment]) -> bool:
    return segment.attempt > 0 and any(
        other.attempt < segment.attempt and other.finish_s > segment.start_s + TOLERANCE_S
        for other in segments
    )


def _held(start_s: float, finish_s: float, amount: float, checked: bool) -> list[_Change]:
    if finish_s - start_s <= TOLERANCE_S:
        return []
    return [_Change(start_s, checked, amount), _Change(finish_s - TOLERANCE_S, False, -amount)]


def _first_excess(limit: _Limit, changes: list[_Change]) -> Iterator[str]:
    used = 0.0
    for at_s, checked, amount in sorted(changes):  # the largest start of an instant comes last
        over = used >= limit.most - 1e-6 if limit.exceedable else used + amount > limit.most + 1e-6
        used += amount
        if checked and over:
            yield f"{limit.holder} uses {used:g} of {limit.most:g} {limit.unit} at {at_s:g} s"
            return
