"""Options that several commands share."""

import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mrsched.errors import InputError


class BackendName(StrEnum):
    sim = "sim"
    spark = "spark"


class PaperSize(StrEnum):
    one_column = "one-column"
    two_column = "two-column"


class Extreme(StrEnum):
    lowest = "lowest"
    highest = "highest"


Best = Annotated[
    Extreme | None, typer.Option(help="Which value is the best, for a metric of your own.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The result folder. Default: under results/.")
]
Policies = Annotated[
    list[str] | None,
    typer.Option("--policy", metavar="P", help="fifo, shortest+delay:wait_s=3, mine.py:Mine, ..."),
]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a setting: cluster.nodes=20."),
]
Master = Annotated[
    str | None, typer.Option(metavar="URL", help="Spark's master. Default: local, emulated nodes.")
]
Confs = Annotated[
    list[str] | None,
    typer.Option("--conf", metavar="KEY=VALUE", help="A Spark property: spark.cores.max=8."),
]
Seeds = Annotated[int | None, typer.Option(min=1, metavar="N", help="Run seeds 0 to N-1.")]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Simulations at once. Default: one a core.")
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Discard the finished runs that the folder has kept.")
]
SweepMaster = Annotated[
    str | None, typer.Option(metavar="URL", help="Spread the simulations over a Spark cluster.")
]


def out_folder(out: Path | None, name: str) -> Path:
    return out or Path("results") / name


def spark_overrides(master: str | None, confs: list[str] | None) -> dict[str, Any]:
    """Return `--master` and `--conf` as overrides of a scenario."""
    found = {f"spark.conf.{key}": value for key, value in spark_properties(confs).items()}
    return ({"spark.master": master} if master else {}) | found


def spark_properties(confs: list[str] | None) -> dict[str, str]:
    found = {}
    for pair in confs or ():
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--conf {pair}: write it as KEY=VALUE")
        found[key.strip()] = value
    return found


def overrides(pairs: list[str] | None, flag: str = "--set") -> dict[str, Any]:
    """Parse `--set` values as TOML, or else as text. Files are relative to the current folder."""
    found = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise InputError(f"{flag} {pair}: write it as KEY=VALUE")
        try:
            found[key] = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            found[key] = text
        if key.endswith((".file", ".topology")) and isinstance(found[key], str):
            found[key] = str(Path(found[key]).expanduser().absolute())
    return found
