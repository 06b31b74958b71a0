"""GREEN's upper queue, against a sort of all its jobs."""

from dataclasses import dataclass
from random import Random

import pytest

from mrsched.policies.carbon.upper_queue import UpperQueue


@dataclass(eq=False)
class Job:
    target_width: int
    width: int = 0
    first_efficiency: float = 0.0
    degradation: float = 1.0


def plain_split(jobs, quota, waiting_only, ranks):
    held = sum(job.width for job in jobs) if waiting_only else 0
    jobs = [job for job in jobs if not (waiting_only and job.width)]
    if ranks and held + sum(job.target_width for job in jobs) > quota:
        jobs.sort(key=lambda job: (job.first_efficiency > 0, -job.degradation))
    first = []
    for job in jobs:
        if not held or held + job.target_width <= quota:
            first.append(job)
            held += job.target_width
    return [first, [job for job in jobs if job not in first]]


@pytest.mark.parametrize("ranks", [True, False])
def test_the_share_goes_to_the_jobs_that_a_sort_would_choose(ranks):
    draws, queue, jobs = Random(0), UpperQueue(ranks), []
    for _ in range(1000):
        step = draws.random()
        if step < 0.25 or not jobs:
            jobs.append(Job(draws.choice([1, 1, 2, 5])))
            queue.add(jobs[-1])
        elif step < 0.5:
            queue.remove(jobs.pop(draws.randrange(len(jobs))))
        elif step < 0.75:
            job = draws.choice(jobs)
            width = 0 if job.width else job.target_width
            queue.count_held(job, width - job.width)
            job.width = width
        else:
            job = draws.choice(jobs)
            job.first_efficiency, job.degradation = 1.0, draws.choice([0.8, 0.9, 1.0, 1.1])
            queue.move(job)
        asked = draws.uniform(0.5, 30), draws.random() < 0.5
        assert list(map(list, queue.split(*asked))) == plain_split(jobs, *asked, ranks)
