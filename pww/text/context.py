"""The words around a phrase that make it another command: "don't", or more of its number."""

from functools import lru_cache

from pww.text.languages import load_language
from pww.text.normalise import words
from pww.text.phrase import Phrase
from pww.text.transcripts import numbers_in


@lru_cache(1024)
def ends_in_number(phrase: Phrase) -> bool:
    said = words(phrase.text, phrase.language) if phrase.spellings else []
    return any(end == len(said) for _, end, _ in numbers_in(said, phrase.language))


def has_other_number(phrase: Phrase, transcript: str) -> bool:
    own, heard = (set(_numbers(text, phrase.language)) for text in (phrase.text, transcript))
    return bool(own - heard and heard - own)


def is_overruled(phrase: Phrase, transcript: str) -> bool:
    """`transcript` is of the phrase, with a word or two on either side."""
    own, heard = (set(_numbers(text, phrase.language)) for text in (phrase.text, transcript))
    if any(number in longer for number in own - heard for longer in heard - own):
        return True
    first, said = words(phrase.text, phrase.language)[0], words(transcript, phrase.language)
    negations = load_language(phrase.language).negations.split()
    return first in said[1:] and said[said.index(first, 1) - 1] in negations


def _numbers(text: str, language: str) -> list[str]:
    """As they are said. Those that touch are one, as a time is."""
    said, found, last_end = words(text, language), list[str](), None
    for start, end, _ in numbers_in(said, language):
        found.append((found.pop() if start == last_end else "") + "".join(said[start:end]))
        last_end = end
    return found
