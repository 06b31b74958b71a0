import json

import pytest

from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for
from tests.helpers import public_file

EPIGENOMICS = [f"wfcommons/epigenomics-schema-1.{minor}.json" for minor in (0, 2, 3, 4, 5)]
DAX = """<adag xmlns="http://pegasus.isi.edu/schema/DAX" name="w">
  <job id="a" runtime="2"><uses file="f" link="output" size="70"/>
    <uses file="unread" link="output" size="5"/></job>
  <job id="b"><profile namespace="pegasus" key="runtime">3</profile>
    <uses name="f" link="input" size="999"/></job>
  <child ref="b"><parent ref="a"/></child>
</adag>"""
BATCH = """M1,4,j_1,1,Terminated,100,107,50,0.2
R2_1,1,j_1,1,Terminated,100,110,50,0.2
task_abc=,2,j_2,1,Terminated,130,135,,
"""


def read(path, **settings):
    return reader_for(path)(**settings).read(path)


def read_text(tmp_path, text, **settings):
    (tmp_path / "given").write_text(text)
    return read(tmp_path / "given", **settings)


def graph(job):
    return {stage.id: (stage.work_s, stage.tasks, stage.after) for stage in job.stages}


def wfformat(version):
    if version >= "1.5":
        tasks = [
            {"name": "same", "id": "a", "outputFiles": ["f"], "children": ["b"]},
            {"name": "same", "id": "b", "inputFiles": ["f"], "parents": ["a"]},
        ]
        runs = [{"id": "b", "runtimeInSeconds": 3}, {"id": "a", "runtimeInSeconds": 2}]
        workflow = {
            "specification": {"tasks": tasks, "files": [{"id": "f", "sizeInBytes": 70}]},
            "execution": {"tasks": runs},
        }
        if version == "1.6":
            workflow["specification"]["metrics"] = {"numberOfTasks": 2, "numberOfLevels": 2}
            workflow["execution"]["metrics"] = {"sumTaskRuntimesInSeconds": 5}
    else:
        time, size = (
            ("runtimeInSeconds", "sizeInBytes") if version == "1.4" else ("runtime", "size")
        )
        tasks = [
            {"name": "a", time: 2, "files": [{"name": "f", size: 70, "link": "output"}]},
            {
                "name": "b",
                time: 3,
                "files": [{"name": "f", size: 70, "link": "input"}],
                "parents": ["a"],
            },
        ]
        workflow = {"jobs" if version < "1.3" else "tasks": tasks}
    return json.dumps({"schemaVersion": version, "workflow": workflow})


@pytest.mark.parametrize("text", [DAX, *(wfformat(f"1.{minor}") for minor in range(7))])
def test_every_dialect_gives_the_same_graph(tmp_path, text):
    (job,) = read_text(tmp_path, text).jobs
    assert graph(job) == {"a": (2, 1, {}), "b": (3, 1, {"a": 70})}


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (DAX, 'parent ref="a"', 'parent ref="aa"', "line 6: the parent 'aa' is unknown"),
        (DAX, 'child ref="b"', 'child ref="c"', "the child 'c' is unknown"),
        (DAX, "</adag>", '<child ref="a"><parent ref="b"/></child></adag>', "cycle: a -> b -> a"),
        (DAX, 'runtime="2"', 'runtime="-2"', "task 'a' has the negative run time -2"),
        (DAX, 'runtime="2"', 'runtime="nan"', "task 'a': runtime should be a number"),
        (DAX, 'runtime="2"', "", "task 'a' has no runtime"),
        (DAX, 'size="70"', 'size="-7"', "task 'a' has the negative output size -7"),
        (wfformat("1.3"), '["a"]', '["z"]', "'b' comes after the unknown 'z'"),
        (wfformat("1.3"), '"name": "a"', '"parents": ["b"], "name": "a"', "cycle: a -> b -> a"),
        (wfformat("1.3"), '"name": "b"', '"name": "a"', "two stages are named 'a'"),
        (wfformat("1.3"), '"runtime": 2', '"runtime": "x"', r"workflow.tasks\[0\].runtime"),
        (wfformat("1.5"), 'Seconds": 3', 'Seconds": -3', "task 'b' has the negative run time"),
        (wfformat("1.5"), '"id": "b", "run', '"id": "c", "run', "task 'b' has no run time"),
        (wfformat("1.5"), '["b"]', '["c"]', "task 'a' has the unknown child 'c'"),
        (wfformat("1.5"), '"id": "f"', '"id": "g"', "task 'a' writes 'f', which has no size"),
        (wfformat("1.5"), "1.5", "2.0", "reads 1.0 to 1.6, not '2.0'"),
        (BATCH, "130,135", "130,soon", "line 3: end_time should be a number"),
        (BATCH, "130,135", "1.300,1.350", "line 3: times should be whole seconds"),
        (BATCH, "Terminated,130", "Done,130", "line 3: the status 'Done' is unknown"),
        (BATCH, ",130,135,,", "", "line 3: a row needs the cells"),
        (BATCH.split("task_")[0], "R2_1", "R2_7", "'R2_7' .line 2.: a parent is unknown"),
    ],
    ids=lambda value: value[:12],
)
def test_a_fault_is_named(tmp_path, text, old, new, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text.replace(old, new))


def test_negative_run_times_can_count_as_zero(tmp_path):
    workload = read_text(tmp_path, DAX.replace('"2"', '"-2"'), negatives="zero")
    assert workload.facts()["work_s"] == 3
    assert workload.notes == ["given: 1 negative run times count as 0"]


@pytest.mark.parametrize(
    "header",
    [
        "",
        "Batch tasks,,\n\n",
        "task_name,instance_num,job_name,task_type,status,start_time,end_time,a,b\n",
    ],
)
def test_alibaba_tasks_work_from_their_parents_end(tmp_path, header):
    first, second = read_text(tmp_path, header + BATCH).jobs
    assert graph(first) == {"M1": (7, 4, {}), "R2_1": (3, 1, {"M1": 0})}
    assert (first.submit_s, second.submit_s, graph(second)) == (0, 30, {"task_abc=": (5, 2, {})})
    assert [job.id for job in read_text(tmp_path, header + BATCH, first_jobs=1).jobs] == ["j_1"]


@pytest.mark.parametrize(
    ("old", "new", "cause", "task"),
    [
        ("M1,", "M1_2,", "there is a cycle", "M1_2"),
        ("R2_1", "R2_5", "a parent is unknown", "R2_5"),
        ("R2_1", "R1", "two tasks have one number", "R1"),
        ("R2_1", "R2" + "_1" * 24, "a task's name is cut at 50 characters", "R2_1_1"),
        ("100,110", "100,90", "a task ends before it starts", "R2_1"),
        ("M1,4", "M1,", "a cell is blank", "M1"),
        ("M1,4", "M1,0", "instance_num is not a count", "M1"),
        ("Terminated,100,107", "Failed,100,107", "a task did not run to its end", "M1"),
    ],
)
def test_bad_alibaba_jobs_are_counted_by_cause(tmp_path, old, new, cause, task):
    workload = read_text(tmp_path, BATCH.replace(old, new))
    assert ([job.id for job in workload.jobs], workload.skipped) == (["j_2"], {cause: 1})
    assert task in workload.notes[-1]


@pytest.mark.parametrize(
    ("name", "tasks", "edges", "work_s"),
    [
        *((name, 41, 48, 539.307) for name in EPIGENOMICS),
        ("wfcommons/montage-chameleon-2mass-01d-001.json", 103, 231, 362.633),
        ("wfcommons/sarek-dirt02-001.json", 26, 50, 393.226),
        ("dax/Montage_25.xml", 25, 45, 227.75),
        ("dax/CyberShake_30.xml", 30, 52, 760.53),
    ],
)
def test_public_workflows(name, tasks, edges, work_s):
    facts = read(public_file(f"data/{name}")).facts()
    assert (facts["tasks"], facts["edges"], facts["work_s"]) == (
        tasks,
        edges,
        pytest.approx(work_s),
    )


def test_public_edges_carry_the_bytes_of_an_independent_conversion():
    def sizes(name):
        (job,) = read(public_file(name)).jobs
        return sorted(size for stage in job.stages for size in stage.after.values())

    assert sizes("data/wfcommons/montage-chameleon-2mass-01d-001.json") == sizes(
        "cases/montage-103.json"
    )
    assert len({tuple(sizes(f"data/{name}")) for name in EPIGENOMICS}) == 1


def test_public_faults():
    with pytest.raises(InputError, match="57 are negative"):
        read(public_file("data/dax/Epigenomics_997.xml"))
    facts = read(public_file("data/alibaba-2018/selected_DAGs.csv")).facts()
    assert (facts["jobs"], facts["skipped"]) == (1881, 2120 - 1881)
