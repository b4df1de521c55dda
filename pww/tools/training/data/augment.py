"""Puts clean speech in a home: a room, another talker, noise, a poor microphone, any level."""

import numpy as np
import soxr
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE
from pww.audio.acoustics import (
    Signal,
    add_noise,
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
from pww.tools.training.data.corpus import Clip, Corpus

NOISE_LENGTH = 8 * SAMPLE_RATE
NOISE_POOL = 300
ROOM_POOL = 400
TALKER_SHARE = 0.25


class Augmenter:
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
        # Making a noise or a room costs more than using it, so each is used a few times.
        self._noises: list[NDArray[np.int16]] = []
        self._rooms: list[Signal] = []

    def __call__(self, speech: Signal, talker: bool | None = None) -> NDArray[np.int16]:
        """`talker` says whether someone else speaks throughout; by default it is left to chance."""
        rng = self._rng
        if talker is None:
            talker = rng.random() < TALKER_SHARE
        if rng.random() < 0.5:
            speech = reverberate(speech, self.room())
        if talker:
            speech = add_noise(speech, self.talker(len(speech)), rng.triangular(4, 10, 20))
        if rng.random() < 0.9:
            is_loud = rng.random() < (0.15 if talker else 0.75)
            snr_db = rng.triangular(-2, 9, 24) if is_loud else rng.uniform(20, 50)
            speech = add_noise(speech, self.noise(len(speech)), snr_db)
        if rng.random() < 0.4:
            speech = self._colour(speech, 5, telephone=rng.random() < 0.25)
        peak_db = rng.uniform(0, 10) if rng.random() < 0.06 else rng.uniform(-44, 0)
        return with_peak(speech, 32767 * 10 ** (peak_db / 20))

    def room(self, measured_share: float = 0.25) -> Signal:
        rng = self._rng
        if self._measured_rooms and rng.random() < measured_share:
            return self._measured_rooms[rng.integers(len(self._measured_rooms))]
        if len(self._rooms) < ROOM_POOL or rng.random() < 0.1:
            decay = rng.uniform(0.2, 0.85)
            if rng.random() < 0.7:
                self._rooms.append(shoebox_room(decay, rng.uniform(0.4, 4), rng))
            else:
                self._rooms.append(simulated_room(decay, rng.uniform(-8, 8), rng))
            del self._rooms[:-ROOM_POOL]
        return self._rooms[rng.integers(len(self._rooms))]

    def talker(self, length: int) -> Signal:
        """One person, or a television, near or across the room."""
        rng = self._rng
        clip = self._talkers[rng.integers(len(self._talkers))]
        voice = random_stretch(without_hush(self._corpus.samples(clip)), length, rng)
        return reverberate(voice, self.room()) if rng.random() < 0.4 else voice

    def noise(self, length: int) -> Signal:
        rng = self._rng
        if len(self._noises) < NOISE_POOL or rng.random() < 0.05:
            layers = [self._noise_layer() for _ in range(rng.integers(1, 4))]
            mixed = sum(layer * rng.uniform(0.2, 1) / loudest_frame(layer) for layer in layers)
            self._noises.append(with_peak(self._colour(np.asarray(mixed), 6), 30000))
            del self._noises[:-NOISE_POOL]
        return random_stretch(self._noises[rng.integers(len(self._noises))], length, rng)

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

    def _colour(self, signal: Signal, spread_db: float, telephone: bool = False) -> Signal:
        rng = self._rng
        corners = np.array([0, 150, 300, 600, 1200, 2200, 3300, 4000, 5500, 7000, 8000])
        gains_db = rng.normal(0, spread_db, len(corners))
        if telephone:
            gains_db -= np.where(corners >= 4000, 70, 0) + np.where(
                corners < 300, rng.uniform(0, 30), 0
            )
        size = -(-len(signal) // 8192) * 8192
        gains = np.interp(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), corners, 10 ** (gains_db / 20))
        spectrum = np.fft.rfft(signal, size) * gains.astype(np.float32)
        return np.fft.irfft(spectrum)[: len(signal)].astype(np.float32, copy=False)
