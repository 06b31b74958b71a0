"""Shows progress on stderr: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_LOG_EVERY_S = 15.0
_DRAW_EVERY_S = 0.1


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield the function to call with each amount of work done."""
    console = Console(stderr=True)

    def log(done: float) -> None:
        console.out(
            f"{title}: {min(1.0, done / total):.0%} ({int(done):,} of {total:,.0f})",
            highlight=False,
        )

    if not console.is_terminal:
        yield _throttled(log, _LOG_EVERY_S)
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=total)
        yield _throttled(lambda done: bar.update(task, completed=done), _DRAW_EVERY_S)


def _throttled(show: Callable[[float], None], every_s: float) -> Callable[[float], None]:
    done, due_s = 0.0, time.monotonic() + every_s

    def advance(amount: float) -> None:
        nonlocal done, due_s
        done += amount
        if time.monotonic() > due_s:
            due_s = time.monotonic() + every_s
            show(done)

    return advance
