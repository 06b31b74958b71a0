"""The checker must catch a schedule that has been tampered with."""

from dataclasses import replace

import pytest

from mrsched.model.records import ATTEMPT_COLUMNS
from mrsched.results.checker import violations
from tests.helpers import checked_runs, job, scenario_of, stage


@pytest.mark.parametrize(
    "row, changes, message",
    [
        (1, {"start_s": 10.0}, "n0 uses 2 of 1 cpu"),
        (0, {"start_s": 4.0}, "starts before its job is submitted"),
        (2, {"start_s": 24.0}, "starts before its parents allow"),
        (1, {"task": 0, "attempt": 1}, "task 0 is done 2 times"),
        (0, {"outcome": "killed"}, "task 0 is done 0 times"),
        (2, {"device": "gpu"}, "runs on a gpu"),
        (2, {"width": 2}, "ends on 2 devices, not 1"),
        (2, {"finish_s": 40.0}, "does not finish with its last task"),
    ],
)
def test_tampering_is_caught(row, changes, message):
    stages = stage("map", 10, tasks=2), stage("reduce", {"cpu": 1}, after={"map": 0})
    (run,) = checked_runs(scenario_of(job("j", *stages, submit_s=5)))
    rows = run.records.attempts
    rows[row] = tuple((dict(zip(ATTEMPT_COLUMNS, rows[row], strict=True)) | changes).values())
    assert message in "\n".join(violations(replace(run)))
