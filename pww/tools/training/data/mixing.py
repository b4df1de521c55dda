"""Puts clean speech in a home: a room, another talker, noise, a poor microphone, any level.

It mixes a batch at a time, so that a GPU can. Signals wrap round: an echo of the end is heard at
the start, as if of earlier speech.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from torch.fft import irfft, rfft

from pww.audio import SAMPLE_RATE
from pww.audio.acoustics import LEVEL_FRAME, LONGEST_ROOM, with_peak
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.data.stock import Row, Stock, Supply
from pww.tools.training.data.surroundings import NOISE_LENGTH, Surroundings

ROOM_SHARE, TALKER_SHARE, NOISE_SHARE, MICROPHONE_SHARE = 0.6, 0.3, 0.9, 0.4
# In hertz: where a colour's gains are drawn.
CORNERS = (0, 150, 300, 600, 1200, 2200, 3300, 4000, 5500, 7000, 8000)
USES_OF_SURROUNDINGS = 64


def _surroundings(corpus: Corpus, rng: np.random.Generator) -> Iterator[Row]:
    made = Surroundings(corpus, rng)
    while True:
        room = made.room()[:LONGEST_ROOM]
        room = np.pad(room / np.abs(room).max(), (0, LONGEST_ROOM - len(room)))
        yield room, with_peak(made.talker(NOISE_LENGTH), 30000), made.new_noise()


class Mixer:
    def __init__(self, supply: Supply) -> None:
        self._stock = Stock(_surroundings, supply, USES_OF_SURROUNDINGS)
        self._rng = np.random.default_rng(supply.seed)
        hertz = torch.tensor(CORNERS, device=supply.device)
        self._octaves = (hertz.clamp(300, 4000) / 1000).log2()
        self._is_treble, self._is_bass = hertz >= 4000, hertz < 300

    def __call__(self, speech: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """For (example, sample): what a microphone gives, and where someone else talks too."""
        count, length = speech.shape
        rooms, voices, noises = self._stock.for_drawing(count)

        def uniform(low: float = 0, high: float = 1) -> torch.Tensor:
            return low + (high - low) * torch.rand(count, 1, device=speech.device)

        def triangular(low: float, mode: float, high: float) -> torch.Tensor:
            reach = torch.where(uniform(low, high) < mode, low - mode, high - mode)
            return mode + reach * (1 - uniform().sqrt())

        def normal(spread: float, columns: int = len(CORNERS)) -> torch.Tensor:
            return spread * torch.randn(count, columns, device=speech.device)

        def stretches(column: torch.Tensor) -> torch.Tensor:
            start = self._rng.integers(NOISE_LENGTH - length + 1)
            return column[:, start : start + length][self._stock.pick(count)].float()

        def in_rooms(share: float) -> torch.Tensor:
            return torch.where(uniform() < share, rfft(rooms[self._stock.pick(count)], length), 1)

        # A raised voice is brighter than a soft one.
        effort = _colour(normal(1.5, 1) * self._octaves, length)
        voice = _filtered(speech.float(), effort * in_rooms(ROOM_SHARE))
        talker = _filtered(stretches(voices), in_rooms(0.4))
        noise = _filtered(stretches(noises), _colour(normal(6), length))

        has_talker = uniform() < TALKER_SHARE
        is_loud = uniform() < torch.where(has_talker, 0.2, 0.75)
        snr_db = torch.where(is_loud, triangular(-4, 9, 24), uniform(20, 50))
        talker_gain = has_talker * _gain(-triangular(2, 10, 20)) / _level(talker)
        noise_gain = (uniform() < NOISE_SHARE) * _gain(-snr_db) / _level(noise)
        mixed = voice / _level(voice) + talker_gain * talker + noise_gain * noise

        narrow_db = (uniform() < 0.25) * (70 * self._is_treble + uniform(0, 30) * self._is_bass)
        microphone_db = (uniform() < MICROPHONE_SHARE) * (normal(5) - narrow_db)
        mixed = _filtered(mixed, _colour(microphone_db, length))
        peak_db = torch.where(uniform() < 0.06, uniform(0, 10), uniform(-44, 0))
        scale = 32767 * _gain(peak_db) / (mixed.abs().amax(1, keepdim=True) + 1e-9)
        return (mixed * scale).round_().clamp_(-32768, 32767), has_talker


def _gain(decibels: torch.Tensor) -> torch.Tensor:
    return (decibels * (np.log(10) / 20)).exp()


def _level(signals: torch.Tensor) -> torch.Tensor:
    """As `loudest_frame`, for each row."""
    norms = torch.linalg.vector_norm(signals.unflatten(1, (-1, LEVEL_FRAME)), dim=2)
    return norms.amax(1, keepdim=True) + 1e-6


def _filtered(signals: torch.Tensor, response: torch.Tensor) -> torch.Tensor:
    return irfft(rfft(signals) * response, signals.shape[1])


def _colour(gains_db: torch.Tensor, length: int) -> torch.Tensor:
    return _gain(gains_db) @ _between_corners(length, gains_db.device)


@cache
def _between_corners(length: int, device: torch.device) -> torch.Tensor:
    hertz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    shares = [np.interp(hertz, CORNERS, row) for row in np.eye(len(CORNERS))]
    return torch.tensor(np.array(shares), dtype=torch.float32, device=device)
