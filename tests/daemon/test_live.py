"""Real speech, through a real sound server at 48 kHz in stereo."""

import json
import os
import pty
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from pww.audio import SAMPLE_RATE
from tests.daemon.running import PHRASE, PWWD, ROOT, lines, pwwd, refusal, write_config
from tests.sound_server import SoundServer, wait_for

HEAR = ("--phrase", PHRASE, "--no-verify", "--json")
LISTENING = "listening for"


def config(command, more=""):
    return f"verify: no\nphrases:\n- phrase: {PHRASE}\n  command: {json.dumps(command)}\n{more}"


def test_a_spoken_phrase_runs_the_command(room, start, speech):
    command = 'echo "$PWWD_PHRASE/$PWWD_SCORE/$PWWD_TIME" > ~/ran; echo oops >&2; exit 3'
    daemon = start(room.env, "--phrase", PHRASE, "--json", "--run", command).logs(LISTENING)
    room.play(speech)
    daemon.logs("exit status 3: oops")
    (found,) = daemon.detections
    assert lines(room.home / "ran") == ["{phrase}/{score}/{time}".format(**found)]

    pid = daemon.process.pid
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert "numpy" not in Path(f"/proc/{child}/maps").read_text()
    for process in (pid, child):
        assert int(Path(f"/proc/{process}/coredump_filter").read_text(), 16) == 0

    os.killpg(pid, signal.SIGINT)
    assert daemon.process.wait(30) == 0
    wait_for(lambda: room.recorders() == 0, "the microphone to close")
    assert PHRASE in pwwd(room.env, "report").stdout


def test_alsa_devices_are_heard_through_portaudio(room, start, speech):
    alsa = f'pcm.usbmic {{ type pulse; server "{room.env["PULSE_SERVER"]}"; device mic }}'
    (room.home / "alsa.conf").write_text(f"pcm.default {{ type pulse }}\n{alsa}")
    env = room.env | {"PULSE_SERVER": f"unix:{room.home}/none"}
    daemon = start(env, *HEAR, "--device", "USB").logs("on usbmic")
    room.play(speech)
    daemon.detects(1)
    assert "not cancelled: an ALSA device" in pwwd(env, "status").stdout


def test_an_array_s_channels_keep_their_order(start, speech, tmp_path):
    voice = soundfile.read(speech)[0]
    six = np.zeros((len(voice), 6))
    six[:, 4] = voice
    soundfile.write(tmp_path / "six.raw", six, SAMPLE_RATE, "PCM_16")
    with SoundServer(rate=SAMPLE_RATE, channels=6) as room:
        automatic, third = (start(room.env, *HEAR, *more) for more in ((), ("--channel", "3")))
        automatic.logs(LISTENING)
        third.logs(LISTENING)
        play = ["pacat", "--channels=6", "--rate=16000", "--no-remap", tmp_path / "six.raw"]
        subprocess.run(play, env=room.env, check=True)
        automatic.detects(1)
        reports = pwwd(room.env, "status", "--json").stdout.splitlines()
        heard = {(report["channel"], report["detections"]) for report in map(json.loads, reports)}
        assert heard == {(4, 1), (3, 0)}
        assert "0 to 5" in refusal(pwwd(room.env, *HEAR, "--channel", "6"))


def test_reload_applies_a_good_file_and_survives_a_broken_one(room, start, speech):
    write_config(room.env, "verify: no\nphrases: [computer]")
    daemon = start(room.env, "--json").logs(LISTENING)
    assert "already runs" in refusal(pwwd(room.env))

    write_config(room.env, config(["sh", "-c", 'echo "$0" > ~/ran', "$HOME; a"], "energy_gate: no"))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.logs("reloaded")
    for broken, message in (("phrazes: [a]", "line 1"), (config("x", "device: gone"), "'gone'")):
        write_config(room.env, broken)
        assert message in refusal(pwwd(room.env, "reload"))
    room.play(speech)
    assert wait_for(lambda: lines(room.home / "ran")) == ["$HOME; a"]
    assert daemon.log.count(LISTENING) == 1, "the microphone stayed open"

    write_config(room.env, config("true", "device: room.monitor"))
    assert pwwd(room.env, "reload").returncode == 0
    daemon.logs("(room.monitor)")
    wait_for(lambda: room.recorders() == 1, "the old device to close")


def test_a_pause_closes_the_microphone_and_outlasts_a_restart(room, start, speech):
    daemon = start(room.env, *HEAR).logs(LISTENING)
    assert pwwd(room.env, "pause").returncode == 0
    wait_for(lambda: room.recorders() == 0, "the microphone to close")
    daemon.process.kill()
    (room.home / "pwwd" / "pause.json").unlink()  # As a reboot would.

    daemon = start(room.env, *HEAR).logs("paused")
    assert json.loads(pwwd(room.env, "status", "--json").stdout)["state"] == "paused"
    assert room.recorders() == 0
    assert pwwd(room.env, "resume").returncode == 0
    daemon.logs(LISTENING)
    assert pwwd(room.env, "pause", "1s").returncode == 0
    daemon.logs(LISTENING, times=2)
    room.play(speech)
    daemon.detects(1)


def test_events_and_monitor_work_while_every_other_reader_stalls(room, start, speech):
    unread, full = os.pipe2(os.O_NONBLOCK)
    os.write(full, bytes(1 << 20))
    os.set_blocking(full, True)
    daemon = start(room.env, *HEAR, "--run", "touch ~/ran", stdout=full, stderr=full)
    (address,) = wait_for(lambda: list((room.home / "pwwd").glob("*.sock")))
    assert address.stat().st_mode & 0o077 == address.parent.stat().st_mode & 0o077 == 0
    with socket.socket(socket.AF_UNIX) as mute:
        mute.connect(str(address))
        events = start(room.env, "events")
        monitor = start(room.env, "monitor")
        wait_for(lambda: "threshold" in monitor.output)
        assert pwwd(room.env, "status").returncode == 0
        room.play(speech)
        events.detects(1)
    assert events.detections[0]["phrase"] == PHRASE
    wait_for(lambda: f'heard "{PHRASE}"' in monitor.output and " AA " in monitor.output)
    wait_for((room.home / "ran").exists)
    assert daemon.stop() == 0
    os.close(unread)
    os.close(full)


def test_commands_are_off_for_as_long_as_a_holder_lives(room, start, speech):
    daemon = start(room.env, *HEAR, "--run", "echo >> ~/ran").logs(LISTENING)
    soak = start(room.env, "soak", "--phrase", "computer", "--no-verify").logs(LISTENING)
    room.play(speech)
    daemon.logs("commands are off")
    soak.process.kill()
    room.play(speech)
    daemon.logs("exit status 0")
    assert len(lines(room.home / "ran")) == 1


@pytest.mark.parametrize(
    ("args", "ready"),
    [(HEAR, LISTENING), (("serve", *HEAR[:3], "--uri", "tcp://127.0.0.1:0"), "Serving")],
)
def test_closing_the_terminal_ends_it(room, args, ready):
    terminal, inside = pty.openpty()
    command = ["setsid", "--ctty", *PWWD, *args]
    process = subprocess.Popen(command, env=room.env, cwd=ROOT, stdin=inside, stderr=inside)
    try:
        wait_for(lambda: ready.encode() in os.read(terminal, 1000))
        os.close(terminal)
        assert process.wait(30) == 0
    finally:
        process.kill()
        os.close(inside)


def test_doctor_says_what_to_fix(room):
    room.plug("headset", "source_properties=device.bus=bluetooth")
    room.pactl("set-source-mute", "headset", "1")
    write_config(room.env, config("no-such-program x", "device: headset"))
    result = pwwd(room.env, "doctor")
    assert result.returncode == 1
    for expected in ("set-source-mute", "Bluetooth", "no-such-program", "pwwd install-service"):
        assert expected in result.stdout
    assert "echo: not cancelled: this input is a copy of the output" in result.stdout


def test_speech_is_found_beside_a_channel_that_hisses(room, start, phrase_audio):
    voice = np.tile(np.pad(phrase_audio, (0, SAMPLE_RATE // 2)), 30)
    hiss = np.random.default_rng(0).normal(0, [185, 5], (len(voice), 2))  # -45 dBFS on the first
    both = (hiss + np.c_[0 * voice, voice]).clip(-32768, 32767).astype(np.int16)
    soundfile.write(room.home / "both.wav", both, SAMPLE_RATE)
    with subprocess.Popen(["paplay", room.home / "both.wav"], env=room.env) as player:
        daemon = start(room.env, *HEAR)
        right, wrong = (start(room.env, "doctor", *more) for more in ((), ("--channel", "0")))
        assert (right.process.wait(30), wrong.process.wait(30)) == (0, 1)
        daemon.detects(1)
        player.kill()
    assert "channel 1 (in use)" in right.output
    assert "give `--channel 1`" in wrong.output
