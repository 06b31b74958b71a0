"""Measures how a run used its nodes: locality, balance and fragmentation."""

from collections import Counter

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mrsched.model.cluster import Cluster
from mrsched.results.attempt_arrays import AttemptArrays


class NodeMeter:
    """Add a run's batches of attempts from last to first."""

    def __init__(self, cluster: Cluster) -> None:
        self._slots = np.array(cluster.slots)
        self._nodes = pa.array([node.name for node in cluster.nodes])
        self._held_s = np.zeros(len(self._slots))  # by its devices, summed
        self._in_use_s = np.zeros(len(self._slots))  # by any of them
        self._first_start_s = np.full(len(self._slots), np.inf)
        self._localities: Counter[str] = Counter()
        self._rows = 0

    def add(self, batch: AttemptArrays) -> None:
        self._rows += len(batch.task)
        # The rows of a wide attempt are adjacent, in one batch, and count as one task.
        first = np.zeros(len(batch.task), bool)
        first[:1] = True
        for key in (batch.job.codes, batch.stage.codes, batch.task, batch.outcome.codes):
            first[1:] |= key[1:] != key[:-1]
        levels = batch.locality.values.to_pylist()
        counts = np.bincount(batch.locality.codes[first & batch.outcome.is_in("done")])
        self._localities.update(dict(zip(levels, counts.tolist(), strict=False)))
        node, start_s, finish_s = batch.node.places_in(self._nodes), batch.start_s, batch.finish_s
        self._held_s += np.bincount(node, (finish_s - start_s) * batch.width, len(self._slots))
        self._add_use(node[::-1], start_s[::-1], finish_s[::-1])

    def _add_use(
        self, node: NDArray[np.intp], start_s: NDArray[np.float64], finish_s: NDArray[np.float64]
    ) -> None:
        """Add the part of each row that lies before all that finish later on its node."""
        # Small integers are sorted by radix, which is several times as fast.
        order = node.astype(np.min_scalar_type(len(self._slots))).argsort(kind="stable")
        node, start_s, finish_s = node[order], start_s[order], finish_s[order]
        # Complex numbers compare by their real part first, so this minimum restarts at each node.
        least_s = np.minimum.accumulate(1j * start_s - node).imag
        later_s = self._first_start_s[node]
        np.minimum(later_s[1:], least_s[:-1], out=later_s[1:], where=node[1:] == node[:-1])
        used_s = (np.minimum(finish_s, later_s) - start_s).clip(min=0)
        self._in_use_s += np.bincount(node, used_s, len(self._slots))
        np.minimum.at(self._first_start_s, node, start_s)

    def columns(self, makespan_s: float) -> dict[str, float]:
        located = self._localities.total() - self._localities["none"] or np.nan
        busy = self._held_s / self._slots
        stranded_s = max(0.0, float(self._in_use_s @ self._slots - self._held_s.sum()))
        share = stranded_s / int(self._slots.sum()) / (makespan_s or np.nan)
        return {
            "attempts": self._rows,
            "node_local": self._localities["node"] / located,
            "rack_local": self._localities["rack"] / located,
            "load_cv": float(busy.std() / busy.mean()) if busy.any() else np.nan,
            "fragmentation": round(share, 12),  # so that whole nodes give exactly 0
        }
