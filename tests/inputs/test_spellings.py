"""A file as people save or type it gives what the clean one gives."""

import bz2
import csv
import gzip
import io
import json
import re

import pytest
import zstandard

from mrsched.inputs import compression
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.json_stream import json_objects
from mrsched.inputs.readers.text import read_text
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.policies.jederl.model_file import SHIPPED, read_model
from tests.inputs.samples import SAMPLES, SCENARIO, STREAMS, TABLES

SAVES = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "empty lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "gzip of UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "bzip2": lambda text: bz2.compress(text.encode(), 1),
    "zstd": lambda text: zstandard.compress(text.encode()),
}


def joined(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def with_cells(rows, old, new):
    return [[re.sub(old, new, cell) for cell in row] for row in rows]


def with_commas(rows):
    return with_cells(rows, r"^(\d+)\.(\d+)$", r"\1,\2")


TITLES = [["Our data"], ["Time zone", "UTC"], ["Export date", "2024-01-05"]]
# Each takes the header, which SWIM lacks, and the rows.
TYPINGS = {
    "tabs": lambda top, rows: joined(top + rows, "\t"),
    "bars": lambda top, rows: joined(top + rows, "|"),
    "spaces": lambda top, rows: joined(top + rows, " "),
    "spaces after commas": lambda top, rows: joined(top + rows).replace(",", ", "),
    "quotes": lambda top, rows: joined(top + rows, quoting=csv.QUOTE_ALL),
    "semicolons": lambda top, rows: "sep=;\n" + joined(top + with_commas(rows), ";"),
    "quoted decimal commas": lambda top, rows: joined(top + with_commas(rows)),
    "header": lambda top, rows: joined([[f" {c.upper()} " for c in r] for r in top] + rows),
    "words": lambda top, rows: joined(with_cells(top, "_", " ") + rows),
    "title": lambda top, rows: joined([*TITLES, [], *top, *rows]),
    "empty rows": lambda top, rows: joined([*top, ["", ""], *rows, ["", "", ""]]),
    "two files joined": lambda top, rows: joined(top + rows[:1] + top + rows[1:]),
    "unsorted": lambda top, rows: joined(top + rows[-1:] + rows[:-1]),
    "day first": lambda top, rows: joined(top + with_cells(rows, r"2023-06-(..)", r"\1/06/2023")),
    "month first": lambda top, rows: joined(top + with_cells(rows, r"2023-06-(..)", r"6/\1/23")),
}
LAYOUTS = {
    "one a line": lambda objects: "\n".join(map(json.dumps, objects)),
    "no gaps": lambda objects: "".join(map(json.dumps, objects)),
    "sorted keys": lambda objects: " ".join(
        json.dumps(o, indent=2, sort_keys=True) for o in objects
    ),
    "array": lambda objects: json.dumps(objects, indent=1),
    "marks inside": lambda objects: "".join(f"\ufeff{json.dumps(one)}\n" for one in objects),
}


def content(folder, data):
    (path := folder / "file").write_bytes(data.encode() if isinstance(data, str) else data)
    kind = reader_for(path)
    found = kind().read(path)
    if hasattr(found, "jobs"):
        found = sorted(found.jobs, key=lambda job: job.id), found.skipped, found.cluster
    elif hasattr(found, "times_s"):
        found = found.times_s, found.g_per_kwh, found.skipped
    return kind.name, found


@pytest.mark.parametrize("name", SAMPLES)
def test_encodings_line_ends_and_packing(tmp_path, name):
    clean = content(tmp_path, SAMPLES[name])
    assert clean[0] == name
    for way, save in SAVES.items():
        assert content(tmp_path, save(SAMPLES[name])) == clean, way


@pytest.mark.parametrize("way", TYPINGS)
@pytest.mark.parametrize("name", TABLES)
def test_tables(tmp_path, name, way):
    rows = [re.split("[,\t]", line) for line in TABLES[name].splitlines()]
    at = 0 if name == "swim" else 1
    assert content(tmp_path, TYPINGS[way](rows[:at], rows[at:])) == content(tmp_path, TABLES[name])


@pytest.mark.parametrize("name", STREAMS)
def test_streams_of_objects(tmp_path, name):
    clean = content(tmp_path, STREAMS[name])
    objects = [one for _, one in json_objects(tmp_path / "file")]
    for way, lay_out in LAYOUTS.items():
        assert content(tmp_path, lay_out(objects)) == clean, way


@pytest.mark.parametrize("name", ["rumen", "sls"])
def test_unsorted_jobs(tmp_path, name):
    clean = content(tmp_path, STREAMS[name])
    objects = [one for _, one in json_objects(tmp_path / "file")]
    assert content(tmp_path, LAYOUTS["array"](objects[::-1])) == clean


@pytest.mark.parametrize("name", ["dax", "fair-scheduler", "capacity-scheduler"])
def test_decimal_commas_in_xml(tmp_path, name):
    typed = SAMPLES[name].replace(".5", ",5")
    assert content(tmp_path, typed) == content(tmp_path, SAMPLES[name])


@pytest.mark.parametrize("way", ["Windows-1252", "CRLF", "UTF-16"])
def test_a_character_may_come_late_or_lie_across_two_reads(tmp_path, monkeypatch, way):
    clean = content(tmp_path, TABLES["gpu-jobs"])
    for size in (4, 5, 7):
        monkeypatch.setattr(compression, "_CHUNK", size)
        assert content(tmp_path, SAVES[way](TABLES["gpu-jobs"])) == clean


@pytest.mark.parametrize(
    "encoding, name",
    [("cp1252", name) for name in ("é", "Müller", "Søren Ø", "€5", "\u201cx\u201d", "ÉÀ")]
    + [
        (encoding, name)
        for encoding in ("utf-8", "utf-16", "utf-16-le", "utf-16-be")
        for name in ("u", "é", "€5", "CO₂", "张伟", "山田、太郎", "Иван", "😀")
    ],
)
def test_one_name_among_many_digits_keeps_its_letters(tmp_path, encoding, name):
    for rows in (0, 5, 30_000):  # the last is longer than one read
        text = "BMW,n\n" + "4567,98765\n" * rows + f"1,{name}"
        (tmp_path / "file").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("date", ["13 Jun 2023", "13.06.2023"])
def test_spaces_in_dates_and_decimal_commas_are_not_separators(tmp_path, separator, date):
    rows = [[f"{date} 00:00:00", "200,5"], [f"{date} 01:00:00", "180,25"]]
    assert content(tmp_path, joined([["time", "g"], *rows], separator))[1][1] == [200.5, 180.25]


def test_an_unused_value_in_a_trace_is_not_checked(tmp_path):
    odd = '"unused": [NaN, -9223372036854775808, "\\udc00"], "jobID"'
    trace = STREAMS["rumen"]
    assert content(tmp_path, trace.replace('"jobID"', odd)) == content(tmp_path, trace)


def test_rumens_results_in_any_case(tmp_path):
    trace = STREAMS["rumen"]
    typed = trace.replace("SUCCESS", "Success ").replace("FAILED", "failed")
    assert content(tmp_path, typed) == content(tmp_path, trace)


def test_two_bare_columns_below_a_title(tmp_path):
    bare = "2023-06-13 00:00,200\n2023-06-13 01:00,180\n"
    assert content(tmp_path, "Our grid\n\n" + bare) == content(tmp_path, "time,value\n" + bare)


def test_scenarios(tmp_path):
    def resolved(data):
        (tmp_path / "s.toml").write_bytes(data)
        return next(Scenario(tmp_path / "s.toml").trials()).resolved

    clean = resolved(SCENARIO.encode())
    for way, save in SAVES.items():
        assert resolved(save(SCENARIO)) == clean, way
    for date in ("1 June 2023 00:00 UTC", "01.06.2023 00:00Z"):
        assert resolved(SCENARIO.replace("2023-06-01T00:00:00Z", date).encode()) == clean


def test_a_packed_model(tmp_path):
    path = SHIPPED / "derl.safetensors"
    (tmp_path / "m.gz").write_bytes(gzip.compress(path.read_bytes()))
    packed, plain = (read_model(one, "derl").weights for one in (tmp_path / "m.gz", path))
    assert all((packed[name] == plain[name]).all() for name in plain)
