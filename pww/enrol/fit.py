"""Edits a pronunciation, one phone at a time, until it fits the takes as well as it can."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pww.engine.stream import Search, Stream
from pww.enrol.takes import Take
from pww.errors import AudioError, PhraseError
from pww.model.calibration import verified_score
from pww.model.native import native_model
from pww.model.scoring import RANGES, Scoring
from pww.model.thresholds import LOWEST_SCORE, thresholds_of
from pww.model.weights import load_model
from pww.phones import (
    MOST_PRONUNCIATIONS,
    PHONES,
    WORD_BREAK,
    Pronunciation,
    phone_distance,
    spoken,
)
from pww.text.languages import DEFAULT_LANGUAGE
from pww.text.phrase import MOST_PHONES, Phrase

FEWEST_TAKES, MOST_TAKES = 3, 20
MOST_VARIANTS = 5
# The rest are in bits of score for one take. Every phone lowers the score, so each earns this
# back, or the best fit would always be the shortest.
PHONE_CREDIT = 4.0
# For each edit away from the spelling: a few takes are weaker evidence than a dictionary.
EDIT_COST = 1.5
# What a new pronunciation must gain over all takes, since it makes the others' threshold stricter.
LEAST_GAIN = 2.0
# A take this far above the threshold is heard already, and needs no more help.
COMFORT = 3.0
# For each phone: a take or a spelling that fits this much worse is of something else.
UNRELATED = 3.9


@dataclass(frozen=True)
class Enrolment:
    pronunciations: tuple[Pronunciation, ...]
    odd_takes: tuple[str, ...]


def enrol(text: str, takes: Sequence[Take], language: str = DEFAULT_LANGUAGE) -> Enrolment:
    """Pronunciations that fit 3 to 20 takes of `text`, and the names of the takes left out."""
    if len(takes) > MOST_TAKES:
        raise AudioError(f"{len(takes)} takes are too many: give {MOST_TAKES} at most")
    _require_enough(takes, [])
    odd = _odd_takes(takes)
    takes = [take for take in takes if take not in odd]
    _require_enough(takes, odd)

    phrase = Phrase(text, language=language)
    try:
        spelt = list(phrase.pronunciations)
    except PhraseError:  # another script, say: the takes alone must do
        spelt = []
    free = _climb([take.heard() for take in takes], takes, [])
    fits = _fits([free, *spelt], [take.as_recorded() for take in takes])
    if spelt and fits[1:].max(0).mean() < fits[0].mean() - UNRELATED * len(free):
        spelt = []
    shared = _climb([*spelt, free], takes, spelt) if spelt else free
    # Nobody says a name the same way twice, so each take may add a variant of its own.
    variants = [_climb([shared], [take], [shared]) for take in takes[:MOST_VARIANTS]]

    # The spelling stays, so that other people in the house are heard as before.
    kept = spelt[: MOST_PRONUNCIATIONS - MOST_VARIANTS - 2]
    learnt: list[Pronunciation] = []
    safety = _safety(phrase, kept, takes) if kept else -np.inf
    for pronunciation in (shared, free, *variants):
        with_it = _safety(phrase, [*learnt, pronunciation, *kept], takes)
        if with_it >= safety + LEAST_GAIN:
            learnt.append(pronunciation)
            safety = with_it
    return Enrolment((*learnt, *kept), tuple(take.name for take in odd))


def _safety(spelt: Phrase, pronunciations: list[Pronunciation], takes: Sequence[Take]) -> float:
    """By how much the takes would clear the default threshold, in all."""
    phrase = replace(spelt, phones=tuple(" ".join(phones) for phones in pronunciations))
    thresholds = thresholds_of(phrase, verify=True)
    scores = _mean_scores(phrase.pronunciations, takes) - np.array(thresholds.penalties)[:, None]
    return float(np.minimum(scores.max(0) - thresholds.default, COMFORT).sum())


def _require_enough(takes: Sequence[Take], odd: Sequence[Take]) -> None:
    if len(takes) < FEWEST_TAKES:
        unlike = f" ({', '.join(take.name for take in odd)}: unlike the others)" if odd else ""
        raise AudioError(
            f"enrolment needs {FEWEST_TAKES} good takes of one phrase, "
            f"and has {len(takes)}{unlike}: record more"
        )


def _odd_takes(takes: Sequence[Take]) -> list[Take]:
    """Those that what was heard in the other takes fails to explain."""
    recorded = [take.as_recorded() for take in takes]
    own = [_climb([take.heard()], [take], []) for take in recorded]
    fits = _fits(own, recorded)
    lengths = np.array([len(phones) for phones in own])
    shortfalls = (fits.diagonal() - fits) / lengths  # [of pronunciation, on take]
    np.fill_diagonal(shortfalls, np.inf)
    return [take for take, least in zip(takes, shortfalls.min(0), strict=True) if least > UNRELATED]


def _climb(
    starts: list[Pronunciation], takes: Sequence[Take], spelt: list[Pronunciation]
) -> Pronunciation:
    def distance(phones: Pronunciation) -> float:
        return min((phone_distance(spoken(phones), spoken(other)) for other in spelt), default=0)

    best, candidates = starts[0][:MOST_PHONES], [start[:MOST_PHONES] for start in starts]
    for round_number in range(2 * MOST_PHONES):
        fits = _fits(candidates, takes).mean(1)
        shortlist = np.argsort(-fits, kind="stable")[:24].tolist()
        winner = max(
            [0, *shortlist], key=lambda at: fits[at] - EDIT_COST * distance(candidates[at])
        )
        if round_number and winner == 0:
            break
        best = candidates[winner]
        candidates = [best, *filter(_is_sayable, _edits(best))]
    return best


def _edits(phones: Pronunciation) -> Iterator[Pronunciation]:
    for at in range(len(phones) + 1):
        before, after = phones[:at], phones[at:]
        yield from ((*before, phone, *after) for phone in (*PHONES, WORD_BREAK))
        if after and after[0] != WORD_BREAK:
            yield (*before, *after[1:])
            yield from ((*before, phone, *after[1:]) for phone in PHONES if phone != after[0])


def _is_sayable(phones: Pronunciation) -> bool:
    return (
        2 <= len(spoken(phones)) <= MOST_PHONES
        and WORD_BREAK not in (phones[0], phones[-1])
        and all(one != other for one, other in pairwise(phones))
    )


def _fits(pronunciations: Sequence[Pronunciation], takes: Sequence[Take]) -> NDArray[np.float64]:
    """(pronunciation, take): scores that can be compared between lengths."""
    # A word break is free to the search, so it is charged here: it must earn its place.
    credits = [
        PHONE_CREDIT * len(spoken(phones)) - 0.5 * phones.count(WORD_BREAK)
        for phones in pronunciations
    ]
    return _mean_scores(pronunciations, takes) + np.array(credits)[:, None]


def _mean_scores(
    pronunciations: Sequence[Pronunciation], takes: Sequence[Take]
) -> NDArray[np.float64]:
    """(pronunciation, take): the mean over its hearings of what listening would score."""
    model = load_model()
    hearings = [hearing for take in takes for hearing in take.hearings]
    engine_rows, verifier_rows = zip(*hearings, strict=True)
    scores = verified_score(
        _scores(pronunciations, model.scoring, engine_rows),
        _scores(pronunciations, model.calibration.verifier_scoring, verifier_rows),
        model.calibration.engine_share,
    )
    return np.stack([part.mean(1) for part in np.split(scores, len(takes), 1)], 1)


def _scores(
    pronunciations: Sequence[Pronunciation], scoring: Scoring, logits: Sequence[NDArray[np.int16]]
) -> NDArray[np.float64]:
    """(pronunciation, hearing). No phone is ruled out, or a poor start would have no slope."""
    lenient = replace(scoring, least_phone_score=RANGES["least_phone_score"][0])
    searches = [
        Search((phones,), 0, 0, evidence_ratio=0, beam_margin=-LOWEST_SCORE)
        for phones in pronunciations
    ]
    stream = Stream(native_model(load_model(), lenient), searches)
    scores = np.empty((len(searches), len(logits)))
    for column, rows in enumerate(logits):
        stream.reset()
        stream.search(rows)
        scores[:, column] = [stream.take_best_score(index) for index in range(len(searches))]
    return np.maximum(scores, LOWEST_SCORE)
