"""Word count. The output has a line `word<TAB>count` for each word, in byte order."""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO


def map_block(chunks: Iterator[bytes], out: BinaryIO) -> None:
    """Count a block's words. White space and commas separate words."""
    counts: Counter[bytes] = Counter()
    for chunk in chunks:
        counts.update(chunk.replace(b",", b" ").split())
    _write(counts, out)


def reduce_parts(parts: Iterator[BinaryIO], out: BinaryIO) -> None:
    """Add up the blocks' counts."""
    counts: Counter[bytes] = Counter()
    for part in parts:
        for line in part:
            word, count = line.split(b"\t")
            counts[word] += int(count)
    _write(counts, out)


def _write(counts: Counter[bytes], out: BinaryIO) -> None:
    out.writelines(b"%s\t%d\n" % pair for pair in sorted(counts.items()))
