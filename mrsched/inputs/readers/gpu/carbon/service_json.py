"""The JSON that Electricity Maps and carbonintensity.org.uk return, as a table."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mrsched.errors import InputError, Source, Steps
from mrsched.inputs.limits import MAX_NESTING, MAX_NUMBER, TOO_DEEP
from mrsched.inputs.readers.json_stream import json_objects
from mrsched.inputs.readers.numbers import number
from mrsched.inputs.readers.rows import Row
from mrsched.inputs.readers.tables import Table

_BEGINNING = re.compile(r"[\s\[]*\{")
# The keys that hold for all that is nested in their object, and the column of each.
_INHERITED = {
    "datetime": "time",
    "from": "time",
    "zone": "zone",
    "countryCode": "zone",
    "shortname": "zone",
    "emissionFactorType": "type",
}
_LISTS = ("data", "history", "forecast", "regions")


def is_service_json(head: str) -> bool:
    is_british = '"intensity"' in head and '"from"' in head
    return bool(_BEGINNING.match(head)) and (is_british or '"carbonIntensity"' in head)


def is_json(head: str) -> bool:
    return bool(_BEGINNING.match(head))


def _cell(value: object) -> str:
    return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value)


class ServiceTable(Table):
    """A row for each entry of one answer, or of several. A row's `line` is its index."""

    def __init__(self, path: Path) -> None:
        self.path, self.sample = path, ""
        self._entries: list[tuple[Source, Steps, dict[str, str]]] = []
        for source, answer in json_objects(path):
            self._collect(source, (), answer, {})
        if not self._entries:
            raise InputError(f"{path}: it has no entry with carbonIntensity or intensity")
        names = dict.fromkeys(name for _, _, cells in self._entries for name in cells)
        self.header = Row(-1, list({"time": None} | names))

    def _collect(self, source: Source, steps: Steps, entry: Any, outer: dict[str, str]) -> None:
        if len(steps) > MAX_NESTING:
            raise InputError(f"{source.at()}: {TOO_DEEP}")
        if not isinstance(entry, dict):
            raise source.error("this should be an object", *steps)
        cells = outer | {
            name: _cell(entry[key]) for key, name in _INHERITED.items() if key in entry
        }
        inner = [key for key in _LISTS if key in entry]
        for key in inner:
            if isinstance(entry[key], list):
                for index, one in enumerate(entry[key]):
                    self._collect(source, (*steps, key, index), one, cells)
            else:
                self._collect(source, (*steps, key), entry[key], cells)
        if inner:
            return
        kind, intensity = cells.pop("type", ""), entry.get("intensity")
        if "carbonIntensity" in entry:
            values = {f"carbonIntensity {kind}".strip(): entry["carbonIntensity"]}
        elif isinstance(intensity, dict) and intensity.keys() & {"actual", "forecast"}:
            values = {key: intensity[key] for key in ("actual", "forecast") if key in intensity}
        else:
            raise source.error(
                "this has no carbonIntensity, and no actual or forecast intensity", *steps
            )
        # Neither service states its unit in an answer.
        cells |= {f"{name} (g/kWh)": _cell(value) for name, value in values.items()}
        self._entries.append((source, steps, cells))

    def rows(self, header: Row | None = None) -> Iterator[Row]:
        for index, (_, _, cells) in enumerate(self._entries):
            yield Row(index, [cells.get(name, "") for name in self.header.cells])

    def where(self, row: Row) -> str:
        if row.line < 0:
            return str(self.path)
        source, steps, _ = self._entries[row.line]
        return source.at(*steps)

    def number(self, row: Row, column: int, name: str, least: float = -MAX_NUMBER) -> float:
        try:
            return number(row.cells[column], least)
        except ValueError as error:
            raise self.error(row, f"{name} {error}") from None
