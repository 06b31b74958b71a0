"""Step times measured for each placement of a model's GPUs, as in the traces of Pollux."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from mrsched.errors import InputError
from mrsched.inputs.limits import MIN_POSITIVE
from mrsched.inputs.readers.columns import Names, find_columns, header_columns, unused_notes
from mrsched.inputs.readers.gpu.profiles import ProfileReader
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table, find_header
from mrsched.model.profile import Profile

_NAMES: Names = {"placement": ("placement",), "batch": ("local_bsz",), "time": ("step_time",)}
_Placement = tuple[int, ...]  # the GPUs on each node, most first


def _is_header(keys: list[str]) -> bool:
    return find_columns(keys, _NAMES).keys() == _NAMES.keys()


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted([*path.glob("[!.]*placements.csv*"), *path.glob("*/placements.csv*")])


def _model(file: Path) -> str:
    """Return `bert` for bert-placements.csv, bert.csv and bert/placements.csv."""
    return (
        re.sub(r"(?i)[-_ ]*placements", "", file.name.split(".")[0]) or file.resolve().parent.name
    )


class PlacementReader(ProfileReader):
    """Reads one model from a file, or several from a folder."""

    name = "gpu-placements"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return bool(_files(path)) if path.is_dir() else find_header(head, _is_header) is not None

    def notes(self, path: Path) -> list[str]:
        headers = [self._open(file) for file in _files(path)]
        unused = (unused_notes(row, header_columns(t, row, _NAMES).values()) for t, row in headers)
        return list(dict.fromkeys(note for notes in unused for note in notes))

    def _open(self, path: Path) -> tuple[Table, Row]:
        table = Table(path, self.decimal)
        if (header := find_header(table.sample, _is_header)) is None:
            raise InputError(f"{path}: no header has placement, local_bsz and step_time")
        return table, header

    def read(self, path: Path) -> tuple[dict[str, Profile], Counter[str]]:
        if not (files := _files(path)):
            raise InputError(f"{path}: no file in it has a name that ends in placements.csv")
        profiles: dict[str, Profile] = {}
        skipped: Counter[str] = Counter()
        for file in files:
            if (name := _model(file)) in profiles:
                raise InputError(f"{file}: another file in {path} is also of the model {name!r}")
            profiles[name] = _profile(name, self._step_times_s(file, skipped))
        return profiles, +skipped

    def _step_times_s(self, file: Path, skipped: Counter[str]) -> dict[_Placement, float]:
        """Return the times at the largest of the batch sizes that most placements were run at."""
        table, header = self._open(file)
        at = header_columns(table, header, _NAMES)
        by_batch: dict[float, dict[_Placement, list[float]]] = defaultdict(dict)
        for row in table.rows(header):
            batch, time_s = (
                table.number(row, at[role], header.cells[at[role]], least=MIN_POSITIVE)
                for role in ("batch", "time")
            )
            by_batch[batch].setdefault(_placement(table, row, at["placement"]), []).append(time_s)
        if not by_batch:
            raise table.error(header, "there is no step time below the header")
        chosen = by_batch.pop(max(by_batch, key=lambda batch: (len(by_batch[batch]), batch)))
        others = (len(times) for found in by_batch.values() for times in found.values())
        skipped["rows at other batch sizes than the largest fully measured"] += sum(others)
        return {placement: fmean(times_s) for placement, times_s in chosen.items()}


def _placement(table: Table, row: Row, column: int) -> _Placement:
    digits = f"{table.number(row, column, 'placement'):.15g}"
    if not re.fullmatch("[1-9]+", digits):
        cause = "placement should have a digit for each node's GPUs, such as 22"
        raise table.error(row, f"{cause}, not {row.cells[column]!r}")
    return tuple(sorted(map(int, digits), reverse=True))


def _profile(name: str, times_s: dict[_Placement, float]) -> Profile:
    """Return the scaling of the packed placements, and the slowdown across nodes.

    That compares the widest placement on one node with its most even split over two.
    """
    # Of each width, the last is kept: that with the fewest nodes, and then the most even.
    ranked = sorted(times_s, key=lambda placement: (len(placement), placement), reverse=True)
    packed = {sum(placement): placement for placement in ranked}
    split = {sum(placement): placement for placement in ranked if len(placement) == 2}
    both = [width for width in split if len(packed[width]) == 1]
    slowdown = times_s[split[max(both)]] / times_s[packed[max(both)]] if both else None
    throughputs = {width: width / times_s[packed[width]] for width in sorted(packed)}
    return Profile(
        scaling={width: each / throughputs[min(packed)] for width, each in throughputs.items()},
        name=name,
        cross_node_slowdown=slowdown and max(1.0, slowdown),
    )
