"""`capacity-scheduler.xml`: its queues, and the templates of those that it creates on demand."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from mrsched.inputs.limits import MAX_NESTING, MAX_NUMBER, MIN_POSITIVE, TOO_DEEP
from mrsched.inputs.readers.hadoop.capacities import Maximum
from mrsched.inputs.readers.hadoop.capacity_file import CapacityFile, CapacityQueue
from mrsched.inputs.readers.hadoop.properties import Properties
from mrsched.inputs.readers.hadoop.queue_file import Kind, QueueFile, QueueReader, choice
from mrsched.inputs.readers.hadoop.resources import MEMORY, VCORES, Term, terms, without_weights
from mrsched.inputs.readers.numbers import amount, whole_number
from mrsched.inputs.readers.xml_text import XmlFile

_PREFIX = "yarn.scheduler.capacity."
_FLEXIBLE = "auto-queue-creation-v2"
_CREATED_LEVELS = 2  # YARN's default
_APPS = "max-parallel-apps"

_Value = TypeVar("_Value")


class CapacityXmlReader(QueueReader):
    name = "capacity-scheduler"

    @classmethod
    def recognises(cls, path: Path, head: str) -> bool:
        return head.lstrip().startswith("<") and _PREFIX in head

    def read(self, path: Path) -> QueueFile:
        return _Parser(Properties(XmlFile(path), _PREFIX)).parse()


def _or_off(parse: Callable[[str], _Value], off: _Value) -> Callable[[str], _Value]:
    """Return a parser that gives `off` for -1, which turns a setting off."""
    return lambda text: off if text in ("-1", "-1.0") else parse(text)


def _flag(text: str) -> bool:
    return choice(text, "true", "false") == "true"


def _both(size: float, unit: str) -> dict[str, Term]:
    return dict.fromkeys((VCORES, MEMORY), Term(size, unit))


_jobs = _or_off(whole_number, MAX_NUMBER)


class _Parser:
    """A queue's `scopes` are the prefixes of the properties that it takes, the strongest first."""

    def __init__(self, properties: Properties) -> None:
        self._properties = properties
        root = CapacityQueue("", "100", "", _both(100, "%"), {VCORES: Maximum(), MEMORY: Maximum()})
        self._file = CapacityFile(
            {},
            "capacity",
            notes=properties.notes,
            counts_only_memory="Dominant" not in properties.text("resource-calculator"),
            root=root,
            legacy=properties.get("legacy-queue-mode.enabled", _flag, True),
        )

    def parse(self) -> QueueFile:
        file, properties = self._file, self._properties
        if not properties.text("root.queues"):
            raise properties.error("root.queues", "it is missing, so there are no queues")
        properties.text("root.capacity")
        self._declared(file.root, "root")
        if (jobs := properties.get(_APPS, _or_off(whole_number, None), None)) is not None:
            file.table["defaults"] = {"max_jobs": jobs}
        for key in list(properties.unread()):
            if key.startswith("user.") and key.endswith(f".{_APPS}"):
                user = key.removesuffix(f".{_APPS}").partition(".")[2] or "*"
                file.table.setdefault("user_max_jobs", {})[user] = properties.get(key, _jobs, 0)
        offers = _or_off(whole_number, 0)
        file.rack_after_offers = properties.get("node-locality-delay", offers, 40)
        further = properties.get("rack-locality-additional-delay", offers, 0)
        file.remote_after_offers = file.rack_after_offers + further
        file.ignored |= dict.fromkeys(properties.unread())
        return file

    def _key(self, scopes: Sequence[str], name: str) -> str:
        """Return the strongest property of this name that is set, or else the first."""
        keys = [f"{scope}.{name}".lstrip(".") for scope in scopes]
        return ([key for key in keys if self._properties.text(key)] or keys)[0]

    def _get(
        self, scopes: Sequence[str], name: str, parse: Callable[[str], _Value], default: _Value
    ) -> _Value:
        return self._properties.get(self._key(scopes, name), parse, default)

    def _declared(self, queue: CapacityQueue, scope: str) -> None:
        """Fill in a declared queue, and all below it."""
        properties, key = self._properties, f"{scope}.queues"
        names = [name for name in map(str.strip, properties.text(key).split(",")) if name]
        if len(set(names)) < len(names) or any("." in name for name in names):
            raise properties.error(key, "each name should stand once, and have no dot")
        if names and scope.count(".") >= MAX_NESTING:
            raise properties.error(key, TOO_DEEP)
        self._limits(queue, [scope])
        for name in names:
            queue.children[name] = child = self._child(queue, name, [f"{scope}.{name}"])
            self._declared(child, f"{scope}.{name}")
        if self._file.legacy:
            self._check_legacy(key, list(queue.children.values()))
        if self._get([scope], f"{_FLEXIBLE}.enabled", _flag, False):
            self._flexible_templates(queue, scope, _CREATED_LEVELS)
        elif self._get([scope], "auto-create-child-queue.enabled", _flag, False):
            scopes = [f"{scope}.leaf-queue-template"]
            queue.templates["leaf"] = leaf = self._child(queue, "*", scopes, "0")
            self._limits(leaf, scopes)
            self._leaf_settings(leaf, scopes)
        if not queue.below():
            self._leaf_settings(queue, [scope])
        elif not self._file.counts_only_memory:
            queue.settings["order"] = "drf"

    def _flexible_templates(self, parent: CapacityQueue, scope: str, levels: int) -> None:
        """Add the templates of created queues. One for `root.*` holds for each child of root."""
        above = scope.rpartition(".")[0]
        owners = [scope, f"{above}.*"] if above else [scope]
        kinds: tuple[Kind, ...] = ("leaf", "parent") if levels > 1 else ("leaf",)
        for kind in kinds:
            names = (f"{kind}-template", "template")
            scopes = [f"{owner}.{_FLEXIBLE}.{name}" for name in names for owner in owners]
            parent.templates[kind] = queue = self._child(parent, "*", scopes, "1w")
            self._limits(queue, scopes)
            if kind == "leaf":
                self._leaf_settings(queue, scopes, has_factor=False)
            else:
                self._flexible_templates(queue, f"{scope}.*", levels - 1)

    def _child(
        self, parent: CapacityQueue, name: str, scopes: Sequence[str], default: str = ""
    ) -> CapacityQueue:
        """Return a queue with only its capacity. Without a default, it must state one."""
        properties, key = self._properties, self._key(scopes, "capacity")
        if not (text := properties.text(key) or default):
            raise properties.error(key, "it is missing")
        capacity = properties.get(key, self._capacity, None) or self._capacity(default)
        if properties.text(key) and not any(term.size for term in capacity.values()):
            self._file.note_zero_weight(properties.line(key))
        path = f"{parent.path}.{name}".lstrip(".")
        return CapacityQueue(path, text, properties.place(key), capacity, dict(parent.maxima))

    def _terms(self, text: str) -> dict[str, Term]:
        if text.startswith("["):
            return terms(text, self._file.ignored)
        return (
            _both(amount(text[:-1]), "w") if text.endswith("w") else _both(amount(text, 100), "%")
        )

    def _capacity(self, text: str) -> dict[str, Term]:
        found = _or_off(self._terms, _both(0.0, "%"))(text)
        if MEMORY not in found and (self._file.counts_only_memory or not found):
            raise ValueError(f"should be like '[memory=1024,vcores=2]', not {text!r}")
        return found

    def _maximum(self, text: str) -> dict[str, Term]:
        return without_weights(_or_off(self._terms, _both(100.0, "%"))(text))

    def _limits(self, queue: CapacityQueue, scopes: Sequence[str]) -> None:
        """Fill in what a parent and a leaf both have."""
        stated: dict[str, Term] = self._get(scopes, "maximum-capacity", self._maximum, {})
        for resource, term in stated.items():
            # YARN takes a maximum of zero for none, unless it is a percentage in the legacy mode.
            if term != (100, "%") and (term.size or (term.unit and self._file.legacy)):
                queue.maxima[resource] = queue.maxima[resource].of_child(term)
                queue.limited.append(resource)
        if (disabled := self._get(scopes, "disable_preemption", _flag, None)) is not None:
            queue.settings["preemptable"] = not disabled
        if (jobs := self._get(scopes, _APPS, _jobs, None)) is not None:
            queue.settings["max_jobs"] = jobs

    def _leaf_settings(
        self, leaf: CapacityQueue, scopes: Sequence[str], has_factor: bool = True
    ) -> None:
        """Fill in a leaf's user limits and order. Without `has_factor`, no default factor holds."""
        settings, or_global = leaf.settings, [*scopes, ""]
        holders, usual = (or_global, 1.0) if has_factor else (scopes, math.inf)
        factor = self._get(holders, "user-limit-factor", _or_off(amount, math.inf), usual)
        if factor < math.inf:
            settings["user_limit_factor"] = max(factor, MIN_POSITIVE)  # at 0, one task still starts
        least = _or_off(lambda text: amount(text, 100), 100.0)
        if (percent := self._get(or_global, "minimum-user-limit-percent", least, 100.0)) < 100:
            settings["user_min_part"] = percent / 100
        order = self._get(scopes, "ordering-policy", lambda text: choice(text, "fifo", "fair"), "")
        if order or not self._file.counts_only_memory:
            settings["order"] = order or "fifo"

    def _check_legacy(self, key: str, siblings: Sequence[CapacityQueue]) -> None:
        stated = [term for queue in siblings for term in queue.capacity.values() if term.size]
        units = {term.unit for term in stated}
        has_vector = any(
            "[" in queue.text and term.unit
            for queue in siblings
            for term in queue.capacity.values()
        )
        if len(units) > 1 or has_vector:
            self._file.notes.append(
                f"line {self._properties.line(key)}: YARN takes these queues' capacities only with "
                "legacy-queue-mode.enabled = false; they are divided as in that mode"
            )
        elif units == {"%"}:
            total = sum(queue.term(MEMORY).size for queue in siblings)
            if abs(total - 100) > 0.05:
                raise self._properties.error(key, f"their capacities add up to {total:g}, not 100")
