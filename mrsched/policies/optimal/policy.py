"""Solves a batch of jobs when it arrives, and then follows that schedule."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from mrsched import Action, Assign, Device, InputError, Task, View, WorkloadTraits
from mrsched.policies.optimal import limits
from mrsched.policies.optimal.problem import Booking, Problem
from mrsched.toolkit import DevicePolicy, Positive

if TYPE_CHECKING:
    from mrsched.policies.optimal.solver import Solution


class Optimal(DevicePolicy):
    """The schedule with the least mean response time or makespan, of a few jobs that come together.

    Each task runs once, without a break. A note says whether the solver proved its schedule best
    within `time_limit_s` of wall time.
    """

    def __init__(
        self,
        objective: Literal["mean_response", "makespan"] = "mean_response",
        time_limit_s: Positive = 60,
    ) -> None:
        if find_spec("ortools") is None:
            raise InputError("it needs OR-Tools: pip install 'mrsched[exact]'")
        self._objective, self._time_limit_s = objective, time_limit_s
        self._solution: Solution | None = None
        self._queues: dict[Device, deque[Task]] = {}
        self._responses_s: list[float] = []
        self._rounding_s = 0.0

    def unsupported(self, workload: WorkloadTraits) -> Iterable[str]:
        return limits.in_workload(workload)

    def decide(self, view: View) -> Iterator[Action]:
        if view.arrived:
            self._solve(view)
        self._responses_s += [view.now - job.submit_s for job in view.departed]
        for device, queue in self._queues.items():
            while queue and queue[0].stage.parents_done:
                yield Assign(queue.popleft(), *device)

    def _solve(self, view: View) -> None:
        from mrsched.policies.optimal.solver import solve

        if lacking := list(limits.in_view(view)):
            raise InputError(f"it does not support {', or '.join(lacking)}")
        problem = Problem(view, self.devices(view))
        self._solution = solve(problem, self._objective, self._time_limit_s)
        self._queues = _device_queues(problem, self._solution.bookings)
        pieces = sum(len(source.parents) for op in problem.operations for source in op.inputs)
        self._rounding_s = (len(problem.operations) + pieces) * problem.tick_s

    def notes_on_run(self) -> Iterable[str]:
        if (solution := self._solution) is None:
            return
        what = "makespan" if self._objective == "makespan" else "mean response time"
        found_s = (max if self._objective == "makespan" else fmean)(self._responses_s)
        # A schedule that is not the best may have slack, which the run takes out.
        late_s = found_s - solution.value_s
        if (abs(late_s) if solution.proved else late_s) > self._rounding_s:
            yield (
                f"the run did not keep to the solver's times, so its {what} of {found_s:.6g} s "
                f"is not the {solution.value_s:.6g} s that was planned"
            )
        if solution.proved:
            yield f"the solver proved that no schedule has a lower {what}"
        else:
            yield (
                f"not proved: the solver stopped at time_limit_s={self._time_limit_s:g} with a "
                f"{what} of {found_s:.6g} s, and the optimum may be as low as "
                f"{solution.bound_s:.6g} s"
            )


def _device_queues(problem: Problem, bookings: list[Booking]) -> dict[Device, deque[Task]]:
    """Return each device's tasks in order. A task takes the slot that has been free longest."""
    queues: dict[Device, deque[Task]] = defaultdict(deque)
    free: dict[Device, int] = defaultdict(int)
    for (machine, _, end), operation in sorted(
        zip(bookings, problem.operations, strict=True), key=lambda pair: pair[0].start
    ):
        slots = [Device(*machine, slot) for slot in range(problem.slots(machine))]
        device = min(slots, key=free.__getitem__)
        free[device] = end
        queues[device].append(operation.task)
    return queues
