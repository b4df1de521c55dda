"""The C engine, and the thin Python that calls it. It knows no model file, text or threshold."""

import math
from typing import Any

from pww.engine._native import ffi, lib

__all__ = [
    "EDGE_PHONES",
    "FRAME",
    "FRAMES_PER_SECOND",
    "LOGIT_STEP",
    "ONE",
    "ffi",
    "kernels",
    "lib",
]

FRAME: int = lib.PWW_FRAME  # samples
FRAMES_PER_SECOND: int = lib.PWW_SAMPLE_RATE // FRAME
ONE: int = lib.PWW_ONE  # one bit, in the engine's fixed-point scores
EDGE_PHONES: int = lib.PWW_EDGE_PHONES
LOGIT_STEP = math.log(2) / ONE  # one of the engine's integer logits, in nats


def kernels() -> dict[str, Any]:
    """The matrix kernels that this processor can run, by name, slowest first."""
    found: dict[str, Any] = {}
    name = ffi.new("char **")
    while kernel := lib.pww_kernel_at(len(found), name):
        found[ffi.string(name[0]).decode()] = kernel
    return found
