"""Trains the spelling model: a pruned Kneser-Ney n-gram over graphones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pww.text.spelling import EDGE, STEPS_PER_NAT, TOKENS
from pww.tools.training.lexicon.graphones import Example, Floats, Integers, align, describe

ORDER = 8
# An n-gram stays if it saves this many nats over the whole dictionary.
LEAST_GAIN = 1.0


@dataclass
class _Level:
    """All n-grams of one length, sorted. `prefix` and `suffix` index the level below."""

    prefix: Integers
    suffix: Integers
    token: Integers
    count: Integers
    chance: Floats = field(init=False)
    kept: NDArray[np.bool_] = field(init=False)


def train_spelling(examples: Sequence[Example]) -> dict[str, bytes]:
    """The parts that `SpellingModel` reads."""
    paths = align(examples, TOKENS - 1)
    graphones = np.unique(np.concatenate([path.ravel() for path in paths]))
    # Right to left, since a word's ending tends to decide its stress and so its vowels.
    rows = [np.searchsorted(graphones, path[:, ::-1]) + 1 for path in paths]
    rows = [np.pad(row, ((0, 0), (1, 1)), constant_values=EDGE) for row in rows]
    levels = _count(rows)
    _smooth_and_prune(levels)
    lines = [" ".join([letter, *phones]) for letter, phones in map(describe, graphones.tolist())]
    return {"graphones": "\n".join(lines).encode(), **_pack(levels)}


def _count(rows: list[Integers]) -> list[_Level]:
    tokens = np.concatenate([row.ravel() for row in rows])
    position = np.concatenate([np.indices(row.shape)[1].ravel() for row in rows])
    levels = []
    # The n-gram that ends at each token, at the level last counted.
    ending = np.zeros(len(tokens), np.int64)
    for length in range(1, ORDER + 1):
        places = np.flatnonzero(position >= length - 1)
        keys, first, inverse, count = np.unique(
            ending[places - 1] * TOKENS + tokens[places], True, True, True
        )
        levels.append(_Level(keys // TOKENS, ending[places[first]], keys % TOKENS, count))
        ending[places] = inverse
    return levels


def _smooth_and_prune(levels: list[_Level]) -> None:
    below = np.array([1 / len(levels[0].token)])
    for level, above in zip(levels, [*levels[1:], None], strict=True):
        count = level.count
        if above:
            # Kneser-Ney counts an n-gram's different contexts; one that opens a word has none.
            contexts = np.bincount(above.suffix, minlength=len(count))
            count = np.where(contexts > 0, contexts, count)
        discount = _discounts(count)[np.minimum(count, 3) - 1]
        total = np.bincount(level.prefix, count)[level.prefix]
        backed_off = np.bincount(level.prefix, discount)[level.prefix] / total * below[level.suffix]
        below = level.chance = (count - discount) / total + backed_off
        level.kept = level.count * np.log(level.chance / backed_off) >= LEAST_GAIN

    levels[0].kept[:] = True
    for level, lower in pairwise(reversed(levels)):
        lower.kept[level.prefix[level.kept]] = lower.kept[level.suffix[level.kept]] = True


def _discounts(count: Integers) -> Floats:
    """Chen and Goodman's estimates, for n-grams seen once, twice, and more often."""
    seen = np.bincount(count, minlength=5)[1:5] + 1
    times = np.arange(1, 4)
    ratio = seen[0] / (seen[0] + 2 * seen[1])
    discounts: Floats = np.clip(times - (times + 1) * ratio * seen[1:] / seen[:-1], 0.1, times)
    return discounts


def _pack(levels: list[_Level]) -> dict[str, bytes]:
    """A trie in breadth-first order, the root first, at one byte a node in each of four arrays."""
    children, backoffs = [np.array([len(levels[0].token)])], [np.ones(1)]
    for level, above in pairwise(levels):
        prefix, size = above.prefix[above.kept], len(level.token)
        left = 1 - np.bincount(prefix, above.chance[above.kept], size)
        left_below = 1 - np.bincount(prefix, level.chance[above.suffix[above.kept]], size)
        children.append(np.bincount(prefix, minlength=size)[level.kept])
        backoffs.append((np.maximum(left, 1e-9) / np.maximum(left_below, 1e-9))[level.kept])
    children.append(np.zeros(levels[-1].kept.sum(), np.int64))
    backoffs.append(np.ones(levels[-1].kept.sum()))
    arrays = {
        "tokens": np.concatenate([[EDGE], *(level.token[level.kept] for level in levels)]),
        "costs": _costs([np.ones(1), *(level.chance[level.kept] for level in levels)]),
        "backoffs": _costs(backoffs),
        "children": np.concatenate(children),
    }
    return {name: array.astype(np.uint8).tobytes() for name, array in arrays.items()}


def _costs(chances: list[Floats]) -> Floats:
    costs: Floats = np.clip(np.rint(-np.log(np.concatenate(chances)) * STEPS_PER_NAT), 0, 255)
    return costs
