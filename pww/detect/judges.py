"""The desktop's second opinion on a candidate: by its phones, by its text, and against rivals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from pww.audio.recent import RecentAudio
from pww.detect.recogniser import LEAD_IN, TAIL, Decoding, Recogniser, shared_recogniser
from pww.detect.rivals import (
    CONFIGURED_MARGIN,
    TRANSCRIPT_MARGIN,
    Evidence,
    Rival,
    commands_of,
    neighbours_of,
)
from pww.detect.tokens import rarity
from pww.detect.verifier import LONGEST_WINDOW, Rescorer, shared_verifier, window_start
from pww.engine import EDGE_PHONES, FRAME, ONE
from pww.engine.stream import EVIDENCE_RATIO, LENIENT_EVIDENCE_RATIO, Hit, Search
from pww.model.calibration import TextScore, verified_score
from pww.model.scoring import Scoring
from pww.model.thresholds import thresholds_of
from pww.model.weights import Model
from pww.phones import spoken
from pww.text.context import ends_in_number, has_other_number, is_command, is_overruled, prepare
from pww.text.languages import ENGLISH, load_language
from pww.text.lexicon import COMMON, commonness
from pww.text.normalise import words
from pww.text.phrase import Phrase
from pww.text.rivals import other_than

# In bits. While the judge regrets no more than this in writing the phrase, no neighbour can win.
NO_REGRET = -1.5
USUAL_SURPRISAL_PER_PHONE = 3.5
# Texts that the judge expects even more than this were measured to have no more false accepts.
LEAST_SURPRISAL = -10
# The judge learnt from read speech, which hardly ever opens with a greeting as a wake phrase does.
GREETING_BIAS = 7
# A near word that wins puts the score below the default threshold, by this share of its excess.
NEIGHBOUR_COST = 0.25
# Times the engine's. Phrases clear the text judge's gate by more than they clear the engine's.
BACKOFF = 1.5
# Every phone lowers a score by about this, so a longer text gets it back.
PHONE_CREDIT = 2
# Lower than a search's, or one slurred vowel would rule out the rival that was said.
WORST_PHONE = -30
# Phones that score this well, and lead each neighbour's by this much, need no text judge: on the
# validation set, its score turned down none such. A longer phrase's slack could hide a wrong word.
SURE_PER_PHONE, SURE_LEAD, MOST_SURE_PHONES = -1.25, 3, 10
# Enough for a word or two beside a phrase.
CONTEXT_FRAMES, CONTEXT_TOKENS = 24, 6


def text_window(hit: Hit) -> range:
    """The frames that the text judge hears."""
    return range(hit.start - LEAD_IN, hit.end + TAIL)


def text_scores(decoding: Decoding, phrase: Phrase, texts: Sequence[str]) -> list[TextScore]:
    """`texts` are the phrase's spellings, or its rivals."""
    encoded = [decoding.vocabulary.encode(text, phrase.language) for text in texts]
    greetings, found = load_language(phrase.language).greetings.split(), []
    for text, scores in zip(texts, decoding.score(encoded), strict=True):
        own, best = scores.T / np.log(2)
        first = text.lower().split()[:1]
        if first and first[0] in greetings:
            length = len(decoding.vocabulary.encode(first[0], phrase.language))
            own[0] += min(GREETING_BIAS, (best - own)[:length].sum())
        found.append(TextScore(float(own.sum()), float((own - best).sum())))
    return found


@lru_cache(1024)
def surprisal(recogniser: Recogniser, phrase: Phrase) -> float:
    """Bits by which the judge, before it hears anything, expects it less than most of its length.

    This is the internal language model that speech recognisers subtract for a new domain.
    """
    prior = max(text_scores(recogniser.prior(phrase.language), phrase, phrase.spellings)).log_prob
    usual = USUAL_SURPRISAL_PER_PHONE * (_length(phrase) + EDGE_PHONES)
    return max(-prior - usual, LEAST_SURPRISAL)


@dataclass(frozen=True)
class Sound:
    """One candidate's audio, as the verifier heard it."""

    model: Model
    rows: NDArray[np.int16]
    end_row: int

    def score(self, search: Search) -> float:
        return self._score(search, self.model.calibration.verifier_scoring)

    def fit(self, said: Phrase) -> float:
        """A score by which texts of different lengths can be compared."""
        search = Search(said.pronunciations, 0, 0, evidence_ratio=LENIENT_EVIDENCE_RATIO)
        scoring = replace(self.model.calibration.verifier_scoring, least_phone_score=WORST_PHONE)
        return self._score(search, scoring) + PHONE_CREDIT * _length(said)

    def _score(self, search: Search, scoring: Scoring) -> float:
        return Rescorer(self.model, scoring, search)(self.rows, self.end_row)

    def leaves_no_doubt(self, phrase: Phrase, score: float, configured: tuple[Phrase, ...]) -> bool:
        """Whether the phones alone decide. They never do against another command."""
        least = SURE_PER_PHONE * (min(_length(phrase), MOST_SURE_PHONES) + EDGE_PHONES)
        if score < least or commands_of(phrase):
            return False
        most = self.fit(phrase) - SURE_LEAD
        return all(self.fit(rival.said) < most for rival in neighbours_of(phrase, configured))


@dataclass(frozen=True)
class Contest:
    """A phrase against its rivals, on one candidate's audio as both judges heard it."""

    phrase: Phrase
    text: TextScore
    decoding: Decoding
    sound: Sound

    def leads(self, configured: tuple[Phrase, ...]) -> Iterator[tuple[Rival, float]]:
        """Each rival that could win, and its lead in bits. The costlier ones come last."""
        yield from self._leads(commands_of(self.phrase))
        # Where `phones` are given, the spelling is a poor guide and could lose to any near word.
        if self.text.regret < NO_REGRET and not self.phrase.phones:
            yield from self._leads(neighbours_of(self.phrase, configured))
            yield from self._leads(self._transcript())

    def _transcript(self) -> list[Rival]:
        """What the judge would write, if it is real words: it garbles names that it hears."""
        if self.phrase.language != ENGLISH:
            return []
        most_tokens = len(self.decoding.vocabulary.encode(self.phrase.spellings[0])) + 2
        text = self.decoding.likeliest_text(most_tokens)
        others = set(words(text)) - set(words(self.phrase.text))
        is_real = all(commonness(word) >= COMMON for word in others)
        other = other_than(self.phrase, text) if is_real else None
        if other and has_other_number(self.phrase, text):
            return [Rival(other, CONFIGURED_MARGIN, prior_share=0)]
        return [Rival(other, TRANSCRIPT_MARGIN, is_neighbour=True)] if other else []

    def _leads(self, rivals: list[Rival]) -> Iterator[tuple[Rival, float]]:
        texts = [rival.said.spellings[0] for rival in rivals]
        scores = text_scores(self.decoding, self.phrase, texts) if texts else []
        for rival, score in zip(rivals, scores, strict=True):
            if rival.is_heard(score):
                yield rival, rival.lead(self._evidence(rival.said, score), self._own_evidence)

    @cached_property
    def _own_evidence(self) -> Evidence:
        return self._evidence(self.phrase, self.text)

    def _evidence(self, said: Phrase, text: TextScore) -> Evidence:
        tokens = self.decoding.vocabulary.encode(said.spellings[0], said.language)
        return Evidence(text, rarity(tokens), self.sound.fit(said))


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
            for phrase in phrases:
                prepare(phrase)
            for phrase in phrases[:1]:  # The first reads the word lists.
                neighbours_of(phrase, phrases)
                if phrase.spellings:
                    surprisal(self._recogniser, phrase)

    def score(
        self,
        candidate: Hit,
        search: Search,
        phrases: tuple[Phrase, ...],
        audio: RecentAudio,
        now: int,
        backoff: float,
    ) -> float | None:
        """In bits, for the threshold to test; None if it is something else.

        `now` is in frames, and `backoff` is the engine's.
        """
        phrase, calibration = phrases[candidate.phrase], self._model.calibration
        thresholds = thresholds_of(phrase, True, self._model)
        in_doubt = thresholds.in_doubt
        if in_doubt is None:
            search = replace(search, evidence_ratio=EVIDENCE_RATIO)
        start = window_start(candidate.start, now)
        rows = self._verifier.logits(_cut(audio, start, now))
        sound = Sound(self._model, rows, candidate.end - start)
        own = sound.score(search) - candidate.penalty / ONE
        score = verified_score(candidate.engine_score / ONE, own, calibration.engine_share)
        if score == -np.inf or (in_doubt is not None and score < in_doubt + BACKOFF * backoff):
            return None
        # A phrase that is given by its phones needs the text judge only to tell its opposites.
        if not self._text or (
            in_doubt is None and (score < search.threshold or not commands_of(phrase))
        ):
            return score
        if score >= search.threshold and sound.leaves_no_doubt(phrase, score, phrases):
            return score

        frames = text_window(candidate)
        samples = _cut(audio, max(frames.start, now - LONGEST_WINDOW), min(frames.stop, now))
        decoding = self._recogniser.encode(samples, phrase.language)
        text = max(text_scores(decoding, phrase, phrase.spellings), key=self._text.bits)
        if in_doubt is not None:
            scale = thresholds.scale(surprisal(self._recogniser, phrase))
            score = scale * (score + self._text.bits(text))
        if score < search.threshold:
            return score
        contest = Contest(phrase, text, decoding, sound)
        for rival, lead in contest.leads(phrases):
            if lead > rival.margin:
                if not rival.is_neighbour:
                    return None
                # So that someone whose accent it mishears can raise the sensitivity.
                below = NEIGHBOUR_COST * (lead - rival.margin) + 1 / ONE
                score = min(score, thresholds.default - below)
                if score < search.threshold:
                    break
        return score

    def is_overruled(self, candidate: Hit, phrase: Phrase, audio: RecentAudio, now: int) -> bool:
        """By the words beside it, which `text_window` leaves out."""
        follows_speech = candidate.penalty and is_command(phrase)
        if not self._text or not (follows_speech or ends_in_number(phrase)):
            return False
        start = max(text_window(candidate).start - CONTEXT_FRAMES, now - LONGEST_WINDOW)
        decoding = self._recogniser.encode(_cut(audio, start, now), phrase.language)
        own = decoding.vocabulary.encode(phrase.spellings[0], phrase.language)
        return is_overruled(phrase, decoding.likeliest_text(len(own) + CONTEXT_TOKENS))


def _length(phrase: Phrase) -> int:
    return len(spoken(phrase.pronunciations[0]))


def _cut(audio: RecentAudio, start: int, stop: int) -> NDArray[np.int16]:
    samples = audio.between(max(start, 0) * FRAME, stop * FRAME)
    return np.pad(samples, (max(-start, 0) * FRAME, 0))
