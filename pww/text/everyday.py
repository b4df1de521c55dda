"""The commonest words of English, laid end to end, as a stand-in for everyday talk."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from pww.phones import BLANK, CLASS_OF, CLASSES, WORD_BREAK, Pronunciation, spoken
from pww.text.lexicon import look_up, read_part
from pww.text.normalise import words

STEPS_PER_BIT = 8
# The spotter looks for the edges of words, so a likeness inside one counts for less.
INNER_START, INNER_END = 0.15, 0.3
WORDS_PER_HOUR = 9500
# Words that someone chose as a phrase go together about this much more often than by chance.
COLLOCATION = 30


class EverydayWords:
    """The words' phones as a prefix tree, in arrays with an entry for each node, the root first."""

    def __init__(self) -> None:
        self._words = np.array(read_part("everyday/words").split())
        steps = np.frombuffer(read_part("everyday/rarity"), np.uint8)
        self._shares = np.exp2(steps / -STEPS_PER_BIT, dtype=np.float32)
        marked = np.frombuffer(read_part("everyday/classes"), np.uint8)
        breaks = np.flatnonzero(marked == BLANK)
        lengths = np.diff(breaks, prepend=-1) - 1
        # Each word's node at each depth, which is the root beyond its end.
        self._paths = np.zeros((lengths.max(), len(lengths)), np.intp)
        keys = [np.zeros(1, np.intp)]
        for depth in range(len(self._paths)):
            long = np.flatnonzero(lengths > depth)
            level = (
                self._paths[depth - 1, long] * CLASSES + marked[(breaks - lengths)[long] + depth]
            )
            level, nodes = np.unique(level, return_inverse=True)
            self._paths[depth, long] = sum(map(len, keys)) + nodes
            keys.append(level)
        self._parents, self._classes = np.divmod(np.concatenate(keys), CLASSES)
        self._ends = self._paths[lengths - 1, np.arange(len(lengths))]
        self._known = frozenset(self._words.tolist())
        self._likeness = lru_cache(1)(self._likeness_of_nodes)
        # A phrase's pronunciations mostly begin alike.
        self._forward = lru_cache(48)(self._heard)
        self._node_shares = lru_cache(2)(self._shares_without)

    @staticmethod
    def parts(
        shares: Mapping[str, float], dictionary: Mapping[str, Sequence[Pronunciation]]
    ) -> dict[str, bytes]:
        """Its parts of the lexicon file, from each word's share of all that is said."""
        said = [(word, phones) for word in shares for phones in dictionary[word]]
        bits = -np.log2([shares[word] / len(dictionary[word]) for word, _ in said])
        return {
            "everyday/words": " ".join(word for word, _ in said).encode(),
            "everyday/rarity": np.rint(bits * STEPS_PER_BIT).astype(np.uint8).tobytes(),
            "everyday/classes": bytes(
                CLASS_OF.get(phone, BLANK) for _, phones in said for phone in (*phones, WORD_BREAK)
            ),
        }

    def chance(self, phones: Pronunciation, confusion: NDArray[np.float32], own: str) -> float:
        """That talk is heard as `phones` from within some word on, other than by the word `own`.

        No threshold could keep out that word or its plural. This is the forward algorithm, with
        each node's probability kept as a multiple of the share of the words that pass through it.
        """
        forms = self._known.intersection(f"{own}{ending}".encode() for ending in ("", "s", "'s"))
        heard = self._forward(spoken(phones), confusion.tobytes(), forms)
        passing = self._node_shares(forms)[0]
        return float(INNER_END * (heard @ passing) + (1 - INNER_END) * heard[0])

    def _heard(
        self, phones: Pronunciation, confusion: bytes, forms: frozenset[bytes]
    ) -> NDArray[np.float32]:
        if not phones:
            return np.r_[1, np.full(len(self._parents) - 1, INNER_START)].astype(np.float32)
        heard = self._forward(phones[:-1], confusion, forms).take(self._parents, mode="wrap")
        heard *= self._likeness(confusion)[CLASS_OF[phones[-1]]]
        heard[0] = heard @ self._node_shares(forms)[1]
        return heard

    def _likeness_of_nodes(self, confusion: bytes) -> NDArray[np.float32]:
        return np.frombuffer(confusion, np.float32).reshape(CLASSES, -1).take(self._classes, 1)

    def _shares_without(self, forms: frozenset[bytes]) -> NDArray[np.float32]:
        """For each node, the share of the words that pass through it, and that end there."""
        shares = np.where(np.isin(self._words, list(forms)), 0, self._shares)
        passing = np.bincount(self._paths.ravel(), np.tile(shares, len(self._paths)))
        passing[0] = 0
        return np.array([passing, np.bincount(self._ends, shares, len(passing))], np.float32)


@cache
def everyday_words() -> EverydayWords:
    return EverydayWords()


def said_per_hour(text: str) -> float:
    """Roughly how often non-stop speech holds these very words."""
    rate = WORDS_PER_HOUR / COLLOCATION
    for word in words(text) or [""]:
        entry = look_up(word)
        rate *= min(COLLOCATION * 10.0 ** ((entry.commonness if entry else 0) - 9), 1)
    return rate
