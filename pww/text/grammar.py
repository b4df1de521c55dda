"""From sentence templates to an automaton.

hassil parses Home Assistant's syntax, and Thompson's construction joins the parts.
"""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice, product

import hassil
from hassil.parser import ParseError

from pww.errors import PhraseError
from pww.text.automaton import (
    Choices,
    End,
    Fork,
    Number,
    NumberPart,
    Position,
    Said,
    Sentence,
    Step,
    Text,
    Total,
    letters,
    ways_on,
)
from pww.text.languages import DEFAULT_LANGUAGE, ENGLISH, JAPANESE, language_code
from pww.text.normalise import readings, tidy_numbers
from pww.text.number_forms import LARGEST_NUMBER, Part, number_forms
from pww.text.numbers import minus
from pww.text.pronunciation import misreading
from pww.text.transcripts import numbers_in

MOST_TEMPLATES = 1000
MOST_CHARACTERS = 1000  # in a template or a value
MOST_VALUES = 10_000  # texts, in all the lists that are used
MOST_STEPS = 100_000
MOST_DEPTH = 20
_MOST_READINGS = 16
_CLOSER_OF = {"(": ")", "[": "]", "{": "}", "<": ">"}
_NOT_LATIN = re.compile(r"[^\0-\u024f]")
_NOT_JAPANESE = re.compile(r"[^\0-\u024f\u3005-\u30ff\u3400-\u9fff]")
_IS = re.compile(r"\b(?:is|(what|where|who|when|how|it|that|there)['\u2019]s)\b", re.IGNORECASE)
_TEMPLATE_SYNTAX = re.compile(r"\(.*\|.*\)|\[.+\]")

type Lists = Mapping[str, Sequence[str] | range]


class GrammarError(PhraseError):
    """The fault is in the list `list_name` if that is set, or else in `template`, by its index."""

    template = 0
    list_name: str | None = None


class Grammar:
    """`lists` holds texts or a range for each `{name}`. Raises `GrammarError`."""

    def __init__(
        self, templates: Sequence[str], lists: Lists | None = None, language: str = DEFAULT_LANGUAGE
    ) -> None:
        if not isinstance(lists or {}, Mapping):
            raise GrammarError("`lists` must map each list's name to its texts, or to a range")
        self.templates = (templates,) if isinstance(templates, str) else tuple(templates or ())
        self.language = language_code(language)
        self._lists = dict(lists or {})
        self._choices: dict[tuple[str, ...], Choices] = {}
        self._values: dict[str, tuple[tuple[str, ...], Choices]] = {}
        self._parts: dict[Part, Choices] = {}
        self._steps = 0
        self._starts: list[Step] = []
        if not self.templates:
            raise GrammarError("there are no sentences: give a template, such as 'lights (on|off)'")
        for index, template in enumerate(self.templates):
            try:
                if len(self.templates) > MOST_TEMPLATES:
                    raise GrammarError(f"a phrase may have {MOST_TEMPLATES} sentences at most")
                self._starts.append(self._template(template))
            except GrammarError as error:
                error.template = index
                raise

    @property
    def warnings(self) -> list[str]:
        """A line for the first text that is likely to be misread, in each way that one can be."""
        values = [value for texts, _ in self._values.values() for value in texts]
        accented = (text.strip() for texts in self._choices for text in texts if not text.isascii())
        misread = (misreading(t, self.language) for t in accented if self.language != JAPANESE)
        bracketed = (
            f"a list's values are plain text, so {value!r} is read whole: list each wording"
            for value in filter(_TEMPLATE_SYNTAX.search, values)
        )
        return [line for kind in (misread, bracketed) for line in islice(filter(None, kind), 1)]

    def start(self, phrase: str = "") -> Position:
        """Before the first letter. `phrase` may come first, and is no part of the sentence."""
        templates = Fork(self._starts)
        spellings = Choices(lambda: ((way, "") for way, _ in _spellings((phrase,), self.language)))
        position = Position()
        position.enter(Fork([templates, Text((), spellings, None, templates)]), Said())
        return position

    def prepare(self) -> None:
        """Spells everything out now, so that a search need not. Any thread may."""
        for choices in (*self._choices.values(), *self._parts.values()):
            choices.go_on_from(b"")

    def parse(self, text: str) -> Sentence | None:
        """The sentence that `text` is, whatever its case, punctuation and way with numbers."""
        position = self.start().after(tidy_numbers(text, self.language).encode())
        return position.sentence if position else None

    def mentions(self, text: str) -> bool:
        """Whether a template or a value holds these words."""
        pattern = re.compile(r"\b" + r"\W*".join(re.findall(r"\w+", text)) + r"\b", re.IGNORECASE)
        values = (value for texts, _ in self._values.values() for value in texts)
        return any(map(pattern.search, (*self.templates, *values)))

    def examples(self, index: int) -> Iterator[Sentence]:
        """The sentences of one template, those that depart least from its first choices first."""
        queue: deque[Iterator[tuple[Step, Said]]] = deque([iter([(self._starts[index], Said())])])
        while queue:
            for step, said in queue.popleft():
                while not isinstance(step, End):
                    ways = ways_on(step, said)
                    step, said = next(ways)
                    queue.append(ways)
                yield said.sentence(step.template)

    def _template(self, template: str) -> Step:
        if not isinstance(template, str):
            raise GrammarError(f"a template must be text, not {template!r}")
        if len(template) > MOST_CHARACTERS:
            raise GrammarError(
                f"a template may have {MOST_CHARACTERS} characters at most: split it"
            )
        _check_brackets(template)
        self._require_words(template)
        try:
            expression = hassil.parse_sentence(self._with_clear_signs(template)).expression
        except ParseError, AssertionError:
            cure = "put | and ; in brackets of their own"
            raise GrammarError(f"cannot read the template {template!r}: {cure}") from None
        _slots_of(expression)
        return self._compile(expression, End(template))

    def _with_clear_signs(self, template: str) -> str:
        """Read by its parts, "(a|b)-2" would have a sign, and "-{n}" none."""
        template = re.sub(r"(?<=[])}])-(?=\d)", " ", template)
        return re.sub(r"(?<!\S)-(?=\{)", lambda _: f"{minus(self.language)} ", template)

    def _compile(self, expression: hassil.Expression, then: Step) -> Step:
        self._count(1)
        match expression:
            case hassil.TextChunk(original_text=text):
                return Text((text,), self._spelt((text,)), None, then) if text else then
            case hassil.Alternative(items):
                return Fork([self._compile(item, then) for item in items])
            case hassil.Permutation(items):

                @cache
                def remaining(left: frozenset[int]) -> Step:
                    ways = [self._compile(items[at], remaining(left - {at})) for at in sorted(left)]
                    return Fork(ways) if ways else then

                self._count(2 ** len(items))
                return remaining(frozenset(range(len(items))))
            case hassil.Group(items):
                for item in reversed(items):
                    then = self._compile(item, then)
                return then
            case hassil.ListReference():
                return self._slot(expression, then)
            case _:
                raise GrammarError(
                    "<rules> are not supported: write the words out, or use a {list}"
                )

    def _slot(self, reference: hassil.ListReference, then: Step) -> Step:
        name, slot = reference.list_name.strip(), reference.slot_name.strip()
        if inline := reference.get_inline_range():
            values: Sequence[str] | range = range(inline[0], inline[1] + 1, inline[2] or 1)
        elif name in self._lists:
            values = self._lists[name]
        else:
            known = ", ".join(self._lists)[:200]
            cure = f"add it to `lists`{f', or use one of {known}' if known else ''}"
            raise GrammarError(f"unknown list {{{name}}}: {cure}")
        try:
            if isinstance(values, range):
                return self._number(values, slot, then)
            if name not in self._values:
                self._values[name] = self._list(values)
            return Text(*self._values[name], slot, then)
        except GrammarError as cause:
            error = GrammarError(f"the list {name!r}: {cause}")
            error.list_name = name
            raise error from None

    def _list(self, values: Sequence[str]) -> tuple[tuple[str, ...], Choices]:
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise GrammarError("it must hold some texts, or be a range")
        if len(values) + sum(len(texts) for texts, _ in self._values.values()) > MOST_VALUES:
            raise GrammarError(f"a phrase's lists may hold {MOST_VALUES} texts in all: use fewer")
        if odd := [value for value in values if not isinstance(value, str | int | float)]:
            raise GrammarError(f"a value must be text, not {odd[0]!r}")
        texts = tuple(map(str, values))
        for text in texts:
            if len(text) > MOST_CHARACTERS:
                raise GrammarError(f"a value may have {MOST_CHARACTERS} characters at most")
            self._require_words(text)
        return texts, self._spelt(texts)

    def _number(self, numbers: range, slot: str, then: Step) -> Step:
        if not numbers or max(abs(numbers[0]), abs(numbers[-1])) > LARGEST_NUMBER:
            raise GrammarError(f"it must hold numbers, none beyond {LARGEST_NUMBER} either way")
        number = Number(numbers, slot, [], then)
        for form in number_forms(numbers, self.language):
            step: Step = Total(number, form.sign, form.may_end)
            for part in reversed(form.parts):
                step = NumberPart(self._parts.setdefault(part, Choices(part)), step)
            self._count(len(form.parts))
            number.forms.append(step)
        return number

    def _spelt(self, texts: tuple[str, ...]) -> Choices:
        return self._choices.setdefault(texts, Choices(partial(_spellings, texts, self.language)))

    def _require_words(self, text: str) -> None:
        if not letters(text):
            raise GrammarError(f"{text!r} has nothing to say: write it in words")
        is_japanese = self.language == JAPANESE
        if (_NOT_JAPANESE if is_japanese else _NOT_LATIN).search(letters(text).decode()):
            script = "kana, kanji or romaji" if is_japanese else "Latin letters"
            raise GrammarError(f"cannot hear {text!r}: write it in {script}, or set `language`")

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise GrammarError(
                f"the sentences have over {MOST_STEPS} parts, with each order of (a;b) counted: "
                "use fewer"
            )


def _spellings(texts: tuple[str, ...], language: str) -> Iterator[tuple[str, str]]:
    """Each text as it is read aloud, as it is written, with digits, and as "it's" or "it is"."""
    for text in texts:
        for reading in islice(product(*readings(text, language)), _MOST_READINGS):
            if reading or not letters(text):
                yield " ".join(reading), text
    for text in filter(letters, texts):
        yield (written := tidy_numbers(text, language)), text
        typed = written.split()
        for start, end, value in reversed(list(numbers_in(typed, language))):
            typed[start:end] = [str(value)]
        yield " ".join(typed), text
        if language == ENGLISH:
            yield _IS.sub(lambda found: f"{found[1]} is" if found[1] else "'s", written), text


def _slots_of(expression: hassil.Expression) -> set[str]:
    """In capitals, as a command's variables are. Raises if one could be filled twice."""
    if isinstance(expression, hassil.ListReference):
        name = expression.list_name.strip()
        if ".." in name and (name == expression.slot_name or not expression.get_inline_range()):
            raise GrammarError(f"cannot read {{{name}}}: give the range a name under `lists`")
        if not re.fullmatch(r"\w+", slot := expression.slot_name.strip(), re.ASCII):
            raise GrammarError(f"a slot's name may hold only a-z, 0-9 and _, not {slot!r}")
        return {slot.upper()}
    found: set[str] = set()
    for slots in map(_slots_of, getattr(expression, "items", ())):
        if (twice := found & slots) and not isinstance(expression, hassil.Alternative):
            name = twice.pop().lower()
            raise GrammarError(f"{{{name}}} is used twice: rename one, as in {{{name}:other}}")
        found |= slots
    return found


def _check_brackets(template: str) -> None:
    """hassil's own messages do not say which bracket is wrong."""
    opened: list[re.Match[str]] = []
    for found in re.finditer(r"\\.|[][(){}<>]", template):
        if found[0] in _CLOSER_OF:
            opened.append(found)
            if len(opened) > MOST_DEPTH:
                raise GrammarError(f"brackets may nest {MOST_DEPTH} deep at most: flatten them")
        elif len(found[0]) == 1:
            if not opened:
                raise GrammarError(
                    f"the bracket {found[0]} in {template!r} closes nothing: remove it"
                )
            if _CLOSER_OF[opened[-1][0]] != found[0]:
                break
            if not template[(last := opened.pop()).end() : found.start()].strip():
                raise GrammarError(f"the brackets {last[0]}{found[0]} in {template!r} are empty")
    if opened:
        bracket = opened[-1][0]
        raise GrammarError(
            f"the bracket {bracket} in {template!r} is not closed: add {_CLOSER_OF[bracket]}"
        )
