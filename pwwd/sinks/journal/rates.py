"""False accepts per hour, with their uncertainty."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

from pwwd.config.settings import phrase_key
from pwwd.sinks.journal.queries import Tally
from pwwd.sinks.journal.records import Setup

TAIL = 0.025
# Above this count the Wilson-Hilferty formula is within 0.01% of the exact limits.
LARGEST_EXACT_COUNT = 100


class Rate(NamedTuple):
    """Per hour. `low` and `high` bound the 95% interval; `worst` takes the unjudged as false."""

    value: float
    low: float
    high: float
    worst: float


@dataclass(frozen=True)
class Section:
    """One phrase on one model and mode: scores can be compared only within a section."""

    phrase: str
    model: str
    mode: str
    parts: dict[Setup, Tally]

    @property
    def total(self) -> Tally:
        return sum(self.parts.values(), Tally())


def sections(tallies: dict[Setup, Tally]) -> list[Section]:
    grouped: dict[tuple[str, str, str], dict[Setup, Tally]] = defaultdict(dict)
    for setup in sorted(tallies, key=lambda setup: (setup.phrase, setup.client, setup)):
        grouped[phrase_key(setup.phrase), setup.model, setup.mode][setup] = tallies[setup]
    return [
        Section(next(iter(parts)).phrase, model, mode, parts)
        for (_, model, mode), parts in grouped.items()
    ]


def rate(tally: Tally) -> Rate | None:
    """None until there is a second of listening to divide by."""
    if tally.seconds < 1:
        return None
    counts = (tally.false, *poisson_interval(tally.false), tally.false + tally.unjudged)
    return Rate._make(count / tally.hours for count in counts)


@cache
def poisson_interval(count: int) -> tuple[float, float]:
    """Garwood's 95% limits on the mean of a Poisson variable that was seen to be `count`."""
    low = _gamma_quantile(count, TAIL) if count else 0.0
    return low, _gamma_quantile(count + 1, 1 - TAIL)


def _gamma_quantile(shape: int, share: float) -> float:
    if shape > LARGEST_EXACT_COUNT:
        deviations = NormalDist().inv_cdf(share)
        return shape * (1 - 1 / (9 * shape) + deviations / (3 * math.sqrt(shape))) ** 3
    low, high = 0.0, 2.0 * shape + 10
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if _chance_of_at_least(shape, middle) < share else (low, middle)
    return low


def _chance_of_at_least(count: int, mean: float) -> float:
    term, fewer = math.exp(-mean), 0.0
    for seen in range(1, count + 1):
        fewer += term
        term *= mean / seen
    return 1 - fewer
