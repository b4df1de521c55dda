"""The ways to say any number of a range, as parts that add up. A million need 2,000 names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pww.text.languages import ENGLISH, load_language
from pww.text.numbers import minus, number_name, read_in_language, read_number, read_ordinal

LARGEST_NUMBER = 1_000_000

# Bytes are digits that go on from the last, with no space.
type _Names = Iterator[tuple[str | bytes, int]]


@dataclass(frozen=True)
class Part:
    """Call it for each of its spellings, with what that adds to the number."""

    names: Callable[[int, str], _Names]
    size: int
    language: str

    def __call__(self) -> _Names:
        return self.names(self.size, self.language)


class Form(NamedTuple):
    parts: tuple[Part, ...]
    sign: int = 1
    may_end: bool = True  # whether a sentence may end with it


def number_forms(numbers: range, language: str) -> list[Form]:
    """The plainest first. They may also say numbers outside the range."""

    def part(names: Callable[[int, str], _Names], size: int = 0) -> Part:
        return Part(names, size, language)

    most = max(abs(numbers[0]), abs(numbers[-1]))
    small = part(_up_to, 100 if most <= 100 else 999)
    ways: list[tuple[Part, ...]] = [(small,)]
    if most >= 1000:
        thousands = part(_thousands, most // 1000)
        ways += [(thousands,), (thousands, part(_joiners), small)]
        for length in range(4, len(str(most)) + 1):
            first = part(_first_digit, 10 ** (length - 1))
            ways.append((first, *(part(_digit, 10**at) for at in reversed(range(length - 1)))))
        if language == ENGLISH:
            ways.append((part(_first_pair), part(_second_pair)))
    forms = [Form(parts) for parts in ways]
    if min(numbers[0], numbers[-1]) < 0:
        forms += [Form((part(_minus), *parts), -1) for parts in ways]
    if language == ENGLISH:
        # "For a minute" is 1, but "set the volume to a" was broken off.
        forms.append(Form((part(_articles),), may_end=False))
    return forms


def _readings(number: int, language: str) -> list[str]:
    digits = str(number)
    names = read_number(digits) if language == ENGLISH else read_in_language(digits, language)
    if number == 1000 or 100 <= number < 200:  # "hundred and five", "tausend"
        ones = _readings(1, language)
        names = names + [name.removeprefix(one) for name in names[:2] for one in ones]
    for region in load_language(language).number_regions.split():
        names = names + read_in_language(digits, region)
    return names


def _up_to(most: int, language: str) -> _Names:
    for number in range(most + 1):
        names = [str(number), *_readings(number, language)]
        if number < 10:  # as the minutes of a time
            names += [f"0{number}", f"{number_name(0, language)} {number_name(number, language)}"]
        if language == ENGLISH and number <= 100:
            names += read_ordinal(str(number)) if number else ["nought"]
            names += [f"oh {number_name(number)}"] * (0 < number < 10)
        yield from ((name, number) for name in names)


def _thousands(most: int, language: str) -> _Names:
    for number in range(1000, 1000 * most + 1, 1000):
        yield from ((name, number) for name in _readings(number, language))
        if language == ENGLISH and 100_000 < number < 1_000_000:
            yield from ((f"{name} thousand", number) for name in read_number(str(number // 1000)))


def _joiners(_: int, language: str) -> _Names:
    whole, head, tail = (number_name(number, language) for number in (1002, 1000, 2))
    yield "", 0
    yield "and" if language == ENGLISH else whole.removeprefix(head).removesuffix(tail), 0


def _first_digit(place: int, language: str) -> _Names:
    for digit in range(1, 10):
        yield str(digit), digit * place
        yield number_name(digit, language), digit * place


def _digit(place: int, language: str) -> _Names:
    yield from _first_digit(place, language)
    zeros = ["0", number_name(0, language), *["oh"] * (language == ENGLISH)]
    yield from ((zero, 0) for zero in zeros)
    yield from ((b"%d" % digit, digit * place) for digit in range(10))


def _first_pair(_: int, language: str) -> _Names:
    """As in "nineteen eighty four"."""
    return ((number_name(number), 100 * number) for number in range(10, 100))


def _second_pair(_: int, language: str) -> _Names:
    yield "hundred", 0
    for number in range(1, 100):
        name = number_name(number)
        for before in ("oh" if number < 10 else "", "hundred", "hundred and"):
            yield f"{before} {name}", number


def _minus(_: int, language: str) -> _Names:
    yield minus(language), 0
    if language == ENGLISH:
        yield "negative", 0


def _articles(_: int, language: str) -> _Names:
    yield from (("a", 1), ("an", 1))
