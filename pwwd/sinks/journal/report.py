"""False accepts per hour with their uncertainty, and the journal in words and tables."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

from pwwd.sinks.journal.store import Entry, Setup, Tally

COLUMNS = ("listened", "true", "false", "unjudged", "false/hour", "95% interval")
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
    """One phrase at one sensitivity, on one scale of scores. Only such rates can be pooled."""

    parts: dict[Setup, Tally]

    @property
    def setup(self) -> Setup:
        """The first. The others differ from it in client, or in being a soak."""
        return next(iter(self.parts))

    @property
    def total(self) -> Tally:
        return sum(self.parts.values(), Tally())


def sections(tallies: dict[Setup, Tally]) -> list[Section]:
    grouped: dict[object, dict[Setup, Tally]] = defaultdict(dict)
    for setup in sorted(tallies, key=lambda setup: (setup.scale, setup.sensitivity, setup)):
        grouped[setup.scale, setup.sensitivity][setup] = tallies[setup]
    return [Section(parts) for parts in grouped.values()]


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


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    decimals = 2 - math.floor(math.log10(value)) if value else 0
    return f"{value:.{max(decimals, 0)}f}"


def span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def moment(at: float) -> str:
    return datetime.fromtimestamp(at).strftime("%Y-%m-%d %H:%M:%S")


def describe(entry: Entry) -> str:
    client = f" from {entry.setup.client}" if entry.setup.client else ""
    return f"{entry.setup.phrase!r}{client} at {moment(entry.at)}, score {entry.score:.2f}"


def provenance(setup: Setup) -> str:
    language = setup.language if setup.language != "en" else ""
    facts = (f"model {setup.model}", f"{setup.mode} mode", language, setup.phones)
    return ", ".join(filter(None, facts))


def source(setup: Setup) -> str:
    return f"{setup.client or 'microphone'}, {'soak' if setup.soak else 'in use'}"


def headline(tally: Tally) -> str:
    found = rate(tally)
    counts = f"{counted(tally.false, 'false accept')} in {span(tally.seconds)}"
    if found is None:
        return f"{counts}: too little listening for a rate."
    line = (
        f"{counts}: {figure(found.value)} per hour"
        f" (95% interval {figure(found.low)} to {figure(found.high)})."
    )
    if tally.unjudged:
        line += f" With the {tally.unjudged} unjudged it could be {figure(found.worst)} per hour."
    return line


def cells(tally: Tally) -> tuple[str, ...]:
    """One for each of `COLUMNS`."""
    found = rate(tally)
    return (
        span(tally.seconds),
        *map(str, (tally.true, tally.false, tally.unjudged)),
        figure(found.value) if found else "-",
        f"{figure(found.low)} to {figure(found.high)}" if found else "-",
    )


def as_text(section: Section) -> str:
    setup = section.setup
    rows = [(source(part), *cells(tally)) for part, tally in section.parts.items()]
    lines = [headline(section.total), *aligned([("", *COLUMNS), *rows], "<>>>>>>")]
    title = f"{setup.phrase!r} at sensitivity {setup.sensitivity:g} ({provenance(setup)})"
    return "\n  ".join([title, *lines])


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """A table's lines. `sides` has < or > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width or ''}" for side, width in zip(sides, widths, strict=True)]
    return ["  ".join(map(format, row, formats, strict=True)).rstrip() for row in rows]
