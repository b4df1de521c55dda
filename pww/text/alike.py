"""Which of a grammar's sentences mean different things, and which of those sound alike."""

import re
from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain, islice, product
from typing import NamedTuple

from pww.errors import PhraseError
from pww.phones import Pronunciation, phone_distance, spoken
from pww.text.automaton import Sentence
from pww.text.grammar import Grammar
from pww.text.languages import ENGLISH, load_language
from pww.text.lexicon import in_dictionary
from pww.text.normalise import words
from pww.text.numbers import numbers_by_name
from pww.text.pronunciation import pronounce

MOST_EXAMPLES, LEAST_EXAMPLES_A_TEMPLATE = 12_000, 12
_WAYS_COMPARED = 4
_GUESS_EDITS_A_PHONE = 0.2  # by which an invented name may differ from the guess at its sound
_LONGEST_FILLER = 2  # In letters, as "uh".

type Change = tuple[list[str], list[str]]  # some words of a text, and another's in their place


class Alike(NamedTuple):
    sentences: tuple[tuple[int, str], ...]  # Two, each after the index of its template.
    is_same: bool  # They sound the same, and not just one phone apart.


def meaning(sentence: Sentence | None, language: str) -> Hashable:
    """Equal for sentences of one template that differ only in articles and plurals."""
    if sentence is None:
        return None
    articles = load_language(language).articles.split()
    said = (word for word in re.findall(r"\w+", sentence.text.casefold()) if word not in articles)
    stems = tuple(word.removesuffix("s") for word in said)
    return sentence.template, frozenset(sentence.slots.items()), stems


def differences(text: str, other: str, language: str) -> list[Change]:
    """Each place where two texts are read aloud, and sound, differently."""
    ours, theirs = words(text, language), words(other, language)
    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    changes = ((ours[a:b], theirs[c:d]) for _, a, b, c, d in steps)
    return [change for change in changes if not _sound_the_same(*change, language)]


def _sound_the_same(ours: list[str], theirs: list[str], language: str) -> bool:
    if "".join(ours) == "".join(theirs):
        return True
    try:
        own, others = (pronounce(" ".join(each), language) for each in (ours, theirs))
    except PhraseError:
        return False
    guessed = [word for word in ours if language == ENGLISH and not in_dictionary(word)]
    slack = _GUESS_EDITS_A_PHONE * len(_phones(" ".join(guessed), language))
    return any(
        phone_distance(spoken(one), spoken(other)) <= slack
        for one, other in product(own[:_WAYS_COMPARED], others[:_WAYS_COMPARED])
    )


def changes_meaning(changes: list[Change], language: str) -> bool:
    """Whether the other text has another number, an opposite, or only a word more, like "not"."""
    own, numbers = load_language(language), numbers_by_name(language).keys()
    groups = [set(group.split("/")) for group in own.opposites.split()]
    prefixes = [pair.split("/") for pair in own.prefixes.split()]
    for ours, theirs in changes:
        one, other = "".join(ours), "".join(theirs)
        is_added = not ours and len(changes) == 1 and not {*theirs} <= {*own.articles.split()}
        if (
            (is_added and len(other) > _LONGEST_FILLER)
            or (numbers & ours and numbers & theirs)
            or any({one, other} <= group for group in groups)
            or any(
                one.startswith(old) and other == new + one.removeprefix(old) and ours and theirs
                for pair in prefixes
                for old, new in (pair, pair[::-1])
            )
        ):
            return True
    return False


def sounding_alike(grammar: Grammar) -> list[Alike]:
    """Pairs that are at most one phone apart, one for each difference in words, the same first.

    A large grammar is sampled, from each template's first choices outward. Two numbers of one
    list, such as 15 and 50, are no pair: nothing could be done about them.
    """
    share = max(MOST_EXAMPLES // len(grammar.templates), LEAST_EXAMPLES_A_TEMPLATE)
    near: dict[Pronunciation, list[tuple[int, Sentence, Pronunciation]]] = {}
    found: dict[Hashable, Alike] = {}
    for index in range(len(grammar.templates)):
        for sentence in islice(grammar.examples(index), share):
            if not (phones := _phones(sentence.text, grammar.language)):
                continue
            for key in set(_less_one(phones)):
                for earlier, other, sounds in near.setdefault(key, []):
                    pair = earlier, index, _difference(other, sentence)
                    if (
                        pair not in found
                        and (earlier != index or _differ(other, sentence, grammar.language))
                        and phone_distance(sounds, phones) <= 1
                    ):
                        texts = (earlier, other.text), (index, sentence.text)
                        found[pair] = Alike(texts, sounds == phones)
                near[key].append((index, sentence, phones))
    return sorted(found.values(), key=lambda pair: not pair.is_same)


def _differ(one: Sentence, other: Sentence, language: str) -> bool:
    changed = [text for _, text in one.slots.items() ^ other.slots.items()]
    only_numbers = changed and all(text.lstrip("-").isdecimal() for text in changed)
    return not only_numbers and meaning(one, language) != meaning(other, language)


def _difference(one: Sentence, other: Sentence) -> frozenset[str]:
    ours, theirs = (set(re.findall(r"\w+", each.text.casefold())) for each in (one, other))
    return frozenset(ours ^ theirs)


def _less_one(phones: Pronunciation) -> Iterator[Pronunciation]:
    """Two sequences that are one edit apart have one of these in common."""
    yield phones
    yield from (phones[:at] + phones[at + 1 :] for at in range(len(phones)))


def _phones(text: str, language: str) -> Pronunciation:
    return tuple(chain.from_iterable(_word_phones(word, language) for word in text.split()))


@lru_cache(1 << 15)
def _word_phones(word: str, language: str) -> Pronunciation:
    try:
        return spoken(pronounce(word, language)[0])
    except PhraseError:  # Its letters stand for its sounds, so that it at least equals itself.
        return tuple(filter(str.isalnum, word))
