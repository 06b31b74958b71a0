"""How the cost of one task grows with the size of the problem, on generated map-only jobs."""

from typing import NamedTuple

from benchmarks.harness import POLICIES, Harness, load, simulate
from mrsched.inputs.scenario.scenario import Trial

_MOST_GROWTH = 1.5
_SLOTS, _RACK_NODES = 4, 20
_AT_ONCE = 1e6  # a load at which all jobs arrive before any task ends


class _Size(NamedTuple):
    jobs: int = 200
    tasks: int = 50  # of each job
    nodes: int = 100
    load: float = 0.8
    work_s: float = 10.0
    heartbeat_s: float = 0.0

    def trial(self, quick: bool) -> Trial:
        workload = {
            "generator": "poisson",
            "jobs": self.jobs // 5 if quick else self.jobs,
            "jobs_per_s": self.load * self.nodes * _SLOTS / (self.tasks * self.work_s),
            "tasks": self.tasks,
            "work_s": self.work_s,
            "distribution": "uniform",
            "input_bytes": 64 * 2**20,
        }
        cluster = {
            "nodes": self.nodes,
            "racks": self.nodes // _RACK_NODES,
            "devices": {"cpu": _SLOTS},
            "heartbeat_s": self.heartbeat_s,
        }
        return load({"workload": workload, "cluster": cluster})


_TEN_TIMES = {
    "the tasks, in more jobs": (_Size(100), _Size(1000)),
    "the tasks, in bigger jobs": (_Size(100), _Size(100, 500)),
    "the nodes, for the same jobs": (_Size(), _Size(nodes=1000, load=0.08)),
    "the nodes, at the same load": (_Size(400), _Size(400, nodes=1000)),
    "the jobs waiting at once": (_Size(500, 10, load=_AT_ONCE), _Size(5000, 10, load=_AT_ONCE)),
}
_IDLE = {
    "no job waits": (_Size(load=0.01, heartbeat_s=3), _Size(load=1e-5, heartbeat_s=3)),
    "no slot is free": (
        _Size(load=_AT_ONCE, work_s=1e3, heartbeat_s=3),
        _Size(load=1e3 * _AT_ONCE, work_s=1e6, heartbeat_s=3),
    ),
}


def _compare(harness: Harness, sizes: tuple[_Size, _Size], policies: tuple[str, ...]) -> None:
    trials = [size.trial(harness.quick) for size in sizes]
    for policy in policies:
        small, large = (simulate(trial, policy, repeats=2).task_us for trial in trials)
        figure = f"{small:.1f} then {large:.1f} us a task, {large / small:.2f} x"
        harness.show(policy, figure, f"{_MOST_GROWTH:g} x", large <= _MOST_GROWTH * small)


def ten_times(harness: Harness) -> None:
    for what, sizes in _TEN_TIMES.items():
        harness.heading(f"Ten times {what}")
        _compare(harness, sizes, POLICIES)


def idle_heartbeats(harness: Harness) -> None:
    for when, sizes in _IDLE.items():
        harness.heading(f"A thousand times the heartbeats at which {when}")
        _compare(harness, sizes, ("fifo",))
