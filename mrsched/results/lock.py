"""The lock that keeps two processes from writing to one folder."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mrsched.errors import InputError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def locked(folder: Path, name: str) -> Iterator[None]:
    """Make the folder and hold the lock file `name` in it, until the block or the process ends.

    Raises InputError if another process holds the lock, or if nothing can be written there.
    """
    with ExitStack() as held:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(FileLock(folder / name, timeout=0, thread_local=False))
            except Timeout:
                raise InputError(
                    f"{folder}: another mrsched is writing to this folder; wait for it to end, or "
                    "choose another --out"
                ) from None
        yield


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a failure to write in the folder into an InputError. A full disk is not bad input."""
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL:
            raise
        raise InputError(f"{folder}: nothing can be written here: {error.strerror}") from None
