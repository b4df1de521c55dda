"""The likeliest pronunciations of a phrase, from those of its words."""

from collections.abc import Iterator
from itertools import chain, groupby, zip_longest

from pww.errors import PhraseError
from pww.phones import MOST_PRONUNCIATIONS, Pronunciation, distinct, join, parse_phones, spoken
from pww.text.english import say_word, without_r
from pww.text.languages import ENGLISH, JAPANESE, LANGUAGES
from pww.text.lexicon import look_up
from pww.text.normalise import foreign_letters, readings, words
from pww.text.orthography import is_readable, say_words

LONGEST_WORD = 64
_MOST_LETTERS_NAMED = 12
_MOST_HYPHENATED_WORDS = 3


def pronounce(text: str, language: str = ENGLISH) -> list[Pronunciation]:
    """The likeliest first, with WORD_BREAK between words. `language` is a key of LANGUAGES."""
    found = _standard(text, language)
    if language != ENGLISH:
        return found
    # A speaker keeps one accent throughout, so it takes one place and does not multiply the rest.
    kept = [*found[: MOST_PRONUNCIATIONS - 1], without_r(found[0]), *found]
    return distinct(kept)[:MOST_PRONUNCIATIONS]


def pronounce_word(word: str) -> list[Pronunciation]:
    """An English word's phones alone, as labels for training, even if it is read as several.

    They leave out `without_r`, so that the networks learn to hear an r that is only meant.
    """
    return [spoken(phones) for phones in _standard(word, ENGLISH)]


def _standard(text: str, language: str) -> list[Pronunciation]:
    pieces = list(readings(text, language))
    said = " ".join(piece[0] for piece in pieces).split()
    if not all(word.isascii() or is_readable(word, language) for word in said):
        raise PhraseError(_unreadable(text, language))
    if max(map(len, said), default=0) > LONGEST_WORD:
        raise PhraseError(f"a word may have {LONGEST_WORD} letters at most: shorten it")
    found = distinct(join(_english(pieces))) if language == ENGLISH else _other(pieces, language)
    if not any(found):
        raise PhraseError(f"{text!r} has nothing to pronounce: use letters, or give --phones")
    return found


def misreading(text: str, language: str) -> str | None:
    """A warning for text that `pronounce` reads, though it seems to be in another language."""
    if letters := foreign_letters(text, language):
        return (
            f"{LANGUAGES[language]} has no {_listed(letters)}, so {text!r} is read as "
            f"{' '.join(words(text, language))!r}: if that is wrong, "
            f"{_other_languages(text) or 'choose its --language'}"
        )
    if language == JAPANESE and (latin := list(filter(str.isascii, words(text, language)))):
        return (
            f"{' '.join(latin)!r} in {text!r} is not romaji, so it is read as English: "
            "write it in kana, or choose another --language"
        )
    return None


def _unreadable(text: str, language: str) -> str:
    if language == JAPANESE:
        cure = "write it in kana or romaji, since a kanji has many readings"
    else:
        cure = _other_languages(text) or "write it in the letters of a known --language"
    return (
        f"cannot pronounce the letters {_listed(foreign_letters(text, language))} in {text!r} as "
        f"{LANGUAGES[language]}: {cure}, or give its sounds with --phones"
    )


def _other_languages(text: str) -> str:
    fitting = [code for code in LANGUAGES if code != JAPANESE and not foreign_letters(text, code)]
    if not fitting and foreign_letters(text, JAPANESE) != foreign_letters(text, ENGLISH):
        fitting = [JAPANESE]
    return f"use --language {' or '.join(fitting)}" if fitting else ""


def _listed(letters: list[str]) -> str:
    return " ".join(letters[:_MOST_LETTERS_NAMED])


def _other(pieces: list[list[str]], language: str) -> list[Pronunciation]:
    """The rules read a run of words together, since a word's end may depend on the next."""
    texts = ["".join(mixture) for mixture in join([(each,) for each in piece] for piece in pieces)]
    each = []
    for text in texts:
        runs = groupby(text.replace(".", " ").split(), lambda word: is_readable(word, language))
        each.append(
            join(
                say_words(" ".join(run), language) or [()] if own else join(map(say_word, run))
                for own, run in runs
            )
        )
    return distinct([parse_phones(phones) for phones in _in_turn(each)])[:MOST_PRONUNCIATIONS]


def _in_turn(each: list[list[Pronunciation]]) -> list[Pronunciation]:
    """Every reading gets its best pronunciation in before any gets its second."""
    return [phones for phones in chain.from_iterable(zip_longest(*each)) if phones]


def _english(pieces: list[list[str]]) -> Iterator[list[Pronunciation]]:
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
    return _in_turn([join(map(say_word, reading.split())) for reading in piece])
