"""`mrsched.study.read_jobs`."""

import pytest

from mrsched import InputError
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.study import read_jobs

ROWS = ["M1,2,j_2,1,Terminated,9,12,100,1", "M1,1,j_1,1,Terminated,1,4,100,1"]
ROWS += ["R2_1,3,j_1,1,Terminated,1,6,100,1", "M1,1,j_3,1,Failed,1,2,100,1"]


def test_the_jobs_come_by_arrival_and_run_as_the_files_do(write, capsys):
    file = write(*ROWS, name="batch_task.csv")
    jobs = read_jobs(file)
    assert [(job["id"], len(job["stages"])) for job in jobs] == [("j_1", 2), ("j_2", 1)]
    assert "skipped 1" in capsys.readouterr().err
    read, given = (
        Scenario({"workload": one}).trial({}, 0).setup.arrivals()
        for one in ({"file": str(file)}, {"jobs": jobs})
    )
    assert read == given
    assert len(read_jobs(file, first_jobs=1)) == 1


def test_what_native_jobs_cannot_hold_is_not_dropped(write):
    file = write("job_id,submit_time,duration,num_gpus,model", "a,0,60,1,bert", name="jobs.csv")
    with pytest.raises(InputError, match="job 'a' has failed attempts or a profile of its own"):
        read_jobs(file)
