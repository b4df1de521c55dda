"""Numbers that say how easily everyday speech could pass for a phrase."""

import base64
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pww.everyday import STEPS_PER_BIT, everyday_words
from pww.phones import CLASS_OF, CLASSES, VOWELS, Pronunciation, spoken
from pww.pronounce import words
from pww.pronounce.lexicon import look_up

LEAST_CHANCE = 2.0**-100
WORDS_PER_HOUR = 9500
# Words that someone chose as a phrase go together about this much more often than by chance.
COLLOCATION = 30
Matrix = NDArray[np.float64]


class Features(NamedTuple):
    constant: float
    phones: int
    vowels: int
    log_variants: float
    log_chance_of_sounds: float
    log_chance_of_words: float


@dataclass(frozen=True)
class PhoneStatistics:
    """Two square tables over the classes, each a byte of negative log probability an entry.

    The first is how often one phone follows another, with row 0 for any place in speech. The
    second is how readily the model hears the row's phone when the column's is said.
    """

    packed: str

    def __post_init__(self) -> None:
        if len(base64.b64decode(self.packed, validate=True)) != 2 * CLASSES**2:
            raise ValueError("the phone statistics have the wrong size")

    @classmethod
    def of(cls, follows: Matrix, confusion: Matrix) -> "PhoneStatistics":
        steps = -STEPS_PER_BIT * np.log2(np.stack([follows, confusion]).clip(1e-9, 1))
        return cls(base64.b64encode(np.rint(steps).astype(np.uint8).tobytes()).decode())

    @cached_property
    def _tables(self) -> Matrix:
        steps = np.frombuffer(base64.b64decode(self.packed), np.uint8)
        return np.exp2(steps / -STEPS_PER_BIT).reshape(2, CLASSES, CLASSES)

    @cached_property
    def confusion(self) -> NDArray[np.float32]:
        return self._tables[1].astype(np.float32)

    def chance(self, pronunciation: Pronunciation) -> float:
        """That the next few phones of any speech are heard as these."""
        follows, confusion = self._tables
        next_phone = follows[0]
        for phone in spoken(pronunciation):
            next_phone = (next_phone * confusion[CLASS_OF[phone]]) @ follows
        return float(next_phone.sum())


def said_per_hour(text: str) -> float:
    """Roughly how often non-stop speech holds these very words."""
    rate = WORDS_PER_HOUR / COLLOCATION
    for word in words(text) or [""]:
        entry = look_up(word)
        rate *= min(COLLOCATION * 10.0 ** ((entry.commonness if entry else 0) - 9), 1)
    return rate


@lru_cache(1024)
def features(
    text: str, pronunciations: tuple[Pronunciation, ...], statistics: PhoneStatistics
) -> tuple[Features, ...]:
    """For each pronunciation, which shares the phrase's false accepts with the others."""
    everyday, own = everyday_words(), " ".join(words(text))
    return tuple(
        Features(
            constant=1,
            phones=len(spoken(phones)),
            vowels=sum(phone in VOWELS for phone in phones),
            log_variants=math.log2(len(pronunciations)),
            log_chance_of_sounds=math.log2(statistics.chance(phones) + LEAST_CHANCE),
            log_chance_of_words=math.log2(
                everyday.chance(phones, statistics.confusion, own) + LEAST_CHANCE
            ),
        )
        for phones in pronunciations
    )
