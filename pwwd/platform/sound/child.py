"""The process that holds the sound libraries. It ends at any fault of an open device."""

import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, NoReturn

from pwwd.platform.sound import portaudio, pulse
from pwwd.platform.sound.alertness import Alertness
from pwwd.platform.sound.chime import CHIME_RATE, chime
from pwwd.platform.sound.devices import (
    SERVER_DEFAULTS,
    Device,
    Unavailable,
    default_microphone,
    named,
    same_as,
)
from pwwd.platform.sound.wire import Kind, pack

RETRY_SECONDS = 0.5


class Wish(NamedTuple):
    wanted: str | None
    channel: int | None
    last: Device | None  # What an earlier child opened for the same wish.

    def choose(self, server: pulse.Server | None) -> Device:
        sources = server.devices() if server else []
        wanted = self.wanted
        if server and wanted in (None, *SERVER_DEFAULTS):
            wanted = os.environ.get("PULSE_SOURCE")
            if not wanted:
                return default_microphone(sources)
        if self.last and self.last.on_server:
            # Opening the card through ALSA meanwhile would lock the server out of it.
            if not server:
                raise Unavailable("the sound server is not running: start it")
            return same_as(sources, self.last)
        if wanted is None:
            return default_microphone(portaudio.devices(self.channel))
        if self.last:
            return same_as(portaudio.devices(self.channel), self.last)
        if device := named(sources, wanted) or named(_all_devices(server, self.channel), wanted):
            return device
        raise Unavailable(f"unknown device {wanted!r}: plug it in, or pick one from `pwwd devices`")


def _all_devices(server: pulse.Server | None, channel: int | None = None) -> list[Device]:
    if not server:
        return portaudio.devices(channel)
    devices = server.devices()
    with suppress(portaudio.NoPortAudio):
        devices += [
            device._replace(default=False)
            for device in portaudio.devices(channel)
            if device.name not in SERVER_DEFAULTS
        ]
    return devices


def _record(wish: Wish, alertness: Alertness) -> None:
    while True:
        server = pulse.connect()
        try:
            device, blocks = _open(wish, server, alertness)
            break
        except Unavailable as problem:
            _send(Kind.PROBLEM, str(problem).encode())
        if server:
            server.close()
        time.sleep(RETRY_SECONDS)
    _send(Kind.OPENED, json.dumps(device).encode())
    for block in blocks:
        _send(Kind.AUDIO, block)


def _open(
    wish: Wish, server: pulse.Server | None, alertness: Alertness
) -> tuple[Device, Iterator[bytes]]:
    device = wish.choose(server)
    if server and device.on_server:
        pinned = wish._replace(last=device)
        return device, server.record(
            device, alertness, lambda: pinned.choose(server).name == device.name
        )
    blocks = portaudio.record(device, alertness)
    if device.name in SERVER_DEFAULTS and pulse.connect():
        # It has just come up behind that name, which could lead to any of its sources.
        os.execv(sys.executable, sys.orig_argv)
    return device, blocks


def _clip(path: str) -> tuple[bytes, int]:
    import wave

    with wave.open(path) as clip:
        return clip.readframes(clip.getnframes()), clip.getframerate()


def _send(kind: Kind, body: bytes) -> None:
    data = pack(kind, body)
    while data:
        data = data[os.write(1, data) :]


def main(task: str, details: str) -> NoReturn:
    for meant_for_parent in (signal.SIGINT, signal.SIGHUP):
        signal.signal(meant_for_parent, signal.SIG_IGN)
    alertness = Alertness()
    try:
        if task == "record":
            wanted, channel, last = json.loads(details)
            _record(Wish(wanted or None, channel, last and Device(*last)), alertness)
        elif task == "list":
            _send(Kind.DEVICES, json.dumps(_all_devices(pulse.connect())).encode())
        else:
            sound = _clip(*json.loads(details)) if task == "play" else (chime(), CHIME_RATE)
            (pulse.connect() or portaudio).play(*sound)
    except Unavailable as problem:
        _send(Kind.PROBLEM, str(problem).encode())
    except Exception as error:
        _send(Kind.PROBLEM, f"the sound system failed ({error!r}): run `pwwd doctor`".encode())
    finally:
        os._exit(0)  # The libraries' own clean-up can hang.


if __name__ == "__main__":
    main(*sys.argv[1:])
