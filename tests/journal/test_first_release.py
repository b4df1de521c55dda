"""`first-release` is a home as version 0.1.0 left it: a journal of format 1, a clip and a config.

Its writer was given a tone and made-up detections, and its `init`, `wrong` and `tune` were run.
"""

import shutil
import sqlite3
import wave
from contextlib import closing
from pathlib import Path

import pytest

from pwwd.config import Flags, PhraseSettings, Settings
from pwwd.sinks.journal import Clips, Journal
from pwwd.sinks.journal.store import FILE_NAME
from tests.journal.support import second, wake

STORED = Path(__file__).with_name("first-release")


@pytest.fixture
def upgraded(home):
    shutil.copytree(STORED, home.state, copy_function=shutil.copyfile)
    home.configure((STORED / "config.yaml").read_text())
    return home


def rows(folder):
    with closing(sqlite3.connect(f"file:{folder / FILE_NAME}?mode=ro", uri=True)) as database:
        tables = ("setups", "days", "detections")
        return {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables}


def test_it_is_read_whole_and_unchanged_and_shows_no_command_s_output(upgraded):
    page = upgraded.path / "page.html"
    lines = upgraded.report("--html", str(page))
    assert [
        (line["phrase"], line["seconds"], line["false"], line["unjudged"]) for line in lines
    ] == [("sakura", 7.25, 3, 1)]
    assert [part["client"] for part in lines[0]["parts"]] == ["", "", "192.0.2.7"]
    (clip,) = Clips(upgraded.state).folder.iterdir()
    assert clip == Clips(upgraded.state).path(upgraded.entries()[0])
    with wave.open(str(clip)) as audio:
        assert audio.getnframes() == 4000
    assert page.read_text().count("<audio") == 1
    for shown in (
        page.read_text(),
        upgraded.invoke("history"),
        upgraded.invoke("history", "--json"),
    ):
        assert "exit status 0" in shown
        assert "my token" not in shown
    assert "'sakura'" in upgraded.invoke("tune")
    assert (upgraded.state / FILE_NAME).read_bytes() == (STORED / FILE_NAME).read_bytes()


def test_the_first_write_migrates_it_and_loses_nothing(upgraded):
    before = upgraded.entries()
    with Journal(Settings(), folder=upgraded.state) as journal:
        journal.handle(second())
        journal.handle(wake())
    assert upgraded.entries()[:-1] == before
    assert Clips(upgraded.state).ids() == [1]
    now = rows(upgraded.state)
    for table, old in rows(STORED).items():
        assert set(old) < {row[: len(old[0])] for row in now[table]}
    assert now["detections"][0][9] == "exit status 0: my token"


def test_its_config_means_what_it_did(upgraded):
    assert Flags(upgraded.config).load() == Settings(
        (
            PhraseSettings("sakura", 'notify-send "Heard $PWWD_PHRASE"', 0.39),
            PhraseSettings("my name", phones=("M AY N EY M", "M AA N EY M")),
        )
    )
