from collections import Counter

from pytest import approx

from mrsched.inputs.scenario.cluster import ClusterSettings
from mrsched.model.placement import BlockMap
from mrsched.model.storage import Storage
from mrsched.model.workload import StageSpec

STAGE = StageSpec("map", 1, tasks=6000, input_bytes=1)


def replicas(storage=None, job="j", stage=STAGE, **cluster):
    built = ClusterSettings(**cluster).build()
    return built, BlockMap(built, storage or Storage(), 0).replicas(job, stage)


def test_one_replica_then_two_in_one_other_rack():
    cluster, blocks = replicas(nodes=12, racks=3)
    for first, second, third in blocks:
        assert cluster.rack_of[first] != cluster.rack_of[second] == cluster.rack_of[third]
        assert second != third
    uses = Counter(node for block in blocks for node in block)
    assert list(uses.values()) == approx([1500] * 12, rel=0.1)


def test_replicas_are_distinct_on_any_cluster():
    for nodes, racks in [(1, 1), (2, 2), (3, 3), (5, 4), (10, 1)]:
        _, blocks = replicas(Storage(replicas=4), nodes=nodes, racks=racks)
        assert {len(set(block)) for block in blocks} == {min(4, nodes)}


def test_hot_blocks_lie_on_the_hot_nodes():
    _, blocks = replicas(Storage(hot_blocks=0.5, hot_nodes=0.1), nodes=50)
    hot = {node for node, _ in Counter(n for block in blocks for n in block).most_common(5)}
    assert sum(set(block) <= hot for block in blocks) == approx(3000, rel=0.05)


def test_a_stage_has_the_same_replicas_whatever_is_placed_with_it():
    cluster = ClusterSettings(nodes=12, racks=3).build()
    blocks = BlockMap(cluster, Storage(hot_blocks=0.3), 0)
    stages = [
        (f"j{tasks}", StageSpec("map", 1, tasks=tasks, input_bytes=tasks % 3))
        for tasks in (1, 2, 3, 5000, 4, 7)
    ]
    forwards = [blocks.replicas(*one) for one in stages]
    assert forwards[::-1] == [blocks.replicas(*one) for one in stages[::-1]]


def test_only_a_named_dataset_is_shared_between_jobs():
    named = StageSpec("map", 1, tasks=20, input_bytes=1, dataset="logs")
    assert replicas(job="a", stage=named)[1] == replicas(job="b", stage=named)[1]
    assert replicas(job="a")[1] != replicas(job="b")[1]
