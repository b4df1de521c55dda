"""The ways in which English speakers read digits aloud, the likeliest first."""

_SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_IRREGULAR_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth",
}  # fmt: skip
_LONGEST_AMOUNT = 12


def read_number(digits: str) -> list[str]:
    """Digits may be an amount, a year, a room or a code, and the text seldom says which."""
    one_by_one = _one_by_one(digits)
    if digits[0] == "0" or len(digits) > _LONGEST_AMOUNT:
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
    is_amount = len(digits) <= _LONGEST_AMOUNT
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
    name = _amount(int(hour))
    return [name, f"{name} o'clock", f"{name} hundred"]


def _amounts(number: int) -> list[str]:
    readings = [_amount(number)]
    if number > 100 and number % 100:
        readings.append(f"{_amount(number - number % 100)} and {_amount(number % 100)}")
    if number >= 100 and readings[-1].startswith("one "):
        readings.append("a" + readings[-1].removeprefix("one"))
    return readings


def _amount(number: int) -> str:
    if number < 20:
        return _SMALL[number]
    if number < 100:
        head, rest = _TENS[number // 10 - 2], number % 10
    else:
        scale = next(scale for scale in _SCALES if scale <= number)
        head, rest = f"{_amount(number // scale)} {_SCALES[scale]}", number % scale
    return f"{head} {_amount(rest)}" if rest else head


def _in_pairs(number: int) -> str:
    head, rest = divmod(number, 100)
    if rest == 0:
        return f"{_amount(head)} hundred"
    return f"{_amount(head)} {'oh ' if rest < 10 else ''}{_amount(rest)}"


def _one_by_one(digits: str) -> list[str]:
    plain = " ".join(_SMALL[int(digit)] for digit in digits)
    with_oh = plain.replace("zero", "oh")
    return list(dict.fromkeys([plain, with_oh, with_oh.replace("oh oh", "double oh")]))
