"""Waking less often while the room is quiet. Each wake-up costs more than the audio it brings."""

import math

import numpy as np

from pwwd.pipeline.raw_audio import size_of
from pwwd.sources.microphone import Samples

# Longer than a phrase's soft ending and the detector's delay.
ALERT_SECONDS = 0.8
SOUND_OVER_FLOOR = 3.0  # In power: about 5 dB.
JUDGED_SECONDS = 0.1  # Over less, steady noise seems to come and go.
FLOOR_SECONDS = 1.5
FAINTEST_POWER = 4.0


class Pace:
    def __init__(self) -> None:
        # The least power in this stretch of FLOOR_SECONDS, and in the one before.
        self._least = self._least_before = math.inf
        self._stretch_seconds = 0.0
        self._quiet_seconds = 0.0
        self._unjudged = b""

    def hear(self, block: Samples) -> None:
        self._unjudged += block.tobytes()
        seconds = len(self._unjudged) / size_of(1)
        if seconds < JUDGED_SECONDS:
            return
        samples, self._unjudged = np.frombuffer(self._unjudged, np.int16).astype(np.float32), b""
        # Differences leave out offset and rumble, which swing widely from block to block.
        steps = samples[1:] - samples[:-1]
        power = max(float(steps.dot(steps)) / len(samples), FAINTEST_POWER)
        sound = power > SOUND_OVER_FLOOR * min(self._least, self._least_before)
        self._quiet_seconds = 0 if sound else self._quiet_seconds + seconds
        self._least = min(self._least, power)
        self._stretch_seconds += seconds
        if self._stretch_seconds > FLOOR_SECONDS:
            self._least, self._least_before, self._stretch_seconds = math.inf, self._least, 0

    @property
    def alert(self) -> bool:
        return self._quiet_seconds < ALERT_SECONDS
