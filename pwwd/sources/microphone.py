"""A source's audio as the engine takes it: one channel, at 16 kHz."""

from collections.abc import Callable, Generator

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, Resampler
from pww.audio.channels import ChannelPicker
from pwwd.config import Settings
from pwwd.errors import MicrophoneError
from pwwd.platform.sound.devices import Device
from pwwd.sources.capture import Source

Samples = NDArray[np.int16]
NOTHING: Samples = np.zeros(0, np.int16)


class Microphone:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._format: tuple[Device, int | None] | None = None
        self._picker: ChannelPicker | None = None
        self._resampler: Resampler | None = None

    @property
    def channel(self) -> int | None:
        return self._picker.channel if self._picker else None

    def read(self) -> Samples:
        """What has been heard since the last call. It is empty after a short wait for nothing."""
        data, device = self.source.read(), self.source.device
        if not data or not device:
            return NOTHING
        if problem := channel_problem(device, self.source.channel):
            self.source.problem = problem
            return NOTHING
        if not self._picker or self._format != (device, self.source.channel):
            self._format = device, self.source.channel
            self._picker = ChannelPicker(device.channels, device.rate, self.source.channel)
            self._resampler = None if device.rate == SAMPLE_RATE else Resampler(device.rate)
        mono = self._picker.pick(np.frombuffer(data, np.int16).reshape(-1, device.channels))
        return self._resampler.process(mono) if self._resampler else np.ascontiguousarray(mono)


def channel_problem(device: Device, channel: int | None) -> str | None:
    if channel is None or channel < device.channels:
        return None
    return f"{device.label} has no channel {channel}: choose from 0 to {device.channels - 1}"


def require_open(source: Source, give_up: Callable[[], bool] = lambda: False) -> None:
    """Raise MicrophoneError unless `source` opens, with the channel asked for."""
    device = source.wait_until_open(give_up)
    if device and (problem := channel_problem(device, source.channel)):
        source.close()
        raise MicrophoneError(problem)


def record_blocks(settings: Settings) -> Generator[Samples]:
    """The configured microphone, until the generator is closed. Keep reading: old audio is lost."""
    source = Source(settings.device, settings.channel)
    microphone = Microphone(source)
    try:
        require_open(source)
        while True:
            if len(block := microphone.read()):
                yield block
            elif source.problem:
                raise MicrophoneError(source.problem)
    finally:
        source.close()
