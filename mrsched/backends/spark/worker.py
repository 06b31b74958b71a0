"""What runs inside a Spark task. It is sent by value, and uses the standard library alone."""

import gc
import importlib
import os
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

CHUNK_BYTES = 1 << 20


def unpacked_chunks(path: str, codec: str) -> Iterator[bytes]:
    """Yield all the lines of a compressed file, as `line_chunks` does. `codec` is a module."""
    try:
        yield from line_chunks(path, 0, sys.maxsize, importlib.import_module(codec).open)
    except Exception as error:  # each codec has errors of its own, and none names the file
        raise OSError(f"{path} cannot be unpacked: {error}") from None


def line_chunks(
    path: str, start: int, end: int, opener: Callable[[str, str], Any] = open
) -> Iterator[bytes]:
    """Yield the lines that begin in a byte range, several at a time. Each ends in a newline."""
    with opener(path, "rb") as file:
        if start:
            # The line under way at `start` belongs to an earlier block.
            file.seek(start - 1)
            while file.tell() < end:
                piece = file.readline(min(CHUNK_BYTES, end - file.tell()))
                if not piece or piece.endswith(b"\n"):
                    break
        while file.tell() < end and (chunk := file.read(min(CHUNK_BYTES, end - file.tell()))):
            if not chunk.endswith(b"\n"):
                chunk += file.readline()
            yield chunk if chunk.endswith(b"\n") else chunk + b"\n"


def _opened(paths: Sequence[str]) -> Iterator[BinaryIO]:
    for path in paths:
        with Path(path).open("rb") as file:
            yield file


def _function(job_file: tuple[str, bytes], name: str) -> Any:
    path, source = job_file
    namespace: dict[str, Any] = {"__name__": "job", "__file__": path}
    exec(compile(source, path, "exec"), namespace)
    return namespace[name]


def run_map(
    job_file: tuple[str, bytes],
    arguments: Mapping[str, Any],
    block: tuple[str, int, int],
    out: str,
    codec: str | None = None,
) -> None:
    chunks = unpacked_chunks(block[0], codec) if codec else line_chunks(*block)
    with Path(out).open("wb") as file:
        _function(job_file, "map_block")(chunks, file, **arguments)


def run_reduce(
    job_file: tuple[str, bytes], arguments: Mapping[str, Any], parts: Sequence[str], out: str
) -> None:
    with Path(out).open("wb") as file:
        _function(job_file, "reduce_parts")(_opened(parts), file, **arguments)


def run_stage(
    job_file: tuple[str, bytes],
    arguments: Mapping[str, Any],
    stage: str,
    task: int,
    parents: Mapping[str, Sequence[str]],
    out: str,
) -> None:
    with Path(out).open("wb") as file:
        opened = {name: _opened(paths) for name, paths in parents.items()}
        _function(job_file, stage)(task, opened, file, **arguments)


def executor_fingerprint() -> str:
    """Return text that only this executor gives. Python is not told the executor's id."""
    return f"{socket.gethostname()} {os.environ['SPARK_LOCAL_DIRS']}"


def run_paced(
    step: Callable[[], None] | None,
    holds: Sequence[tuple[str, float]],
    place: int,
    partition: Iterable[object],
) -> list[float]:
    """Hold one device of an attempt, and return how long the attempt's step took on it.

    `holds[place]` is the executor's fingerprint and the time to hold it until. Only the first
    device runs the step.
    """
    list(partition)  # Spark reuses a Python worker only if its input was read to the end
    fingerprint, until_epoch_s = holds[place]
    if fingerprint != executor_fingerprint():
        # Spark moves a task whose executor is going away, but the records must stay true.
        raise RuntimeError("Spark put the task on another executor than the one chosen")
    began_s = time.perf_counter()
    if step is not None and place == 0:
        step()
    busy_s = time.perf_counter() - began_s
    time.sleep(max(0.0, until_epoch_s - time.time()))
    return [busy_s]


def warm_up(hold_s: float, place: int, partition: Iterable[object]) -> list[tuple[str, float]]:
    """Keep a Python worker busy, so that the next slot starts its own.

    Returns the executor's fingerprint and the time on its clock.
    """
    list(partition)
    gc.freeze()  # PySpark collects after every task, which costs 10 ms with its modules in view
    time.sleep(hold_s)
    return [(executor_fingerprint(), time.time())]


def check_paths(
    sizes: Mapping[str, int], folder: str, place: int, partition: Iterable[object]
) -> list[str]:
    """Return why this executor cannot read the inputs or write to the folder, or else ""."""
    list(partition)
    for path, size in sizes.items():
        if not os.access(path, os.R_OK):
            return [f"cannot read {path}"]
        if Path(path).stat().st_size < size:
            return [f"sees a shorter file at {path}"]
    return [""] if os.access(folder, os.W_OK | os.X_OK) else [f"cannot write to {folder}"]
