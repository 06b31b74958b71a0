"""The memory and vcores of SLS's nodes and containers."""

import json

import pytest

from mrsched.inputs.readers.hadoop.sls import SlsReader
from tests.helpers import checked


def saved(folder, *containers, **job):
    """One node, and one job whose containers take 10 s."""
    tasks = [{"duration.ms": 10_000} | one for one in containers]
    path = folder / "sls.json"
    path.write_text('{"num.nodes": 1}' + json.dumps({"job.start.ms": 0, "job.tasks": tasks} | job))
    return path


@pytest.mark.parametrize(
    ("containers", "reading", "cluster", "end_s"),
    [
        ([{"count": 10, "container.memory-mb": 5120}], {}, {}, 50),
        ([{"count": 10, "container.memory-mb": 5120}], {"slots": 20}, {}, 50),
        ([{"count": 10, "container.memory-mb": 5120}], {"memory_mb": 25_600}, {}, 20),
        ([{"count": 10, "container.memory-mb": 5120}], {}, {"memory_mb": 51_200}, 10),
        ([{"count": 10, "container.vcores": 5}], {}, {}, 50),
        ([{"count": 10}], {}, {}, 10),
        ([{"count": 10}], {"memory_mb": 4096}, {}, 30),
        ([{"count": 30}], {"slots": 30}, {}, 10),
        ([{"count": 3}, {"container.memory-mb": 8192}], {}, {}, 20),  # 3 x 1,024 + 8,192 > 10,240
    ],
)
def test_containers_fit_in_a_node(tmp_path, containers, reading, cluster, end_s):
    workload = {"file": str(saved(tmp_path, *containers)), **reading}
    assert list(checked({"workload": workload, "cluster": cluster}).jobs["finish_s"]) == [end_s]


def test_a_job_without_a_user_is_the_default_users(tmp_path):
    workload = {"file": str(saved(tmp_path, {}, **{"job.count": 2}))}
    scenario = {"workload": workload, "policies": ["fair"], "queues": {"user_max_jobs": {"*": 1}}}
    assert list(checked(scenario).jobs["finish_s"]) == [10, 20]


def test_keys_that_are_not_modelled_are_named(tmp_path):
    usual = {"container.priority": 20, "container.execution.type": "GUARANTEED"}
    assert "ignored" not in str(SlsReader().read(saved(tmp_path, usual)).notes)
    path = saved(tmp_path, usual, {"container.request.delay": 500}, **{"am.memory-mb": 4096})
    assert "sls.json: ignored am.memory-mb, container.request.delay" in SlsReader().read(path).notes
