import os
import sqlite3
import subprocess
import sys
import time
import wave
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from pww import Understanding
from pww.text.phrase import Phrase
from pwwd.config import ClipSettings, PhraseSettings, SentenceSettings, Settings
from pwwd.pipeline.events import Understood, Wake
from pwwd.pipeline.pipeline import Pipeline
from pwwd.sinks.journal import Clips, Journal
from pwwd.sinks.journal.store import FILE_NAME, writing
from tests.journal.support import PHRASE, ROOT, entries, fill, second, spoken, total, wake
from tests.sound_server import wait_for

DAY = 86_400


def record(folder, events, **settings):
    with Journal(Settings(**settings), folder=folder) as journal:
        for event in events:
            journal.handle(event)


def events_of(audio):
    pipeline = Pipeline(Settings((PhraseSettings(PHRASE),), verify=False))
    blocks = np.split(audio, range(1280, len(audio), 1280))
    return [event for block in blocks for event in pipeline.process(block)]


def test_a_detection_is_kept_with_its_listening_time_and_no_audio(tmp_path, clips):
    audio = spoken(clips)
    events = events_of(audio)
    record(tmp_path, events)
    (heard,) = [event.detection for event in events if isinstance(event, Wake)]
    (entry,) = entries(tmp_path)
    assert entry[2:7] == (heard.score, heard.engine_score, heard.duration, heard.level_db, None)
    assert entry.setup[:5] == (PHRASE, "", 0.5, events[0].listening.model_id, "engine")
    assert entry.at == pytest.approx(time.time(), abs=60)
    assert total(tmp_path).seconds == pytest.approx(len(audio) / 16000)
    assert [path.name for path in tmp_path.rglob("*")] == [FILE_NAME]
    assert (tmp_path / FILE_NAME).stat().st_mode & 0o077 == 0


def test_a_clip_is_private_and_holds_the_phrase_and_little_else(tmp_path, clips):
    record(tmp_path, events_of(np.pad(spoken(clips), 160_000)), clips=ClipSettings(save=True))
    path = Clips(tmp_path).path(*entries(tmp_path))
    with wave.open(str(path)) as clip:
        saved = clip.readframes(clip.getnframes())
    assert spoken(clips).tobytes() in saved
    assert len(saved) < 5 * 32000
    assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0


def test_a_clip_ends_at_the_wake_if_a_sentence_follows(tmp_path):
    events = [second(), replace(wake(), awaits_sentence=True), second()]
    record(tmp_path, events, clips=ClipSettings(save=True))
    with wave.open(str(Clips(tmp_path).path(*entries(tmp_path)))) as clip:
        assert clip.getnframes() == 16_000


def test_it_keeps_the_status_and_the_template_and_no_output(tmp_path):
    with Journal(Settings(), folder=tmp_path) as journal:
        journal.handle(second())
        journal.handle(heard := wake())
        said = Understanding(heard.detection, "call secret", {"name": "secret"}, "call {name}")
        journal.handle(Understood(heard, said, SentenceSettings("call {name}")))
        journal.command_ended(heard.detection, "exit status 1: a secret")
    assert [(entry.outcome, entry.sentence) for entry in entries(tmp_path)] == [
        ("exit status 1", "call {name}")
    ]
    assert b"secret" not in (tmp_path / FILE_NAME).read_bytes()


def test_clips_are_capped_in_size_and_expire_even_with_saving_off(tmp_path):
    clips, made = Clips(tmp_path), fill(tmp_path, [(-1, None)] * 4)
    for entry, days_old in zip(made, (40, 3, 2, 1), strict=True):
        clips.save(entry, bytes(100_000))
        os.utime(clips.path(entry), (0, time.time() - days_old * DAY))
    record(tmp_path, [])
    assert sorted(clips.ids()) == [2, 3, 4]
    record(tmp_path, [], clips=ClipSettings(max_mb=0.25))
    assert sorted(clips.ids()) == [3, 4]


def test_time_is_counted_for_the_phrases_in_force_and_not_while_muted(tmp_path):
    later = second(Phrase(PHRASE, sensitivity=0.3), Phrase("computer"))
    record(tmp_path, [second(), second(dead=True), later])
    assert total(tmp_path, phrase=PHRASE).seconds == 2
    assert total(tmp_path, phrase="Computer").seconds == 1


def test_a_locked_journal_blocks_nobody_and_loses_nothing(tmp_path):
    fill(tmp_path, [], hours=0)
    with Journal(Settings(), folder=tmp_path) as journal:
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
            other.execute("BEGIN EXCLUSIVE")
            for event in [second(), wake()] * 50:
                journal.handle(event)
            assert journal.fault is None  # The writer is still in its first wait.
        wait_for(lambda: total(tmp_path).unjudged == 50)
    assert total(tmp_path).seconds == 50


WRITER = """
import resource, sys
from pathlib import Path
from pwwd.config import ClipSettings, Settings
from pwwd.sinks.journal import Journal
from tests.journal.support import second, wake

journal = Journal(Settings(clips=ClipSettings(save=True, max_mb=1)), folder=Path(sys.argv[1]))

def hear():
    journal.handle(second())
    journal.handle(wake())
    journal.flush()
"""


def writer(folder, script):
    command = [sys.executable, "-c", WRITER + script, str(folder)]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)


def test_two_writers_killed_in_mid_write_leave_a_consistent_journal(tmp_path):
    writers = [writer(tmp_path, "while True: hear()") for _ in range(2)]
    try:
        seen = wait_for(lambda: (count := total(tmp_path).unjudged) > 60 and count)
    finally:
        for process in writers:
            process.kill()
    assert [process.communicate()[1] for process in writers] == ["", ""]
    tally = total(tmp_path)
    # Each writer may have died between a second and its detection.
    assert seen <= tally.unjudged <= tally.seconds <= tally.unjudged + 2


def test_a_full_disk_is_reported_once_and_made_up_for(tmp_path):
    script = """
hear()
resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
for _ in range(5): hear()
assert journal.fault
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
hear()
assert not journal.fault
"""
    process = writer(tmp_path, script)
    log = process.communicate(timeout=60)[1]
    assert process.returncode == 0, log
    assert log.count("Listening goes on") == log.count("written again") == 1
    assert (total(tmp_path).seconds, total(tmp_path).unjudged) == (7, 7)


def test_the_size_limit_spares_verdicts_and_changes_no_rate(tmp_path):
    for days_ago in range(60, -1, -1):
        heard = [(-1, "false"), (-2, "true"), *[(-3, None)] * 60]
        fill(tmp_path, heard, hours=8, at=time.time() - days_ago * DAY, client=f"c{days_ago % 3}")
    selections = ({}, {"client": "c1"}, {"days": 7})
    before = [total(tmp_path, **selection) for selection in selections]
    last = entries(tmp_path)[-1]
    with writing(tmp_path) as transaction:
        transaction.prune(0.06)
    assert (tmp_path / FILE_NAME).stat().st_size <= 60_000
    assert [total(tmp_path, **selection) for selection in selections] == before

    with writing(tmp_path) as transaction:
        transaction.prune(0.001)
    assert total(tmp_path) == before[0]
    assert total(tmp_path, days=7).false == total(tmp_path, days=7).hours / 8
    assert sum(entry.verdict is not None for entry in entries(tmp_path)) == 122
    assert entries(tmp_path)[-1] == last
