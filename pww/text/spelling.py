"""Guesses a word's sound from its spelling.

The model is an n-gram over graphones, each a letter with the phones that it makes, read from
right to left. It is searched where it lies, in four byte strings, so it loads in milliseconds.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import accumulate

from pww.phones import VOWELS, Pronunciation
from pww.text.lexicon import read_part

PARTS = ("graphones", "tokens", "costs", "backoffs", "children")
# Token 0 marks both ends of a word; graphones follow, sorted by letter. A count must fit a byte.
EDGE, TOKENS = 0, 255
STEPS_PER_NAT = 10

_ROOT, _WORD_OPENING = 0, 1
_BLOCK = 64
_BEAM, _BEAM_NATS = 24, 6

# The trie's nodes that match the latest graphones, the longest match first.
type _Context = tuple[int, ...]
# A graphone's cost, its phones, and the context after it.
type _Step = tuple[int, Pronunciation, _Context]


class SpellingModel:
    def __init__(self, parts: Mapping[str, bytes]) -> None:
        graphones, self._tokens, self._costs, self._backoffs, self._children = (
            parts[name] for name in PARTS
        )
        lines = [[""], *(line.split() for line in graphones.decode().splitlines())]
        self._letters = [line[0] for line in lines]
        self._phones = [tuple(line[1:]) for line in lines]
        blocks = (self._children[at : at + _BLOCK] for at in range(0, len(self._children), _BLOCK))
        self._first_child_in_block = list(accumulate(map(sum, blocks), initial=1))
        self._steps = lru_cache(2048)(self._find_steps)

    def guess(self, letters: str) -> dict[Pronunciation, float]:
        """Pronunciations of letters a to z, each with its cost in nats, the cheapest first."""
        beam: list[tuple[int, Pronunciation, _Context]] = [(0, (), (_WORD_OPENING, _ROOT))]
        for letter in [*reversed(letters), ""]:
            longer, limit = [], math.inf
            for cost, phones, context in beam:
                shared, steps = self._steps(context, letter)
                for step, sound, following in steps:
                    if (total := cost + shared + step) > limit:
                        break
                    limit = min(limit, total + _BEAM_NATS * STEPS_PER_NAT)
                    longer.append((total, sound + phones, following))
            beam = [path for path in sorted(longer)[:_BEAM] if path[0] <= limit]

        cheapest = beam[0][0]
        shares: dict[Pronunciation, float] = defaultdict(float)
        for cost, phones, _ in beam:
            if not VOWELS.isdisjoint(phones):
                shares[phones] += math.exp((cheapest - cost) / STEPS_PER_NAT)
        return {
            phones: cheapest / STEPS_PER_NAT - math.log(shares[phones])
            for phones in sorted(shares, key=shares.__getitem__, reverse=True)
        }

    def _find_steps(self, context: _Context, letter: str) -> tuple[int, list[_Step]]:
        """A cost that they all share, and each graphone of the letter, the cheapest first."""
        node, shorter = context[0], context[1:]
        shared, backed_off = self._steps(shorter, letter) if shorter else (0, [])
        shared += self._backoffs[node]
        block, within = divmod(node, _BLOCK)
        first = self._first_child_in_block[block] + sum(self._children[node - within : node])
        end = first + self._children[node]
        first = bisect_left(self._tokens, bisect_left(self._letters, letter), first, end)
        end = bisect_left(self._tokens, bisect_right(self._letters, letter), first, end)
        if first == end:
            return shared, backed_off
        steps = {step[1]: step for step in backed_off}
        for child in range(first, end):
            sound = self._phones[self._tokens[child]]
            following = steps[sound][2] if shorter else (_ROOT,)
            steps[sound] = (self._costs[child] - shared, sound, (child, *following))
        return shared, sorted(steps.values())


@cache
def shipped_model() -> SpellingModel:
    return SpellingModel({name: read_part(f"spelling/{name}") for name in PARTS})
