"""Which of a grammar's sentences a stretch of speech is, if any.

A beam search through the text judge takes only the tokens that the grammar allows, while one free
path takes any. The verifier's phones then rescore them all, as in joint CTC and attention decoding:
the decoder alone may stop before the speech does, and thinks any invented name unlikely.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pww.detect.recogniser import MOST_TOKENS, Decoding, Recogniser, Tokens, shared_recogniser
from pww.detect.tokens import prompt
from pww.detect.verifier import LONGEST_WINDOW, shared_verifier
from pww.engine import FRAME, ONE
from pww.errors import PhraseError
from pww.outputs import SPIKE_HEAD
from pww.phones import BLANK, CLASS_OF, spoken
from pww.text.alike import changes_meaning, differences, meaning
from pww.text.automaton import Position, Sentence
from pww.text.grammar import Grammar
from pww.text.normalise import words
from pww.text.pronunciation import pronounce

BEAM = 5
RESCORED = 8
TRIED_TOKENS = 300  # of each path's likeliest next ones
PRONUNCIATIONS = 6
FRAMES_A_TOKEN = 4  # The fastest that anyone speaks, which ends a free path that loops.
# Scores are natural log probabilities. A path is dropped this far below each kind of rival.
BELOW_BEAM, BELOW_ENDED, BELOW_FREE = 12, 14, 35
PHONE_WEIGHT = 0.6
# Between two sentences. It best tells held-out words from their neighbours, where text is in doubt.
PHONE_WEIGHT_IN_RANKING = 1.0
PHONE_BONUS = 0.8  # Even a right phone costs about this, which would favour the shorter text.

# The rule for refusing was set on synthetic home sentences and held-out speech, in noise and rooms.
# A sentence may score this far below the free transcript, which misspells and mishears.
MOST_GAP = 6
GAP_A_PHONE = 0.3
GAP_A_DIFFERENCE = 3  # after the first: many mean that the audio is poor
GAP_A_RARE_TOKEN, MOST_RARE_TOKENS = 2.5, 4  # for invented names
GAP_AN_UNMATCHED_PHONE = -1.5
# It may hardly do so if that is another number, the opposite, or has a word more or less.
MOST_GAP_TO_OTHER_MEANING = 2
LEAST_MISSED_WORD = 15  # the phones' evidence that outvotes a decoder which has ended
# It must lead any sentence that does something else, and by less one that is only worded otherwise.
LEAST_MARGIN, LEAST_MARGIN_IN_WORDING = 1, 0.2
# It must also fit by itself, for each phone, since in noise the free transcript is no rival.
WORST_TEXT_SCORE, WORST_TEXT_SCORE_A_PHONE, WORST_PHONE_SCORE = -10, -0.6, -3
SURE_TEXT_SCORE = -3
# Speech may be the beginning of a sentence if that scores no further below the free transcript.
MOST_GAP_TO_BEGINNING = 10


class Hypothesis(NamedTuple):
    sentence: Sentence | None  # None for the free transcript
    text: str
    text_score: float
    phone_score: float  # against the likeliest phones, so 0 at best
    phones: int
    can_go_on: bool  # whether more words could make it a sentence, or another one
    is_near_beginning: bool = False  # of a sentence, though it may be misheard

    @property
    def wording(self) -> str:
        """The decoder's `text` may break words anywhere, but says how a number was spoken."""
        return self.sentence.text if self.sentence else self.text

    @property
    def score(self) -> float:
        return self._joint_score(PHONE_WEIGHT)

    @property
    def rank_score(self) -> float:
        return self._joint_score(PHONE_WEIGHT_IN_RANKING)

    def _joint_score(self, phone_weight: float) -> float:
        return self.text_score + phone_weight * (self.phone_score + PHONE_BONUS * self.phones)


class Verdict(NamedTuple):
    sentence: Sentence | None
    can_go_on: bool


class _Path(NamedTuple):
    score: float
    tokens: Tokens
    position: Position


def load_networks() -> None:
    shared_recogniser().load()
    shared_verifier().load()


def recognise(grammar: Grammar, samples: NDArray[np.int16], phrase: str, clear: range) -> Verdict:
    """The speech may begin with `phrase`. Outside the frames `clear`, it may be someone else's."""
    free, *sentences = hypotheses(grammar, samples, phrase, clear)
    if sentences:
        best, *others = sorted(sentences, key=lambda each: -each.rank_score)
        if _was_said(best, free, grammar.language) and _leads(best, others, grammar.language):
            return Verdict(best.sentence, best.can_go_on)
    return Verdict(None, free.can_go_on or free.is_near_beginning)


def _was_said(best: Hypothesis, free: Hypothesis, language: str) -> bool:
    changes = differences(best.wording, free.text, language)
    if not changes:  # The spelling is no matter, so the sentence is as likely as the transcript.
        if free.text_score > SURE_TEXT_SCORE:
            return True  # Phones that are left over are someone else's.
        best = best._replace(text_score=max(best.text_score, free.text_score))
    if (
        best.text_score < WORST_TEXT_SCORE + WORST_TEXT_SCORE_A_PHONE * best.phones
        or best.phone_score < WORST_PHONE_SCORE * best.phones
    ):
        return False
    if changes_meaning(changes, language) or (free.can_go_on and _is_cut_short(free, best)):
        # The decoder alone decides: the phones of fifteen and fifty are too alike.
        return max(free.text_score - best.text_score, free.score - best.score) <= (
            MOST_GAP_TO_OTHER_MEANING
        )
    encode = shared_recogniser().vocabulary.encode
    rare = sum(len(encode(word, language)) - 1 for ours, _ in changes for word in ours)
    return free.score - best.score <= (
        MOST_GAP
        + GAP_A_PHONE * best.phones
        + GAP_A_DIFFERENCE * max(len(changes) - 1, 0)
        + GAP_A_RARE_TOKEN * min(rare, MOST_RARE_TOKENS)
        + GAP_AN_UNMATCHED_PHONE * max(free.phones - best.phones, 0)
    )


def _is_cut_short(free: Hypothesis, best: Hypothesis) -> bool:
    is_shorter = free.phones < best.phones
    return is_shorter and best.phone_score - free.phone_score < LEAST_MISSED_WORD


def _leads(best: Hypothesis, others: Sequence[Hypothesis], language: str) -> bool:
    for other in others:
        margin = best.rank_score - other.rank_score
        assert best.sentence and other.sentence
        if margin < LEAST_MARGIN and meaning(best.sentence, language) != meaning(
            other.sentence, language
        ):
            changes = differences(best.wording, other.wording, language)
            if (
                margin < LEAST_MARGIN_IN_WORDING
                or best.sentence.template != other.sentence.template
                or best.sentence.slots != other.sentence.slots
                or changes_meaning(changes, language)
            ):
                return False
    return True


def hypotheses(
    grammar: Grammar, samples: NDArray[np.int16], phrase: str, clear: range
) -> list[Hypothesis]:
    """The free transcript, and then the likeliest sentences."""
    recogniser, language = shared_recogniser(), grammar.language
    start = grammar.start(phrase)
    search = _Search(recogniser, recogniser.encode(samples, language), start, language)
    search.run(min(MOST_TOKENS - len(prompt(language)), len(samples) // FRAME // FRAMES_A_TOKEN))
    spikes = _spikes(samples)
    spikes[: clear.start, BLANK] = spikes[clear.stop :, BLANK] = 0
    transcript = recogniser.vocabulary.decode(search.free)
    reached = start.after(transcript.encode()) if transcript else None
    can_go_on = bool(reached and reached.can_go_on)
    is_near = search.free_score - search.beginning_score < MOST_GAP_TO_BEGINNING
    found = [Hypothesis(None, transcript, search.free_score, 0, 0, can_go_on, is_near)]
    for score, tokens, position in search.best(RESCORED):
        text = recogniser.vocabulary.decode(tokens)
        found.append(Hypothesis(position.sentence, text, score, 0, 0, position.can_go_on))
    said = [_pronunciations(each, language) for each in found]
    if not all(said):  # Kanji, for one. The decoder must then decide alone.
        return found
    scores = iter(_ctc_scores(spikes, [phones for ways in said for phones in ways]))
    return [
        each._replace(phone_score=max(islice(scores, len(ways))), phones=len(ways[0]))
        for each, ways in zip(found, said, strict=True)
    ]


class _Search:
    def __init__(
        self, recogniser: Recogniser, decoding: Decoding, start: Position, language: str
    ) -> None:
        self.free: Tokens = ()
        self.free_score = 0.0
        self.beginning_score = -np.inf  # of the best path that ends within a sentence
        self._free_goes_on = True
        self._decoding, self._pieces = decoding, recogniser.vocabulary.tokens
        self._percent = " ".join(words("%", language)).encode()
        self._beam = [_Path(0, (), start)]
        self._ended: list[_Path] = []

    def run(self, most_tokens: int) -> None:
        for _ in range(most_tokens):
            wanted = [path.tokens for path in self._beam] + [self.free] * self._free_goes_on
            if not (prefixes := list(dict.fromkeys(wanted))):
                break
            rows = self._decoding.next_tokens(prefixes)
            if self._free_goes_on:
                self._extend_free(rows[prefixes.index(self.free)])
            self._extend_beam(rows)

    def best(self, count: int) -> list[_Path]:
        """The best path of each sentence."""
        best: dict[Sentence | None, _Path] = {}
        for path in sorted(self._ended, key=lambda path: -path.score):
            best.setdefault(path.position.sentence, path)
        return list(best.values())[:count]

    def _extend_free(self, row: NDArray[np.float32]) -> None:
        token = int(row.argmax())
        self.free_score += float(row[token])
        self._free_goes_on = token != self._decoding.end
        self.free += (token,) * self._free_goes_on

    def _extend_beam(self, rows: NDArray[np.float32]) -> None:
        longer: list[_Path] = []
        for path, row in zip(self._beam, rows, strict=False):
            ended = path.score + float(row[self._decoding.end])
            if path.position.sentence:
                self._ended.append(path._replace(score=ended))
            elif len(path.tokens) > 1:
                self.beginning_score = max(self.beginning_score, ended)
            longer += islice(self._continuations(path, row), BEAM)
        # Spellings of the same letters reach the same position, and only the best goes on.
        best: dict[Position, _Path] = {}
        for path in sorted(longer, key=lambda path: -path.score):
            best.setdefault(path.position, path)
        floor = max(
            self.free_score - BELOW_FREE,
            max((path.score - BELOW_ENDED for path in self._ended), default=-np.inf),
            max((path.score - BELOW_BEAM for path in longer), default=-np.inf),
        )
        self._beam = [path for path in best.values() if path.score > floor][:BEAM]

    def _continuations(self, path: _Path, row: NDArray[np.float32]) -> Iterator[_Path]:
        tried = np.argpartition(row, -TRIED_TOKENS)[-TRIED_TOKENS:]
        for rank, token in enumerate(tried[np.argsort(-row[tried])].tolist()):
            piece = self._pieces[token]
            # Punctuation is passed over where the decoder wants it, but " -" is a minus sign.
            is_word = any(map(_is_letter, piece)) and not piece.startswith(b"<|")
            if piece.strip() == b"%":
                piece = self._percent
            elif not is_word and (rank > 1 or piece not in b",.?!-'"):
                continue
            if position := path.position.after(piece):
                yield _Path(path.score + float(row[token]), (*path.tokens, token), position)


def _is_letter(byte: int) -> bool:
    return byte > 127 or chr(byte).isalnum()


def _pronunciations(hypothesis: Hypothesis, language: str) -> list[tuple[int, ...]]:
    """As phone classes."""
    if not any(map(str.isalnum, hypothesis.text)):
        return [()]
    found: list[tuple[int, ...]] = []
    for text in dict.fromkeys([hypothesis.wording, hypothesis.text]):
        with suppress(PhraseError):
            ways = pronounce(text, language)[:PRONUNCIATIONS]
            found += (tuple(map(CLASS_OF.__getitem__, spoken(phones))) for phones in ways)
    return list(dict.fromkeys(found))


def _spikes(samples: NDArray[np.int16]) -> NDArray[np.float32]:
    """(frame, class): the verifier's log probability, less that of the frame's likeliest class."""
    pairs = samples[: len(samples) // (2 * FRAME) * 2 * FRAME].reshape(-1, 2 * FRAME)
    windows = np.array_split(pairs, -(-2 * len(pairs) // LONGEST_WINDOW))
    logits = np.concatenate([shared_verifier().logits(window.ravel()) for window in windows])
    spikes = logits[:, SPIKE_HEAD] * np.float32(np.log(2) / ONE)
    return spikes - spikes.max(1, keepdims=True)


def _ctc_scores(spikes: NDArray[np.float32], sequences: list[tuple[int, ...]]) -> list[float]:
    """Viterbi for all at once. Even states are blanks, and odd ones phones."""
    classes = np.zeros((len(sequences), 2 * max(map(len, sequences)) + 1), np.intp)
    for row, phones in zip(classes, sequences, strict=True):
        row[1 : 2 * len(phones) : 2] = phones
    scores = np.full(classes.shape, -1e4, np.float32)
    scores[:, 0] = 0
    for frame in spikes:
        entered = scores.copy()
        np.maximum(entered[:, 1:], scores[:, :-1], out=entered[:, 1:])
        np.maximum(entered[:, 3::2], scores[:, 1:-2:2], out=entered[:, 3::2])
        scores = entered + frame[classes]
    return [float(row[2 * len(phones)]) for row, phones in zip(scores, sequences, strict=True)]
