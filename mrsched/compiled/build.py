"""Compiles the core. `setup.py` calls this, so installing does it where there is a C compiler."""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from mrsched import compiled
from mrsched.compiled.declarations import Declarations
from mrsched.compiled.rewrites import rewritten

# Fusing a multiplication with an addition would round differently from Python.
C_FLAGS = ["-O2", "-finline-limit=1000", "-g0", "-fno-plt", "-ffp-contract=off", "-w"]
# Every index and every reference is checked, so no policy can crash the interpreter.
_DIRECTIVES = "annotation_typing=False,nonecheck=True,auto_pickle=False"
# The check of an index also refuses an array that was never set, since its length is 0.
_TYPED_DIRECTIVES = "infer_types=True,initializedcheck=False"
# A policy holds these modules' objects, so they can be copied as Python's own can.
_HELD = ("policies.parts.locality_clock", "policies.parts.offer_rule", "policies.mapreduce.delay")

MakeLibrary = Callable[[Path, Path], None]  # compiles a C file into an extension module


def _update(path: Path, text: str) -> None:
    """Write a file only if it differs, so that its time tells when it last changed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text("utf-8") != text:
        path.write_text(text, "utf-8")


def _path(module: str, suffix: str) -> Path:
    return Path("mrsched", *module.split(".")).with_suffix(suffix)


def _lay_out(work: Path) -> None:
    """Copy the sources into `work`, each typed one with its declarations beside it."""
    texts = {name: compiled.source_of(name).read_text("utf-8") for name in compiled.MODULES}
    trees = {f"mrsched.{name}": ast.parse(texts[name]) for name in compiled.TYPED}
    _update(work / _path(compiled.SHARED, ".py").with_name("__init__.py"), "")
    for name in compiled.TYPED:
        declared = Declarations(f"mrsched.{name}", trees)
        _update(work / _path(name, ".pxd"), declared.text)
        texts[name] = rewritten(texts[name], declared)
    for name, text in texts.items():
        for package in _path(name, ".py").parents[:-1]:
            _update(work / package / "__init__.py", "")
        _update(work / _path(name, ".py"), text)


def _declarations_for(name: str, work: Path) -> list[Path]:
    """Return the declarations of a typed module, and of all that it reaches through them."""
    files = [work / _path(name, ".pxd")]
    for file in files:
        names = re.findall(r"^from mrsched\.(\S+) cimport", file.read_text("utf-8"), re.MULTILINE)
        files += {work / _path(one, ".pxd") for one in names}.difference(files)
    return files


def _make(name: str, work: Path, make_library: MakeLibrary) -> Path:
    """Build one module, unless `work` has it already."""
    source, library = work / _path(name, ".py"), work / compiled.built_name(name)
    inputs = [Path(__file__)] if name == compiled.SHARED else [Path(__file__), source]
    inputs += _declarations_for(name, work) if name in compiled.TYPED else ()
    if library.exists() and all(one.stat().st_mtime < library.stat().st_mtime for one in inputs):
        return library
    if name == compiled.SHARED:
        words = [f"--generate-shared={_path(name, '.c')}"]
    else:
        words = [f"--shared=mrsched.{compiled.SHARED}", str(_path(name, ".py"))]
    words += ["-X", _TYPED_DIRECTIVES] if name in compiled.TYPED else []
    words += ["-X", "auto_pickle=True"] if name in _HELD else []
    command = [sys.executable, "-m", "cython", "-3", "-X", _DIRECTIVES, *words]
    done = subprocess.run(command, cwd=work, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:  # its warnings are about the code that it writes itself
        sys.stderr.write(done.stderr)
        done.check_returncode()
    make_library(source.with_suffix(".c"), library)
    return library


def build(work: Path, target: Path, make_library: MakeLibrary) -> None:
    """Build the modules into the folder `target`. `work` keeps what need not be made again."""
    (target / compiled.STAMP).unlink(missing_ok=True)
    digest = compiled.source_digest()
    _lay_out(work)
    make = partial(_make, work=work, make_library=make_library)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for library in pool.map(make, (compiled.SHARED, *compiled.MODULES)):
            (target / library.name).unlink(missing_ok=True)  # a running process may have it mapped
            shutil.copy(library, target)
    (target / compiled.STAMP).write_text(digest)
