"""Turns a Parquet file into CSV text, so that every reader of tables can read it."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mrsched.errors import InputError
from mrsched.inputs.compression import is_packed

MAGIC = b"PAR1\x15"  # followed by the first byte of a Thrift structure, which text does not hold
_BATCH_ROWS = 4096


def _as_text(column: Any) -> Any:
    """Return a column as text. A duration keeps its unit; lists and raw bytes become blank."""
    import pyarrow as pa
    from pyarrow import compute

    if pa.types.is_duration(column.type):
        counts = column.cast(pa.int64()).cast(pa.string())
        return compute.binary_join_element_wise(counts, column.type.unit, " ")
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pa.nulls(len(column), pa.string())


def _as_csv(columns: list[Any], names: list[str], header: bool) -> str:
    import pyarrow as pa
    from pyarrow import csv

    text = io.BytesIO()
    csv.write_csv(pa.table(columns, names), text, csv.WriteOptions(include_header=header))
    return text.getvalue().decode()


def csv_pieces(path: Path) -> Iterator[str]:
    """Yield the header line, and then the rows in batches."""
    import pyarrow as pa
    from pyarrow import parquet

    if is_packed(path):
        raise InputError(f"{path}: this is a Parquet file inside a compressed one; unpack it first")
    try:
        with parquet.ParquetFile(path) as file:
            names = file.schema_arrow.names
            yield _as_csv([pa.nulls(0, pa.string())] * len(names), names, header=True)
            for batch in file.iter_batches(_BATCH_ROWS):
                yield _as_csv(list(map(_as_text, batch.columns)), names, header=False)
    except (OSError, UnicodeDecodeError, pa.ArrowException) as error:
        raise InputError(f"{path}: the Parquet file is damaged or cut short: {error}") from None
