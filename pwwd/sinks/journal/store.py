"""The journal on disk: an SQLite file that several processes share, and a folder of clips."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pww.text.phrase import Phrase
from pwwd.config.settings import ClipSettings, phrase_key
from pwwd.errors import JournalError
from pwwd.pipeline.raw_audio import as_wav
from pwwd.platform.paths import write_atomically

type Verdict = Literal["true", "false"]

FILE_NAME = "journal.sqlite3"
LOCK_WAIT_SECONDS = 10
MEGABYTE = 1_000_000
# However tight the size limit, the latest detections stay, so that they can still be judged.
NEWEST_SPARED = 100
# The day that the size limit merges old days into.
LONG_AGO = 0
# Any number that the journal holds, Unix time included, is far smaller.
LARGEST_NUMBER = 1e11

# Step n makes format n from the one before it. A new journal takes them all.
MIGRATIONS = (
    (
        """CREATE TABLE setups (
            id INTEGER PRIMARY KEY, phrase TEXT NOT NULL, phones TEXT NOT NULL,
            sensitivity REAL NOT NULL, model TEXT NOT NULL, mode TEXT NOT NULL,
            client TEXT NOT NULL, soak INTEGER NOT NULL,
            UNIQUE (phrase, phones, sensitivity, model, mode, client, soak))""",
        # `pruned` counts the detections that the size limit removed, so that rates do not change.
        """CREATE TABLE days (
            day INTEGER, setup INTEGER, seconds REAL NOT NULL, pruned INTEGER NOT NULL,
            PRIMARY KEY (day, setup)) WITHOUT ROWID""",
        """CREATE TABLE detections (
            id INTEGER PRIMARY KEY, setup INTEGER NOT NULL, day INTEGER NOT NULL, at REAL NOT NULL,
            score REAL NOT NULL, engine_score REAL NOT NULL, duration REAL NOT NULL,
            level_db REAL NOT NULL, verdict TEXT, outcome TEXT NOT NULL)""",
    ),
    (
        "ALTER TABLE setups RENAME TO old_setups",
        """CREATE TABLE setups (
            id INTEGER PRIMARY KEY, phrase TEXT NOT NULL, phones TEXT NOT NULL,
            sensitivity REAL NOT NULL, model TEXT NOT NULL, mode TEXT NOT NULL,
            client TEXT NOT NULL, soak INTEGER NOT NULL, language TEXT NOT NULL,
            UNIQUE (phrase, phones, sensitivity, model, mode, client, soak, language))""",
        "INSERT INTO setups SELECT *, 'en' FROM old_setups",
        "DROP TABLE old_setups",
        "ALTER TABLE detections ADD sentence TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE detections ADD gives_verdict INTEGER NOT NULL DEFAULT 0",
    ),
)
_OR_ADD_TO_DAY = """ON CONFLICT (day, setup) DO UPDATE
    SET seconds = seconds + excluded.seconds, pruned = pruned + excluded.pruned"""
_PHONES_SEPARATOR = " | "
_NUMBER = (int, float)


class Setup(NamedTuple):
    """Everything that a false-accept rate depends on. Time and detections are counted by it."""

    phrase: str
    phones: str  # Those that the user gave; empty where the spelling decides.
    sensitivity: float
    model: str
    mode: str
    client: str
    soak: bool
    language: str = "en"

    @classmethod
    def of(
        cls, phrase: Phrase, model: str, verify: bool, client: str = "", soak: bool = False
    ) -> Setup:
        given = phrase.phones or ()
        phones = given if isinstance(given, str) else _PHONES_SEPARATOR.join(given)
        mode = "verifier" if verify else "engine"
        sensitivity = float(phrase.sensitivity)
        return cls(phrase.text, phones, sensitivity, model, mode, client, soak, phrase.language)

    @property
    def scale(self) -> tuple[str, ...]:
        """Scores can be compared only between setups that share this."""
        return phrase_key(self.phrase), self.model, self.mode, self.phones, self.language

    def to_phrase(self) -> Phrase:
        phones = tuple(self.phones.split(_PHONES_SEPARATOR)) if self.phones else None
        return Phrase(self.phrase, phones, self.sensitivity, language=self.language)


class Entry(NamedTuple):
    """One detection."""

    setup: Setup
    at: float  # Unix time
    score: float
    engine_score: float
    duration: float
    level_db: float
    verdict: Verdict | None = None
    outcome: str = ""  # How its command ended.
    sentence: str = ""  # The template that matched what was said next.
    gives_verdict: bool = False  # Its command is `pwwd wrong` or `pwwd right`.
    id: int = 0


@dataclass(frozen=True)
class Tally:
    """Listening time, and detections by verdict."""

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


def day_of(at: float) -> int:
    """The local date of a Unix time, as a number."""
    return date.fromtimestamp(at).toordinal()


def without_output(outcome: str) -> str:
    """What a command prints may be a transcript or a token. Format 1 kept it after the status."""
    status = re.match(r"(exit status|killed by signal) \d+", outcome)
    return status[0] if status else outcome


@contextmanager
def writing(folder: Path) -> Iterator[Transaction]:
    """After a crash the file holds all of the transaction or none."""
    path = folder / FILE_NAME
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    with _connected(path) as database:
        if not path.stat().st_size:
            database.execute("PRAGMA auto_vacuum = FULL")
        database.execute("BEGIN IMMEDIATE")
        _migrate(database, _format_of(database, path))
        yield Transaction(database)
        database.commit()


@contextmanager
def viewing(
    folder: Path, phrase: str | None = None, client: str | None = None, days: int | None = None
) -> Iterator[View]:
    """A part of the journal; `days` counts back from today, which is the first.

    It changes no file. Writers wait while it lasts: read, leave, and only then talk to the user.
    """
    path = folder / FILE_NAME
    try:
        path.stat()  # A journal that cannot be reached must not pass for an empty one.
        source: Path | str = path
    except FileNotFoundError:
        source = ":memory:"
    with _connected(source) as database:
        database.execute("BEGIN")
        if (version := _format_of(database, path)) == len(MIGRATIONS):
            yield View(database, phrase, client, days)
            return
        with closing(sqlite3.connect(":memory:")) as copy:
            database.backup(copy)
            _migrate(copy, version)
            yield View(copy, phrase, client, days)


@contextmanager
def _connected(path: Path | str) -> Iterator[sqlite3.Connection]:
    # SQLite's default rollback log, unlike its write-ahead log, can be read on a full disk.
    try:
        database = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
        with closing(database):
            yield database
    # SQLite's messages can quote a damaged file, and then need be neither UTF-8 nor one line.
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        cause = repr(str(error)[:100])
        if isinstance(error, sqlite3.OperationalError):
            raise JournalError(
                f"cannot use the journal {path} ({cause}): check the disk's free space and the "
                "file's permissions, or move it away to start a new one"
            ) from error
        raise JournalError(
            f"the journal {path} is damaged ({cause}): move it away to start a new one"
        ) from error


def _format_of(database: sqlite3.Connection, path: Path) -> int:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    is_new = version == 0 and not database.execute("SELECT 1 FROM sqlite_master").fetchone()
    if not (is_new or 1 <= version <= len(MIGRATIONS)):
        raise JournalError(
            f"the journal {path} has format {version}, and this pwwd knows up to format "
            f"{len(MIGRATIONS)}: upgrade pwwd, or move the file away to start a new one"
        )
    return version


def _migrate(database: sqlite3.Connection, version: int) -> None:
    for number, statements in enumerate(MIGRATIONS[version:], version + 1):
        for statement in (*statements, f"PRAGMA user_version = {number}"):
            database.execute(statement)


class View:
    """Every question that is asked of the journal. Nothing in the file is taken on trust."""

    def __init__(
        self, database: sqlite3.Connection, phrase: str | None, client: str | None, days: int | None
    ) -> None:
        self._database = database
        rows = self._rows(
            f"SELECT id, {', '.join(Setup._fields)} FROM setups",
            (int, str, str, _NUMBER, str, str, str, int, str),
        )
        every = {row[0]: Setup._make((*row[1:-2], bool(row[-2]), row[-1])) for row in rows}
        self._setups = {
            key: setup
            for key, setup in every.items()
            if phrase_key(phrase or setup.phrase) == phrase_key(setup.phrase)
            and client in (None, setup.client)
        }
        first_day = date.today().toordinal() - days + 1 if days else LONG_AGO
        self._where = f"WHERE day >= {first_day} AND setup IN ({', '.join(map(str, self._setups))})"

    def tallies(self) -> dict[Setup, Tally]:
        """Listening time and detections, those that were pruned included."""
        found: dict[Setup, Tally] = {}
        verdicts = "sum(verdict IS 'true'), sum(verdict IS 'false'), sum(verdict IS NULL)"
        for table, columns in (
            ("days", "total(seconds), 0, 0, sum(pruned)"),
            ("detections", f"0, {verdicts}"),
        ):
            query = f"SELECT setup, {columns} FROM {table} {self._where} GROUP BY setup"
            for key, *sums in self._rows(query, (int, _NUMBER, int, int, int)):
                if min(sums) < 0:
                    raise sqlite3.DataError("a count is negative")
                setup = self._setups[key]
                found[setup] = found.get(setup, Tally()) + Tally(*sums)
        return found

    def newest_first(self, ids: Sequence[int] | None = None) -> Iterator[Entry]:
        """In the order of arrival, which a jump of the clock does not disturb."""
        among = "" if ids is None else f"AND id IN ({', '.join(map(str, ids))})"
        rows = self._rows(
            f"SELECT {', '.join(Entry._fields)} FROM detections {self._where} {among}"
            " ORDER BY id DESC",
            (int, *[_NUMBER] * 5, str | None, str, str, int, int),
        )
        for key, *values in rows:
            entry = Entry._make((self._setups[key], *values))
            if entry.at < 0 or entry.verdict not in ("true", "false", None):
                raise sqlite3.DataError("a detection has an impossible time or verdict")
            yield entry._replace(outcome=without_output(entry.outcome))

    def points(self) -> dict[Setup, list[tuple[float, float, Verdict | None]]]:
        """The time, score and verdict of every detection: much quicker than `newest_first`.

        The setup of the latest detection comes first.
        """
        found: dict[int, list[tuple[float, float, Verdict | None]]] = {}
        for key, at, score, verdict in self._database.execute(
            f"SELECT setup, at, score, verdict FROM detections {self._where}"
            f" AND at BETWEEN 0 AND {LARGEST_NUMBER}"
            f" AND score BETWEEN -{LARGEST_NUMBER} AND {LARGEST_NUMBER} ORDER BY id DESC"
        ):
            found.setdefault(key, []).append((at, score, verdict))
        return {self._setups[key]: points for key, points in found.items()}

    def _rows(self, query: str, kinds: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
        for row in self._database.execute(query):
            for value, kind in zip(row, kinds, strict=True):
                too_large = isinstance(value, _NUMBER) and abs(value) > LARGEST_NUMBER
                if too_large or not isinstance(value, kind):
                    raise sqlite3.DataError("a row holds an impossible value")
            yield row


class Transaction:
    """Every change that is made to the journal."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def add_listening(self, setup: Setup, day: int, seconds: float) -> None:
        self._execute(
            f"INSERT INTO days VALUES (?, ?, ?, 0) {_OR_ADD_TO_DAY}",
            (day, self._setup_id(setup), seconds),
        )

    def add_detection(self, entry: Entry) -> Entry:
        """Returns the entry with its id."""
        cursor = self._execute(
            "INSERT INTO detections VALUES (NULL, :setup, :day, :at, :score, :engine_score,"
            " :duration, :level_db, :verdict, :outcome, :sentence, :gives_verdict)",
            entry._asdict() | {"setup": self._setup_id(entry.setup), "day": day_of(entry.at)},
        )
        return entry._replace(id=cursor.lastrowid or 0)

    def update(self, entry: Entry, **fields: object) -> None:
        """Sets fields of a detection, unless its id now belongs to another in a new journal."""
        self._execute(
            f"UPDATE detections SET {', '.join(f'{name} = ?' for name in fields)}"
            " WHERE id = ? AND at = ?",
            (*fields.values(), entry.id, entry.at),
        )

    def prune(self, most_mb: float) -> None:
        """Gives up old detail until the journal fits. No verdict goes, and no total changes."""
        while self._bytes_used() > most_mb * MEGABYTE:
            unjudged = self._number(
                "SELECT count(*) FROM detections WHERE verdict IS NULL"
                f" AND id <= (SELECT max(id) FROM detections) - {NEWEST_SPARED}"
            )
            past_days = self._number(
                f"SELECT count(*) FROM days WHERE day > {LONG_AGO}"
                " AND day < (SELECT max(day) FROM days)"
            )
            if unjudged > past_days:
                self._drop_oldest_unjudged(unjudged // 4)
            elif past_days:
                self._merge_oldest_days(past_days // 4)
            else:
                return

    def _drop_oldest_unjudged(self, last_rank: int) -> None:
        unjudged = "FROM detections WHERE verdict IS NULL"
        last = self._number(f"SELECT id {unjudged} ORDER BY id LIMIT 1 OFFSET {last_rank}")
        self._execute(
            f"INSERT INTO days SELECT day, setup, 0, count(*) {unjudged} AND id <= {last}"
            f" GROUP BY day, setup {_OR_ADD_TO_DAY}"
        )
        self._execute(f"DELETE {unjudged} AND id <= {last}")

    def _merge_oldest_days(self, last_rank: int) -> None:
        last = self._number(
            f"SELECT day FROM days WHERE day > {LONG_AGO} ORDER BY day LIMIT 1 OFFSET {last_rank}"
        )
        oldest = f"WHERE day > {LONG_AGO} AND day <= {last}"
        self._execute(
            f"INSERT INTO days SELECT {LONG_AGO}, setup, sum(seconds), sum(pruned) FROM days"
            f" {oldest} GROUP BY setup {_OR_ADD_TO_DAY}"
        )
        self._execute(f"DELETE FROM days {oldest}")
        # Detections follow their listening time, or a report on recent days would count one alone.
        self._execute(f"UPDATE detections SET day = {LONG_AGO} {oldest}")

    def _setup_id(self, setup: Setup) -> int:
        columns, values = f"({', '.join(Setup._fields)})", f"({', '.join('?' * len(setup))})"
        self._execute(f"INSERT OR IGNORE INTO setups {columns} VALUES {values}", setup)
        return self._number(f"SELECT id FROM setups WHERE {columns} = {values}", setup)

    def _bytes_used(self) -> int:
        pages = self._number("PRAGMA page_count") - self._number("PRAGMA freelist_count")
        return pages * self._number("PRAGMA page_size")

    def _number(self, query: str, values: tuple[object, ...] = ()) -> int:
        return int(self._execute(query, values).fetchone()[0])


class Clips:
    """Saved audio: one WAV file a detection, readable by its owner alone."""

    def __init__(self, journal_folder: Path) -> None:
        self.folder = journal_folder / "clips"

    def path(self, entry: Entry) -> Path:
        # The time keeps a new journal, whose ids start again, from claiming an old clip.
        return self.folder / f"{entry.id}-{int(entry.at)}.wav"

    def ids(self) -> list[int]:
        """Of the detections that may have a clip."""
        prefixes = (path.name.partition("-")[0] for path in self.folder.glob("*.wav"))
        return [int(prefix) for prefix in prefixes if prefix.isdecimal()]

    def read(self, entry: Entry) -> bytes | None:
        try:
            return self.path(entry).read_bytes()
        except FileNotFoundError:
            return None

    def save(self, entry: Entry, pcm: bytes) -> None:
        write_atomically(self.path(entry), as_wav(pcm))

    def prune(self, limits: ClipSettings) -> None:
        """Deletes the clips that are too old, then the oldest until the rest fit."""
        found: list[tuple[os.stat_result, Path]] = []
        for path in self.folder.glob("*.wav*"):  # With any draft that a crash left.
            with suppress(FileNotFoundError):  # Another process prunes too.
                found.append((path.stat(), path))
        oldest = time.time() - limits.max_days * 86_400
        total = 0
        for status, path in sorted(found, key=lambda clip: -clip[0].st_mtime):
            total += status.st_size
            if status.st_mtime < oldest or total > limits.max_mb * MEGABYTE:
                path.unlink(missing_ok=True)
