"""A place for a policy's own state about jobs."""

from collections.abc import MutableMapping
from typing import Any, Self, TypeVar

from mrsched.scheduler.handles import Job, Stage, Task

_Key = TypeVar("_Key", bound=Job | Stage | Task)
_Value = TypeVar("_Value")


def drop_with_job(entries: dict[Any, Any], key: Job | Stage | Task) -> None:
    """Have a dict's entry removed after the instant at which its job ends."""
    job = key if isinstance(key, Job) else key.job
    job._state.policy_entries[id(entries), key] = entries


class JobDict(dict[_Key, _Value]):
    """A dict keyed by jobs, stages or tasks, whose entries go when their job does.

    An entry can still be read at the instant at which its job is in `view.departed`.
    """

    def __init__(self) -> None:
        super().__init__()

    def __setitem__(self, key: _Key, value: _Value) -> None:
        drop_with_job(self, key)
        super().__setitem__(key, value)

    # A dict's own versions of these would bypass __setitem__.

    def setdefault(self, key: _Key, default: Any = None) -> _Value:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, other: Any = (), /) -> None:
        MutableMapping.update(self, other)

    def __ior__(self, other: Any) -> Self:  # type: ignore[override,misc]
        self.update(other)
        return self
