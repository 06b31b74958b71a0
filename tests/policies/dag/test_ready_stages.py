"""`random` and `sjf` choose from their indexes as they would from a list of all stages."""

from unittest import mock

from hypothesis import example, given, settings

from mrsched.execution.run import run_once
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import find_policy
from mrsched.policies.dag import simple
from tests.helpers import job, scenario_of, stage
from tests.scheduler.test_properties import scenarios

LONG_QUEUE = {"workload": {"generator": "dag", "jobs": 20, "tasks": 80, "instances": 3}}
WIDTHS = scenario_of(
    *(
        job(
            f"j{n}",
            stage("a", 1 + n % 5, width=1 + n % 3, tasks=2, memory_mb=300 * (n % 4)),
            stage("b", 1 + n % 4, width=2, input_bytes=10**8),
            submit_s=n,
        )
        for n in range(12)
    ),
    cluster={"nodes": 3, "devices": {"cpu": 2}, "memory_mb": 1000},
)


class Listing:
    def __init__(self, view, devices, size_s=None):
        self.view, self.devices, self.size_s = view, devices, size_s

    def refresh(self):
        pass

    def draw(self, idle):
        stages = self.devices.startable_stages(idle)
        return stages and self.view.random.choices(stages, [one.waiting for one in stages])[0]

    def find(self, idle):
        return min(self.devices.startable_stages(idle), key=self.size_s, default=None)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios() | scenarios(faults=True))
@example(scenario=LONG_QUEUE)
@example(scenario=WIDTHS)
def test_the_indexes_change_no_choice(scenario):
    trial = next(Scenario(scenario).trials())
    for maker in map(find_policy, ("random", "sjf", "sjf:by=job")):
        with mock.patch.multiple(simple, Lottery=Listing, SmallestFirst=Listing):
            expected = run_once(trial, maker).records
        assert run_once(trial, maker).records == expected, maker.name
