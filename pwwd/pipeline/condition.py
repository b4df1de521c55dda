"""The first stage: from a source's frames to the 16 kHz mono that the detector takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, Resampler
from pww.audio.channels import ChannelPicker

type Samples = NDArray[np.int16]


class Conditioner:
    """For one format. `channel` counts from 0, and None chooses the one with speech."""

    def __init__(self, rate: int = SAMPLE_RATE, channels: int = 1, channel: int | None = None):
        self.format = rate, channels, channel
        self._picker = ChannelPicker(channels, rate, channel) if channels > 1 else None
        self._resampler = Resampler(rate)

    @property
    def channel(self) -> int:
        return self._picker.channel if self._picker else 0

    def process(self, frames: NDArray[Any]) -> Samples:
        return self._resampler.process(
            self._picker.pick(frames) if self._picker else frames.ravel()
        )

    def flush(self) -> Samples:
        return self._resampler.flush()
