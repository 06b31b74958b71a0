"""All that users may rely on, a line each.

To pin an addition: python -m tests.surface > tests/surface.txt
"""

import dataclasses
import enum
import inspect
import pkgutil
import typing
from importlib import import_module

import typer

import mrsched
import mrsched.study
import mrsched.toolkit
from mrsched.cli.app import app
from mrsched.inputs.generators import GENERATORS
from mrsched.inputs.loading import load_file, resolve, shipped
from mrsched.inputs.readers.base import WorkloadReader
from mrsched.inputs.scenario.cluster import ClusterSettings
from mrsched.inputs.scenario.scenario import Tables
from mrsched.inputs.settings import Settings
from mrsched.model.cluster import Cluster, DeviceKind, Node
from mrsched.model.queues import Queue, Queues
from mrsched.policies.builtin import BUILT_IN
from mrsched.policies.catalog import find_classes

COMMANDS = typer.main.get_command(app).commands

_MADE_BY_MRSCHED = ("View", "Job", "Stage", "Task", "Running", "Grid", "Results", "Study")
_MADE_BY_MRSCHED += ("WorkloadTraits", "QueueUsage", "Plan", "Queue")
_REACHED_THROUGH_THE_VIEW = (Cluster, Node, DeviceKind, Queues, Queue)


def tables():
    """Every table of settings in a scenario or another file."""
    for module in pkgutil.walk_packages([f"{mrsched.__path__[0]}/inputs"], "mrsched.inputs."):
        import_module(module.name)
    found = [Settings]
    for table in found:
        found += table.__subclasses__()
    return found


def _is_function(value):
    return hasattr(value, "__code__") and not inspect.ismethod(value)  # compiled or not


def _signature(function, skip=0):
    """Names, order and defaults. Annotations may change."""
    given = list(inspect.signature(function).parameters.values())[skip:]
    plain = [
        one.replace(annotation=one.empty, default=...)
        if _is_function(one.default)
        else one.replace(annotation=one.empty)
        for one in given
    ]
    return str(inspect.Signature(plain))


def _members(name, kind):
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{one.name} = {one.value!r}" for one in kind)
        return
    names = {key for base in kind.__mro__ if "mrsched" in base.__module__ for key in vars(base)}
    if kind.__module__.startswith("mrsched.policies."):  # the toolkit declares its attributes
        names |= set(inspect.get_annotations(kind))
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    for key in sorted(key for key in names if not key.startswith("_")):
        member = getattr(kind, key, None)
        yield f"{name}.{key}" + (_signature(member, 1) if _is_function(member) else "")


def _names(module, prefix):
    for key in sorted(module.__all__):
        name, value = f"{prefix}.{key}", getattr(module, key)
        if inspect.ismodule(value):
            yield from _names(value, name)
        elif _is_function(value):
            yield name + _signature(value)
        elif inspect.isclass(value):
            hidden = key in _MADE_BY_MRSCHED or issubclass(value, BaseException | enum.Enum)
            yield name + ("" if hidden else _signature(value))
            yield from _members(name, value)
        else:
            yield name


def _commands():
    for name, command in sorted(COMMANDS.items()):
        yield f"command {name}"
        yield from (f"command {name} {'/'.join(one.opts)}" for one in command.params)
    for script in sorted(shipped("experiments").glob("[!_]*.py")):
        yield f"experiment {script.stem}{_signature(load_file(script).main, 1)}"


def _keys(model, prefix):
    for key, field in model.model_fields.items():
        yield prefix + key
        hints = [field.annotation]
        for hint in hints:
            hints += typing.get_args(hint)
            if inspect.isclass(hint) and issubclass(hint, Settings) and hint is not model:
                yield from _keys(hint, f"{prefix}{key}.")


def _scenario():
    yield from _keys(Tables, "key ")
    yield from _keys(ClusterSettings, "key cluster.")
    for name, generator in GENERATORS.items():
        yield f"generator {name}: {', '.join(resolve(generator).model_fields)}"
    for table in tables():
        if issubclass(table, WorkloadReader) and "name" in vars(table):
            yield f"format {table.name}: {', '.join(table.model_fields)}".rstrip()


def _columns():
    results = mrsched.run({"workload": {"generator": "poisson", "jobs": 2}})
    attributes = set(vars(results)) - {"runs"}  # documented as mrsched's own
    yield from (f"mrsched.Results.{key}" for key in attributes if not key.startswith("_"))
    for name in ("summary", "jobs", "attempts", "timings"):
        yield from (f"column {name}.{column}" for column in getattr(results, name))
    yield from (f"column compare.{column}" for column in results.compare())


def _environment():
    from mrsched.learn.environment import DagEnv  # needs the learn extra

    yield f"environment{_signature(DagEnv)}"
    yield from _members("environment", DagEnv)


def surface():
    lines = [*_names(mrsched, "mrsched"), *_names(mrsched.study, "mrsched.study")]
    lines += _names(mrsched.toolkit, "mrsched.toolkit")
    lines += [*_commands(), *_scenario(), *_columns(), *_environment()]
    for kind in _REACHED_THROUGH_THE_VIEW:
        lines += _members(f"view: {kind.__name__}", kind)
    lines += [f"policy {name}{_signature(find_classes(name)[0].kind)}" for name in BUILT_IN]
    return sorted(set(lines))


if __name__ == "__main__":
    print(*surface(), sep="\n")
