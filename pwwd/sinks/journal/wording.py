"""The journal in words and tables, for the terminal and for the page."""

import math
from datetime import datetime

from pwwd.sinks.journal.queries import Tally
from pwwd.sinks.journal.rates import Section, rate
from pwwd.sinks.journal.records import Entry, Setup

COLUMNS = ("", "listened", "true", "false", "unjudged", "false/hour", "95% interval")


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


def provenance(section: Section) -> str:
    return f"model {section.model}, {section.mode} mode"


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


def table(section: Section) -> list[tuple[str, ...]]:
    """The rows under `COLUMNS`."""
    return [(_circumstances(setup), *_cells(tally)) for setup, tally in section.parts.items()]


def as_text(section: Section) -> str:
    rows = [COLUMNS, *table(section)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join(["", label.ljust(first), *map(str.rjust, cells, widths, strict=False)])
        for label, *cells in rows
    ]
    title = f"{section.phrase!r} ({provenance(section)})"
    return "\n".join([title, f"  {headline(section.total)}", *lines])


def _circumstances(setup: Setup) -> str:
    facts = (
        setup.client,
        "soak" if setup.soak else "in use",
        f"sensitivity {setup.sensitivity:g}",
        setup.phones,
    )
    return ", ".join(filter(None, facts))


def _cells(tally: Tally) -> tuple[str, ...]:
    found = rate(tally)
    return (
        span(tally.seconds),
        *map(str, (tally.true, tally.false, tally.unjudged)),
        figure(found.value) if found else "-",
        f"{figure(found.low)} to {figure(found.high)}" if found else "-",
    )
