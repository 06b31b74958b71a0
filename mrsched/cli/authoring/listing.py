"""What `mrsched policies` tells about a policy."""

import inspect
import typing
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from mrsched.errors import InputError
from mrsched.inputs.settings import parameters
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.catalog import PolicyClass, find_classes
from mrsched.policies.plugins import name_error, package_of, plugins
from mrsched.scheduler.policy import Order, Policy

_LIMITS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_TYPES = {"float": "a number", "int": "a whole number", "bool": "true or false", "str": "text"}


class Setting(NamedTuple):
    name: str
    default: str
    accepts: str


class Description(NamedTuple):
    name: str
    kind: str
    alone: str  # what half a policy runs as when it is named alone
    summary: str
    paper: str
    origin: str
    settings: list[Setting]


def every_policy() -> tuple[list[Description], list[str]]:
    """Describe the built-in policies and the plug-ins, and list the errors of broken plug-ins."""
    described, errors = [], []
    for name in {**BUILT_IN, **plugins()}:
        if error := name_error(name):
            errors.append(error)
        if name in BUILT_IN or not error:
            try:
                described += describe(name)
            except InputError as error:
                errors.append(str(error))
    return described, errors


def describe(name: str) -> list[Description]:
    """Describe a policy, or each half of `order+placement`."""
    return [_description(found) for found in find_classes(name)]


def _description(found: PolicyClass) -> Description:
    name = f"{found.file}:{found.name}" if found.file else found.name
    if issubclass(found.kind, Policy):
        kind, alone = "policy", ""
    elif issubclass(found.kind, Order):
        kind, alone = "order", f"{name}+{found.partner}"
    else:
        kind, alone = "placement", f"{found.partner}+{name}"
    if entry := BUILT_IN.get(name):
        summary, paper, origin = entry.summary, entry.paper, ""
    else:
        # Neither is inherited: a subclass of Delay is not Zaharia's.
        summary = inspect.cleandoc(found.kind.__doc__ or "").partition("\n")[0].removesuffix(".")
        paper = str(vars(found.kind).get("paper", ""))
        origin = "" if found.file else package_of(plugins()[name][0])
    return Description(name, kind, alone, summary, paper, origin, list(_settings(found.kind)))


def _settings(kind: type[Any]) -> Iterator[Setting]:
    try:
        hints = typing.get_type_hints(kind.__init__, include_extras=True)
    except NameError:  # a name that is imported only for type checkers
        hints = {}
    for name, parameter in parameters(kind).items():
        default = parameter.default
        if default is parameter.empty:
            text = "(required)"
        elif default is None or isinstance(default, bool):
            text = str(default).lower()
        else:
            text = str(default)
        yield Setting(name, text, _accepts(hints[name]) if name in hints else "")


def _accepts(hint: Any) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        rules = [rule for note in arguments[1:] for rule in getattr(note, "metadata", [note])]
        limits = [
            f"{words} {getattr(rule, key):,}"
            for key, words in _LIMITS.items()
            for rule in rules
            if getattr(rule, key, None) is not None
        ]
        return ", ".join([_accepts(arguments[0]), *limits])
    if origin is Literal:
        return " or ".join(map(str, arguments))
    if arguments and origin in (typing.Union, type(int | None)):
        return " or ".join(_accepts(one) for one in arguments if one is not type(None))
    name = getattr(hint, "__name__", str(hint))
    return "a file" if name == "Path" else _TYPES.get(name, name)
