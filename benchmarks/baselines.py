"""What a researcher would write without mrsched: slots and tasks, with no locality or records.

Jobs of 100 tasks keep 1,000 slots 90% busy. Queues stay short, which is SimPy's best case.
"""

import heapq
import random
from collections.abc import Generator

import simpy

_SLOTS, _JOB_TASKS, _MEAN_WORK_S, _LOAD = 1000, 100, 10.0, 0.9

Jobs = list[tuple[float, list[float]]]
"""Each job's submit time, and the lengths of its tasks."""


def make_jobs(tasks: int) -> Jobs:
    draw = random.Random(0).uniform
    gap_s = _JOB_TASKS * _MEAN_WORK_S / (_SLOTS * _LOAD)
    return [
        (place * gap_s, [_MEAN_WORK_S * draw(0.5, 1.5) for _ in range(_JOB_TASKS)])
        for place in range(tasks // _JOB_TASKS)
    ]


def bare_simpy(jobs: Jobs) -> float:
    """Return the makespan from SimPy, with a `Resource` and a process for each task."""
    world = simpy.Environment()
    slots = simpy.Resource(world, _SLOTS)

    def task(work_s: float) -> Generator[simpy.Event, None, None]:
        with slots.request() as turn:
            yield turn
            yield world.timeout(work_s)

    def submit() -> Generator[simpy.Event, None, None]:
        for submit_s, lengths_s in jobs:
            yield world.timeout(submit_s - world.now)
            for work_s in lengths_s:
                world.process(task(work_s))

    world.process(submit())
    world.run()
    return world.now


def bare_heapq(jobs: Jobs) -> float:
    """Return the same makespan from one heap operation a task: the ceiling for pure Python."""
    free_s = [0.0] * _SLOTS
    for submit_s, lengths_s in jobs:
        for work_s in lengths_s:
            start_s = free_s[0] if free_s[0] > submit_s else submit_s
            heapq.heapreplace(free_s, start_s + work_s)
    return max(free_s)
