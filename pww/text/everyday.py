"""The commonest words of English, laid end to end, as a stand-in for everyday talk."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pww.phones import BLANK, CLASS_OF, WORD_BREAK, Pronunciation, spoken
from pww.text.lexicon import look_up, read_part
from pww.text.normalise import words

STEPS_PER_BIT = 8
# The spotter looks for the edges of words, so a likeness inside one counts for less.
INNER_START, INNER_END = 0.15, 0.3
WORDS_PER_HOUR = 9500
# Words that someone chose as a phrase go together about this much more often than by chance.
COLLOCATION = 30


class EverydayWords:
    def __init__(self) -> None:
        self._words = np.array(read_part("everyday/words").split())
        steps = np.frombuffer(read_part("everyday/rarity"), np.uint8)
        self._shares = np.exp2(steps / -STEPS_PER_BIT, dtype=np.float32)
        marked = np.frombuffer(read_part("everyday/classes"), np.uint8)
        self._classes = marked[marked != BLANK].astype(np.intp)
        self._lengths = np.diff(np.flatnonzero(marked == BLANK), prepend=-1) - 1
        self._ends = np.cumsum(self._lengths) - 1
        self._starts = self._ends - self._lengths + 1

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

        No threshold could keep out that word or its plural. This is the forward algorithm, with a
        state for each phone of each word.
        """
        forms = [f"{own}{ending}".encode() for ending in ("", "s", "'s")]
        shares = np.where(np.isin(self._words, forms), 0, self._shares)
        next_up = np.repeat(shares * INNER_START, self._lengths)
        next_up[self._starts] = shares
        for phone in spoken(phones):
            heard = next_up * confusion[CLASS_OF[phone]].take(self._classes)
            at_an_end = heard[self._ends].sum()
            next_up[1:] = heard[:-1]
            next_up[self._starts] = at_an_end * shares
        return float(INNER_END * heard.sum() + (1 - INNER_END) * at_an_end)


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
