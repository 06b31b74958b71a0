"""Synthetic campus-card spending records: one line for each purchase, in time order."""

from collections.abc import Iterable
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrsched.model.randomness import stream

ACCOUNTS = 20_000
_PLACES = (
    "canteen-1",
    "canteen-2",
    "canteen-3",
    "bookstore",
    "laundry-a",
    "bathhouse",
    "cafeteria",
)
_PER_DAY = 60_000
_OPEN_S, _CLOSED_S = 6 * 3600, 23 * 3600


def account(number: int) -> str:
    return f"A{20_130_000 + number}"


def _table(texts: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([text.encode() for text in texts])


@cache
def _fields() -> dict[str, NDArray[np.bytes_]]:
    """Return every value of each field. Equal widths let a day's lines be one array."""
    seconds = range(_OPEN_S, _CLOSED_S)
    return {
        "time": _table(f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}," for s in seconds),
        "account": _table(f"{account(number)}," for number in range(ACCOUNTS)),
        "till": _table(f"{place},till-{till:02}," for place in _PLACES for till in range(1, 25)),
        "amount": _table(f"{tenths / 10:05.2f}," for tenths in range(5, 400)),
        "balance": _table(f"{tenths / 10:06.2f}\n" for tenths in range(5_000)),
    }


def _day(seed: int, day: int) -> bytes:
    draws, fields = stream(seed, "card records", day), _fields()
    layout: list[tuple[str, Any]] = [(name, values.dtype) for name, values in fields.items()]
    lines = np.empty(_PER_DAY, [("date", "S11"), *layout])
    lines["date"] = f"{date(2013, 9, 1) + timedelta(day)} ".encode()
    for name, values in fields.items():
        picks = draws.integers(len(values), size=_PER_DAY, dtype=np.int32)
        lines[name] = values.take(np.sort(picks) if name == "time" else picks)
    return lines.tobytes()


def write_records(path: Path, size_bytes: int, seed: int) -> None:
    """Write whole lines, as many as fit in `size_bytes`. A longer file extends a shorter one."""
    with path.open("wb") as file:
        day = 0
        while len(text := _day(seed, day)) <= (left := size_bytes - file.tell()):
            file.write(text)
            day += 1
        file.write(text[: text.rfind(b"\n", 0, left) + 1])
