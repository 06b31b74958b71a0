"""Packs a run context with its files, for a machine that shares no disk with this one.

The files are unpacked into a mirror of this machine's tree. With the current and the home folder
moved there too, only absolute paths have to be rewritten.
"""

import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mrsched.backends.environment import environment_variables
from mrsched.execution.context import RunContext, RunResult, RunSpec
from mrsched.inputs.loading import neighbours
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.scenario.scenario import Scenario
from mrsched.results.metrics import MeasuredRun
from mrsched.results.store import RUNS, RunStore


@dataclass(frozen=True)
class Bundle:
    """What is sent along with the zip file of the inputs and the policies' files."""

    scenario: Scenario
    policy_folder: Path
    cwd: Path
    home: Path
    absolute: tuple[str, ...]  # the files and folders that were named by an absolute path


def pack(context: RunContext, specs: Sequence[RunSpec], archive: Path) -> Bundle:
    """Write the files that the runs need into the zip file `archive`."""
    named = dict(context.scenario.context.inputs)
    for spec in specs:
        named |= dict.fromkeys(context.policy(spec.policy, spec.point).files)
    files = {path: path for path in named}
    for path in named:
        if path.is_dir():
            files |= {inner: inner for inner in path.rglob("*")}
        elif path.suffix == ".py":
            real = path.resolve().parent
            files |= {path.parent / f.relative_to(real): f for f in neighbours(path).values()}
    # `a/../b` needs `a`.
    folders = {Path.cwd(), *(up for path in files for up in path.absolute().parents[:-1])}
    files |= {folder: folder for folder in folders}
    members = {os.path.normpath(name.absolute()): file for name, file in files.items()}
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
        for name, file in members.items():
            if file.exists() and name != os.sep:
                zipped.write(file, name)
    absolute = tuple(str(path) for path in named if path.is_absolute())
    scenario = context.portable_scenario()
    return Bundle(scenario, context.policy_folder, Path.cwd(), Path.home(), absolute)


class UnpackedBundle:
    """Does runs on the other machine, from the bundle's copies of the files."""

    def __init__(self, bundle: Bundle, archive: Path) -> None:
        self._bundle, self._root = bundle, str(archive.absolute().with_suffix(".files"))
        if not Path(self._root).exists():
            draft = Path(tempfile.mkdtemp(dir=archive.parent))
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(draft)
            with suppress(OSError):  # another process was first
                draft.rename(self._root)
            shutil.rmtree(draft, ignore_errors=True)
        given = bundle.scenario.context
        with self._inside():
            context = Context(given.source, self._folder(given.folder))
            scenario = bundle.scenario.rewritten(context, self._moved)
            self._context = RunContext(scenario, self._folder(bundle.policy_folder))

    def _folder(self, path: Path) -> Path:
        return Path(self._root + str(path)) if path.is_absolute() else path

    @contextmanager
    def _inside(self) -> Iterator[None]:
        cwd, home = self._folder(self._bundle.cwd), self._folder(self._bundle.home)
        cwd.mkdir(parents=True, exist_ok=True)
        with environment_variables({"HOME": str(home)}), chdir(cwd):
            yield

    def _moved(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._moved(inner) for key, inner in value.items()}
        if isinstance(value, (list, tuple)):
            return list(map(self._moved, value))
        if isinstance(value, (str, Path)) and str(Path(value)) in self._bundle.absolute:
            return self._root + str(value)
        return value

    def _moved_policy(self, name: str) -> str:
        """Rewrite the paths in a policy's name: at its start, or after a plus or an equals sign."""
        if not (named := self._bundle.absolute):
            return name
        pattern = rf"(?:^|(?<=[+= ]))(?={'|'.join(map(re.escape, named))})"
        return re.sub(pattern, lambda _: self._root, name)

    def run(self, spec: RunSpec) -> RunResult:
        """Do a run. The result has its tables as Parquet in memory, and the sender's paths."""
        spec = spec._replace(policy=self._moved_policy(spec.policy), point=self._moved(spec.point))
        with self._inside(), tempfile.TemporaryDirectory(dir=self._root) as folder:
            store = self._context.store = RunStore(Path(folder))
            store.scratch.mkdir()
            (store.root / RUNS).mkdir()
            result = self._context.run_for_driver(spec)
            if not isinstance(result, MeasuredRun):
                return type(result)(str(result).replace(self._root, ""))
            return replace(
                result,
                notes=[note.replace(self._root, "") for note in result.notes],
                jobs=result.jobs.packed(),
                attempts=result.attempts.packed(),
            )
