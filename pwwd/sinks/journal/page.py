"""The report as one HTML page that needs no other file, no network and no script."""

import base64
import time
from collections.abc import Iterable
from itertools import islice

import jinja2
import numpy as np

from pwwd.sinks.journal import wording
from pwwd.sinks.journal.charts import Chart, score_histogram, timeline
from pwwd.sinks.journal.clips import Clips
from pwwd.sinks.journal.queries import View
from pwwd.sinks.journal.rates import Section
from pwwd.sinks.journal.records import Entry

MOST_LISTED = 200


class Page:
    """Reads all that it needs at once, so that the journal is not held while it is drawn."""

    def __init__(self, view: View, sections: list[Section], clips: Clips) -> None:
        self._sections = sections
        self._clips = clips
        self._setups = view.setups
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
        return templates.get_template("page.html").render(
            wording=wording,
            now=time.time(),
            sections=list(zip(self._sections, self._charts(), strict=True)),
            listed=[(entry, self._audio(entry)) for entry in self._listed],
        )

    def _charts(self) -> Iterable[list[Chart]]:
        setups, times, scores, verdicts = np.array(self._points, float).reshape(-1, 4).T
        ids = {setup: key for key, setup in self._setups.items()}
        for section in self._sections:
            own = np.isin(setups, [ids[setup] for setup in section.parts])
            drawn = ((score_histogram, scores), (timeline, times)) if own.any() else ()
            yield [draw(values[own], verdicts[own]) for draw, values in drawn]

    def _audio(self, entry: Entry) -> str:
        return base64.b64encode(self._clips.read(entry) or b"").decode()
