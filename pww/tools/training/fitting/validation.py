"""Phrases and background made of speech that no network was trained on.

The phrases are clearly spoken runs of words, cut from held-out speakers and each heard in the
conditions of a home. Models and thresholds are chosen on these, so that the benchmark stays a test.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE
from pww.audio.acoustics import (
    BENCHMARK_SNR_DB,
    Signal,
    as_in_benchmark,
    reverberate,
    without_hush,
)
from pww.engine import FRAME
from pww.errors import PwwError
from pww.text.lexicon import in_dictionary
from pww.text.normalise import words
from pww.tools.training.data.corpus import Alignment, Clip, Corpus
from pww.tools.training.data.speech import Speech, cut_words, draw_out, hurry
from pww.tools.training.data.surroundings import Surroundings

CONDITIONS = ("noise", "room", "talker", "fast", "loud")
FAST, LOUD_SNR_DB = 1.4, 2
# The lead-in lets the front end's running mean settle, as it has in a stream.
LEAD_IN, TAIL = 144 * FRAME, 48 * FRAME
FEWEST_PHONES, MOST_PHONES = 6, 12
LEAST_STEPS_PER_PHONE = 8.5  # slower than most reading, as a wake phrase is
SPANS_PER_SPEAKER = 16
HIGH_VOICE_HZ = 165
# Transcripts have gaps and errors, so a phrase must be too rare to be expected in the background.
MOST_OCCURRENCES = 2


class Take(NamedTuple):
    samples: NDArray[np.int16]
    end_frame: int


@dataclass(frozen=True)
class Span:
    text: str
    clip: Clip
    takes: list[Take]  # one for each of CONDITIONS
    is_high_voice: bool


def word_runs(said: list[str], most_words: int = 3) -> Iterator[tuple[str, int, int]]:
    """Each run's text, first word and number of words."""
    for first in range(len(said)):
        for count in range(1, min(most_words, len(said) - first) + 1):
            yield " ".join(said[first : first + count]), first, count


def _pitch(samples: Signal) -> float:
    """The median over the louder half of the frames, by autocorrelation."""
    frames = samples[: len(samples) // 640 * 640].reshape(-1, 640)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(frames, 1024)) ** 2)
    loud = likeness[likeness[:, 0] >= np.median(likeness[:, 0])]
    return float(SAMPLE_RATE / np.median(40 + loud[:, 40:260].argmax(1)))


class ValidationSet:
    def __init__(self, corpus: Corpus, phrases: int, background_hours: float) -> None:
        self.corpus, self._rng = corpus, np.random.default_rng(0)
        self._around = Surroundings(corpus, self._rng, held_out=True)
        self.occurrences = Counter(
            text
            for alignment in corpus.alignments.values()
            for text, _, _ in word_runs(alignment.said)
        )
        self._background_clips: list[tuple[Clip, range]] = []
        self.background = self._make_background(background_hours)
        self.spans = self._choose_spans(phrases)
        if not self.spans or not len(self.background):
            raise PwwError(f"{corpus.folder} has too little aligned speech from held-out speakers")

    def frames_where_said(self, texts: set[str]) -> dict[str, list[range]]:
        """The clips of the background whose transcripts hold each text."""
        found: dict[str, list[range]] = {}
        for clip, frames in self._background_clips:
            said = words(self.corpus.text_of(clip))
            for text in texts.intersection(run[0] for run in word_runs(said)):
                found.setdefault(text, []).append(frames)
        return found

    def _in_noise(self, speech: Signal, snr_db: float = BENCHMARK_SNR_DB) -> NDArray[np.int16]:
        speech = speech[: len(speech) // FRAME * FRAME]
        return as_in_benchmark(speech, self._around.noise(len(speech)), snr_db)

    def _choose_spans(self, wanted: int) -> list[Span]:
        corpus, rng = self.corpus, self._rng
        held_out = [
            a for _, a in sorted(corpus.alignments.items()) if corpus.clips[a.clip].held_out
        ]
        spans: dict[str, Span] = {}
        by_speaker: Counter[str] = Counter()
        for index in rng.permutation(len(held_out)):
            alignment = held_out[index]
            clip = corpus.clips[alignment.clip]
            if by_speaker[clip.speaker] == SPANS_PER_SPEAKER or len(spans) == wanted:
                continue
            runs = [
                run for run in word_runs(alignment.said) if self._is_like_a_phrase(alignment, *run)
            ]
            if not runs:
                continue
            text, first, count = runs[rng.integers(len(runs))]
            # A phrase may come straight after other words, or run on into a request.
            before = min(first, 3) if rng.random() < 0.2 else 0
            after = 2 if rng.random() < 0.2 else 0
            speech = cut_words(corpus, alignment, first - before, before + count + after)
            if rng.random() < 0.5:
                draw_out(speech, 0.2, rng)
            takes = [self._take(speech, before + count - 1, each) for each in CONDITIONS]
            spans[text] = Span(text, clip, takes, _pitch(speech.samples) > HIGH_VOICE_HZ)
            by_speaker[clip.speaker] += 1
        return list(spans.values())

    def _take(self, speech: Speech, last_word: int, condition: str) -> Take:
        if condition == "fast":
            hurry(speech := replace(speech), FAST)
        padded = Speech.join([Speech.silence(LEAD_IN), speech, Speech.silence(TAIL)])
        signal, end_frame = padded.samples, int(padded.ends[padded.ends_word][last_word]) // FRAME
        if condition == "talker":
            other = self._around.talker(len(signal))
            if self._rng.random() < 0.4:
                other = reverberate(other, self._around.room())
            return Take(as_in_benchmark(signal, other), end_frame)
        if condition == "room":
            signal = reverberate(signal, self._around.room(measured_share=0.6))
        snr_db = LOUD_SNR_DB if condition == "loud" else BENCHMARK_SNR_DB
        return Take(self._in_noise(signal, snr_db), end_frame)

    def _is_like_a_phrase(self, alignment: Alignment, text: str, first: int, count: int) -> bool:
        run = alignment.words[first : first + count]
        low, high = run[0][1], run[-1][2]
        lengths = np.diff([alignment.start_of(low), *alignment.ends[low:high]])
        return bool(
            FEWEST_PHONES <= high - low <= MOST_PHONES
            and self.occurrences[text] <= MOST_OCCURRENCES
            and all(alignment.classes[low:high])
            and lengths.mean() >= LEAST_STEPS_PER_PHONE
            # A short word at either end is mostly swallowed by its neighbour.
            and min(run[0][2] - low, high - run[-1][1]) >= 3
            and all(in_dictionary(word) for word, _, _ in run)
        )

    def _make_background(self, hours: float) -> NDArray[np.int16]:
        """Known speakers first, since they are sure to be strangers to the networks."""
        unheard = [c for c in self.corpus.with_role("speech") if c.held_out]
        sentences = [clip for clip in unheard if clip.length > 2.5 * SAMPLE_RATE]
        order = sorted(
            (sentences[index] for index in self._rng.permutation(len(sentences))),
            key=lambda clip: not clip.speaker,
        )
        parts, frames = [np.zeros(0, np.int16)], 0
        for clip in order:
            if frames * FRAME >= hours * 3600 * SAMPLE_RATE:
                break
            samples = without_hush(self.corpus.samples(clip))
            parts.append(self._in_noise(samples.astype(np.float32)))
            first, frames = frames, frames + len(parts[-1]) // FRAME
            self._background_clips.append((clip, range(first, frames)))
        return np.concatenate(parts)
