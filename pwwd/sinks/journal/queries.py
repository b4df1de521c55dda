"""Every question that is asked of the journal. Nothing that the file holds is taken on trust."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from sqlite3 import Connection, DataError
from typing import Any

from pwwd.config.settings import phrase_key
from pwwd.sinks.journal.database import LONG_AGO, reading
from pwwd.sinks.journal.records import Entry, Setup

# Any number that the journal holds, Unix time included, is far smaller.
LARGEST_NUMBER = 1e11
_TEXT, _NUMBER, _VERDICT = str, (int, float), (str, type(None))


@dataclass(frozen=True)
class Selection:
    """A part of the journal. `days` counts back from today, which is the first."""

    phrase: str | None = None
    client: str | None = None
    days: int | None = None

    def includes(self, setup: Setup) -> bool:
        same_phrase = phrase_key(self.phrase or setup.phrase) == phrase_key(setup.phrase)
        return same_phrase and self.client in (None, setup.client)

    @property
    def first_day(self) -> int:
        return date.today().toordinal() - self.days + 1 if self.days else LONG_AGO


@dataclass(frozen=True)
class Tally:
    seconds: float = 0.0
    true: int = 0
    false: int = 0
    unjudged: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(value + getattr(other, name) for name, value in vars(self).items()))

    def __sub__(self, other: Tally) -> Tally:
        return Tally(*(value - getattr(other, name) for name, value in vars(self).items()))

    @property
    def hours(self) -> float:
        return self.seconds / 3600


class View:
    """The selected part of an open journal."""

    def __init__(self, database: Connection, selection: Selection) -> None:
        self._database = database
        rows = self._rows(
            f"SELECT id, {', '.join(Setup._fields)} FROM setups",
            (int, _TEXT, _TEXT, _NUMBER, _TEXT, _TEXT, _TEXT, int),
        )
        every = {row[0]: Setup._make((*row[1:-1], bool(row[-1]))) for row in rows}
        self.setups = {key: setup for key, setup in every.items() if selection.includes(setup)}
        self._where = (
            f"WHERE day >= {selection.first_day} AND setup IN ({', '.join(map(str, self.setups))})"
        )

    def tallies(self) -> dict[Setup, Tally]:
        """Listening time and detections, those that were pruned included."""
        found: dict[Setup, Tally] = {}
        for columns, table in (
            ("total(seconds), 0, 0, sum(pruned)", "days"),
            (
                "0, sum(verdict IS 'true'), sum(verdict IS 'false'), sum(verdict IS NULL)",
                "detections",
            ),
        ):
            query = f"SELECT setup, {columns} FROM {table} {self._where} GROUP BY setup"
            for key, *sums in self._rows(query, (int, _NUMBER, int, int, int)):
                if min(sums) < 0:
                    raise DataError("a count is negative")
                setup = self.setups[key]
                found[setup] = found.get(setup, Tally()) + Tally(*sums)
        return found

    def newest_first(self, ids: Sequence[int] | None = None) -> Iterator[Entry]:
        """In the order of arrival, which a jump of the clock does not disturb."""
        among = "" if ids is None else f"AND id IN ({', '.join(map(str, ids))})"
        rows = self._rows(
            f"SELECT {', '.join(Entry._fields)} FROM detections {self._where} {among}"
            " ORDER BY id DESC",
            (int, _NUMBER, _NUMBER, _NUMBER, _NUMBER, _NUMBER, _VERDICT, _TEXT, int),
        )
        for key, *values in rows:
            entry = Entry._make((self.setups[key], *values))
            if entry.at < 0 or entry.verdict not in ("true", "false", None):
                raise DataError("a detection has an impossible time or verdict")
            yield entry

    def points(self) -> list[tuple[int, float, float, int]]:
        """Setup id, time, score and verdict (1 true, -1 false, 0 none), for charts of them all."""
        return self._database.execute(
            "SELECT setup, at, score, (verdict IS 'true') - (verdict IS 'false') FROM detections"
            f" {self._where} AND at BETWEEN 0 AND {LARGEST_NUMBER}"
            f" AND score BETWEEN -{LARGEST_NUMBER} AND {LARGEST_NUMBER}"
        ).fetchall()

    def _rows(self, query: str, kinds: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
        for row in self._database.execute(query):
            for value, kind in zip(row, kinds, strict=True):
                too_large = isinstance(value, _NUMBER) and abs(value) > LARGEST_NUMBER
                if too_large or not isinstance(value, kind):
                    raise DataError("a row holds an impossible value")
            yield row


@contextmanager
def viewing(folder: Path, selection: Selection) -> Iterator[View]:
    """Writers wait while this lasts: read, leave, and only then talk to the user."""
    with reading(folder) as database:
        yield View(database, selection)
