"""How long MDPS takes to solve its model, and to decide."""

import importlib
import statistics
import time
from collections.abc import Iterator, Sequence

from benchmarks.harness import Harness, least_cpu_s, load
from mrsched import Action, Job, Match, Policy, View
from mrsched.execution.run import run_once
from mrsched.policies.catalog import PolicyMaker
from mrsched.policies.mdps.model import SolvedModel
from mrsched.policies.mdps.outputs import Block
from mrsched.policies.mdps.placement import Mdps
from mrsched.policies.mdps.state import Layout
from mrsched.policies.queues.fair import Fair
from mrsched.scheduler.policy import Composed


class TimedMdps(Mdps):
    """Times each look-up: reading the state off the view, and the table's answer."""

    def __init__(self) -> None:
        super().__init__()
        self.look_ups_s: list[float] = []

    def accepts(
        self, view: View, job: Job, match: Match, block: Block, ahead: Sequence[Job]
    ) -> bool:
        began_s = time.perf_counter()
        answer = super().accepts(view, job, match, block, ahead)
        self.look_ups_s.append(time.perf_counter() - began_s)
        return answer


class Timed(Policy):
    """Times all that a policy does, but not the tracker's work on its actions."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.total_s = policy, 0.0

    def decide(self, view: View) -> Iterator[Action]:
        began_s = time.perf_counter()
        for action in self._policy.decide(view):
            self.total_s += time.perf_counter() - began_s
            yield action
            began_s = time.perf_counter()
        self.total_s += time.perf_counter() - began_s


def model(harness: Harness) -> None:
    importlib.import_module("mdptoolbox.mdp")  # imports are not timed
    harness.heading("MDPS on its paper's cluster")
    solved = Mdps().solved(Layout(holders=3, near=7, far=0, cross_rack=None), slots=2, read=0.5)
    solve_s = least_cpu_s(lambda: SolvedModel(solved.classes, solved.given))
    harness.show_at_most("build and solve the model", solve_s, 2, "s")

    workload = {"generator": "campus-card", "size_mib": 4096}
    cluster = {"heartbeat_s": 3, "bandwidth_mb_s": 16.777216}
    trial = load({"workload": workload, "cluster": cluster})
    run_once(trial, PolicyMaker("mdps", (), lambda: Composed(Fair(), Mdps())))  # solves the model
    placement = TimedMdps()
    policy = Timed(Composed(Fair(), placement))
    run_once(trial, PolicyMaker("mdps", (), lambda: policy))
    look_up_us = 1e6 * statistics.mean(placement.look_ups_s)
    whole_us = 1e6 * policy.total_s / len(placement.look_ups_s)
    harness.show_at_most("one decision, with its match", whole_us, 50, "us")
    harness.show("the look-up alone", f"{look_up_us:.3g} us")
