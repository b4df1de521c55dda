"""Japanese in its four scripts: romaji to kana, and kana to the kanji that a transcriber writes."""

import re
import unicodedata

from pww.text.lexicon import find_line

KANA = "ぁ-ゖー"
_HIRAGANA = "".join(map(chr, range(ord("ぁ"), ord("ゖ") + 1)))
_KATAKANA = "".join(map(chr, range(ord("ァ"), ord("ヶ") + 1)))
TO_HIRAGANA, TO_KATAKANA = str.maketrans(_KATAKANA, _HIRAGANA), str.maketrans(_HIRAGANA, _KATAKANA)
# Unicode names each kana by its Nihon-shiki spelling.
NIHON_SHIKI = {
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
_KANA_OF = {sound: kana for kana, sound in NIHON_SHIKI.items()}
LONGEST_READING = 12
# In the units of the word list's costs, which are 500 to a nat.
_COST_OF_UNKNOWN_KANA = 9000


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
    onset, vowel = syllable["onset"], syllable["vowel"]
    if onset in _BORROWED:
        return _BORROWED[onset] + ("" if vowel == "u" else _KANA_OF[f"x{vowel}"])
    if onset in _PALATAL or (len(onset) == 2):
        small = {"i": "", "e": "ぇ"}.get(vowel, _KANA_OF.get(f"xy{vowel}", ""))
        return (_PALATAL.get(onset) or _KANA_OF[f"{onset[0]}i"]) + small
    return _KANA_OF.get(onset + vowel, "")


def katakana_of(word: str) -> str:
    """With a bar for the second half of a long vowel."""
    letters = list(word.translate(TO_KATAKANA))
    for at in range(1, len(word)):
        pair = NIHON_SHIKI.get(word[at - 1], "")[-1:] + NIHON_SHIKI.get(word[at], "")
        if pair in ("aa", "ii", "uu", "ee", "oo", "ou"):
            letters[at] = "ー"
    return "".join(letters)


def in_kanji(text: str, count: int = 2) -> list[str]:
    """The likeliest ways to write the hiragana of `text` as common words. The rest is unchanged."""
    best: list[dict[str, int]] = [{"": 0}, *({} for _ in text)]
    for start in range(len(text)):
        heads = sorted(best[start].items(), key=lambda item: item[1])[:count]
        for end in range(start + 1, min(start + LONGEST_READING, len(text)) + 1):
            _, *listed = (find_line("japanese/words", text[start:end]) or "-").split()
            choices = list(zip(listed[::2], map(int, listed[1::2]), strict=True))
            if end == start + 1:
                choices.append((text[start], _COST_OF_UNKNOWN_KANA))
            for word, cost in choices:
                for head, before in heads:
                    total = before + cost
                    best[end][head + word] = min(total, best[end].get(head + word, total))
    return sorted(best[-1], key=best[-1].__getitem__)[:count]
