"""A table in Parquet gives what it gives as CSV."""

import gzip
import io
from datetime import timedelta

import pandas as pd
import pytest

from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for
from tests.inputs.samples import TABLES


def facts(path):
    return reader_for(path)().facts(path)


@pytest.mark.parametrize("name", ["gpu-jobs", "carbon", "gpu-profiles", "alibaba-batch"])
def test_each_kind_of_table(tmp_path, name):
    (text := tmp_path / "text" / "table").parent.mkdir()
    text.write_text(TABLES[name], encoding="utf-8")
    table = pd.read_csv(io.StringIO(TABLES[name]))
    for column in {"submit_time", "time"} & set(table):
        table[column] = pd.to_datetime(table[column], utc=True).dt.tz_convert("Asia/Tokyo")
    table.to_parquet(tmp_path / "table")
    assert facts(tmp_path / "table") == facts(text)


def test_typed_columns_keep_their_meaning(tmp_path):
    columns = {
        "submit_time": pd.to_datetime([0, 1500, 2000], unit="ms", origin="2024-01-31"),
        "duration": [timedelta(hours=2), timedelta(milliseconds=1234), None],
        "gpus": [1, 2, 4],
        "user": pd.Categorical(["a;b", 'say "c"', "d"]),
        "hosts": [["n0"], ["n1", "n2"], []],
    }
    pd.DataFrame(columns).to_parquet(path := tmp_path / "jobs")
    workload = reader_for(path)().read(path)
    jobs = [(job.submit_s, job.stages[0].work_s, job.user) for job in workload.jobs]
    assert jobs == [(0, 7200, "a;b"), (1.5, 1.234, 'say "c"')]
    assert sum(workload.skipped.values()) == 1


@pytest.mark.parametrize(
    ("spoil", "message"), [(lambda data: data[:-9], "cut short"), (gzip.compress, "unpack it")]
)
def test_a_file_that_cannot_be_opened(tmp_path, spoil, message):
    (tmp_path / "t").write_bytes(spoil(pd.DataFrame({"gpus": [1]}).to_parquet()))
    with pytest.raises(InputError, match=message):
        facts(tmp_path / "t")
