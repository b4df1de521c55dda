"""Trains the spelling model: a pruned Kneser-Ney n-gram over graphones.

Expectation maximisation over the dictionary first works out which letter makes which sounds.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from pww.phones import CLASS_OF, CLASSES, PHONES, Pronunciation
from pww.text.spelling import EDGE, STEPS_PER_NAT, TOKENS

Example = tuple[str, Pronunciation]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_ROUNDS = 8
# A graphone is a letter with up to two phones. Class 0 stands for no phone.
_SHAPE = (len(ascii_lowercase), CLASSES, CLASSES)
_SIZE = int(np.prod(_SHAPE))
_WIDTHS = (0, 1, 2)
_FIRST_GUESS = (0.2, 1.0, 0.02)  # By width: most letters make one phone.
# Either l of "ll" could be the silent one: this settles every such tie the same way.
_TIE_BREAK = 1e-6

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
    paths = _align(examples, TOKENS - 1)
    graphones = np.unique(np.concatenate([path.ravel() for path in paths]))
    # Right to left, since a word's ending tends to decide its stress and so its vowels.
    rows = [np.searchsorted(graphones, path[:, ::-1]) + 1 for path in paths]
    rows = [np.pad(row, ((0, 0), (1, 1)), constant_values=EDGE) for row in rows]
    levels = _count(rows)
    _smooth_and_prune(levels)
    lines = [" ".join([letter, *phones]) for letter, phones in map(_describe, graphones.tolist())]
    return {"graphones": "\n".join(lines).encode(), **_pack(levels)}


def _align(examples: Sequence[Example], most_graphones: int) -> list[Integers]:
    """Arrays with a row of graphones for each word, less the few that need rare graphones."""
    by_shape: dict[tuple[int, int], list[Example]] = defaultdict(list)
    for word, phones in examples:
        if len(phones) <= 2 * len(word):
            by_shape[len(word), len(phones)].append((word, phones))
    lattices = [_lattice(group) for group in by_shape.values()]

    widths = np.count_nonzero(np.indices(_SHAPE)[1:], axis=0)
    chance = np.take(_FIRST_GUESS, widths.ravel())
    for _ in range(_ROUNDS):
        counts = np.sum([_expected_counts(lattice, chance) for lattice in lattices], axis=0)
        chance = counts / counts.sum() + 1e-12

    paths = [_best_paths(lattice, chance) for lattice in lattices]
    uses = np.bincount(np.concatenate([path.ravel() for path in paths]))
    common = np.argsort(-uses, kind="stable")[:most_graphones]
    return [path[np.isin(path, common).all(axis=1)] for path in paths]


def _describe(graphone: int) -> Example:
    letter, *classes = np.unravel_index(graphone, _SHAPE)
    return ascii_lowercase[letter], tuple(PHONES[index - 1] for index in classes if index)


def _lattice(group: list[Example]) -> list[Integers]:
    """For each width, the graphone at [letter, first phone, word]."""
    letters = np.array([[ascii_lowercase.index(c) for c in word] for word, _ in group]).T
    phones = np.array([[CLASS_OF[phone] for phone in phones] for _, phones in group]).T
    sounds = (
        np.zeros((len(phones) + 1, len(group)), np.int64),
        phones * CLASSES,
        phones[:-1] * CLASSES + phones[1:],
    )
    return [np.ascontiguousarray(letters[:, None] * CLASSES**2 + sound) for sound in sounds]


def _expected_counts(lattice: list[Integers], chance: Floats) -> Floats:
    letters, places, words = lattice[0].shape
    arcs = [chance[graphones] for graphones in lattice]
    forward, backward = np.zeros((2, letters + 1, places, words))
    forward[0, 0] = backward[-1, -1] = 1
    for left, right in zip(range(letters), reversed(range(letters)), strict=True):
        for width in _WIDTHS:
            end = places - width
            forward[left + 1, width:] += forward[left, :end] * arcs[width][left]
            backward[right, :end] += backward[right + 1, width:] * arcs[width][right]
    forward /= forward[-1, -1].copy()
    counts = np.zeros(_SIZE)
    for width in _WIDTHS:
        share = forward[:-1, : places - width] * arcs[width] * backward[1:, width:]
        counts += np.bincount(lattice[width].ravel(), share.ravel(), _SIZE)
    return counts


def _best_paths(lattice: list[Integers], chance: Floats) -> Integers:
    letters, places, words = lattice[0].shape
    best = np.zeros((places, words))
    best[0] = 1
    widths = []
    for letter in range(letters):
        ways = np.zeros((len(_WIDTHS), places, words))
        for width in _WIDTHS:
            arcs = chance[lattice[width][letter]] * (1 - _TIE_BREAK * letter * width)
            ways[width, width:] = best[: places - width] * arcs
        best = ways.max(axis=0)
        widths.append(ways.argmax(axis=0))

    paths = np.zeros((words, letters), np.int64)
    place = np.full(words, places - 1)
    for letter in reversed(range(letters)):
        taken = widths[letter][place, np.arange(words)]
        place -= taken
        for width in _WIDTHS:
            rows = np.flatnonzero(taken == width)
            paths[rows, letter] = lattice[width][letter, place[rows], rows]
    return paths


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
