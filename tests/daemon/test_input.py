"""`pwwd --input`, and bad input of every kind that needs no sound server."""

import fcntl
import json
import signal
import subprocess
import termios
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from pww.audio import SAMPLE_RATE
from pwwd.cli._duration import parse_duration
from tests.daemon.running import PHRASE, lines, pwwd, refusal, write_config
from tests.sound_server import wait_for

HEAR = ("--phrase", PHRASE, "--no-verify", "--json")


def detections(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_file_and_a_pipe_give_the_same_lines(env, speech, phrase_audio, tmp_path):
    (found,) = detections(pwwd(env, *HEAR, "--input", speech))
    assert list(found) == ["phrase", "time", "score", "duration", "level_db"]
    assert found["time"] == pytest.approx(len(phrase_audio) / SAMPLE_RATE - 0.15, abs=0.1)
    raw = soundfile.read(speech, dtype="int16")[0].tobytes()
    for piped in (raw + b"x", speech.read_bytes()):
        assert detections(pwwd(env, *HEAR, "--input", "-", input=piped)) == [found]
    assert not (tmp_path / ".local").exists(), "a recording leaves no journal"


def test_a_phrase_that_ends_the_file_is_heard_on_the_live_channel(env, phrase_audio, tmp_path):
    voice = soxr.resample(phrase_audio, SAMPLE_RATE, 44100)
    soundfile.write(tmp_path / "a.flac", np.stack([0 * voice, voice], axis=1), 44100)
    heard = ("--phrase", PHRASE, "--json", "--input", tmp_path / "a.flac")
    assert len(detections(pwwd(env, *heard))) == 1
    assert detections(pwwd(env, *heard, "--channel", "0")) == []


def test_only_run_runs_and_it_runs_for_every_detection_in_order(env, phrase_audio, tmp_path):
    many = np.tile(np.pad(phrase_audio, (0, SAMPLE_RATE)), 12)
    soundfile.write(tmp_path / "many.wav", many, SAMPLE_RATE)
    write_config(env, f"verify: no\nphrases: [{{phrase: {PHRASE}, command: touch ~/config}}]")
    heard = ("--json", "--input", tmp_path / "many.wav")
    found = detections(pwwd(env, *heard))
    assert len(found) > 8, "more than may run at once"
    dawdle = f"[ $PWWD_TIME != {found[0]['time']} ] || sleep 0.1"
    command = f'echo chatter; {dawdle}; echo "$PWWD_TIME" >> ~/ran'
    assert detections(pwwd(env, *heard, "--run", command)) == found
    assert list(map(float, lines(tmp_path / "ran"))) == [item["time"] for item in found]
    assert not (tmp_path / "config").exists()


def test_the_microphone_s_channel_does_not_bar_a_mono_recording(env, speech):
    write_config(env, "channel: 1")
    assert len(detections(pwwd(env, *HEAR, "--input", speech))) == 1


def test_a_header_may_arrive_in_pieces(env, start, speech):
    write_config(env, "channel: 1")
    running = start(env, *HEAR, "--input", "-", stdin=subprocess.PIPE)
    with running.process.stdin as pipe:
        pipe.write(speech.read_bytes()[:12])
        pipe.flush()
        wait_for(lambda: not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))), "the first read")
        pipe.write(speech.read_bytes()[12:])
    assert running.process.wait(30) == 0
    assert len(running.detections) == 1


def test_phones_override_the_spelling(env, speech):
    flags = ("--phrase", "xyz", "--phones", "S M AA R T . M IH R ER", "--no-verify", "--json")
    assert [item["phrase"] for item in detections(pwwd(env, *flags, "--input", speech))] == ["xyz"]


def test_it_loads_no_sound_library_and_nothing_of_the_live_listener(env, speech):
    result = pwwd(env | {"PYTHONPROFILEIMPORTTIME": "1"}, *HEAR, "--input", speech)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sounddevice", "loguru", "yaml", "onnxruntime", "pwwd.sinks.journal"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_pipe_cleanly(env, start, speech, number):
    running = start(env, *HEAR, "--input", "-", stdin=subprocess.PIPE)
    with running.process.stdin as pipe:
        pipe.write(speech.read_bytes())
        pipe.flush()
        running.detects(1)
        running.process.send_signal(number)
        assert running.process.wait(30) == 0
    assert "Traceback" not in running.log


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "--phrase"),
        (("--phrase", "a"), "two phones"),
        (("--phrase", "hey you", "--phones", "HH QQ"), "'QQ'"),
        (("--phrase", "hey you", "--sensitivity", "2"), "0 to 1"),
        (("--config", "/no/such.yaml"), "/no/such.yaml"),
        ((*HEAR, "--input", "/no/such.wav"), "/no/such.wav"),
        ((*HEAR, "--input", __file__), "test_input.py"),
        (HEAR, "no microphone"),
        (("devices",), "no microphone"),
        (("status",), "not running"),
        (("stauts",), "`status`"),
        (("--phrase", "hey", "orbit"), "--phrase 'hey orbit'"),
        (("--phrase", "orbit", "wrong"), "after `wrong`"),
        (("init", "--config", "/proc/no/config.yaml"), "cannot write"),
        (("init", "--config", "/proc"), "is a folder"),
        (("init", "--config", f"{__file__}/config.yaml"), "its folder is a file"),
        (("--config", "/proc"), "is a folder"),
        (("said.wav",), "--input"),
        (("--run", "true", "soak"), "`soak` takes no --run"),
        (("pause", "soon"), "10m"),
    ],
)
def test_bad_input_gets_one_line(env, args, message):
    assert message in refusal(pwwd(env, *args))


def test_a_home_that_cannot_be_written_is_explained(env):
    nowhere = {"HOME": "/proc/no", "XDG_RUNTIME_DIR": "/proc/no"}
    assert "XDG_RUNTIME_DIR" in refusal(pwwd(env | nowhere, "status"))


def test_a_file_in_the_place_of_a_folder_is_explained(env, tmp_path):
    (tmp_path / ".local").touch()
    assert "move away the file" in refusal(pwwd(env, "wrong"))


def test_a_duration_may_be_written_in_many_ways():
    written = ["90", "1.5m", "1h30m", "5 minutes", "2 Seconds"]
    assert list(map(parse_duration, written)) == [90, 90, 5400, 300, 2]


def test_a_file_of_another_format_on_stdin_is_heard(env, phrase_audio, tmp_path):
    soundfile.write(tmp_path / "a.aiff", soxr.resample(phrase_audio, SAMPLE_RATE, 44100), 44100)
    piped = (tmp_path / "a.aiff").read_bytes()
    assert len(detections(pwwd(env, *HEAR, "--input", "-", input=piped))) == 1


def test_an_output_that_takes_nothing_is_reported(env, start, speech):
    with Path("/dev/full").open("w") as full:
        running = start(env, *HEAR, "--input", speech, stdout=full)
    assert running.process.wait(30) == 1
    assert "No space left" in running.log


def test_no_library_starts_a_sound_server(env, tmp_path):
    (spawned := tmp_path / "server").write_text("#!/bin/sh\ntouch ~/spawned")
    spawned.chmod(0o700)
    conf = f"autospawn = yes\nallow-autospawn-for-root = yes\ndaemon-binary = {spawned}"
    (tmp_path / "client.conf").write_text(conf)
    del env["PULSE_SERVER"]  # Which rules out a spawn. The runtime folder is private all the same.
    env.pop("DISPLAY", None)
    result = pwwd(env | {"PULSE_CLIENTCONFIG": str(tmp_path / "client.conf")}, "devices")
    assert "no microphone" in refusal(result)
    assert not (tmp_path / "spawned").exists()


NEWER_PORTAUDIO = """
def query_hostapis():
    alsa = {"name": "ALSA", "devices": [0], "default_input_device": 0}
    return [{"name": "PulseAudio", "devices": [1], "default_input_device": 1}, alsa]
def query_devices():
    names = "Yeti (hw:1,0)", "speakers.monitor"
    return [{"name": n, "max_input_channels": 2, "default_samplerate": 48000} for n in names]
"""


def test_newer_portaudio_lists_only_alsa_and_may_not_start(env, tmp_path):
    env |= {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    (tmp_path / "sounddevice.py").write_text(NEWER_PORTAUDIO)
    assert pwwd(env, "devices").stdout == " 0  Yeti (hw:1,0): 2 channels, default, ALSA\n"
    (tmp_path / "sounddevice.py").write_text("raise Exception('cannot connect to server')")
    assert "cannot connect to server): start the sound server" in refusal(pwwd(env, *HEAR))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("raise ImportError('no ctypes')", "no ctypes"), ("import os; os.abort()", "signal 6")],
)
def test_a_sound_process_that_dies_gives_its_reason(env, tmp_path, fault, reason):
    (tmp_path / "wave.py").write_text(fault)  # Which only that process imports.
    assert reason in refusal(pwwd(env | {"PYTHONPATH": str(tmp_path)}, "devices"))


def test_without_portaudio_the_cure_is_named(env, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes.util\nctypes.util.find_library = lambda name: None"
    )
    assert "libportaudio2" in refusal(pwwd(env | {"PYTHONPATH": str(tmp_path)}, *HEAR))
