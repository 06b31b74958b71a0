"""What turning profiles on does to a run's figures and notes."""

import pytest
from pytest import approx

import mrsched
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
