"""A batch of attempts as NumPy arrays, which the meters share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mrsched.results.batches import BatchedTable


class Coded(NamedTuple):
    """A column of text, as its different values and each row's place among them."""

    values: pa.Array
    codes: NDArray[np.intp]

    def is_in(self, *wanted: str) -> NDArray[np.bool_]:
        found = pc.is_in(self.values, pa.array(wanted)).to_numpy(zero_copy_only=False)
        return np.asarray(found[self.codes])

    def places_in(self, known: Sequence[str] | pa.Array) -> NDArray[np.intp]:
        """Return the place in `known` of each row's text."""
        places = pc.index_in(self.values, pa.array(known)).fill_null(-1).to_numpy()
        return np.asarray(places.astype(np.intp)[self.codes])


class AttemptArrays(NamedTuple):
    job: Coded
    stage: Coded
    node: Coded
    device: Coded
    locality: Coded
    outcome: Coded
    task: NDArray[np.int64]
    width: NDArray[np.int64]
    start_s: NDArray[np.float64]
    finish_s: NDArray[np.float64]
    overhead_s: NDArray[np.float64]
    power_w: NDArray[np.float64]


def arrays_last_first(attempts: BatchedTable) -> Iterator[AttemptArrays]:
    """Yield the batches from the last to the first."""
    for batch in attempts.batches(AttemptArrays._fields, last_first=True, coded=True):
        yield AttemptArrays._make(map(_converted, batch.columns))


def _converted(column: pa.ChunkedArray) -> object:
    if not (pa.types.is_dictionary(column.type) or pa.types.is_string(column.type)):
        return column.to_numpy()
    coded = column.combine_chunks().dictionary_encode()
    return Coded(coded.dictionary, coded.indices.to_numpy().astype(np.intp))
