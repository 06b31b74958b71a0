"""The commands that look at a file, or make one."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from mrsched.cli.options import Sets, overrides
from mrsched.errors import InputError

_TIMES = ("span_s", "longest_job_s")
_UNITS_S = {"years": 365.25 * 86_400, "days": 86_400, "hours": 3600, "minutes": 60}


def inspect(
    file: Annotated[Path, typer.Argument(help="A workload, trace or other input file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    sets: Sets = None,
) -> None:
    """Detect a file's format and print what was read. --set gives the reader's settings."""
    from mrsched.inputs.readers.formats import reader_for
    from mrsched.inputs.settings import validate

    options = _nested(overrides(sets))
    kind = reader_for(file, options.pop("format", None), options)
    facts = {"format": kind.name, **validate(kind, options, "--set").facts(file)}
    if as_json:
        print(json.dumps(facts, default=str))
        return
    for key, value in facts.items():
        if isinstance(value, dict):
            value = [f"{name}: {entry}" for name, entry in value.items()]
        if isinstance(value, list):
            if value:
                print(f"{key}:", *value, sep="\n  ")
        else:
            shown = round(value, 6) if isinstance(value, float) else value
            print(f"{key}: {shown}{_in_larger_unit(value) if key in _TIMES else ''}")


def _nested(options: dict[str, Any]) -> dict[str, Any]:
    """Return the settings, with a key such as `columns.submit` put in its table."""
    found: dict[str, Any] = {}
    for key, value in options.items():
        table, dot, inner = key.partition(".")
        if not dot:
            found[key] = value
        elif isinstance(found.setdefault(table, {}), dict):
            found[table][inner] = value
        else:
            raise InputError(f"--set {key}: {table} is not a table")
    return found


def _in_larger_unit(time_s: float) -> str:
    units = (f" ({time_s / s:,.1f} {name})" for name, s in _UNITS_S.items() if time_s >= 2 * s)
    return next(units, "")


def campus_data(
    file: Annotated[Path, typer.Argument(help="The file to create.")],
    size_mib: Annotated[float, typer.Option(min=0)] = 64,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write synthetic campus-card spending records, to have something to search."""
    from mrsched.inputs.generators.mapreduce.card_records import write_records
    from mrsched.inputs.generators.mapreduce.real_jobs import MIB

    if file.exists():
        raise InputError(f"{file}: it exists already, and will not be replaced")
    write_records(file, round(size_mib * MIB), seed)
    print(f"{file}: {file.stat().st_size:,} bytes")


COMMANDS = (inspect, campus_data)
