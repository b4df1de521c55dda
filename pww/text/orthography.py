"""Reads the languages other than English, whose spelling is regular enough for rules.

Two tables in a language's file are applied in turn: `spelling` gives its own phonemes, and `sounds`
gives the English phones that the networks hear in their place. A rule is `pattern>result`. At each
place in the text the first pattern that matches is used, and a letter with no rule stands for
itself. Each word is a line, so ^ and $ are its ends, and in `spelling` a capital that is a key of
`classes` stands for its value. Results divided by "|" belong to different pronunciations: the
first to the first, and so on round.

The first of each `sounds` result is the textbook's nearest phone. The others were chosen greedily,
for the most phrases proposed in the half of Common Voice's speakers that the benchmark leaves out.
"""

import re
from functools import cache

from pww.phones import WORD_BREAK, Pronunciation
from pww.text.japanese import KANA, NIHON_SHIKI
from pww.text.languages import JAPANESE, load_language

READINGS = 6
_SHARED_SOUNDS = """
b>B d>D f>F g>G h>HH j>Y k>K l>L m>M n>N p>P s>S t>T v>V w>W z>Z ə>AH
ʃ>SH ʒ>ZH ʧ>CH ʤ>JH ʦ>T-S ʣ>D-Z θ>TH ŋ>NG ɲ>N-Y \\n>.
"""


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
        words = ["".join(NIHON_SHIKI[kana] for kana in word) for word in text.split()]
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
