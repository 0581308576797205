"""Keeping a long-running process's memory level. glibc holds on to what many threads have freed."""

import ctypes
import platform
from functools import cache

M_ARENA_MAX = -8


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None


def share_arenas() -> None:
    """Before threads start: each would otherwise get a heap of its own, which only ever grows."""
    if libc := _glibc():
        libc.mallopt(M_ARENA_MAX, 2)


def give_back() -> None:
    if libc := _glibc():
        libc.malloc_trim(0)
