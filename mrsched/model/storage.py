"""Places blocks by HDFS's rule, with optional hot spots."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mrsched.model.cluster import Cluster
from mrsched.model.randomness import stream
from mrsched.model.replicas import Replicas, replicas_of
from mrsched.model.workload import StageSpec

_BLOCKS_AT_ONCE = 4096  # most jobs are tiny, and NumPy is slow on small arrays


@dataclass(frozen=True, slots=True)
class Storage:
    """A share `hot_blocks` of the blocks lies wholly on a share `hot_nodes` of the nodes."""

    replicas: int = 3
    hot_blocks: float = 0.0
    hot_nodes: float = 0.2


class _Racks:
    """Some nodes, laid out rack by rack so that placing a block is index arithmetic."""

    def __init__(self, nodes: NDArray[np.int64], rack_of: NDArray[np.int64]) -> None:
        self.nodes = nodes[np.argsort(rack_of[nodes], kind="stable")]
        racks = rack_of[self.nodes]
        self.first = np.searchsorted(racks, racks, side="left")
        self.size = np.searchsorted(racks, racks, side="right") - self.first

    def place(self, draws: NDArray[np.float64]) -> NDArray[np.int64]:
        """Place each block: on one node, then on two nodes of one other rack, then anywhere."""
        count = len(self.nodes)
        chosen = np.empty((len(draws), min(draws.shape[1], count)), dtype=np.int64)
        ascending: list[NDArray[np.int64]] = []  # each block's places so far; np.sort is slower
        for copy in range(chosen.shape[1]):
            draw = draws[:, copy]
            if copy == 1 and self.size[0] < count:
                first, size = self.first[chosen[:, 0]], self.size[chosen[:, 0]]
                place = (draw * (count - size)).astype(np.int64)
                place += size * (place >= first)
            else:
                place = (draw * (count - copy)).astype(np.int64)
                for taken in ascending:
                    place += place >= taken
            if copy == 2 and self.size[0] < count:
                second = chosen[:, 1]
                beside = self.first[second] + (draw * (self.size[second] - 1)).astype(np.int64)
                place = np.where(self.size[second] > 1, beside + (beside >= second), place)
            chosen[:, copy] = place
            for rank, taken in enumerate(ascending):
                ascending[rank], place = np.minimum(taken, place), np.maximum(taken, place)
            ascending.append(place)
        return self.nodes[chosen]


class BlockMap:
    """Places the replicas of each stage's input, alike for every policy."""

    def __init__(self, cluster: Cluster, storage: Storage, seed: int) -> None:
        self._cluster, self._storage, self._seed = cluster, storage, seed
        count = len(cluster.nodes)
        rack_of = np.array(cluster.rack_of)
        hot = max(storage.replicas, round(storage.hot_nodes * count))
        self._all = _Racks(np.arange(count), rack_of)
        self._hot = _Racks(stream(seed, "hot nodes").permutation(count)[:hot], rack_of)

    def replicas(self, stages: Iterable[tuple[str, StageSpec]]) -> Iterator[Replicas | None]:
        """Yield the replica locations of each (job id, stage), or None if it reads nothing."""
        batch, blocks = [], 0
        for job_id, stage in stages:
            batch.append((stage, self._draws(job_id, stage)))
            blocks += stage.tasks
            if blocks >= _BLOCKS_AT_ONCE:
                yield from self._of_batch(batch)
                batch, blocks = [], 0
        yield from self._of_batch(batch)

    def _draws(self, job_id: str, stage: StageSpec) -> NDArray[np.float64] | None:
        if stage.replicas is not None or not stage.input_bytes:
            return None
        labels = (job_id, stage.id) if stage.dataset is None else (stage.dataset,)
        shape = (stage.tasks, self._storage.replicas + 1)
        return stream(self._seed, "blocks", *labels).random(shape)

    def _place(self, draws: NDArray[np.float64]) -> NDArray[np.intc]:
        placed = self._all.place(draws[:, 1:])
        if self._storage.hot_blocks:
            hot = draws[:, 0] < self._storage.hot_blocks
            placed[hot] = self._hot.place(draws[hot, 1:])
        return placed.astype(np.intc)

    def _of_batch(
        self, batch: list[tuple[StageSpec, NDArray[np.float64] | None]]
    ) -> Iterator[Replicas | None]:
        drawn = [draws for _, draws in batch if draws is not None]
        placed = self._place(np.concatenate(drawn)) if drawn else np.empty((0, 0), np.intc)
        for stage, draws in batch:
            if stage.replicas is not None:
                number = self._cluster.index_of.__getitem__
                yield replicas_of([[*map(number, dict.fromkeys(one))] for one in stage.replicas])
            elif draws is None:
                yield None
            else:
                own, placed = placed[: stage.tasks], placed[stage.tasks :]
                if not isinstance(stage.input_bytes, int) and 0 in (sizes := stage.task_bytes()):
                    own[np.equal(sizes, 0)] = -1
                yield Replicas(array("i", own.tobytes()), own.shape[1])
