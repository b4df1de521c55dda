"""The ways in which a transcriber would write a phrase, for the judge of text."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from pww.text.english import best_split
from pww.text.languages import ENGLISH, JAPANESE, load_language
from pww.text.lexicon import commonness
from pww.text.normalise import words
from pww.text.numbers import numbers_by_name
from pww.text.orthography import TO_KATAKANA, phonemes

MOST_TRANSCRIPTS = 4
_LONGEST_NUMBER = 4  # In words, as "quatre vingt dix neuf".
_LONGEST_NAME = 2  # In words.
_COMMON = 3  # See `Entry.commonness`.
# Hyphens, apostrophes and the marks of a number stay inside a word.
_WORD = re.compile(r"[$£€#]?\w+(?:(?:[-'.]|(?<=\d)[,:](?=\d))\w+)*[%°]?|[&+@=%€]")
_ROMAJI = re.compile("[a-zāīūēōâîûêô'-]+", re.IGNORECASE)


def transcripts(text: str, language: str) -> tuple[str, ...]:
    """The likeliest first. Each begins as a sentence does, and has no final punctuation."""
    if language == JAPANESE:
        return tuple(dict.fromkeys(_japanese(text)))[:MOST_TRANSCRIPTS]
    forms = [written_words(text, language)]
    if language == ENGLISH:
        forms = _compounds(forms[0])
    forms += [changed for form in forms for changed in _numbers(form, language)]
    styled = [_styles(form, language) for form in forms]
    ranked = sorted(
        (rank + place, place, line)
        for place, lines in enumerate(styled)
        for rank, line in enumerate(lines)
    )
    return tuple(dict.fromkeys(line for _, _, line in ranked if line))[:MOST_TRANSCRIPTS]


def written_words(text: str, language: str) -> list[str]:
    """The words as typed, less punctuation, and less the capitals that tell nothing."""
    text = "".join(
        " " if unicodedata.category(character) == "So" and character != "°" else character
        for character in text
        if unicodedata.category(character) != "Cf"
    )
    typed = _WORD.findall(
        re.sub("[`\u2018\u2019\u02bc]", "'", unicodedata.normalize("NFKC", text)).replace("_", " ")
    )
    if not any(word[0].islower() for word in typed):
        typed = [word.lower() if word.istitle() or text.isupper() else word for word in typed]
    elif typed[0].istitle():
        typed[0] = typed[0].lower()
    return [_english_case(word) for word in typed] if language == ENGLISH else typed


def numbers_in(typed: list[str], language: str) -> Iterator[tuple[int, int, int]]:
    """The start, end and value of each run of words that is one whole number."""
    start = 0
    while start < len(typed):
        end = start + 1
        if typed[start].isdecimal():
            yield start, end, int(typed[start])
        else:
            for stop in range(min(start + _LONGEST_NUMBER, len(typed)), start, -1):
                name = " ".join(typed[start:stop]).casefold().replace("-", " ")
                if (value := numbers_by_name(language).get(name)) is not None:
                    yield start, (end := stop), value
                    break
        start = end


def sentence(typed: list[str]) -> str:
    return _capital(" ".join(typed))


def _capital(word: str) -> str:
    return word[:1].upper() + word[1:]


def _english_case(word: str) -> str:
    if not word.islower():
        return word
    if word == "ok" or not re.search("[aeiouy]|^(mrs?|dr|st)$", word):
        return word if word[0].isdigit() else word.upper()
    return _capital(word) if word.partition("'")[0] == "i" else word


def _styles(typed: list[str], language: str) -> list[str]:
    """Punctuation and capitals."""
    own = load_language(language)
    if language == "de":
        nouns = (word.lower() in own.articles.split() for word in ["", *typed])
        typed = [_capital(word) if noun else word for word, noun in zip(typed, nouns, strict=False)]
    titled = [word if word in own.articles.split() else _capital(word) for word in typed]
    if len(typed) > 1 and typed[0].lower() in own.greetings.split():
        named = titled if len(typed) <= 1 + _LONGEST_NAME else [*titled[:2], *typed[2:]]
        forms = [named, typed] if len(typed) <= 1 + _LONGEST_NAME else [typed, named]
        return [sentence([form[0] + comma, *form[1:]]) for form in forms for comma in (",", "")]
    is_name = len(typed) <= _LONGEST_NAME
    if language == ENGLISH:
        # A word that the dictionary lacks, or has seldom seen, is most likely a name.
        named = [word if commonness(word) > _COMMON else _capital(word) for word in typed]
        return list(dict.fromkeys(map(sentence, (typed, named, titled if is_name else typed))))
    return [sentence(typed), sentence(titled if is_name else typed)]


def _numbers(typed: list[str], language: str) -> Iterator[list[str]]:
    """Digits as words, or else words as digits."""
    if any(map(str.isdigit, "".join(typed))):
        yield [
            said
            for word in typed
            for said in (words(word, language) if any(map(str.isdigit, word)) else [word])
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
            parts = best_split(word.lower()).parts
            if (
                parts
                and all(commonness(part) > _COMMON for part in parts)
                and len(word) >= 3 * len(parts)
            ):
                forms.append([*typed[:at], *parts, *typed[at + 1 :]])
        if at + 1 < len(typed) and len(word) > 1 and commonness(joined) >= _COMMON:
            forms.append([*typed[:at], joined, *typed[at + 2 :]])
    return forms


def _japanese(text: str) -> Iterator[str]:
    """Names and loanwords are written in katakana, and other words in hiragana."""
    typed = written_words(text, JAPANESE)
    said = ["".join(words(word, JAPANESE)) if _ROMAJI.fullmatch(word) else word for word in typed]
    said = [word.upper() if word == "ok" else word for word in said]
    if said != typed and said[-1].endswith(
        ("ちわ", "んわ")
    ):  # A greeting's last "wa" is the particle.
        yield "".join(said)[:-1] + "は"
    yield "".join(said)
    yield "".join(map(_katakana, said))
    yield "".join(words(text, JAPANESE))
    if all(map(_ROMAJI.fullmatch, typed)):
        yield sentence(typed)


def _katakana(word: str) -> str:
    """With a bar for the second half of a long vowel."""
    letters = list(word.translate(TO_KATAKANA))
    for at in range(1, len(word)):
        if word[at] in "あいうえお" and "ぁ" <= word[at - 1] <= "ゖ":
            before, own = (
                phonemes(word[at - 1], JAPANESE)[-1:].lower(),
                "aiueo"["あいうえお".index(word[at])],
            )
            if before == own or before + own == "ou":
                letters[at] = "ー"
    return "".join(letters)
