"""The whole round, through a real sound server."""

import os
import pty
import signal
import sys
import termios

import pytest
import soundfile

from pwwd.sinks.journal import Clips
from tests.journal.support import PHRASE, Home, fill, spoken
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
    fill(room.state, [(-1, None)], phrase="computer")
    service = room.start("--run", f"{sys.executable} -m pwwd wrong", ready="listening for")
    room.say()
    wait_for(lambda: room.entries()[-1].outcome, "the command's outcome")
    service.kill()
    # The command judged the detection before its own, and what it printed was not kept.
    assert [(entry.verdict, entry.outcome) for entry in room.entries()] == [
        ("false", ""),
        (None, "exit status 0"),
    ]
    assert room.report("--phrase", PHRASE)[0]["seconds"] > 1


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


def test_a_soak_ends_by_itself_and_a_muted_microphone_is_no_clean_time(room):
    done = room.run("soak", "--duration", "1s", text=True)
    assert done.returncode == 1
    assert "nothing was measured: unmute" in done.stderr
    assert room.report() == []


def test_a_review_takes_single_keys_and_holds_commands_only_around_a_clip(room, clips):
    for entry in fill(room.state, [(-1, None), (-2, None), (-3, "true")]):
        Clips(room.state).save(entry, spoken(clips).tobytes())
    service = room.start(ready="listening for")
    keyboard, terminal = pty.openpty()
    review = room.start("review", ready="Was the phrase said?", stdin=terminal)
    wait_for(lambda: "heard" in service.log(), "the clip to be heard")
    wait_for(
        lambda: '"commands": "on"' in room.invoke("status", "--json"), "commands to be on again"
    )
    assert room.marks() == 0
    room.say()
    wait_for(lambda: room.marks() == 1, "a command while the review waits")

    os.write(keyboard, b"F")
    wait_for(lambda: review.log().count("Was the phrase said?") == 2, "the second clip")
    os.write(keyboard, b"t")
    assert review.wait(30) == 0
    assert "Marked 1 true and 1 false" in review.log()
    assert [entry.verdict for entry in room.entries()] == ["true", "false", "true", None]
    assert room.marks() == 1
    assert termios.tcgetattr(terminal)[3] & termios.ICANON
    os.close(keyboard)
    os.close(terminal)
