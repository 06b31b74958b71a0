"""A bench packed with its files, for a machine that shares no disk with this one.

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

from mrsched.execution.run import Bench, Brief, Outcome, Ticket
from mrsched.inputs.loading import neighbours
from mrsched.inputs.scenario.context import Context
from mrsched.results.metrics import Measured
from mrsched.results.store import Store


@dataclass(frozen=True)
class Parcel:
    """Goes with a zip file of the inputs and the policies' files."""

    brief: Brief
    home: Path
    absolute: tuple[str, ...]  # the files and folders that were named by an absolute path


def pack(bench: Bench, tickets: Sequence[Ticket], archive: Path) -> Parcel:
    named = dict(bench.scenario.context.inputs)
    for ticket in tickets:
        named |= dict.fromkeys(bench.policy(ticket.policy, ticket.point)[0].files)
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
    return Parcel(replace(bench.brief(), store=None), Path.home(), absolute)


class Unpacked:
    """A parcel on the other machine."""

    def __init__(self, parcel: Parcel, archive: Path) -> None:
        self._parcel, self._root = parcel, str(archive.absolute().with_suffix(".files"))
        if not Path(self._root).exists():
            draft = Path(tempfile.mkdtemp(dir=archive.parent))
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(draft)
            with suppress(OSError):  # another process was first
                draft.rename(self._root)
            shutil.rmtree(draft, ignore_errors=True)
        brief, given = parcel.brief, parcel.brief.scenario.context
        with self._inside():
            context = Context(given.source, self._folder(given.folder))
            scenario = brief.scenario.rewritten(context, self._moved)
            self._bench = Bench(scenario, self._folder(brief.policy_folder))

    def _folder(self, path: Path) -> Path:
        return Path(self._root + str(path)) if path.is_absolute() else path

    @contextmanager
    def _inside(self) -> Iterator[None]:
        cwd, home = self._folder(self._parcel.brief.cwd), os.environ.get("HOME")
        cwd.mkdir(parents=True, exist_ok=True)
        os.environ["HOME"] = str(self._folder(self._parcel.home))
        try:
            with chdir(cwd):
                yield
        finally:
            del os.environ["HOME"]
            os.environ.update({"HOME": home} if home else {})

    def _moved(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._moved(inner) for key, inner in value.items()}
        if isinstance(value, (list, tuple)):
            return list(map(self._moved, value))
        if isinstance(value, (str, Path)) and str(Path(value)) in self._parcel.absolute:
            return self._root + str(value)
        return value

    def _moved_policy(self, name: str) -> str:
        """A path begins a name, or follows the plus or an equals sign."""
        if not (named := self._parcel.absolute):
            return name
        pattern = rf"(?:^|(?<=[+= ]))(?={'|'.join(map(re.escape, named))})"
        return re.sub(pattern, lambda _: self._root, name)

    def outcome(self, ticket: Ticket) -> Outcome:
        """With its tables as Parquet in memory, and the sender's paths in its messages."""
        ticket = ticket._replace(
            policy=self._moved_policy(ticket.policy), point=self._moved(ticket.point)
        )
        with self._inside(), tempfile.TemporaryDirectory(dir=self._root) as folder:
            store = self._bench.store = Store(Path(folder))
            store.scratch.mkdir()
            store.prepare(fresh=False)
            self._bench.check(ticket)
            outcome = self._bench.outcome(ticket)
            if not isinstance(outcome, Measured):
                return type(outcome)(str(outcome).replace(self._root, ""))
            return replace(
                outcome,
                notes=[note.replace(self._root, "") for note in outcome.notes],
                jobs=outcome.jobs.packed(),
                attempts=outcome.attempts.packed(),
            )
