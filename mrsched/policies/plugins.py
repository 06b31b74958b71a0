"""Finds the policies that installed packages offer by entry point."""

import re
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from mrsched.errors import InputError
from mrsched.policies.builtin import BUILT_IN

_GROUP = "mrsched.policies"


@cache
def plugins() -> dict[str, list[EntryPoint]]:
    """Return the entry points that offer each name.

    Nothing is imported, so a broken package harms only its own names.
    """
    found: dict[str, list[EntryPoint]] = {}
    for point in sorted(entry_points(group=_GROUP), key=lambda one: (one.name, package_of(one))):
        found.setdefault(point.name, []).append(point)
    return found


def package_of(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.value


def name_error(name: str) -> str | None:
    """Return why the plug-ins of this name cannot be used, or None."""
    offers = plugins().get(name, [])
    packages = " and ".join(map(package_of, offers))
    if offers and name in BUILT_IN:
        return f"{name!r} is the built-in policy; the plug-in from {packages} needs another name"
    if len(offers) > 1:
        return f"{packages} each offer a policy {name!r}; uninstall one, or rename its entry point"
    if offers and not re.fullmatch(r"[\w-]+", name):
        return f"the plug-in {name!r} from {packages} needs a name of letters, digits, - and _"
    return None


def load_plugin(name: str) -> tuple[Any, list[Path]]:
    """Return the object that the entry point names, and the source files of its package."""
    if error_text := name_error(name):
        raise InputError(error_text)
    (point,) = plugins()[name]
    try:
        found = point.load()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"the plug-in {name!r} from {package_of(point)} cannot be loaded "
            f"({point.value}): {type(error).__name__}: {error}"
        ) from None
    top = sys.modules[point.module.split(".")[0]]
    if hasattr(top, "__path__"):
        return found, sorted(file for folder in top.__path__ for file in Path(folder).rglob("*.py"))
    return found, [Path(top.__file__)] if top.__file__ else []
