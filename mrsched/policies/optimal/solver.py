"""States a problem to OR-Tools' CP-SAT solver, and reads its answer."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ortools.sat.python import cp_model

from mrsched.policies.optimal.problem import Booking, Input, Machine, Problem

Objective = Literal["mean_response", "makespan"]


class Solution(NamedTuple):
    """A schedule, its value, and a value that no schedule beats."""

    bookings: list[Booking]
    value_s: float
    bound_s: float
    proved: bool


class _Model(cp_model.CpModel):
    def __init__(self, problem: Problem, horizon: int) -> None:
        super().__init__()
        self._problem, operations = problem, problem.operations
        self.starts = [self.new_int_var(0, horizon, "") for _ in operations]
        self.ends = [self.new_int_var(0, horizon, "") for _ in operations]
        self.runs_on = [{one: self.new_bool_var("") for one in op.lengths} for op in operations]
        self._together: dict[tuple[int, int, bool], cp_model.IntVar] = {}
        intervals: dict[Machine, list[cp_model.IntervalVar]] = defaultdict(list)
        for task, operation in enumerate(operations):
            start, end, runs_on = self.starts[task], self.ends[task], self.runs_on[task]
            self.add_exactly_one(runs_on.values())
            reading = sum(self._read(task, source) for source in operation.inputs)
            working = sum(chosen * operation.lengths[one] for one, chosen in runs_on.items())
            length = self.new_int_var(min(operation.lengths.values()), horizon, "")
            self.add(length == reading + working)
            self.add(start + length == end)
            for machine, chosen in runs_on.items():
                self.add(start >= operation.releases[machine]).only_enforce_if(chosen)
                size = operation.lengths[machine] if isinstance(reading, int) else length
                interval = self.new_optional_interval_var(start, size, end, chosen, "")
                intervals[machine].append(interval)
        for machine, own in intervals.items():
            if (slots := problem.slots(machine)) == 1:
                self.add_no_overlap(own)
            else:
                self.add_cumulative(own, [1] * len(own), slots)

    def _read(self, task: int, source: Input) -> cp_model.LinearExpr | int:
        """Put a task after a parent stage. Return how long it holds its device to read that."""
        parents, in_rack, across_racks = source
        start, reading = self.starts[task], []
        for parent in parents:
            self.add(start >= self.ends[parent])
            if not in_rack and not across_racks:
                continue
            on_node, on_rack = self._share(parent, task), self._share(parent, task, rack=True)
            if not self._problem.overlapped:
                reading.append(in_rack * (on_rack - on_node) + across_racks * (1 - on_rack))
                continue
            # The outputs on one node move together, once the last of them is there.
            pieces = 1 + sum(self._share(parent, other) for other in parents if other != parent)
            for move, where in (in_rack, [~on_node, on_rack]), (across_racks, [~on_rack]):
                self.add(start >= self.ends[parent] + move * pieces).only_enforce_if(where)
        return sum(reading)

    def _share(self, one: int, other: int, rack: bool = False) -> cp_model.IntVar:
        """Return the variable that is true if two tasks run on one node, or in one rack."""
        key = min(one, other), max(one, other), rack
        if key not in self._together:
            self._together[key] = together = self.new_bool_var("")
            cluster = self._problem.cluster
            for nodes in cluster.racks if rack else [(node,) for node in range(len(cluster.nodes))]:
                here, there = self._among(one, nodes), self._among(other, nodes)
                self.add(together >= here + there - 1)
                self.add(together + here - there <= 1)
        return self._together[key]

    def _among(self, task: int, nodes: Sequence[int]) -> cp_model.LinearExpr | int:
        return sum(chosen for one, chosen in self.runs_on[task].items() if one.node in nodes)

    def hint(self, bookings: Sequence[Booking]) -> None:
        for task, (machine, start, end) in enumerate(bookings):
            self.add_hint(self.starts[task], start)
            self.add_hint(self.ends[task], end)
            for one, chosen in self.runs_on[task].items():
                self.add_hint(chosen, one == machine)


def solve(problem: Problem, objective: Objective, time_limit_s: float) -> Solution:
    """Return the best schedule that is found in time, which is at worst a greedy one."""
    # Both objectives are the mean, over groups of tasks, of a group's last end.
    groups = problem.jobs if objective == "mean_response" else [range(len(problem.operations))]
    bookings = problem.greedy()
    total = sum(max(bookings[task].end for task in group) for group in groups)
    model = _Model(problem, horizon=total)
    model.hint(bookings)
    lasts = [model.new_int_var(0, total, "") for _ in groups]
    for last, group in zip(lasts, groups, strict=True):
        model.add_max_equality(last, [model.ends[task] for task in group])
    model.add(sum(lasts) <= total)
    model.minimize(sum(lasts))

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = time_limit_s
    solver.parameters.num_workers = 1  # a run has one core, and a proved answer is then repeatable
    solver.parameters.linearization_level = 0  # the linear relaxation is weak, and slows the proof
    solver.parameters.catch_sigint_signal = False  # or Ctrl-C would pass for the time limit
    status = solver.solve(model)
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        total = round(solver.objective_value)
        bookings = [
            Booking(max(on, key=lambda one: solver.value(on[one])), *map(solver.value, times))
            for on, *times in zip(model.runs_on, model.starts, model.ends, strict=True)
        ]
    elif status != cp_model.UNKNOWN:
        raise RuntimeError(f"the solver answered {solver.status_name(status)}")
    each_s = problem.tick_s / len(groups)
    bound_s = solver.best_objective_bound * each_s
    return Solution(bookings, total * each_s, bound_s, status == cp_model.OPTIMAL)
