"""The stage that subtracts the speakers' echo."""

import math

import numpy as np

from pwwd.pipeline.echo import speex
from pwwd.pipeline.echo.alignment import (
    EARLIEST_ECHO,
    LAGS,
    LATEST_ECHO,
    WINDOW,
    Alignment,
    Change,
)
from pwwd.pipeline.echo.speex import FRAME, TAIL, AdaptiveFilter
from pwwd.pipeline.raw_audio import SAMPLE_RATE, Samples

KEPT = 12 * SAMPLE_RATE
SILENT = 4  # No louder than dither.
# A reference that falls this far behind the microphone has stopped, as its output sleeps.
STALL = SAMPLE_RATE // 5
LOST = 4 * SAMPLE_RATE  # If it stops in mid-sound, the speakers may go on for this long.
# The alignment is measured often while an echo is new or lost, and then more and more seldom.
OFTEN, SELDOM = SAMPLE_RATE // 4, 2 * SAMPLE_RATE
WORKING_DB, LEARNT_DB = 6, 20
# The filter learns slowly, so it goes over all of a new echo again, at these ages.
REVISIONS = tuple(seconds * SAMPLE_RATE for seconds in (1, 2, 3, 5, 8))
VOLUME_WINDOW = SAMPLE_RATE // 5
LEAST_GAIN, MOST_GAIN = 1 / 16, 4
_TAPS = np.arange(-15, 17)  # Of the windowed sinc that shifts by a fraction of a sample.


class Track:
    """The last few seconds of a stream, by position. Outside them it is silent."""

    def __init__(self, channels: int) -> None:
        self.end = 0
        self._channels = channels
        self._pcm = bytearray()

    def add(self, frames: Samples) -> None:
        del self._pcm[: -2 * self._channels * KEPT]
        self._pcm += frames.tobytes()
        self.end += len(frames)

    def skip(self, frames: int) -> None:
        """Adds silence, and forgets what came before it."""
        self._pcm.clear()
        self.end += frames

    def between(self, start: int, stop: int) -> Samples:
        kept = np.frombuffer(self._pcm, np.int16).reshape(-1, self._channels)
        first = self.end - len(kept)
        frames = np.zeros((stop - start, self._channels), np.int16)
        part = kept[max(start - first, 0) : max(stop - first, 0)]
        frames[max(first - start, 0) :][: len(part)] = part
        return frames


class EchoCanceller:
    """Until it finds an echo, and while nothing plays, the audio passes through untouched."""

    def __init__(self) -> None:
        self._heard, self._played = Track(1), Track(2)
        self._arrived = 0.0  # The microphone's samples, with those that earlier stages hold.
        self._shortfall = 0.0
        self._stalled, self._ends_in_sound = True, False
        self._last_sound = -math.inf  # The reference's position.
        self._done = self._measured = self._echo_began = self._learnt_by = 0  # The microphone's.
        self._interval, self._working = OFTEN, False
        self._revisions: list[int] = []
        self._alignment = Alignment()
        self._filter: AdaptiveFilter | None = None
        self._gain = 1.0  # Of the reference: the speakers' volume, against the one learnt.
        self._powers = np.zeros(2)  # Lately: before the filter, and after.
        self._fit = np.zeros(4)  # Sums for `_follow_volume`.
        self._unreferenced = -math.inf  # Up to here, the speakers' sound is not known.

    @property
    def playing(self) -> bool:
        """Whether an echo could be in the audio that is yet to be given out."""
        return self._last_sound > self._done + self._skew - LATEST_ECHO - TAIL

    @property
    def removed_db(self) -> float | None:
        """By how much the microphone's level has lately been lowered. None while nothing plays."""
        before, after = self._powers + 1
        return 10 * math.log10(before / after) if self.playing else None

    @property
    def _skew(self) -> int:
        """From the microphone's position to the reference's that arrived with it."""
        return self._played.end - round(self._arrived)

    def play(self, reference: Samples, seconds: float) -> None:
        """Takes the 16 kHz stereo that arrived with `seconds` of the microphone's audio."""
        self._arrived += seconds * SAMPLE_RATE
        # The leak forgets what the clocks' drift adds.
        self._shortfall *= math.exp(-seconds / 60)
        self._shortfall += seconds * SAMPLE_RATE - len(reference)
        if self._stalled:
            self._add_silence()
        if len(reference):
            self._played.add(reference)
            if max(int(reference.max()), -int(reference.min())) > SILENT:
                self._last_sound = self._played.end
            self._ends_in_sound = bool(np.abs(reference[-FRAME:]).max() > SILENT)
        self._stalled = self._shortfall > STALL or (self._stalled and not len(reference))
        if self._stalled:
            self._add_silence()
            # An output falls silent before it sleeps, so this reference is late or lost.
            if self._ends_in_sound and self._played.end - self._last_sound < LOST:
                self._unreferenced = self._arrived

    def process(self, samples: Samples) -> Samples:
        """Takes the microphone's next samples, and gives those that are ready."""
        self._heard.add(samples)
        if not self.playing:
            self._interval, self._powers[:] = OFTEN, 0
        elif self._heard.end - self._measured >= self._interval:
            self._align()
        if not (self.playing and self._filter):
            if self._done + len(samples) < self._heard.end:
                return self.flush()
            self._done = self._heard.end
            return samples
        if self._revisions and self._done - self._echo_began >= self._revisions[0]:
            del self._revisions[0]
            if (self.removed_db or 0) < LEARNT_DB:
                self._relearn(self._done - self._echo_began)
        # The reference may come after its echo. Then the microphone waits for it.
        referenced = self._played.end - self._alignment.offset(self._done) - len(_TAPS)
        ready = min(self._heard.end, max(int(referenced), self._heard.end - STALL))
        frames = max(ready - self._done, 0) // FRAME
        if not frames:
            return samples[:0]
        heard, cleaned = self._cancel(self._done, frames)
        self._done += frames * FRAME
        self._follow_volume(heard, cleaned)
        return self._better_of(heard, cleaned).ravel()

    def flush(self) -> Samples:
        """What is waiting for its reference, as it is."""
        start, self._done = self._done, self._heard.end
        return self._heard.between(start, self._done).ravel()

    def change_output(self, seconds: float) -> None:
        """The reference will come from another output, whose next `seconds` were missed."""
        self._unreferenced = self._arrived + seconds * SAMPLE_RATE
        self._ends_in_sound = False

    def is_referenced(self, ago: float) -> bool:
        """Whether the speakers' sound is known since `ago` seconds before the last audio out."""
        return self._done - ago * SAMPLE_RATE > self._unreferenced

    def source_of(self, ago: float, before: float, after: float) -> tuple[Samples, float, float]:
        """What was played around a moment of the microphone's, `ago` seconds before the last out.

        Gives mono audio, and the earliest and latest times in it that the moment can be echoing.
        """
        moment = self._done - round(ago * SAMPLE_RATE) + self._skew
        start = moment - LATEST_ECHO - round(before * SAMPLE_RATE)
        played = self._played.between(start, moment - EARLIEST_ECHO + round(after * SAMPLE_RATE))
        return played.mean(axis=1).astype(np.int16), before, before + LAGS / SAMPLE_RATE

    def _add_silence(self) -> None:
        frames, self._shortfall = max(round(self._shortfall), 0), 0
        if self._played.end - self._last_sound > KEPT:
            self._played.skip(frames)
        else:
            self._played.add(np.zeros((frames, 2), np.int16))

    def _align(self) -> None:
        self._measured = end = self._heard.end
        start = end - WINDOW
        played_start = start + self._skew - LATEST_ECHO
        left, right = self._played.between(played_start, played_start + WINDOW + LAGS).T
        mid = np.add(left, right, dtype=np.float32)
        side = np.subtract(left, right, dtype=np.float32)
        heard = self._heard.between(start, end).ravel()
        self._interval = min(self._interval * 9 // 8, SELDOM)
        if not (speex.library() and mid.any() and heard.any()):
            return
        change = self._alignment.measure(heard, start, mid, played_start)
        # A second channel costs time and slows learning, so it waits for a sound that needs it.
        channels = 2 if side @ side > mid @ mid / 200 else 1
        if change is Change.PATH or (self._filter and self._filter.channels < channels):
            self._start_filter(channels)
        elif change is Change.DELAY:
            self._learn_from_now()

    def _start_filter(self, channels: int) -> None:
        self._filter, self._gain = AdaptiveFilter(channels), 1.0
        self._learnt_by = self._done + REVISIONS[-1]
        self._learn_from_now()

    def _learn_from_now(self) -> None:
        self._echo_began, self._revisions = self._done - WINDOW // 2, list(REVISIONS)
        self._relearn(WINDOW)

    def _relearn(self, length: int) -> None:
        frames = length // FRAME + 1
        self._cancel(self._done - frames * FRAME, frames)

    def _cancel(self, start: int, frames: int) -> tuple[Samples, Samples]:
        """The microphone's frames from `start`, before and after the filter."""
        assert self._filter
        heard = self._heard.between(start, start + frames * FRAME).reshape(frames, FRAME)
        played = self._shifted_reference(start, frames, self._filter.channels)
        return heard, self._filter.cancel(heard, played)

    def _shifted_reference(self, start: int, frames: int, channels: int) -> Samples:
        """As mid and side, which the filter can tell apart where left and right are alike."""
        steps = FRAME * np.arange(frames) * (1 + self._alignment.drift)
        positions = start + self._alignment.offset(start + FRAME // 2) + steps
        whole = np.floor(positions).astype(int)
        distance = _TAPS - (positions - whole)[:, None]
        kernels = np.sinc(distance) * np.cos(distance * np.pi / len(_TAPS)) ** 2 / 2
        played = self._played.between(whole[0] + _TAPS[0], whole[-1] + FRAME + _TAPS[-1])
        left, right = played.T * self._gain
        shifted = np.empty((frames, FRAME, channels))
        for channel, signal in enumerate((left + right, left - right)[:channels]):
            for frame, at in enumerate(whole - whole[0]):
                part = signal[at : at + FRAME + len(_TAPS) - 1]
                shifted[frame, :, channel] = np.correlate(part, kernels[frame])
        return np.rint(shifted).clip(-32768, 32767).astype(np.int16)

    def _follow_volume(self, heard: Samples, cleaned: Samples) -> None:
        """The filter takes ten seconds to follow a turn of the speakers' knob, so help it."""
        near, rest = heard.ravel().astype(np.float32), cleaned.ravel().astype(np.float32)
        echo = near - rest
        self._fit += np.array([near @ echo, echo @ echo, near @ near, len(near)])
        if self._fit[3] < VOLUME_WINDOW:
            return
        (shared, expected, total, _), self._fit = self._fit, np.zeros(4)
        ratio = shared / (expected + 1)
        # Only if the expected echo, at another volume, is nearly all that was heard.
        if ratio * shared > 0.8 * total and not 0.8 < ratio < 1.25 and self._done > self._learnt_by:
            self._gain *= ratio
            if LEAST_GAIN < self._gain < MOST_GAIN:
                self._relearn(TAIL)
            else:
                self._start_filter(self._filter.channels if self._filter else 1)

    def _better_of(self, heard: Samples, cleaned: Samples) -> Samples:
        """A filter for an echo that has gone, as headphones are plugged in, adds the reference."""
        before, after = (np.square(x, dtype=np.float32).mean(axis=1) for x in (heard, cleaned))
        worse = after > 1.5 * before
        cleaned[worse], after[worse] = heard[worse], before[worse]
        self._powers *= math.exp(-heard.size / SAMPLE_RATE)
        self._powers += before.sum(), after.sum()
        if before.sum() > after.sum() * 10 ** (WORKING_DB / 10):
            self._interval, self._working = SELDOM, True
        elif self._working:
            self._interval, self._working = OFTEN, False
        return cleaned
