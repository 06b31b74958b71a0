"""Saves a failing scenario, with the commands that show its defect."""

import shlex
from pathlib import Path

import tomli_w

from mrsched.cli.authoring.cases import Case
from mrsched.cli.authoring.check import HASH_SEEDS, Defect, with_swapped_ids
from mrsched.errors import InputError
from mrsched.policies.catalog import name_from

_HEADING = "# Saved by mrsched check, which will overwrite it."
_FAILING, _SECOND = "failing.toml", "failing-second.toml"


def check_folder(folder: Path) -> None:
    """Refuse a folder that `save` could not use. Call it before the search, which takes time."""
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocker}: this is a file; choose another --out")
    for path in (folder / _FAILING, folder / _SECOND):
        if path.exists() and not path.read_bytes().startswith(_HEADING.encode()):
            raise InputError(f"{path}: this is in the way; choose another --out")


def save(defect: Defect, policy: str, folder: Path) -> list[str]:
    """Write the failing scenario, and return the lines that tell how to see the defect again."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _SECOND).unlink(missing_ok=True)

    def written(name: str, case: Case) -> str:
        comments = [_HEADING, *(f"# {_printable(line)}" for line in defect.message.splitlines())]
        text = tomli_w.dumps({"policies": [name_from(policy, folder)], **case})
        (folder / name).write_text("\n".join([*comments, text]), encoding="utf-8")
        return f"mrsched run {shlex.quote(str(folder / name))}"

    run = written(_FAILING, defect.case)
    outs = [f"--fresh --out {shlex.quote(str(folder / name))}" for name in ("one", "another")]
    if defect.kind == "state":
        both = [case["workload"]["jobs"] for case in (with_swapped_ids(defect.case), defect.case)]
        second = written(_SECOND, defect.case | {"sweep": {"workload.jobs": both}})
        heading = "Compare the first command's run with the last run of the second:"
        return [heading, f"  {run} {outs[0]}", f"  {second} --workers 1 {outs[1]}"]
    if defect.kind in ("chance", "hashing"):
        pairs = zip(HASH_SEEDS, outs, strict=True)
        commands = [f"  PYTHONHASHSEED={seed} {run} {out}" for seed, out in pairs]
        return ["Compare the attempts of:", *commands]
    if defect.kind == "stale":
        return ["A run does not look for this, and uses the outdated order:", f"  {run}"]
    ending = ", until you press Ctrl-C" if defect.kind == "hung" else ""
    return [f"To see it again{ending}:", f"  {run}"]


def _printable(line: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in line)
