"""A result folder, open for writing. Files that mrsched did not write are never touched."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from mrsched.errors import InputError
from mrsched.results.lock import locked, writing_to
from mrsched.results.manifest import MANIFEST, IndexEntry, index_text, new_manifest, read_manifest
from mrsched.results.store import RUNS, RunStore, Stamp

_LOCK = ".mrsched-lock"
_WAITING = "waiting"


class ResultFolder:
    """Tracks the files of a result. It is locked against other writers until `close`.

    An earlier result stays whole until `replace_earlier`. Till then the new one's files wait in the
    scratch folder, and are lost on `close`.
    """

    def __init__(self, root: Path) -> None:
        self.root, self.store = root, RunStore(root)
        self.scratch = self.store.scratch  # emptied on opening and closing
        self._held = ExitStack()
        self.manifest: dict[str, Any] = new_manifest()
        self._files: dict[str, None] = {}
        self.keeps_earlier = False
        self._earlier_files: dict[str, None] = {}
        self._unwanted_runs: dict[Path, Stamp] = {}

    @classmethod
    def anew(
        cls, root: Path, inputs: Iterable[Path], wanted: list[str], fresh: bool
    ) -> "ResultFolder":
        """Begin a result in `root`. It keeps the finished runs of an earlier one unless `fresh`.

        `wanted` are names that will be written, so that a clash is found early.
        """
        folder = cls(root)
        if not (root / _LOCK).exists():
            folder._check(inputs, wanted)  # so that a refusal leaves nothing behind
        with folder._opening():
            earlier = folder._check(inputs, wanted)
            (root / RUNS).mkdir(exist_ok=True)
            folder._unwanted_runs = folder.store.not_reusable(fresh)
            folder.keeps_earlier = True
            if not (earlier.get("experiments") or (earlier and folder.store.ids())):
                folder.replace_earlier()  # it has nothing to show either
        return folder

    def replace_earlier(self) -> None:
        """Remove the earlier result, now that this one has something to show."""
        if not self.keeps_earlier:
            return
        self.keeps_earlier, waiting = False, list(self._files)
        indexes, self.manifest["indexes"] = self.manifest["indexes"], []
        self._files |= self._earlier_files
        self.save()  # first, so that the manifest never lists a result that is half gone
        self.drop(self._earlier_files)
        self._earlier_files = {}
        self.store.remove_unchanged(self._unwanted_runs)
        for name in waiting:
            with suppress(FileNotFoundError):  # it was claimed, but never written
                (self.scratch / _WAITING / name).replace(self.claim(name))
        self.manifest["indexes"] = indexes
        self.save()

    @classmethod
    @contextmanager
    def reopen(cls, root: Path) -> Iterator["ResultFolder"]:
        """Open the result in `root`, to add files to it."""
        read_manifest(root)
        folder = cls(root)
        with folder._opening():
            folder.manifest = read_manifest(root)
            folder._files = dict.fromkeys(folder.manifest["files"])
        with closing(folder):
            yield folder

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """Take the lock and an empty scratch folder, and keep them unless the block fails."""
        with writing_to(self.root), ExitStack() as held:
            held.enter_context(locked(self.root, _LOCK))
            held.callback(shutil.rmtree, self.scratch, ignore_errors=True)
            shutil.rmtree(self.scratch, ignore_errors=True)  # what a killed run left
            self.scratch.mkdir(exist_ok=True)
            yield
            self._held = held.pop_all()

    def close(self) -> None:
        self._held.close()

    def _check(self, inputs: Iterable[Path], wanted: Iterable[str]) -> dict[str, Any]:
        """Return the earlier result's manifest, if any.

        Refuses to delete an input with that result, or to overwrite the user's files.
        """
        root = self.root
        earlier = read_manifest(root) if (root / MANIFEST).exists() else {}
        self._earlier_files = dict.fromkeys(earlier.get("files", ()))
        old = {(root / name).resolve() for name in self._earlier_files}
        for path in inputs:
            if path.resolve() in old:
                raise InputError(f"{path}: this input is part of the result that {root} would lose")
        for name in wanted:
            self._refuse_clash(name)
        return earlier

    def _refuse_clash(self, name: str) -> None:
        if name not in self._earlier_files and os.path.lexists(self.root / name):
            raise InputError(
                f"{self.root / name}: mrsched did not write this, and will not replace it; "
                "choose another --out"
            )

    def claim(self, name: str) -> Path:
        """Add a file to this result, and return the path at which to write it."""
        path = (self.scratch / _WAITING if self.keeps_earlier else self.root) / name
        if name not in self._files:
            self._refuse_clash(name)
            self._files[name] = None
            self.save()  # first, so that a half-written file is still known to be ours
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def drop(self, names: Iterable[str]) -> None:
        """Remove these files, if they belong to this result."""
        ours = [name for name in names if name in self._files]
        for name in ours:
            (self.root / name).unlink(missing_ok=True)
            del self._files[name]
        for parent in sorted({p for name in ours for p in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # it holds other files
                (self.root / parent).rmdir()
        self.save()

    def write(self, name: str, text: str) -> None:
        """Write a file of this result, whole or not at all."""
        self._replace(self.claim(name), text)

    def _replace(self, path: Path, text: str) -> None:
        draft = self.scratch / "draft"
        draft.write_bytes(text.encode(errors="backslashreplace"))
        draft.replace(path)

    def announce(
        self, part: str | None, scenario: Any, inputs: Mapping[str, str], entries: list[IndexEntry]
    ) -> None:
        """Record a resolved scenario, its inputs' hashes, and the runs that it is to have."""
        index = f"{RUNS}/index-{len(self.manifest['indexes']) + 1}.json"
        self.write(index, index_text(entries))
        self.manifest["indexes"].append(index)
        self.manifest["inputs"] |= inputs
        if part is None:
            self.manifest["scenario"] = scenario
        else:
            self.manifest.setdefault("parts", {})[part] = scenario
        self.save()

    def save(self) -> None:
        """Write the manifest, unless the earlier result's is still in place."""
        self.manifest["files"] = list(self._files)
        if not self.keeps_earlier:
            text = json.dumps(self.manifest, indent=1, default=str) + "\n"
            self._replace(self.root / MANIFEST, text)
