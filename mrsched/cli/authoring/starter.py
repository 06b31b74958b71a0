"""The files that `mrsched new` writes."""

import os
import re
from pathlib import Path
from string import Template

from mrsched.errors import InputError

_TEMPLATES = Path(__file__).parent / "templates"


def write_starter(name: Path) -> tuple[Path, Path]:
    """Write NAME.py and NAME.toml, both or neither. Nothing is overwritten."""
    stem = name.stem if name.suffix in (".py", ".toml") else name.name
    if not re.fullmatch(r"\w[\w-]*", stem) or stem == "mrsched":
        raise InputError(f"{name}: choose a name of letters, digits, - and _, other than mrsched")
    policy, scenario = name.with_name(f"{stem}.py"), name.with_name(f"{stem}.toml")
    for path in (policy, scenario):
        if os.path.lexists(path):
            raise InputError(f"{path}: it exists already; choose another name: mrsched new NAME")
    written = []
    try:
        name.parent.mkdir(parents=True, exist_ok=True)
        for path, template in ((policy, "policy.py"), (scenario, "scenario.toml")):
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(Template((_TEMPLATES / template).read_text()).substitute(name=stem))
    except OSError as error:
        for path in written:
            path.unlink()
        raise InputError(f"{name.parent}: nothing can be written here: {error.strerror}") from None
    return policy, scenario
