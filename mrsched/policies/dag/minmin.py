"""Min-min: Ibarra and Kim, Journal of the ACM 24(2), 1977, applied to a graph's ready tasks."""

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import count

from mrsched import Stage
from mrsched.toolkit import Plan, Planner


class MinMin(Planner):
    """Plans next whichever task can end earliest, of those whose parents are planned.

    Of a stage with several tasks, the smallest stands for all.
    """

    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        given = set(stages)
        graph = TopologicalSorter({s: [p for p, _ in s.parents if p in given] for s in stages})
        graph.prepare()
        heap: list[tuple[float, int, int, Stage]] = []
        places = count()

        def add(ready: Iterable[Stage]) -> None:
            for stage in ready:
                heappush(heap, (0.0, next(places), len(plan.tasks[stage]) - 1, stage))

        add(graph.get_ready())
        while heap:
            # A booking can only delay the others, so a stale key is a lower bound.
            bound_s, place, left, stage = heappop(heap)
            task = plan.tasks[stage][left]
            slot = plan.best_slot(task)
            if slot.finish_s <= bound_s:
                plan.book(task, slot)
                left -= 1
            if left >= 0:
                heappush(heap, (slot.finish_s, place, left, stage))
            else:
                graph.done(stage)
                ready = set(graph.get_ready())
                add(child for child, _ in stage.children if child in ready)
