"""The desktop's second opinion on a candidate: by its phones, by its text, and against rivals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pww.audio.recent import RecentAudio
from pww.detect.recogniser import LEAD_IN, TAIL, Decoding, shared_recogniser
from pww.detect.rivals import (
    CONFIGURED_MARGIN,
    NEIGHBOUR_MARGIN,
    Rival,
    commands_of,
    neighbours_of,
    transcript_as_rival,
)
from pww.detect.tokens import rarity
from pww.detect.verifier import LONGEST_WINDOW, Rescorer, shared_verifier, window_start
from pww.engine import FRAME, ONE
from pww.engine.stream import EVIDENCE_RATIO, Hit, Search
from pww.model.calibration import TextScore, verified_score
from pww.model.thresholds import thresholds_of
from pww.model.weights import Model
from pww.phones import spoken
from pww.text.languages import ENGLISH, load_language
from pww.text.phrase import Phrase

# In bits. A text this likely leaves too little for any rival.
BEYOND_DOUBT = -0.15
USUAL_RARITY_PER_PHONE = 3.3
# The judge learnt from read speech, which hardly ever opens with a greeting as a wake phrase does.
GREETING_BIAS = 7


def text_window(hit: Hit) -> range:
    """The frames that the text judge hears."""
    return range(hit.start - LEAD_IN, hit.end + TAIL)


def text_scores(decoding: Decoding, phrase: Phrase, texts: Sequence[str]) -> list[TextScore]:
    """`texts` are the phrase's spellings, or its rivals."""
    encoded = [decoding.vocabulary.encode(text, phrase.language) for text in texts]
    usual = USUAL_RARITY_PER_PHONE * (len(spoken(phrase.pronunciations[0])) + 2)
    greetings, found = load_language(phrase.language).greetings.split(), []
    for text, tokens, scores in zip(texts, encoded, decoding.score(encoded), strict=True):
        own, best = scores.T / np.log(2)
        first = text.lower().split()[:1]
        if first and first[0] in greetings:
            length = len(decoding.vocabulary.encode(first[0], phrase.language))
            own[0] += min(GREETING_BIAS, (best - own)[:length].sum())
        found.append(TextScore(float(own.sum()), float((own - best).sum()), rarity(tokens) - usual))
    return found


def is_beaten(
    decoding: Decoding, phrase: Phrase, text: TextScore, configured: tuple[Phrase, ...]
) -> bool:
    """Whether any rival explains the audio better. The costlier ones are tried last."""

    def by_any(rivals: list[Rival]) -> bool:
        scores = text_scores(decoding, phrase, [rival.text for rival in rivals]) if rivals else []
        return any(rival.beats(own, text) for rival, own in zip(rivals, scores, strict=True))

    if text.log_prob > BEYOND_DOUBT:
        return False
    if by_any(commands_of(phrase)):
        return True
    # Where `phones` are given, the spelling is a poor guide and could lose to any near word.
    if phrase.phones or text.log_prob > -CONFIGURED_MARGIN:
        return False
    if by_any(neighbours_of(phrase, configured)):
        return True
    if phrase.language != ENGLISH or text.log_prob > -NEIGHBOUR_MARGIN:
        return False
    most_tokens = len(decoding.vocabulary.encode(phrase.spellings[0])) + 2
    return by_any(transcript_as_rival(phrase, decoding.likeliest_text(most_tokens)))


class Judges:
    """Raises `ModelError` if the networks are not those that `model` was fitted with."""

    def __init__(self, model: Model) -> None:
        self._model, self._text = model, model.calibration.text
        self._verifier, self._recogniser = shared_verifier(), shared_recogniser()
        model.calibration.require_fitted_with(self._verifier.id, self._recogniser)

    def load(self, phrases: tuple[Phrase, ...]) -> None:
        self._verifier.load()
        if self._text:
            self._recogniser.load()
            for phrase in phrases[:1]:  # The first reads the word lists.
                neighbours_of(phrase, phrases)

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
        rows, end_row = self._verifier.logits(_cut(audio, start, now)), candidate.end - start
        own = Rescorer(self._model, calibration.verifier_scoring, search)(rows, end_row)
        score = verified_score(candidate.engine_score / ONE, own, calibration.engine_share)
        if score == -np.inf or (in_doubt is not None and score < in_doubt):
            return None
        # A phrase that is given by its phones needs the text judge only to tell its opposites.
        if not self._text or (
            in_doubt is None and (score < search.threshold or not commands_of(phrase))
        ):
            return score

        frames = text_window(candidate)
        samples = _cut(audio, max(frames.start, now - LONGEST_WINDOW), min(frames.stop, now))
        decoding = self._recogniser.encode(samples, phrase.language)
        text = max(text_scores(decoding, phrase, phrase.spellings), key=self._text.bits)
        if in_doubt is not None:
            score = min(score + self._text.bits(text), 0)
        if score >= search.threshold and is_beaten(decoding, phrase, text, phrases):
            return None
        return score


def _cut(audio: RecentAudio, start: int, stop: int) -> NDArray[np.int16]:
    samples = audio.between(max(start, 0) * FRAME, stop * FRAME)
    return np.pad(samples, (max(-start, 0) * FRAME, 0))
