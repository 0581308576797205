"""Running a command's coroutine."""

from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    import asyncio  # not for `--help`

    return asyncio.run(work)
