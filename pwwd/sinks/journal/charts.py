"""The geometry of the page's charts: histograms of detections, stacked by verdict."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

VERDICT_CODES = {"false": -1, "unjudged": 0, "true": 1}
MOST_BARS = 48
LABELS = 4
MINUTE, HOUR, DAY = 60, 3600, 86_400
TIME_STEPS = {
    "minute": MINUTE,
    "10 minutes": 10 * MINUTE,
    "hour": HOUR,
    "6 hours": 6 * HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "30 days": 30 * DAY,
    "year": 365 * DAY,
    "century": 36_500 * DAY,
}


class Bar(NamedTuple):
    """Positions are shares of the plot's width and height."""

    left: float
    bottom: float
    height: float
    verdict: str
    hint: str


class Chart(NamedTuple):
    caption: str
    tallest: int
    bar_width: float
    bars: list[Bar]
    labels: list[tuple[float, str]]


def score_histogram(scores: NDArray[np.float64], verdicts: NDArray[np.float64]) -> Chart:
    finest = max(float(np.ptp(scores)), 1.0) / (MOST_BARS / 2)
    decade = 10.0 ** math.floor(math.log10(finest))
    step = next(decade * size for size in (1, 2, 5, 10) if decade * size >= finest)
    return _chart("Detections by score", scores, verdicts, step, lambda edge: f"{edge:g}")


def timeline(times: NDArray[np.float64], verdicts: NDArray[np.float64]) -> Chart:
    extent = float(np.ptp(times))
    unit, step = next(item for item in TIME_STEPS.items() if extent / item[1] < MOST_BARS * 2)
    form = "%d %b %H:%M" if step < DAY else "%d %b %Y"
    # Shifted to the local time of the last detection, so that a day's bar starts at midnight.
    offset = datetime.fromtimestamp(times.max()).astimezone().utcoffset()
    shift = offset.total_seconds() if offset else 0

    def name(edge: float) -> str:
        return datetime.fromtimestamp(edge - shift + (step >= DAY) * HOUR).strftime(form)

    return _chart(f"Timeline: detections per {unit}", times + shift, verdicts, step, name)


def _chart(
    caption: str,
    values: NDArray[np.float64],
    verdicts: NDArray[np.float64],
    step: float,
    name: Callable[[float], str],
) -> Chart:
    slots = np.floor(values / step).astype(np.int64)
    used = int(np.ptp(slots)) + 1
    count = max(used, 3 * LABELS)
    first = int(slots.min()) - (count - used) // 2
    tallest = int(np.bincount(slots - first).max())
    edges: Sequence[str] = [name((first + slot) * step) for slot in range(count + 1)]
    bars, below = [], [0] * count
    for verdict, code in VERDICT_CODES.items():
        for slot, number in enumerate(np.bincount(slots[verdicts == code] - first).tolist()):
            if number:
                hint = f"{edges[slot]} to {edges[slot + 1]}: {number} {verdict}"
                bars.append(
                    Bar(slot / count, below[slot] / tallest, number / tallest, verdict, hint)
                )
                below[slot] += number
    labels = [(slot / count, edges[slot]) for slot in range(0, count, math.ceil(count / LABELS))]
    return Chart(caption, tallest, 1 / count, bars, labels)
