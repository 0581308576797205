"""Telling an erasure that was cut short from a mistyped name, when neither finds anything left to erase."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def mark_of(home: Path, *name: object) -> Path:
    """The file that exists from the start of that erasure to its end."""
    return home / f"erasing-{hashlib.sha256(repr(name).encode()).hexdigest()[:16]}"


@contextmanager
def until_finished(home: Path, *name: object) -> Iterator[bool]:
    """Gives whether an erasure of that name began earlier and never reached the end of this block."""
    mark = mark_of(home, *name)
    resumed = mark.exists()
    mark.touch()
    yield resumed
    mark.unlink(missing_ok=True)
