"""The layouts of published job traces, each on a few made-up rows."""

import json
from pathlib import Path

import pytest

from mrsched.cli.app import main
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.gpu import JobTableReader
from tests.inputs.samples import SAMPLES

ACME = "job_id,user,node_num,gpu_num,cpu_num,type,state,submit_time,start_time,end_time"
PAI_TASKS = (
    "job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type",
    "a1,worker,4.0,Terminated,40000.0,40100.0,400.0,29.3,50.0,T4",
    "a1,ps,1.0,Terminated,40000.0,40100.0,600.0,29.3,,",
    "b2,tensorflow,1.0,Failed,40030.0,40050.0,600.0,29.3,800.0,V100",
    "c3,worker,1.0,Running,40040.0,,600.0,29.3,100.0,MISC",
)


def read(file):
    return reader_for(Path(file))().load(Path(file))


def jobs(workload):
    return [
        (j.id, j.submit_s, j.stages[0].work_s, j.stages[0].width, j.queue) for j in workload.jobs
    ]


def inspect(capsys, *words):
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", *words])
    return capsys.readouterr().out


def test_helios_has_its_queue_in_vc(write):
    day = "2020-06-01 00:0"
    file = write(
        "job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue",
        f"0,u,vcA,8,4,1,COMPLETED,{day}0:00,{day}0:00,{day}1:40,100,0",
        f"1,u,vcA,8,4,1,COMPLETED,{day}0:43,{day}1:40,{day}3:20,100,57",
    )
    assert jobs(workload := read(file)) == [("0", 0, 100, 8, "vcA"), ("1", 43, 100, 8, "vcA")]
    assert workload.notes[-1].endswith("columns not used: cpu_num, node_num, state, queue")


@pytest.mark.parametrize(("durations", "with_wait"), [((20, 7200), False), ((30, 7212), True)])
def test_acmes_duration_may_include_the_wait(write, durations, with_wait):
    def at(*clocks):
        return ",".join(f"2023-05-17 {clock}+08:00" for clock in clocks)

    file = write(
        f"{ACME},duration,queue,gpu_time",
        f"a,u,1,8,64,Other,FAILED,{at('11:00:00', '11:00:10', '11:00:30')},{durations[0]},10.0,0",
        f"b,u,2,16,64,SFT,COMPLETED,{at('11:01:00', '11:01:12', '13:01:12')},{durations[1]},12.0,0",
    )
    assert jobs(workload := read(file)) == [("a", 0, 20, 8, None), ("b", 60, 7200, 16, None)]
    assert ("includes the wait" in workload.notes[0]) == with_wait


@pytest.mark.parametrize(("cells", "queues"), [((0, 7), [None, None]), ((0, 1), ["0", "1"])])
def test_a_queue_column_that_holds_the_wait(write, cells, queues):
    file = write("submit,start,end,gpus,queue", f"0,0,9,1,{cells[0]}", f"2,9,20,1,{cells[1]}")
    assert [job.queue for job in read(file).jobs] == queues


def test_pais_gpus_are_for_each_instance(write):
    header = "job_id,num_inst,submit_time,num_cpu,num_gpu,gpu_type,duration,user"
    file = write(header, "0,4,40000,6,1,V100,100,u1", "1,1,40005,6,2,T4,50,u2")
    assert jobs(read(file)) == [("0", 0, 100, 4, None), ("1", 5, 50, 2, None)]  # 500 GPU-seconds


@pytest.mark.parametrize("lines", [PAI_TASKS, PAI_TASKS[1:]], ids=["header", "as published"])
def test_pais_tasks_ask_in_percent(write, lines):
    workload = read(write(*lines))
    assert jobs(workload) == [("a1/worker", 0, 100, 2, None), ("b2/tensorflow", 30, 20, 8, None)]
    assert sum(workload.skipped.values()) == 2
    mapped = JobTableReader(columns={"gpus": "plan_gpu"}).load(Path(write(*lines)))
    assert [job.stages[0].width for job in mapped.jobs] == [2, 8]


@pytest.mark.parametrize(
    "times",
    [
        ["2024-02-09 14:44:43.000\t1m 5s\t4.5s", "2024-02-09 14:45:48.500\t1h 3m\t1h 2m 3s"],
        ["1707489883000\t65000\t4500", "1707489948500\t3780000\t3723000"],
    ],
    ids=["formatted", "raw"],
)
def test_nextflows_run_time_is_realtime(write, times):
    file = write(
        "task_id\thash\tnative_id\tname\tstatus\texit\tsubmit\tduration\trealtime\t%cpu",
        f"1\tab/123456\t71\tALIGN (s 1)\tFAILED\t137\t{times[0]}\t98.5%",
        f"2\tcd/123456\t72\tALIGN (s 1)\tCOMPLETED\t0\t{times[1]}\t99.1%",
        "3\tef/123456\t-\tMERGE\tABORTED\t-\t-\t-\t-\t-",
    )
    assert jobs(workload := read(file)) == [("1", 0, 4.5, 1, None), ("2", 65.5, 3723, 1, None)]
    assert (sum(workload.skipped.values()), workload.cluster) == (1, {"devices": {"cpu": 8}})


def test_alibabas_zero_is_no_start_time(write):
    rows = "M1,1,j_1,1,Terminated,0,90100", "M1,1,j_2,1,Terminated,90000,90007"
    workload = read(write(*rows))
    assert (jobs(workload), workload.skipped) == (
        [("j_2", 0, 7, 1, None)],
        {"a task has no start time": 1},
    )


def test_inspect_takes_a_column_by_a_dotted_key(write, capsys):
    file = write("job_id,start_time,end_time,num_gpus", "a,0,1000,8")
    facts = json.loads(inspect(capsys, file, "--json", "--set", "columns.submit=start_time"))
    assert facts["work_s"] == 8000


def test_inspect_shows_the_span_and_the_longest_job(write, capsys):
    text = inspect(capsys, write("submit_h,duration_min,gpus", "1,3,1", "73,90,4"))
    assert "span_s: 259200.0 (3.0 days)\nlongest_job_s: 5400.0 (90.0 minutes)\n" in text


@pytest.mark.parametrize(
    ("name", "span_s", "longest_s"),
    [("native", 7, 3.5 + 8), ("dax", 0, 2.5 + 3), ("alibaba-batch", 30, 7 + 3)],
)
def test_the_longest_job_is_a_critical_path(write, capsys, name, span_s, longest_s):
    facts = json.loads(inspect(capsys, write(SAMPLES[name]), "--json"))
    assert (facts["span_s"], facts["longest_job_s"]) == (span_s, longest_s)
