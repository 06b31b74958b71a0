"""`capacity-scheduler.xml`. A queue's capacity becomes its weight among its siblings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element

from mrsched.errors import InputError
from mrsched.inputs.limits import MAX_NESTING, TOO_DEEP
from mrsched.inputs.readers.hadoop.queue_file import QueueFile, QueueReader, choice, resources
from mrsched.inputs.readers.numbers import amount, whole_number
from mrsched.inputs.readers.xml_text import XmlFile

_PREFIX = "yarn.scheduler.capacity."
_OFF = ("-1", "-1.0")

_Value = TypeVar("_Value")


class CapacityXmlReader(QueueReader):
    name = "capacity-scheduler"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return head.lstrip().startswith("<") and _PREFIX in head

    def read(self, path: Path) -> QueueFile:
        return _Parser(XmlFile(path)).parse()


def _percent(text: str) -> float:
    return amount(text, 100)


class _Parser:
    def __init__(self, xml: XmlFile) -> None:
        self._xml, self._file = xml, QueueFile({}, closed=True)
        self._elements: dict[str, Element] = {}
        self._values: dict[str, str] = {}
        for one in xml.root.iter("property"):
            key = one.findtext("name", "").strip().removeprefix(_PREFIX)
            text = one.findtext("value", "").strip()
            if self._values.get(key, text) != text:
                note = f"line {xml.line(one)}: {key} is set again; like Hadoop, using the last"
                self._file.notes.append(note)
            self._elements[key], self._values[key] = one, text
        self._used: set[str] = set()
        self._dominant = "Dominant" in self._text("resource-calculator")

    def _text(self, key: str) -> str:
        self._used.add(key)
        return self._values.get(key, "")

    def _error(self, key: str, cause: object) -> InputError:
        where = self._xml.at(self._elements[key]) if key in self._elements else self._xml.path
        return InputError(f"{where}: {_PREFIX}{key}: {cause}")

    def _get(
        self, key: str, parse: Callable[[str], _Value], default: _Value, off: _Value
    ) -> _Value:
        """Return a parsed property: `default` if it is missing, and `off` if it is -1."""
        text = self._text(key)
        try:
            return off if text in _OFF else parse(text) if text else default
        except ValueError as error:
            raise self._error(key, f"it {error}") from None

    def parse(self) -> QueueFile:
        file = self._file
        if not self._text("root.queues"):
            raise self._error("root.queues", "it is missing, so there are no queues")
        self._text("root.capacity")
        file.table = self._queue("root", 100.0)
        file.rack_after_offers = self._get("node-locality-delay", whole_number, 40, 0)
        further = self._get("rack-locality-additional-delay", whole_number, 0, 0)
        file.remote_after_offers = file.rack_after_offers + further
        file.ignored |= {
            k: None for k, text in self._values.items() if text and k not in self._used
        }
        return file

    def _queue(self, path: str, parent_most: float) -> dict[str, Any]:
        """Return a queue's table. Its parent may hold `parent_most` percent of the cluster."""
        pool: dict[str, Any] = {}
        key, most = f"{path}.maximum-capacity", parent_most
        if self._text(key).startswith("["):
            pool = self._get(key, lambda t: resources(t, "max", self._file.ignored), pool, pool)
        elif (percent := self._get(key, _percent, 100.0, 100.0)) < 100:
            most *= percent / 100
            pool |= resources(f"{most:f}%", "max", {})
        if self._text(f"{path}.disable_preemption").lower() == "true":
            pool["preemptable"] = False
        if (jobs := self._get(f"{path}.max-parallel-apps", whole_number, None, None)) is not None:
            pool["max_jobs"] = jobs
        names = [name for name in map(str.strip, self._text(f"{path}.queues").split(",")) if name]
        if not names:
            return pool | self._leaf_settings(path)
        if len(set(names)) < len(names) or any("." in name for name in names):
            raise self._error(f"{path}.queues", "each name should stand once, and have no dot")
        if path.count(".") >= MAX_NESTING:
            raise self._error(f"{path}.queues", TOO_DEEP)
        if self._dominant:
            pool["order"] = "drf"
        weights = self._weights(path, names)
        pools = {n: {"weight": weights[n]} | self._queue(f"{path}.{n}", most) for n in names}
        return pool | {"pools": pools}

    def _weights(self, path: str, names: list[str]) -> dict[str, float]:
        weights, in_percent = {}, True
        for name in names:
            key = f"{path}.{name}.capacity"
            if not (text := self._text(key)):
                raise self._error(key, "it is missing")
            in_percent = in_percent and not text.endswith(("w", "]"))
            weights[name] = self._get(key, self._weight, 0.0, 0.0)
            if not weights[name]:
                self._file.note_zero_weight(self._xml.line(self._elements[key]))
        if in_percent and abs((total := sum(weights.values())) - 100) > 0.05 and total:
            raise self._error(f"{path}.queues", f"their capacities add up to {total:g}, not 100")
        return weights

    def _weight(self, text: str) -> float:
        if not text.startswith("["):
            return amount(text[:-1]) if text.endswith("w") else _percent(text)
        found = resources(text, "min", self._file.ignored)
        size = found.get("min_share" if self._dominant else "min_memory_mb")
        if not isinstance(size, float):
            raise ValueError(f"should be like '[memory=1024,vcores=2]', not {text!r}")
        return size

    def _leaf_settings(self, path: str) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        factor: float | None = 1.0
        percent = 100.0
        for prefix in ("", f"{path}."):
            factor = self._get(f"{prefix}user-limit-factor", amount, factor, None)
            percent = self._get(f"{prefix}minimum-user-limit-percent", _percent, percent, 100.0)
        if factor is not None:
            settings["user_limit_factor"] = factor
        if percent < 100:
            settings["user_min_part"] = percent / 100
        order = self._get(f"{path}.ordering-policy", lambda t: choice(t, "fifo", "fair"), "", "")
        if order or self._dominant:
            settings["order"] = order or "fifo"
        return settings
