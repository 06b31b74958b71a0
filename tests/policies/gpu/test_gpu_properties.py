"""Random workloads through the GPU policies, the checker and the energy balance."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsched.model.profile import between
from mrsched.policies.builtin import BUILT_IN
from mrsched.results.tables import results_of
from tests.helpers import checked_runs
from tests.scheduler.test_properties import scenarios

# Short rounds and limits, so that tasks of a few seconds are preempted too.
BRISK = [
    "tiresias:first_gpu_s=1.5,second_gpu_s=5",
    "optimus:round_s=3",
    "gavel:round_s=3",
    "themis:lease_s=3",
    "green:round_s=3",
    "green-plus:round_s=3",
]
ANY_WORK = [*BRISK, "pack", "srtf", "cics", "gaia", "wait-awhile", "ecovisor", "carbon-scaler"]


SIZES = {"widths": [1, 2, 4], "lengths": "lognormal"}


def quickly(examples):
    return settings(max_examples=examples, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize("policy", ANY_WORK)
@quickly(12)
@given(scenario=scenarios() | scenarios(faults=True), elastic=st.booleans())
def test_any_job_finishes_or_is_reported_failed(policy, scenario, elastic):
    tables = {"policies": [policy], "carbon": {"g_per_kwh": 100}, "profiles": {"builtin": elastic}}
    (run,) = checked_runs(scenario | tables)
    assert (run.jobs["finish_s"].isna() == run.jobs["failure"].notna()).all()


@st.composite
def training_days(draw):
    groups = draw(st.sampled_from([[{"gpu": 4}] * 2, [{"v100": 4}, {"p100": 2}, {"k80": 4}]]))
    return {
        "seeds": [draw(st.integers(0, 99))],
        "workload": {"generator": "green", "jobs": 12, "over_s": 20_000, **SIZES},
        "cluster": {"groups": [{"devices": devices} for devices in groups]},
        "carbon": {"synthetic": "US-CAL-CISO", "start": draw(st.datetimes())},
    }


@pytest.mark.parametrize("policy", [n for n, e in BUILT_IN.items() if e.target.startswith("gpu.")])
@quickly(5)
@given(scenario=training_days())
def test_work_and_energy_balance_under_preemption_resizing_and_caps(policy, scenario):
    """Each row's power tells its cap, and so its speed. The work must then add up."""
    (run,) = checked_runs(scenario | {"policies": [policy]})
    stages = {job.id: job.stages[0] for job in run.setup.workload.jobs}
    spells = run.attempts.groupby(["job", "device", "start_s", "finish_s", "overhead_s"])
    done, energy_j = dict.fromkeys(stages, 0.0), 0.0
    for (job, kind, start_s, finish_s, overhead_s), rows in spells:
        stage, width, power_w = stages[job], rows["width"].sum(), rows["power_w"].sum()
        profile = stage.profile
        full_w = profile.power_w * (profile.kinds[kind].power if kind != "gpu" else 1)
        speed = between(
            {cap.power: cap.speed for cap in profile.caps.values()},
            ((power_w - 150) / width - 50) / full_w,
        )
        speed *= between(profile.scaling, width) / profile.scaling[stage.width]
        whole_s = stage.work_s if kind == "gpu" else stage.work_s[kind]
        done[job] += (finish_s - start_s - overhead_s) * speed / whole_s
        energy_j += power_w * (finish_s - start_s)
    assert list(done.values()) == pytest.approx([1.0] * len(done))
    assert results_of([run], []).summary["energy_kwh"][0] == pytest.approx(energy_j / 3.6e6)
