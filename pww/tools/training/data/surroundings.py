"""What speech is heard among: rooms, other talkers and noise."""

import numpy as np
import soxr
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE
from pww.audio.acoustics import (
    Signal,
    coloured_noise,
    loudest_frame,
    measured_room,
    random_stretch,
    reverberate,
    shoebox_room,
    simulated_room,
    with_peak,
    without_hush,
)
from pww.engine import FRAME
from pww.tools.training.data.corpus import Clip, Corpus

NOISE_LENGTH = 512 * FRAME
NOISE_POOL = 300


class Surroundings:
    """With `held_out`, its talkers and measured rooms are those that training never hears."""

    def __init__(self, corpus: Corpus, rng: np.random.Generator, held_out: bool = False) -> None:
        self._corpus, self._rng = corpus, rng
        sources: dict[str, list[Clip]] = {}
        for clip in corpus.with_role("noise"):
            sources.setdefault(clip.source, []).append(clip)
        self._noise_sources = list(sources.values())
        self._talkers = [
            clip
            for clip in corpus.with_role("speech")
            if clip.held_out == held_out and not clip.synthetic and clip.length > 2 * SAMPLE_RATE
        ]
        rooms = (
            measured_room(corpus.samples(c))
            for c in corpus.with_role("room")
            if c.held_out == held_out
        )
        self._measured_rooms = [room for room in rooms if len(room)]
        self._noises: list[NDArray[np.int16]] = []

    def room(self, measured_share: float = 0.25) -> Signal:
        rng = self._rng
        if self._measured_rooms and rng.random() < measured_share:
            return self._measured_rooms[rng.integers(len(self._measured_rooms))]
        decay = rng.uniform(0.2, 0.85)
        if rng.random() < 0.7:
            return shoebox_room(decay, rng.uniform(0.4, 4), rng)
        return simulated_room(decay, rng.uniform(-8, 8), rng)

    def talker(self, length: int) -> Signal:
        clip = self._talkers[self._rng.integers(len(self._talkers))]
        return random_stretch(without_hush(self._corpus.samples(clip)), length, self._rng)

    def noise(self, length: int) -> Signal:
        """Making a noise costs more than using it, so each is used a few times."""
        rng = self._rng
        if len(self._noises) < NOISE_POOL or rng.random() < 0.05:
            self._noises = [*self._noises[1 - NOISE_POOL :], self.new_noise()]
        return random_stretch(self._noises[rng.integers(len(self._noises))], length, rng)

    def new_noise(self) -> NDArray[np.int16]:
        layers = [self._noise_layer() for _ in range(self._rng.integers(1, 4))]
        mixed = sum(layer * self._rng.uniform(0.2, 1) / loudest_frame(layer) for layer in layers)
        return with_peak(np.asarray(mixed), 30000)

    def _noise_layer(self) -> Signal:
        rng = self._rng
        kind = rng.random()
        if kind < 0.22:
            voices = [
                self._stretch_of(self._talkers, NOISE_LENGTH) for _ in range(rng.integers(4, 12))
            ]
            babble = np.sum([voice / loudest_frame(voice) for voice in voices], axis=0)
            return reverberate(babble, simulated_room(0.7, rng.uniform(-15, 0), rng))
        if kind < 0.36 or not self._noise_sources:
            return self._machine_noise()
        speed = round(2 ** rng.uniform(-0.7, 0.7), 1)
        source = self._noise_sources[rng.integers(len(self._noise_sources))]
        noise = self._stretch_of(source, int(NOISE_LENGTH * speed) + 100)
        return soxr.resample(noise, SAMPLE_RATE * speed, SAMPLE_RATE, "LQ")[:NOISE_LENGTH]

    def _stretch_of(self, clips: list[Clip], length: int) -> Signal:
        clip = clips[self._rng.integers(len(clips))]
        return random_stretch(self._corpus.samples(clip), length, self._rng)

    def _machine_noise(self) -> Signal:
        """Anything from white noise to rumble, at times with a hum."""
        rng = self._rng
        noise = coloured_noise(NOISE_LENGTH, rng.random(), rng)
        if rng.random() < 0.4:
            spectrum = np.fft.rfft(noise)
            harmonics = int(rng.uniform(45, 400) * NOISE_LENGTH / SAMPLE_RATE) * np.arange(1, 16)
            spectrum[harmonics] *= rng.uniform(0, 150, len(harmonics))
            noise = np.fft.irfft(spectrum).astype(np.float32)
        return noise
