"""Guesses a word's sound from its spelling.

The model is an n-gram over graphones, each a letter with the phones that it makes, read from
right to left. It is searched where it lies, in four byte strings, so it loads in milliseconds.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import accumulate

from pww.phones import VOWELS, Pronunciation
from pww.text.lexicon import read_part

PARTS = ("graphones", "tokens", "costs", "backoffs", "children")
# Token 0 marks both ends of a word; graphones follow, sorted by letter. A count must fit a byte.
EDGE, TOKENS = 0, 255
STEPS_PER_NAT = 10

_ROOT, _WORD_OPENING = 0, 1
_BLOCK = 64
_BEAM = 24

# The trie's nodes that match the latest graphones, the longest match first.
_Context = list[int]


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

    def guess(self, letters: str) -> dict[Pronunciation, float]:
        """Pronunciations of letters a to z, each with its cost in nats, the cheapest first."""
        beam: list[tuple[int, Pronunciation, _Context]] = [(0, (), [_WORD_OPENING])]
        for letter in [*reversed(letters), ""]:
            tokens = range(bisect_left(self._letters, letter), bisect_right(self._letters, letter))
            longer = [
                (cost + step, self._phones[token] + phones, following)
                for cost, phones, context in beam
                for token, (step, following) in self._steps(context, tokens).items()
            ]
            beam = sorted(longer)[:_BEAM]

        cheapest = beam[0][0]
        shares: dict[Pronunciation, float] = defaultdict(float)
        for cost, phones, _ in beam:
            if not VOWELS.isdisjoint(phones):
                shares[phones] += math.exp((cheapest - cost) / STEPS_PER_NAT)
        return {
            phones: cheapest / STEPS_PER_NAT - math.log(shares[phones])
            for phones in sorted(shares, key=shares.__getitem__, reverse=True)
        }

    def _steps(self, context: _Context, tokens: range) -> dict[int, tuple[int, _Context]]:
        """What each of the tokens would cost next, and the context after it."""
        steps: dict[int, tuple[int, _Context]] = {}
        backoff = 0
        for node in (*context, _ROOT):
            block, within = divmod(node, _BLOCK)
            first = self._first_child_in_block[block] + sum(self._children[node - within : node])
            end = first + self._children[node]
            first = bisect_left(self._tokens, tokens.start, first, end)
            for child in range(first, bisect_left(self._tokens, tokens.stop, first, end)):
                step = steps.setdefault(self._tokens[child], (backoff + self._costs[child], []))
                step[1].append(child)
            backoff += self._backoffs[node]
        return steps


@cache
def shipped_model() -> SpellingModel:
    return SpellingModel({name: read_part(f"spelling/{name}") for name in PARTS})
