"""Never silently deaf."""

import os
import resource
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

from pwwd.platform.sound.devices import Device, Unavailable, named, same_as
from tests.daemon.running import PHRASE, pwwd, refusal, write_config
from tests.sound_server import wait_for

HEAR = ("--phrase", PHRASE, "--no-verify", "--json")
LISTENING = "listening for"


@pytest.mark.parametrize(("fault", "cure"), [("kill", "start"), ("freeze", "thaw")])
def test_it_hears_again_when_the_server_is_back(room, start, speech, fault, cure):
    daemon = start(room.env, *HEAR).logs(LISTENING)
    room.play(speech)
    daemon.detects(1)
    getattr(room, fault)()
    daemon.logs("not hearing anything")
    getattr(room, cure)()
    back = time.monotonic()
    daemon.logs(LISTENING, times=2)
    assert time.monotonic() - back < 3
    room.play(speech)
    daemon.detects(2)
    assert daemon.detections[1]["time"] > daemon.detections[0]["time"]


def test_a_chosen_device_is_never_swapped(room, start, speech):
    room.plug("usb_one")
    daemon = start(room.env, *HEAR, "--device", "USB").logs("(usb_one)")
    room.plug("usb_two")
    room.unplug("usb_one")
    daemon.logs("is gone")
    assert room.recorders() == 0
    room.plug("usb_one")
    daemon.logs("(usb_one)", times=3)
    room.play(speech)
    daemon.detects(1)
    assert "usb_two" not in daemon.log
    assert "several" in refusal(pwwd(room.env, *HEAR, "--device", "USB"))
    assert "unknown device" in refusal(pwwd(room.env, *HEAR, "--device", "99"))


def test_a_service_waits_for_a_microphone_and_takes_no_monitor_or_headset(
    room, manager, start, speech
):
    room.unplug()
    in_terminal = {name: value for name, value in room.env.items() if name != "NOTIFY_SOCKET"}
    assert "monitor" in refusal(pwwd(in_terminal, *HEAR))
    assert "room.monitor" in pwwd(in_terminal, "devices").stdout

    daemon = start(room.env, *HEAR)
    messages = []
    while "READY=1" not in messages or messages.count("WATCHDOG=1") < 2:
        messages.append(manager.recv(1000).decode())
    assert daemon.log.count("no microphone") == 1
    assert room.recorders() == 0
    room.plug()
    daemon.logs(LISTENING)
    room.plug("webcam")
    room.pactl("set-default-source", "webcam")
    daemon.logs("(webcam)")
    room.plug("headset", "source_properties=device.bus=bluetooth")
    room.pactl("set-default-source", "headset")
    room.play(speech)
    daemon.detects(1)
    assert "headset" not in daemon.log
    room.unplug("webcam")
    room.unplug()
    daemon.logs("telephone quality")
    assert room.recorders() == 0


def test_it_outlives_its_capture_process_its_folder_and_a_lack_of_descriptors(room, start, speech):
    write_config(room.env, f"verify: no\nphrases: [{PHRASE}]")
    with Path("/dev/full").open("w") as full:
        daemon = start(room.env, "--json", stdout=full).logs(LISTENING)
    pid = daemon.process.pid
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    os.kill(int(child), signal.SIGSEGV)
    daemon.logs("Segmentation fault").logs(LISTENING, times=2)

    shutil.rmtree(room.home / "pwwd")
    wait_for(lambda: list(room.home.glob("pwwd/*.lock")), "the claim to be made again")
    assert "already runs" in refusal(pwwd(room.env))

    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(room.home / "pwwd" / f"{pid}.sock"))
        room.play(speech)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert "listening" in pwwd(room.env, "status").stdout

    daemon.logs("cannot write to stdout (No space left")
    assert daemon.stop() == 1


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["with its capture", "alone"])
def test_what_was_said_during_a_suspend_is_dropped(room, start, speech, send):
    daemon = start(room.env, *HEAR).logs(LISTENING)
    send(daemon.process.pid, signal.SIGSTOP)
    room.play(speech)
    time.sleep(1.2)  # What makes it stale.
    send(daemon.process.pid, signal.SIGCONT)
    daemon.logs("all zeros")
    assert daemon.detections == []
    room.play(speech)
    daemon.detects(1)


def test_what_is_said_while_a_slow_machine_is_busy_is_heard(room, start, speech):
    (room.home / "sitecustomize.py").write_text(
        "import sys, time\n"
        "if 'record' not in sys.orig_argv:\n"
        "    from pww import Detection\n"
        "    to_json = Detection.to_json\n"
        "    Detection.to_json = lambda self: time.sleep(1) or to_json(self)\n"
    )
    daemon = start(room.env | {"PYTHONPATH": str(room.home)}, *HEAR).logs(LISTENING)
    room.play(speech)
    room.play(speech)
    daemon.detects(2)
    assert "not hearing" not in daemon.log


def test_a_slow_card_and_a_jumping_date_change_nothing(room, start, speech):
    """Against these clocks the card loses a third of each second, and the date never stays put."""
    (room.home / "sitecustomize.py").write_text(
        "import random, time\n"
        "clock, date = time.clock_gettime, time.time\n"
        "time.clock_gettime = lambda which: 1.5 * clock(which)\n"
        "time.time = lambda: date() + random.uniform(-1e5, 1e5)\n"
    )
    daemon = start(room.env | {"PYTHONPATH": str(room.home)}, *HEAR, "--run", "true")
    daemon.logs("all zeros")
    room.play(speech)
    daemon.logs("exit status 0")
    assert "not hearing" not in daemon.log
    assert daemon.log.count("all zeros") == 1


def test_a_monitor_never_stands_in_for_the_microphone_of_the_same_name():
    monitor = Device("jabra.monitor", "Monitor of Jabra", 2, 16000, on_server=True, monitor=True)
    assert named([monitor], "jabra") is None
    assert named([monitor], "monitor of jabra") == named([monitor], "0") == monitor


def test_a_card_is_known_again_under_another_number():
    before, after, other = (
        Device(name, "", 1, 48000, on_server=False)
        for name in ("Yeti (hw:1,0)", "Yeti (hw:2,0)", "Webcam (hw:1,0)")
    )
    assert same_as([other, after], before) == after
    with pytest.raises(Unavailable):
        same_as([other], before)
