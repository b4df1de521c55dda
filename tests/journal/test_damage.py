"""Whatever the file holds, a reader gives an answer or one line, and a writer leaves it alone."""

import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pww.errors import PwwError
from pwwd.config import Settings
from pwwd.sinks.journal import Journal, JournalError
from pwwd.sinks.journal.store import FILE_NAME, Entry, Setup
from tests.journal.support import fill, second, total

fuzz = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
CELLS = [
    *(("setups", name) for name in Setup._fields),
    *(("days", name) for name in ("day", "setup", "seconds", "pruned")),
    *(("detections", name) for name in (*Entry._fields, "day")),
]
VALUES = st.one_of(
    st.none(), st.floats(), st.integers(-(2**63), 2**63 - 1), st.text(), st.binary(max_size=4)
)


class Sound:
    def __init__(self, home):
        fill(home.state, [(-7.5, "false")], at=1.7e9, client="hall", soak=True)
        fill(home.state, [(-9.5, "false"), (-2.5, "true"), (-4.5, None)], at=1.701e9)
        self.path = home.state / FILE_NAME
        self.sound = self.path.read_bytes()


@pytest.fixture
def journal(home):
    return Sound(home)


def read_every_way(home):
    page = str(home.path / "page.html")
    for args in (("report", "--html", page), ("tune",), ("history",), ("wrong",)):
        try:
            home.invoke(*args)
        except PwwError as error:
            assert "\n" not in str(error)


def with_cell(journal, cell, value):
    path, sound = journal.path, journal.sound
    path.write_bytes(sound)
    with closing(sqlite3.connect(path)) as database, suppress(sqlite3.IntegrityError), database:
        database.execute("UPDATE OR IGNORE {} SET {} = ?".format(*cell), [value])


@fuzz
@given(st.data())
def test_changed_bytes(home, journal, data):
    path, sound = journal.path, journal.sound
    # Most of a small database is empty space.
    used = st.sampled_from(np.flatnonzero(np.frombuffer(sound, np.uint8)).tolist())
    content = bytearray(sound)
    for position, byte in data.draw(st.lists(st.tuples(used, st.integers(0, 255)), max_size=4)):
        content[position] = byte
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(sound)))])
    read_every_way(home)


@fuzz
@given(cell=st.sampled_from(CELLS), value=VALUES)
def test_changed_values(home, journal, cell, value):
    with_cell(journal, cell, value)
    read_every_way(home)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda sound: b"not a database" * 100, "damaged"),
        (lambda sound: sound.replace(b"CREATE TABLE days", b"CREATE \x80ABLE days"), "damaged"),
        (lambda sound: sound[:60] + (3).to_bytes(4, "big") + sound[64:], "format 3.*upgrade"),
    ],
)
def test_an_unusable_journal_is_named_and_left_alone(home, journal, change, complaint):
    path, content = journal.path, change(journal.sound)
    path.write_bytes(content)
    with pytest.raises(JournalError, match=complaint):
        home.invoke("report")
    with Journal(Settings(), folder=home.state) as writer:
        writer.handle(second())
        writer.flush()
        assert writer.fault
        assert path.read_bytes() == content
        path.unlink()
    assert total(home.state).seconds == 1
