"""The orders and indexes that spare the GPU policies a pass over their queues.

Each is compared with its plain definition, on seeded random input.
"""

from dataclasses import dataclass
from operator import attrgetter
from random import Random

import pytest

from mrsched import Policy, Start
from mrsched.policies.gpu.availability import Availability, Kinds
from mrsched.policies.gpu.finish_times import Bid, FairnessRanking
from mrsched.policies.gpu.service_queue import ServiceQueue
from mrsched.policies.gpu.tiresias import Tiresias
from mrsched.policies.mapreduce.greedy import Greedy
from mrsched.scheduler.policy import Composed
from mrsched.toolkit import Gang, GangOrder, find_devices
from tests.helpers import checked, checked_runs, job, scenario_of, stage


@dataclass(eq=False)
class Member:
    target_width: int
    waits: bool = True
    place: int = 0


def test_regrouping_a_service_queue_is_a_stable_sort():
    draws, queue, plain, left_out = Random(0), ServiceQueue(), [], 0
    for _ in range(3000):
        step = draws.random()
        if step < 0.2 or not plain:
            plain.append(Member(draws.randint(1, 4), waits=draws.random() < 0.7))
            queue.append(plain[-1])
        elif step < 0.38:
            queue.remove(plain.pop(draws.randrange(len(plain))))
        elif step < 0.75:
            member = draws.choice(plain)
            member.waits = draws.random() < 0.5
            queue.note_change(member)
        else:
            plain.sort(key=attrgetter("waits"))
            queue.regroup()
        assert queue.members == plain
        assert queue.width == sum(member.target_width for member in plain)
        number, width = queue.running_within(devices := draws.randint(0, 40))
        assert not any(member.waits for member in plain[:number])
        assert width == sum(member.target_width for member in plain[:number]) <= devices
        left_out += number
    assert left_out > 3000


def test_the_fairness_ranking_is_a_stable_sort_by_each_jobs_fairness():
    def fairness(name):
        arrived_s, before_s, length_s, share, left_s = bids[name]
        age_s = now - arrived_s
        jobs = (job_s - before_s) / age_s if age_s else len(bids)
        return (age_s + 600 + left_s) / max(length_s * max(1, share * jobs), 1e-9)

    draws, ranking, bids, plain = Random(0), FairnessRanking(), {}, []
    now = job_s = 0
    for name in range(300):
        passed_s = draws.choice([0, 0, 50])
        now, job_s = now + passed_s, job_s + passed_s * len(bids)
        length_s = draws.choice([0, 100, 900])
        bids[name] = Bid(now, job_s, length_s, draws.choice([0.01, 0.5]), length_s)
        ranking.append(name, bids[name])
        plain.append(name)
        changed = draws.choice(plain)
        if draws.random() < 0.6:
            del bids[changed]
            plain.remove(changed)
            ranking.remove(changed)
        else:
            bids[changed] = bids[changed]._replace(left_s=bids[changed].left_s / 2)
            ranking.set_left(changed, bids[changed].left_s)
        if draws.random() < 0.7:
            plain.sort(key=fairness, reverse=True)
            ranking.sort(now, job_s, 600)
        assert ranking.ranked == plain


def crowd(seed, kinds=("gpu",), most_tasks=1):
    """Jobs that overload a small cluster, with many ties, wrong estimates and some failures."""
    draws = Random(seed)
    jobs = [
        job(
            f"j{number}",
            stage(
                "s",
                draws.choice([0, 10, 10, 30, 90]),
                width=draws.choice([1, 1, 1, 2, 3, 7]),
                estimate_s=draws.choice([10, 30, 90]),
                tasks=draws.choice([1, 1, most_tasks]),
            ),
            submit_s=5 * draws.randrange(20),
        )
        for number in range(50)
    ]
    groups = [{"nodes": 3, "devices": {kind: 4}, "speed": 1 + n} for n, kind in enumerate(kinds)]
    cluster = {"groups": groups, "restart_s": 1, "max_attempts": 9}
    return scenario_of(*jobs, cluster=cluster, faults={"task_failure_rate": 0.1})


def assert_same_schedule(scenario, policy, plain):
    (one,), (other,) = (
        checked_runs(scenario | {"policies": [policy]}),
        checked_runs(scenario, plain),
    )
    assert one.attempts.equals(other.attempts)


class PlainEasy(Policy):
    """Tries every waiting task against all that is running."""

    def decide(self, view):
        free, blocked = Availability(view, Kinds(view)), False
        for task in [task for one in view.waiting_jobs for task in one.ready_tasks()]:
            slot = free.earliest(task)
            devices = slot.start_s <= view.now and find_devices(view, task, kind=slot.kind)
            if devices:
                yield Start(task, devices)
            if devices or not blocked:
                free.take(slot)
            blocked = blocked or not devices


@pytest.mark.parametrize(
    "scenario", [crowd(0), crowd(1, most_tasks=3), crowd(2, ("a", "b"), most_tasks=3)]
)
def test_easy_starts_the_tasks_that_a_pass_over_the_whole_queue_would(scenario):
    assert_same_schedule(scenario, "easy", PlainEasy)


@pytest.mark.parametrize("seed", range(2))
def test_tiresias_decides_as_it_would_from_its_whole_ranking(seed):
    class Whole(Tiresias):
        pass

    def whole():
        return Composed(Whole(15, 50), Greedy())

    assert_same_schedule(crowd(seed), "tiresias:first_gpu_s=15,second_gpu_s=50", whole)


def test_a_ranking_is_read_only_until_the_devices_are_taken_and_the_running_are_found():
    class Newest(GangOrder):
        def add_gang(self, view, unit):
            return Gang(view, unit)

        def prepare(self, view):
            self.refresh(view)
            ranked = iter(sorted([*self.running, *self.waiting], key=lambda g: -g.arrived_s))
            yield from (
                self.enforce(view, ranked) if view.now else self.fill(view, ranked, lazy=True)
            )
            unread[view.now] = len(list(ranked))

    unread = {}
    jobs = [job(f"j{n}", stage("s", 10), submit_s=5 * (n == 9)) for n in range(10)]
    scenario = scenario_of(*jobs, cluster={"nodes": 1, "devices": {"gpu": 2}})
    found = checked(scenario, lambda: Composed(Newest(), Greedy()))
    assert (unread[0], unread[5]) == (7, 7)
    assert found.jobs["start_s"][[0, 1, 9]].tolist() == [0, 0, 5]
