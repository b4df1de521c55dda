"""What else might have been said: texts that the search for a phrase's phones could take for it."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import accumulate, chain, islice, zip_longest

import numpy as np

from pww.errors import PhraseError
from pww.phones import ALIKE, CLASS_OF, CLASSES, WORD_BREAK, Pronunciation, phone_distance, spoken
from pww.text.languages import ENGLISH, JAPANESE, load_language
from pww.text.lexicon import COMMON, common_sounds, commonness
from pww.text.normalise import tidy_numbers, words
from pww.text.numbers import number_name
from pww.text.phrase import Phrase
from pww.text.pronunciation import pronounce
from pww.text.transcripts import numbers_in, written_words

MOST_RIVALS = 8
_MOST_OF_A_KIND = 3
# Edits by which a word may differ from its neighbour, as a + b x phones.
_NEAR = (0.6, 0.25)
# A word ten times as common is as likely a confusion as one this many edits nearer.
_EDITS_PER_DECADE = 0.35
# Words as common as this, such as "for", cannot stand in the place of a noun or a verb.
_FUNCTION_WORD = 7
_SHORTEST_STEM = 3
# In edits a phone, how unlike a phrase speech may be and still pass the search for its phones.
_SEARCH_REACH = 0.45
# In edits, what the judges may let by: of another command, and of a near word.
_COMMAND_REACH, _NEIGHBOUR_REACH = 0.5, 1
# A word of this many phones or fewer can be imagined in noise, where only the rest was said.
_SHORT_WORD, _PRONUNCIATIONS_OF_PARTS = 4, 2
_MOST_RIVAL_STEPS = 60  # Each takes 200 bytes of a chip's RAM.

type _Words = list[str]
type _Texts = dict[str, Phrase]  # By how each is written, which in kanji could not be read back.


@lru_cache(1024)
def rivals_of(phrase: Phrase) -> tuple[str, ...]:
    """Up to MOST_RIVALS texts, the likeliest confusions first, written as `spellings[0]` is.

    They are its opposites, other numbers, near words, and itself less its first or last word.
    None sounds the same as the phrase. A phrase with no `spellings` has none.
    """
    return tuple(_rivals(phrase))


def opposites_of(phrase: Phrase) -> tuple[str, ...]:
    """The rivals that are other commands: its opposites, and then other numbers."""
    return tuple(_commands(phrase))


def opposite_phrases(phrase: Phrase) -> list[Phrase]:
    """Those of `opposites_of`, with their sounds."""
    return list(_commands(phrase).values())


def rival_phrases(phrase: Phrase) -> list[Phrase]:
    """Those of `rivals_of`, likewise."""
    return list(_rivals(phrase).values())


def rival_sounds(phrase: Phrase) -> tuple[Pronunciation, ...]:
    """For the engine alone: other commands, and the phrase less a short word at either end."""
    wanted = [other.pronunciations[0] for other in opposite_phrases(phrase)[:_MOST_OF_A_KIND]]
    # Another language fits English phones so ill that its parts would beat the whole.
    if phrase.language == ENGLISH:
        for phones in phrase.pronunciations[:_PRONUNCIATIONS_OF_PARTS]:
            wanted += _less_a_short_word(phones)
    own = set(map(spoken, phrase.pronunciations))
    unlike = [phones for phones in dict.fromkeys(wanted) if spoken(phones) not in own]
    steps = accumulate(map(len, unlike))
    return tuple(p for p, total in zip(unlike, steps, strict=True) if total <= _MOST_RIVAL_STEPS)


@lru_cache(4096)
def other_than(phrase: Phrase, text: str) -> Phrase | None:
    """None if `text` cannot be said, or sounds the same and so is only another spelling."""
    try:
        own = (*phrase.pronunciations, *pronounce(phrase.text, phrase.language))
        other = Phrase(text, language=phrase.language)
        return (
            other if set(map(spoken, own)).isdisjoint(map(spoken, other.pronunciations)) else None
        )
    except PhraseError:
        return None


def rivals_at_risk(phrase: Phrase, judged: bool, configured: Iterable[Phrase] = ()) -> list[str]:
    """Of `rivals_of` and the `configured` phrases, those that may fire it, the nearest first."""
    own, commands = [spoken(phones) for phones in phrase.pronunciations], _commands(phrase)

    def distance(text: str, other: Pronunciation) -> float:
        if judged and text in commands:
            return phone_distance(own[0], other) / _COMMAND_REACH
        if text in others or (judged and not phrase.phones):
            return min(phone_distance(p, other, overhang=0.5) for p in own) / _NEIGHBOUR_REACH
        # The search finds a phrase anywhere inside longer speech.
        return min(phone_distance(p, other, overhang=0) / (_SEARCH_REACH * len(p)) for p in own)

    by_sound = {spoken(each.pronunciations[0]): each for each in configured if each != phrase}
    nearest = get_close_matches(own[0], by_sound, _MOST_OF_A_KIND, cutoff=0.7)
    others = {by_sound[phones].text: by_sound[phones] for phones in map(tuple, nearest)}
    distances = {
        text: min(distance(text, spoken(phones)) for phones in other.pronunciations)
        for text, other in (_rivals(phrase) | others).items()
    }
    return sorted((text for text in distances if distances[text] <= 1), key=distances.__getitem__)


def soundalikes(phrase: Phrase, count: int = 8) -> list[str]:
    """Common words that are close to the whole phrase or contain it, the most troublesome first."""
    own = "".join(words(phrase.text, phrase.language))
    targets = [spoken(phones) for phones in phrase.pronunciations[:8]]
    found = sorted(
        (edits / len(target) - 0.04 * commonness(word), word)
        for target in targets
        for edits, word in _vocabulary().near(target, 0.27 * len(target), overhang=0.3)
        if word != own
    )
    return list(dict.fromkeys(word for _, word in found))[:count]


def _less_a_short_word(phones: Pronunciation) -> list[Pronunciation]:
    breaks = [at for at, phone in enumerate(phones) if phone == WORD_BREAK]
    parts = (phones[breaks[0] + 1 :], phones[: breaks[-1]]) if breaks else ()
    return [part for part in parts if len(phones) - len(part) - 1 <= min(_SHORT_WORD, len(part))]


def _words_of(phrase: Phrase) -> _Words:
    if phrase.language == JAPANESE:
        return words(phrase.text, JAPANESE)
    text = tidy_numbers(phrase.text, phrase.language).lower()
    for prefix in _added_prefixes(phrase.language):
        text = re.sub(rf"\b{prefix}-", prefix, text)
    typed = written_words(text.replace("-", " "))
    # "7:30" and "50%" hold numbers too.
    return [
        part
        for word in typed
        for part in (words(word, phrase.language) if re.search(r"\d\D", word) else [word])
    ]


def _rivals(phrase: Phrase) -> _Texts:
    if not phrase.spellings:
        return {}
    typed = _words_of(phrase)
    ends = _written(phrase, [typed[1:], typed[:-1]] if len(typed) > 1 else [], 2)
    near = _written(phrase, _with_near_words(typed, phrase.language), MOST_RIVALS)
    return dict(islice((_commands(phrase) | near).items(), MOST_RIVALS - len(ends))) | ends


def _commands(phrase: Phrase) -> _Texts:
    if not phrase.spellings:
        return {}
    typed, language = _words_of(phrase), phrase.language
    opposite = _written(phrase, _opposites(typed, language), _MOST_OF_A_KIND)
    numbered = _written(phrase, _with_other_numbers(typed, language), _MOST_OF_A_KIND)
    if len(typed) > 1 and not opposite and not numbered:
        return _written(phrase, _swaps(typed, 0, 1, _negated(typed[0], language)), 1)
    return dict(islice(opposite.items(), 1)) | numbered | opposite


def _written(phrase: Phrase, changed: Iterable[_Words], most: int) -> _Texts:
    """The first `most` that can be said, and that sound unlike the phrase."""
    found: _Texts = {}
    for text in map(" ".join, changed):
        if other := other_than(phrase, text):
            found[other.spellings[0]] = other
        if len(found) == most:
            break
    return found


def _in_turn(each: list[list[_Words]]) -> Iterator[_Words]:
    return filter(None, chain.from_iterable(zip_longest(*each)))


def _swaps(typed: _Words, start: int, end: int, others: list[str]) -> list[_Words]:
    return [[*typed[:start], other, *typed[end:]] for other in others]


@cache
def _antonyms(language: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in load_language(language).opposites.split():
        group = line.replace("_", " ").split("/")
        for word in group:
            found.setdefault(word, []).extend(other for other in group if other != word)
    return found


def _opposites(typed: _Words, language: str) -> Iterator[_Words]:
    antonyms, each = _antonyms(language), []
    for at, word in enumerate(typed):
        if language == JAPANESE:  # It is typed without spaces, and its verb comes last.
            ends = filter(word.endswith, antonyms)
            others = [word.removesuffix(end) + other for end in ends for other in antonyms[end]]
        else:
            # A prefix leaves the whole phrase inside its opposite, so those are the likeliest.
            is_noun = at and typed[at - 1] in load_language(language).articles.split()
            others = [] if is_noun else _with_other_prefix(word, language)
            others += antonyms.get(word, [])
        each.append(_swaps(typed, at, at + 1, others))
    return _in_turn(each)


def _with_other_prefix(word: str, language: str) -> list[str]:
    """The words that differ by a prefix of negation, as far as that can be told."""
    pairs = [pair.split("/") for pair in load_language(language).prefixes.split()]
    stems = [
        (old, new, word.removeprefix(old))
        for old, new in (*(pair[::-1] for pair in pairs), *pairs)
        if word.startswith(old) and len(word) >= len(old) + _SHORTEST_STEM
    ]
    if language != ENGLISH:
        return [new + stem for old, new, stem in stems if old and len(stem) > _SHORTEST_STEM][:1]
    return [
        new + stem for old, new, stem in stems if commonness(new + stem) and (old or _is_verb(word))
    ]


def _added_prefixes(language: str) -> list[str]:
    return [pair[1:] for pair in load_language(language).prefixes.split() if pair.startswith("/")]


def _negated(verb: str, language: str) -> list[str]:
    """A guess, since no dictionary has every command such as "unmute"."""
    own, added = load_language(language), _added_prefixes(language)
    if language == ENGLISH:
        return [added[0] + verb] if _is_verb(verb) else []
    if not verb.isalpha() or verb in f"{own.greetings} {own.articles}".split():
        return []
    # Where a language has two, the first goes before a vowel.
    return [prefix + verb for prefix in (added[:1] if verb[0] in "aeéiou" else added[-1:])]


def _is_verb(word: str) -> bool:
    pasts = (f"{word}d", f"{word}ed", f"{word}{word[-1]}ed")
    return max(map(commonness, pasts)) >= COMMON


def _with_other_numbers(typed: _Words, language: str) -> Iterator[_Words]:
    each = []
    for start, end, value in numbers_in(typed, language):
        name = number_name(value, language)
        # Those below 100 that sound most like it, in the same hundred.
        base, own = value - value % 100, spoken(pronounce(name, language)[0])
        tens, units = value % 100 // 10 * 10, value % 10
        small = {
            *range(1, 20),
            *range(20, 100, 10),
            *range(tens, tens + 10),
            *range(units, 100, 10),
        }
        if value >= 100 and not value % 100:
            scale = 10 ** (len(str(value)) - 1)
            others = [digit * scale for digit in range(1, 10)]
        else:
            others = [base + other for other in small if other]
        ranked = sorted(
            (phone_distance(own, _number_phones(other, language)), other)
            for other in others
            if other != value
        )
        in_digits = typed[start].isdecimal()
        names = [
            str(n) if in_digits else number_name(n, language) for _, n in ranked[:_MOST_OF_A_KIND]
        ]
        each.append(_swaps(typed, start, end, names))
    return _in_turn(each)


@lru_cache(1024)
def _number_phones(number: int, language: str) -> Pronunciation:
    return spoken(pronounce(number_name(number, language), language)[0])


def _with_near_words(typed: _Words, language: str) -> Iterator[_Words]:
    """One word changed, the likeliest change first."""
    if language != ENGLISH:
        return
    own, found = load_language(language), []
    for at, word in enumerate(typed):
        if not word.isalpha() or word in own.articles.split():
            continue
        # Whoever says another greeting, or another form of a word, means the phrase.
        if len(typed) > 1 and at == 0 and word in own.greetings.split():
            continue
        forms = {word, word.removesuffix("s"), f"{word}s", f"{word}es", f"{word}d", f"{word}ed"}
        phones = spoken(pronounce(word)[0])
        near = sorted(
            (edits - _EDITS_PER_DECADE * commonness(other), other)
            for edits, other in _vocabulary().near(phones, _NEAR[0] + _NEAR[1] * len(phones))
            if other not in forms
            and "'" not in other
            and edits
            and commonness(other) < max(_FUNCTION_WORD, commonness(word) + 1)
        )
        others = list(dict.fromkeys(other for _, other in near))[:MOST_RIVALS]
        found.append((-len(phones), _swaps(typed, at, at + 1, others)))
    yield from _in_turn([swaps for _, swaps in sorted(found)])


class _Vocabulary:
    """The common words' pronunciations, laid out so that all are compared with a target at once."""

    def __init__(self) -> None:
        self._words, sounds = common_sounds(COMMON)
        self._lengths = np.array(list(map(len, sounds)))
        self._classes = np.array(sounds).view(np.uint8).reshape(len(sounds), -1).T.copy()
        self._swap = np.ones((CLASSES, CLASSES), np.float32)
        for one, other in ALIKE:
            self._swap[CLASS_OF[one], CLASS_OF[other]] = 0.5
        np.fill_diagonal(self._swap, 0)

    def near(
        self, target: Pronunciation, most: float, overhang: float = 1
    ) -> list[tuple[float, str]]:
        """The words within a `phone_distance` of `most`, each after its distance."""
        chosen = np.flatnonzero(
            (self._lengths >= len(target) - most) & (self._lengths <= len(target) + most / overhang)
        )
        lengths = self._lengths[chosen]
        classes = self._classes[: lengths.max(initial=0), chosen]
        places = np.arange(len(classes) + 1, dtype=np.float32)[:, None]
        rows = np.repeat(overhang * places, len(chosen), 1)
        for phone in target:
            swapped = rows[:-1] + self._swap[CLASS_OF[phone]].take(classes)
            rows += 1
            np.minimum(rows[1:], swapped, out=rows[1:])
            for at in range(1, len(rows)):
                np.minimum(rows[at], rows[at - 1] + 1, out=rows[at])
        edits = np.where(places <= lengths, rows + overhang * (lengths - places), np.inf).min(0)
        return [(float(edits[at]), self._words[chosen[at]]) for at in np.flatnonzero(edits <= most)]


@cache
def _vocabulary() -> _Vocabulary:
    return _Vocabulary()
