"""A table that may be larger than memory, written and read a batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from mrsched.errors import InputError

_TEXT_COLUMNS = ("job", "stage", "queue", "node", "device", "locality", "outcome")
_DICTIONARY_COLUMNS = (*_TEXT_COLUMNS, "attempt", "width", "power_w", "output_lost_s")


@dataclass(frozen=True)
class BatchedTable:
    """A list of Arrow tables, or Parquet with a row group for each. It has at least one batch.

    The tables in a list may have text as dictionary arrays, which are quicker to make and to write.
    """

    source: list[pa.Table] | Path | bytes

    @contextmanager
    def _parquet(self, coded: Sequence[str]) -> Iterator[pq.ParquetFile]:
        source = self.source
        try:
            file = pa.py_buffer(source) if isinstance(source, bytes) else source
            with pq.ParquetFile(file, read_dictionary=coded) as f:
                yield f
        except FileNotFoundError:
            cause = "it is missing; a later run into this folder may have replaced it"
            raise InputError(f"{source!s}: {cause}") from None
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"{source!s}: it is damaged: {error}") from None

    def batches(
        self, columns: Sequence[str] | None = None, last_first: bool = False, coded: bool = False
    ) -> Iterator[pa.Table]:
        """Yield the batches. If `coded`, text among the `columns` may come as dictionary arrays."""
        step = -1 if last_first else 1
        if isinstance(self.source, list):
            for table in self.source[::step]:
                table = table.select(columns) if columns else table
                yield table if coded else _decoded(table)
            return
        with self._parquet([n for n in columns or () if coded and n in _TEXT_COLUMNS]) as file:
            for group in range(file.num_row_groups)[::step]:
                table = file.read_row_group(group, columns, use_threads=False)
                yield table.select(columns) if columns else table

    def whole(self, columns: Sequence[str] | None = None) -> pa.Table:
        return pa.concat_tables(self.batches(columns))

    def packed(self) -> "BatchedTable":
        """Return the table with its file, if it has one, read into memory but still compressed."""
        return BatchedTable(self.source.read_bytes()) if isinstance(self.source, Path) else self

    def save(self, path: Path) -> None:
        """Put the rows into a Parquet file. If they are in a file already, it is moved."""
        if isinstance(self.source, Path):
            self.source.replace(path)
        elif isinstance(self.source, bytes):
            path.write_bytes(self.source)
        else:
            with BatchWriter(path) as writer:
                for table in self.source:
                    writer.add(table)


def _is_coded(table: pa.Table) -> bool:
    return any(map(pa.types.is_dictionary, table.schema.types))


def _decoded(table: pa.Table) -> pa.Table:
    if not _is_coded(table):
        return table
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)


class BatchWriter:
    """Writes to `path`, or without one, to memory. Read `rows` after the `with` block."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._tables: list[pa.Table] = []
        self._file: Any = None
        self.rows = BatchedTable(path or self._tables)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def add(self, table: pa.Table) -> None:
        if self._path is None:
            self._tables.append(table)
            return
        self._file = self._file or pq.ParquetWriter(
            self._path,
            table.schema,
            compression="zstd",
            use_dictionary=_DICTIONARY_COLUMNS,
            store_schema=not _is_coded(table),  # or its text would be read back as categories
        )
        self._file.write_table(table, row_group_size=max(1, len(table)))
