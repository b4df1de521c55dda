"""The whole round, through a real sound server."""

import signal

import pytest
import soundfile

from pwwd.sinks.journal.clips import Clips
from tests.journal.support import PHRASE, Home, fill, spoken, total
from tests.sound_server import SoundServer, wait_for


@pytest.fixture
def room(clips):
    """A home whose phrase's command leaves a mark, with `say` and `marks`."""
    with SoundServer() as server, Home(server.home, server.env) as home:
        speech, marks = home.path / "speech.wav", home.path / "marks"
        soundfile.write(speech, spoken(clips), 16000)
        marks.touch()
        home.configure(
            "verify: false\nclips: {save: true}\n"
            f"phrases: [{{phrase: {PHRASE}, sensitivity: 1, command: echo ran | tee -a {marks}}}]"
        )
        home.say = lambda: server.play(speech)
        home.marks = lambda: marks.read_text().count("ran")
        yield home


def test_live_detections_are_kept_through_a_kill_and_recordings_are_not(room):
    assert b"heard" in room.run("--input", str(room.path / "speech.wav")).stdout
    assert room.report() == []
    service = room.start(ready="listening for")
    room.say()
    wait_for(lambda: any(entry.outcome for entry in room.entries()), "the command's outcome")
    service.kill()
    assert "Marked false" in room.invoke("wrong")
    (line,) = room.report()
    assert line["false"] == 1
    assert line["seconds"] > 1
    assert room.entries()[0].outcome == "exit status 0: ran"


def test_a_soak_counts_each_detection_once_and_runs_no_command(room):
    service = room.start(ready="listening for")
    soak = room.start("soak", ready="listening for")
    assert b"another soak" in room.run("soak", "--duration", "1s").stderr
    room.say()
    wait_for(lambda: all("heard" in process.log() for process in (soak, service)), "detections")
    soak.send_signal(signal.SIGINT)
    assert soak.wait(30) == 0
    assert "1 false accept in" in soak.log()
    assert [(entry.verdict, entry.setup.soak) for entry in room.entries()] == [("false", True)]
    assert room.marks() == 0
    room.say()
    wait_for(lambda: room.marks() == 1, "commands to be on again")


def test_a_soak_ends_by_itself(room):
    done = room.run("soak", "--duration", "1s", text=True)
    assert "0 false accepts" in done.stdout, done.stderr
    assert 1 <= total(room.state).seconds < 3


def test_a_review_plays_clips_aloud_fires_nothing_and_keeps_verdicts(room, clips):
    for entry in fill(room.state, [(-1, None), (-2, None), (-3, "true")]):
        Clips(room.state).save(entry, spoken(clips).tobytes())
    service = room.start(ready="listening for")
    done = room.run("review", input="what\nF\nt\n", text=True)
    assert "Marked 1 true and 1 false" in done.stdout, done.stderr
    assert "heard" in service.log()
    assert [entry.verdict for entry in room.entries()] == ["true", "false", "true"]
    assert room.marks() == 0
