"""The desktop's second opinion on a candidate: first by its phones, and then by its text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pww.audio.recent import RecentAudio
from pww.detect.recogniser import LEAD_IN, TAIL, Decoding, Recogniser, shared_recogniser
from pww.detect.tokens import rarity
from pww.detect.verifier import LONGEST_WINDOW, Rescorer, shared_verifier, window_start
from pww.engine import FRAME, ONE
from pww.engine.stream import EVIDENCE_RATIO, Hit, Search
from pww.model.calibration import TextScore, verified_score
from pww.model.thresholds import thresholds_of
from pww.model.weights import Model
from pww.phones import phone_distance, spoken
from pww.text.phrase import Phrase

# Of the other phrases that are listened for, this many of the nearest are rivals too.
MOST_CONFIGURED_RIVALS = 3


class Rivals(NamedTuple):
    """What else might have been said."""

    commands: tuple[str, ...]  # opposites and other numbers
    neighbours: tuple[str, ...]


def text_window(hit: Hit) -> range:
    """The frames that the text judge hears."""
    return range(hit.start - LEAD_IN, hit.end + TAIL)


def text_scores(
    recogniser: Recogniser, decoding: Decoding, texts: Sequence[str], language: str
) -> list[TextScore]:
    encoded = [recogniser.vocabulary.encode(text, language) for text in texts]
    return [
        TextScore(float(own.sum()), float((own - best).sum()), rarity(tokens))
        for tokens, scores in zip(encoded, decoding.score(encoded), strict=True)
        for own, best in [scores.T / np.log(2)]
    ]


@lru_cache(1024)
def rivals_among(phrase: Phrase, others: tuple[Phrase, ...] = ()) -> Rivals:
    from pww.text.rivals import opposites_of, rivals_of

    commands = opposites_of(phrase)
    if phrase.phones:  # Its spelling is no guide to its sound, so it could lose to any near word.
        return Rivals(commands, ())
    own = spoken(phrase.pronunciations[0])
    distances = (
        (phone_distance(own, spoken(other.pronunciations[0])), other.spellings[0])
        for other in others
        if other.language == phrase.language and not other.phones
    )
    near = [text for edits, text in sorted(distances) if 0 < edits <= len(own) / 2]
    neighbours = dict.fromkeys([*near[:MOST_CONFIGURED_RIVALS], *rivals_of(phrase)])
    return Rivals(commands, tuple(t for t in neighbours if t not in (*commands, *phrase.spellings)))


class Judges:
    """Raises `ModelError` if the networks are not those that `model` was fitted with."""

    def __init__(self, model: Model) -> None:
        self._model, self._text = model, model.calibration.text
        self._verifier, self._recogniser = shared_verifier(), shared_recogniser()
        model.calibration.require_fitted_with(self._verifier.id, self._recogniser)

    def load(self) -> None:
        self._verifier.load()
        if self._text:
            self._recogniser.load()

    def score(
        self,
        candidate: Hit,
        search: Search,
        phrases: tuple[Phrase, ...],
        audio: RecentAudio,
        now: int,
    ) -> float | None:
        """In bits, for the threshold to test; None if it is something else. `now` is in frames."""
        phrase, calibration = phrases[candidate.phrase], self._model.calibration
        in_doubt = thresholds_of(phrase, True, self._model).in_doubt
        if in_doubt is None:
            search = replace(search, evidence_ratio=EVIDENCE_RATIO)
        start = window_start(candidate.start, now)
        rows = self._verifier.logits(_cut(audio, range(start, now)))
        own = Rescorer(self._model, calibration.verifier_scoring, search)(
            rows, candidate.end - start
        )
        score = verified_score(candidate.engine_score / ONE, own, calibration.engine_share)
        if score == -np.inf:
            return None
        if not self._text or not phrase.spellings:
            return score
        if in_doubt is None:
            if score < search.threshold or not rivals_among(phrase).commands:
                return score
        elif score < in_doubt:
            return None

        frames = text_window(candidate)
        samples = _cut(audio, range(max(frames.start, now - LONGEST_WINDOW), min(frames.stop, now)))
        decoding = self._recogniser.encode(samples, phrase.language)

        def scores(texts: Sequence[str]) -> list[TextScore]:
            return text_scores(self._recogniser, decoding, texts, phrase.language) if texts else []

        text = max(scores(phrase.spellings), key=self._text.bits)
        if in_doubt is not None:
            score = min(score + self._text.bits(text), 0)
        if score < search.threshold or self._text.is_beyond_doubt(text):
            return score
        commands, neighbours = rivals_among(phrase, phrases)
        rivals = scores(commands + neighbours)
        beaten = self._text.is_beaten(text, rivals[: len(commands)], rivals[len(commands) :])
        return None if beaten else score


def _cut(audio: RecentAudio, frames: range) -> NDArray[np.int16]:
    samples = audio.between(max(frames.start, 0) * FRAME, frames.stop * FRAME)
    return np.pad(samples, (max(-frames.start, 0) * FRAME, 0))
