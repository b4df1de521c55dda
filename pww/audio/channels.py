"""Chooses the channel to listen to, by where speech is.

Channels are never mixed: an array's may be silent, out of phase, or a copy of the playback.
A channel's *contrast* is its loudest sustained level over its quietest, within one second.
Hiss and hum are steady and clicks are brief, so only speech and its like have contrast.
The first channel with enough of it is taken, since arrays put microphones before playback.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio.samples import Resampler
from pww.errors import AudioError

MAX_CHANNELS = 64
# A level is the median size of POINTS differences, each over 1 ms, in a frame of 40 ms.
# Differences leave out offset and most hum, and the median leaves out clicks.
POINTS, LAG_SECONDS, FRAME_SECONDS = 64, 0.001, 0.04
FRAMES_PER_STEP, FRAMES_COMPARED = 5, 25
STEP_SECONDS = FRAMES_PER_STEP * FRAME_SECONDS
# Contrasts, as ratios of amplitude. A channel with CLEAR speech, or within CROSSTALK of the
# best, is good enough. Each is remembered, up to HIGHEST, and fades by half in 20 s.
SPEECH, CLEAR, CROSSTALK, HIGHEST = 2.0, 10.0, 3.0, 30.0
FADE = 0.5 ** (STEP_SECONDS / 20)
# In steps of 16-bit audio: dither, and the peak of a room after echo cancellation (-44 dBFS).
SILENT, QUIET = 2.0, 200.0
ARRAY = 4  # So many live channels are an array's microphones.


class ChannelPicker:
    """Takes one channel from a stream of several. Chunking never changes the result.

    `rate` is in Hz. `chosen`, counted from 0, fixes the channel. Otherwise, while no channel
    has had speech lately, up to `look_ahead` seconds are held back, so that the first phrase
    comes whole from its own channel. They are released as soon as speech begins.
    """

    def __init__(
        self, channels: int, rate: float, chosen: int | None = None, look_ahead: float = 1.0
    ) -> None:
        if channels > MAX_CHANNELS:
            raise AudioError(f"it has {channels} channels, and the limit is {MAX_CHANNELS}")
        if chosen is not None and not 0 <= chosen < channels:
            raise AudioError(f"there is no channel {chosen}: choose from 0 to {channels - 1}")
        self.channel = chosen or 0
        self._fixed = chosen is not None or channels == 1
        self._contrast = np.zeros(channels)
        if self._fixed:
            return
        self._step = round(rate * STEP_SECONDS)
        self._lag = max(round(rate * LAG_SECONDS), 1)
        points = np.linspace(0, self._step - self._lag - 1, FRAMES_PER_STEP * POINTS)
        self._points = points.astype(np.intp)
        self._look_ahead = round(rate * look_ahead)
        self._levels = np.zeros((channels, FRAMES_COMPARED), np.float32)
        self._peaks = np.zeros(channels)
        self._has_spoken = np.zeros(channels, bool)
        # Large arrays end in up to two copies of the playback.
        self._is_playback = np.arange(channels) >= max(channels - 2, ARRAY)
        self._wanted = 0
        self._holding = True
        self._held: list[NDArray[Any]] = []
        self._unjudged: list[NDArray[Any]] = []
        self._until_step = self._step
        self._resting = 0

    @property
    def speech(self) -> tuple[bool, ...]:
        """For each channel, whether it has had speech lately. All false if the choice is fixed."""
        return tuple((self._contrast >= SPEECH).tolist())

    def pick(self, block: NDArray[Any]) -> NDArray[Any]:
        """From (frames, channels) of int16 or floats, to the one channel's samples now ready."""
        if self._fixed:
            return block[:, self.channel]
        ready = [block[:0, 0]]
        while len(block):
            size = self._resting or self._until_step
            part, block = block[:size], block[size:]
            if self._resting:
                self._resting -= len(part)
                ready.append(part[:, self.channel])
                continue
            part = part.copy()  # The caller may use its buffer again.
            self._unjudged.append(part)
            self._until_step -= len(part)
            if not self._holding:
                ready.append(part[:, self.channel])
            if not self._until_step:
                ready += self._end_step()
        return ready[1] if len(ready) == 2 else np.concatenate(ready)

    def flush(self) -> NDArray[Any]:
        """At the stream's end, what was held back."""
        if self._fixed or not self._holding:
            return np.zeros(0, np.int16)
        self.channel = self._wanted
        rest = [part[:, self.channel] for part in self._held + self._unjudged]
        self._held, self._unjudged, self._until_step = [], [], self._step
        return np.concatenate(rest or [np.zeros(0, np.int16)])

    def _end_step(self) -> list[NDArray[Any]]:
        step = np.concatenate(self._unjudged)
        self._unjudged, self._until_step = [], self._step
        if self._holding:
            self._held.append(step)
        self._measure(step)
        wanted = self._best_channel()
        # An earlier microphone may hear the same speech a moment later, so wait one more step.
        if wanted <= self.channel or wanted == self._wanted:
            self.channel = wanted
        self._wanted = wanted
        self._holding = wanted != self.channel or not self.speech[wanted]
        if wanted == 0 and self._contrast[0] > CLEAR:
            # Nothing can displace it until its contrast has faded, so save the work till then.
            self._resting = self._step * int(np.log(CLEAR / self._contrast[0]) / np.log(FADE))
            self._contrast *= CLEAR / self._contrast[0]
            self._levels[:] = 0
        kept = self._look_ahead // self._step - 1 if self._holding else 0
        cut = max(len(self._held) - kept, 0)
        ready, self._held = self._held[:cut], self._held[cut:]
        return [part[:, self.channel] for part in ready]

    def _measure(self, step: NDArray[Any]) -> None:
        scale = 32768 if step.dtype.kind == "f" else 1
        before, after = step.take(self._points, 0), step.take(self._points + self._lag, 0)
        sizes = np.abs(np.subtract(after.T, before.T, dtype=np.float32, order="C")) * scale
        sizes = np.sort(sizes.reshape(-1, FRAMES_PER_STEP, POINTS))
        largest = sizes[:, :, -1]
        self._peaks = np.maximum(largest.max(1) / 2, self._peaks * FADE**10)
        # A microphone always hears something. Playback falls to exact silence.
        silent, live = ~largest.any(1), sizes[:, 0, POINTS // 2] > 0
        self._is_playback |= silent & np.logical_or.accumulate(live)
        new = np.where(largest > 0, np.maximum(sizes[:, :, POINTS // 2], SILENT), 0)
        levels = self._levels = np.hstack([self._levels[:, FRAMES_PER_STEP:], new])
        # Three frames in a row. Exact silence is no floor, or hiss would be speech as it began.
        threes = np.sort([levels[:, :-2], levels[:, 1:-1], levels[:, 2:]], axis=0)
        floor = threes[1].min(1, where=threes[0] > 0, initial=np.inf)
        contrast = np.minimum(threes[0].max(1) / floor, HIGHEST)
        self._contrast = np.maximum(contrast, self._contrast * FADE)
        self._has_spoken |= contrast >= SPEECH

    def _best_channel(self) -> int:
        # A microphone that misses the playback has cancelled its echo, and is then quiet.
        hisses = self._levels[:, -1] > SILENT
        is_microphone = self._has_spoken | hisses & (self._peaks < QUIET)
        after_microphone = np.logical_or.accumulate(is_microphone) | (hisses.cumsum() >= ARRAY)
        allowed = np.append(True, ~(self._is_playback[1:] & after_microphone[:-1]))
        contrast = self._contrast * allowed
        if contrast.max() >= SPEECH:
            return int((contrast >= min(max(contrast.max() / CROSSTALK, SPEECH), CLEAR)).argmax())
        if self._has_spoken[self.channel] and allowed[self.channel]:
            return self.channel
        live = allowed & (self._peaks > SILENT)
        return int(live.argmax()) if live.any() else self.channel


class Converter:
    """A `ChannelPicker`, with the same arguments, and then a `Resampler`."""

    def __init__(
        self, channels: int, rate: float, chosen: int | None = None, look_ahead: float = 1.0
    ) -> None:
        self._resampler = Resampler(rate)
        self.picker = ChannelPicker(channels, rate, chosen, look_ahead)

    def process(self, block: NDArray[Any]) -> NDArray[np.int16]:
        """From (frames, channels) of int16 or floats, to the 16 kHz mono samples now ready."""
        return self._resampler.process(self.picker.pick(block))

    def flush(self) -> NDArray[np.int16]:
        """At the stream's end, the samples that are still inside."""
        held = self._resampler.process(self.picker.flush())
        return np.concatenate([held, self._resampler.flush()])
