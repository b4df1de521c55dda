"""Every change that is made to the journal."""

from sqlite3 import Connection

from pwwd.sinks.journal.database import LONG_AGO
from pwwd.sinks.journal.records import MEGABYTE, Entry, Setup, Verdict, day_of

# However tight the limit, the latest detections stay, so that they can still be judged.
NEWEST_SPARED = 100
_OR_ADD_TO_DAY = """ON CONFLICT (day, setup) DO UPDATE
    SET seconds = seconds + excluded.seconds, pruned = pruned + excluded.pruned"""


def add_listening(database: Connection, setup: Setup, day: int, seconds: float) -> None:
    database.execute(
        f"INSERT INTO days VALUES (?, ?, ?, 0) {_OR_ADD_TO_DAY}",
        (day, _setup_id(database, setup), seconds),
    )


def add_detection(database: Connection, entry: Entry) -> Entry:
    """Returns the entry with its id."""
    cursor = database.execute(
        "INSERT INTO detections VALUES (NULL, :setup, :day, :at, :score, :engine_score,"
        " :duration, :level_db, :verdict, :outcome)",
        entry._asdict() | {"setup": _setup_id(database, entry.setup), "day": day_of(entry.at)},
    )
    return entry._replace(id=cursor.lastrowid or 0)


def set_outcome(database: Connection, entry: Entry, outcome: str) -> None:
    database.execute(
        "UPDATE detections SET outcome = ? WHERE id = ? AND at = ?", (outcome, entry.id, entry.at)
    )


def set_verdict(database: Connection, entry: Entry, verdict: Verdict | None) -> None:
    database.execute("UPDATE detections SET verdict = ? WHERE id = ?", (verdict, entry.id))


def prune(database: Connection, most_mb: float) -> None:
    """Gives up old detail until the journal fits. No verdict goes, and no total changes."""
    while _bytes_used(database) > most_mb * MEGABYTE:
        unjudged = _number(
            database,
            "SELECT count(*) FROM detections WHERE verdict IS NULL"
            f" AND id <= (SELECT max(id) FROM detections) - {NEWEST_SPARED}",
        )
        past_days = _number(
            database,
            f"SELECT count(*) FROM days WHERE day > {LONG_AGO}"
            " AND day < (SELECT max(day) FROM days)",
        )
        if unjudged > past_days:
            _drop_oldest_unjudged(database, unjudged // 4)
        elif past_days:
            _merge_oldest_days(database, past_days // 4)
        else:
            return


def _drop_oldest_unjudged(database: Connection, last_rank: int) -> None:
    last = _number(
        database,
        f"SELECT id FROM detections WHERE verdict IS NULL ORDER BY id LIMIT 1 OFFSET {last_rank}",
    )
    oldest = f"FROM detections WHERE verdict IS NULL AND id <= {last}"
    database.execute(
        f"INSERT INTO days SELECT day, setup, 0, count(*) {oldest} GROUP BY day, setup"
        f" {_OR_ADD_TO_DAY}"
    )
    database.execute(f"DELETE {oldest}")


def _merge_oldest_days(database: Connection, last_rank: int) -> None:
    last = _number(
        database,
        f"SELECT day FROM days WHERE day > {LONG_AGO} ORDER BY day LIMIT 1 OFFSET {last_rank}",
    )
    oldest = f"WHERE day > {LONG_AGO} AND day <= {last}"
    database.execute(
        f"INSERT INTO days SELECT {LONG_AGO}, setup, sum(seconds), sum(pruned) FROM days {oldest}"
        f" GROUP BY setup {_OR_ADD_TO_DAY}"
    )
    database.execute(f"DELETE FROM days {oldest}")
    # Detections follow their listening time, or a report on recent days would count one alone.
    database.execute(f"UPDATE detections SET day = {LONG_AGO} {oldest}")


def _setup_id(database: Connection, setup: Setup) -> int:
    columns, values = f"({', '.join(Setup._fields)})", f"({', '.join('?' * len(setup))})"
    database.execute(f"INSERT OR IGNORE INTO setups {columns} VALUES {values}", setup)
    return _number(database, f"SELECT id FROM setups WHERE {columns} = {values}", setup)


def _bytes_used(database: Connection) -> int:
    pages = _number(database, "PRAGMA page_count") - _number(database, "PRAGMA freelist_count")
    return pages * _number(database, "PRAGMA page_size")


def _number(database: Connection, query: str, values: tuple[object, ...] = ()) -> int:
    return int(database.execute(query, values).fetchone()[0])
