"""The failures that reach a user as one message, without a traceback."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Self

Steps = tuple[str | int, ...]  # the keys and indexes that lead to a value in a document

OUT_OF_MEMORY = "ran out of memory; use fewer --workers, a smaller workload or a smaller sweep"

_MOST_COMPARED = 5_000


class MrschedError(Exception):
    """A run could not go on. The command line exits with 1."""


class InputError(MrschedError):
    """A file or setting is wrong. The message names the file, the place and the cause."""


class PolicyError(MrschedError):
    """A policy raised, acted illegally or stopped scheduling."""


class Source(str):
    """A document's name, for messages. It looks up a value's line only when there is an error."""

    _line_of: Callable[[Steps, object], int | None] | None

    def __new__(
        cls, name: object, line_of: Callable[[Steps, object], int | None] | None = None
    ) -> Self:
        source = super().__new__(cls, name)
        source._line_of = line_of
        return source

    @classmethod
    def of(cls, name: str) -> "Source":
        return name if isinstance(name, Source) else cls(name)

    def at(self, *steps: str | int, value: object = None) -> str:
        """Return the name and the line, or only the name if `value` came from --set."""
        line = self._line_of(steps, value) if self._line_of else None
        return f"{self}, line {line}" if line else str(self)

    def error(self, cause: str, *steps: str | int, value: object = None) -> InputError:
        """Return an error that names the line and the place."""
        return InputError(f"{self.at(*steps, value=value)}: {labelled(steps, cause)}")


def labelled(steps: Steps, cause: str) -> str:
    """Return the cause, preceded by a place such as `jobs[2].id`."""
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return f"{place.removeprefix('.')}: {cause}" if place else cause


def line_error(path: object, line: int, cause: object) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def uri_refusal(name: object) -> str | None:
    """Return why a missing file cannot be read if its name is a URI, and otherwise None."""
    if not (scheme := re.match(r"([a-zA-Z][\w+.-]+):/", str(name))):  # a Path keeps one slash
        return None
    cure = "give its path" if scheme[1] == "file" else "copy it here, or mount its file system"
    return f"this is a URI ({scheme[1]}:), and mrsched reads only local files; {cure}"


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a hint for an unknown name: the nearest known one, or else a list of them."""
    names = sorted(known)
    by_folded = {name.casefold()[:100]: name for name in names[:_MOST_COMPARED]}
    if nearest := difflib.get_close_matches(word.casefold()[:100], by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    shown = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"the choices are {shown}" if names else "none is accepted here"
