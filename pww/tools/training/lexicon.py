"""Builds the lexicon file, and measures the spelling model on words that it has not seen.

CMUdict and the words' frequencies are the copies in the pocketsphinx package.
"""

import math
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pocketsphinx

from pww.phones import Pronunciation, parse_phones, spoken
from pww.text.english import say_unknown
from pww.text.everyday import EverydayWords
from pww.text.japanese import KANA
from pww.text.lexicon import Entry, write_lexicon
from pww.text.spelling import SpellingModel
from pww.tools.training.spelling import train_spelling

Dictionary = dict[str, list[Pronunciation]]

_HELD_OUT_ONE_IN = 20
# About 6,000 words. More predict no better, and each phrase would take longer to set up.
_EVERYDAY_SHARE = 7.5e-6
_MECAB_HEADER = 72
_MECAB_TOKEN = np.dtype(
    {
        "names": ["left", "cost", "spelling"],
        "formats": ["<u2", "<i2", "<u4"],
        "offsets": [0, 6, 8],
        "itemsize": 16,
    }
)
_PERCENTILE, _MOST_JAPANESE_COST = 20, 7200


class ErrorRates(NamedTuple):
    name: str
    words: int
    guesses_per_word: float
    word_error: float
    phone_error: float


def read_cmudict() -> Dictionary:
    dictionary: Dictionary = {}
    path = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))
    for line in path.read_text(encoding="utf-8").splitlines():
        word, *phones = line.split()
        dictionary.setdefault(word.partition("(")[0], []).append(parse_phones(phones))
    return dictionary


def word_shares(dictionary: Dictionary) -> dict[str, float]:
    """Each word's share of all that is said, the commonest first."""
    log_math = pocketsphinx.LogMath()
    language_model = pocketsphinx.NGramModel(
        pocketsphinx.Config(), log_math, pocketsphinx.get_model_path("en-us/en-us.lm.bin")
    )
    shares = {word: 10 ** log_math.log_to_log10(language_model.prob([word])) for word in dictionary}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def entries(dictionary: Dictionary, shares: dict[str, float]) -> dict[str, Entry]:
    """The dictionary under the spellings that `pww.text.normalise.words` gives."""
    commonness = {word: round(math.log10(max(1e9 * shares[word], 1))) for word in dictionary}
    found = {
        word: Entry(commonness[word], tuple(pronunciations))
        for word, pronunciations in dictionary.items()
        if re.fullmatch(r"[a-z]+(['-][a-z]+)*", word)
    }

    def add(spelling: str, word: str) -> None:
        known = found.get(spelling, Entry(0, ()))
        merged = tuple(dict.fromkeys([*known.pronunciations, *dictionary[word]]))
        found[spelling] = Entry(known.commonness, merged)

    for word in dictionary:
        if re.fullmatch(r"[a-z]{2,}\.", word):
            # "vs." is "vs", but "in." for inch must not change "in".
            if word[:-1] not in dictionary or not re.search("[aeiouy]", word):
                add(word[:-1], word)
        elif "'" in word and re.fullmatch(r"(?![a-z]'s)[a-z']+", word):
            # People leave apostrophes out: "im" is nearly always "i'm", but "well" is no "we'll".
            bare = word.replace("'", "")
            if bare not in dictionary or commonness[word] >= commonness[bare] + 2:
                add(bare, word)
            if word != word.strip("'") and len(bare) > 1:
                add(word.strip("'"), word)
    return found


def japanese_words(folder: Path) -> bytes:
    """The commonest words of Mozc's dictionary, from a folder that has it in MeCab's format.

    Each line is a reading, and then its likeliest two spellings, each with its cost.
    """
    data = (folder / "sys.dic").read_bytes()
    trie_size, tokens_size = struct.unpack_from("<2I", data, 24)
    base, check = np.frombuffer(data, "<i4", trie_size // 4, _MECAB_HEADER).reshape(-1, 2).T
    tokens = np.frombuffer(data, _MECAB_TOKEN, tokens_size // 16, _MECAB_HEADER + trie_size)
    spellings = _MECAB_HEADER + trie_size + tokens_size
    # A word's own cost is within its part of speech, so add what that usually costs to enter.
    matrix = np.fromfile(folder / "matrix.bin", "<i2")
    joins = matrix[2:].reshape(-1, matrix[0])
    costs = tokens["cost"] + np.percentile(joins, _PERCENTILE, axis=1).astype(int)[tokens["left"]]

    # The readings are the keys of a double-array trie, whose leaves say where their tokens are.
    parent_of = np.zeros(len(base), np.intp)
    parent_of[base[base > 0]] = np.flatnonzero(base > 0)
    leaves = np.flatnonzero(base < 0)
    leaves = leaves[np.argsort(~base[leaves])]
    common = np.flatnonzero(costs < _MOST_JAPANESE_COST)
    common = common[np.argsort(costs[common], kind="stable")]
    ends = parent_of[leaves[np.searchsorted(~base[leaves] >> 8, common, "right") - 1]]
    found: dict[str, dict[str, int]] = {}
    for token, node in zip(common.tolist(), ends.tolist(), strict=True):
        key = bytearray()
        while node:
            key.insert(0, node - check[node] - 1)
            node = parent_of[check[node]]
        start = spellings + tokens["spelling"][token]
        spelling = data[start : data.index(0, start)].decode()
        # Only a particle has "wo", so a longer entry with it is an idiom, and far too cheap.
        if re.fullmatch(f"を|(?!.*を)[{KANA}]+", key.decode()) and spelling.isalpha():
            found.setdefault(key.decode(), {}).setdefault(spelling, costs[token])
    lines = (
        " ".join([reading, *(f"{word} {cost}" for word, cost in list(found[reading].items())[:2])])
        for reading in sorted(found)
    )
    return "\n".join(["", *lines, ""]).encode()


def build_lexicon(dictionary: Dictionary, japanese: bytes, path: Path) -> None:
    shares = word_shares(dictionary)
    commonest = {word: share for word, share in shares.items() if share >= _EVERYDAY_SHARE}
    spelling = {f"spelling/{name}": part for name, part in _train(_plain_words(dictionary)).items()}
    everyday = EverydayWords.parts(commonest, dictionary)
    write_lexicon(
        path, entries(dictionary, shares), spelling | everyday | {"japanese/words": japanese}
    )


def measure(dictionary: Dictionary) -> Iterator[ErrorRates]:
    """Trains a model of its own, without the words that it is tested on.

    Other forms of those words stay in, and the pruning level was chosen on a quarter of them, so
    invented names fare worse. The shipped model is trained on all.
    """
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
