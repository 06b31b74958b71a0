"""The real jobs' code, without Spark: against grep and against plain counting."""

import io
import re
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsched.backends.spark import worker
from mrsched.inputs.generators.mapreduce.card_records import write_records
from tests.helpers import ROOT, grep


def run_job(name, file, block_bytes, **arguments):
    path = ROOT / "jobs" / f"{name}.py"
    code, size = (str(path), path.read_bytes()), file.stat().st_size
    parts = []
    for start in range(0, size, block_bytes):
        parts.append(f"{file}.{start}")
        block = (str(file), start, min(size, start + block_bytes))
        worker.run_map(code, arguments, block, parts[-1])
    worker.run_reduce(code, arguments, parts, f"{file}.out")
    return file.with_name(f"{file.name}.out")


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    pieces=st.lists(st.sampled_from([b"a", b"b", b"ab", b"\n", b"\r\n", b"\xff", b"\0", b"x" * 9])),
    text=st.sampled_from(["ab", "a", "", "b\r", "aa\nbb", "\udcff", "xa"]),
    block_bytes=st.integers(1, 20),
    chunk_bytes=st.integers(1, 20),
)
def test_search_equals_grep(tmp_path_factory, pieces, text, block_bytes, chunk_bytes):
    file = tmp_path_factory.mktemp("search") / "input"
    file.write_bytes(b"".join(pieces))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "CHUNK_BYTES", chunk_bytes)
        found = run_job("text_search", file, block_bytes, text=text).read_bytes()
    assert found == grep(text, file)


def test_memory_does_not_grow_with_the_file_or_the_matches(tmp_path):
    def peak_bytes(size_mib):
        file = tmp_path / f"{size_mib}"
        file.write_bytes((b"match" * 200 + b"\n") * 1024 * size_mib)
        tracemalloc.start()
        out = run_job("text_search", file, 1 << 26, text="match")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert out.stat().st_size == file.stat().st_size
        return peak

    assert peak_bytes(48) < 1.2 * peak_bytes(4)


def test_word_count(tmp_path):
    write_records(file := tmp_path / "cards", 50_000, seed=1)
    expected = Counter(re.findall(rb"[^\s,]+", file.read_bytes()))
    lines = run_job("word_count", file, 7_000).read_bytes().splitlines()
    assert lines == [b"%s\t%d" % pair for pair in sorted(expected.items())]


def test_card_records_are_seeded_whole_lines_in_time_order(tmp_path):
    def records(size, seed):
        write_records(tmp_path / "cards", size, seed)
        return (tmp_path / "cards").read_bytes()

    text = records(5_000_000, 0)
    lines = io.BytesIO(text).readlines()
    assert 0 <= 5_000_000 - len(text) < len(lines[0])
    form = rb"2013-09-0\d \d\d:\d\d:\d\d,A\d{8},[\w-]+,till-\d\d,\d\d\.\d0,\d{3}\.\d0\n"
    assert all(re.fullmatch(form, line) for line in lines)
    assert [line[:19] for line in lines] == sorted(line[:19] for line in lines)
    assert text.startswith(records(1000, 0))
    assert not text.startswith(records(1000, 1))
    assert records(0, 0) == b""
