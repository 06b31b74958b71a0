"""Makes Python's garbage collector run less often while many objects are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS_PER_COLLECTION = 50_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Collect garbage rarely. At its default pace the collector keeps scanning live tasks."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, _NEW_OBJECTS_PER_COLLECTION), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)
