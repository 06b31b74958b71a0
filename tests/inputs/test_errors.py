"""An error gets a message with its file and line, or a counted skip. Odd but sound files run."""

import bz2
import gzip
import json
import os
import random
import re

import pytest
import zstandard

import mrsched
from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.jederl.model_file import SHIPPED, read_model
from tests.helpers import checked, job, stage
from tests.inputs.mutations import mutated
from tests.inputs.readers import logs
from tests.inputs.samples import DOCUMENTS, SAMPLES, SCENARIO, TABLES, exercise

TEXTS = SAMPLES | {"scenario": SCENARIO}
# In each sample, a size or a time that must be finite and not negative: its prefix and itself.
AMOUNTS = {
    "swim": ("\t", "4200"),
    "gpu-jobs": (",", "3000"),
    "gpu-profiles": (",", "10.5"),
    "carbon": (",", "180"),
    "native": ('"map": ', "5000"),
    "dax": ('size="', "70"),
    "fair-scheduler": (">", "2.5"),
    "capacity-scheduler": (">", "80"),
    "rumen": ('"reduceShuffleBytes": ', "50"),
    "sls": ('"job.start.ms": ', "900"),
    "spark-events": ('"Bytes Read":', "1000000000"),
    "scenario": ("speed = ", "1.5"),
}


def saved(folder, data):
    (folder / "file").write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / "file"


def facts(path, name=None):
    return reader_for(path, name)().facts(path)


def line_of(text, part):
    return 1 + text.count("\n", 0, text.index(part))


@pytest.mark.parametrize("value", ["NaN", "Infinity", "-7", "1e300"])
@pytest.mark.parametrize("name", AMOUNTS)
def test_a_bad_amount_is_placed_or_counted(tmp_path, name, value):
    before, old = AMOUNTS[name]
    value = value[:3].lower() if name == "scenario" and value.isalpha() else value
    path = saved(tmp_path, TEXTS[name].replace(before + old, before + value))
    if (name, value) in (("gpu-jobs", "NaN"), ("carbon", "NaN")):  # a table's way to say "none"
        assert facts(path)["skipped"] == 1
        return
    with pytest.raises(InputError, match=f"^{path}, line {line_of(TEXTS[name], before + old)}: "):
        exercise(name, path)


@pytest.mark.parametrize(
    "name, old, new, message",
    [
        ("native", '"weight": 2', '"weight": 0', "jobs[0].weight: it should be greater than 0"),
        ("native", '"user": "u"', '"queue": "u"', "the key 'queue' stands twice"),
        ("native", '"memory_mb"', '"memory"', "unknown key 'memory'"),
        ("native", '"submit_s": 7', '"submit_s": 7,5', "a decimal point, and no commas"),
        ("native", '"weight"', '"\\ud800"', "unknown key"),
        ("native", '"café"', '"\\ud800"', "jobs[0].id: it should be a valid string"),
        ("rumen", '"café"', '"\\ud800"', "jobID: it should be a valid string"),
        ("swim", "job1", "job0", "an earlier job is also named 'job0'"),
        ("gpu-jobs", "b,2023", "a,2023", "'a' is already on line 2"),
        ("gpu-jobs", "vgg16", '"vgg16', "a quote is left open"),
        ("gpu-jobs", "3000", "3,000", "it has 7 cells for 6 columns"),
        ("gpu-jobs", "c,2023", "Total,2023", "a row of totals"),
        ("gpu-jobs", "4,bert,u\n", "4", "the file is cut short"),
        ("gpu-jobs", "job_id", "z,2023-06-01,5,1,m,u\njob_id", "stands above the header"),
        ("dax", '<job id="b"', '<job id="a"/><job id="b"', "task 'a' has no runtime"),
        ("dax", '<job id="b"', '<job id="a" runtime="1"/><job id="b"', "two stages are named"),
        ("dax", 'runtime="3"', 'runtime="3,125"', "could be 3125 or 3.125"),
        ("wfcommons", '"runtimeInSeconds": 3', '"runtimeInSeconds": NaN', "a finite number"),
        ("fair-scheduler", 'name="café"', 'name="q"', "two pools side by side"),
        ("capacity-scheduler", "default,q", "q,q", "each name should stand once"),
        ("rumen", '{\n "jobID": "b"', '{\n "jobID": "café"', "an earlier job is also named"),
        ("sls", '{\n "job.id": "b"', '{\n "job.id": "café.1"', "an earlier job is also named"),
        ("scenario", "replicas = 2", "Replicas = 2", "did you mean 'replicas'?"),
        ("scenario", "joins_s = 4", "joins_s = -4", "cluster.groups[1].joins_s: it should be"),
        ("scenario", "10.5", "10,5", "numbers have a decimal point"),
        ("scenario", '"shared"', "\u201cshared\u201d", "use straight quotes"),
        ("scenario", '"poisson"', '"C:\\data"', "write a path with /"),
        ("scenario", '"2023-06-01T00:00:00Z"', '"1/6/2023"', "set day_first"),
        ("scenario", 'node = "n0"', 'node = "n9"', "unknown node 'n9'"),
    ],
)
def test_an_error_names_its_line(tmp_path, name, old, new, message):
    path, line = saved(tmp_path, TEXTS[name].replace(old, new)), line_of(TEXTS[name], old)
    with pytest.raises(InputError, match=f"^{path}, line {line}[:,].*{re.escape(message)}"):
        exercise(name, path)


def test_a_value_from_the_command_line_is_not_blamed_on_the_file(tmp_path):
    with pytest.raises(InputError, match=r"file: storage.replicas: it should be"):
        Scenario(saved(tmp_path, SCENARIO), {"storage.replicas": 0})


def test_a_cycle_is_placed_at_one_of_its_stages(tmp_path):
    stages = [stage("a", 1), stage("b", 1, after={"c": 0}), stage("c", 1, after={"b": 0})]
    lines = ",\n".join(map(json.dumps, stages))
    text = f'{{"format": "mrsched-workload/1", "jobs": [{{"id": "j", "stages": [\n{lines}]}}]}}'
    with pytest.raises(InputError, match=r"line 3: jobs\[0\].stages\[1\]: there is a cycle"):
        facts(saved(tmp_path, text))


@pytest.mark.parametrize("name", ["fair-scheduler", "capacity-scheduler"])
def test_a_queue_of_weight_zero_is_noted_and_still_runs(tmp_path, name):
    text = SAMPLES[name].replace(">2.5", ">0").replace("77.5", "0").replace("22.5", "100")
    path = saved(tmp_path, text)
    assert re.match(r"line \d: a queue of weight 0", facts(path)["notes"][0])
    table = {"workload": {"jobs": [job("j", stage("s", 5), queue="q")]}}
    found = checked(table | {"queues": {"file": str(path)}, "policies": ["fair", "capacity"]})
    assert list(found.jobs["finish_s"]) == [5, 5]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, zstandard.compress, logs.lz4_blocks])
@pytest.mark.parametrize("name", [name for name in TEXTS if name != "spark-events"])
def test_packed_data_that_is_cut_short_is_refused(tmp_path, name, pack):
    data = pack(TEXTS[name].encode())
    for size in (len(data) // 2, len(data) - 1):
        with pytest.raises(InputError, match=r"file, line \d+: .*cut short"):
            exercise(name, saved(tmp_path, data[:size]))


@pytest.mark.parametrize("name", [*DOCUMENTS, "rumen", "sls", "rumen-topology", "sls-nodes"])
def test_a_document_that_is_cut_short_is_refused(tmp_path, name):
    for size in (-3, -12, -25):
        with pytest.raises(InputError, match=r"file, line \d+.*cut short"):
            facts(saved(tmp_path, SAMPLES[name][:size]), name)


def test_a_model_that_is_cut_short_is_refused(tmp_path):
    data = (SHIPPED / "derl.safetensors").read_bytes()
    for cut in (data[:-1], gzip.compress(data)[:-20]):
        with pytest.raises(InputError, match=r"not a readable safetensors|cut short"):
            read_model(saved(tmp_path, cut), "derl")


@pytest.mark.parametrize(
    "data, message",
    [
        (b"PK\3\4...", "a zip archive or a workbook"),
        (gzip.compress(bytes(257) + b"ustar", mtime=0), "a tar archive"),
        ("submit_s,duration,gpus,user\n0,1,1,é\n".encode() + b"0,1,1,\xe9\n", "line 3: .*UTF-8"),
        (b"// a comment\n" + SAMPLES["sls"].encode(), "a code fence or a comment"),
    ],
)
def test_a_file_of_another_kind_is_named(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        facts(saved(tmp_path, data))


@pytest.mark.parametrize("name", ["gpu-jobs", "alibaba-batch", "gpu-profiles", "carbon"])
def test_a_header_without_rows_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="line 1: there is no row below the header"):
        facts(saved(tmp_path, TABLES[name].splitlines()[0]))


@pytest.mark.parametrize(
    "text",
    ["submit,duration,gpus\ns,-,-\n0,5,1\n", "time,GB,SE\n-,kgCO2/kWh,-\n2024-01-01,0.2,0.1\n"],
)
def test_a_row_of_units_is_not_skipped(tmp_path, text):
    with pytest.raises(InputError, match="line 2: this row holds no number; if it gives units"):
        facts(saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        '{"jobID": "j", "submitTime": 1700000000, "mapTasks": [{}]}',
        re.sub(r"(17\d{8})\d{3}", r"\1", SAMPLES["spark-events"]),
    ],
    ids=["rumen", "spark"],
)
def test_a_log_in_seconds_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="looks like seconds since 1970"):
        facts(saved(tmp_path, text))


def test_a_series_ends_where_the_calendar_does(tmp_path):
    path = saved(tmp_path, "time,value\n2023-01-01,1\n9023-01-01,2\n")
    assert facts(path)["until"] == "9999-12-31T00:00:00Z"


def test_a_pipe_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a pipe or a device"):
        facts(tmp_path / "pipe")


def _sls_row(n, draws):
    tasks = [{"container.duration.ms": 5}] * draws.randrange(3)
    return json.dumps({"job.id": f"j{n}", "job.start.ms": draws.randrange(9), "job.tasks": tasks})


def _rumen_row(n, draws):
    maps = [{}] * draws.randrange(3)
    return json.dumps({"jobID": f"j{n}", "submitTime": draws.randrange(-1, 9), "mapTasks": maps})


# Each writes row n, which is now and then one to skip.
ROWS = {
    "swim": lambda n, draws: f"job{n}\t{draws.randrange(9)}\t0\t{draws.randrange(2)}\t0\t0",
    "gpu-jobs": lambda n, draws: (
        f"j{n},{draws.randrange(9)},{draws.choice([0, 5, 5, '', 'NaN'])},{draws.randrange(4)}"
    ),
    "alibaba-batch": lambda n, draws: (
        f"{draws.choice(['M1', 'M1', 'R2_1'])},{draws.choice([1, 2, 2, ''])},j_{n},1,"
        f"{draws.choice(['Terminated', 'Terminated', 'Failed'])},5,{draws.randrange(4, 9)}"
    ),
    "carbon": lambda n, draws: f"{draws.randrange(40)},GB,{draws.choice([7, 7, '', 'n/a'])}",
    "sls": _sls_row,
    "rumen": _rumen_row,
}


@pytest.mark.parametrize("name", ROWS)
def test_rows_read_and_rows_skipped_are_the_rows_in_the_file(tmp_path, name):
    for seed in range(5):
        draws = random.Random(seed)
        header = TABLES[name].splitlines()[:1] if name in TABLES and name != "swim" else []
        rows = [ROWS[name](n, draws) + "\n" * draws.randrange(2) for n in range(60)]
        found = facts(saved(tmp_path, "\n".join([*header, *rows, ""])), name)
        assert found["rows" if name == "carbon" else "jobs"] + found["skipped"] == 60
        assert found["skipped"] or name == "swim"


def _native(*jobs):
    return json.dumps({"format": "mrsched-workload/1", "jobs": jobs})


_INSTANT = [stage("a", 0, tasks=3), stage("b", 0, after={"a": 0})]
_NO_TIME = logs.stage(0, [logs.task(0, 0, 0), logs.task(1, 0, 0)])


@pytest.mark.parametrize(
    "text, jobs",
    [
        (_native(), 0),
        (_native(job("j", *_INSTANT)), 1),
        (_native(*(job(name, *_INSTANT) for name in "abc")), 3),
        ("submit_s,duration,gpus\n5,0,1\n5,0,2\n", 2),
        ("M1,2,j_1,1,Terminated,5,5\n", 1),
        ("job0\t7\t7\t0\t0\t0\n", 1),
        ("<adag/>", 0),
        ('<adag><job id="a" runtime="0"/></adag>', 1),
        ('{"schemaVersion": "1.4", "workflow": {"tasks": []}}', 0),
        ('{"jobID": "j", "submitTime": 1, "mapTasks": []}', 0),
        ('{"jobID": "j", "submitTime": 1, "mapTasks": [{}]}', 1),
        ('{"num.nodes": 3}', 0),
        ('{"job.start.ms": 0, "job.count": 2, "job.tasks": [{"container.duration.ms": 0}]}', 2),
        (logs.as_bytes(logs.opening()), 0),
        (logs.as_bytes([*logs.job_start(0, 0, [0]), *_NO_TIME]), 1),
    ],
    ids=range(15),
)
def test_no_jobs_one_job_and_tasks_of_no_length(tmp_path, text, jobs):
    path = saved(tmp_path, text)
    assert facts(path)["jobs"] == jobs
    (row,) = checked({"workload": {"file": str(path)}}).summary.itertuples()
    assert (row.jobs, row.unfinished) == (jobs, 0)


@pytest.mark.parametrize("jobs", [[], [job("j", *_INSTANT)]])
def test_such_a_run_is_saved_and_loaded(tmp_path, jobs):
    scenario = {"workload": {"jobs": jobs}, "policies": ["fifo", "mdps"], "seeds": 2}
    mrsched.run(scenario | {"carbon": {"g_per_kwh": 100}}, tmp_path / "out")
    found = mrsched.load(tmp_path / "out")
    assert (list(found.jobs["finish_s"]), len(found.summary)) == ([0] * 4 * len(jobs), 4)


@pytest.mark.parametrize("name", TEXTS)
def test_a_damaged_file_runs_or_is_refused(tmp_path, name):
    draws, refused = random.Random(name), 0
    for _ in range(80):
        try:
            exercise(name, saved(tmp_path, mutated(TEXTS[name].encode(), draws)))
        except InputError:
            refused += 1
    assert 0 < refused < 80


@pytest.mark.parametrize("sweep", [{"spark.pacing": [True]}, {"spark": {"pacing": [True]}}])
def test_a_table_that_cannot_be_swept_is_refused_in_either_spelling(sweep):
    with pytest.raises(InputError, match=r"'spark\.pacing' cannot be swept"):
        Scenario({"workload": {"generator": "poisson"}, "sweep": sweep})
