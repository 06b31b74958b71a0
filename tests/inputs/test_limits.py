"""What is past a limit is refused, and what is large but real is not."""

import json
import re

import pytest

import mrsched
from mrsched import InputError
from mrsched.inputs import compression
from mrsched.inputs.readers import json_stream
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.scenario.scenario import Scenario
from tests.helpers import job, stage
from tests.inputs.oversized import CASES, written


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit(tmp_path, name):
    path = written(tmp_path, name)
    with pytest.raises(InputError, match=re.escape(CASES[name][1])):
        mrsched.run(path) if path.suffix == ".toml" else reader_for(path)().facts(path)


def test_a_day_of_facebooks_size_is_within_the_limits():
    jobs = [job(f"j{n}", stage("map", 7, tasks=10**6)) for n in range(17)]
    scenario = Scenario({"workload": {"jobs": jobs}, "cluster": {"nodes": 3000}})
    assert len(next(scenario.trials()).setup.cluster.nodes) == 3000


def test_a_large_file_passes_unless_it_is_packed_too_tightly(tmp_path, monkeypatch):
    path = written(tmp_path, "size.toml")  # 11 MB in 11 kB
    monkeypatch.setattr(compression, "MAX_DECOMPRESSED_BYTES", 10**6)
    with pytest.raises(InputError, match="unpacks to more"):
        compression.check_size(path)
    monkeypatch.setattr(compression, "MAX_COMPRESSION_RATIO", 10**4)
    assert sum(map(len, compression.chunks(path))) == 11 * 10**6


def test_large_objects_count_one_by_one(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "_CHUNK", 16)
    monkeypatch.setattr(json_stream, "_BUFFER_CHARACTERS", 50)
    monkeypatch.setattr(json_stream, "MAX_DOCUMENT_BYTES", 1500)
    objects = [{"first": list(range(size))} for size in range(80, 120)]
    (tmp_path / "file").write_text("".join(map(json.dumps, objects)))
    assert [one for _, one in json_stream.json_objects(tmp_path / "file")] == objects


def test_an_external_entity_is_not_read(tmp_path):
    (tmp_path / "other").write_text("5")
    entity = f'<!DOCTYPE allocations [<!ENTITY w SYSTEM "{(tmp_path / "other").as_uri()}">]>'
    queue = '<allocations><queue name="a"><weight>&w;</weight></queue></allocations>'
    (path := tmp_path / "file").write_text(entity + queue)
    with pytest.raises(InputError, match="entities are not expanded"):
        reader_for(path)().facts(path)
