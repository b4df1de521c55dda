"""Labelled speech cut from the corpus and changed in pace and voice.

The corpus is fluent reading, but a wake phrase is a word or two, said slowly, between pauses.
So half of what the networks hear is short runs of words, cut out and drawn out.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE
from pww.audio.acoustics import FADE, quicken
from pww.errors import PwwError
from pww.phones import BLANK, PHONES, VOWELS
from pww.text.languages import ENGLISH
from pww.tools.training.data.corpus import ALIGNMENT_STEP, Alignment, Corpus

# No speaker counts for more than about 25 minutes of speech.
MOST_PHONES_PER_SPEAKER = 15_000
# There is little speech with text in the other languages, so it counts this many times.
FOREIGN_WEIGHT = 5
# How readily each class lengthens in slow speech: vowels most, stops hardly at all.
STRETCHINESS = np.array(
    [0.0]
    + [1.4 if p in VOWELS else 0.4 if p in ("B", "D", "G", "P", "T", "K") else 0.8 for p in PHONES]
)


@dataclass
class Speech:
    """Samples, and for each segment its class, its end in samples and its place in a word."""

    samples: NDArray[np.float32]
    classes: NDArray[np.int64]
    ends: NDArray[np.int64]
    starts_word: NDArray[np.bool_]
    ends_word: NDArray[np.bool_]

    @property
    def starts(self) -> NDArray[np.int64]:
        return np.concatenate([[0], self.ends[:-1]])

    def segments_at(self, times: NDArray[np.int64]) -> NDArray[np.intp]:
        return self.ends.searchsorted(times, "right")

    @classmethod
    def silence(cls, length: int) -> Speech:
        samples, never = np.zeros(length, np.float32), np.array([False])
        return cls(samples, np.array([BLANK]), np.array([length]), never, never)

    @classmethod
    def join(cls, parts: list[Speech]) -> Speech:
        offsets = np.cumsum([0] + [len(part.samples) for part in parts[:-1]])
        return cls(
            np.concatenate([part.samples for part in parts]),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.ends + at for part, at in zip(parts, offsets, strict=True)]),
            np.concatenate([part.starts_word for part in parts]),
            np.concatenate([part.ends_word for part in parts]),
        )


def cut_words(corpus: Corpus, alignment: Alignment, first: int, count: int) -> Speech:
    """`count` words from word `first`, with a little of any silence beside them."""
    words = alignment.words[first : first + count]
    low, high = words[0][1], words[-1][2]
    start, stop = alignment.start_of(low), alignment.ends[high - 1]
    if low and alignment.classes[low - 1] == BLANK:
        low -= 1
        start = max(alignment.start_of(low), start - 12)
    if high < len(alignment.classes) and alignment.classes[high] == BLANK:
        high += 1
        stop = min(alignment.ends[high - 1], stop + 20)
    recording = corpus.samples(corpus.clips[alignment.clip])
    samples = recording[start * ALIGNMENT_STEP : stop * ALIGNMENT_STEP].astype(np.float32)
    samples -= samples.mean()
    samples[: len(FADE)] *= FADE
    samples[-len(FADE) :] *= FADE[::-1]
    ends = np.minimum((np.array(alignment.ends[low:high]) - start) * ALIGNMENT_STEP, len(samples))
    starts_word, ends_word = np.zeros((2, high - low), bool)
    starts_word[[word[1] - low for word in words]] = True
    ends_word[[word[2] - 1 - low for word in words]] = True
    return Speech(samples, np.array(alignment.classes[low:high]), ends, starts_word, ends_word)


def change_speed(speech: Speech, factor: float) -> None:
    """Faster is also higher, as from a shorter vocal tract."""
    before = len(speech.samples)
    speech.samples = soxr.resample(speech.samples, SAMPLE_RATE * factor, SAMPLE_RATE, "LQ")
    speech.ends = speech.ends * len(speech.samples) // before


def draw_out(speech: Speech, amount: float, rng: np.random.Generator) -> None:
    """Slow down by about `amount` at the same pitch, by stepping back whole pitch periods."""
    shortest, longest, overlap = 128, 352, len(FADE)
    lengths = np.diff(speech.ends, prepend=0)
    weights = STRETCHINESS[speech.classes] * rng.uniform(0.3, 1.7, len(lengths))
    weights[np.flatnonzero(speech.classes)[-2:]] *= rng.uniform(1, 2.5)  # a phrase's end lingers
    wanted = np.cumsum(np.r_[0, amount * weights * lengths / ((shortest + longest) / 2)])
    points = np.interp(np.arange(0.5, wanted[-1]), wanted, np.r_[0, speech.ends]).astype(int)
    samples, pieces, position = speech.samples, [], 0
    added = np.zeros(len(lengths), np.int64)
    for point in points[(points >= longest) & (points < len(samples) - overlap)].tolist():
        if point < position:
            continue
        ahead = samples[point : point + overlap]
        likeness = np.correlate(samples[point - longest : point - shortest + overlap], ahead)
        back = point - longest + int(likeness.argmax())
        pieces += [samples[position:point], ahead + FADE * (samples[back : back + overlap] - ahead)]
        position = back + overlap
        added[speech.ends.searchsorted(point) :] += point - back
    speech.samples = np.concatenate([*pieces, samples[position:]])
    speech.ends = speech.ends + added


def hurry(speech: Speech, factor: float) -> None:
    speech.samples, (before, after) = quicken(speech.samples, factor)
    speech.ends = np.rint(np.interp(speech.ends, before, after)).astype(np.int64)


def vary(speech: Speech, rng: np.random.Generator, deliberate: bool) -> None:
    """Another pace and voice. A `deliberate` phrase is mostly slower than reading."""
    speed = 1.0
    if rng.random() < 0.75:
        speed = round(
            rng.uniform(1.18, 1.32) if rng.random() < 0.12 else rng.uniform(0.86, 1.18), 2
        )
    pace = rng.random()
    if speed > 1.18 or pace < (0.55 if deliberate else 0.15):
        draw_out(speech, rng.uniform(0.1, 0.7), rng)
    elif pace > (0.75 if deliberate else 0.9):
        hurry(speech, rng.uniform(1.1, 1.6))
    if speed != 1:
        change_speed(speech, speed)
    speech.samples *= 10 ** rng.uniform(-0.2, 0) / (np.abs(speech.samples).max() + 1)


class SpeechSampler:
    def __init__(
        self,
        corpus: Corpus,
        rng: np.random.Generator,
        alignments: Iterable[Alignment] | None = None,
    ) -> None:
        """It draws from `alignments`, or from all of the corpus's, but never a held-out one."""
        self._corpus, self._rng = corpus, rng
        self._alignments = [
            alignment
            for alignment in (corpus.alignments.values() if alignments is None else alignments)
            if alignment.words and not corpus.clips[alignment.clip].held_out
        ]
        if not self._alignments:
            raise PwwError(f"no aligned speech in {corpus.folder}: run `pww align` first")
        speakers = [corpus.clips[a.clip].speaker or a.clip for a in self._alignments]
        sizes = [len(alignment.classes) for alignment in self._alignments]
        totals: Counter[str | int] = Counter()
        for speaker, size in zip(speakers, sizes, strict=True):
            totals[speaker] += size
        clips = (corpus.clips[alignment.clip] for alignment in self._alignments)
        weights = [FOREIGN_WEIGHT if c.text and c.language != ENGLISH else 1 for c in clips]
        shares = np.minimum(weights, [MOST_PHONES_PER_SPEAKER / totals[s] for s in speakers])
        self._cumulative = np.cumsum(np.multiply(sizes, shares))

    def stream(self, length: int) -> Speech:
        """At least `length` samples of talk and pauses."""
        rng = self._rng
        isolated = rng.random() < 0.5
        parts = [Speech.silence(int(rng.uniform(0.05, 1.4) * SAMPLE_RATE))]
        while (missing := length - sum(len(part.samples) for part in parts)) > 0:
            count = int(rng.integers(1, 5)) if isolated else 3 + 3 * missing // SAMPLE_RATE
            parts.append(cut_words(self._corpus, *self.pick_words(count, 2 if isolated else 1)))
            vary(parts[-1], rng, deliberate=isolated)
            pause = rng.uniform(0.05, 0.55) if isolated else rng.uniform(0.02, 0.2)
            parts.append(Speech.silence(int(pause * SAMPLE_RATE)))
        return Speech.join(parts)

    def pick_words(self, count: int, tries: int) -> tuple[Alignment, int, int]:
        """A recording, a first word and a count. Of the `tries`, the run with the longest words
        wins: short ones are mostly mumbled."""
        rng = self._rng
        pick = self._cumulative.searchsorted(rng.random() * self._cumulative[-1])
        alignment = self._alignments[pick]
        words = alignment.words
        count = min(count, len(words))
        firsts = rng.integers(len(words) - count + 1, size=tries).tolist()
        return alignment, max(firsts, key=lambda at: words[at + count - 1][2] - words[at][1]), count
