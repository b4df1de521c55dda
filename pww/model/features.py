"""The numbers from which a pronunciation's threshold is predicted."""

import math
from functools import lru_cache
from typing import NamedTuple

from pww.model.sounds import PhoneStatistics
from pww.phones import VOWELS, Pronunciation, spoken
from pww.text.everyday import everyday_words
from pww.text.normalise import words

LEAST_CHANCE = 2.0**-100


class Features(NamedTuple):
    constant: float
    phones: int
    vowels: int
    log_variants: float
    log_chance_of_sounds: float
    log_chance_of_words: float


@lru_cache(1024)
def features_of(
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
