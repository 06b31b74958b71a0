"""Real jobs over folders, compressed files and URIs, without Spark."""

import bz2
import gzip
import lzma
import zipfile

import pytest

from mrsched import InputError
from mrsched.backends.spark.programs import Programs
from mrsched.cli.app import main
from mrsched.inputs.scenario.scenario import Scenario

TEXT = b"".join(b"line %d\n" % number for number in range(2000)) + b"line 7 with no end"
FOUND = b"".join(line + b"\n" for line in TEXT.split(b"\n") if b"line 7" in line)


def workload_of(*files):
    table = {"generator": "files", "files": files, "arguments": [{"text": "line 7"}]}
    return next(Scenario({"workload": table | {"block_mib": 0.001}}).trials()).setup.workload


def searched(scratch, *files):
    (job,) = workload_of(*files).jobs
    blocks = job.program.blocks(scratch)
    programs = Programs([job], {job.id: blocks}, scratch)
    for task in range(len(blocks)):
        programs.step(job, "map", (), task, f"map{task}")()
    return b"".join((scratch / f"map{task}").read_bytes() for task in range(len(blocks)))


@pytest.mark.parametrize("codec", [gzip, bz2, lzma])
def test_a_compressed_file_is_searched_inside_whatever_its_name(tmp_path, codec):
    # In two members, as `cat a.gz b.gz` gives.
    (file := tmp_path / "log.1").write_bytes(
        codec.compress(TEXT[:999]) + codec.compress(TEXT[999:])
    )
    assert searched(tmp_path, file) == FOUND
    file.write_bytes(codec.compress(b""))
    assert searched(tmp_path, file) == b""
    file.write_bytes(codec.compress(TEXT)[:-20])
    with pytest.raises(OSError, match=r"log\.1 cannot be unpacked"):
        searched(tmp_path, file)


def test_text_that_only_looks_compressed_is_searched_as_it_is(tmp_path):
    (file := tmp_path / "plain.gz").write_bytes(b"BZh9 line 7\n")
    assert searched(tmp_path, file) == b"BZh9 line 7\n"


def test_a_folder_stands_for_the_files_below_it_by_name(tmp_path):
    (tmp_path / "logs/b").mkdir(parents=True)
    (tmp_path / "logs/c").write_bytes(b"line 7 c\n")
    (tmp_path / "logs/b/deep.bz2").write_bytes(bz2.compress(b"line 7 b\n"))
    (tmp_path / "logs/a").write_bytes(TEXT)
    (tmp_path / "logs/again").symlink_to(tmp_path / "logs")
    assert searched(tmp_path, tmp_path / "logs") == FOUND + b"line 7 b\nline 7 c\n"
    assert "again: a link to a folder is not followed" in workload_of(tmp_path / "logs").notes[0]


def test_what_cannot_be_searched_is_refused(tmp_path):
    with pytest.raises(InputError, match="there is no file in this folder"):
        workload_of(tmp_path)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("log", TEXT)
    with pytest.raises(InputError, match=r"a\.zip: a job cannot read inside zip files"):
        workload_of(tmp_path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("search hdfs://namenode/logs --for x", "hdfs://namenode/logs: this is a URI (hdfs:)"),
        ("search s3a://bucket/a.gz --for x", "this is a URI (s3a:)"),
        ("search . --for x", "would find its own results"),
        ("inspect https://example.org/a.csv", "this is a URI (https:)"),
        ("replay hdfs:///spark-logs/app-1", "this is a URI (hdfs:)"),
        ("run s.toml", "gs://bucket/jobs.csv: this is a URI (gs:)"),
    ],
)
def test_a_uri_is_refused_as_one(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text('workload.file = "gs://bucket/jobs.csv"')
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert message in capsys.readouterr().err
