"""Spark's dialect of `fairscheduler.xml`."""

from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

from mrsched.inputs.readers.hadoop.queue_file import QueueFile, choice, new_pool
from mrsched.inputs.readers.numbers import whole_number
from mrsched.inputs.readers.xml_text import XmlFile


def _digits(text: str) -> int:
    """Parse a whole number as Spark does, which takes neither 2.0 nor 1e3."""
    if not text.isdecimal():
        raise ValueError(f"should be a whole number of 0 or more, not {text!r}")
    return whole_number(text)


_SETTINGS: dict[str, tuple[str, Callable[[str], Any], Any]] = {
    "weight": ("weight", _digits, 1),
    "minShare": ("min_share", _digits, 0),
    "schedulingMode": ("order", lambda text: choice(text, "fair", "fifo"), "fifo"),
}


def is_sparks(root: Element) -> bool:
    """Return whether `<allocations>` is in Spark's dialect, and not in YARN's."""
    if not len(root) or root.find("queue") is not None or root.find("pool[@type]") is not None:
        return False
    tags = {element.tag for element in root.iter()} - {"allocations", "pool"}
    return "minShare" in tags or tags <= _SETTINGS.keys()


def spark_pools(xml: XmlFile) -> QueueFile:
    """Parse the file. As in Spark, a bad value gives a warning and the default."""
    file = QueueFile({"defaults": {"order": "fifo"}})
    for element in xml.root:
        if element.tag != "pool":
            file.ignored[element.tag] = None
            continue
        pool = new_pool(xml, element, file.table)
        pool |= {key: default for key, _, default in _SETTINGS.values()}
        for child in element:
            if child.tag not in _SETTINGS:
                file.ignored[child.tag] = None
                continue
            key, parse, default = _SETTINGS[child.tag]
            try:
                pool[key] = parse((child.text or "").strip())
            except ValueError as error:
                place = f"{xml.required(element, 'name')}: {child.tag}"
                file.notes.append(f"{place}: it {error}; like Spark, using {default}")
            if key == "weight" and not pool[key]:
                file.note_zero_weight(xml.line(child))
    return file
