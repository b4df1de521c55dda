"""The pronunciations of an English word: from the dictionary, or else from its spelling.

A word that the dictionary lacks is tried in turn as a possessive ("zorb's"), a word without its
apostrophe or stretched ("dont", "heyyy"), letters' names ("hdmi"), several words ("heyorbit"), and
the spelling model's guesses that are at least a seventh as likely as its best. An unknown or rare
word of open syllables ("hikari") is also read as a loanword.
"""

import math
import re
from typing import NamedTuple

from pww.phones import VOWELS, WORD_BREAK, Pronunciation, distinct, join
from pww.text.lexicon import Entry, look_up
from pww.text.spelling import SpellingModel, shipped_model

_MOST_GUESSES = 4
_GUESS_MARGIN = 2.0  # Nats behind the best.
# Up to about three uses in a million words. The dictionary has one person's reading of such a name.
_RARE = 3
_SHORT_INITIALISM, _LONGEST_INITIALISM = 3, 5
# Nats a letter, with the word's end as one. Ordinary words cost 2 to 3.
_UNLIKE_A_WORD = 3.85
_LONGEST_PART = 16
# Nearly every pair of letters is in the dictionary, so short parts must be everyday words.
_LEAST_COMMONNESS = {1: 7, 2: 5}
_COST_OF_A_PART = 1.0
_VOWEL = r"\b[AEIOU]\w"
_SIBILANTS = frozenset(("S", "Z", "SH", "ZH", "CH", "JH"))
_VOICELESS = frozenset(("P", "T", "K", "F", "TH"))

# For loanwords.
_CONSONANTS = {
    "b": "B", "c": "K", "ch": "CH", "d": "D", "f": "F", "g": "G", "h": "HH", "j": "JH", "k": "K",
    "l": "L", "m": "M", "n": "N", "p": "P", "r": "R", "s": "S", "sh": "SH", "t": "T", "ts": "T S",
    "v": "V", "w": "W", "y": "Y", "z": "Z",
}  # fmt: skip
_VOWELS = {
    "a": "AA", "e": "EH", "i": "IY", "o": "OW", "u": "UW",
    "ai": "AY", "ao": "AW", "au": "AW", "ei": "EY", "oi": "OY", "ou": "OW", "uu": "UW",
}  # fmt: skip
# English has no tense vowels before an R.
_BEFORE_R = {"IY": "IH", "OW": "AO", "UW": "UH"}
# After these, English often reads a stressed U as "you", as in "Cuba" and "puma".
_BEFORE_YOU = ("b", "c", "f", "g", "h", "k", "m", "p")
# The Japanese R is a tap, the sound in the middle of an American "ladder". Its A is short, as in
# "cup", and its U is said without rounding the lips, much like the second vowel of "roses".
# This was chosen with one Japanese speaker's recording at hand, which the tests also use.
_AS_HEARD = {"R": "D", "AA": "AH", "UW": "IH"}

_SYLLABLE = re.compile(
    r"""
    (?: ([bdfgklmnprstz]) (?=\1) )?  # A doubled consonant is one phone.
    (?P<onset> ch | sh | ts | c(?=[aou]) | [bdfghjklmnprstvwyz] )?
    (?P<glide> y )?
    (?! ee | oo | ea )  # These spell English vowels.
    (?P<vowel> a[iou] | ei | o[iu] | uu | [aeiou] )
    (?P<nasal> n(?![aeiouyn]) | m(?=[bp]) )?
    """,
    re.VERBOSE,
)


def say_word(word: str) -> list[Pronunciation]:
    """`word` is as `words` gives it: a to z, with apostrophes inside."""
    letters = word.replace("'", "")
    if entry := look_up(word):
        return _from_dictionary(word, entry)
    if word.endswith("'s"):
        return [phones + _possessive_ending(phones[-1]) for phones in say_word(word[:-2])]
    if entry := look_up(letters) or _unstretched(letters):
        return _from_dictionary(letters, entry)
    return say_unknown(letters, shipped_model())


def say_unknown(letters: str, model: SpellingModel) -> list[Pronunciation]:
    guesses = model.guess(letters) if re.search("[aeiouy]", letters) else {}
    if not guesses:
        return [spell_out(letters)]
    best, cost = next(iter(guesses.items()))
    split = best_split(letters)
    limit = min(cost, split.cost) + _GUESS_MARGIN
    close = [phones for phones in guesses if guesses[phones] <= limit][:_MOST_GUESSES]
    as_words = join(map(say_word, split.parts)) if split.cost <= limit else []

    if split.cost < cost:
        found = [*as_words, best, *close]
    elif len(letters) <= _LONGEST_INITIALISM and cost > _UNLIKE_A_WORD * (len(letters) + 1):
        found = [spell_out(letters), best]
    else:
        found = [*close, *as_words[:1]]
    found += _loanword_readings(letters)
    if len(letters) <= _SHORT_INITIALISM:
        found.append(spell_out(letters))
    return distinct(found)


def without_r(phones: Pronunciation) -> Pronunciation:
    """As in England, Australia and much else of the world, which sound an r only before a vowel."""
    words = []
    for word in " ".join(phones).split(f" {WORD_BREAK} "):
        # The vowel of "bird" is much the same with no r, unlike the weak one of "butter".
        if len(re.findall(_VOWEL, word)) > 1:
            word = re.sub(rf"ER(?! {_VOWEL})", "AH", word)
        word = re.sub(rf"(IH|IY|UH|AY|AW) R(?! {_VOWEL})", r"\1 AH", word)
        words.append(re.sub(rf"({_VOWEL}) R(?! {_VOWEL})", r"\1", word))
    return tuple(f" {WORD_BREAK} ".join(words).split())


def spell_out(letters: str) -> Pronunciation:
    """The names of the letters. The dictionary's first "a" is the article."""
    names = (("EY",) if letter == "a" else say_word(letter)[0] for letter in letters)
    return tuple(phone for name in names for phone in name)


class Split(NamedTuple):
    cost: float  # In nats, like the spelling model's.
    parts: tuple[str, ...]


def best_split(letters: str) -> Split:
    """The likeliest run of two or more dictionary words; its cost is infinite if there is none."""
    best = [Split(0, ())] + [Split(math.inf, ())] * len(letters)
    for start in range(len(letters)):
        if best[start].cost == math.inf:
            continue
        for end in range(start + 1, min(start + _LONGEST_PART, len(letters)) + 1):
            part = letters[start:end]
            entry = look_up(part) if part != letters else None
            if entry and entry.commonness >= _LEAST_COMMONNESS.get(len(part), 0):
                cost = best[start].cost + (9 - entry.commonness) * math.log(10) + _COST_OF_A_PART
                best[end] = min(best[end], Split(cost, (*best[start].parts, part)))
    return best[-1]


def _from_dictionary(word: str, entry: Entry) -> list[Pronunciation]:
    found = list(entry.pronunciations)
    if entry.commonness <= _RARE and word[-1] in "aeiou":
        # Counting syllables keeps out English words with a silent e.
        syllables = _syllables(found[0])
        found += [phones for phones in _loanword_readings(word) if _syllables(phones) == syllables]
    if entry.commonness <= _RARE and len(word) == 2:
        found.append(spell_out(word))
    return distinct(found)


def _syllables(phones: Pronunciation) -> int:
    return sum(phone in VOWELS for phone in phones)


def _unstretched(letters: str) -> Entry | None:
    """The word behind "heyyy" or "goood". "www" is not a long "w"."""
    if len(set(letters)) == 1:
        return None
    entries = (look_up(re.sub(r"(.)\1\1+", kept, letters)) for kept in (r"\1\1", r"\1"))
    return max(filter(None, entries), default=None)


def _possessive_ending(last: str) -> Pronunciation:
    if last in _SIBILANTS:
        return ("IH", "Z")
    return ("S",) if last in _VOICELESS else ("Z",)


def _loanword_readings(word: str) -> list[Pronunciation]:
    """For a name of open syllables, as in Japanese, Italian or Swahili: with an English accent at
    each likely stress, and then with a native speaker's full vowels."""
    syllables = list(_SYLLABLE.finditer(word))
    if len(syllables) < 2 or "".join(syllable[0] for syllable in syllables) != word:
        return []
    # English speakers stress the last syllable but one, or else the first.
    stresses = (len(syllables) - 2, 0, None)
    readings = [_read(syllables, stress) for stress in stresses]
    if syllables[-2]["vowel"] == "u" and syllables[-2]["onset"] in _BEFORE_YOU:
        readings.append(_read(syllables, stresses[0], glide=True))
    if any(syllable["onset"] == "r" for syllable in syllables[1:]):
        readings.append(_tapped(_read(syllables, None)))
    return list(dict.fromkeys(readings))


def _tapped(native: Pronunciation) -> Pronunciation:
    return (native[0], *(_AS_HEARD.get(phone, phone) for phone in native[1:]))


def _read(syllables: list[re.Match[str]], stress: int | None, glide: bool = False) -> Pronunciation:
    phones: list[str] = []
    for index, syllable in enumerate(syllables):
        rest = syllable.string[syllable.end("vowel") :]
        vowel = _VOWELS[syllable["vowel"]]
        if vowel == "EH" and not rest:
            vowel = "EY"
        elif stress is not None and vowel == "AA" and index != stress:
            vowel = "AH"
        elif stress is not None and rest.startswith("r"):
            vowel = _BEFORE_R.get(vowel, vowel)
        onset = _consonants(syllable, "onset", "glide")
        if glide and index == stress and not syllable["glide"]:
            onset.append("Y")
        phones += [*onset, vowel, *_consonants(syllable, "nasal")]
    return tuple(phones)


def _consonants(syllable: re.Match[str], *groups: str) -> list[str]:
    return " ".join(_CONSONANTS[syllable[group]] for group in groups if syllable[group]).split()
