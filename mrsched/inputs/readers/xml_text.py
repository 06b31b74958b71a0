"""Reads XML, and keeps the line of each element. Entities are refused, and nothing is fetched."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from mrsched.errors import InputError, line_error
from mrsched.inputs.limits import MAX_NESTING, TOO_DEEP
from mrsched.inputs.readers.text import read_text

_CUT_SHORT = ("no element found", "unclosed token", "unclosed CDATA section")


class XmlFile:
    """A parsed file. The tags under `root` have no namespaces."""

    def __init__(self, path: Path) -> None:
        self.path = path
        whole = read_text(path)
        text = whole.lstrip()
        self._blank_lines = whole.count("\n", 0, len(whole) - len(text))
        self._lines: dict[Element, int] = {}
        self._depth, self._tree = 0, TreeBuilder()
        self.data = self._tree.data
        self._parser = DefusedXMLParser(target=self)
        try:
            self._parser.feed(text)
            self._parser.close()
        except ParseError as error:
            cause = expat.ErrorString(error.code)
            cause = "it is cut short" if cause in _CUT_SHORT else cause
            line = error.position[0] + self._blank_lines
            raise line_error(path, line, f"the XML is invalid: {cause}") from None
        except DefusedXmlException:
            cause = "XML entities are not expanded; write their text out"
            raise line_error(path, self._current_line(), cause) from None
        self.root: Element = self._tree.close()

    def line(self, element: Element) -> int:
        return self._lines[element]

    def at(self, element: Element) -> str:
        return f"{self.path}, line {self._lines[element]}"

    def error(self, element: Element, cause: object) -> InputError:
        return InputError(f"{self.at(element)}: {cause}")

    def required(self, element: Element, key: str) -> str:
        if not (value := element.get(key, "").strip()):
            raise self.error(element, f"a <{element.tag}> has no {key}")
        return value

    def _current_line(self) -> int:
        line: int = self._parser.parser.CurrentLineNumber
        return line + self._blank_lines

    # `start`, `end` and `data` are the parser's callbacks.

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._lines[self._tree.start(tag.rpartition("}")[2], attributes)] = self._current_line()
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise line_error(self.path, self._current_line(), TOO_DEEP)

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._tree.end(tag.rpartition("}")[2])
