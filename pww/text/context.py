"""The words around a phrase that make it another command: "don't", or more of its number."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from pww.text.languages import ENGLISH, load_language
from pww.text.normalise import words
from pww.text.numbers import number_name, numbers_by_name
from pww.text.phrase import Phrase
from pww.text.rivals import opposite_phrases

if TYPE_CHECKING:
    from pww.text.grammar import Grammar

_LARGEST_NUMBER, _MOST_NUMBER_WORDS = 9999, 7


@lru_cache(1024)
def ends_in_number(phrase: Phrase) -> bool:
    last = words(phrase.text, phrase.language)[-1:]
    return not _number_words(phrase.language).isdisjoint(last) and bool(phrase.spellings)


def is_command(phrase: Phrase) -> bool:
    """As far as that can be told from a name, which no word before it changes."""
    if not phrase.spellings:
        return False
    first, *rest = words(phrase.text, phrase.language) or [""]
    is_name = not rest or first in load_language(phrase.language).greetings.split()
    return not is_name or bool(opposite_phrases(phrase))


def prepare(phrase: Phrase) -> None:
    """Spells the numbers out now, if it has one, so that its first candidate need not wait."""
    _numbers(phrase.text, phrase.language)


def has_other_number(phrase: Phrase, transcript: str) -> bool:
    return bool(_changed_numbers(phrase, transcript))


def is_overruled(phrase: Phrase, transcript: str) -> bool:
    """`transcript` is of the phrase, with a word or two on either side."""
    if any(own in heard for own, heard in _changed_numbers(phrase, transcript)):
        return True

    def spaced(text: str) -> str:
        return f" {' '.join(words(text, phrase.language))} "

    signs = (*load_language(phrase.language).negations, *(o.text for o in opposite_phrases(phrase)))
    said, typed = spaced(transcript), spaced(phrase.text)
    return any(sign in said and sign not in typed for sign in map(spaced, signs))


def _changed_numbers(phrase: Phrase, transcript: str) -> list[tuple[str, str]]:
    """Each of the phrase's that the transcript lacks, with each that it has instead."""
    own = _numbers(phrase.text, phrase.language)
    heard = _numbers(transcript, phrase.language) if own else own
    return [(ours, theirs) for ours in own - heard for theirs in heard - own]


def _numbers(text: str, language: str) -> set[str]:
    """By their usual names, however they were said."""
    said = words(text, language)
    return set() if _number_words(language).isdisjoint(said) else set(_names(said, language))


def _names(said: list[str], language: str) -> Iterator[str]:
    point = "point" if language == ENGLISH else load_language(language).signs[","]
    while said:
        length = 1
        for count in range(min(len(said), _MOST_NUMBER_WORDS), 0, -1):
            if number := _grammar(language).parse(" ".join(said[:count])):
                length, value, rest = count, int(number.slots["n"]), said[count:]
                # The audio may end before the number does.
                goes_on = rest[:1] == [point] or (rest == ["and"] and not value % 100)
                yield number_name(value, language) + "..." * goes_on
                break
        said = said[length:]


@cache
def _number_words(language: str) -> frozenset[str]:
    return frozenset(name.split()[-1] for name in numbers_by_name(language))


@cache
def _grammar(language: str) -> Grammar:
    from pww.text.grammar import Grammar  # Here, since most phrases have no number.

    return Grammar(["{n}"], {"n": range(-_LARGEST_NUMBER, _LARGEST_NUMBER + 1)}, language)
