"""The likeliest pronunciations of a phrase, from those of its words."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from pww.errors import PhraseError
from pww.phones import Pronunciation, spoken
from pww.text.join import join
from pww.text.lexicon import look_up
from pww.text.normalise import readings
from pww.text.word import distinct, say_word

LONGEST_WORD = 64
_MOST_LETTERS_NAMED = 12
_MOST_HYPHENATED_WORDS = 3


def pronounce(text: str) -> list[Pronunciation]:
    """The likeliest first, with WORD_BREAK between words."""
    pieces = list(readings(text))
    said = " ".join(piece[0] for piece in pieces)
    if not said:
        raise PhraseError(f"{text!r} has nothing to pronounce: use letters, or give --phones")
    if foreign := list(dict.fromkeys(letter for letter in said if not letter.isascii())):
        raise PhraseError(
            f"cannot pronounce the letters {' '.join(foreign[:_MOST_LETTERS_NAMED])} in {text!r}: "
            "write it in Latin letters, or give its sounds with --phones"
        )
    if max(map(len, said.split())) > LONGEST_WORD:
        raise PhraseError(f"a word may have {LONGEST_WORD} letters at most: shorten it")
    return distinct(join(_choices(pieces)))


def pronounce_word(word: str) -> list[Pronunciation]:
    """Phones alone, even if the word is read as several."""
    return [spoken(phones) for phones in pronounce(word)]


def _choices(pieces: list[list[str]]) -> Iterator[list[Pronunciation]]:
    """The pronunciations of each piece, or of a run that the dictionary hyphenates ("wi fi")."""
    start = 0
    while start < len(pieces):
        for size in range(_MOST_HYPHENATED_WORDS, 1, -1):
            run = pieces[start : start + size]
            if len(run) > 1 and (compound := look_up("-".join(piece[0] for piece in run))):
                yield distinct([*compound.pronunciations, *join(map(_say, run))])
                start += len(run)
                break
        else:
            yield _say(pieces[start])
            start += 1


def _say(piece: list[str]) -> list[Pronunciation]:
    """Every reading gets its best pronunciation in before any gets its second."""
    each = [join(map(say_word, reading.split())) for reading in piece]
    return [phones for phones in chain.from_iterable(zip_longest(*each)) if phones]
