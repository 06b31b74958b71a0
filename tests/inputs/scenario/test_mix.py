"""Several workloads on one cluster."""

import pytest

import mrsched
from tests.helpers import ROOT, checked, job, stage

CLUSTER = {"nodes": 2, "devices": {"cpu": 1, "gpu": 8}}
MAPS = {"generator": "poisson", "jobs": 4, "tasks": 3, "distribution": "uniform"}


def mixed(tables=None, **parts):
    return checked({"workload": {"mix": parts}, "cluster": CLUSTER, **(tables or {})})


def test_parts_keep_their_names_times_and_kinds():
    own = {"jobs": [job("j", stage("s", {"cpu": 1, "gpu": 5}), submit_s=2)]}
    found = mixed(a=own | {"kinds": ["gpu"], "delay_s": 10}, b=own)
    assert found.jobs[["job", "submit_s", "finish_s"]].values.tolist() == [
        ["b/j", 2, 3],
        ["a/j", 12, 17],
    ]


def test_tasks_of_unequal_lengths_keep_them_on_the_kinds_given():
    def lengths_s(found):
        return sorted(found.attempts["finish_s"] - found.attempts["start_s"])

    on_cpus, on_gpus = (mixed(maps=MAPS | {"kinds": [kind]}) for kind in ("cpu", "gpu"))
    assert (set(on_cpus.attempts["device"]), set(on_gpus.attempts["device"])) == ({"cpu"}, {"gpu"})
    assert lengths_s(on_cpus) == pytest.approx(lengths_s(mixed(maps=MAPS)))
    assert len(set(lengths_s(on_cpus))) == 12


def test_parts_are_drawn_apart_and_adding_one_changes_no_other():
    both = mixed(a=MAPS, b=MAPS).jobs.set_index("job")["submit_s"]
    assert both.nunique() == 8
    assert mixed(a=MAPS).jobs.set_index("job")["submit_s"].equals(both.filter(like="a/"))


def test_profiles_leave_the_maps_alone():
    training = {"file": str(ROOT / "datasets/gpu-jobs.csv")}
    rows = mixed({"profiles": {"builtin": True}}, maps=MAPS, training=training).attempts
    watts = (rows["power_w"] / rows["width"]).groupby(rows["stage"]).agg(set)
    assert watts["map"] == {250}
    assert 250 not in watts["train"]


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ({"mix": {}}, "workload.mix"),
        ({"mix": {"a": MAPS}, "generator": "dag"}, "unknown key 'generator'"),
        ({"mix": {"a": MAPS | {"jobz": 1}}}, "workload.mix.a: unknown key 'jobz'"),
        ({"mix": {"a": MAPS | {"delay_s": -1}}}, "workload.mix.a.delay_s"),
        ({"mix": {"a": MAPS | {"kinds": ["tpu"]}}}, "runs on tpu, but the cluster has cpu, gpu"),
        (
            {"mix": {"a": {"generator": "dag", "kinds": ["cpu"]}}},
            "workload.mix.a.kinds.*runs only on",
        ),
        ({"mix": {"a": {"mix": {"b": MAPS}}}}, "cannot be a mix"),
        ({"mix": {"../a": MAPS}}, "name a part with"),
    ],
)
def test_a_bad_mix_is_refused_by_its_place(workload, message):
    with pytest.raises(mrsched.InputError, match=message):
        mrsched.run({"workload": workload, "cluster": CLUSTER})
