"""The Capacity Scheduler's capacities and user limits, against Hadoop's cases and arithmetic."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsched import InputError
from mrsched.inputs.readers.formats import reader_for
from mrsched.inputs.readers.hadoop.capacities import divided
from mrsched.inputs.readers.hadoop.resources import Term
from tests.helpers import job, stage
from tests.inputs.readers.queue_files import (
    DOMINANT,
    NEWER_MODE,
    at_first,
    capacities,
    ends,
    pools_of,
    simulate,
    tasks,
)


def vector(memory, vcores):
    return f"[memory={memory}, vcores={vcores}]"


def due(pools):
    return pytest.approx({name: pool.capacity for name, pool in pools.items()})


@pytest.mark.parametrize("calculator", [{}, DOMINANT])
@pytest.mark.parametrize("memory_mb", [32_768, None])
def test_the_mixed_example_of_yarns_manual(tmp_path, calculator, memory_mb):
    given = {
        "a": vector("1w", "1w"),
        "b": vector(16384, 16),
        "b.x": vector("50%", "50%"),
        "b.y": vector("1w", "1w"),
        "b.z": vector(12288, 12),
        "c": vector("75%", "75%"),
    }
    text = capacities(given, NEWER_MODE, calculator)
    pools, notes = pools_of(tmp_path, text, cpus=32, memory_mb=memory_mb)
    assert due(pools) == {"a": 4, "b": 16, "b.x": 2, "b.y": 2, "b.z": 12, "c": 12}
    limits = [pools[name].user_max_share for name in ("a", "b.x", "b.y", "b.z", "c")]
    assert limits == pytest.approx([4, 2, 2, 12, 12])
    assert ("measured by their vcores" in notes) == (memory_mb is None)


@pytest.mark.parametrize(
    ("memory", "expected_mb"),
    [
        (
            ["30%", "1w", "35%", "65%", "3w", 8095, "5w", "3w"],
            [2486, 621, 217, 403, 1865, 8095, 8095, 5803],
        ),
        (
            ["100%", 2048, "1w", "100%", 2048, 8096, 10256, "3w"],
            [8288, 2048, 0, 2048, 2048, 8096, 8096, 0],
        ),
    ],
)
def test_hadoops_own_mixed_hierarchies(tmp_path, memory, expected_mb):
    """The memory in TestMixedQueueResourceCalculation, which rounds to whole MB at each level."""
    paths = ["a", "a.a1", "a.a1.a11", "a.a1.a12", "a.a2", "b", "b.b1", "c"]
    given = {path: f"[memory={size}]" for path, size in zip(paths, memory, strict=True)}
    pools, _ = pools_of(tmp_path, capacities(given, NEWER_MODE), "c", cpus=16, memory_mb=16_384)
    assert [pools[path].capacity * 1024 for path in paths] == pytest.approx(expected_mb, abs=1.5)


@pytest.mark.parametrize("mode", [NEWER_MODE, {}])
@pytest.mark.parametrize(
    "given",
    [
        {"a": "50", "b": "1w", "c": "1w"},
        {"a": vector("50%", "50%"), "b": vector("1w", "1w"), "c": "1w"},
        {"a": vector("4Gi", 4), "b": "50", "c": "7w"},
    ],
)
def test_kinds_side_by_side_share_the_cluster(tmp_path, given, mode):
    text = capacities(given, mode, {"user-limit-factor": -1})
    results = simulate(tmp_path, text, *(tasks(name, name) for name in "abc"), memory_mb=8192)
    assert at_first(results) == {"a": 4, "b": 2, "c": 2}
    notes = pools_of(tmp_path, text, memory_mb=8192)[1]
    assert ("only with legacy-queue-mode.enabled = false" in notes) == (not mode)


@pytest.mark.parametrize(
    ("given", "more", "at_once"),
    [
        ({"a": "25", "b": "75"}, {}, 4),
        ({"a": "1w", "b": "7w"}, {}, 2),
        ({"a": "1w", "b": "7w"}, {"user-limit-factor": 3}, 6),
        ({"a": "1w", "b": "7w"}, {"user-limit-factor": 3, "root.a.user-limit-factor": 2}, 4),
        ({"a": "25", "b": "25"}, NEWER_MODE, 4),  # the other half is nobody's
        ({"b": "75", "a": "75"}, NEWER_MODE, 4),  # only this much is left
        ({"a": vector(3072, 3), "b": vector(3072, 3)}, {}, 3),
        ({"a": vector(16384, 16), "b": vector(49152, 48)}, {}, 4),  # scaled down to fit
        ({"a": vector(2048, 8), "b": vector(2048, 8)}, {}, 2),  # only memory counts
        ({"a": vector(2048, 8), "b": vector(2048, 8)}, DOMINANT, 8),
        ({"a": vector("2.147483648G", 1), "b": vector(2048, 1)}, {}, 2),
        ({"a": "1", "b": "99"}, {"root.a.user-limit-factor": 5}, 5),  # a tiny capacity counts as 1
        ({"a": "50", "b": "50"}, {"root.a.user-limit-factor": 0}, 1),
        ({"a": "0", "b": "100"}, {}, 16),
        ({"a": "0w", "b": "1w"}, {"root.a.maximum-capacity": 25}, 4),
        ({"a": vector(0, 0), "b": vector(1024, 1)}, {}, 16),
        ({"a": "1w", "b": "33.3", "c": "66.7"}, NEWER_MODE, 16),  # none is left, so it is zero
    ],
)
def test_what_one_user_gets_of_an_idle_cluster(tmp_path, given, more, at_once):
    text, work = capacities(given, more), tasks("j", "a", 20, "u")
    assert at_first(simulate(tmp_path, text, work, cpus=16, memory_mb=16_384)) == {"j": at_once}


def test_a_queue_of_no_capacity_uses_an_idle_cluster_but_yields_to_the_others(tmp_path):
    more = {"root.scav.maximum-capacity": 100, "root.scav.user-limit-factor": 100}
    text, work = capacities({"prod": 100, "scav": 0}, more), tasks("s", "scav", 100, "u")
    assert ends(simulate(tmp_path, text, work, cpus=100)) == {"s": 10}
    assert ends(simulate(tmp_path, text, work, tasks("p", "prod", 100), cpus=100)) == {
        "s": 20,
        "p": 10,
    }


def test_a_user_limit_holds_for_memory(tmp_path):
    """A quarter of 16 GB is two tasks of 2 GB for each user, though it is four devices."""
    text = capacities({"a": 25, "b": 75})
    jobs = [tasks(user, "a", 4, user, memory_mb=2048) for user in "uv"]
    results = simulate(tmp_path, text, *jobs, cpus=16, memory_mb=16_384)
    assert (at_first(results), ends(results)) == ({"u": 2, "v": 2}, {"u": 20, "v": 20})


def test_reduces_do_not_fill_a_users_memory(tmp_path):
    maps = stage("map", 10, tasks=4, memory_mb=2048)
    reduces = stage("reduce", 1, tasks=2, after={"map": 0}, slow_start=0.25, memory_mb=4096)
    text, work = capacities({"a": 25, "b": 75}), job("j", maps, reduces, queue="a")
    assert ends(simulate(tmp_path, text, work, cpus=64, memory_mb=16_384)) == {"j": 22}


@pytest.mark.parametrize(
    ("parents", "childs", "limits"),
    [
        ("50", "50", (4, 4096)),
        (vector(4096, 8), "50", (4, 2048)),
        (vector(10**9, 10**9), "25", (4, 4096)),  # of what the parent can really hold
        ("50", vector("25%", 6), (6, 2048)),
        ("50", vector(99_999, 99), (8, 8192)),
        ("-1", vector(0, 0), (math.inf, math.inf)),
    ],
)
def test_a_maximum_is_within_its_parents(tmp_path, parents, childs, limits):
    maxima = {"root.p.maximum-capacity": parents, "root.p.a.maximum-capacity": childs}
    text = capacities({"p": "1w", "p.a": "1w"}, NEWER_MODE, maxima)
    pool = pools_of(tmp_path, text, cpus=16, memory_mb=16_384)[0]["p.a"]
    assert (pool.max_share, pool.max_memory_mb) == limits


def test_what_a_maximum_cuts_off_goes_to_the_weights(tmp_path):
    text = capacities({"a": "75", "b": "1w"}, NEWER_MODE, {"root.a.maximum-capacity": 25})
    assert due(pools_of(tmp_path, text)[0]) == {"a": 2, "b": 6}


def test_a_weight_from_the_scenario_replaces_a_capacity(tmp_path):
    pools, _ = pools_of(tmp_path, capacities({"a": "1w", "b": "1w"}), pools={"a": {"weight": 3}})
    assert (pools["a"].user_max_share, pools["b"].user_max_share) == (6, 2)


def test_memory_alone_needs_the_clusters(tmp_path):
    pools, notes = pools_of(tmp_path, capacities({"a": "[memory=1Gi]", "b": "[memory=3072]"}))
    assert due(pools) == {"a": 2, "b": 6}
    assert "taken to fill the cluster" in notes
    with pytest.raises(InputError, match=r"line 3: .*a.capacity: cluster.memory_mb is not set"):
        pools_of(tmp_path, capacities({"a": "[memory=1024]", "b": "1w"}, NEWER_MODE))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"root.a.maximum-capacity": "2w"}, "maximum-capacity: it cannot be a weight"),
        ({"root.a.capacity": "[vcores=2]"}, "capacity: it should be like '.memory=1024"),
        ({"root.a.capacity": vector(1024, "500m")}, "vcores without a unit"),
        ({"root.a.capacity": vector("150%", 1)}, "it should be at most 100"),
        ({"legacy-queue-mode.enabled": "off"}, "enabled: it should be true or false"),
    ],
)
def test_a_bad_capacity_gets_a_message(tmp_path, more, message):
    with pytest.raises(InputError, match=rf"queues.xml, line \d: .*{message}"):
        pools_of(tmp_path, capacities({"a": "1w"}, more))


@pytest.mark.parametrize(
    ("given", "weights"),
    [
        (["50", "1w", "1w"], [50, 25, 25]),
        ([vector("50%", "50%"), vector("1w", "1w")], [50, 50]),
        ([vector(1024, 1), vector(3072, 1)], [1024, 3072]),
        ([vector(1024, 1), "100"], [None, None]),  # these depend on the cluster
    ],
)
def test_the_weights_that_inspect_shows(tmp_path, given, weights):
    path = tmp_path / "queues.xml"
    path.write_text(capacities(dict(zip("abc", given, strict=False)), NEWER_MODE))
    pools = reader_for(path)().facts(path)["pools"].values()
    assert [pool.get("weight") for pool in pools] == weights
    assert [pool["capacity"] for pool in pools] == given


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(
    total=st.integers(0, 200),
    claims=st.lists(
        st.tuples(
            st.integers(0, 100), st.sampled_from(["", "%", "w"]), st.sampled_from([math.inf, 20])
        )
    ),
)
def test_children_never_get_more_than_their_parent_has(total, claims):
    maxima = [most for *_, most in claims]
    sizes = divided(total, [Term(size, unit) for size, unit, _ in claims], maxima)
    assert all(0 <= size <= most for size, most in zip(sizes, maxima, strict=True))
    assert sum(sizes) <= total + 1e-6
    weighted = [most for size, unit, most in claims if size and unit == "w"]
    if weighted and min(weighted) == math.inf:
        assert sum(sizes) == pytest.approx(total)
