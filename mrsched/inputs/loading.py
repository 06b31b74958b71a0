"""Finds code by name: built-in classes, a user's file, and the files that ship with mrsched."""

import ast
import hashlib
import sys
import traceback
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mrsched.errors import InputError, uri_refusal

_PACKAGE = Path(__file__).parents[1]
_imported: set[str] = set()  # the neighbours of every file loaded so far


def resolve(reference: str) -> Any:
    """Return the object named `module:name`."""
    module, name = reference.split(":")
    return getattr(import_module(module), name)


def shipped(folder: str) -> Path:
    """Return the folder `jobs`, `datasets` or `experiments`, in an install or a checkout."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def load_file(path: Path) -> ModuleType:
    """Run a Python file as a module. It can import its neighbours, which are read anew too."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {uri_refusal(path) or error.strerror}") from None
    module = ModuleType(f"_mrsched_file_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and type hints look it up there
    _imported.update(neighbours(path))
    for name in _imported:
        _forget(name)
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)
    # Cached bytecode would hide an edit that keeps a file's length, within the same second.
    caching, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(source, str(path), "exec"), module.__dict__)
    except SyntaxError as error:
        line = f", line {error.lineno}" if error.lineno else ""
        raise InputError(f"{error.filename or path}{line}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
        sys.dont_write_bytecode = caching
    return module


def _forget(name: str) -> None:
    """Drop a user's module from the import cache, but never a library of the same name."""
    file = getattr(sys.modules.get(name), "__file__", None)
    installed = {"site-packages", "dist-packages"} & set(Path(file or "").parts)
    if file and not installed and name.split(".")[0] not in sys.stdlib_module_names:
        del sys.modules[name]


def neighbours(path: Path) -> dict[str, Path]:
    """Return the modules in a file's folder that it imports, directly or indirectly."""
    folder = path.resolve().parent
    found: dict[str, Path] = {}
    unread = [("", path)]
    while unread:
        for name in _imports(*unread.pop()):
            stem = folder.joinpath(*name.split("."))
            for file in (stem / "__init__.py", stem.with_suffix(".py")):
                if name not in found and name.split(".")[0] != "mrsched" and file.is_file():
                    found[name] = file
                    unread.append((".".join(file.parent.relative_to(folder).parts), file))
    return found


def _imports(package: str, file: Path) -> Iterator[str]:
    """Yield every dotted name in the file's import statements that could be a module."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return  # running the file reports it
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base: list[str] = []
            if isinstance(node, ast.ImportFrom):
                base = package.split(".")[: 1 - node.level or None] if node.level else []
                base += (node.module or "").split(".")
            for alias in node.names:
                steps = [step for step in (*base, *alias.name.split(".")) if step]
                yield from (".".join(steps[: n + 1]) for n in range(len(steps)))
