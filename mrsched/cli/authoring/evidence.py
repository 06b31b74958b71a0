"""Saving a failing scenario, with the commands that show its fault."""

import shlex
from pathlib import Path

import tomli_w

from mrsched.cli.authoring.cases import Case
from mrsched.cli.authoring.check import HASH_SEEDS, Fault, forerunner
from mrsched.errors import InputError
from mrsched.policies.catalog import name_from

_HEADING = "# Saved by mrsched check, which will overwrite it."
_FAILING, _SECOND = "failing.toml", "failing-second.toml"


def vet_folder(folder: Path) -> None:
    """Before the search, so that its result is not lost."""
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocker}: this is a file; choose another --out")
    for path in (folder / _FAILING, folder / _SECOND):
        if path.exists() and not path.read_bytes().startswith(_HEADING.encode()):
            raise InputError(f"{path}: this is in the way; choose another --out")


def save(fault: Fault, policy: str, folder: Path) -> list[str]:
    """Returns the lines that tell how to see the fault again."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _SECOND).unlink(missing_ok=True)

    def written(name: str, case: Case) -> str:
        comments = [_HEADING, *(f"# {_printable(line)}" for line in fault.message.splitlines())]
        text = tomli_w.dumps({"policies": [name_from(policy, folder)], **case})
        (folder / name).write_text("\n".join([*comments, text]), encoding="utf-8")
        return f"mrsched run {shlex.quote(str(folder / name))}"

    run = written(_FAILING, fault.case)
    outs = [f"--fresh --out {shlex.quote(str(folder / name))}" for name in ("one", "another")]
    if fault.sort == "state":
        both = [case["workload"]["jobs"] for case in (forerunner(fault.case), fault.case)]
        second = written(_SECOND, fault.case | {"sweep": {"workload.jobs": both}})
        heading = "Compare the first command's run with the last run of the second:"
        return [heading, f"  {run} {outs[0]}", f"  {second} --workers 1 {outs[1]}"]
    if fault.sort in ("chance", "hashing"):
        pairs = zip(HASH_SEEDS, outs, strict=True)
        commands = [f"  PYTHONHASHSEED={seed} {run} {out}" for seed, out in pairs]
        return ["Compare the attempts of:", *commands]
    ending = ", until you press Ctrl-C" if fault.sort == "hung" else ""
    return [f"To see it again{ending}:", f"  {run}"]


def _printable(line: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in line)
