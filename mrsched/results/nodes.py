"""Measures how a run used its nodes: locality, balance and fragmentation."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mrsched.model.cluster import Cluster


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

    def add(self, batch: pa.Table) -> None:
        self._rows += len(batch)
        # The rows of a wide attempt are adjacent, in one batch, and count as one task.
        first = np.arange(len(batch)) == 0
        for key in ("job", "stage", "task", "outcome"):
            first[1:] |= pc.not_equal(batch[key][1:], batch[key][:-1]).to_numpy()
        done = pc.equal(batch["outcome"], "done").to_numpy()
        for found in batch["locality"].filter(first & done).value_counts().to_pylist():
            self._localities[found["values"]] += found["counts"]
        start_s, finish_s, width = (batch[k].to_numpy() for k in ("start_s", "finish_s", "width"))
        node = pc.index_in(batch["node"], self._nodes).to_numpy()
        self._held_s += np.bincount(node, (finish_s - start_s) * width, len(self._slots))
        self._add_use(node[::-1], start_s[::-1], finish_s[::-1])

    def _add_use(
        self, node: NDArray[np.int32], start_s: NDArray[np.float64], finish_s: NDArray[np.float64]
    ) -> None:
        """Add the part of each row that lies before all that finish later on its node."""
        later_s = pd.Series(start_s).groupby(node).cummin().groupby(node).shift(fill_value=np.inf)
        until_s = np.minimum(finish_s, np.minimum(later_s.to_numpy(), self._first_start_s[node]))
        self._in_use_s += np.bincount(node, (until_s - start_s).clip(min=0), len(self._slots))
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
