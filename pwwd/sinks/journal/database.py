"""The journal's file: an SQLite database that several processes share."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pwwd.sinks.journal.records import JournalError

FILE_NAME = "journal.sqlite3"
FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 10
# The day that the size limit merges old days into.
LONG_AGO = 0

SCHEMA = (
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
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """One transaction: after a crash the file holds all of it or none."""
    path = folder / FILE_NAME
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    with _connected(path) as database:
        if not path.stat().st_size:
            database.execute("PRAGMA auto_vacuum = FULL")
        database.execute("BEGIN IMMEDIATE")
        _prepare(database, path)
        yield database
        database.commit()


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view. It creates no file, and a journal not yet begun reads as empty."""
    path = folder / FILE_NAME
    begun = path.exists() and path.stat().st_size > 0
    with _connected(path if begun else ":memory:") as database:
        database.execute("BEGIN")
        _prepare(database, path)
        yield database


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


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version == 0 and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        for statement in SCHEMA:
            database.execute(statement)
    elif version != FORMAT_VERSION:
        raise JournalError(
            f"the journal {path} has format {version}, and this pwwd knows format "
            f"{FORMAT_VERSION}: upgrade pwwd, or move the file away to start a new one"
        )
