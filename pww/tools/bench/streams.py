"""The benchmark's audio: phrases in noise, and hours of speech without them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray
from tqdm import tqdm

from pww.audio import SAMPLE_RATE, read_audio
from pww.audio.acoustics import (
    BENCHMARK_PEAK,
    BENCHMARK_SNR_DB,
    Signal,
    add_noise,
    loudest_frame,
    measured_room,
    quicken,
    random_stretch,
    reverberate,
    simulated_room,
    with_peak,
)
from pww.errors import AudioError, PwwError
from pww.tools.recordings import Recording, read_recordings

Samples = NDArray[np.int16]

STANDARD = "standard"
CONDITIONS = (STANDARD, "room", "talker", "fast", "loud music", "clean", "0 dB", "babble", "8 kHz")
# For what is near a phrase, where noise would only hide the difference.
QUIET = "quiet"
SNR_DB = {"0 dB": 0, "loud music": 0, QUIET: 25}
FAST_TEMPO = 1.5
PADDING = SAMPLE_RATE * 3 // 4
BABBLE_VOICES = 6


@dataclass(frozen=True)
class ClipStream:
    """Clips that play one after another."""

    clips: list[Samples]

    @property
    def ends(self) -> NDArray[np.float64]:
        return np.cumsum([len(clip) for clip in self.clips]) / SAMPLE_RATE

    @property
    def seconds(self) -> float:
        return float(self.ends[-1])


class Material:
    """The recordings, from which each stream is mixed with its own seeded draws."""

    def __init__(
        self,
        phrases: Path,
        background: Path,
        noise: Path,
        music: Path | None = None,
        most_clips: int | None = None,
        most_hours: float | None = None,
        rooms: Path | None = None,
    ) -> None:
        self.unreadable = 0
        by_phrase: dict[str, list[Recording]] = {}
        for recording in read_recordings(phrases):
            name = recording.text or re.sub("[-_]", " ", recording.audio.absolute().parent.name)
            by_phrase.setdefault(name, []).append(recording)
        self.phrases = {
            name: [np.pad(clip, PADDING) for clip in self._read(recordings[:most_clips], name)]
            for name, recordings in by_phrase.items()
        }
        unrelated = [
            recording
            for recording in read_recordings(background)
            if not any(name.lower() in recording.text.lower() for name in by_phrase)
        ]
        self._speech = self._read(unrelated, "background", most_hours)
        self._noises = self._read(read_recordings(noise), "noise")
        self._music = self._read(read_recordings(music), "music") if music else []
        responses = self._read(read_recordings(rooms), "rooms") if rooms else []
        self._rooms = [room for response in responses if len(room := measured_room(response))]

    def _read(
        self, recordings: list[Recording], what: str, hours: float | None = None
    ) -> list[Samples]:
        clips, room = [], (hours or np.inf) * 3600 * SAMPLE_RATE
        for recording in tqdm(recordings, f"reading {what}", leave=False, disable=None):
            try:
                clips.append(read_audio(recording.audio))
            except AudioError:
                self.unreadable += 1
                continue
            if (room := room - len(clips[-1])) <= 0:
                break
        if not any(len(clip) for clip in clips):
            raise PwwError(f"there is no readable audio for {what}: check its folder")
        return [clip for clip in clips if len(clip)]

    def conditions(self) -> list[str]:
        return [name for name in CONDITIONS if name != "loud music" or self._music]

    def phrase_stream(self, phrase: str, condition: str = STANDARD) -> ClipStream:
        return ClipStream(list(self._mix(self.phrases[phrase], condition)))

    def background_stream(self) -> ClipStream:
        return ClipStream(list(self._mix(self._speech, STANDARD)))

    def _mix(self, clips: list[Samples], condition: str) -> Iterator[Samples]:
        rng = np.random.default_rng(0)
        for clip in clips:
            signal = clip.astype(np.float32)
            if condition == "room":
                rooms = self._rooms or [simulated_room(0.6, -3, rng)]
                signal = reverberate(signal, rooms[rng.integers(len(rooms))])
            if condition == "fast":
                signal = np.pad(quicken(signal[PADDING:-PADDING], FAST_TEMPO)[0], PADDING)
            if condition != "clean":
                noise = self._noise(condition, len(signal), rng)
                signal = add_noise(signal, noise, SNR_DB.get(condition, BENCHMARK_SNR_DB))
            if condition == "8 kHz":
                signal = soxr.resample(soxr.resample(signal, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)
            yield with_peak(signal, BENCHMARK_PEAK)

    def _noise(self, condition: str, length: int, rng: np.random.Generator) -> Signal:
        def stretch(recordings: list[Samples]) -> Signal:
            return random_stretch(recordings[rng.integers(len(recordings))], length, rng)

        if condition == "talker":
            return stretch(self._speech)
        if condition == "babble":
            voices = [stretch(self._speech) for _ in range(BABBLE_VOICES)]
            return np.asarray(np.sum([voice / loudest_frame(voice) for voice in voices], axis=0))
        return stretch(self._music if condition == "loud music" else self._noises)
