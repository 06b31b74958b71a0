"""What turning profiles on does to a run's figures and notes."""

import pytest
from pytest import approx

import mrsched
from mrsched.study import scaling_curves
from tests.helpers import job, scenario_of, stage

BUILTIN = {"builtin": True, "models": ["vgg16"]}


def test_a_job_that_never_waits_has_a_slowdown_of_1_at_the_width_that_it_asked_for():
    work = [job(f"j{width}", stage("train", 1000, width=width)) for width in (1, 2, 8)]
    cluster = {"nodes": 4, "devices": {"gpu": 8}}
    jobs = mrsched.run(scenario_of(*work, cluster=cluster, profiles=BUILTIN)).jobs
    assert list(jobs["slowdown"]) == approx([1, 1, 1])
    assert jobs["ideal_s"][0] == approx(1000 / 12.46)  # on all 32 GPUs


@pytest.mark.parametrize(
    ("kinds", "noted"),
    [(["V100", "k80", "cpu"], []), (["gpu"], []), (["v100", "H100", "t4"], ["H100", "t4"])],
)
def test_a_gpu_type_without_a_profile_is_noted(kinds, noted):
    cluster = {"nodes": 1, "devices": dict.fromkeys(kinds, 1)}
    notes = mrsched.run(
        scenario_of(job("j", stage("s", 1)), cluster=cluster, profiles=BUILTIN)
    ).notes
    found = [note for note in notes if "with the speed and power of v100" in note]
    assert [note.split("'")[1] for note in found] == noted


@pytest.mark.parametrize("width", [1, 4])
def test_static_power_is_drawn_once_for_a_job_of_any_width(training, write, width):
    scenario = training("fifo", (0, 100, width), cluster={"nodes": 2, "devices": {"gpu": 2}})
    for profiles in (
        {"file": write("model,throughput,watts_per_gpu", "m,1,200"), "static_w": 150},
        {"file": write("model,throughput,watts_per_gpu,static_w", "m,1,200,150")},
    ):
        found = mrsched.run(scenario | {"profiles": profiles})
        assert found.attempts["power_w"].sum() == approx(width * (200 + 50) + 150)


@pytest.mark.parametrize(("static_w", "width", "length_s"), [(0, 1, 240), (400, 2, 150)])
def test_efficient_widths_keep_a_jobs_work(training, static_w, width, length_s):
    # On 1, 2 and 4 GPUs, work takes 250, 313 and 417 J. With 400 W more, 650, 563 and 583 J.
    scenario = training("fifo", (0, 100, 4), gpus=4, speedups=(1, 1.6, 2, 2.4))
    scenario["profiles"] |= {"static_w": static_w, "efficient_widths": True}
    (row,) = mrsched.run(scenario).attempts.itertuples()
    assert (row.width, row.finish_s) == (width, approx(length_s))
    assert list(scaling_curves(scenario)["length_s"]) == approx([240, 150, 120, 100])
