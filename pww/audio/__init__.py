"""Audio from files, pipes and arrays, as the 16 kHz mono samples that the engine takes."""

from pww.audio.channels import MAX_CHANNELS, ChannelPicker, Converter
from pww.audio.decoder import read_audio, stream_audio, stream_pipe
from pww.audio.samples import (
    LARGEST_FLOAT,
    MAX_SAMPLE_RATE,
    MIN_SAMPLE_RATE,
    SAMPLE_RATE,
    Resampler,
    to_int16,
)

__all__ = [
    "LARGEST_FLOAT",
    "MAX_CHANNELS",
    "MAX_SAMPLE_RATE",
    "MIN_SAMPLE_RATE",
    "SAMPLE_RATE",
    "ChannelPicker",
    "Converter",
    "Resampler",
    "read_audio",
    "stream_audio",
    "stream_pipe",
    "to_int16",
]
