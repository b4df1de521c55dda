"""Works out which letter makes which sounds, by expectation maximisation over the dictionary."""

from collections import defaultdict
from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from pww.phones import CLASS_OF, CLASSES, PHONES, Pronunciation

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


def align(examples: Sequence[Example], most_graphones: int) -> list[Integers]:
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


def describe(graphone: int) -> Example:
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
