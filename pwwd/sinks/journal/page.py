"""The report as one HTML page that needs no other file, no network and no script."""

import base64
import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import jinja2
import numpy as np
from numpy.typing import NDArray

from pww.errors import PhraseError
from pww.model.thresholds import thresholds_of
from pwwd.sinks.journal import report
from pwwd.sinks.journal.report import Section
from pwwd.sinks.journal.store import Clips, Setup, Tally, View
from pwwd.sinks.journal.tuning import present_model

MOST_LISTED = 200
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
    line: tuple[float, str] | None  # The threshold's position and label.


class Page:
    """Reads all that it needs at once, so that the journal is not held while it is drawn."""

    def __init__(self, view: View, sections: list[Section], clips: Clips) -> None:
        self._sections = sections
        self._clips = clips
        self._points = view.points()
        with_clips = list(islice(view.newest_first(clips.ids()), MOST_LISTED))
        latest = islice(view.newest_first(), MOST_LISTED)
        self._listed = sorted({*with_clips, *latest}, key=lambda entry: -entry.id)

    def render(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("pwwd.sinks.journal", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        sections = sorted(self._sections, key=lambda section: _is_outdated(section.setup))
        return templates.get_template("page.html").render(
            report=report,
            is_outdated=_is_outdated,
            now=time.time(),
            total=sum((section.total for section in sections), Tally()),
            sections=[(section, self._charts(section)) for section in sections],
            listed=[
                (entry, base64.b64encode(self._clips.read(entry) or b"").decode())
                for entry in self._listed
            ],
        )

    def _charts(self, section: Section) -> list[Chart]:
        points = [point for setup in section.parts for point in self._points.get(setup, ())]
        if not points:
            return []
        times, scores = (np.array([point[field] for point in points], float) for field in (0, 1))
        verdicts = np.array([point[2] or "unjudged" for point in points], object)
        return [
            _score_histogram(scores, verdicts, _threshold(section.setup)),
            _timeline(times, verdicts),
        ]


def _is_outdated(setup: Setup) -> bool:
    return setup.model != present_model(setup.mode == "verifier")


def _threshold(setup: Setup) -> float | None:
    """None for another model than this one, whose calibration is gone."""
    if not _is_outdated(setup):
        with suppress(PhraseError):
            return thresholds_of(setup.to_phrase(), setup.mode == "verifier").at(setup.sensitivity)
    return None


def _score_histogram(
    scores: NDArray[np.float64], verdicts: NDArray[np.object_], threshold: float | None
) -> Chart:
    shown = scores if threshold is None else np.append(scores, threshold)
    finest = max(float(np.ptp(shown)), 1.0) / (MOST_BARS / 2)
    decade = 10.0 ** math.floor(math.log10(finest))
    step = next(decade * size for size in (1, 2, 5, 10) if decade * size >= finest)
    return _chart("Detections by score", scores, verdicts, step, "{:g}".format, threshold)


def _timeline(times: NDArray[np.float64], verdicts: NDArray[np.object_]) -> Chart:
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
    verdicts: NDArray[np.object_],
    step: float,
    name: Callable[[float], str],
    threshold: float | None = None,
) -> Chart:
    """A histogram of `values` in bars `step` wide, stacked by verdict. `name` labels an edge."""
    slots = np.floor(values / step).astype(np.int64)
    shown = slots if threshold is None else np.append(slots, math.floor(threshold / step) - 1)
    used = int(np.ptp(shown)) + 1
    count = max(used, 3 * LABELS)
    first = int(shown.min()) - (count - used) // 2
    tallest = int(np.bincount(slots - first).max())
    edges = [name((first + slot) * step) for slot in range(count + 1)]
    bars, below = [], [0] * count
    for verdict in ("false", "unjudged", "true"):
        for slot, number in enumerate(np.bincount(slots[verdicts == verdict] - first).tolist()):
            if number:
                hint = f"{edges[slot]} to {edges[slot + 1]}: {number} {verdict}"
                bars.append(
                    Bar(slot / count, below[slot] / tallest, number / tallest, verdict, hint)
                )
                below[slot] += number
    labels = [(slot / count, edges[slot]) for slot in range(0, count, math.ceil(count / LABELS))]
    line = None
    if threshold is not None:
        line = (threshold / step - first) / count, f"threshold {threshold:.2f}"
    return Chart(caption, tallest, 1 / count, bars, labels, line)
