"""From a policy's name, such as `shortest+delay:wait_s=3` or `mine.py:Mine`, to its instances."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mrsched.errors import InputError, PolicyError, suggest
from mrsched.inputs.loading import load_file, neighbours, resolve
from mrsched.inputs.settings import parameters, parse_arguments
from mrsched.model.setup import Setup
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.plugins import load_plugin, name_error, plugins
from mrsched.policies.reductions import reduction_notes
from mrsched.scheduler.policy import Composed, Order, Placement, Policy

_BASES = (Policy, Order, Placement)
_FROM_FILE = re.compile(r"(?P<file>.+?\.py)(?::(?P<name>\w*)(?::(?P<settings>.*))?)?")


class Found(NamedTuple):
    """A subclass of Policy, Order or Placement, and where it came from."""

    name: str  # without the file
    kind: type[Any]
    file: Path | None = None
    sources: tuple[Path, ...] = ()

    @property
    def partner(self) -> str | None:
        """The other half that an order or a placement gets when it is named alone."""
        if issubclass(self.kind, Policy):
            return None
        entry = None if self.file else BUILT_IN.get(self.name)
        return (entry and entry.partner) or ("greedy" if issubclass(self.kind, Order) else "fair")


class _Part(NamedTuple):
    found: Found
    given: dict[str, str]  # the settings in its name
    arguments: dict[str, Any]

    def make(self) -> Any:
        return self.found.kind(**self.arguments)

    @property
    def paths(self) -> dict[str, Path]:
        return {key: value for key, value in self.arguments.items() if isinstance(value, Path)}


@dataclass(frozen=True)
class PolicyMaker:
    name: str
    files: tuple[Path, ...]  # those in its name: the user's file, and settings such as a model
    _make: Callable[[], Policy]
    sources: tuple[Path, ...] = ()  # its Python files, but for mrsched's own
    notes: tuple[str, ...] = ()
    taken: tuple[str, ...] = ()  # the offered settings that it uses

    def make(self) -> Policy:
        try:
            return self._make()
        except (InputError, ValueError) as error:
            raise InputError(f"policy {self.name!r}: {error}") from None
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise PolicyError(f"policy {self.name!r} raised, before time 0, {cause}") from error

    def notes_for(self, setup: Setup) -> list[str]:
        """Return what a run must say about this policy on this workload."""
        return list(reduction_notes(self.name, setup))


def find_policy(
    name: str, folder: Path = Path(), source: str = "", offered: Mapping[str, str] | None = None
) -> PolicyMaker:
    """Files are relative to `folder`. `source` names where the name was written.

    Each half takes those `offered` settings that it has, and that the name leaves open.
    """
    where = f"{source}: policy {name!r}" if source else f"policy {name!r}"
    parts = [_part(text, folder, where, offered) for text in _halves(name, folder)]
    if len(parts) == 1 and (partner := parts[0].found.partner):
        parts.insert(issubclass(parts[0].found.kind, Order), _part(partner, folder, where, offered))
    if len(parts) > 1 and (fault := _joining_error([part.found for part in parts])):
        raise InputError(
            f"{where}: {fault}; '+' joins an order to a placement, as in 'shortest+mdps'"
        )
    files = [file for part in parts for file in (part.found.file, *part.paths.values()) if file]
    clashes = [name_error(part.found.name) for part in parts if not part.found.file]
    return PolicyMaker(
        name,
        tuple(files),
        parts[0].make if len(parts) == 1 else lambda: Composed(parts[0].make(), parts[1].make()),
        tuple(dict.fromkeys(file for part in parts for file in part.found.sources)),
        tuple(filter(None, clashes)),
        tuple({key: None for part in parts for key in part.arguments if key not in part.given}),
    )


def _joining_error(halves: list[Found]) -> str | None:
    if len(halves) > 2:
        return f"it has {len(halves)} parts"
    for half, wanted in zip(halves, (Order, Placement), strict=True):
        if issubclass(half.kind, wanted):
            continue
        if issubclass(half.kind, Order):
            return f"{half.name!r} is an order, and goes before the '+'"
        if issubclass(half.kind, Placement):
            return f"{half.name!r} is a placement, and goes after the '+'"
        return f"{half.name!r} is a whole policy, which chooses both the job and the device"
    return None


def name_from(name: str, folder: Path) -> str:
    """A name whose files are relative to the current folder, as a scenario in `folder` needs it."""

    def moved(path: Path) -> str:
        return os.path.relpath(path.resolve(), folder.resolve())

    texts = []
    for text in _halves(name, Path()):
        found, given, _ = part = _part(text, Path(), f"policy {name!r}")
        given |= {key: moved(path) for key, path in part.paths.items()}
        file = moved(found.file) if found.file else ""
        settings = ",".join(f"{key}={value}" for key, value in given.items())
        texts.append(":".join(filter(None, (file, found.name, settings))))
    return "+".join(texts)


def find_classes(name: str) -> list[Found]:
    """The one or two classes that a name states."""
    return [_find(text, Path(), f"policy {name!r}")[0] for text in _halves(name, Path())]


def _halves(name: str, folder: Path) -> list[str]:
    """Split at each plus that is neither in a file's path nor in a number such as 1e+3."""
    found = _FROM_FILE.match(name)
    start = found.end("file") if found and (folder / found["file"]).is_file() else 0
    first, *others = re.split(r"(?<!\d[eE])\+", name[start:])
    return [text.strip() for text in (name[:start] + first, *others)]


def _part(text: str, folder: Path, where: str, offered: Mapping[str, str] | None = None) -> _Part:
    found, settings = _find(text, folder, where)
    given = {}
    for pair in re.split(r"[,:](?=\s*\w+\s*=)", settings) if settings else ():
        key, equals, value = (piece.strip() for piece in pair.partition("="))
        if not equals:
            raise InputError(f"{where}: write settings as NAME=VALUE, not {pair!r}")
        if key in given:
            raise InputError(f"{where}: {key} is set twice")
        given[key] = value
    taken = {key: text for key, text in (offered or {}).items() if key in parameters(found.kind)}
    part = _Part(found, given, parse_arguments(found.kind, taken | given, where))
    part.arguments.update({key: folder / path.expanduser() for key, path in part.paths.items()})
    return part


def _find(text: str, folder: Path, where: str) -> tuple[Found, str]:
    """The class that `text` names, and the text of its settings."""
    name, _, settings = text.partition(":")
    if name in BUILT_IN:
        return Found(name, resolve(f"mrsched.policies.{BUILT_IN[name].target}")), settings
    if name in plugins():
        return _plugin(name), settings
    if match := _FROM_FILE.fullmatch(text):
        path = folder / Path(match["file"]).expanduser()
        return _class_in_file(path, match["name"]), match["settings"] or ""
    raise InputError(f"{where}: {name!r} is unknown; {suggest(name, {*BUILT_IN, *plugins()})}")


def _plugin(name: str) -> Found:
    kind, files = load_plugin(name)
    if not _is_policy(kind):
        raise InputError(f"the plug-in {name!r} is not a subclass of Policy, Order or Placement")
    _require_methods(kind, f"the plug-in {name!r}")
    return Found(name, kind, None, (*files, *_base_files(kind)))


def _class_in_file(path: Path, name: str | None) -> Found:
    classes = {key: value for key, value in vars(load_file(path)).items() if _is_policy(value)}
    if not classes:
        raise InputError(f"{path}: it has no subclass of Policy, Order or Placement")
    if not name:
        raise InputError(f"{path}: name the class too, as in {path.name}:{list(classes)[-1]}")
    if name not in classes:
        raise InputError(f"{path}: it has no policy class {name!r}; {suggest(name, classes)}")
    kind = classes[name]
    _require_methods(kind, f"{path}: {name}")
    return Found(name, kind, path, (path, *neighbours(path).values(), *_base_files(kind)))


def _is_policy(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, _BASES) and value not in _BASES


def _require_methods(kind: type[Any], where: str) -> None:
    if inspect.isabstract(kind):
        raise InputError(f"{where} lacks the method {', '.join(sorted(kind.__abstractmethods__))}")


def _base_files(kind: type[Any]) -> Iterator[Path]:
    """A class may inherit its behaviour from any installed package."""
    for base in kind.__mro__:
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file and base.__module__.split(".")[0] not in ("mrsched", *sys.stdlib_module_names):
            yield Path(file)
