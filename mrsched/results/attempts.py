"""Turns the tracker's attempt records into the attempts table, a batch at a time."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mrsched.model.attempt_log import ATTEMPT_COLUMNS, TEXT_COLUMNS, AttemptLog
from mrsched.model.cluster import Cluster
from mrsched.results.batches import BatchedTable, BatchWriter

BATCH_ROWS = 65_536

_TEXTS = pa.struct([(name, pa.string()) for name in TEXT_COLUMNS])
_LOCALITIES = pa.array(["none", "node", "rack", "remote"])  # by Locality + 1
_ATTEMPT_KEY = ["job", "stage", "task", "attempt"]

ExecutorsOf = Callable[[AttemptLog], list[str]]
_Lost = Mapping[tuple[str, str, int, int], float]


class AttemptWriter(BatchWriter):
    def __init__(
        self, cluster: Cluster, path: Path | None, executors_of: ExecutorsOf | None = None
    ) -> None:
        super().__init__(path)
        self._executors_of = executors_of
        self._nodes = pa.array([node.name for node in cluster.nodes])
        self._begun = False

    def add_records(self, records: AttemptLog) -> None:
        if self._begun and not records:
            return
        self._begun = True
        numbers = records.numbers()
        texts = pa.array(records.texts, _TEXTS).flatten()
        found = numbers | {
            name: column.dictionary_encode().take(numbers["texts"])
            for name, column in zip(TEXT_COLUMNS, texts, strict=True)
        }
        columns = {name: found[name] for name in ATTEMPT_COLUMNS}
        columns["node"] = _coded(columns["node"], self._nodes)
        columns["locality"] = _coded(columns["locality"] + 1, _LOCALITIES)
        columns["output_lost_s"] = np.full(len(records), np.nan)
        if self._executors_of:
            columns["executor"] = pa.array(self._executors_of(records), pa.string())
        self.add(pa.table(columns))


def _coded(places: NDArray[np.int64], texts: pa.Array) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(places.astype(np.int32), texts)


def with_lost_outputs(attempts: BatchedTable, lost: _Lost) -> BatchedTable:
    """Return the table with attempts whose output was lost marked as killed, as in Hadoop."""
    if not lost:
        return attempts
    path = attempts.source if isinstance(attempts.source, Path) else None
    jobs = pa.array({key[0] for key in lost}, pa.string())
    with BatchWriter(path and path.with_suffix(".marked")) as writer:
        for batch in attempts.batches():
            maybe = pc.and_(pc.is_in(batch["job"], jobs), pc.equal(batch["outcome"], "done"))
            keys = batch.select(_ATTEMPT_KEY).filter(maybe).to_pydict().values()
            lost_s = np.full(len(batch), np.nan)
            lost_s[maybe.to_numpy()] = [lost.get(key, np.nan) for key in zip(*keys, strict=True)]
            outcome = pc.if_else(np.isnan(lost_s), batch["outcome"], "killed")
            columns = dict(zip(batch.column_names, batch.columns, strict=True))
            writer.add(pa.table(columns | {"outcome": outcome, "output_lost_s": lost_s}))
    if path is None:
        return writer.rows
    writer.rows.save(path)
    return attempts
