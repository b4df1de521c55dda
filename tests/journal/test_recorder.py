import os
import sqlite3
import subprocess
import sys
import time
import wave
from contextlib import closing

import numpy as np
import pytest

from pww import Detection, Detector
from pww.text.phrase import Phrase
from pwwd.sinks.journal import Limits, Recorder, changes
from pwwd.sinks.journal.clips import Clips
from pwwd.sinks.journal.database import FILE_NAME, writing
from tests.journal.support import PHRASE, ROOT, entries, fill, spoken, total
from tests.sound_server import wait_for

SECOND = np.zeros(16000, np.int16)
DAY = 86_400
HEARD = Detection(PHRASE, 1.0, -3.5, 0.8, -20.0, -7.25)


@pytest.fixture
def detector():
    return Detector([PHRASE], verify=False)


def record(folder, limits, detector, audio):
    found = []
    with Recorder(folder, limits) as recorder, recorder.stream() as stream:
        for start in range(0, len(audio), 1280):
            block = audio[start : start + 1280]
            detections = detector.process(block)
            stream.heard(block, detector, detections)
            found += detections
        recorder.command_ended(found[0], "exit status 0")
    return found


def test_a_detection_is_kept_with_its_listening_time_and_no_audio(tmp_path, clips, detector):
    audio = spoken(clips)
    (heard,) = record(tmp_path, Limits(), detector, audio)
    (entry,) = entries(tmp_path)
    assert entry[2:8] == (
        *(heard.score, heard.engine_score, heard.duration, heard.level_db),
        *(None, "exit status 0"),
    )
    assert entry.setup[:5] == (PHRASE, "", 0.5, detector.model_id, "engine")
    assert entry.at == pytest.approx(time.time(), abs=60)
    assert total(tmp_path).seconds == pytest.approx(len(audio) / 16000)
    assert [path.name for path in tmp_path.rglob("*")] == [FILE_NAME]
    assert (tmp_path / FILE_NAME).stat().st_mode & 0o077 == 0


def test_a_clip_is_private_and_holds_the_phrase_and_little_else(tmp_path, clips, detector):
    audio = np.pad(spoken(clips), 160_000)
    record(tmp_path, Limits(save_clips=True), detector, audio)
    path = Clips(tmp_path).path(*entries(tmp_path))
    with wave.open(str(path)) as clip:
        saved = clip.readframes(clip.getnframes())
    assert spoken(clips).tobytes() in saved
    assert len(saved) < 5 * 32000
    assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0


def test_clips_are_capped_in_size_and_expire_even_with_saving_off(tmp_path):
    clips, made = Clips(tmp_path), fill(tmp_path, [(-1, None)] * 4)
    for entry, days_old in zip(made, (40, 3, 2, 1), strict=True):
        clips.save(entry, bytes(100_000))
        os.utime(clips.path(entry), (0, time.time() - days_old * DAY))
    Recorder(tmp_path, Limits()).close()
    assert sorted(clips.ids()) == [2, 3, 4]
    Recorder(tmp_path, Limits(clips_mb=0.25)).close()
    assert sorted(clips.ids()) == [3, 4]


def test_time_is_counted_for_the_phrases_and_settings_in_force(tmp_path, detector):
    with Recorder(tmp_path, Limits()) as recorder, recorder.stream() as stream:
        stream.heard(SECOND, detector, [])
        detector.set_phrases([Phrase(PHRASE, sensitivity=0.3), "computer"])
        stream.heard(SECOND, detector, [])
    assert total(tmp_path, phrase=PHRASE).seconds == 2
    assert total(tmp_path, phrase="Computer").seconds == 1


def test_a_locked_journal_blocks_nobody_and_loses_nothing(tmp_path, detector):
    fill(tmp_path, [], hours=0)
    with Recorder(tmp_path, Limits()) as recorder, recorder.stream() as stream:
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
            other.execute("BEGIN EXCLUSIVE")
            for _ in range(50):
                stream.heard(SECOND, detector, [HEARD])
            assert recorder.fault is None  # The writer is still in its first wait.
        wait_for(lambda: total(tmp_path).unjudged == 50)
    assert total(tmp_path).seconds == 50


WRITER = """
import resource, sys, types, numpy
from pathlib import Path
from pww import Detection
from pww.text.phrase import Phrase
from pwwd.sinks.journal import Limits, Recorder

detector = types.SimpleNamespace(phrases=(Phrase("a b"),), model_id="m", verify=True)
recorder = Recorder(Path(sys.argv[1]), Limits(save_clips=True, clips_mb=1))
stream = recorder.stream()

def hear():
    stream.heard(numpy.zeros(16000, "int16"), detector, [Detection("a b", 1, -1, 1, -20, -2)])
    recorder.flush()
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
    assert tally.seconds == tally.unjudged >= seen


def test_a_full_disk_is_reported_once_and_made_up_for(tmp_path):
    script = """
hear()
resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
for _ in range(5): hear()
assert recorder.fault
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
hear()
assert not recorder.fault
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
    with writing(tmp_path) as database:
        changes.prune(database, 0.06)
    assert (tmp_path / FILE_NAME).stat().st_size <= 60_000
    assert [total(tmp_path, **selection) for selection in selections] == before

    with writing(tmp_path) as database:
        changes.prune(database, 0.001)
    assert total(tmp_path) == before[0]
    assert total(tmp_path, days=7).false == total(tmp_path, days=7).hours / 8
    assert sum(entry.verdict is not None for entry in entries(tmp_path)) == 122
    assert entries(tmp_path)[-1] == last
