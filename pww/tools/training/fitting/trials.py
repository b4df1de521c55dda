"""For each validation phrase: its true utterances, and the background that most resembles it.

Keeping only those windows of logits lets a change of scoring be measured in about a second.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pww.detect.judges import text_window
from pww.detect.verifier import Rescorer, Verifier, window_start
from pww.engine import FRAME, FRAMES_PER_SECOND, ONE, ffi, lib
from pww.engine.stream import LENIENT_EVIDENCE_RATIO, Hit, Search, Stream, engine_logits
from pww.model.native import native_model
from pww.model.scoring import Scoring
from pww.model.thresholds import LOWEST_SCORE, search_for
from pww.model.weights import Model
from pww.text.phrase import Phrase
from pww.tools.training.data.long_audio import hear_all
from pww.tools.training.fitting.validation import CONDITIONS, Span, ValidationSet

Rows = NDArray[np.int16]
Scores = NDArray[np.float64]
# The logits of a stream that starts with these samples, with the network's delay left in.
Recogniser = Callable[[NDArray[np.int16]], Rows]

ALLOWED_PER_HOUR = 2 / 5.4  # as in the benchmark
CANDIDATES_PER_HOUR = 220
MOST_IMPOSTORS = 200


@dataclass(frozen=True)
class Window:
    """A candidate of the engine, with what each network made of the audio around it."""

    engine_rows: Rows
    verifier_rows: Rows
    end_row: int
    samples: NDArray[np.int16]  # what the text judge would hear
    penalty: float  # for beginning in the middle of speech
    take: int | None = None  # of a true utterance


@dataclass(frozen=True)
class Trial:
    phrase: Phrase
    search: Search
    span: Span | None
    truths: list[Window]
    impostors: list[Window]
    candidate_scores: Scores  # of all that the engine proposed in the background, the best first

    def split(self, scores: Scores) -> tuple[Scores, Scores]:
        """The true score in each condition, and the false ones with the best first."""
        true = np.full(len(CONDITIONS), LOWEST_SCORE)
        for window, score in zip(self.truths, scores, strict=False):
            true[window.take] = max(true[window.take], score)
        return true, -np.sort(-scores[len(self.truths) :])


@dataclass(frozen=True)
class Trials:
    trials: list[Trial]
    hours: float

    def score(self, model: Model, scoring: Scoring, verifier: bool) -> list[Scores]:
        """For each trial, the scores of its truths and then of its impostors."""
        scores = []
        for trial in self.trials:
            rescore = Rescorer(model, scoring, trial.search)
            found = [
                rescore(window.verifier_rows if verifier else window.engine_rows, window.end_row)
                - window.penalty
                for window in trial.truths + trial.impostors
            ]
            scores.append(np.maximum(found, LOWEST_SCORE))
        return scores

    def with_evidence_ratio(self, ratio: float) -> Trials:
        """Candidates are found with the least that any mode asks for."""
        stricter = (
            replace(trial, search=replace(trial.search, evidence_ratio=ratio))
            for trial in self.trials
        )
        return Trials(list(stricter), self.hours)

    def margins(self, scores: list[Scores]) -> Scores:
        """(span, condition): by how much it clears the benchmark's rate of false accepts."""
        margins = []
        for trial, own in zip(self.trials, scores, strict=True):
            if trial.span:
                true, false = trial.split(own)
                margins.append(true - score_at_rank(false, ALLOWED_PER_HOUR * self.hours))
        return np.array(margins)

    def hardest(self, scores: list[Scores], count: int) -> Trials:
        """Those with a true utterance, each with its best few impostors under these scores."""
        kept = []
        for trial, own in zip(self.trials, scores, strict=True):
            if trial.span:
                best = np.argsort(-own[len(trial.truths) :])[:count]
                kept.append(replace(trial, impostors=[trial.impostors[at] for at in best]))
        return Trials(kept, self.hours)


def score_at_rank(best_first: Scores, rank: float) -> float:
    scores = best_first if len(best_first) else [LOWEST_SCORE]
    return float(np.interp(rank, np.arange(len(scores)), scores))


def integer_network(model: Model) -> Recogniser:
    return partial(engine_logits, native_model(model))


def make_trials(
    validation: ValidationSet,
    model: Model,
    recognise: Recogniser,
    verifier: Verifier | None,
    more_phrases: Sequence[str] = (),
) -> Trials:
    """`more_phrases` have no true utterance, and all that sounds like them counts as false."""
    listed: list[tuple[Phrase, Span | None]] = [(Phrase(s.text), s) for s in validation.spans]
    listed += [(Phrase(text), None) for text in more_phrases]
    searches = [
        replace(
            search_for(phrase, True, model),
            propose=LOWEST_SCORE,
            beam_margin=0,
            evidence_ratio=LENIENT_EVIDENCE_RATIO,
        )
        for phrase, _ in listed
    ]
    rows = recognise(validation.background)
    second = _verified_background(validation, verifier) if verifier else rows[model.delay_frames :]
    said_at = validation.frames_where_said({span.text for span in validation.spans})

    trials = []
    for (phrase, span), search, hits in zip(
        listed,
        searches,
        _likeliest(model, searches, rows, _levels(model, validation.background)),
        strict=True,
    ):
        said = said_at.get(phrase.text, [])
        false = [hit for hit in hits if not any(hit.end in clip for clip in said)]
        impostors = [
            _window(hit, model, validation.background, rows, lambda start, now: second[start:now])
            for hit in _one_per_event(false)[:MOST_IMPOSTORS]
        ]
        truths = _truths(span, search, model, recognise, verifier) if span else []
        scores = np.array([hit.score / ONE for hit in false])
        trials.append(Trial(phrase, search, span, truths, impostors, scores))
    return Trials(trials, len(rows) / FRAMES_PER_SECOND / 3600)


def _verified_background(validation: ValidationSet, verifier: Verifier) -> Rows:
    """One pass, kept in the corpus: nearly the same as one for each candidate, and far cheaper."""
    name = f"background-{verifier.id}-{zlib.crc32(validation.background.data):08x}.npy"
    if not (path := validation.corpus.folder / name).exists():
        np.save(path, hear_all(verifier, validation.background))
    return np.load(path)


def _window(
    hit: Hit, model: Model, samples: Rows, rows: Rows, verify: Callable[[int, int], Rows]
) -> Window:
    """`verify` gives the verifier's rows from one frame to another."""
    now = hit.end + model.delay_frames + model.scoring.hold_frames
    start, frames = max(window_start(hit.start, now), now % 2), text_window(hit)
    own = rows[start + model.delay_frames : now]
    heard = samples[max(frames.start, 0) * FRAME : frames.stop * FRAME]
    return Window(own, verify(start, now), hit.end - start, heard, hit.penalty / ONE)


def _truths(
    span: Span, search: Search, model: Model, recognise: Recogniser, verifier: Verifier | None
) -> list[Window]:
    def windows(samples: Rows, end_frame: int) -> list[Window]:
        def verify(start: int, now: int) -> Rows:
            if verifier:
                return verifier.logits(samples[start * FRAME : now * FRAME])
            return rows[start + model.delay_frames : now]

        rows = recognise(samples)
        (hits,) = _candidates(model, [search], rows, _levels(model, samples))
        near = [hit for hit in hits if abs(hit.end - end_frame) < 20]
        return [_window(hit, model, samples, rows, verify) for hit in near[:1]]

    return [replace(w, take=at) for at, take in enumerate(span.takes) for w in windows(*take)]


def _one_per_event(best_first: list[Hit]) -> list[Hit]:
    """As the refractory time would leave them."""
    events, taken = [], set[int]()
    for hit in best_first:
        if (slot := 2 * hit.end // FRAMES_PER_SECOND) not in taken:
            events.append(hit)
            taken |= {slot - 1, slot, slot + 1}
    return events


def _likeliest(model: Model, searches: list[Search], rows: Rows, levels: Rows) -> list[list[Hit]]:
    """A short look first finds a beam for each phrase, which makes the long search cheaper."""
    sample = rows[: 200 * FRAMES_PER_SECOND]
    rank = CANDIDATES_PER_HOUR * len(sample) / FRAMES_PER_SECOND / 3600
    narrowed = [
        replace(search, propose=score_at_rank(np.array([hit.score / ONE for hit in hits]), rank))
        for search, hits in zip(searches, _candidates(model, searches, sample, levels), strict=True)
    ]
    groups = tqdm(range(0, len(searches), 64), "searching")  # each fits the processor's cache
    return [
        hits for at in groups for hits in _candidates(model, narrowed[at : at + 64], rows, levels)
    ]


def _candidates(model: Model, searches: list[Search], rows: Rows, levels: Rows) -> list[list[Hit]]:
    """For each search, the best first."""
    found: list[list[Hit]] = [[] for _ in searches]
    stream = Stream(native_model(model), searches, judge=lambda hit: found[hit.phrase].append(hit))
    stream.search(rows, levels)
    return [sorted(hits, key=lambda hit: -hit.score) for hits in found]


def _levels(model: Model, samples: NDArray[np.int16]) -> Rows:
    tables, first = native_model(model).pointer.tables, ffi.from_buffer("int16_t[]", samples)
    starts = range(0, len(samples) - FRAME + 1, FRAME)
    return np.array([lib.pww_frame_level(tables, first + at) for at in starts], np.int16)
