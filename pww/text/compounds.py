"""Finds the words in text that was typed without spaces."""

import math
from typing import NamedTuple

from pww.text.lexicon import look_up

_LONGEST_PART = 16
# Nearly every pair of letters is in the dictionary, so short parts must be everyday words.
_LEAST_COMMONNESS = {1: 7, 2: 5}
_COST_OF_A_PART = 1.0


class Split(NamedTuple):
    cost: float  # In nats, like the spelling model's.
    parts: tuple[str, ...]


def best_split(letters: str) -> Split:
    """The likeliest run of two or more dictionary words; its cost is infinite if there is none."""
    best = [Split(0, ())] + [Split(math.inf, ())] * len(letters)
    for start in range(len(letters)):
        if best[start].cost == math.inf:
            continue
        for end in range(start + 1, min(start + _LONGEST_PART, len(letters)) + 1):
            part = letters[start:end]
            entry = look_up(part) if part != letters else None
            if entry and entry.commonness >= _LEAST_COMMONNESS.get(len(part), 0):
                cost = best[start].cost + (9 - entry.commonness) * math.log(10) + _COST_OF_A_PART
                best[end] = min(best[end], Split(cost, (*best[start].parts, part)))
    return best[-1]
