"""Builds the lexicon file, and measures the spelling model on words that it has not seen."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pww.phones import Pronunciation, spoken
from pww.text.english import say_unknown
from pww.text.everyday import EverydayWords
from pww.text.lexicon import write_lexicon
from pww.text.spelling import SpellingModel
from pww.tools.training.lexicon.cmudict import Dictionary, entries, word_shares
from pww.tools.training.lexicon.spelling import train_spelling

_HELD_OUT_ONE_IN = 20
# About 6,000 words. More predict no better, and each phrase would take longer to set up.
_EVERYDAY_SHARE = 7.5e-6


class ErrorRates(NamedTuple):
    name: str
    words: int
    guesses_per_word: float
    word_error: float
    phone_error: float


def build_lexicon(dictionary: Dictionary, path: Path) -> None:
    shares = word_shares(dictionary)
    commonest = {word: share for word, share in shares.items() if share >= _EVERYDAY_SHARE}
    spelling = {f"spelling/{name}": part for name, part in _train(_plain_words(dictionary)).items()}
    everyday = EverydayWords.parts(commonest, dictionary)
    write_lexicon(path, entries(dictionary, shares), spelling | everyday)


def measure(dictionary: Dictionary) -> Iterator[ErrorRates]:
    """Trains a model of its own, without the words that it is tested on."""
    known = _plain_words(dictionary)
    held_out = {
        word: known.pop(word)
        for word in list(known)
        if zlib.crc32(word.encode()) % _HELD_OUT_ONE_IN == 0
    }
    model = SpellingModel(_train(known))
    alone = {word: list(model.guess(word))[:1] or [()] for word in held_out}
    yield error_rates("spelling model, best guess", alone, held_out)
    offered = {word: list(map(spoken, say_unknown(word, model))) for word in held_out}
    yield error_rates("listened for, first", {w: p[:1] for w, p in offered.items()}, held_out)
    yield error_rates("listened for, closest", offered, held_out)


def error_rates(name: str, guesses: Dictionary, truth: Dictionary) -> ErrorRates:
    """Each word is scored by its closest pair of a guess and a true pronunciation."""
    closest = [
        min((_edits(guess, phones), len(phones)) for guess in guesses[word] for phones in variants)
        for word, variants in truth.items()
    ]
    return ErrorRates(
        name,
        words=len(truth),
        guesses_per_word=sum(map(len, guesses.values())) / len(truth),
        word_error=sum(edits > 0 for edits, _ in closest) / len(truth),
        phone_error=sum(edits for edits, _ in closest) / sum(length for _, length in closest),
    )


def _plain_words(dictionary: Dictionary) -> Dictionary:
    return {word: variants for word, variants in dictionary.items() if word.isalpha()}


def _train(dictionary: Dictionary) -> dict[str, bytes]:
    return train_spelling([(word, phones) for word in dictionary for phones in dictionary[word]])


def _edits(first: Pronunciation, second: Pronunciation) -> int:
    row = list(range(len(second) + 1))
    for phone in first:
        above, row = row, [row[0] + 1]
        for index, other in enumerate(second):
            row.append(min(above[index] + (phone != other), above[index + 1] + 1, row[-1] + 1))
    return row[-1]
