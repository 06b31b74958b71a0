from dataclasses import replace

from mrsched.model.copies import replaced
from mrsched.model.workload import JobSpec, StageSpec


def test_replaced_gives_what_replace_does():
    stage = StageSpec("s", 2.0, tasks=3, after={"a": 1})
    job = JobSpec("j", 1.0, [stage], user="u")
    assert replaced(stage, width=4, work_s=1) == replace(stage, width=4, work_s=1) != stage
    assert replaced(job, stages=[]) == replace(job, stages=[]) != job
