"""Durations as people type them: 90s, 10m, 1h30m."""

import re

import click

_PART = re.compile(
    r"(\d+\.?\d*|\.\d+) *(?:(s)(?:econd|ec)?|(m)(?:inute|in)?|(h)(?:our)?|(d)(?:ay)?)s? *"
)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
LONGEST_DAYS = 365


def parse_duration(duration: str) -> float:
    text = duration.lower() + "s" * duration.replace(".", "", 1).isdecimal()
    seconds = sum(
        float(number) * _UNIT_SECONDS["".join(unit)] for number, *unit in _PART.findall(text)
    )
    if _PART.sub("", text) or not 0 < seconds <= LONGEST_DAYS * _UNIT_SECONDS["d"]:
        raise click.UsageError(
            f"{duration!r} is no duration up to {LONGEST_DAYS}d: try 90s, 10m or 2h."
        )
    return seconds
