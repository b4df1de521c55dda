"""The process that holds the sound libraries. It ends at any fault of an open device.

A wake-up costs more than the audio that it brings. So while recording, it sleeps until a timer
that its parent sets, and then sends all that has gathered.
"""

import json
import os
import select
import signal
import sys
import threading
import time
import traceback
import wave
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, NoReturn

from pwwd.platform.sound import portaudio, pulse
from pwwd.platform.sound.chime import CHIME_RATE, chime
from pwwd.platform.sound.devices import (
    FILLING_SECONDS,
    SERVER_DEFAULTS,
    Device,
    Output,
    Unavailable,
    default_microphone,
    named,
    same_as,
)
from pwwd.platform.sound.wire import Kind, pack

RETRY_SECONDS = 0.5
TIMER_BYTES = 8


class Choice(NamedTuple):
    """The user's choice of device."""

    wanted: str | None
    channel: int | None
    last: Device | None  # What was last opened for it.

    def resolve(self, server: pulse.Server | None) -> Device:
        sources = server.devices() if server else []
        wanted = self.wanted
        if server and wanted in (None, *SERVER_DEFAULTS):
            wanted = os.environ.get("PULSE_SOURCE")
            if not wanted:
                return default_microphone(sources, self.last)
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


class Reference:
    """What the default output plays, whichever that is."""

    def __init__(self, server: pulse.Server, microphone: Device) -> None:
        self._server, self._microphone = server, microphone
        self._output: Output | None = None
        self.stream: pulse.Stream | None = None

    def follow_default(self) -> None:
        output = self._server.output(self._microphone)
        if output == self._output and (not self.stream or self.stream.alive):
            return
        if self.stream:
            self.stream.close()
        try:
            self.stream = self._server.record_monitor(output.monitor) if output.monitor else None
        except Unavailable:
            self.stream, output = None, Output(why_not=f"{output.monitor} cannot be opened")
        self._output = output
        _send(Kind.OUTPUT, json.dumps(output).encode())

    def read(self) -> bytes:
        return self.stream.read() if self.stream else b""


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


def _record(choice: Choice, with_reference: bool, timer: int) -> None:
    select.select([timer], [], [])  # Audio from before the parent is ready would be stale.
    while True:
        server = pulse.connect()
        try:
            device = choice.resolve(server)
            if server and device.on_server:
                reference = Reference(server, device) if with_reference else None
                stream = server.record(device)
                messages = _from_server(
                    server, stream, choice._replace(last=device), reference, timer
                )
            else:
                messages = _from_alsa(_open_alsa(device), timer)
            break
        except Unavailable as problem:
            _send(Kind.PROBLEM, str(problem).encode())
        if server:
            server.close()
        time.sleep(RETRY_SECONDS)
    _send(Kind.OPENED, json.dumps(device).encode())
    for message in messages:
        _write(message)


def _from_server(
    server: pulse.Server,
    stream: pulse.Stream,
    choice: Choice,
    reference: Reference | None,
    timer: int,
) -> Iterator[bytes]:
    """Ends when the device goes, or is no longer the one chosen."""
    assert choice.last
    server.changed = True
    while True:
        slept_from = time.monotonic()
        os.read(timer, TIMER_BYTES)
        server.receive(wait=False)
        if time.monotonic() - slept_from >= FILLING_SECONDS:
            server.receive_backlog([stream, reference.stream if reference else None])
        while server.changed or not (audio := stream.read()):
            if not stream.alive:
                return
            if not server.changed:
                server.receive(wait=True)
            elif choice.resolve(server).name != choice.last.name:
                return
            elif reference:
                reference.follow_default()
        # In one write, so that the parent wakes once.
        yield pack(Kind.REFERENCE, reference.read() if reference else b"") + pack(Kind.AUDIO, audio)


def _open_alsa(device: Device) -> Iterator[bytes]:
    blocks = portaudio.record(device)
    if device.name in SERVER_DEFAULTS and pulse.connect():
        # It has just come up behind that name, which could lead to any of its sources.
        os.execv(sys.executable, sys.orig_argv)
    return blocks


def _from_alsa(blocks: Iterator[bytes], timer: int) -> Iterator[bytes]:
    """A card's buffer is too short to sleep on, so only the parent is spared the wake-ups."""
    output = Output(why_not="an ALSA device gives no copy of the output; use the sound server's")
    _send(Kind.OUTPUT, json.dumps(output).encode())
    audio = b""
    for block in blocks:
        audio += block
        if select.select([timer], [], [], 0)[0]:
            os.read(timer, TIMER_BYTES)
            yield pack(Kind.AUDIO, audio)
            audio = b""


def _clip(path: str) -> tuple[bytes, int]:
    with wave.open(path) as clip:
        return clip.readframes(clip.getnframes()), clip.getframerate()


def _send(kind: Kind, body: bytes) -> None:
    _write(pack(kind, body))


def _write(data: bytes) -> None:
    while data:
        data = data[os.write(1, data) :]


def _end_with_parent() -> NoReturn:
    """On a thread of its own, so that it works even if a sound library has hung."""
    os.read(0, 1)
    os._exit(0)


def main(task: str, details: str, timer: str) -> NoReturn:
    for meant_for_parent in (signal.SIGINT, signal.SIGHUP):
        signal.signal(meant_for_parent, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # PortAudio and ALSA's plug-in load libpulse too, and would have it start a server.
    os.environ["PULSE_BINARY"] = "/bin/false"
    try:
        if task == "record":
            wanted, channel, last, with_reference = json.loads(details)
            choice = Choice(wanted or None, channel, last and Device(*last))
            _record(choice, with_reference, int(timer))
        elif task == "list":
            _send(Kind.DEVICES, json.dumps(_all_devices(pulse.connect())).encode())
        else:
            sound = _clip(*json.loads(details)) if task == "play" else (chime(), CHIME_RATE)
            (pulse.connect() or portaudio).play(*sound)
    except Unavailable as problem:
        _send(Kind.PROBLEM, str(problem).encode())
    except Exception:
        traceback.print_exc()
        os._exit(1)
    finally:
        os._exit(0)  # The libraries' own clean-up can hang.


if __name__ == "__main__":
    main(*sys.argv[1:])
