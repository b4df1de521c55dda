"""Readings for names made of simple open syllables, as in Japanese, Italian or Swahili."""

import re

from pww.phones import Pronunciation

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


def loanword_readings(word: str) -> list[Pronunciation]:
    """With an English accent, then with the full vowels of a native speaker; or nothing."""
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
