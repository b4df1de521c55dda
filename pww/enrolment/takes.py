"""One recording of the phrase: checked, and heard by both networks."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, stream_audio
from pww.engine import FRAME
from pww.engine.native import native_model
from pww.engine.stream import engine_logits
from pww.errors import AudioError
from pww.model import load_model
from pww.outputs import FRAME_HEAD
from pww.phones import PHONES, Pronunciation
from pww.verifier import shared_verifier

LONGEST_FILE_SECONDS, LONGEST_PHRASE_SECONDS, LONGEST_WAIT_SECONDS = 20, 5, 8
QUIETEST_DB, LEAST_RISE_DB = -62, 9
# Sound this far below the loudest frame is no longer part of the phrase.
RANGE_DB = 30
MOST_CLIPPED = 0.005
MARGIN_FRAMES, PAUSE_FRAMES, SHORTEST_FRAMES = 16, 30, 5


class BadTakeError(AudioError):
    """This take is no use, though others may be."""


@dataclass(frozen=True, eq=False)
class Take:
    name: str
    engine_rows: NDArray[np.int16]
    verifier_rows: NDArray[np.int16]

    @classmethod
    def from_file(cls, path: Path) -> "Take":
        blocks = []
        for block in stream_audio(path):
            blocks.append(block)
            if sum(map(len, blocks)) > LONGEST_FILE_SECONDS * SAMPLE_RATE:
                raise BadTakeError(
                    f"{path}: it is over {LONGEST_FILE_SECONDS} s; say the phrase once in each"
                )
        return cls.from_samples(str(path), np.concatenate(blocks))

    @classmethod
    def from_samples(cls, name: str, samples: NDArray[np.int16]) -> "Take":
        speech = _loudest_utterance(samples)
        if not speech:
            raise BadTakeError(f"{name}: it is silent, or only noise; speak up")
        if len(speech) * FRAME > LONGEST_PHRASE_SECONDS * SAMPLE_RATE:
            raise BadTakeError(f"{name}: it is too long for a phrase; say it once, then pause")
        if _clipped_share(samples[speech.start * FRAME : speech.stop * FRAME]) > MOST_CLIPPED:
            raise BadTakeError(f"{name}: it is clipped; move back, or turn the microphone down")
        model = load_model()
        frames = len(speech) + len(speech) % 2 + 2 * MARGIN_FRAMES
        padded = np.pad(
            samples, (MARGIN_FRAMES * FRAME, (2 * MARGIN_FRAMES + model.delay_frames) * FRAME)
        )
        rows = engine_logits(native_model(model), padded)[speech.start + model.delay_frames :]
        window = padded[speech.start * FRAME : (speech.start + frames) * FRAME]
        take = cls(name, rows[:frames], shared_verifier().logits(window))
        if len(take.heard()) < 2:
            raise BadTakeError(f"{name}: it holds no clear speech; say the whole phrase")
        return take

    def heard(self) -> Pronunciation:
        """The likeliest phone of each frame, less flickers of a single frame."""
        likeliest = self.verifier_rows[:, FRAME_HEAD].argmax(1).tolist()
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
