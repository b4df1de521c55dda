"""Puts words together without trying every combination of their variants."""

from collections.abc import Iterable

from pww.phones import WORD_BREAK, Pronunciation
from pww.text.phrase import MOST_PRONUNCIATIONS


def join(choices: Iterable[Iterable[Pronunciation]]) -> list[Pronunciation]:
    """The best ways to take one from each list, pruned at each step.

    Those that depart from the first choice in the fewest places come first, so that every
    variant of every word is in before any mixture of two.
    """
    best: list[tuple[int, int, Pronunciation]] = [(0, 0, ())]
    for options in choices:
        longer = [
            (departures + (rank > 0), ranks + rank, (*head, WORD_BREAK, *phones))
            for rank, phones in enumerate(dict.fromkeys(options))
            for departures, ranks, head in best
        ]
        best = sorted(longer, key=lambda item: item[:2])[:MOST_PRONUNCIATIONS]
    return list(dict.fromkeys(phones[1:] for _, _, phones in best))
