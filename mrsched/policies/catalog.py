"""Finds a policy by its name, such as `shortest+delay:wait_s=3` or `mine.py:Mine`."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mrsched.errors import InputError, PolicyError, suggest
from mrsched.inputs.loading import load_file, neighbours, resolve
from mrsched.inputs.settings import parameters, parse_arguments
from mrsched.model.setup import Setup
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.parts.gang_order import GangOrder
from mrsched.policies.parts.job_shapes import traits_of
from mrsched.policies.plugins import load_plugin, name_error, plugins
from mrsched.scheduler.policy import Composed, Order, Placement, Policy, WorkloadTraits

_BASES = (Policy, Order, Placement)
_FILE_NAME = re.compile(r"(?P<file>.+?\.py)(?::(?P<name>\w*)(?::(?P<settings>.*))?)?")


class PolicyClass(NamedTuple):
    """A subclass of Policy, Order or Placement, and where it came from."""

    name: str  # without the file
    kind: type[Any]
    file: Path | None = None
    sources: tuple[Path, ...] = ()
    is_from_python: bool = False  # given as a class, and not found by its name

    @property
    def partner(self) -> str | None:
        """Return the other half that an order or a placement gets when it is named alone."""
        if issubclass(self.kind, Policy):
            return None
        entry = None if self.file else BUILT_IN.get(self.name)
        return (entry and entry.partner) or ("greedy" if issubclass(self.kind, Order) else "fair")


def _texts(given: Iterable[str] | None) -> list[str]:
    if isinstance(given, str):
        raise TypeError("it should yield its texts or return a list of them, not one string")
    return list(map(str, given or ()))


class _Configured(NamedTuple):
    """A policy, an order or a placement, with its constructor's arguments."""

    found: PolicyClass
    given: dict[str, str]  # the settings in its name
    arguments: dict[str, Any]

    def make(self) -> Any:
        return self.found.kind(**self.arguments)

    @property
    def has_notes(self) -> bool:
        return self.found.kind.notes_for is not Policy.notes_for

    def notes_for(self, workload: WorkloadTraits) -> list[str]:
        # A constructor may be slow or open a file, so it is not run again for nothing.
        if not self.has_notes:
            return []
        return [f"{self.found.name}: {note}" for note in _texts(self.make().notes_for(workload))]

    @property
    def paths(self) -> dict[str, Path]:
        return {key: value for key, value in self.arguments.items() if isinstance(value, Path)}


@dataclass(frozen=True)
class PolicyMaker:
    """Makes a new instance of a named policy for each run."""

    name: str
    files: tuple[Path, ...]  # those in its name: the user's file, and settings such as a model
    _make: Callable[[], Policy]
    sources: tuple[Path, ...] = ()  # its Python files, other than mrsched's own
    notes: tuple[str, ...] = ()  # about its name, such as a plug-in that a built-in hides
    taken: tuple[str, ...] = ()  # the offered settings that it uses
    _parts: tuple[_Configured, ...] = ()
    _joined: bool = False  # whether its name states both halves

    @property
    def is_from_python(self) -> bool:
        return any(part.found.is_from_python for part in self._parts)

    def make(self) -> Policy:
        try:
            return self._make()
        except (InputError, ValueError) as error:
            raise InputError(f"policy {self.name!r}: {error}") from None
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise PolicyError(f"policy {self.name!r} raised, before time 0, {cause}") from error

    @contextmanager
    def _calling(self, method: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise PolicyError(f"policy {self.name!r} raised, in {method}, {cause}") from error

    def require_support(self, setup: Setup, speculates: bool) -> None:
        """Raise InputError if the policy names something in this workload as unsupported."""
        kind = self._parts[0].found.kind if len(self._parts) == 1 else Policy
        if kind.unsupported is Policy.unsupported or not setup.workload.jobs:
            return
        policy = self.make()
        with self._calling("unsupported"):
            names = _texts(policy.unsupported(traits_of(setup, speculates)))
        if names:
            raise InputError(f"policy {self.name!r}: it does not support {', or '.join(names)}")

    def notes_on_run(self, policy: Policy) -> tuple[str, ...]:
        """Return the notes of an instance on the run that it has just finished."""
        with self._calling("notes_on_run"):
            return tuple(_texts(policy.notes_on_run()))

    def notes_for(self, setup: Setup, speculates: bool = False) -> list[str]:
        """Return the policy's notes on this workload, from instances that schedule nothing."""
        speaks = any(part.has_notes for part in self._parts)
        if not setup.workload.jobs or not (speaks or self._joined):
            return []
        workload = traits_of(setup, speculates)
        with self._calling("notes_for"):
            notes = [note for part in self._parts for note in part.notes_for(workload)]
        if self._joined and workload.has_training_jobs:
            order, placement = (part.found for part in self._parts)
            if issubclass(order.kind, GangOrder) and not getattr(placement.kind, "packing", None):
                notes.append(
                    f"{order.name} starts training jobs itself, "
                    f"so {placement.name} has no say in where they run"
                )
        return notes


def find_policy(
    name: str,
    folder: Path = Path(),
    source: str = "",
    offered: Mapping[str, str] | None = None,
    classes: Mapping[str, Any] | None = None,
) -> PolicyMaker:
    """Return the maker of the policy with this name.

    Files are relative to `folder`, and `source` says where the name was written. Each half takes
    those `offered` settings that it has and that the name leaves open. `classes` are known by
    name too.
    """
    where = f"{source}: policy {name!r}" if source else f"policy {name!r}"
    parts = [_configure(text, folder, where, offered, classes) for text in _split(name, folder)]
    joined = len(parts) > 1
    if not joined and (partner := parts[0].found.partner):
        parts.insert(
            issubclass(parts[0].found.kind, Order), _configure(partner, folder, where, offered)
        )
    if len(parts) > 1 and (mistake := _joining_error([part.found for part in parts])):
        raise InputError(
            f"{where}: {mistake}; '+' joins an order to a placement, as in 'shortest+mdps'"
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
        tuple(parts),
        joined,
    )


def _joining_error(halves: list[PolicyClass]) -> str | None:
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
    """Return the name with its files made relative to `folder`, not to the current folder."""

    def moved(path: Path) -> str:
        return os.path.relpath(path.resolve(), folder.resolve())

    texts = []
    for text in _split(name, Path()):
        found, given, _ = part = _configure(text, Path(), f"policy {name!r}")
        given |= {key: moved(path) for key, path in part.paths.items()}
        file = moved(found.file) if found.file else ""
        settings = ",".join(f"{key}={value}" for key, value in given.items())
        texts.append(":".join(filter(None, (file, found.name, settings))))
    return "+".join(texts)


def find_classes(name: str) -> list[PolicyClass]:
    """Return the one or two classes that a name states."""
    return [_find(text, Path(), f"policy {name!r}")[0] for text in _split(name, Path())]


def _split(name: str, folder: Path) -> list[str]:
    """Split at each plus that is neither in a file's path nor in a number such as 1e+3."""
    found = _FILE_NAME.match(name)
    start = found.end("file") if found and (folder / found["file"]).is_file() else 0
    first, *others = re.split(r"(?<!\d[eE])\+", name[start:])
    return [text.strip() for text in (name[:start] + first, *others)]


class Half(NamedTuple):
    """A whole policy, an order or a placement, as a name has it."""

    text: str
    kind: type[Any]
    given: dict[str, str]
    is_stated: bool = True  # or else it is the partner of a half that is named alone


def halves_of(name: str, folder: Path, classes: Mapping[str, Any]) -> list[Half]:
    """Return the one or two classes behind a name, without requiring any of their settings."""
    texts, where = _split(name, folder), f"policy {name!r}"
    stated = [_stated(text, folder, where, classes) for text in texts]
    halves = [Half(t, found.kind, given) for t, (found, given) in zip(texts, stated, strict=True)]
    if len(halves) == 1 and (partner := stated[0][0].partner):
        kind = _find(partner, folder, where)[0].kind
        halves.insert(issubclass(halves[0].kind, Order), Half(partner, kind, {}, False))
    return halves


def _stated(
    text: str, folder: Path, where: str, classes: Mapping[str, Any] | None
) -> tuple[PolicyClass, dict[str, str]]:
    name, _, settings = text.partition(":")
    if classes and name in classes:
        found = _given_class(name, classes[name], where)
    else:
        found, settings = _find(text, folder, where)
    given = {}
    for pair in re.split(r"[,:](?=\s*\w+\s*=)", settings) if settings else ():
        key, equals, value = (piece.strip() for piece in pair.partition("="))
        if not equals:
            raise InputError(f"{where}: write settings as NAME=VALUE, not {pair!r}")
        if key in given:
            raise InputError(f"{where}: {key} is set twice")
        given[key] = value
    return found, given


def _configure(
    text: str,
    folder: Path,
    where: str,
    offered: Mapping[str, str] | None = None,
    classes: Mapping[str, Any] | None = None,
) -> _Configured:
    found, given = _stated(text, folder, where, classes)
    taken = {key: text for key, text in (offered or {}).items() if key in parameters(found.kind)}
    part = _Configured(found, given, parse_arguments(found.kind, taken | given, where))
    part.arguments.update({key: folder / path.expanduser() for key, path in part.paths.items()})
    return part


def _find(text: str, folder: Path, where: str) -> tuple[PolicyClass, str]:
    """Return the class that `text` names, and the text of its settings."""
    name, _, settings = text.partition(":")
    if name in BUILT_IN:
        return PolicyClass(name, resolve(f"mrsched.policies.{BUILT_IN[name].target}")), settings
    if name in plugins():
        return _plugin(name), settings
    if match := _FILE_NAME.fullmatch(text):
        path = folder / Path(match["file"]).expanduser()
        return _class_in_file(path, match["name"]), match["settings"] or ""
    raise InputError(f"{where}: {name!r} is unknown; {suggest(name, {*BUILT_IN, *plugins()})}")


def _given_class(name: str, kind: Any, where: str) -> PolicyClass:
    if name in BUILT_IN:
        raise InputError(f"{where}: a built-in policy has this name; rename your class or function")
    if not _is_policy(kind):
        raise InputError(f"{where}: it is not a subclass of Policy, Order or Placement")
    _require_methods(kind, where)
    return PolicyClass(name, kind, is_from_python=True)


def _plugin(name: str) -> PolicyClass:
    kind, files = load_plugin(name)
    if not _is_policy(kind):
        raise InputError(f"the plug-in {name!r} is not a subclass of Policy, Order or Placement")
    _require_methods(kind, f"the plug-in {name!r}")
    return PolicyClass(name, kind, None, (*files, *_base_files(kind)))


def _class_in_file(path: Path, name: str | None) -> PolicyClass:
    classes = {key: value for key, value in vars(load_file(path)).items() if _is_policy(value)}
    if not classes:
        raise InputError(f"{path}: it has no subclass of Policy, Order or Placement")
    if not name:
        raise InputError(f"{path}: name the class too, as in {path.name}:{list(classes)[-1]}")
    if name not in classes:
        raise InputError(f"{path}: it has no policy class {name!r}; {suggest(name, classes)}")
    kind = classes[name]
    _require_methods(kind, f"{path}: {name}")
    return PolicyClass(name, kind, path, (path, *neighbours(path).values(), *_base_files(kind)))


def _is_policy(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, _BASES) and value not in _BASES


def _require_methods(kind: type[Any], where: str) -> None:
    if inspect.isabstract(kind):
        raise InputError(f"{where} lacks the method {', '.join(sorted(kind.__abstractmethods__))}")


def _base_files(kind: type[Any]) -> Iterator[Path]:
    """Yield the files of the class's bases, which may come from any installed package."""
    for base in kind.__mro__:
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file and base.__module__.split(".")[0] not in ("mrsched", *sys.stdlib_module_names):
            yield Path(file)
