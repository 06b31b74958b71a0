"""Min-min: Ibarra and Kim, Journal of the ACM 24(2), 1977, applied to a graph's ready tasks."""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import count

from mrsched.policies.parts.plan import Front, Plan
from mrsched.policies.parts.planner import Planner
from mrsched.scheduler.handles import Stage


class MinMin(Planner):
    """Plans next whichever task can end earliest, of those whose parents are planned.

    Of a stage with several tasks, the smallest stands for all.
    """

    def schedule(self, plan: Plan, stages: Sequence[Stage]) -> None:
        front = Front(dict.fromkeys(stages))
        heap: list[tuple[float, int, int, Stage]] = []
        places = count()

        def offer(ready: Iterable[Stage]) -> None:
            for stage in ready:
                heappush(heap, (0.0, next(places), len(plan.tasks[stage]) - 1, stage))

        offer(front.first)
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
                offer(front.after(stage))
