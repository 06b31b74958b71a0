"""What a job is given does not depend on jobs that arrive after it."""

from mrsched.inputs.scenario.scenario import Scenario
from tests.helpers import job, stage

EARLY = [job(f"j{n}", stage("s", 5), submit_s=n) for n in range(20)]


def trial(workload):
    return next(Scenario({"workload": workload, "profiles": {"builtin": True}}).trials())


def profiles(workload):
    return {one.id: one.stages[0].profile for one in trial(workload).setup.workload.jobs}


def test_a_later_job_changes_no_drawn_profile_wherever_it_is_listed():
    alone, late = profiles({"jobs": EARLY}), job("late", stage("s", 5), submit_s=99)
    assert len({profile.name for profile in alone.values()}) > 1
    for jobs in ([*EARLY, late], [late, *EARLY]):
        found = profiles({"jobs": jobs})
        assert {name: found[name] for name in alone} == alone
