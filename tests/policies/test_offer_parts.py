"""The toolkit's loops over offers, whose shortcuts must change no schedule."""

import copy

import pytest

from mrsched import Locality, Order, Placement, Policy, Start, Wake
from mrsched.policies.mapreduce.delay import Delay
from mrsched.policies.queues.fair import Fair
from mrsched.scheduler.policy import Composed
from mrsched.toolkit import LocalityClock, OfferPlacement, OfferRule, key_only, serve_nearest
from tests.helpers import checked_runs, job, scenario_of, stage

SMALL_JOBS = {"generator": "poisson", "jobs": 40, "tasks": 5, "jobs_per_s": 1, "input_bytes": 2**26}
# Both maps have their block on n0, and n1 is in another rack.
TWO_MAPS = scenario_of(
    job("j", stage("a", 10, tasks=2, input_bytes=1, replicas=[["n0"]] * 2)),
    cluster={"nodes": 2, "racks": 2, "devices": {"cpu": 1}},
)


def run(scenario, make):
    (finished,) = checked_runs(scenario, make)
    return finished.records


def busy(heartbeat_s, nodes=30, **tables):
    cluster = {"nodes": nodes, "racks": 3, "devices": {"cpu": 2}, "heartbeat_s": heartbeat_s}
    return {"workload": SMALL_JOBS, "cluster": cluster, "policies": ["delay"], **tables}


class StandIn:
    def __init__(self, view):
        self._real = view

    def __getattr__(self, name):
        return getattr(self._real, name)


class Wrapping(Policy):
    """Sees every action of `delay`, and so gets none of its shortcuts."""

    def __init__(self, wrap=lambda view: view):
        self.inner, self.wrap = Composed(Fair(), Delay()), wrap

    def decide(self, view):
        yield from self.inner.decide(self.wrap(view))


@pytest.mark.parametrize("faults", [{}, {"node_mtbf_s": 300, "task_failure_rate": 0.1}])
@pytest.mark.parametrize("heartbeat_s", [0, 0.7, 3])
@pytest.mark.parametrize("nodes", [12, 60])
def test_delays_shortcuts_change_no_record(nodes, heartbeat_s, faults):
    scenario = busy(heartbeat_s, nodes, faults=faults)
    quick = run(scenario, None)
    for slow in run(scenario, Wrapping), run(scenario, lambda: Wrapping(StandIn)):
        assert (quick.attempts, quick.jobs) == (slow.attempts, slow.jobs)
        assert quick.decisions <= slow.decisions
    if nodes == 60 and heartbeat_s:
        assert quick.decisions < 0.8 * slow.decisions


class PollingOrder(Fair):
    def review(self, view):
        return ()


class PollingPlacement(Delay):
    def place(self, view, order):
        return super().place(view, order)


class PollingPolicy(Composed):
    def decide(self, view):
        return super().decide(view)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Composed(PollingOrder(), Delay()),
        lambda: Composed(Fair(), PollingPlacement()),
        lambda: PollingPolicy(Fair(), Delay()),
    ],
)
def test_code_of_the_users_own_is_called_at_every_heartbeat(make):
    assert run(busy(3), make).decisions == run(busy(3), Wrapping).decisions


def test_a_marked_order_is_asked_once_and_gives_the_same_schedule():
    calls = []

    def devices(job):
        return job.devices

    class Plain(Order):
        def jobs(self, view):
            calls.append(type(self))
            return view.ordered(devices)

    @key_only
    class Marked(Plain):
        pass

    class Overriding(Marked):
        def jobs(self, view):
            return super().jobs(view)

    kinds = Plain, Marked, Overriding
    logs = [run(busy(0, 6), lambda k=k: Composed(k(), OfferPlacement())).attempts for k in kinds]
    assert logs[0] == logs[1] == logs[2]
    assert calls.count(Marked) == 1 < 200 <= calls.count(Plain) == calls.count(Overriding)


class Until(OfferRule):
    """Keeps jobs node-local until 4 s."""

    def __init__(self):
        self.starts = []

    def farthest(self, job, now):
        return Locality.NODE if now < 4 else Locality.REMOTE

    def on_start(self, job, locality, now):
        self.starts.append((job.id, locality, now))

    def review(self, view, order):
        return [Wake(4)] if view.now < 4 else []


class OnlyTheSecond(Until):
    def offers(self, view):
        return [1]


class Answering(OfferPlacement):
    def answer(self, view, job, node):
        return super().answer(view, job, node)


@pytest.mark.parametrize("kind", [OfferPlacement, Answering])
def test_a_rule_says_how_far_jobs_go_and_which_nodes_are_offered(kind):
    def starts(rule):
        placement = kind()
        placement.offer_rule = rule
        run(TWO_MAPS, lambda: Composed(Fair(), placement))
        return rule.starts

    assert starts(Until()) == [("j", Locality.NODE, 0), ("j", Locality.REMOTE, 4)]
    assert [at_s for _, _, at_s in starts(OnlyTheSecond())] == pytest.approx([4, 14])


def test_serve_nearest_starts_what_is_chosen_and_then_gives_the_other_actions():
    asked, actions = [], []

    def choose(view, job, match, ahead):
        asked.append((job.id, [one.id for one in ahead]))
        return None if job.id == "a" and view.now == 0 else match

    class Choosing(Placement):
        def place(self, view, order):
            for action in serve_nearest(view, order, choose, [Wake(0.5)] * (view.now == 0)):
                actions.append((view.now, type(action)))
                yield action

    jobs = job("a", stage("s", 1)), job("b", stage("s", 1))
    run(scenario_of(*jobs), lambda: Composed(Fair(), Choosing()))
    assert asked == [("a", []), ("b", ["a"]), ("a", [])]
    assert actions == [(0, Start), (0, Wake), (1, Start)]


def test_a_clock_runs_while_a_declined_node_is_free_and_can_be_copied():
    seen = []

    class Timing(Placement):
        def __init__(self):
            self.clock = LocalityClock()

        def place(self, view, order):
            for one in view.waiting_jobs:
                twin = copy.deepcopy(self.clock)
                seen.append((twin.has_waits(), twin.is_running(one), twin.waited_s(one, view.now)))
                if match := view.pick(one, 0):
                    yield Start(match.task, 0)
            yield from self.clock.wakes(view, order, lambda job, waited_s: 3)

    run(TWO_MAPS, lambda: Composed(Fair(), Timing()))
    running = [(True, True, pytest.approx(at_s)) for at_s in (3, 10)]
    assert seen == [(False, False, pytest.approx(0, abs=1e-6)), *running]


def test_a_new_delay_can_be_copied_and_a_clock_takes_attributes():
    again = copy.deepcopy(Delay(wait_s=2))
    assert list(run(TWO_MAPS, lambda: Composed(Fair(), again)).attempts)[1][7] == pytest.approx(4)
    clock = LocalityClock()
    clock.mine = 1
    assert copy.copy(clock).mine == 1
