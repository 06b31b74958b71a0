"""`fair-scheduler.xml`, in YARN's dialect and in Spark's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from mrsched.inputs.readers.hadoop.queue_file import QueueFile, QueueReader, choice, resources
from mrsched.inputs.readers.numbers import amount, whole_number
from mrsched.inputs.readers.xml_text import XmlFile

_Setting = tuple[str, Callable[[str], Any]]

_ORDER: _Setting = ("order", lambda text: choice(text, "fair", "fifo", "drf"))
_POOL: dict[str, _Setting] = {
    "weight": ("weight", amount),
    "schedulingPolicy": _ORDER,
    "schedulingMode": _ORDER,
    "maxRunningApps": ("max_jobs", whole_number),
    "maxRunningJobs": ("max_jobs", whole_number),
    "minSharePreemptionTimeout": ("min_share_timeout_s", amount),
    "fairSharePreemptionTimeout": ("fair_share_timeout_s", amount),
    "fairSharePreemptionThreshold": ("fair_share_threshold", lambda text: amount(text, 1)),
    "allowPreemptionFrom": ("preemptable", lambda text: choice(text, "true", "false") == "true"),
}
# Settings at the top of YARN's file, with the setting of a pool that each stands for.
_FOR_ROOT = {
    "defaultMinSharePreemptionTimeout": "minSharePreemptionTimeout",
    "defaultFairSharePreemptionTimeout": "fairSharePreemptionTimeout",
    "fairSharePreemptionTimeout": "fairSharePreemptionTimeout",
    "defaultFairSharePreemptionThreshold": "fairSharePreemptionThreshold",
}
_FOR_EVERY_POOL = {
    "queueMaxAppsDefault": "maxRunningApps",
    "poolMaxJobsDefault": "maxRunningApps",
    "queueMaxResourcesDefault": "maxResources",
    "defaultQueueSchedulingPolicy": "schedulingPolicy",
    "defaultQueueSchedulingMode": "schedulingPolicy",
    "defaultPoolSchedulingMode": "schedulingPolicy",
}


def _digits(text: str) -> int:
    """Parse a whole number as Spark does, which takes neither 2.0 nor 1e3."""
    if not text.isdecimal():
        raise ValueError(f"should be a whole number of 0 or more, not {text!r}")
    return whole_number(text)


_SPARK: dict[str, tuple[str, Callable[[str], Any], Any]] = {
    "weight": ("weight", _digits, 1),
    "minShare": ("min_share", _digits, 0),
    "schedulingMode": ("order", lambda text: choice(text, "fair", "fifo"), "fifo"),
}


def _text(element: Element) -> str:
    return (element.text or "").strip()


class FairXmlReader(QueueReader):
    name = "fair-scheduler"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return head.lstrip().startswith("<") and "allocations" in head and "<property" not in head

    def read(self, path: Path) -> QueueFile:
        xml = XmlFile(path)
        if (root := xml.root).tag != "allocations":
            raise xml.error(root, f"the root element is <{root.tag}>, not <allocations>")
        tags = {element.tag for element in root.iter()} - {"allocations", "pool"}
        is_spark = root.find("queue") is None and ("minShare" in tags or tags <= _SPARK.keys())
        parser = _Parser(xml)
        return parser.spark(root) if is_spark and len(root) else parser.yarn(root)


class _Parser:
    def __init__(self, xml: XmlFile) -> None:
        self._xml = xml
        self._file = QueueFile({})

    def _name(self, element: Element) -> str:
        return self._xml.required(element, "name")

    def _new_pool(self, parent: dict[str, Any], element: Element) -> dict[str, Any]:
        pools: dict[str, dict[str, Any]] = parent.setdefault("pools", {})
        if (name := self._name(element)) in pools:
            raise self._xml.error(element, f"two pools side by side are named {name!r}")
        return pools.setdefault(name, {})

    def spark(self, root: Element) -> QueueFile:
        """Parse Spark's dialect. As in Spark, a bad value gives a warning and the default."""
        file = self._file
        file.table["defaults"] = {"order": "fifo"}
        for element in root:
            if element.tag != "pool":
                file.ignored[element.tag] = None
                continue
            pool = self._new_pool(file.table, element)
            pool |= {key: default for key, _, default in _SPARK.values()}
            for child in element:
                if child.tag not in _SPARK:
                    file.ignored[child.tag] = None
                    continue
                key, parse, default = _SPARK[child.tag]
                try:
                    pool[key] = parse(_text(child))
                except ValueError as error:
                    place = f"{self._name(element)}: {child.tag}"
                    file.notes.append(f"{place}: it {error}; like Spark, using {default}")
                if key == "weight" and not pool[key]:
                    file.note_zero_weight(self._xml.line(child))
        return file

    def yarn(self, root: Element) -> QueueFile:
        table = self._file.table
        for element in root:
            tag = element.tag
            if tag in ("queue", "pool"):
                name = self._name(element)
                self._pool(
                    element, table if name == "root" else self._new_pool(table, element), name
                )
            elif tag == "user":
                for child in element:
                    self._user_limit(self._name(element), child)
            elif tag in ("userMaxAppsDefault", "userMaxJobsDefault"):
                self._user_limit("*", element)
            elif tag in _FOR_ROOT:
                table |= self._setting(_FOR_ROOT[tag], element, tag) | table
            elif tag in _FOR_EVERY_POOL:
                setting = self._setting(_FOR_EVERY_POOL[tag], element, tag)
                table["defaults"] = table.get("defaults", {}) | setting
            else:
                self._file.ignored[tag] = None
        if any(element.tag.startswith("scheduling") for element in root.iter()):
            table.setdefault("defaults", {}).setdefault("order", "fair")  # YARN's is not inherited
        if default_order := table.get("defaults", {}).get("order"):
            table.setdefault("order", default_order)
        return self._file

    def _user_limit(self, user: str, element: Element) -> None:
        if user == "*" or element.tag in ("maxRunningApps", "maxRunningJobs"):
            place = element.tag if user == "*" else f"user {user}: {element.tag}"
            limit = self._setting("maxRunningApps", element, place)["max_jobs"]
            self._file.table.setdefault("user_max_jobs", {})[user] = limit
        else:
            self._file.ignored[element.tag] = None

    def _pool(self, element: Element, pool: dict[str, Any], name: str) -> None:
        for child in element:
            if child.tag in ("queue", "pool"):
                self._pool(child, self._new_pool(pool, child), f"{name}.{self._name(child)}")
            else:
                pool |= self._setting(child.tag, child, f"queue {name}: {child.tag}")

    def _setting(self, tag: str, element: Element, place: str) -> dict[str, Any]:
        text = _text(element)
        try:
            if tag in ("minResources", "maxResources"):
                return resources(text, tag[:3], self._file.ignored)
            if tag in _POOL:
                key, parse = _POOL[tag]
                if (value := parse(text)) == 0 and key == "weight":
                    self._file.note_zero_weight(self._xml.line(element))
                return {key: value}
        except ValueError as error:
            raise self._xml.error(element, f"{place}: it {error}") from None
        self._file.ignored[tag] = None
        return {}
