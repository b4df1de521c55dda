"""The ways in which a transcriber would write a phrase, for the judge of text."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from pww.text.english import best_split
from pww.text.japanese import in_kanji, katakana_of
from pww.text.languages import ENGLISH, JAPANESE
from pww.text.lexicon import COMMON, commonness
from pww.text.normalise import tidy_numbers, words
from pww.text.numbers import LONGEST_AMOUNT, numbers_by_name

MOST_TRANSCRIPTS = 4
_LONGEST_NUMBER = 4  # In words, as "quatre vingt dix neuf".
# Hyphens, apostrophes and the marks of a number stay inside a word.
_WORD = re.compile(r"[$£€#]?\w+(?:(?:[-'.]|(?<=\d)[,:](?=\d))\w+)*[%°]?|[&+@=%€°]")
_ROMAJI = re.compile("[a-zāīūēōâîûêô'-]+")
_NOT_A_WORD = re.compile(r"[^\w'.-]|\d")


def transcripts(text: str, language: str) -> tuple[str, ...]:
    """The likeliest first, in lower case, with no punctuation but what is inside a word."""
    typed = written_words(tidy_numbers(text, language)) or words(text, language)
    if language == JAPANESE:
        lines = _japanese(typed)
    else:
        forms = _compounds(typed) if language == ENGLISH else [typed]
        forms += [changed for form in forms for changed in _numbers(form, language)]
        lines = list(map(" ".join, forms))
    return tuple(dict.fromkeys(filter(None, lines)))[:MOST_TRANSCRIPTS]


def written_words(text: str) -> list[str]:
    """The words, numbers and signs as typed, in lower case."""
    text = "".join(
        " " if unicodedata.category(character) == "So" and character != "°" else character
        for character in text
        if unicodedata.category(character) != "Cf"
    )
    text = unicodedata.normalize("NFKC", text).lower().replace("_", " ")
    return _WORD.findall(re.sub("[`\u2018\u2019\u02bc]", "'", text))


def numbers_in(typed: list[str], language: str) -> Iterator[tuple[int, int, int]]:
    """The start, end and value of each run of words that is one whole number."""
    start = 0
    while start < len(typed):
        end = start + 1
        if typed[start].isdecimal() and len(typed[start]) <= LONGEST_AMOUNT:
            yield start, end, int(typed[start])
        else:
            for stop in range(min(start + _LONGEST_NUMBER, len(typed)), start, -1):
                name = " ".join(typed[start:stop]).casefold().replace("-", " ")
                if (value := numbers_by_name(language).get(name)) is not None:
                    yield start, (end := stop), value
                    break
        start = end


def _numbers(typed: list[str], language: str) -> Iterator[list[str]]:
    """Digits and signs as words, or else words as digits."""
    if any(map(_NOT_A_WORD.search, typed)):
        yield [
            said
            for word in typed
            for said in (words(word, language) if _NOT_A_WORD.search(word) else [word])
        ]
        return
    found = list(numbers_in(typed, language))
    # Neighbours may be parts of one larger number, and "one" is as often an article.
    apart = all(end < start for (_, end, _), (start, _, _) in pairwise(found))
    if apart and any(value != 1 for _, _, value in found):
        typed = typed.copy()
        for start, end, value in reversed(found):
            typed[start:end] = [str(value)]
        yield typed


def _compounds(typed: list[str]) -> list[list[str]]:
    """As typed, and with a compound split or joined."""
    forms = [typed]
    for at, word in enumerate(typed):
        joined = "".join(typed[at : at + 2]).replace("-", "")
        if "-" in word:
            forms.append([*typed[:at], *word.split("-"), *typed[at + 1 :]])
        elif word.isalpha() and not commonness(word):
            parts = best_split(word).parts
            if (
                parts
                and all(commonness(part) > COMMON for part in parts)
                and len(word) >= 3 * len(parts)
            ):
                forms.append([*typed[:at], *parts, *typed[at + 1 :]])
        if at + 1 < len(typed) and len(word) > 1 and commonness(joined) >= COMMON:
            forms.append([*typed[:at], joined, *typed[at + 2 :]])
    return forms


def _japanese(typed: list[str]) -> list[str]:
    """Most words are written in kanji, and names and loanwords in katakana."""
    said = ["".join(words(word, JAPANESE)) if _ROMAJI.fullmatch(word) else word for word in typed]
    line = "".join(said)
    if said != typed:  # The last "wa" of a greeting is the particle.
        line = re.sub("(?<=[ちん])わ$", "は", line)
    first, *others = in_kanji(line)
    hiragana = "".join(words(" ".join(typed), JAPANESE))
    return [first, line, "".join(map(katakana_of, said)), *others, hiragana]
