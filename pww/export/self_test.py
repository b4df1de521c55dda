"""What the firmware runs at boot, and the answer that it must get."""

import hashlib
import zlib

import numpy as np
from numpy.typing import NDArray

from pww.engine import FRAME, lib
from pww.engine.stream import engine_logits
from pww.model.native import native_model
from pww.model.weights import Model

# One pass of every size.
FRAMES = sum(range(lib.PWW_BATCH + 1))


def samples() -> NDArray[np.int16]:
    """A rising buzz with hiss, from faint to full scale. Integers keep it the same everywhere."""
    n = np.arange(FRAMES * FRAME, dtype=np.int64)
    buzz = (400 * n + n * n // 16) % 65536 - 32768
    hiss = np.frombuffer(hashlib.shake_128(b"pww").digest(2 * len(n)), "<i2").astype(np.int64)
    hiss_quarters, quieter_bits = n // 1500 % 5, 5 * (n // 1100) % 11
    mixed = (buzz * (4 - hiss_quarters) + hiss * hiss_quarters) // 4
    return np.asarray(mixed >> quieter_bits, np.int16)


def checksum(model: Model) -> int:
    return zlib.crc32(engine_logits(native_model(model), samples()).astype("<i2").tobytes())
