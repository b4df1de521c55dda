"""The ways in which digits are read aloud, the likeliest first. The names are from Unicode CLDR."""

import re
from functools import cache
from typing import TYPE_CHECKING

from pww.text.languages import ENGLISH, JAPANESE

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

LONGEST_AMOUNT = 12
_IRREGULAR_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth",
}  # fmt: skip
# CLDR writes Japanese numbers in kanji. These are their sounds, the irregular ones first.
_KANA_OF_NUMERAL = {
    "三百": "さんびゃく", "六百": "ろっぴゃく", "八百": "はっぴゃく", "三千": "さんぜん",
    "八千": "はっせん", "\u3007": "ぜろ", "一": "いち", "二": "に", "三": "さん", "四": "よん",
    "五": "ご", "六": "ろく", "七": "なな", "八": "はち", "九": "きゅう", "十": "じゅう",
    "百": "ひゃく", "千": "せん", "万": "まん", "億": "おく",
}  # fmt: skip
_OTHER_KANA = {"よん": "よ", "なな": "しち", "きゅう": "く", "ぜろ": "れい"}
_CLIPPED_KANA = {"いち": "いっ", "ろく": "ろっ", "はち": "はっ", "じゅう": "じゅっ"}


@cache
def _engine(language: str) -> RbnfEngine:
    # Imported here because most phrases have no number.
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language)


def _tidy(name: str) -> str:
    return name.casefold().replace("\N{SOFT HYPHEN}", "").replace("-", " ").replace(",", "")


def number_name(number: int, language: str = ENGLISH) -> str:
    """As it is said in counting: in lower case with spaces for hyphens, or in hiragana."""
    name = _tidy(_engine(language).format_number(number, ruleset_names=["spellout-numbering"]).text)
    return re.sub("|".join(_KANA_OF_NUMERAL), lambda found: _KANA_OF_NUMERAL[found[0]], name)


def minus(language: str) -> str:
    return number_name(-2, language).removesuffix(number_name(2, language)).strip()


@cache
def numbers_by_name(language: str) -> dict[str, int]:
    """Those up to 100, and the round ones below 10,000."""
    numbers = (*range(100), *range(100, 1000, 100), *range(1000, 10_000, 1000))
    return {number_name(number, language): number for number in numbers}


def read_in_language(digits: str, language: str, ordinal: str | None = None) -> list[str]:
    """For a language other than English, with the forms that gender or the next word may need.

    `ordinal` is the ending that marks one, as in "1er" or "2a".
    """
    from unicode_rbnf import FormatPurpose

    if len(digits) > LONGEST_AMOUNT or (digits[0] == "0" and len(digits) > 1):
        return [" ".join(number_name(int(digit), language) for digit in digits)]
    if language == JAPANESE:
        name = number_name(int(digits), language)
        endings = (_OTHER_KANA | _CLIPPED_KANA).items()
        return [name, *(name.removesuffix(a) + b for a, b in endings if name.endswith(a))]
    purpose = FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL
    forms = _engine(language).format_number(int(digits), purpose)
    names = {rules: name for rules, name in forms.text_by_ruleset.items() if "plural" not in rules}
    if ordinal:
        gender = "feminine" if ordinal.endswith(("a", "re")) else "masculine"
        return [_tidy(names.get(f"spellout-ordinal-{gender}", forms.text))]
    return list(dict.fromkeys(map(_tidy, (forms.text, *names.values()))))[:3]


def read_number(digits: str) -> list[str]:
    """In English, as are those below. Digits may be an amount, a year, a room or a code."""
    one_by_one = _one_by_one(digits)
    if digits[0] == "0" or len(digits) > LONGEST_AMOUNT:
        return one_by_one
    number = int(digits)
    amounts = _amounts(number)
    if number < 100 or number % 1000 == 0 or (number < 1000 and number % 100 == 0):
        return amounts
    if len(digits) > 4:
        return amounts + one_by_one
    is_year = 1100 <= number < 2000 or 2010 <= number < 2100
    pairs = [_in_pairs(number)]
    return (pairs + amounts if is_year else amounts + pairs) + one_by_one


def read_decimal(whole: str, fraction: str) -> list[str]:
    tails = _one_by_one(fraction)
    if len(fraction) == 2:
        tails += read_number(fraction)
    return [f"{head} point {tail}" for head in read_number(whole) for tail in tails]


def read_ordinal(digits: str) -> list[str]:
    is_amount = len(digits) <= LONGEST_AMOUNT
    readings = []
    for reading in _amounts(int(digits)) if is_amount else _one_by_one(digits):
        *head, last = reading.split()
        regular = last[:-1] + "ieth" if last.endswith("y") else last + "th"
        readings.append(" ".join([*head, _IRREGULAR_ORDINALS.get(last, regular)]))
    return readings


def read_plural(digits: str) -> list[str]:
    """As in "the 80s". A plural sounds like a possessive, which any word can take."""
    return [f"{r[:-1]}ies" if r.endswith("y") else f"{r}'s" for r in read_number(digits)]


def read_full_hour(hour: str) -> list[str]:
    name = number_name(int(hour))
    return [name, f"{name} o'clock", f"{name} hundred"]


def _amounts(number: int) -> list[str]:
    readings = [number_name(number)]
    if number > 100 and number % 100:
        readings.append(f"{number_name(number - number % 100)} and {number_name(number % 100)}")
    if number >= 100 and readings[-1].startswith("one "):
        readings.append("a" + readings[-1].removeprefix("one"))
    return readings


def _in_pairs(number: int) -> str:
    head, rest = divmod(number, 100)
    if rest == 0:
        return f"{number_name(head)} hundred"
    return f"{number_name(head)} {'oh ' if rest < 10 else ''}{number_name(rest)}"


def _one_by_one(digits: str) -> list[str]:
    plain = " ".join(number_name(int(digit)) for digit in digits)
    with_oh = plain.replace("zero", "oh")
    return list(dict.fromkeys([plain, with_oh, with_oh.replace("oh oh", "double oh")]))
