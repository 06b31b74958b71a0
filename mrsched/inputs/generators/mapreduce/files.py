"""Real jobs over a user's own files."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from mrsched.errors import InputError
from mrsched.inputs.generators.mapreduce.real_jobs import (
    Arguments,
    OutputFolder,
    RealJobs,
    job_file,
)
from mrsched.inputs.settings import NonNegative
from mrsched.model.workload import Block, Program, Workload

# How a file begins. The keys of the first table are modules of the standard library.
_CODECS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", "lzma": rb"\xfd7zXZ\0"}
_NOT_READ = {
    "zip": rb"PK\x03\x04",
    "7z": rb"7z\xbc\xaf",
    "compress (.Z)": rb"\x1f\x9d",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18|LZ4Block",
    "lzo": rb"\x89LZO",
    "snappy": rb"\x82SNAPPY|\xff\x06\0\0sNaPpY",
    "Parquet": rb"PAR1\x15",
    "Avro": rb"Obj\x01",
}
_UNMARKED = (".snappy", ".lz4", ".deflate", ".orc")  # Hadoop's own have no telling first bytes


class FileJobs(RealJobs):
    """One job over all the files for each table of `arguments`. Job N writes `output/N.txt`."""

    files: Annotated[list[Path], Field(min_length=1)]
    job: Literal["text_search", "word_count"] | Path = Field(
        "text_search", union_mode="left_to_right"
    )
    arguments: Arguments
    output: OutputFolder = "output"
    map_s: NonNegative = 0.1
    reduce_s: NonNegative = 0.05

    def generate(self, seed: int) -> Workload:
        found = [path for given in self.files for path in _files(given)]
        links = [path for path in found if path.is_dir()]
        blocks = [block for path in found if path not in links for block in self._blocks(path)]
        file = job_file(self.job, self.arguments)
        jobs = []
        for number, arguments in enumerate(self.arguments, 1):
            program = Program(file, arguments, lambda _: blocks, f"{self.output}/{number}.txt")
            jobs.append(self.job_spec(str(number), blocks, program, seed, dataset="files"))
        return Workload(
            jobs, notes=[f"{link}: a link to a folder is not followed" for link in links]
        )

    def _blocks(self, path: Path) -> list[Block]:
        """Return a file's blocks. As in Hadoop, a compressed file is one block."""
        if not path.is_file():
            raise InputError(f"{path}: this is not a regular file, so it has no blocks")
        try:
            with path.open("rb") as file:
                head = file.read(10)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        for name, magic in _NOT_READ.items():
            if re.match(magic, head):
                raise InputError(f"{path}: a job cannot read inside {name} files; unpack it first")
        if path.suffix in _UNMARKED:
            raise InputError(
                f"{path}: a job cannot read inside {path.suffix} files; unpack it first"
            )
        for codec, magic in _CODECS.items():
            if re.match(magic, head):
                return [Block(path.absolute(), 0, path.stat().st_size, codec)]
        return self.split(path.absolute(), path.stat().st_size)


def _files(given: Path) -> list[Path]:
    """Return a file, or all the files and links below a folder, by name."""
    if not given.is_dir():
        return [given]

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    found = []
    for folder, subfolders, names in os.walk(given, onerror=refuse):
        found += [Path(folder, name) for name in names]
        found += filter(Path.is_symlink, (Path(folder, name) for name in subfolders))
    if not all(map(Path.is_dir, found)):
        return sorted(found)
    raise InputError(f"{given}: there is no file in this folder")
