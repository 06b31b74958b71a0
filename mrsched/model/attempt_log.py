"""The record of every attempt, in flat arrays, because a run makes millions."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mrsched.model.arrays import Doubles, Ints, doubles, ints

Outcome = Literal["done", "continued", "preempted", "failed", "killed"]

ATTEMPT_COLUMNS = (
    "job", "stage", "task", "attempt", "node", "device", "width",
    "start_s", "finish_s", "overhead_s", "power_w", "locality", "outcome",
)  # fmt: skip
TEXT_COLUMNS = ("job", "stage", "device", "outcome")

# Nodes and localities are still numbers here.
AttemptRow = tuple[str, str, int, int, int, str, int, float, float, float, float, int, Outcome]

_WHOLE_COLUMNS = ("texts", "task", "attempt", "node", "width", "locality")
_REAL_COLUMNS = ("start_s", "finish_s", "overhead_s", "power_w")
_WHOLES: int = len(_WHOLE_COLUMNS)
_REALS: int = len(_REAL_COLUMNS)
_CHUNK_ROWS: int = 1024


class AttemptLog:
    """Reads as a sequence of rows. Neighbouring rows with the same texts share them."""

    texts: list[tuple[str, str, str, Outcome]]
    _job: str | None  # these four repeat the last of them
    _stage: str | None
    _device: str | None
    _outcome: Outcome | None
    _wholes: Ints
    _reals: Doubles
    _rows: int  # in those two arrays
    _full: list[tuple[Any, Any]]  # the earlier pairs of arrays

    def __init__(self, rows: Iterable[AttemptRow] = ()) -> None:
        self.clear()
        self._begin_chunk()
        for row in rows:
            self.add(*row)

    def add(
        self, job: str, stage: str, task: int, attempt: int, node: int, device: str, width: int,
        start_s: float, finish_s: float, overhead_s: float, power_w: float, locality: int,
        outcome: Outcome,
    ) -> None:  # fmt: skip
        is_alike: bool = job is self._job and stage is self._stage and device is self._device
        if not (is_alike and outcome is self._outcome):
            self._job, self._stage, self._device, self._outcome = job, stage, device, outcome
            self.texts.append((job, stage, device, outcome))
        if self._rows == _CHUNK_ROWS:
            self._full.append((np.asarray(self._wholes), np.asarray(self._reals)))
            self._begin_chunk()
        at = self._rows * _WHOLES
        self._wholes[at] = len(self.texts) - 1
        self._wholes[at + 1] = task
        self._wholes[at + 2] = attempt
        self._wholes[at + 3] = node
        self._wholes[at + 4] = width
        self._wholes[at + 5] = locality
        at = self._rows * _REALS
        self._reals[at] = start_s
        self._reals[at + 1] = finish_s
        self._reals[at + 2] = overhead_s
        self._reals[at + 3] = power_w
        self._rows += 1

    def _begin_chunk(self) -> None:
        self._wholes, self._reals = ints(_CHUNK_ROWS * _WHOLES), doubles(_CHUNK_ROWS * _REALS)
        self._rows = 0

    def clear(self) -> None:
        self.texts, self._full, self._rows = [], [], 0
        self._job = self._stage = self._device = self._outcome = None

    def numbers(self) -> dict[str, NDArray[Any]]:
        """Return a copy of each numeric column. That named `texts` has places in `self.texts`."""
        chunks = zip(*self._full, (self._wholes, self._reals), strict=True)
        wholes, reals = map(np.concatenate, chunks)
        columns = [
            *wholes.reshape(-1, _WHOLES)[: len(self)].T.astype(np.int64, order="C"),
            *reals.reshape(-1, _REALS)[: len(self)].T.copy(),
        ]
        return dict(zip(_WHOLE_COLUMNS + _REAL_COLUMNS, columns, strict=True))

    def __len__(self) -> int:
        return len(self._full) * _CHUNK_ROWS + self._rows

    def __iter__(self) -> Iterator[AttemptRow]:
        columns = {name: column.tolist() for name, column in self.numbers().items()}
        texts = [self.texts[place] for place in columns["texts"]]
        for place, name in enumerate(TEXT_COLUMNS):
            columns[name] = [own[place] for own in texts]
        return zip(*[columns[name] for name in ATTEMPT_COLUMNS], strict=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AttemptLog) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"AttemptLog({list(self)!r})"
