"""SWIM, Rumen and SLS."""

import json

import pytest

from mrsched import InputError
from mrsched.execution.replay import replay
from mrsched.inputs import compression
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.hadoop.swim import SwimReader
from mrsched.inputs.readers.json_stream import json_objects
from tests.helpers import checked, public_file

BLOCK = 64 * 2**20
SWIM = f"job0\t5\t5\t{2 * BLOCK + 10**7}\t1500000000\t500000000\njob1\t65\t60\t0\t0\t0\n"


def saved(folder, text, name="trace"):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


def read(path, **settings):
    return reader_for(path)(**settings).read(path)


def concatenated(*documents):
    return "".join(json.dumps(one, indent=1) for one in documents)


@pytest.mark.parametrize(
    "text",
    [
        SWIM,
        "\ufeff" + SWIM.replace("\n", "\r\n\r\n"),
        "A day\njob;submit;gap;input;shuffle;output\n" + SWIM.replace("\t", ";"),
        "".join(reversed(SWIM.splitlines(keepends=True))),
    ],
    ids=range(4),
)
def test_swim_jobs_become_tasks(tmp_path, text):
    first, second = read(saved(tmp_path, text)).jobs
    maps, reduces = first.stages
    assert maps.task_bytes() == [BLOCK, BLOCK, 10**7]
    assert maps.task_work_s() == pytest.approx([7.7108864, 7.7108864, 2])
    assert (reduces.task_work_s(), reduces.after) == ([101, 101], {"map": 1.5e9})
    assert (second.submit_s, [one.task_work_s() for one in second.stages]) == (60, [[1]])


def test_part_of_a_swim_day_can_be_taken(tmp_path):
    path = saved(tmp_path, SWIM)
    for settings, name in (({"first_jobs": 1}, "job0"), ({"until_s": 65}, "job0")):
        assert [one.id for one in read(path, **settings).jobs] == [name]
    assert [(one.id, one.submit_s) for one in read(path, from_s=6).jobs] == [("job1", 0)]
    with pytest.raises(InputError, match="no job is submitted from 99"):
        read(path, from_s=99)


def test_jobs_with_one_input_path_find_it_on_the_same_node(tmp_path):
    lines = "".join(f"job{at}\t{at * 99}\t99\t1000\t0\t0\tinputPath1\t\t\n" for at in range(6))
    scenario = {"policies": ["delay"], "workload": {"file": str(saved(tmp_path, lines))}}
    assert checked(scenario | {"storage": {"replicas": 1}}).attempts["node"].nunique() == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("job2\t1\t1\tmany\t0\t0", "line 3: input bytes should be a number"),
        ("job2\t1\t1\t5\n", "line 3: shuffle bytes should be a number"),
        ("job2\t1\t1\t-5\t0\t0", "line 3: input bytes should be at least 0"),
        ("job1\t1\t1\t5\t0\t0", "line 3: an earlier job is also named 'job1'"),
        ("Total\t1\t1\t5\t0\t0", "line 3: this is a row of totals"),
    ],
)
def test_a_bad_swim_line_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, SWIM + line))


def test_a_table_of_other_jobs_is_not_taken_for_swim(tmp_path):
    text = "job_id,submit_time,num_gpu,duration,iterations,interval\njob0,0,1,9,9,1\njob1,5,2,9,9,1"
    assert not SwimReader.recognises(tmp_path, text)


def test_objects_are_read_across_chunks(monkeypatch, tmp_path):
    monkeypatch.setattr(compression, "_CHUNK", 4)
    monkeypatch.setattr("mrsched.inputs.readers.json_stream._BUFFER_CHARACTERS", 1)
    documents = [{"a": [1.5e3, True, None, 'x\u00e9"\n']}, {"b": {"c": -12}}]
    path = saved(tmp_path, concatenated(*documents))
    assert [(source.at(), one) for source, one in json_objects(path)] == [
        (f"{path}, line 1", documents[0]),
        (f"{path}, line 8", documents[1]),
    ]


def attempt(result, start_s, end_s, host="a", **more):
    times = {"startTime": 1000 * start_s, "finishTime": 1000 * end_s}
    return {"result": result, "hostName": f"/r\\.1/{host}\\.org", **times, **more}


def rumen_trace():
    tries = [
        attempt("FAILED", 1, 3),
        attempt("SUCCESS", 3, 8, hdfsBytesRead=7),
        attempt("KILLED", 4, 8),
    ]
    located = {"attempts": tries, "preferredLocations": [{"layers": ["r\\.2", "b\\.org"]}]}
    shuffle = {"shuffleFinished": 9000, "reduceShuffleBytes": 50}
    late = {
        "jobID": "late", "submitTime": 4000, "finishTime": 24_000, "queue": "q", "user": "u",
        "mapTasks": [located, {"attempts": [], "inputBytes": -1}],
        "reduceTasks": [{"attempts": [attempt("SUCCESS", 2, 12, **shuffle)]}],
    }  # fmt: skip
    doomed = {
        "attempts": [attempt("FAILED", at, at + 1) for at in (1, 2, 3, 4)],
        "taskStatus": "FAILED",
    }
    early = {"jobID": "early", "submitTime": 1000, "outcome": "FAILED", "mapTasks": [doomed]}
    return concatenated(late, early, {"jobID": "empty", "submitTime": 1, "mapTasks": []})


def test_rumen_takes_times_from_attempts(tmp_path):
    workload = read(saved(tmp_path, rumen_trace()))
    assert [(one.id, one.submit_s) for one in workload.jobs] == [("early", 0), ("late", 3)]
    maps, reduces = workload.jobs[1].stages
    assert (maps.work_s, maps.failures, maps.input_bytes) == ([5, 5], {0: [2]}, [7, 0])
    assert maps.replicas == [["b.org"], []]
    assert (reduces.work_s, reduces.after) == ([3], {"map": 50})
    assert sum(workload.skipped.values()) == 2
    assert workload.cluster == {
        "devices": {"cpu": 2},
        "groups": [{"rack": "r.1", "names": ["a.org"]}, {"rack": "r.2", "names": ["b.org"]}],
    }


def test_a_topology_adds_its_hosts_and_a_failed_job_fails(tmp_path):
    rack = {"name": "r\\.3", "children": [{"name": "c\\.org", "children": None}]}
    topology = saved(tmp_path, json.dumps({"name": "<root>", "children": [rack]}), "topology")
    path = saved(tmp_path, rumen_trace())
    workload = read(path, topology=topology)
    assert workload.cluster["groups"][-1] == {"rack": "r.3", "names": ["c.org"]}
    assert "topology lacks 2 of the trace's hosts, which were added" in workload.notes
    changes = {"workload.topology": str(topology), "cluster.nodes": 9, "cluster.heartbeat_s": 0}
    table = replay(path, changes=changes).what_if.query("part == 'what-if'").set_index("queue")
    assert table["failed"].to_dict() == {"(all)": 1, "default": 1, "q": 0}
    assert table["mean_s"].to_dict() == pytest.approx({"(all)": 7, "default": 4, "q": 10})


def test_a_cut_rumen_trace_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line \d+: this object is cut short"):
        read(saved(tmp_path, rumen_trace()[:-20]))
    with pytest.raises(InputError, match="line 96: JSON allows no comma after"):
        read(saved(tmp_path, rumen_trace()[:-2] + ",}"))


def test_sls_containers_become_stages(tmp_path):
    tasks = [
        {"container.type": "reduce", "container.start.ms": 5000, "container.end.ms": 7000},
        {"container.host": "/r/h", "container.duration.ms": 4000, "count": 3},
        {"container.duration.ms": 1000, "container.vcores": 2, "container.memory-mb": 1024},
    ]
    jobs = {"job.start.ms": 500, "job.count": 2, "job.queue.name": "q", "job.tasks": tasks}
    path = saved(tmp_path, concatenated({"num.nodes": 3, "num.racks": 1}, jobs))
    workload = read(path)
    maps, wide, reduces = workload.jobs[1].stages
    assert (maps.work_s, maps.replicas) == ([4, 4, 4], [["h"]] * 3)
    assert (wide.width, wide.memory_mb, list(reduces.after)) == (2, 512, ["map", "map2"])
    assert sum(len(group["names"]) for group in workload.cluster["groups"]) == 3
    assert list(checked({"workload": {"file": str(path)}}).jobs["finish_s"]) == [6, 6]
    tasks[0]["container.end.ms"] = 1
    with pytest.raises(InputError, match=r"job.tasks\[0\]: it ends before it starts"):
        read(saved(tmp_path, concatenated(jobs)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "swim/FB-2009_samples_24_times_1hr_0.tsv",
            {"jobs": 5894, "input_bytes": 26_886_497_357_605, "maps": 406_005},
        ),
        ("swim/FB-2010_samples_24_times_1hr_0.tsv", {"jobs": 24_442, "maps": 16_150_741}),
        ("rumen/19-jobs.trace.json.gz", {"jobs": 19, "maps": 8573, "reduces": 3256}),
        ("rumen/19-jobs.topology.json.gz", {"nodes": 1545, "racks": 41}),
        ("rumen/zombie-input-trace.json", {"logged_jobs": 4, "maps": 154, "reduces": 49}),
        ("rumen/2jobs2min-rumen-jh.json", {"maps": 192}),
        ("sls/inputsls.json", {"jobs": 2, "tasks": 5, "work_s": pytest.approx(91.566)}),
        ("sls/nodes.json", {"nodes": 20, "racks": 5}),
    ],
)
def test_public_facts(name, expected):
    path = public_file(f"data/{name}")
    facts = reader_for(path)().facts(path)
    assert {key: facts[key] for key in expected} == expected


def test_fifo_has_the_locality_of_the_real_cluster():
    """The eight jobs whose located maps all succeeded ran 101 of 659 maps node-local."""
    files = {key: f"data/rumen/19-jobs.{name}.json.gz" for key, name in
             (("file", "trace"), ("topology", "topology"))}  # fmt: skip
    workload = {key: str(public_file(name)) for key, name in files.items()}
    cluster = {"heartbeat_s": 3, "starts_per_heartbeat": 1}
    maps = checked({"workload": workload, "cluster": cluster}).attempts
    maps = maps.query("stage == 'map' and outcome == 'done'")
    maps = maps[maps["job"].str[-4:].astype(int).isin([2, 3, 4, 5, 6, 9, 13, 20])]
    assert len(maps) == 659
    assert (maps["locality"] == "node").mean() == pytest.approx(101 / 659, abs=0.05)
