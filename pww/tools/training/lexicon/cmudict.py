"""CMUdict and word frequencies, from the copies in the pocketsphinx package."""

import math
import re
from pathlib import Path

import pocketsphinx

from pww.phones import Pronunciation, parse_phones
from pww.text.lexicon import Entry

Dictionary = dict[str, list[Pronunciation]]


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
    """The dictionary under the spellings that `pww.text.words` gives."""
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
