"""Recording what is said after a phrase, until the speaker stops."""

import numpy as np

from pwwd.config import RecordingSettings
from pwwd.pipeline.events import Ending, Recording, Wake
from pwwd.pipeline.raw_audio import SAMPLE_BYTES, SAMPLE_RATE, size_of

# The phrase's end is an estimate: start a little before it rather than lose a syllable.
LEAD_SECONDS = 0.1
# With no pause after it, the detector may take the request's first syllable for the phrase's last.
RUN_ON_LEAD_SECONDS = 0.35
_RUN_ON_FROM, _RUN_ON_UNTIL = 0.15, 0.35

_WINDOW, _STEP = 512, 320
_STEPS_A_SECOND = SAMPLE_RATE // _STEP
_TAPER = np.blackman(_WINDOW).astype(np.float32)
# Voices are strongest from 125 to 1200 Hz. The chime lies above, so it counts for nothing.
_VOICE_BINS = slice(4, 39)
_ABOVE_NOISE_DB = 7
_BELOW_PHRASE_DB = 25
_NOISE_STEPS = 4 * _STEPS_A_SECOND
_SYLLABLE_STEPS = 4
_PHRASE_ECHO_SECONDS = 0.3
_GAP_SECONDS = 0.2  # Between the sounds of one word.
_GRACE_SECONDS = 0.5  # The most that sounds too short to be speech, such as typing, can add.


class RequestRecorder:
    """A `Follower`. `before` is the audio up to the phrase's end."""

    def __init__(self, wake: Wake, before: bytes, limits: RecordingSettings) -> None:
        self._wake = wake
        self._limits = limits
        self._before, self._lead_seconds = before, LEAD_SECONDS
        self._audio = bytearray()
        self._levels = [level for level, _ in _measure(before.rjust(SAMPLE_BYTES * _WINDOW, b"\0"))]
        phrase = self._levels[-max(1, round(wake.detection.duration * _STEPS_A_SECOND)) :]
        self._faintest = float(np.percentile(phrase, 90)) - _BELOW_PHRASE_DB
        self._steps = 0
        self._voiced_steps = 0
        self._ends_at = limits.wait_seconds
        self._sound_until = 0.0

    @property
    def seconds(self) -> float:
        return self._steps / _STEPS_A_SECOND

    def hear(self, pcm: bytes) -> Recording | None:
        self._audio += pcm
        unjudged = bytes(self._audio[size_of(self.seconds) :])
        if len(unjudged) >= SAMPLE_BYTES * _WINDOW:
            for level, shrill in _measure(unjudged):
                if ending := self._step(level, shrill):
                    del self._audio[size_of(self.seconds) :]
                    return self.end(ending)
        return None

    def end(self, ending: Ending) -> Recording:
        lead = self._before[-size_of(self._lead_seconds) :]
        return Recording(self._wake, lead + self._audio, ending)

    def _step(self, level: float, shrill: bool) -> Ending | None:
        self._steps += 1
        seconds = self.seconds
        self._levels = [*self._levels[-_NOISE_STEPS:], level]
        noise = sorted(self._levels)[len(self._levels) // 10]
        voiced = not shrill and level > max(noise + _ABOVE_NOISE_DB, self._faintest)
        self._voiced_steps = self._voiced_steps + 1 if voiced else 0
        if self._voiced_steps >= _SYLLABLE_STEPS and seconds > _PHRASE_ECHO_SECONDS:
            self._ends_at = seconds + self._limits.silence_seconds
        if voiced and _RUN_ON_FROM < seconds < _RUN_ON_UNTIL:
            self._lead_seconds = RUN_ON_LEAD_SECONDS
        if voiced or shrill:
            # It may be a short syllable with more to come, or one that the chime is drowning.
            self._sound_until = min(seconds + _GAP_SECONDS, self._ends_at + _GRACE_SECONDS)
        if seconds >= max(self._ends_at, self._sound_until):
            return Ending.SILENCE
        return Ending.LIMIT if seconds >= self._limits.max_seconds else None


def _measure(audio: bytes) -> list[tuple[float, bool]]:
    """For each step: the voice band's decibels, and whether a far louder high sound is there."""
    samples = np.frombuffer(audio, np.int16)
    windows = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW)[::_STEP]
    power = np.abs(np.fft.rfft(windows * _TAPER)) ** 2
    voice, above = power[:, _VOICE_BINS].sum(axis=1), power[:, _VOICE_BINS.stop :].sum(axis=1)
    return list(
        zip((10 * np.log10(voice + 1)).tolist(), (above > 30 * voice).tolist(), strict=True)
    )
