"""Common words that sound like a phrase."""

from collections.abc import Iterator

from pww.phones import VOWELS, Pronunciation, spoken
from pww.text.lexicon import common_entries
from pww.text.normalise import words
from pww.text.phrase import Phrase

# Of 1 in a million words and up; see `Entry.commonness`.
LEAST_COMMONNESS = 3
MOST_DISTANCE_PER_PHONE = 0.27
KIN = ("P B", "T D", "K G", "F V TH DH", "S Z", "SH ZH CH JH", "M N NG", "L R W ER")
_GROUP = {phone: group for group in KIN for phone in group.split()}


def soundalikes(phrase: Phrase, count: int = 8) -> list[str]:
    """Words that are close to the whole phrase or that contain it, the most troublesome first."""
    own, found = "".join(words(phrase.text)), []
    targets = [spoken(phones) for phones in phrase.pronunciations[:8]]
    for word, entry in common_entries(LEAST_COMMONNESS):
        share = min(_distances(targets, entry.pronunciations), default=1)
        if share <= MOST_DISTANCE_PER_PHONE and word != own:
            found.append((share - 0.04 * entry.commonness, word))
    return [word for _, word in sorted(found)[:count]]


def _distances(targets: list[Pronunciation], others: tuple[Pronunciation, ...]) -> Iterator[float]:
    for target in targets:
        for other in others:
            # Each phone that the word lacks costs at least a half, which rules out most words.
            if 0.5 * sum(p not in other for p in target) <= MOST_DISTANCE_PER_PHONE * len(target):
                yield phone_distance(target, other, overhang=0.3) / len(target)


def phone_distance(target: Pronunciation, other: Pronunciation, overhang: float = 1) -> float:
    """Edits, with like sounds at half price. `overhang` prices extra phones at `other`'s ends."""
    row = [overhang * at for at in range(len(other) + 1)]
    for phone in target:
        diagonal, row[0] = row[0], row[0] + 1
        for at, heard in enumerate(other, 1):
            alike = {phone, heard} <= VOWELS or heard in _GROUP.get(phone, "").split()
            swap = diagonal + (0 if phone == heard else 0.5 if alike else 1)
            diagonal, row[at] = row[at], min(swap, row[at] + 1, row[at - 1] + 1)
    return min(cost + overhang * (len(other) - at) for at, cost in enumerate(row))
