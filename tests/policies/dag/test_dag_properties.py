"""Random workloads, with and without faults, through every DAG policy and the checker."""

import pytest
from hypothesis import given, settings

from mrsched.policies.builtin import BUILT_IN
from tests.helpers import checked_runs
from tests.scheduler.test_properties import scenarios

POLICIES = [
    *(n for n, e in BUILT_IN.items() if e.target.startswith("dag.")),
    "heft:jobs=merged",
    "fair+eft",
]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios())
def test_every_job_finishes_in_a_valid_schedule(scenario):
    for run in checked_runs(scenario | {"policies": POLICIES}):
        assert run.jobs["finish_s"].notna().all(), run.policy


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(scenario=scenarios(faults=True))
def test_under_faults_each_job_finishes_or_is_reported_failed(scenario):
    for run in checked_runs(scenario | {"policies": POLICIES}):
        assert (run.jobs["finish_s"].isna() == run.jobs["failure"].notna()).all(), run.policy
