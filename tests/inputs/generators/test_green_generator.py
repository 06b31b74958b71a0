"""The `green` generator, against the figures of GREEN's evaluation."""

import numpy as np
import pytest
from pytest import approx

import mrsched
from mrsched.inputs.generators.gpu.green import GreenJobs

H = 3600
SIX = ["bert", "deepspeech2", "gpt2", "inception3", "resnet50", "vgg16"]


def stages(**settings):
    return [job.stages[0] for job in GreenJobs(**settings).generate(0).jobs]


def lengths_s(**settings):
    return np.array([stage.work_s for stage in stages(jobs=8000, widths=[1], **settings)])


def test_a_day_of_791_jobs_follows_from_the_seed():
    jobs = GreenJobs().generate(0).jobs
    assert len(jobs) == 791 and 23 * H < jobs[-1].submit_s < 24 * H
    assert jobs == GreenJobs().generate(0).jobs != GreenJobs().generate(1).jobs


@pytest.mark.parametrize(
    ("lengths", "shares"), [("testbed", [22, 30, 30, 18]), ("year", [16.3, 38.8, 36.7, 8.2])]
)
def test_lengths_fall_in_the_papers_classes(lengths, shares):
    counts, _ = np.histogram(lengths_s(lengths=lengths), [60, 600, H, 10 * H, 37 * H])
    assert counts.sum() == 8000
    assert list(counts / 80) == approx(shares, abs=1.5)


def test_limits_cut_the_classes_or_stretch_the_outer_ones():
    within = lengths_s(shortest_s=600, longest_s=10 * H)
    assert (within.min(), within.max(), np.median(within)) == approx((600, 10 * H, H), rel=0.08)
    assert lengths_s(longest_s=100 * H).max() > 90 * H


def test_a_median_or_a_sigma_means_lognormal_lengths():
    assert np.median(lengths_s(median_s=5000, sigma=0.5)) == approx(5000, rel=0.03)
    assert list(lengths_s(sigma=1.8)) == list(lengths_s(lengths="lognormal"))


def test_a_job_asks_for_the_width_at_which_it_takes_least_energy():
    # ResNet-50 draws 268 W a GPU and 150 W more: 418, 367, 364 and 407 J on 1, 2, 4 and 8 GPUs.
    narrow, preset = stages(models=["resnet50"], widths=[1]), stages(models=["resnet50"])
    assert {stage.width for stage in preset} == {4}
    assert [stage.work_s for stage in preset] == approx([stage.work_s / 3.36 for stage in narrow])
    assert {stage.width for stage in stages(static_w=0)} == {1}


def test_the_models_span_the_measured_range_of_power():
    powers_w = {stage.profile.power_w for stage in stages()}
    assert (min(powers_w), max(powers_w)) == (36, 227)
    with pytest.raises(mrsched.InputError, match=r"'bret' is unknown.*bert"):
        mrsched.run({"workload": {"generator": "green", "models": ["bret"]}})


def test_settings_give_the_jobs_of_the_first_release():
    earlier = {"lengths": "lognormal", "widths": [1, 1, 1, 2, 4, 8], "models": SIX, "static_w": 0}
    summary = mrsched.run({"workload": {"generator": "green", **earlier}}).summary
    assert summary["energy_kwh"][0] == approx(641.4152)  # as that release prints it
