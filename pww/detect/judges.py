"""The desktop's second opinion on a candidate: first by its phones, and then by its text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pww.audio.recent import RecentAudio
from pww.detect.recogniser import LEAD_IN, TAIL, Decoding, shared_recogniser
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
# The rest are in bits. A text this likely leaves too little for any rival.
BEYOND_DOUBT = -0.3
USUAL_RARITY_PER_PHONE = 3.3


class Rival(NamedTuple):
    """Something else that might have been said, and by how much it must lead the phrase to win."""

    text: str
    margin: float
    # The user chose the phrase, so this share of a lead that comes of being commoner is taken off.
    prior_share: float = 0

    def beats(self, own: TextScore, phrase: TextScore) -> bool:
        lead = own.log_prob - phrase.log_prob + self.prior_share * (own.rarity - phrase.rarity)
        return lead > self.margin


def text_window(hit: Hit) -> range:
    """The frames that the text judge hears."""
    return range(hit.start - LEAD_IN, hit.end + TAIL)


def text_scores(decoding: Decoding, phrase: Phrase, texts: Sequence[str]) -> list[TextScore]:
    """`texts` are the phrase's spellings, or its rivals."""
    encoded = [decoding.vocabulary.encode(text, phrase.language) for text in texts]
    usual = USUAL_RARITY_PER_PHONE * (len(spoken(phrase.pronunciations[0])) + 2)
    return [
        TextScore(float(own.sum()), float((own - best).sum()), rarity(tokens) - usual)
        for tokens, scores in zip(encoded, decoding.score(encoded), strict=True)
        for own, best in [scores.T / np.log(2)]
    ]


@lru_cache(1024)
def rivals_among(phrase: Phrase, others: tuple[Phrase, ...] = ()) -> list[Rival]:
    from pww.text.rivals import opposites_of, rivals_of

    # Another command must lose clearly: the wrong one is worse than none.
    rivals = {text: Rival(text, -1) for text in opposites_of(phrase)}
    if phrase.phones:  # Its spelling is a poor guide to its sound, and could lose to any near word.
        return list(rivals.values())
    own = spoken(phrase.pronunciations[0])
    distances = (
        (phone_distance(own, spoken(other.pronunciations[0])), other.spellings[0])
        for other in others
        if other.language == phrase.language and not other.phones
    )
    near = [text for edits, text in sorted(distances) if 0 < edits <= len(own) / 2]
    for text in near[:MOST_CONFIGURED_RIVALS]:
        rivals.setdefault(text, Rival(text, 1))
    for text in rivals_of(phrase):
        is_part = text.casefold() in phrase.spellings[0].casefold()
        rivals.setdefault(text, Rival(text, 3) if is_part else Rival(text, 4, 0.4))
    return list(rivals.values())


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
            if score < search.threshold or not rivals_among(phrase):
                return score
        elif score < in_doubt:
            return None

        frames = text_window(candidate)
        samples = _cut(audio, range(max(frames.start, now - LONGEST_WINDOW), min(frames.stop, now)))
        decoding = self._recogniser.encode(samples, phrase.language)
        text = max(text_scores(decoding, phrase, phrase.spellings), key=self._text.bits)
        if in_doubt is not None:
            score = min(score + self._text.bits(text), 0)
        if score < search.threshold or text.log_prob > BEYOND_DOUBT:
            return score
        if rivals := rivals_among(phrase, phrases):
            theirs = text_scores(decoding, phrase, [rival.text for rival in rivals])
            if any(rival.beats(own, text) for rival, own in zip(rivals, theirs, strict=True)):
                return None
        return score


def _cut(audio: RecentAudio, frames: range) -> NDArray[np.int16]:
    samples = audio.between(max(frames.start, 0) * FRAME, frames.stop * FRAME)
    return np.pad(samples, (max(-frames.start, 0) * FRAME, 0))
