"""Slurm's sacct output, and the Standard Workload Format."""

from pathlib import Path

import pytest

from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.scenario.scenario import Scenario
from tests.helpers import checked, public_file

TIMES = "JobID|Submit|Start|End|State|AllocCPUS"
SHORT = "JobID|Submit|Elapsed|AllocCPUS"


def at(clock):
    return f"2024-03-01T{clock}:00"


def ran(name, start, end, rest="COMPLETED|4", submit=None):
    return f"{name}|{at(submit or start)}|{at(start)}|{at(end)}|{rest}"


def setup_of(file, **settings):
    return Scenario({"workload": {"file": str(file), **settings}}).trial({}, 0).setup


def jobs_of(file, **settings):
    """Return each job's id, arrival, length and width."""
    jobs = setup_of(file, **settings).workload.jobs
    return [(j.id, j.submit_s, j.stages[0].task_work_s()[0], j.stages[0].width) for j in jobs]


def test_steps_are_part_of_their_job(write):
    rows = [ran(name, "09:00", "10:00") for name in ("7", "7.batch", "7.extern", "7.0")]
    file = write(TIMES, *rows, name="log")
    assert jobs_of(file) == [("7", 0, 3600, 4)]
    assert list(setup_of(file).workload.skipped.values()) == [3]


def test_what_did_not_run_to_an_end_is_counted_by_cause(write):
    rows = [
        ran("1", "09:00", "10:00"),
        ran("1", "09:00", "10:00"),
        f"2_[1-9%2]|{at('09:00')}|Unknown|Unknown|PENDING|4",
        f"3|{at('09:00')}|None|{at('09:10')}|CANCELLED by 5|0",
        f"4|{at('09:00')}|{at('09:00')}|Unknown|RUNNING|4",
        ran("5", "09:00", "09:00", "CANCELLED|4"),
    ]
    assert setup_of(write(TIMES, *rows, name="log")).workload.skipped == {
        "jobs that never started": 2,
        "jobs that had not ended": 1,
        "jobs of no length": 1,
        "rows that are there twice": 1,
    }


def test_every_run_of_a_requeued_job_counts_and_follows_the_last(write):
    rows = [
        ran("7", "11:00", "12:00"),
        ran("7", "09:00", "10:00", "REQUEUED|4"),
        ran("8", "09:00", "09:30", "RESIZING|4"),
        ran("8", "09:30", "09:40", "COMPLETED|2", submit="09:00"),
    ]
    assert jobs_of(write(TIMES, *rows, name="log")) == [
        ("7", 0, 3600, 4), ("8", 0, 1800, 4), ("8#2", 1800, 600, 2), ("7#2", 7200, 3600, 4),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("columns", "cells", "length_s"),
    [
        ("Elapsed", "1-02:00:00", 26 * 3600),
        ("Elapsed", "26:00:00", 26 * 3600),
        ("Elapsed", "02:30", 150),
        ("ElapsedRaw", "90", 90),
        ("Start|End|Suspended", f"{at('09:00')}|{at('10:00')}|00:10:00", 3000),
        ("Start|End", "1709283600|1709283700", 100),
    ],
)
def test_a_length_comes_in_any_of_sacct_s_forms(write, columns, cells, length_s):
    file = write(f"JobID|Submit|{columns}|NCPUS|", f"1_3|{at('09:00')}|{cells}|4|", name="log")
    assert jobs_of(file) == [("1_3", 0, length_s, 4)]


@pytest.mark.parametrize(
    ("columns", "cells", "kind", "width"),
    [
        ("AllocTRES", "billing=9,cpu=6,mem=4G,node=1", "cpu", 6),
        ("AllocTRES", "cpu=4,gres/gpu:a100=2,gres/gpu=2", "gpu", 2),
        ("AllocTRES", "cpu=4,gres/gpu:a100=2,gres/gpu:v100=1", "gpu", 3),
        ("AllocTRES", "cpu=4,gres/gpumem=9G,gres/gpuutil=80", "cpu", 4),
        ("AllocCPUS|AllocGRES", "4|gpu:tesla:2", "gpu", 2),
    ],
)
def test_a_job_holds_its_gpus_or_else_its_cpus(write, columns, cells, kind, width):
    file = write(f"JobID|Submit|Elapsed|{columns}", f"1|{at('09:00')}|01:00|{cells}", name="log")
    attempts = checked({"workload": {"file": str(file)}}).attempts
    assert (set(attempts["device"]), attempts["width"].sum()) == ({kind}, width)


def test_a_log_of_both_kinds_runs_without_waiting_on_the_cluster_that_it_suggests(write):
    uses = ["cpu=30", "cpu=2,gres/gpu=8", "cpu=2,gres/gpu=3", "cpu=1"]
    rows = [ran(n, "09:00", "10:00", f"{tres}|p{n}|ann") for n, tres in enumerate(uses)]
    file = write("JobID|Submit|Start|End|AllocTRES|Partition|User", *rows, name="log")
    results = checked({"workload": {"file": str(file)}})
    assert results.jobs["finish_s"].tolist() == [3600] * 4
    assert list(results.attempts.groupby("job")["device"].first()) == ["cpu", "gpu", "gpu", "cpu"]
    assert [(j.queue, j.user) for j in setup_of(file).workload.jobs][1] == ("p1", "ann")


@pytest.mark.parametrize(
    ("column", "cell", "estimate_s"),
    [
        ("Timelimit", "2-00:00:00", 172_800),
        ("TimelimitRaw", "90", 5400),
        ("Timelimit", "Partition_Limit", None),
        ("TimelimitRaw", "UNLIMITED", None),
    ],
)
def test_a_time_limit_is_the_estimate_unless_exact_ones_are_asked_for(
    write, column, cell, estimate_s
):
    file = write(f"{SHORT}|{column}", f"1|{at('09:00')}|01:00|4|{cell}", name="log")
    assert setup_of(file).workload.jobs[0].stages[0].estimate_s == estimate_s
    assert setup_of(file, estimates="exact").workload.jobs[0].stages[0].estimate_s is None


FIXED = [
    "JobID           JobName              Submit    Elapsed  Timelimit  AllocTRES ",
    "------------ ---------- ------------------- ---------- ---------- ---------- ",
    "7            my long n+ 2024-03-01T09:00:00   01:00:00 Partition+      cpu=4 ",
    "7.interacti+            2024-03-01T09:00:00   01:00:00            cpu=4,mem+ ",
]


def test_columns_of_fixed_width_are_read_unless_sacct_cut_a_needed_value(write):
    assert jobs_of(write(*FIXED, name="log")) == [("7", 0, 3600, 4)]
    with pytest.raises(InputError, match=r"line 3: AllocTRES is cut short to 'cpu=4,gre\+'"):
        jobs_of(write(*FIXED[:2], FIXED[2].replace("     cpu=4", "cpu=4,gre+"), name="cut"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["JobID|State|AllocCPUS", "1|COMPLETED|4"],
            "line 1: there is no column Submit; run sacct",
        ),
        ([SHORT, f"1|{at('09:00')}|0.04|4"], "line 2: Elapsed should be a time such as"),
        ([SHORT, "1|45352.375|01:00|4"], "line 2: Submit should be a date, or the seconds since"),
        ([SHORT, f"x|{at('09:00')}|01:00|4"], "line 2: JobID should be a job's or a step's number"),
        ([SHORT, f"1.0|{at('09:00')}|01:00|4"], "there is no job to run; skipped 1 steps"),
        ([TIMES, ran("1", "10:00", "09:00")], "line 2: it ends before it starts"),
        (["JobID|Submit|Elapsed|AllocTRES", f"1|{at('09:00')}|01:00|cpu=x"], "should be counts"),
    ],
)
def test_a_faulty_sacct_file_gets_its_place_and_cause(write, lines, message):
    with pytest.raises(InputError, match=message):
        jobs_of(write(*lines, name="log"))


def test_a_job_table_with_some_of_sacct_s_columns_stays_a_job_table(write):
    file = write("jobid,submit,duration,gpus,ncpus", "a,0,60,1,4", name="jobs.csv")
    assert reader_for(Path(file)).name == "gpu-jobs"


@pytest.mark.parametrize(
    ("name", "jobs", "work_s", "skipped"),
    [
        ("faults/slurm/steps.txt", 1, 14_400, 3),
        ("faults/slurm/pending.txt", 1, 7200, 1),
        ("faults/slurm/requeued.txt", 2, 28_800, 0),
        ("faults/slurm/elapsed.txt", 1, 374_400, 0),
        ("data/swf/KTH-SP2-filtered.swf", 28_481, 2_013_209_080, 0),
    ],
)
def test_the_public_files_have_their_known_totals(name, jobs, work_s, skipped):
    facts = reader_for(file := public_file(name))().facts(file)
    assert (facts["jobs"], facts["work_s"], facts["skipped"]) == (jobs, work_s, skipped)


def swf(job, submit_s, run_s, given, asked=-1, limit_s=-1, status=1, queue=-1):
    first = f" {job} {submit_s} 5 {run_s}  {given} -1 -1 {asked} {limit_s} -1"
    return f"{first} {status} 3 1 -1 {queue} -1 -1 -1"


def test_swf_prefers_what_was_asked_for_and_takes_the_machine_from_the_header(write):
    lines = [swf(1, 100, 50, 8, asked=6, limit_s=90, queue=2), swf(1, 100, 20, 8, status=2)]
    lines += ["; a remark", swf(2, 130, 0, 3), swf(3, 140, -1, -1, asked=4, status=5)]
    file = write("; MaxNodes: 4", "; MaxProcs: 16", *lines, name="log")
    assert jobs_of(file) == [("1", 0, 50, 6), ("2", 30, 0, 3)]
    setup = setup_of(file)
    assert [(j.queue, j.user, j.stages[0].estimate_s) for j in setup.workload.jobs] == [
        ("2", "3", 90), (None, "3", None),
    ]  # fmt: skip
    assert (setup.cluster.slots, sum(setup.workload.skipped.values())) == ((4,) * 4, 2)


def test_swf_without_a_header_gets_a_machine_for_its_widest_job(write):
    setup = setup_of(write(swf(1, 0, 5, 7), name="log"))
    assert sum(setup.cluster.slots) == 7
    assert "no MaxProcs" in setup.workload.notes[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (swf(1, 0, 5, 1), "line 3: the job 1 is already on line 2"),
        (swf(2, 0, 5, 1)[:-3], "line 3: it has 17 fields, and SWF has 18"),
        (swf(2, 0, "long", 1), "line 3: run time should be a number"),
        (swf(2, 0, 5, 1.5), "line 3: 1.5 is not a whole number of processors"),
    ],
)
def test_a_faulty_swf_file_gets_its_place_and_cause(write, line, message):
    with pytest.raises(InputError, match=message):
        jobs_of(write("; MaxProcs: 4", swf(1, 0, 5, 1), line, name="log"))


def test_phillys_virtual_clusters_are_queues(write):
    header = "timestamp,duration,num_gpus,gpu_time,cluster"
    file = write(header, "2017-10-09 07:00:00,66,1,66,ab12", name="philly.csv")
    assert setup_of(file).workload.jobs[0].queue == "ab12"
