"""Chooses the channel to listen to.

Averaging is not safe: an array's channels may be silent, out of phase, or a copy of what the
speakers are playing. Arrays put microphones first and playback last, so the first live channel
is the one to take.
"""

from typing import Any

from numpy.typing import NDArray

from pww.errors import AudioError

# As shares of full scale.
SILENT = 3 / 32768
HISS = 250 / 32768
# Of two channels, one that only hisses and is this far below the other has nothing plugged in.
UNPLUGGED_RATIO = 8
PEAK_HALF_LIFE = 30  # seconds
LOOK_EVERY = 7  # samples


class ChannelPicker:
    def __init__(self, channels: int, rate: float, chosen: int | None = None) -> None:
        if chosen is not None and not 0 <= chosen < channels:
            raise AudioError(f"there is no such channel: the audio has only {channels}")
        self.channel = chosen or 0
        self._fixed = chosen is not None or channels == 1
        self._rate = rate
        self._peaks = [0.0] * channels
        self._second_is_playback = False

    def pick(self, block: NDArray[Any]) -> NDArray[Any]:
        """From (frames, channels) of int16 or float, to one channel."""
        if not self._fixed and len(block):
            self._choose(block)
        return block[:, self.channel]

    def _choose(self, block: NDArray[Any]) -> None:
        fade = 0.5 ** (len(block) / self._rate / PEAK_HALF_LIFE)
        full_scale = 1 if block.dtype.kind == "f" else 32768
        peaks = self._peaks = [peak * fade for peak in self._peaks]
        for channel in range(len(peaks)):
            looked_at = block[::LOOK_EVERY, channel]
            swing = (float(looked_at.max()) - float(looked_at.min())) / 2 / full_scale
            peaks[channel] = max(peaks[channel], swing)
            # A microphone always hears something. Playback falls to exact silence.
            if channel == 1 and swing == 0 and len(looked_at) > 16 and peaks[0] > SILENT:
                self._second_is_playback = True
            if peaks[channel] > (HISS if len(peaks) == 2 else SILENT):
                break
        if len(peaks) == 2:
            unplugged = peaks[0] <= (SILENT if self._second_is_playback else HISS)
            self.channel = int(unplugged and peaks[0] * UNPLUGGED_RATIO < peaks[1])
        else:
            self.channel = next((c for c, peak in enumerate(peaks) if peak > SILENT), self.channel)
