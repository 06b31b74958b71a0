"""Reading the view changes nothing, and nothing depends on a job that has not arrived."""

import inspect
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import chisquare

from mrsched import Locality, Policy, Start, Wake
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.catalog import find_policy
from tests.helpers import checked, checked_runs, job, scenario_of, stage
from tests.scheduler.test_policy_interface import policy_of, shortest_first
from tests.scheduler.test_properties import jobs, scenarios

POLICIES = ["fifo", "fair", "delay", "mdps", "spark", "capacity", "quincy", "maxweight"]
POLICIES += ["mdps-adaptive", "eft", "heft", "random", "jederl", "tiresias", "green"]
QUEUES = {"pools": {"a": {"max_share": 4, "max_jobs": 2}, "b": {"user_min_part": 0.5}}}


def properties(handle):
    """The value of every public property, as text."""
    names = [name for name, one in vars(type(handle)).items() if inspect.isdatadescriptor(one)]
    values = [getattr(handle, name) for name in names if name != "running" and name[0] != "_"]
    return repr(values)


def read_everything(view):
    """Ask the view all that it can tell, but for the policy's own random numbers."""
    nodes = range(len(view.cluster.nodes))
    seen = [view.now, view.offer_count, view.load_levels(), view.idle_devices()]
    seen += [
        (one, view.queues.early_room.get(one.name)) for one in view.queues.pools if one.declared
    ]
    seen += [list(view.offers()), list(view.offers(view.jobs)), view.waiting_jobs]
    seen += [list(view.ordered(lambda job: job.remaining_s)), view.changed(object)]
    seen += [[run.task for run in view.finishing()]]
    seen += map(properties, [view.usage(), *view.running, *view.finished])
    seen += [(view.assigned(*one), view.drained_s(*one)) for one in view.cluster.devices]
    for one in view.jobs:
        seen += [properties(one), view.nearest(one), list(view.offers([one]))]
        seen += [view.pick(one, node, within) for node in nodes for within in list(Locality)[1:]]
        seen += [(view.local_tasks(one, node, 3), view.too_big(one, node)) for node in nodes]
        for task in (next(ready.waiting_tasks()) for ready in one.ready_stages):
            seen += [properties(task), view.allocate(task)]
            seen += [(view.fits(task, node), view.data_ready_s(task, node)) for node in nodes]
    return repr(seen)


def spying(name, look):
    """A built-in policy that calls `look(view)` before it decides, and around each action."""

    class Spy(Policy):
        def __init__(self):
            self.inner = find_policy(name).make()

        def decide(self, view):
            look(view)
            for action in self.inner.decide(view):
                yield action
                look(view)

    return Spy


def sometimes():
    draws = random.Random(0)
    return lambda view: draws.random() < 0.3 and read_everything(view)


def with_queues(scenario):
    work = [one | {"queue": "ab"[n % 2]} for n, one in enumerate(scenario["workload"]["jobs"])]
    return scenario | {"queues": QUEUES, "workload": {"jobs": work}}


any_scenario = st.one_of(scenarios(), scenarios(faults=True), scenarios().map(with_queues))


@pytest.mark.parametrize("name", POLICIES)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(scenario=any_scenario)
def test_reading_the_view_changes_no_record(name, scenario):
    (plain,) = checked_runs(scenario, spying(name, lambda view: None))
    (watched,) = checked_runs(scenario, spying(name, sometimes()))
    assert watched.records == plain.records


@pytest.mark.parametrize("name", ["fifo", "delay", "mdps", "spark", "quincy"])
def test_nor_does_it_on_a_cluster_large_enough_for_the_indexes(name):
    work = [
        job(
            f"j{place}",
            stage("map", 3 + place, tasks=maps, input_bytes=10**8),
            stage("reduce", 2, tasks=maps // 2 + 1, after={"map": 1e9}, slow_start=0.05),
            submit_s=2 * place,
        )
        for place, maps in enumerate([40, 3, 25, 1, 8])
    ]
    cluster = {"nodes": 30, "racks": 3}
    scenario = scenario_of(*work, cluster=cluster, faults={"task_failure_rate": 0.05})
    (plain,) = checked_runs(scenario, spying(name, lambda view: None))
    (watched,) = checked_runs(scenario, spying(name, sometimes()))
    assert watched.records == plain.records


def test_reading_the_order_again_leaves_an_iterator_alone():
    def decide(view):
        for one in view.ordered():
            yield Start(next(one.ready_tasks()), 0)
            assert one not in view.waiting_jobs

    work = [job(f"j{n}", stage("s", 1)) for n in range(4)]
    cluster = {"nodes": 1, "devices": {"cpu": 4}}
    assert (
        checked(scenario_of(*work, cluster=cluster), policy_of(decide)).summary.makespan_s[0] == 1
    )


def test_a_forecast_does_not_depend_on_when_it_was_first_read(write):
    series = write("time,g_per_kwh", *(f"2024-01-01T00:{m}0:00Z,{100 * (m + 1)}" for m in range(6)))
    seen = []

    def decide(view):
        seen.append(view.grid.typical(1))
        yield from shortest_first(view)

    checked(scenario_of(job("j", stage("s", 700)), carbon={"file": series}), policy_of(decide))
    assert seen == [[100], [200]]


def test_every_order_of_offers_is_as_likely_as_any_other():
    orders = []

    def decide(view):
        orders.append(tuple(view.offers()))
        assert tuple(view.offers()) == orders[-1]
        if view.now < 4799:
            yield Wake(view.now + 1)
        else:
            yield from shortest_first(view)

    checked(scenario_of(job("j", stage("s", 1)), cluster={"nodes": 4}), policy_of(decide))
    firsts = [order[0] for order in orders]
    for counts, cases in ((Counter(orders), 24), (Counter(pairwise(firsts)), 16)):
        assert len(counts) == cases
        assert chisquare(list(counts.values())).pvalue > 0.001


def test_the_policy_is_called_when_a_task_s_data_reaches_a_node():
    calls = []

    def decide(view):
        calls.append(view.now)
        for task in (task for one in view.jobs for task in one.ready_tasks()):
            if view.data_ready_s(task, node := len(task.stage.parents)) == view.now:
                yield Start(task, node)

    work = job("j", stage("a", 1), stage("b", 1, after={"a": 300e6}))
    cluster = {"nodes": 2, "network": "overlapped", "bandwidth_mb_s": 100}
    checked(scenario_of(work, cluster=cluster), policy_of(decide))
    assert calls == [0, 1, 4, 5]


@pytest.mark.parametrize("name", POLICIES)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(scenario=any_scenario, late=jobs("late", 1), at_s=st.sampled_from([2.5, 11, 30]))
def test_a_later_job_changes_nothing_before_it_arrives(name, scenario, late, at_s):
    widest = min(4, scenario["cluster"]["nodes"])
    late = late | {"submit_s": at_s, "queue": "a" if at_s == 11 else "new"}
    late["stages"] = [one | {"width": widest} for one in late["stages"]]
    before_s = at_s - 1e-6  # times that differ by rounding alone are one instant
    seen = []

    def look(view):
        if view.now < before_s and view.jobs:
            seen[-1].append(read_everything(view))

    for extra in ([], [late]):
        seen.append([])
        work = {"workload": {"jobs": [*extra, *scenario["workload"]["jobs"]]}}
        (run,) = checked_runs(scenario | work, spying(name, look))
        seen[-1] += [row for row in run.records.attempts if row[8] < before_s]
    assert seen[0] == seen[1]


def test_a_wide_job_far_in_the_future_does_not_hold_a_reduce_back():
    # The reduce reads its 16 s of input while the long map runs, and then works for 5 s.
    jobs = checked(Path(__file__).with_name("future-job.toml")).jobs
    assert list(jobs["response_s"]) == [105, 1]


def test_a_wide_job_that_arrives_evicts_the_reduces_that_could_block_it():
    scenario = Scenario(Path(__file__).with_name("future-job.toml")).tables.workload
    work = scenario["jobs"][0], scenario["jobs"][1] | {"submit_s": 50}
    attempts = checked(scenario_of(*work, cluster={"nodes": 4, "devices": {"cpu": 1}})).attempts
    first = attempts[attempts["stage"] == "reduce"].iloc[0]
    assert (first.start_s, first.finish_s, first.outcome) == (10, 50, "killed")


@pytest.mark.parametrize("network", ["fixed", "shared"])
def test_a_straggler_shows_only_once_it_has_worked(network):
    finishes_s = {}

    def decide(view):
        if view.now == 0:
            yield Start(next(view.jobs[0].ready_tasks()), 1)
            yield from map(Wake, [1, 2, 3, 4])
        for run in view.running:
            finishes_s[view.now] = run.finish_s

    # It launches for 1 s, reads for 2 s, and then does 10 s of work at a fifth of the speed.
    work = job("j", stage("s", 10, input_bytes=200_000_000, replicas=[["n0"]]))
    cluster = {"nodes": 2, "launch_s": 1, "bandwidth_mb_s": 100, "network": network}
    checked(scenario_of(work, cluster=cluster, faults={"straggler_rate": 1}), policy_of(decide))
    assert finishes_s == approx({0: 13, 1: 13, 2: 13, 3: 13, 4: 53})
