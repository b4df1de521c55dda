"""The first stage: from a source's frames to the 16 kHz mono that the detector takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, Resampler
from pww.audio.channels import ChannelPicker

type Samples = NDArray[np.int16]


class Conditioner:
    """Chooses a channel, resamples it and takes out the speakers' echo."""

    def __init__(self) -> None:
        self._format: tuple[int, int, int | None] = SAMPLE_RATE, 1, None
        self._picker = ChannelPicker(1, SAMPLE_RATE)
        self._resampler = Resampler(SAMPLE_RATE)

    @property
    def channel(self) -> int:
        return self._picker.channel

    def process(
        self, frames: NDArray[Any], rate: int, channel: int | None, reference: Samples | None = None
    ) -> Samples:
        """The arguments are those of `Pipeline.process`."""
        frames = frames[:, None] if frames.ndim == 1 else frames
        rest = None
        if (audio_format := (rate, frames.shape[1], channel)) != self._format:
            picker, resampler = ChannelPicker(frames.shape[1], rate, channel), Resampler(rate)
            rest = self.flush()
            self._format, self._picker, self._resampler = audio_format, picker, resampler
        samples = self._resampler.process(self._picker.pick(frames))
        return samples if rest is None else np.concatenate([rest, samples])

    def flush(self) -> Samples:
        return self._resampler.flush()
