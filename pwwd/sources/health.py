"""Noticing a microphone that gives audio, but none that is any use."""

import math

import numpy as np
from loguru import logger

from pwwd.pipeline.raw_audio import size_of
from pwwd.sources.microphone import Samples

ALL_ZEROS = "the input is all zeros: unmute the microphone, or choose another from `pwwd devices`"
CLIPPING = "the input is clipping: turn the microphone's gain down"

CLIPPED_LEVEL = 32_000  # Resampling leaves ripples on a flat top.
CLIPPED_SHARE = 0.005
ZERO_SECONDS = 3
# A noise gate gives zeros between any two sentences, and that must not fill the log.
REPEAT_AFTER_SECONDS = 600


def clipped_share(samples: Samples) -> float:
    clipped = (samples >= CLIPPED_LEVEL) | (samples <= -CLIPPED_LEVEL)
    return int(np.count_nonzero(clipped)) / max(len(samples), 1)


def decibels(amplitude: float) -> float:
    return 20 * math.log10(max(amplitude, 0.1) / 32768)


class Health:
    """Judges a second at a time. A fault is logged once, and again only after a long absence."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self._audio = bytearray()
        self._seconds = 0
        self._last_sound = 0
        self._last_seen: dict[str, int] = {}

    def hear(self, block: Samples) -> None:
        self._audio += block.tobytes()
        if len(self._audio) < size_of(1):
            return
        second = np.frombuffer(bytes(self._audio), np.int16)
        self._audio.clear()
        self._seconds += 1
        if second.any():
            self._last_sound = self._seconds
            self.fault = CLIPPING if clipped_share(second) > CLIPPED_SHARE else None
        else:
            self.fault = ALL_ZEROS if self._seconds - self._last_sound >= ZERO_SECONDS else None
        if self.fault:
            if self._seconds - self._last_seen.get(self.fault, -math.inf) > REPEAT_AFTER_SECONDS:
                logger.warning(self.fault)
            self._last_seen[self.fault] = self._seconds
