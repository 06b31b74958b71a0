"""Places blocks by HDFS's rule, with optional hot spots."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from mrsched.model.arrays import Doubles, Ints, ints
from mrsched.model.cluster import Cluster
from mrsched.model.randomness import stream
from mrsched.model.replicas import Replicas, replicas_of
from mrsched.model.seeding import ShortStreams
from mrsched.model.storage import Storage
from mrsched.model.workload import StageSpec


class _Blocks:
    """A stage's blocks. Each has a draw that may make it hot, and then one for each replica."""

    draws: Doubles
    draws_each: int
    replicas: Replicas


class _Racks:
    """Some nodes, laid out rack by rack so that placing a block is arithmetic on their places."""

    count: int
    _nodes: Ints
    _first: Ints  # by place, where its rack begins
    _size: Ints  # and how many nodes that has
    _taken: Ints  # the places of the block at hand, so far

    def __init__(self, nodes: Iterable[int], rack_of: Sequence[int]) -> None:
        by_rack = sorted(nodes, key=rack_of.__getitem__)
        racks = [rack_of[node] for node in by_rack]
        self.count, self._nodes, self._taken = len(racks), array("i", by_rack), ints(len(racks))
        self._first = array("i", [bisect_left(racks, rack) for rack in racks])
        self._size = array("i", [bisect_right(racks, r) - bisect_left(racks, r) for r in racks])

    def place(self, blocks: _Blocks, task: int) -> None:
        """Place a block: on one node, then on two nodes of one other rack, then anywhere."""
        replicas, count = blocks.replicas, self.count
        has_racks: bool = self._size[0] < count
        last: int = 0
        place: int
        for copy in range(replicas.copies):
            draw = blocks.draws[task * blocks.draws_each + 1 + copy]
            if copy == 1 and has_racks:
                place = int(draw * (count - self._size[last]))
                if place >= self._first[last]:
                    place += self._size[last]
            elif copy == 2 and has_racks and self._size[last] > 1:
                place = int(draw * (self._size[last] - 1))
                place += self._first[last]
                place += place >= last
            else:
                place = int(draw * (count - copy))
                if copy:
                    place = self._among_others(place, copy)
            replicas.nodes[task * replicas.copies + copy] = self._nodes[place]
            self._taken[copy] = last = place

    def _among_others(self, rank: int, taken: int) -> int:
        """Return the place with that rank among those that the block has not taken."""
        place: int = -1
        beyond: int = rank
        while place != beyond:
            place, beyond = beyond, rank
            for copy in range(taken):
                beyond += self._taken[copy] <= place
        return place


class BlockMap:
    """Places the replicas of each stage's input, alike for every policy."""

    _cluster: Cluster
    _copies: int
    _hot_blocks: float
    _all: _Racks
    _hot: _Racks
    _streams: ShortStreams

    def __init__(self, cluster: Cluster, storage: Storage, seed: int) -> None:
        self._cluster = cluster
        self._copies, self._hot_blocks = storage.replicas, storage.hot_blocks
        count = len(cluster.nodes)
        hot = max(storage.replicas, round(storage.hot_nodes * count))
        self._all = _Racks(range(count), cluster.rack_of)
        self._hot = _Racks(stream(seed, "hot nodes").permutation(count)[:hot], cluster.rack_of)
        self._streams = ShortStreams(seed)

    def replicas(self, job: str, stage: StageSpec) -> Replicas | None:
        """Return the replica locations of a stage of that job, or None if it reads nothing."""
        if stage.replicas is not None:
            number = self._cluster.index_of.__getitem__
            return replicas_of([[*map(number, dict.fromkeys(one))] for one in stage.replicas])
        if not stage.input_bytes:
            return None
        tasks: int = stage.tasks
        labels = ("blocks", job, stage.id) if stage.dataset is None else ("blocks", stage.dataset)
        blocks: _Blocks = _Blocks()
        blocks.draws_each = self._copies + 1
        blocks.draws = self._streams.uniform(labels, tasks * blocks.draws_each)
        copies = min(self._copies, self._all.count)
        blocks.replicas = Replicas(array("i", [-1]) * (tasks * copies), copies)
        sizes: list[int] = stage.task_bytes()
        for task in range(tasks):
            if not sizes[task]:
                continue
            if blocks.draws[task * blocks.draws_each] < self._hot_blocks:
                self._hot.place(blocks, task)
            else:
                self._all.place(blocks, task)
        return blocks.replicas
