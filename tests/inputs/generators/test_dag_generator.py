from itertools import chain
from math import exp, log
from statistics import fmean, variance

import pytest

from mrsched import InputError
from mrsched.inputs.generators.dag.shapes import SHAPES
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.model.workload import graph_error


def generate(seed=0, **settings):
    return Scenario({"workload": {"generator": "dag", **settings}}).trial({}, seed).setup


def stages_of(setup):
    return [stage for job in setup.workload.jobs for stage in job.stages]


def test_the_default_is_the_papers_set_up():
    setup = generate()
    assert (len(setup.workload.jobs), len(stages_of(setup))) == (25, 501)
    nodes = setup.cluster.nodes
    types = {
        kind: {n.speed[kind] for n in nodes if kind in n.speed} for kind in setup.cluster.kinds
    }
    assert len(nodes) == 5
    assert {kind: len(speeds) for kind, speeds in types.items()} == {
        "cpu": 3,
        "gpu": 3,
        "fpga": 2,
        "dsp": 2,
    }


def test_a_seed_fixes_the_workload():
    assert generate(1).workload == generate(1).workload != generate(2).workload


@pytest.mark.parametrize("shape", [*SHAPES, "mixed"])
@pytest.mark.parametrize("tasks", [10, 25, 300])
def test_every_shape_gives_dags_of_the_size_asked_for(shape, tasks):
    setup = generate(shape=shape, jobs=10, tasks=tasks)
    assert len(stages_of(setup)) == tasks
    assert not any(graph_error(job.stages) for job in setup.workload.jobs)
    if shape in ("chain", "in_tree", "out_tree"):
        assert setup.workload.facts()["edges"] == tasks - 10


def test_means_match_the_settings():
    setup = generate(jobs=400, mean_work_s=4, transfer_ratio=3, mean_gap_s=2)
    stages = stages_of(setup)
    moves_s = [setup.cluster.transfer_s(n, 0, 1) for s in stages for n in s.after.values()]
    assert fmean(stage.task_work_s()[0] for stage in stages) == pytest.approx(4, rel=0.03)
    assert fmean(moves_s) == pytest.approx(12, rel=0.03)
    assert setup.workload.jobs[0].submit_s == 0
    assert setup.workload.jobs[-1].submit_s == pytest.approx(2 * 399, rel=0.15)


def test_other_kinds_are_slower_by_the_factor():
    own, *others = sorted(stages_of(generate(other_kind_slowdown=4))[0].work_s.values())
    assert others == [4 * own] * 3


def test_too_few_tasks_are_refused():
    with pytest.raises(InputError, match="25 jobs need at least as many tasks, not 3"):
        generate(tasks=3)


@pytest.mark.parametrize("servers", [1, 2, 7])
def test_a_random_platform_varies_with_the_seed_and_has_every_kind(servers):
    clusters = [
        generate(seed, jobs=1, platform="random", servers=servers).cluster for seed in range(9)
    ]
    assert len({repr(cluster.nodes) for cluster in clusters}) == 9
    for cluster in clusters:
        assert (len(cluster.nodes), len(cluster.kinds)) == (servers, 4)
        assert all(1 <= speed <= 4 for node in cluster.nodes for speed in node.speed.values())


def test_identical_servers_have_one_device_of_each_kind_at_speed_1():
    ones = dict.fromkeys(["cpu", "gpu", "fpga", "dsp"], 1)
    nodes = generate(platform="identical", servers=3).cluster.nodes
    assert [(dict(node.devices), dict(node.speed)) for node in nodes] == [(ones, ones)] * 3


def test_work_sigma_spreads_jobs_and_tasks_and_keeps_the_mean():
    plain, spread = (generate(jobs=400, work_sigma=sigma).workload.jobs for sigma in (0, 0.5))
    logs = [
        [log(a.task_work_s()[0] / b.task_work_s()[0]) for a, b in zip(*pair, strict=True)]
        for pair in ((one.stages, other.stages) for one, other in zip(spread, plain, strict=True))
    ]
    assert fmean(map(variance, logs)) == pytest.approx(0.5**2, rel=0.1)
    assert variance(chain(*logs)) == pytest.approx(2 * 0.5**2, rel=0.1)
    assert fmean(map(exp, chain(*logs))) == pytest.approx(1, rel=0.06)


def test_instances_are_log_uniform_up_to_the_setting():
    counts = [stage.tasks for stage in stages_of(generate(jobs=200, instances=15))]
    assert (min(counts), max(counts)) == (1, 15)
    assert fmean(count < 4 for count in counts) == pytest.approx(log(4) / log(16), abs=0.03)
