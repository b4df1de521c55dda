"""From text, however it is typed, to the words that a person would say."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from pww.text import numbers
from pww.text.english import spell_out
from pww.text.japanese import KANA, TO_HIRAGANA, kana_of
from pww.text.languages import ENGLISH, JAPANESE, load_language
from pww.text.lexicon import look_up

_APOSTROPHES = "`\u00b4\u02b9\u02bb\u02bc\u2018\u2019\u201b\u2032"
# What Unicode's own decomposition leaves alone, or gets wrong for speech.
_PLAIN = {
    "æ": "ae", "œ": "oe", "þ": "th", "ð": "th", "ŋ": "ng", "ə": "e", "\u0131": "i",
    "½": " half ", "¼": " quarter ", "¾": " three quarters ", "°": " degrees ",
    **dict.fromkeys(_APOSTROPHES, "'"),
}  # fmt: skip
_SIGNS = {"&": "and", "+": "plus", "@": "at", "%": "percent", "=": "equals", "#": "number"}
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
# Written out, so that both spellings are one phrase and the everyday meaning comes first.
_ABBREVIATIONS = {
    "dr": ["doctor", "drive"], "mr": ["mister"], "ok": ["okay"], "st": ["saint", "street"],
    "vs": ["versus", "vs"], "n": ["n", "an"],  # "rock 'n' roll"
}  # fmt: skip
_KEPT = "'.,:" + "".join(_SIGNS) + "".join(_CURRENCIES)

_LETTER = rf"[^ 0-9{_KEPT}]"
_TOKEN = re.compile(
    rf"""
      (?P<initials> [a-z] (?: \.[a-z] (?!{_LETTER}) )+ (?:\.?'s\b)? )
    | (?P<word> {_LETTER}+ (?: '{_LETTER}+ )* )
    | (?P<hour> [0-9]{{1,2}} ) :00 (?![0-9])
    | (?P<currency> [$£€] )?
      (?P<digits> [1-9][0-9]{{0,2}} (?: ,[0-9]{{3}} (?![0-9]) )+ | [0-9]+ )
      (?: \.(?P<fraction> [0-9]+ ) | (?: (?P<ordinal> st|nd|rd|th ) | (?P<plural> '?s ) ) \b )?
    | (?P<sign> [&+@%=] | \#(?=[0-9]) )
    """,
    re.VERBOSE,
)
_CURRENCY = r"(?:(?<![a-z])r\$|[$£€])"
_OTHER_TOKEN = re.compile(
    rf"""
      (?P<sign> {_CURRENCY} | [&+@%=°] | \#(?=[0-9]) )
    | (?P<word> [{KANA}]+ | (?: (?![{KANA}°]){_LETTER} )+ (?: '{_LETTER}+ )* )
    | (?P<digits> [1-9][0-9]{{0,2}} (?: [.,][0-9]{{3}} (?![0-9]) )+ | [0-9]+ )
      (?: [.,](?P<fraction> [0-9]+ ) | (?P<ordinal> \.?[oa] | e | er | è?re | [eè]me ) \b
        | (?P<ring> ° ) )?
    """,
    re.VERBOSE,
)
# Romaji marks a long vowel with a macron or a circumflex.
_LONG_VOWELS = str.maketrans(
    dict(zip("āīūēōâîûêô", ["aa", "ii", "uu", "ee", "ou"] * 2, strict=True))
)
_JAPANESE = f"{KANA}ァ-ヶ"
# Not as in "5-10" or "covid-19". Japanese has no space before it.
_MINUS = re.compile(r"(?<![0-9A-Za-z\xc0-\u024f.,%°-])[-\u2212\u2013\uff0d](?=[$£€.]?\d)")
_NUMBER_SIGN = re.compile(r"(?i)(?:№|\bn\.? ?[º°]|\bnr\b\.?) ?(?=\d)")
_CURRENCY_FIRST = re.compile(rf"(?i)(?<!\d)({_CURRENCY}|(?<!\d ){_CURRENCY} )([0-9.,]*[0-9])")
_LAST_LIKELY_ORDINAL = 10
_BARE_POINT = re.compile(r"(?<!\S)(?=\.\d)")
# A plain space may as well part two numbers, as in "lamp 2 100%".
_GROUP_SPACE = re.compile(r"(?<=\d)(?:[\xa0\u2009\u202f](?=\d{3}\b)| (?=000\b))")


def words(text: str, language: str = ENGLISH) -> list[str]:
    """The likeliest reading. Words in other scripts are kept, so any two texts can be compared."""
    return [word for choices in readings(text, language) for word in choices[0].split()]


def readings(text: str, language: str = ENGLISH) -> Iterator[list[str]]:
    """For each piece of the text in turn, the ways to read it aloud, the likeliest first.

    They are in lower case, with only the language's own accents. Japanese is in hiragana.
    """
    text = tidy_numbers(unicodedata.normalize("NFC", text), language)
    return _read_english(text) if language == ENGLISH else _read_other(text, language)


def tidy_numbers(text: str, language: str) -> str:
    """Each in one piece, with its sign as a word, or that would be dropped as a hyphen is."""
    text = _MINUS.sub(lambda _: f" {numbers.minus(language)} ", text)
    return _GROUP_SPACE.sub("", _BARE_POINT.sub("0", text))


def foreign_letters(text: str, language: str) -> list[str]:
    """Each letter of the text that the language is not written with, once, in lower case."""
    own = f"[a-z{load_language(language).letters}{_JAPANESE if language == JAPANESE else ''}]"
    text = unicodedata.normalize("NFKC", text).lower()
    return [
        letter
        for letter in dict.fromkeys(text)
        if letter.isalpha() and letter not in _APOSTROPHES and not re.match(own, letter)
    ]


def _read_other(text: str, language: str) -> Iterator[list[str]]:
    own, signs = load_language(language).letters + "°", load_language(language).signs
    if language == JAPANESE:
        # Half-width kana have their voicing marks apart, and only NFKC joins them.
        text = unicodedata.normalize("NFKC", text).lower().translate(TO_HIRAGANA | _LONG_VOWELS)
    text = _CURRENCY_FIRST.sub(r" \2 \1", text)
    text = re.sub(r"(?<=\d)\.?º", "°", _NUMBER_SIGN.sub(" #", text))
    folded = "".join(letter if letter in own else _fold(letter) for letter in text.lower())
    for token in _OTHER_TOKEN.finditer(folded):
        if token[0] in signs:
            yield [signs[token[0]]]
        elif word := token["word"]:
            yield [(language == JAPANESE and kana_of(word)) or word]
        else:
            digits = re.sub("[.,]", "", token["digits"])
            names = numbers.read_in_language(digits, language, token["ordinal"])
            yield _read_ringed(digits, names, language) if token["ring"] else names
            if token["fraction"]:
                yield [signs[","]]
                yield numbers.read_in_language(token["fraction"], language)


def _read_ringed(digits: str, names: list[str], language: str) -> list[str]:
    """Where "1º" is an ordinal, people type its ring for degrees too, and the other way round."""
    degrees = [f"{name} {load_language(language).signs['°']}" for name in names]
    if not load_language(language).has_ordinal_ring:
        return degrees
    ordinal = numbers.read_in_language(digits, language, "o")
    is_ordinal = len(digits) <= 2 and 0 < int(digits) <= _LAST_LIKELY_ORDINAL
    return ordinal + degrees if is_ordinal else degrees + ordinal


def _read_english(text: str) -> Iterator[list[str]]:
    for token in _TOKEN.finditer("".join(map(_fold, text))):
        if token["word"]:
            yield _ABBREVIATIONS.get(token["word"], [token["word"]])
        elif token["initials"]:
            yield _read_initials(token["initials"])
        elif token["sign"]:
            yield [_SIGNS[token["sign"]]]
        elif token["hour"]:
            yield numbers.read_full_hour(token["hour"])
        else:
            yield _read_digits(token)
            if token["currency"]:
                yield [_CURRENCIES[token["currency"]] + ("" if token["digits"] == "1" else "s")]


@lru_cache(maxsize=1024)
def _fold(character: str) -> str:
    """Lower case without accents; a space for whatever only separates words."""
    lower = character.casefold()
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if lower in _PLAIN:
        return _PLAIN[lower]
    if category == "Cf" or name.startswith(("COMBINING", "VARIATION")):
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "So":  # Emoji and the like; a trade mark would decompose into letters.
        return " "
    parts = unicodedata.normalize("NFKD", lower)
    if parts != character and (parts[0].isascii() or "LATIN" in name or category[0] != "L"):
        return "".join(map(_fold, parts))
    if stroked := re.match(r"LATIN SMALL LETTER (\w) WITH", name):
        return stroked[1].lower()
    return lower if category[0] in "LMN" or character in _KEPT else " "


def _read_initials(initials: str) -> list[str]:
    """Dots mark letter names ("I.T."), unless the letters make an acronym ("N.A.S.A.")."""
    letters, apostrophe, s = initials.replace(".", "").partition("'")
    joined, apart = letters + apostrophe + s, " ".join(letters) + apostrophe + s
    entry = look_up(letters)
    if entry and spell_out(letters) in entry.pronunciations:
        return _ABBREVIATIONS.get(joined, [joined])
    return [joined, apart] if len(letters) > 3 else [apart]


def _read_digits(token: re.Match[str]) -> list[str]:
    digits = token["digits"].replace(",", "")
    if token["fraction"]:
        return numbers.read_decimal(digits, token["fraction"])
    if token["ordinal"]:
        return numbers.read_ordinal(digits)
    return numbers.read_plural(digits) if token["plural"] else numbers.read_number(digits)
