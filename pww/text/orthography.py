"""Reads the languages other than English, whose spelling is regular enough for rules.

Two tables in a language's file are applied in turn: `spelling` gives its own phonemes, and `sounds`
gives the English phones that the networks hear in their place. A rule is `pattern>result`. At each
place in the text the first pattern that matches is used, and a letter with no rule stands for
itself. Each word is a line, so ^ and $ are its ends, and in `spelling` a capital that is a key of
`classes` stands for its value. Results divided by "|" belong to different pronunciations: the
first to the first, and so on round.
"""

import re
import unicodedata
from functools import cache

from pww.phones import WORD_BREAK, Pronunciation
from pww.text.languages import JAPANESE, load_language

READINGS = 4
_SHARED_SOUNDS = """
b>B d>D f>F g>G h>HH j>Y k>K l>L m>M n>N p>P s>S t>T v>V w>W z>Z ə>AH
ʃ>SH ʒ>ZH ʧ>CH ʤ>JH ʦ>T-S ʣ>D-Z θ>TH ŋ>NG ɲ>N-Y \\n>.
"""

KANA = "ぁ-ゖー"
_HIRAGANA = "".join(map(chr, range(ord("ぁ"), ord("ゖ") + 1)))
_KATAKANA = "".join(map(chr, range(ord("ァ"), ord("ヶ") + 1)))
TO_HIRAGANA, TO_KATAKANA = str.maketrans(_KATAKANA, _HIRAGANA), str.maketrans(_HIRAGANA, _KATAKANA)
# Unicode names each kana by its Nihon-shiki spelling.
_NIHON_SHIKI = {
    kana: unicodedata.name(kana).removeprefix("HIRAGANA LETTER ").lower().replace("small ", "x")
    for kana in _HIRAGANA
} | {"ん": "N", "っ": "Q", "ー": ":"}
# The onsets that are written with a small kana, as the large one before it.
_PALATAL = {"sh": "し", "ch": "ち", "j": "じ"}
_BORROWED = {"f": "ふ", "ts": "つ", "v": "ゔ"}
_ROMAJI = re.compile(
    r"(?P<double>([kstpgdbfzjh])(?=\2)|[tc](?=ch))|(?P<nasal>n(?![aiueoy])'?|m(?=[bpm]))"
    r"|(?P<onset>sh|ch|ts|[kgsztdnhbpmr]y|[kgsztdnhbpmryfjvw]|)(?P<vowel>[aiueo])"
)
_PARTICLES = {"wa": "は", "o": "を", "e": "へ"}


class Rules:
    def __init__(self, table: str, classes: dict[str, str]) -> None:
        rules = [rule.rpartition(">") for rule in table.split()]
        expand = str.maketrans(classes)
        patterns = (f"({pattern.translate(expand)})" for pattern, _, _ in rules)
        self._pattern = re.compile("|".join(patterns), re.MULTILINE)
        self._results = [result.split("|") for _, _, result in rules]

    def apply(self, text: str, reading: int, separator: str = "") -> str:
        def result(match: re.Match[str]) -> str:
            results = self._results[(match.lastindex or 0) - 1]
            return results[reading % len(results)] + separator

        return self._pattern.sub(result, text)


@cache
def _rules(code: str) -> tuple[Rules, Rules]:
    language = load_language(code)
    return Rules(language.spelling, language.classes), Rules(language.sounds + _SHARED_SOUNDS, {})


def is_readable(word: str, language: str) -> bool:
    """Whether the language's rules can read a word as `pww.text.normalise` gives it."""
    letters = KANA if language == JAPANESE else f"a-z'{load_language(language).letters}"
    return bool(re.fullmatch(f"[{letters}]+", word))


def phonemes(text: str, language: str, reading: int = 0) -> str:
    """The language's own sounds, a line to a word, for words as `pww.text.normalise` gives them."""
    names = load_language(language).letter_names.split()
    if language == JAPANESE:
        words = ["".join(_NIHON_SHIKI[kana] for kana in word) for word in text.split()]
    else:
        words = [
            "\n".join(names[ord(letter) - ord("a")] for letter in word)
            if re.fullmatch("[b-df-hj-np-tv-xz]+", word)
            else word
            for word in text.split()
        ]
    sounds = _rules(language)[0].apply("\n".join(words), reading).replace("'", "")
    return sounds if language == JAPANESE else re.sub(r"([^aeiou])\1", r"\1", sounds)


def say_words(text: str, language: str) -> list[Pronunciation]:
    """Up to READINGS pronunciations, in English phones."""
    found = []
    for reading in range(READINGS):
        heard = _rules(language)[1].apply(phonemes(text, language, reading), reading, "-")
        # The search cannot tell one phone from the same one twice.
        words = (re.sub(r"\b(\w+)(-+\1\b)+", r"\1", word) for word in heard.split(WORD_BREAK))
        phones = f" {WORD_BREAK} ".join(word for word in words if word.strip("-"))
        found.append(tuple(phones.replace("-", " ").split()))
    return [phones for phones in dict.fromkeys(found) if phones]


def kana_of(romaji: str) -> str | None:
    """A word in Hepburn or Nihon-shiki as hiragana, or None if it is in neither."""
    if romaji in _PARTICLES:
        return _PARTICLES[romaji]
    syllables = list(_ROMAJI.finditer(romaji))
    if "".join(syllable[0] for syllable in syllables) != romaji:
        return None
    kana = [_kana_of_syllable(syllable) for syllable in syllables]
    return "".join(kana) if all(kana) else None


def _kana_of_syllable(syllable: re.Match[str]) -> str:
    if not syllable["vowel"]:
        return "っ" if syllable["double"] else "ん"
    kana = {sound: kana for kana, sound in _NIHON_SHIKI.items()}
    onset, vowel = syllable["onset"], syllable["vowel"]
    if onset in _BORROWED:
        return _BORROWED[onset] + ("" if vowel == "u" else kana[f"x{vowel}"])
    if onset in _PALATAL or (len(onset) == 2):
        small = {"i": "", "e": "ぇ"}.get(vowel, kana.get(f"xy{vowel}", ""))
        return (_PALATAL.get(onset) or kana[f"{onset[0]}i"]) + small
    return kana.get(onset + vowel, "")
