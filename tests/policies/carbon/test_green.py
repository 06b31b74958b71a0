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


def test_min_gpus_is_the_width_at_which_a_job_starts(training):
    scenario = training(
        "green:min_gpus=2,max_gpus=3", (0, 9 * H, 1), gpus=20, speedups=(1, 2, 3, 4)
    )
    assert widths(scenario) == [2, 3]


@pytest.mark.parametrize(("adaptive", "most"), [("true", 2), ("false", 3)])
def test_a_queue_raises_gamma(training, adaptive, most):
    # D is 0.93 on two GPUs, and four waiting GPUs of four raise gamma to 0.95.
    policy = f"green:adaptive={adaptive},upper_share=1"
    scenario = training(policy, (0, 9 * H, 1), (2000, 60, 4), gpus=4, speedups=(1, 1.86, 2.1))
    assert checked(scenario).attempts.query("job == '0'")["width"].max() == most


@pytest.mark.parametrize(("ranked", "runs"), [("true", "b"), ("false", "a")])
def test_a_full_upper_queue_is_ranked_by_degradation(write, ranked, runs):
    points = [
        f"{m},{n},{n * (d if n > 1 else 1)}" for m, d in (("a", 0.92), ("b", 1)) for n in (1, 2, 3)
    ]
    scenario = {
        "policies": [f"green:rank_upper={ranked},upper_share=0.5,borrow=false"],
        "workload": {
            "file": write("job,submit_s,duration_s,gpus,model", "a,0,90000,1,a", "b,0,90000,1,b")
        },
        "cluster": {"nodes": 1, "devices": {"gpu": 8}},
        "profiles": {"file": write("model,gpus,throughput", *points)},
    }
    # After two rounds each wants three GPUs, of the queue's four.
    assert list(checked(scenario).attempts.query("start_s == 3600")["job"]) == [runs]


def test_a_new_job_goes_ahead_of_those_that_are_growing(training):
    scenario = training(
        "green:borrow=false", (0, 9 * H, 1), (2000, 60, 1), gpus=7, speedups=(1, 2.5, 4)
    )
    assert checked(scenario).jobs["start_s"][1] == H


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
    assert best_mode(modes, Prices(1, 0, 0)) == wide
    assert best_mode(modes, Prices(1, 20, 0)) == full  # 21 against 41 / 1.8
    assert best_mode(modes, Prices(50, 0, 1)) == capped  # 275 / 0.9, against 350 and 650 / 1.8
    assert best_mode(modes, Prices(1, 0, 0), width=1, restart_share=0.5) == full
    assert next_width([full, wide], 8) == pytest.approx(Mode(4, None, 1.8 * 1.8, 1200))
    assert next_width([full], 8) == pytest.approx(Mode(2, None, 2, 450))


def test_green_plus_finds_the_thriftiest_width(training):
    def last_width(policy, static_w):
        scenario = training(policy, (0, 30 * H, 1), gpus=4, speedups=(1, 1.6, 2, 2.4))
        scenario["profiles"]["static_w"] = static_w
        return widths(scenario)[-1]

    # On 1, 2 and 4 GPUs, work takes 250, 313 and 417 J. With 400 W more, 650, 563 and 583 J.
    assert [last_width("green-plus:caps=false", static_w) for static_w in (0, 400)] == [1, 2]
    assert last_width("green-plus:dial=0", 0) == 4
    assert last_width("green-plus:dial=0,max_gpus=3", 0) == 3


def test_green_plus_serves_young_jobs_first_and_old_ones_by_arrival(training):
    def finishes_h(young_h):
        scenario = training(f"green-plus:young_h={young_h},caps=false", *[(0, 3 * H, 1)] * 2)
        return sorted(checked(scenario).jobs["finish_s"] / H)

    assert (finishes_h(0), finishes_h(10)) == ([3, 6], [5.5, 6])


@pytest.mark.parametrize(("now", "runs"), [(100, "hot"), (900, "cool")])
def test_green_plus_runs_the_hungry_job_in_clean_hours(write, grid, now, runs):
    rows = "cool,0,90000,1,cool", "hot,0,90000,1,hot"
    scenario = {
        "policies": ["green-plus:caps=false"],
        "workload": {"file": write("job,submit_s,duration_s,gpus,model", *rows)},
        "cluster": {"nodes": 1, "devices": {"gpu": 1}},
        "profiles": {"file": write("model,throughput,watts_per_gpu", "cool,1,50", "hot,1,250")},
        "carbon": grid(500, 500, 500, now, 500),
    }
    assert list(checked(scenario).attempts.query("start_s <= 11000 < finish_s")["job"]) == [runs]


def test_green_plus_ends_its_probes_in_rounds_shorter_than_they_are(training):
    found = checked(training("green-plus:round_s=3", (0, 600, 1), profiles={"builtin": True}))
    assert found.jobs["finish_s"][0] < 700
    assert found.attempts["power_w"].nunique() > 4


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
