"""The name and value pairs of a Hadoop configuration file."""

from collections.abc import Callable, Iterator
from typing import TypeVar
from xml.etree.ElementTree import Element

from mrsched.errors import InputError
from mrsched.inputs.readers.xml_text import XmlFile

_Value = TypeVar("_Value")


class Properties:
    """The properties by their names less `prefix`. It keeps track of which have been read."""

    def __init__(self, xml: XmlFile, prefix: str) -> None:
        self._xml, self._prefix = xml, prefix
        self._elements: dict[str, Element] = {}
        self._values: dict[str, str] = {}
        self._used: set[str] = set()
        self.notes: list[str] = []
        for one in xml.root.iter("property"):
            key = one.findtext("name", one.get("name", "")).strip().removeprefix(prefix)
            text = one.findtext("value", one.get("value", "")).strip()
            if self._values.get(key, text) != text:
                note = f"line {xml.line(one)}: {key} is set again; like Hadoop, using the last"
                self.notes.append(note)
            self._elements[key], self._values[key] = one, text

    def text(self, key: str) -> str:
        """Return a value, which is empty if the property is missing."""
        self._used.add(key)
        return self._values.get(key, "")

    def get(self, key: str, parse: Callable[[str], _Value], default: _Value) -> _Value:
        try:
            return parse(text) if (text := self.text(key)) else default
        except ValueError as error:
            raise self.error(key, f"it {error}") from None

    def line(self, key: str) -> int:
        return self._xml.line(self._elements[key])

    def place(self, key: str) -> str:
        where = self._xml.at(self._elements[key]) if key in self._elements else self._xml.path
        return f"{where}: {self._prefix}{key}"

    def error(self, key: str, cause: object) -> InputError:
        return InputError(f"{self.place(key)}: {cause}")

    def unread(self) -> Iterator[str]:
        """Yield the names that have a value and were never asked for, and any included files."""
        yield from (key for key, text in self._values.items() if text and key not in self._used)
        for one in self._xml.root.iter("include"):
            yield f"the included file {one.get('href')}"
