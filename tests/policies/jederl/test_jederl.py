"""Running trained models."""

import subprocess
import sys

import numpy as np
import pytest

from mrsched import InputError
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.learn.episode import Episode
from mrsched.policies.jederl import network
from mrsched.policies.jederl.lookahead import ALL_PAIR_FEATURES, ALL_TASK_FEATURES
from mrsched.policies.jederl.model_file import SHIPPED, Model, read_model, write_arrays, write_model
from mrsched.policies.jederl.network import Interface
from tests.helpers import ROOT, checked, job, scenario_of, stage


def generated(*policies, seeds=1, **settings):
    return {"policies": policies, "seeds": seeds, "workload": {"generator": "dag", **settings}}


def episode_of(scenario, version=2, reserves=False):
    return Episode(Scenario(scenario).trial({}, 0).setup, Interface(version, reserves))


def test_the_shipped_models_beat_the_rules_on_unseen_workloads():
    networks = ["derl", "jederl-ddpg", "derl-ddpg"]
    summary = checked(generated("jederl", *networks, "fifo", "peft", seeds=3)).summary
    means_s = summary.groupby("policy")["mean_response_s"].mean()
    assert means_s["jederl"] < 0.95 * means_s["peft"]
    assert (means_s[networks] < 0.92 * means_s["fifo"]).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"transfer_ratio": 2},
        {"other_kind_slowdown": 4},
        {"tasks": 30, "jobs": 1, "work_sigma": 1, "other_kind_slowdown": 1},
        {"jobs": 8, "tasks": 32, "instances": 40, "work_sigma": 1, "other_kind_slowdown": 1},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_jederl_keeps_up_with_peft_away_from_the_papers_workload(settings):
    summary = checked(generated("jederl", "peft", seeds=3, **settings)).summary
    means_s = summary.groupby("policy")["mean_response_s"].mean()
    assert means_s["jederl"] < 1.02 * means_s["peft"]


def test_the_ddpg_models_differ_only_in_the_embeddings_of_subtasks_and_jobs():
    whole, ablated = (
        read_model(SHIPPED / f"{name}-ddpg.safetensors", name) for name in ("jederl", "derl")
    )
    assert whole.interface == ablated.interface
    assert all(array.shape == whole.weights[name].shape for name, array in ablated.weights.items())
    extra = {name.split("_")[0] for name in whole.weights.keys() - ablated.weights.keys()}
    assert extra == {"stage", "from", "job", "system", "task"}


@pytest.mark.parametrize("name", ["jederl", "jederl-ddpg", "derl-ddpg"])
def test_the_experiment_reads_its_curves_from_copies_of_the_shipped_files(name):
    file = f"{name}.safetensors"
    assert (ROOT / "datasets/dag-models" / file).read_bytes() == (SHIPPED / file).read_bytes()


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
    graphs = episode_of(
        scenario_of(job("j", *chain, stage("apart", 1)))
    ).observation.snapshot.graphs
    weights = network.random_weights(network.shapes(True, Interface(2)), np.random.default_rng(0))

    def embed(rows):
        return network.embed_subtasks(weights, rows, graphs.parents, graphs.children, graphs.depth)

    for end in (0, 4):
        changed = graphs.stages.features.copy()
        changed[end] += 1
        assert (embed(changed) != embed(graphs.stages.features)).any(1).tolist() == [True] * 5 + [
            False
        ]


def test_an_observation_holds_the_finish_times_of_arithmetic():
    work = job("j", stage("a", {"cpu": 4}), stage("b", 6, after={"a": 5e6}))
    groups = [{"devices": {"cpu": 1}, "speed": 2}, {"devices": {"gpu": 1}, "speed": 3}]
    on = {"groups": groups, "network": "overlapped", "bandwidth_mb_s": 1}
    episode = episode_of(scenario_of(work, cluster=on))
    assert episode.observation.allowed.tolist() == [[True, False]]
    assert episode.step(0, 0) == -2
    now = episode.observation
    assert list(now.finish[0] * now.unit_s) == pytest.approx([6 / 2, 5 + 6 / 3])
    assert (episode.step(0, 1), episode.observation) == (-7, None)


def test_the_lookahead_features_are_those_of_arithmetic():
    # `a` ends 1 s sooner on n0, but its child needs n1's GPU, and their data takes 5 s to move.
    work = job("j", stage("a", {"cpu": 2}), stage("b", {"gpu": 4}, after={"a": 7.5e6}))
    groups = [{"devices": {"cpu": 1}, "speed": 2}, {"devices": {"cpu": 1, "gpu": 1}}]
    on = {"groups": groups, "network": "overlapped", "bandwidth_mb_s": 1}
    now = episode_of(scenario_of(work, cluster=on)).observation
    assert now.snapshot.graphs.stages.tail_s[0] == pytest.approx([5 + 4, 4])
    pairs = dict(zip(ALL_PAIR_FEATURES, now.pairs(np.zeros(2, int), np.arange(2)).T, strict=True))
    assert np.expm1(pairs["loss"]) * now.unit_s == pytest.approx([0, 1])
    assert np.expm1(pairs["detour"]) * now.unit_s == pytest.approx([(1 + 9) - (2 + 4), 0])
    task = dict(zip(ALL_TASK_FEATURES, now.tasks[0], strict=True))
    assert np.expm1([task["unlocks"], task["siblings"]]) == pytest.approx([1, 0])
    assert np.expm1(task["below"]) * now.unit_s == pytest.approx(4)


def test_an_overrun_counts_a_tasks_own_delay_and_the_one_that_it_causes():
    # At best a and then b run on the fast device, and the job ends at 1 + 20 s.
    work = job("j", stage("a", 3), stage("b", 60, after={"a": 0}), stage("c", 9))
    on = {"groups": [{"speed": 3}, {}], "devices": {"cpu": 1}}
    now = episode_of(scenario_of(work, cluster=on), reserves=True).observation
    overruns = now.pairs(*now.allowed.nonzero())[:, -1]
    # On the slow device, a ends 2 s late. On the fast one, c holds b up from 1 s to 3 s.
    assert np.expm1(overruns / 10) / 10 * 21 == pytest.approx([0, 2, 2, 0], abs=1e-6)


def test_an_overrun_counts_the_slower_device_that_a_longer_task_would_be_left_with():
    work = job("j", stage("long", 90), stage("middle", 60), stage("short", 30))
    on = {"groups": [{"speed": 3}, {"speed": 2}, {}], "devices": {"cpu": 1}}
    now = episode_of(scenario_of(work, cluster=on), reserves=True).observation
    overruns = now.pairs(np.full(3, 2), np.arange(3))[:, -1]
    # All can end at 30 s. The long tasks would wait 10 s and 15 s for the short one.
    assert np.expm1(overruns / 10) / 10 * 30 == pytest.approx([10, 15, 0], abs=1e-6)


@pytest.mark.parametrize(("version", "rank_s"), [(1, (6 + 6 + 600) / 3), (2, 6 + 4 * 3)])
def test_format_2_counts_a_stages_waves_on_the_kinds_that_suit_it(version, rank_s):
    work = job("j", stage("s", {"cpu": 6, "gpu": 600}, tasks=5))
    now = episode_of(
        scenario_of(work, cluster={"nodes": 1, "devices": {"cpu": 2, "gpu": 1}}), version
    ).observation
    assert now.path[0] * now.unit_s == pytest.approx(rank_s)


def fond_of_speed(folder, reserves):
    """Return a model that takes the smallest task, and the fastest device however busy."""
    weights = {
        name: np.zeros(shape)
        for name, shape in network.shapes(False, Interface(2, reserves)).items()
    }
    weights["task_head"][ALL_TASK_FEATURES.index("size")] = -1
    weights["pair_head"][ALL_PAIR_FEATURES.index("busy")] = -1
    write_model(folder / "m", Model(weights, Interface(2, reserves)), {"policy": "derl"})
    return f"derl:model={folder / 'm'}"


@pytest.mark.parametrize(("reserves", "finishes_s"), [(False, [2, 6, 7]), (True, [2, 7, 3])])
def test_a_task_that_only_reserved_a_device_can_be_passed(tmp_path, reserves, finishes_s):
    jobs = job("a", stage("s", 4)), job("b", stage("s", 8)), job("c", stage("s", 2), submit_s=1)
    on = {"groups": [{"speed": 2}, {}], "devices": {"cpu": 1}}
    scenario = scenario_of(*jobs, policies=[fond_of_speed(tmp_path, reserves)], cluster=on)
    assert checked(scenario).jobs["finish_s"].tolist() == pytest.approx(finishes_s)


def test_a_large_stage_is_not_chosen_for_again_and_again():
    on = {"groups": [{"speed": 2}, {}], "devices": {"cpu": 1}}
    episode = episode_of(scenario_of(job("j", stage("s", 2, tasks=100)), cluster=on), reserves=True)
    choices = 0
    while episode.observation:
        episode.step(0, 0)
        choices += 1
    assert episode.job_seconds.total == 100
    assert 100 < choices < 150  # and not 100 * 101 / 2


@pytest.mark.parametrize(
    ("arrays", "metadata", "message"),
    [
        ({}, {"format": "mrsched-model/3"}, "and 'mrsched-model/1', not 'mrsched-model/3'"),
        ({}, {"format": "mrsched-model/1"}, r"no array 'task' of shape \(20, 12\)"),
        ({}, {"busy_device": "skip"}, "should be 'queue' or 'reserve', not 'skip'"),
        ({}, {"policy": "derl"}, "are for derl, not jederl"),
        ({"job": np.zeros(3)}, {}, "no array 'job' of shape"),
        ({"job_bias": np.full(network.WIDTH, np.nan)}, {}, "'job_bias' holds a value that is not"),
    ],
)
def test_faulty_weights_are_refused(tmp_path, arrays, metadata, message):
    weights = read_model(SHIPPED / "jederl.safetensors", "jederl").weights
    about = {"format": "mrsched-model/2", "busy_device": "reserve", "policy": "jederl"}
    write_arrays(tmp_path / "m", weights | arrays, about | metadata)
    with pytest.raises(InputError, match=message):
        checked(generated(f"jederl:model={tmp_path / 'm'}"))


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "m").write_text("weights")
    with pytest.raises(InputError, match="not a readable safetensors file"):
        read_model(tmp_path / "m", "jederl")
