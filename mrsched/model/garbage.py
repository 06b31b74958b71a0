"""Makes Python's garbage collector run less often while many objects are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS_PER_OLDER_COLLECTION = 500_000


@contextmanager
def rare_collections(new_objects: int = 50_000) -> Iterator[None]:
    """Collect garbage after that many new objects, and look at those that survive more rarely.

    At its default pace the collector keeps scanning live tasks.
    """
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young and new_objects, _NEW_OBJECTS_PER_OLDER_COLLECTION // new_objects, old)
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)
