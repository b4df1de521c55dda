"""Any audio that the protocol allows, as the 16 kHz mono samples that a detector takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from wyoming.event import Event

from pww.audio import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Resampler
from pww.audio.channels import ChannelPicker
from pwwd.sources.wyoming.wire import ClientError


class Format(NamedTuple):
    rate: int
    width: int
    channels: int

    @property
    def frame_bytes(self) -> int:
        return self.width * self.channels

    def seconds(self, size: int) -> float:
        return size / (self.rate * self.width * self.channels)

    def describes(self, event: Event) -> bool:
        return self == tuple(map(event.data.get, self._fields))


_LEAST, _MOST = Format(MIN_SAMPLE_RATE, 1, 1), Format(MAX_SAMPLE_RATE, 4, MAX_CHANNELS)


def format_of(event: Event) -> Format:
    values = [event.data.get(name) for name in Format._fields]
    for name, value, least, most in zip(Format._fields, values, _LEAST, _MOST, strict=True):
        if not isinstance(value, int) or not least <= value <= most:
            raise ClientError(f"the audio's {name} must be a whole number from {least} to {most}")
    return Format._make(values)


class Converter:
    def __init__(self, audio_format: Format) -> None:
        self.format = audio_format
        self._picker = ChannelPicker(audio_format.channels, audio_format.rate)
        self._resampler = Resampler(audio_format.rate)

    def convert(self, frames: bytes) -> NDArray[np.int16]:
        samples = _top_16_bits(frames, self.format.width).reshape(-1, self.format.channels)
        return self._resampler.process(self._picker.pick(samples))

    def flush(self) -> NDArray[np.int16]:
        return self._resampler.flush()


def _top_16_bits(audio: bytes, width: int) -> NDArray[np.int16]:
    """As in WAV files, samples are little-endian, and those of one byte are unsigned."""
    if width == 1:
        return (np.frombuffer(audio, np.uint8).astype(np.int16) - 128) << 8
    return np.ndarray(len(audio) // width, "<i2", audio, offset=width - 2, strides=(width,))
