"""How planners deal with long queues and large stages."""

import random

import pytest

from mrsched.policies.dag.heft import Heft
from mrsched.policies.dag.peft import Peft, optimistic_costs
from mrsched.policies.parts.timetable import Gaps
from tests.helpers import checked_runs, job, scenario_of, stage


def plans_of(jobs, cluster, **settings):
    """The run, and the ids of the jobs in each plan."""
    plans = {}

    class Watched(Heft):
        def __init__(self):
            super().__init__(**settings)

        def schedule(self, plan, stages):
            plans.setdefault(plan, []).extend(dict.fromkeys(one.job.id for one in stages))
            super().schedule(plan, stages)

    (run,) = checked_runs(scenario_of(*jobs, cluster=cluster), Watched)
    return run, list(plans.values())


def stream(count, work_s=10, name="j"):
    return [job(f"{name}{n}", stage("s", work_s), submit_s=n / 100) for n in range(count)]


ONE_CPU = {"nodes": 1, "devices": {"cpu": 1}}


def test_a_plan_holds_the_windows_jobs_and_is_renewed_before_it_runs_out():
    run, plans = plans_of(stream(20), ONE_CPU, window=4)
    assert max(map(len, plans)) == 4
    assert run.jobs["finish_s"].tolist() == pytest.approx(range(10, 210, 10))
    assert max(map(len, plans_of(stream(20), ONE_CPU)[1])) == 19


def test_a_run_says_whether_the_window_left_jobs_out():
    scenario = scenario_of(*stream(20), cluster=ONE_CPU, policies=["heft:window=4", "heft"])
    cut, whole = (run.policy_notes for run in checked_runs(scenario))
    assert any("window" in note for note in cut) and not whole


def test_only_an_arrival_that_enters_the_window_renews_the_plan():
    short = job("short", stage("s", 1), submit_s=5)
    _, plans = plans_of([*stream(20), short], ONE_CPU, window=4)
    assert plans[4:6] == [["j1", "j2", "j3", "j4"], ["short", "j1", "j2", "j3"]]


def test_jobs_that_arrive_together_are_planned_together():
    batch = [job(f"j{n}", stage("s", 1 + n)) for n in range(20)]
    assert plans_of(batch, ONE_CPU, window=4)[1] == [[f"j{n}" for n in range(20)]]


def test_a_long_queue_for_one_kind_of_device_does_not_hide_work_for_another():
    late = job("late", stage("s", {"gpu": 100}), submit_s=1)
    cluster = {"nodes": 1, "devices": {"cpu": 1, "gpu": 1}}
    run, _ = plans_of([*stream(20, {"cpu": 10}), late], cluster, window=4)
    assert run.jobs.set_index("job")["start_s"]["late"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_booking_a_stage_is_booking_each_task_in_its_best_slot(seed):
    def attempts(book):
        class Booking(Peft):
            def schedule(self, plan, stages):
                table = optimistic_costs(plan, stages)
                for one in plan.stages_by_priority(stages, plan.mean_s):
                    book(plan, one, table[one])

        draw = random.Random(seed)
        jobs = [
            job(
                f"j{n}",
                stage("a", draw.uniform(1, 9), tasks=draw.randrange(1, 30)),
                stage("b", draw.uniform(1, 9), tasks=draw.randrange(1, 9), after={"a": 1e8}),
                submit_s=3 * n,
            )
            for n in range(6)
        ]
        cluster = {"groups": [{"nodes": 2, "speed": 1.7}, {"nodes": 3}], "network": "overlapped"}
        return list(checked_runs(scenario_of(*jobs, cluster=cluster), Booking)[0].records.attempts)

    def one_by_one(plan, one, penalty_s):
        for task in plan.tasks[one]:
            plan.book(task, plan.best_slot(task, penalty_s=penalty_s))

    assert attempts(lambda plan, *given: plan.book_stage(*given)) == attempts(one_by_one)


def test_the_earliest_gap_is_the_first_time_that_overlaps_no_booking():
    draw, gaps, busy = random.Random(0), Gaps(3), set(range(3))
    for _ in range(300):
        ready_s, length_s = draw.randrange(900), draw.randrange(1, 8)
        start_s = ready_s
        while not busy.isdisjoint(range(start_s, start_s + length_s)):
            start_s += 1
        assert gaps.earliest_s(ready_s, length_s) == start_s
        gaps.take(start_s, start_s + length_s)
        busy.update(range(start_s, start_s + length_s))
