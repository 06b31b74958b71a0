"""Makes Python's garbage collector run less often while many objects are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections(new_objects: int = 50_000) -> Iterator[None]:
    """Collect garbage rarely. At its default pace the collector keeps scanning live tasks."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and new_objects, *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)
