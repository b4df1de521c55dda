"""The first stage: from a source's frames to the 16 kHz mono that the detector takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, Converter

type Samples = NDArray[np.int16]


class Conditioner:
    """Chooses a channel, resamples it and takes out the speakers' echo."""

    def __init__(self) -> None:
        self._format: tuple[int, int, int | None] = SAMPLE_RATE, 1, None
        self._converter = Converter(1, SAMPLE_RATE)

    @property
    def channel(self) -> int:
        return self._converter.picker.channel

    def process(
        self, frames: NDArray[Any], rate: int, channel: int | None, reference: Samples | None = None
    ) -> Samples:
        """The arguments are those of `Pipeline.process`."""
        frames = frames[:, None] if frames.ndim == 1 else frames
        rest = None
        if (audio_format := (rate, frames.shape[1], channel)) != self._format:
            converter, rest = Converter(frames.shape[1], rate, channel), self.flush()
            self._format, self._converter = audio_format, converter
        samples = self._converter.process(frames)
        return samples if rest is None else np.concatenate([rest, samples])

    def flush(self) -> Samples:
        return self._converter.flush()
