"""Keeping a long-running process's memory level. Python and glibc both hold on to what is no longer used."""

import ctypes
import gc
import platform
from functools import cache

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None


def share_arenas() -> None:
    """Before threads start: each would otherwise get a heap of its own, which only ever grows."""
    if libc := _glibc():
        libc.mallopt(M_ARENA_MAX, 2)
        libc.mallopt(M_MMAP_THRESHOLD, 2**20)  # fixed, so that a large block goes back as soon as it is freed


def freeze() -> None:
    """After start-up: what is loaded by now stays, so no later collection need look at it."""
    gc.collect()
    gc.freeze()


def trim() -> None:
    if gc.get_freeze_count():  # only then is it quick
        gc.collect()  # unasked, Python leaves old cycles until they are a quarter of all objects
    if libc := _glibc():
        libc.malloc_trim(0)
