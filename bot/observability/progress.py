"""Progress on standard error: a live line in a terminal, an occasional one in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY_SECONDS = 15


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function to call with the number done and, if it is known, the total."""
    if not sys.stderr.isatty():
        shown_at = time.monotonic()

        def log(done: int, total: int | None) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at >= LOG_EVERY_SECONDS:
                shown_at = time.monotonic()
                print(f"{label}: {done:,}{f' of {total:,}' if total else ''}", file=sys.stderr, flush=True)

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    name = bars.TextColumn("{task.description}", markup=False)
    columns = (name, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(label, total=None)
        yield lambda done, total: display.update(task, completed=done, total=total)
