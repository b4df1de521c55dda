"""The first stage: from a source's frames to the 16 kHz mono that the detector takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, Converter
from pwwd.pipeline.echo.canceller import EchoCanceller
from pwwd.pipeline.raw_audio import Samples


class Conditioner:
    """Chooses a channel, resamples it and takes out the speakers' echo."""

    def __init__(self) -> None:
        self._format: tuple[int, int, int | None] = SAMPLE_RATE, 1, None
        self._converter = Converter(1, SAMPLE_RATE)
        self.canceller: EchoCanceller | None = None  # From the first block with a reference.

    @property
    def channel(self) -> int:
        return self._converter.picker.channel

    def process(
        self, frames: NDArray[Any], rate: int, channel: int | None, reference: Samples | None = None
    ) -> Samples:
        """The arguments are those of `Pipeline.process`."""
        frames = frames[:, None] if frames.ndim == 1 else frames
        if channel is None and frames.shape[1] == 2 and self._format[1] == 1:
            # Many a mono microphone comes as two equal channels, which need no choosing between.
            frames = frames[:, :1] if np.array_equal(*frames.T) else frames
        parts = []
        if (audio_format := (rate, frames.shape[1], channel)) != self._format:
            converter = Converter(frames.shape[1], rate, channel)
            parts.append(self._converter.flush())
            self._format, self._converter = audio_format, converter
        parts.append(self._converter.process(frames))
        if reference is None:
            self.canceller = None
        else:
            self.canceller = self.canceller or EchoCanceller()
            self.canceller.play(reference, len(frames) / rate)
            if self.canceller.playing and rate == SAMPLE_RATE:
                # Under loud music the picker would wait for speech that it cannot make out.
                parts.append(self._converter.flush())
        samples = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return self.canceller.process(samples) if self.canceller else samples

    def flush(self) -> Samples:
        rest = self._converter.flush()
        if self.canceller:
            return np.concatenate([self.canceller.process(rest), self.canceller.flush()])
        return rest
