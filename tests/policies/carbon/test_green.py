"""GREEN's formulas worked by hand, and what it and green-plus cannot see."""

import pytest

import mrsched
from mrsched.policies.carbon import green
from mrsched.policies.carbon.green_plus import GreenPlus
from mrsched.policies.carbon.tradeoff import Mode, Prices, best_mode, next_width
from mrsched.policies.mapreduce.greedy import Greedy
from mrsched.scheduler.policy import Composed
from tests.helpers import checked

H = 3600


def widths(scenario):
    return list(checked(scenario).attempts["width"])


def alone(order):
    return lambda: Composed(order(), Greedy())


def metered(scenario, at_s):
    """The first job's record as it stood after the round at that time."""
    seen = {}

    class Watched(green.Green):
        def plan_round(self, view):
            yield from super().plan_round(view)
            if view.now == at_s:
                job = next(iter(self.running))
                seen.update(vars(job), efficiency=job.efficiency(True), rate=job.efficiency(False))

    checked(scenario, alone(Watched))
    return seen


def test_the_footprint_is_the_integral_of_power_times_intensity(training, grid):
    scenario = training("green", (0, 9 * H, 1), speedups=(1,), carbon=grid(100, 300))
    job = metered(scenario, 1.5 * H)
    assert job["power_w"] == 200 + 50
    assert job["footprint_g"] == pytest.approx(0.25 * (100 + 300 / 2))


def test_efficiency_counts_from_the_last_resize_and_degradation_from_the_first_size(training):
    cluster = {"nodes": 1, "devices": {"gpu": 2}, "restart_s": 180}
    job = metered(training("green", (0, 9 * H, 1), speedups=(1, 1.6), cluster=cluster), H)
    assert job["first_efficiency"] == pytest.approx(1 / 250)
    assert job["efficiency"] == pytest.approx(1.6 * 1620 / (500 * 1800))
    assert job["rate"] == pytest.approx(1.6 / 500)  # throughput over power
    assert job["degradation"] == pytest.approx(0.72)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("green", [1, 2, 3]),  # D is 1, 0.9, 0.8: it keeps the size that fell short
        ("green:gamma=0.8", [1, 2, 3, 4]),
        ("green:gamma=0.95", [1, 2]),
        ("green:gamma=0,max_gpus=2", [1, 2]),
    ],
)
def test_a_job_gains_a_gpu_each_round_while_it_stays_efficient(training, policy, expected):
    scenario = training(policy, (0, 9 * H, 5), gpus=20, speedups=(1, 1.8, 2.4, 2.8, 3))
    assert widths(scenario) == expected


def test_the_upper_queue_has_its_share_and_may_borrow_idle_gpus(training):
    jobs = [(0, 100, 1)] * 6
    strict = checked(training("green:borrow=false", *jobs, gpus=10)).jobs
    assert list(strict["start_s"]) == [0, 0, 0, 100, 100, 100]
    assert not checked(training("green", *jobs, gpus=10)).jobs["start_s"].any()


def test_a_round_takes_no_more_than_the_share_from_the_lower_queue(training):
    found = checked(training("green", *[(0, 9 * H, 1)] * 10, *[(100, 50, 1)] * 5, gpus=10)).jobs
    assert list(found["start_s"][10:]) == [1800, 1800, 1800, 1850, 1850]


def test_scaled_power_shifting_priority_and_adaptive_gamma():
    assert [green.scaled_power(w, 200, 600, mu=3) for w in (200, 300, 600)] == [1, 1.5, 3]
    assert green.scaled_power(600, 200, 600, mu=1) == green.scaled_power(5, 5, 5, mu=2) == 1
    cases = [(hungry, clean) for hungry in (True, False) for clean in (True, False)]
    assert [green.shifting(1.25, *case, mirror=False) for case in cases] == [0.8, 1.25, 1, 1]
    assert [green.shifting(1.25, *case, mirror=True) for case in cases] == [0.8, 1.25, 1.25, 0.8]
    assert green.priority(footprint_g=400, degradation=0.8, shift=0.5) == 250
    assert green.adapted_gamma(0.9, queued=192, capacity=64) == pytest.approx(0.975)


@pytest.mark.parametrize(("mu", "now", "runs"), [(3, 100, "0"), (1, 100, "1"), (3, 900, "1")])
def test_shifting_brings_the_hungry_job_forward_in_a_clean_hour(training, grid, mu, now, runs):
    # After a round each, the job on two GPUs has twice the footprint of the job on one.
    jobs = [(0, 9 * H, 2), (0, 9 * H, 1)]
    scenario = training(f"green:mu={mu}", *jobs, gpus=2, carbon=grid(now, now, 500))
    rows = checked(scenario).attempts
    assert list(rows[(rows["start_s"] <= H) & (rows["finish_s"] > H)]["job"]) == [runs]


def before(scenario, until_s):
    rows = checked(scenario).attempts
    rows = rows[rows["start_s"] < until_s].assign(finish_s=rows["finish_s"].clip(upper=until_s))
    return sorted(rows[["job", "node", "width", "start_s", "finish_s", "power_w"]].values.tolist())


@pytest.mark.parametrize("policy", ["green", "green-plus"])
def test_neither_lengths_nor_future_intensity_change_what_it_does(training, grid, policy):
    def schedule(policy, lengths_h, later):
        jobs = [(500 * n, hours * H, 1 + n % 3) for n, hours in enumerate(lengths_h)]
        day = [300, 100, 500, 200, 400, 300]
        carbon = grid(*day, later, past=day)
        return before(
            training(policy, *jobs, gpus=4, carbon=carbon, profiles={"builtin": True}), 6 * H
        )

    rising, falling = range(30, 36), range(36, 30, -1)
    assert schedule(policy, rising, 1) == schedule(policy, falling, 9000)
    assert schedule("srtf", rising, 1) != schedule("srtf", falling, 1)


@pytest.mark.parametrize("policy", [green.Green, GreenPlus])
@pytest.mark.parametrize("peek", [lambda t: t.work_s, lambda t: t.stage.speedup(1)])
def test_the_view_refuses_them_lengths_and_curves(training, policy, peek):
    class Peeking(policy):
        def add_gang(self, view, task):
            return peek(task)

    with pytest.raises(mrsched.PolicyError, match="read an estimate"):
        checked(training("fifo", (0, 1, 1)), alone(Peeking))


def test_the_best_mode_by_hand():
    full, capped, wide = Mode(1, None, 1.0, 300), Mode(1, 175, 0.9, 225), Mode(2, None, 1.8, 600)
    modes = [full, capped, wide]
    assert best_mode(modes, Prices(1, 0, 0, 0)) == wide
    assert best_mode(modes, Prices(1, 20, 0, 0)) == full  # 21 against 41 / 1.8
    # Work is worth (50 + 225) / 0.9 = 305.6, so the capped mode gains 275 - 225 x now.
    assert best_mode(modes, Prices(50, 0, 1, 1)) == capped
    assert best_mode(modes, Prices(50, 0, 1.25, 1)) is None
    assert best_mode(modes, Prices(50, 0, 0.5, 1)) == wide  # 250, against 162.5
    assert next_width([full, wide]) == pytest.approx(Mode(3, None, 2.6, 900))


def test_green_plus_finds_the_thriftiest_cap(training, write):
    # With the host's 50 W, a unit of work takes 300 J uncapped, 250 J at 175 W and 400 J at 150 W.
    rows = ("m,250,1,250", "m,175,0.9,175", "m,150,0.5,150")
    profiles = {"file": write("model,power_limit,throughput,watts_per_gpu", *rows)}

    def last_w(policy):
        return checked(training(policy, (0, H, 1), profiles=profiles)).attempts["power_w"].iloc[-1]

    assert last_w("green-plus") == pytest.approx(225)
    assert last_w("green-plus:dial=0") == last_w("green-plus:caps=false") == 300


def test_green_plus_holds_an_old_job_back_in_a_dirty_hour(training, grid):
    carbon = grid(100, 100, 100, 900, 100)
    assert checked(training("green-plus", (0, 5 * H, 1), carbon=carbon)).jobs["finish_s"][0] == (
        pytest.approx(6 * H, abs=30)  # its probes of caps take a few seconds
    )
    untimed = checked(training("green-plus:timing=false,caps=false", (0, 5 * H, 1), carbon=carbon))
    assert untimed.jobs["finish_s"][0] == 5 * H
