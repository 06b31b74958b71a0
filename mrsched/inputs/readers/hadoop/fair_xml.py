"""`fair-scheduler.xml`: YARN's dialect, and the reader of both it and Spark's."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from mrsched.inputs.limits import MAX_NUMBER
from mrsched.inputs.readers.hadoop.queue_file import (
    QueueFile,
    QueueReader,
    Template,
    choice,
    new_pool,
    pools_by_path,
)
from mrsched.inputs.readers.hadoop.resources import (
    MEMORY,
    VCORES,
    absolute,
    capped,
    terms,
    without_weights,
)
from mrsched.inputs.readers.hadoop.spark_pools import is_sparks, spark_pools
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
    "minSharePreemptionTimeout": ("min_share_timeout_s", capped),
    "fairSharePreemptionTimeout": ("fair_share_timeout_s", capped),
    "fairSharePreemptionThreshold": ("fair_share_threshold", lambda text: amount(text, 1)),
    "allowPreemptionFrom": ("preemptable", lambda text: choice(text, "true", "false") == "true"),
}
_BOUNDS = {"minResources": "min", "maxResources": "max", "maxChildResources": "max"}
_MAXIMA = (f"max_{VCORES}", f"max_{MEMORY}")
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


class FairXmlReader(QueueReader):
    name = "fair-scheduler"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return head.lstrip().startswith("<") and "allocations" in head and "<property" not in head

    def read(self, path: Path) -> QueueFile:
        xml = XmlFile(path)
        if (root := xml.root).tag != "allocations":
            raise xml.error(root, f"the root element is <{root.tag}>, not <allocations>")
        return spark_pools(xml) if is_sparks(root) else _Parser(xml).parse()


class _FairFile(QueueFile):
    def on_cluster(self, whole: Mapping[str, float]) -> QueueFile:
        """Raise each maximum to the queue's minimum, as YARN does."""
        file = copy.deepcopy(self)
        for path, pool in pools_by_path(file.table):
            settings = file.table.get("defaults", {}) | pool
            for resource, total in whole.items():
                least, most = (settings.get(f"{end}_{resource}") for end in ("min", "max"))
                if least and most is not None and absolute(most, total) < absolute(least, total):
                    pool[f"max_{resource}"] = least
                    file.notes.append(f"{path}: as in YARN, maxResources is raised to minResources")
        return file


class _Parser:
    def __init__(self, xml: XmlFile) -> None:
        self._xml = xml
        self._file = _FairFile({}, "fair")
        # A queue's maximum replaces the default as a whole, even if it names only one resource.
        has_default = xml.root.find("queueMaxResourcesDefault") is not None
        self._unlimited: dict[str, Any] = dict.fromkeys(_MAXIMA, MAX_NUMBER) if has_default else {}

    def parse(self) -> QueueFile:
        root, table = self._xml.root, self._file.table
        for element in root:
            tag = element.tag
            if tag in ("queue", "pool"):
                name = self._xml.required(element, "name")
                if name.lower() == "root":
                    self._pool(element, table, name, "")
                else:
                    self._pool(element, new_pool(self._xml, element, table), name, name)
            elif tag == "user":
                for child in element:
                    self._user_limit(self._xml.required(element, "name"), child)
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
        self._file.give_root_the_defaults()
        for parent in (table, *(pool for _, pool in pools_by_path(table))):
            if parent.get("preemptable") is False:  # a child cannot undo this
                for child in parent.get("pools", {}).values():
                    child["preemptable"] = False
        return self._file

    def _user_limit(self, user: str, element: Element) -> None:
        if user == "*" or element.tag in ("maxRunningApps", "maxRunningJobs"):
            place = element.tag if user == "*" else f"user {user}: {element.tag}"
            limit = self._setting("maxRunningApps", element, place)["max_jobs"]
            self._file.table.setdefault("user_max_jobs", {})[user] = limit
        else:
            self._file.ignored[element.tag] = None

    def _pool(self, element: Element, pool: dict[str, Any], label: str, path: str) -> None:
        """Fill in a pool's table. `label` is its path as the file spells it, for messages."""
        for_created: dict[str, Any] = {}
        for child in element:
            if child.tag in ("queue", "pool"):
                name, table = self._xml.required(child, "name"), new_pool(self._xml, child, pool)
                self._pool(child, table, f"{label}.{name}", f"{path}.{name}".lstrip("."))
            else:
                target = for_created if child.tag == "maxChildResources" else pool
                target |= self._setting(child.tag, child, f"queue {label}: {child.tag}")
        if element.get("type") == "parent" or (for_created and ("pools" in pool or not path)):
            templates = self._file.templates
            templates[path, "leaf"] = templates[path, "parent"] = Template(for_created)
        elif for_created:
            self._file.ignored["maxChildResources of a leaf"] = None
        if (kind := element.get("type", "parent")) not in ("parent", "leaf"):
            self._file.ignored[f'type="{kind}"'] = None

    def _setting(self, tag: str, element: Element, place: str) -> dict[str, Any]:
        text = (element.text or "").strip()
        try:
            if bound := _BOUNDS.get(tag):
                found = without_weights(terms(text, self._file.ignored))
                is_own_maximum = bound == "max" and element.tag not in _FOR_EVERY_POOL
                return (self._unlimited if is_own_maximum else {}) | {
                    f"{bound}_{resource}": f"{size:g}%" if unit else size
                    for resource, (size, unit) in found.items()
                }
            if tag in _POOL:
                key, parse = _POOL[tag]
                if (value := parse(text)) == 0 and key == "weight":
                    self._file.note_zero_weight(self._xml.line(element))
                return {key: value}
        except ValueError as error:
            raise self._xml.error(element, f"{place}: it {error}") from None
        self._file.ignored[tag] = None
        return {}
