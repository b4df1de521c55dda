"""One recording of the phrase: checked, and heard by both networks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, stream_audio
from pww.audio.acoustics import (
    as_in_benchmark,
    coloured_noise,
)
from pww.detect.verifier import shared_verifier
from pww.engine import FRAME
from pww.engine.stream import engine_logits
from pww.errors import AudioError
from pww.model.native import native_model
from pww.model.weights import load_model
from pww.outputs import FRAME_HEAD
from pww.phones import PHONES, Pronunciation

LONGEST_FILE_SECONDS, LONGEST_PHRASE_SECONDS, LONGEST_WAIT_SECONDS = 20, 5, 8
QUIETEST_DB, LEAST_RISE_DB = -62, 9
# Sound this far below the loudest frame is no longer part of the phrase.
RANGE_DB = 30
MOST_CLIPPED = 0.005
MARGIN_FRAMES, PAUSE_FRAMES, SHORTEST_FRAMES = 16, 30, 5
# Each as decibels below the speech, and how far it leans from hiss to rumble.
NOISES = ((8, 0.8), (14, 0.4))


class BadTakeError(AudioError):
    """This take is no use, though others may be."""


class Hearing(NamedTuple):
    engine_rows: NDArray[np.int16]
    verifier_rows: NDArray[np.int16]


@dataclass(frozen=True, eq=False)
class Take:
    name: str
    hearings: tuple[Hearing, ...]  # as recorded, then in noise

    @classmethod
    def from_file(cls, path: Path) -> Take:
        blocks = []
        for block in stream_audio(path):
            blocks.append(block)
            if sum(map(len, blocks)) > LONGEST_FILE_SECONDS * SAMPLE_RATE:
                raise BadTakeError(
                    f"{path}: it is over {LONGEST_FILE_SECONDS} s; say the phrase once in each"
                )
        return cls.from_samples(str(path), np.concatenate(blocks))

    @classmethod
    def from_samples(cls, name: str, samples: NDArray[np.int16]) -> Take:
        speech = _loudest_utterance(samples)
        if not speech:
            raise BadTakeError(f"{name}: it is silent, or only noise; speak up")
        if len(speech) * FRAME > LONGEST_PHRASE_SECONDS * SAMPLE_RATE:
            raise BadTakeError(f"{name}: it is too long for a phrase; say it once, then pause")
        if _clipped_share(samples[speech.start * FRAME : speech.stop * FRAME]) > MOST_CLIPPED:
            raise BadTakeError(f"{name}: it is clipped; move back, or turn the microphone down")
        padded = np.pad(samples, (MARGIN_FRAMES * FRAME, 2 * MARGIN_FRAMES * FRAME))
        frames = len(speech) + len(speech) % 2 + 2 * MARGIN_FRAMES
        versions = (padded, *_in_noise(padded))
        take = cls(name, tuple(_hear(version, speech.start, frames) for version in versions))
        if len(take.heard()) < 2:
            raise BadTakeError(f"{name}: it holds no clear speech; say the whole phrase")
        return take

    def as_recorded(self) -> Take:
        """For telling whether it is the same phrase at all, which noise would only blur."""
        return Take(self.name, self.hearings[:1])

    def heard(self) -> Pronunciation:
        """The likeliest phone of each frame, less flickers of a single frame."""
        likeliest = self.hearings[0].verifier_rows[:, FRAME_HEAD].argmax(1).tolist()
        steady = [c for c, run in groupby(likeliest) if c and len(list(run)) > 1]
        return tuple(PHONES[c - 1] for c, _ in groupby(steady))


def next_utterance(blocks: Iterable[NDArray[np.int16]]) -> NDArray[np.int16]:
    """Reads a microphone until something has been said and a pause has followed."""
    samples = np.zeros(0, np.int16)
    for block in blocks:
        samples = np.concatenate([samples, block])
        speech = _loudest_utterance(samples)
        if speech and len(samples) // FRAME - speech.stop > PAUSE_FRAMES:
            break
        if (
            len(samples)
            > (speech.start * FRAME if speech else 0) + LONGEST_WAIT_SECONDS * SAMPLE_RATE
        ):
            break
    return samples


def _in_noise(samples: NDArray[np.int16]) -> Iterator[NDArray[np.int16]]:
    """Takes are made in quiet, where faint sounds stand out that a room will later bury."""
    rng = np.random.default_rng(0)
    for snr_db, tilt in NOISES:
        noise = coloured_noise(len(samples), tilt, rng)
        yield as_in_benchmark(samples.astype(np.float32), noise, snr_db)


def _hear(samples: NDArray[np.int16], first: int, frames: int) -> Hearing:
    model = load_model()
    rows = engine_logits(native_model(model), np.pad(samples, (0, model.delay_frames * FRAME)))
    window = samples[first * FRAME : (first + frames) * FRAME]
    return Hearing(rows[first + model.delay_frames :][:frames], shared_verifier().logits(window))


def _loudest_utterance(samples: NDArray[np.int16]) -> range:
    """Its frames; none if nothing stands out from the rest."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    if len(frames) < SHORTEST_FRAMES:
        return range(0)
    power = frames.var(1)
    levels = 10 * np.log10(power / 32768**2 + 1e-12)
    # Digital silence, such as padding, says nothing of the room.
    floor = np.percentile(levels[power > 0] if power.any() else levels, 5)
    if levels.max() < max(QUIETEST_DB, floor + LEAST_RISE_DB):
        return range(0)
    loud = np.flatnonzero(levels > max(floor + LEAST_RISE_DB * 2 / 3, levels.max() - RANGE_DB))
    bursts = np.split(loud, np.flatnonzero(np.diff(loud) > PAUSE_FRAMES) + 1)
    best = max(bursts, key=lambda burst: np.sqrt(power[burst]).sum())
    return range(best[0], best[-1] + 1) if len(best) >= SHORTEST_FRAMES else range(0)


def _clipped_share(samples: NDArray[np.int16]) -> float:
    """Near the take's own peak, because audio is often turned down after it has clipped."""
    sizes = np.abs(samples.astype(np.int32))
    return float(np.mean(sizes >= 0.97 * sizes.max()))
