"""Running trained models."""

import subprocess
import sys

import numpy as np
import pytest

from mrsched import InputError
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.learn.episode import Episode
from mrsched.policies.jederl import network
from mrsched.policies.jederl.model_file import FORMAT, SHIPPED, read_model, write_arrays
from tests.helpers import ROOT, checked, job, scenario_of, stage


def generated(*policies, seeds=1, **settings):
    return {"policies": policies, "seeds": seeds, "workload": {"generator": "dag", **settings}}


def test_the_shipped_model_beats_the_rules_on_unseen_workloads():
    summary = checked(generated("jederl", "derl", "fifo", "heft", seeds=4)).summary
    means_s = summary.groupby("policy")["mean_response_s"].mean()
    assert means_s.idxmin() == "jederl"
    assert means_s["derl"] < means_s["fifo"]


def test_no_scale_of_time_is_built_in():
    seconds, hours = (
        checked(generated("jederl", jobs=6, servers=3, mean_work_s=work_s)).jobs["finish_s"]
        for work_s in (1, 3600)
    )
    assert list(hours / 3600) == pytest.approx(list(seconds))


def test_running_needs_neither_pytorch_nor_gymnasium():
    code = (
        "import sys; sys.modules['torch'] = sys.modules['gymnasium'] = None; import mrsched;"
        f"print(mrsched.run({generated('jederl', jobs=2)}).summary['unfinished'].sum())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "0\n"


def test_a_subtasks_embedding_depends_on_its_whole_line_and_on_nothing_else():
    chain = [stage("t0", 1), *(stage(f"t{n}", 1, after={f"t{n - 1}": 0}) for n in range(1, 5))]
    setup = Scenario(scenario_of(job("j", *chain, stage("apart", 1)))).trial({}, 0).setup
    graphs = Episode(setup).observation.snapshot.graphs
    weights = network.random_weights(True, np.random.default_rng(0))

    def embed(rows):
        return network.embed_subtasks(weights, rows, graphs.parents, graphs.children, graphs.depth)

    for end in (0, 4):
        changed = graphs.features.copy()
        changed[end] += 1
        assert (embed(changed) != embed(graphs.features)).any(1).tolist() == [True] * 5 + [False]


def test_an_observation_holds_the_finish_times_of_arithmetic():
    work = job("j", stage("a", {"cpu": 4}), stage("b", 6, after={"a": 5e6}))
    groups = [{"devices": {"cpu": 1}, "speed": 2}, {"devices": {"gpu": 1}, "speed": 3}]
    on = {"groups": groups, "network": "overlapped", "bandwidth_mb_s": 1}
    episode = Episode(Scenario(scenario_of(work, cluster=on)).trial({}, 0).setup)
    assert episode.observation.allowed.tolist() == [[True, False]]
    assert episode.step(0, 0) == -2
    now = episode.observation
    assert list(now.finish[0] * now.unit_s) == pytest.approx([6 / 2, 5 + 6 / 3])
    assert (episode.step(0, 1), episode.observation) == (-7, None)


@pytest.mark.parametrize(
    ("arrays", "metadata", "message"),
    [
        ({}, {"format": "mrsched-model/2"}, "reads 'mrsched-model/1', not 'mrsched-model/2'"),
        ({}, {"policy": "derl"}, "are for derl, not jederl"),
        ({"job": np.zeros(3)}, {}, "no array 'job' of shape"),
        ({"job_bias": np.full(network.WIDTH, np.nan)}, {}, "'job_bias' holds a value that is not"),
    ],
)
def test_faulty_weights_are_refused(tmp_path, arrays, metadata, message):
    weights = read_model(SHIPPED / "jederl.safetensors", "jederl")
    about = {"format": FORMAT, "policy": "jederl"}
    write_arrays(tmp_path / "m", weights | arrays, about | metadata)
    with pytest.raises(InputError, match=message):
        checked(generated(f"jederl:model={tmp_path / 'm'}"))


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "m").write_text("weights")
    with pytest.raises(InputError, match="not a readable safetensors file"):
        read_model(tmp_path / "m", "jederl")
