"""Noticing an input that gives audio, but none that is any use."""

import math

import numpy as np

from pwwd.pipeline.raw_audio import SAMPLE_RATE, Samples

ALL_ZEROS = "the input is all zeros: unmute the microphone, or choose another from `pwwd devices`"
CLIPPING = "the input is clipping: turn the microphone's gain down"

CLIPPED_LEVEL = 32_000  # Resampling leaves ripples on a flat top.
CLIPPED_SHARE = 0.005
# A microphone that is muted by its own switch may still give an offset and dither.
DITHER = 4
# A noise gate gives zeros between any two sentences.
DEAD_SAMPLES = 3 * SAMPLE_RATE


def clipped(samples: Samples) -> int:
    return int(np.count_nonzero((samples >= CLIPPED_LEVEL) | (samples <= -CLIPPED_LEVEL)))


class Health:
    def __init__(self) -> None:
        self._heard = 0
        self._last_sound = -math.inf
        self._clipping_until = self._second_began = self._clipped = 0

    def hear(self, samples: Samples) -> None:
        self._heard += len(samples)
        low, high = int(samples.min()), int(samples.max())
        if high - low > DITHER:
            self._last_sound = self._heard
        if max(high, -low) >= CLIPPED_LEVEL:
            self._clipped += clipped(samples)
        if (length := self._heard - self._second_began) >= SAMPLE_RATE:
            if self._clipped > CLIPPED_SHARE * length:
                self._clipping_until = self._heard + SAMPLE_RATE
            self._second_began, self._clipped = self._heard, 0

    @property
    def dead(self) -> bool:
        """Whether there has been no signal for some seconds, or none at all."""
        return self._heard - self._last_sound >= DEAD_SAMPLES

    @property
    def fault(self) -> str | None:
        """A line for the user, while something is wrong."""
        if self.dead and self._heard >= DEAD_SAMPLES:
            return ALL_ZEROS
        return CLIPPING if self._heard < self._clipping_until else None
