"""A phrase and then a sentence: audio in, what was understood out."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE, Resampler
from pww.detect.detector import Detection, Detector
from pww.detect.utterance import (
    CONTEXT_SECONDS,
    SILENCE_SECONDS,
    WAIT_SECONDS,
    Understanding,
    Utterance,
)
from pww.errors import PhraseError
from pww.text.grammar import Grammar, Lists
from pww.text.phrase import Phrase

LONGEST_WAIT = 60
# Enough for an utterance's context, a block, and the longest wait for a detection.
_KEPT = (CONTEXT_SECONDS + 4) * SAMPLE_RATE


class SentenceDetector:
    """Listens for a phrase, and then for one of some sentences, in one stream of mono audio.

    Args:
        phrase: As text or a `Phrase`, whose language is also that of the sentences.
        sentences: Templates, such as "turn (on|off) [the] {light}".
        lists: For each {name}, its texts, or a `range` of whole numbers.
        sample_rate: Of the audio that `process` is given, in Hz.
        verify: As for `Detector`. Sentences need the larger networks either way, and load them
            when the phrase is first heard.
        wait_seconds: How long after the phrase the sentence may begin.
        silence_seconds: The pause that ends other talk. A half-said sentence may pause for twice
            as long, and a whole one ends sooner.

    Raises:
        PhraseError: The phrase, a template or a list cannot be listened for.
        AudioError: The sample rate is not supported.
        ModelError: A model file is missing or damaged.
    """

    def __init__(
        self,
        phrase: str | Phrase,
        sentences: Sequence[str],
        lists: Lists | None = None,
        *,
        sample_rate: int = SAMPLE_RATE,
        verify: bool = True,
        wait_seconds: float = WAIT_SECONDS,
        silence_seconds: float = SILENCE_SECONDS,
    ) -> None:
        phrase = phrase if isinstance(phrase, Phrase) else Phrase(phrase)
        for name, value in (("wait_seconds", wait_seconds), ("silence_seconds", silence_seconds)):
            if not isinstance(value, Real) or not 0 < float(value) <= LONGEST_WAIT:
                raise PhraseError(f"{name} must be over 0, and {LONGEST_WAIT} at most: {value!r}")
        self._grammar = Grammar(sentences, lists, phrase.language)
        self._detector = Detector(phrase, verify=verify)
        self._resampler = Resampler(sample_rate)
        self._limits = wait_seconds, silence_seconds
        self.reset()

    @property
    def wake(self) -> Detection | None:
        """The phrase whose sentence is awaited, if any: the moment to lower the music."""
        return self._utterance.detection if self._utterance else None

    @property
    def warnings(self) -> list[str]:
        """As `Detector.warnings`, with those for the sentences."""
        return self._detector.warnings + self._grammar.warnings

    def process(self, samples: Any) -> list[Understanding]:
        """Takes the next audio of the stream. How it is cut into chunks changes no result.

        Args:
            samples: Any amount of audio, in a form that `Detector.process` takes.

        Returns:
            One result for each phrase whose sentence, other talk or wait this audio ended. A
            phrase that was said again, to start over, gives only the later result.

        Raises:
            AudioError: The samples are of another type, range or shape.
        """
        audio = self._resampler.process(self._detector._as_array(samples))
        blocks = (audio[at : at + SAMPLE_RATE] for at in range(0, len(audio), SAMPLE_RATE))
        return [found for block in blocks for found in self._hear(block)]

    def flush(self) -> list[Understanding]:
        """Ends the stream, and returns the result that was pending. The next starts at time 0."""
        results = self._hear(self._resampler.flush())
        results += self._follow(self._detector.flush())
        if self._utterance:
            results.append(self._utterance.finish())
        self.reset()
        return results

    def reset(self) -> None:
        """Starts a new stream at time 0, and drops what is half said. Call it after lost audio."""
        self._resampler.flush()
        self._detector.reset()
        self._utterance: Utterance | None = None
        self._recent = np.zeros(0, np.int16)
        self._end = self._followed = 0  # Samples heard, and those that an utterance was given.
        self._busy_until = 0.0

    def _hear(self, samples: NDArray[np.int16]) -> list[Understanding]:
        self._recent = np.concatenate([self._recent[-_KEPT:], samples])
        self._end += len(samples)
        return self._follow(self._detector.process(samples))

    def _follow(self, detections: list[Detection]) -> list[Understanding]:
        results = []
        for detection in detections:
            ended = min(round(detection.time * SAMPLE_RATE), self._end)
            results += self._follow_until(ended)
            current = self._utterance
            if current.yields_to(detection) if current else detection.time >= self._busy_until:
                before = self._between(ended - CONTEXT_SECONDS * SAMPLE_RATE, ended)
                self._utterance = Utterance(self._grammar, detection, before, *self._limits)
                self._followed = ended
        return results + self._follow_until(self._end)

    def _follow_until(self, sample: int) -> list[Understanding]:
        utterance, first = self._utterance, self._followed
        self._followed = max(first, sample)
        if not utterance or not (result := utterance.hear(self._between(first, sample))):
            return []
        self._utterance, self._busy_until = None, utterance.detection.time + utterance.seconds
        return [result]

    def _between(self, start: int, stop: int) -> NDArray[np.int16]:
        first = self._end - len(self._recent)
        return self._recent[max(start - first, 0) : max(stop - first, 0)]
