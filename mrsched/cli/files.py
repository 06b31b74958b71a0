"""The commands that look at a file, or make one."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mrsched.cli.options import Sets, overrides
from mrsched.errors import InputError


def inspect(
    file: Annotated[Path, typer.Argument(help="A workload, trace or other input file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    sets: Sets = None,
) -> None:
    """Detect a file's format and print what was read. --set gives the reader's settings."""
    from mrsched.inputs.readers.formats import reader_for
    from mrsched.inputs.settings import validate

    options = overrides(sets)
    kind = reader_for(file, options.pop("format", None))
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
            print(f"{key}: {round(value, 6) if isinstance(value, float) else value}")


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
