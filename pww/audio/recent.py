"""The latest stretch of a stream, addressed by sample position."""

import numpy as np
from numpy.typing import NDArray

LARGEST_BLOCK = 1 << 17


class RecentAudio:
    """Holds at least `kept` samples from before the latest block, in one piece of memory."""

    largest_block = LARGEST_BLOCK

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._buffer = np.zeros(kept + LARGEST_BLOCK, np.int16)
        self._first = self.end = 0

    def clear(self) -> None:
        self._first = self.end = 0

    def append(self, samples: NDArray[np.int16]) -> None:
        used = self.end - self._first
        if used + len(samples) > len(self._buffer):
            self._buffer[: self._kept] = self._buffer[used - self._kept : used]
            self._first, used = self.end - self._kept, self._kept
        self._buffer[used : used + len(samples)] = samples
        self.end += len(samples)

    def between(self, start: int, stop: int) -> NDArray[np.int16]:
        """A view, good until the next `append`."""
        return self._buffer[start - self._first : stop - self._first]
