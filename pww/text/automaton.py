"""An automaton over letters, which a search walks and never expands.

Case, spaces and punctuation are left out, so "Work space" and "workspace" are one path, however
they are tokenised.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Sentence:
    """One of a grammar's sentences.

    Attributes:
        text: The template as it was said, with values as their lists write them, and digits.
        slots: The value of each list in it, as text, by name.
        template: The template, as it was given.
    """

    text: str
    slots: dict[str, str] = field(hash=False)
    template: str


def letters(text: str) -> bytes:
    """What is compared. A space marks each run of digits, since "1 15" is not "11 5"."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(
        f" {run}" if run.isdecimal() else run for run in re.findall(r"\d+|[^\W\d_]+", folded)
    ).encode()


class Choices:
    """The spellings that may stand at one place, each with its value. Sorted, they are a trie."""

    def __init__(self, spellings: Callable[[], Iterable[tuple[str | bytes, Any]]]) -> None:
        self._spellings = spellings

    @cached_property
    def values(self) -> dict[bytes, Any]:
        spellings = reversed(list(self._spellings()))  # so that the first of equals counts
        return {key if isinstance(key, bytes) else letters(key): value for key, value in spellings}

    @cached_property
    def _sorted(self) -> list[bytes]:
        return sorted(self.values)

    def go_on_from(self, typed: bytes) -> bool:
        at = bisect_left(self._sorted, typed + b"\0")
        return at < len(self._sorted) and self._sorted[at].startswith(typed)


@dataclass(eq=False)
class Fork:
    ways: list[Step]  # in order of preference


@dataclass(eq=False)
class Text:
    """A word of the template, or with `slot`, a value of a list."""

    texts: Sequence[str]
    choices: Choices
    slot: str | None
    next: Step


@dataclass(eq=False)
class Number:
    """A range. `forms` are its ways in, which sum their parts and lead to a `Total`."""

    numbers: range
    slot: str
    forms: list[Step]
    next: Step


@dataclass(eq=False)
class NumberPart:
    choices: Choices
    next: Step


@dataclass(eq=False)
class Total:
    of: Number
    sign: int
    may_end: bool


@dataclass(eq=False)
class End:
    template: str


type Step = Fork | Text | Number | NumberPart | Total | End


class Said(NamedTuple):
    text: str = ""
    slots: tuple[tuple[str, str], ...] = ()
    number: int = 0  # the sum of the parts of one that is being said

    def then(self, text: str, slot: str | None) -> Said:
        return Said(self.text + text, (*self.slots, (slot, text)) if slot else self.slots)

    def sentence(self, template: str) -> Sentence:
        return Sentence(" ".join(self.text.split()), dict(self.slots), template)


class Position:
    """Everywhere in the grammar that one beginning of a text can lead, as in Pike's matcher.

    `sentence` is what it says if the text ends here. Of two readings, the earlier template wins.
    """

    def __init__(self, in_digits: bool = False) -> None:
        self.sentence: Sentence | None = None
        self._in_digits = in_digits
        self._paths: list[tuple[Text | NumberPart, bytes, Said]] = []
        self._entered: set[tuple[Step, int, bool]] = set()
        self._after: dict[int, Position | None] = {}

    @property
    def can_go_on(self) -> bool:
        return bool(self._paths)

    def after(self, piece: bytes) -> Position | None:
        """None if no sentence goes on with this piece of UTF-8, which may split a character."""
        key = _letters_of_piece(piece)
        if self._in_digits and piece[:1].isdigit():
            key = key[1:]
        position: Position | None = self
        for byte in key:
            if position is None:
                break
            if byte not in position._after:
                position._after[byte] = position._step(bytes([byte]))
            position = position._after[byte]
        if position and position._in_digits and not piece[-1:].isdigit():
            ended = Position()  # "2." and then "5" are not 25.
            ended.sentence, ended._paths = position.sentence, position._paths
            return ended
        return position

    def _step(self, byte: bytes) -> Position | None:
        new = Position(byte.isdigit())
        for step, before, said in self._paths:
            typed = before + byte
            if step.choices.go_on_from(typed):
                new._paths.append((step, typed, said))
            if (value := step.choices.values.get(typed)) is not None:
                new.enter(step.next, _with(step, said, value))
        return new if new._paths or new.sentence else None

    def enter(self, first: Step, said: Said) -> None:
        """Follows each way on, as far as the next letters."""
        stack = [(first, said, True)]
        while stack:
            step, said, may_end = stack.pop()
            if (step, said.number, may_end) in self._entered:
                continue
            self._entered.add((step, said.number, may_end))
            match step:
                case Fork(ways) | Number(forms=ways):
                    stack += [(way, said, may_end) for way in reversed(ways)]
                case Text() | NumberPart():
                    if step.choices.go_on_from(b""):
                        self._paths.append((step, b"", said))
                    if (value := step.choices.values.get(b"")) is not None:
                        stack.append((step.next, _with(step, said, value), may_end))
                case Total(of, sign) if sign * said.number in of.numbers:
                    stack.append(
                        (of.next, said.then(str(sign * said.number), of.slot), step.may_end)
                    )
                case End(template) if may_end and said.text.strip() and not self.sentence:
                    self.sentence = said.sentence(template)


def _with(step: Text | NumberPart, said: Said, value: Any) -> Said:
    if isinstance(step, Text):
        return said.then(value, step.slot)
    return said._replace(number=said.number + value)


@lru_cache(8192)
def _letters_of_piece(piece: bytes) -> bytes:
    try:
        return letters(piece.decode())
    except UnicodeDecodeError:
        return piece.lstrip()


def ways_on(step: Step, said: Said) -> Iterator[tuple[Step, Said]]:
    match step:
        case Fork(ways):
            yield from ((way, said) for way in ways)
        case Text(texts, _, slot, then):
            yield from ((then, said.then(text, slot)) for text in texts)
        case Number(numbers, slot, _, then):
            yield from ((then, said.then(str(number), slot)) for number in numbers[:100])
