"""A run skips idle heartbeats, lets go of ended jobs, and leaves the collector as it was."""

import gc
import weakref

import pytest

from mrsched import Policy, PolicyError, Start
from tests.helpers import checked_runs, job, scenario_of, stage


@pytest.mark.parametrize("work_s, gap_s", [(3e6, 0), (30, 3e6)])
def test_heartbeats_with_nothing_to_offer_are_never_visited(work_s, gap_s):
    work = [job(f"j{place}", stage("map", work_s), submit_s=place * gap_s) for place in range(6)]
    cluster = {"nodes": 2, "devices": {"cpu": 1}, "heartbeat_s": 3}
    (run,) = checked_runs(scenario_of(*work, cluster=cluster))
    assert run.records.decisions <= 3 * len(work)  # an arrival, a start and an end


def test_nothing_keeps_a_job_that_has_ended():
    stages, alive = [], []

    class Forgetful(Policy):
        def decide(self, view):
            if view.now == 0:
                view.ordered(lambda job: job.weight)  # and never again
            stages.extend(weakref.ref(job.stages[0]._state) for job in view.arrived)
            for task in (task for one in view.jobs for task in one.ready_tasks()):
                yield Start(task, 0)
            if not view.jobs and len(stages) == 30:
                gc.collect()
                alive.append(sum(stage() is not None for stage in stages))

    work = [job(f"j{n}", stage("map", 1, input_bytes=1), submit_s=9 * n) for n in range(30)]
    checked_runs(scenario_of(*work, faults={"straggler_rate": 0.1}), Forgetful)
    assert alive[0] <= 2  # the last, and the one that the order last saw


def test_the_garbage_collector_is_left_as_it_was():
    class Idle(Policy):
        def decide(self, view):
            return iter(())

    before = gc.get_threshold()
    with pytest.raises(PolicyError):
        checked_runs(scenario_of(job("j", stage("map", 1))), Idle)
    assert gc.get_threshold() == before


def three_jobs():
    stages = stage("map", 1, tasks=2, input_bytes=1), stage("reduce", 1, after={"map": 1})
    return scenario_of(*(job(f"j{n}", *stages, submit_s=9 * n) for n in range(3)))


def test_an_ended_job_is_freed_without_the_collector():
    stages, alive = [], []

    class Watching(Policy):
        def decide(self, view):
            alive.append(sum(stage() is not None for stage in stages))
            stages.extend(weakref.ref(job.stages[0]._state) for job in view.arrived)
            if view.waiting_count and (match := view.nearest(view.waiting_jobs[0])):
                yield Start(match.task, match.node)

    gc.disable()
    try:
        checked_runs(three_jobs(), Watching)
    finally:
        gc.enable()
    assert len(stages) == 3 and max(alive) == 1


@pytest.mark.parametrize(
    "hold, job_of",
    [
        (lambda run: run, lambda run: run.task.job),
        (lambda run: run.task, lambda task: task.job),
        (lambda run: run.task.stage, lambda stage: stage.job),
        (lambda run: run.task.job, lambda job: job),
    ],
)
def test_any_one_handle_keeps_its_ended_job_whole(hold, job_of):
    held = []

    class Holding(Policy):
        def decide(self, view):
            if view.finished and not held:
                held.append(hold(view.finished[0]))
            if view.waiting_count and (match := view.nearest(view.waiting_jobs[0])):
                yield Start(match.task, match.node)

    checked_runs(three_jobs(), Holding)
    ended = job_of(held[0])
    first, second = ended.stages
    assert (ended.id, ended.live, first.job, first.children) == ("j0", False, ended, [(second, 1)])
    task = first.task(1)
    assert (task.state, task.running, task.progress_s, task.work_s) == ("done", [], 0, 1)
