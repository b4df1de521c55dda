"""The C engine, and the thin Python that calls it."""

from pww.engine._native import ffi, lib

__all__ = ["FRAME", "ffi", "lib"]

FRAME: int = lib.PWW_FRAME  # samples
