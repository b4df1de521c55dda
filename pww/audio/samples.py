"""Sample formats and rates."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.errors import AudioError

SAMPLE_RATE = 16_000
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 4_000, 768_000
# Up to here a float is loud audio, and clips. Past it, it is on the scale of 16-bit samples.
LARGEST_FLOAT = 64


def to_int16(samples: NDArray[Any]) -> NDArray[np.int16]:
    """Floats run from -1 to 1, and clip beyond that."""
    if samples.dtype.kind != "f":
        return np.ascontiguousarray(samples, np.int16)
    scaled = np.rint(samples.clip(-1, 1).astype(np.float32, copy=False) * np.float32(32768))
    return np.minimum(scaled, 32767, out=scaled).astype(np.int16)


class Resampler:
    """Mono int16 or float blocks of any length, to int16 at 16 kHz."""

    def __init__(self, rate: float) -> None:
        if not isinstance(rate, Real) or not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
            raise AudioError(
                f"the sample rate must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz, "
                f"not {rate!r}"
            )
        self._stream: Any = None
        if rate != SAMPLE_RATE:
            import soxr

            # In floats, because soxr dithers integers and no two runs would then agree.
            self._stream = soxr.ResampleStream(rate, SAMPLE_RATE, 1, "float32", "MQ")

    def process(self, samples: NDArray[Any], last: bool = False) -> NDArray[np.int16]:
        if self._stream is None:
            return to_int16(samples)
        floats = samples.clip(-1, 1) if samples.dtype.kind == "f" else samples * np.float32(2**-15)
        return to_int16(self._stream.resample_chunk(np.ascontiguousarray(floats, np.float32), last))

    def flush(self) -> NDArray[np.int16]:
        """What is still inside. The next block starts a new stream."""
        rest = self.process(np.zeros(0, np.int16), last=True)
        if self._stream:
            self._stream.clear()
        return rest
