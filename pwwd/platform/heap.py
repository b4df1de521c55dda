"""Giving freed memory back to the system, which glibc would keep for ever. Others need no help."""

import ctypes
import gc
from contextlib import suppress

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)


def use_one_arena() -> None:
    """Before threads start: only the first arena can be trimmed whole."""
    with suppress(AttributeError):
        _libc.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    gc.collect()
    with suppress(AttributeError):
        _libc.malloc_trim(0)
