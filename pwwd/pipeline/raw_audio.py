"""Audio as bytes of 16 kHz 16-bit mono, the form in which the daemon holds it."""

import io
import wave
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Samples = NDArray[np.int16]

# As in `pww.audio`, whose NumPy the commands that only read the journal need not wait for.
SAMPLE_RATE = 16_000
SAMPLE_BYTES = 2
HISTORY_SECONDS = 8


def size_of(seconds: float) -> int:
    return SAMPLE_BYTES * round(seconds * SAMPLE_RATE)


def as_wav(audio: bytes | bytearray) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, SAMPLE_BYTES, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(audio)
    return content.getvalue()


class History:
    """The latest block and a few seconds before it, in memory only."""

    def __init__(self) -> None:
        self._audio = bytearray()

    def add(self, audio: bytes) -> None:
        del self._audio[: -size_of(HISTORY_SECONDS)]
        self._audio += audio

    def split(self, seconds_ago: float) -> tuple[bytes, bytes]:
        """What came before that moment, and what has come since."""
        cut = max(0, len(self._audio) - size_of(max(0, seconds_ago)))
        return bytes(self._audio[:cut]), bytes(self._audio[cut:])

    def last(self, seconds: float) -> bytes:
        return self.split(seconds)[1]

    def clear(self) -> None:
        self._audio.clear()
