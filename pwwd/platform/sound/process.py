"""The parent's handle on one capture child."""

import fcntl
import json
import os
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pwwd.errors import MicrophoneError
from pwwd.platform import clock
from pwwd.platform.sound.devices import Device
from pwwd.platform.sound.wire import ALERT, QUIET, Kind, Message, unpack

# Bluetooth headsets and idle sources can take seconds to start.
OPENING_SECONDS = 5
NO_ANSWER = "the sound server or device does not answer: restart it, or plug it in again"

LONGEST_PLAY_SECONDS = 30

_PIPE_BYTES = 1 << 20


class CaptureProcess:
    """`task` is "record", "list", "chime" or "play"."""

    def __init__(self, task: str, *details: object) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", "pwwd.platform.sound.child", task, json.dumps(details)],
            # -m imports from the current folder, which must not be just any folder.
            cwd=Path(__file__).parents[3],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._process.stdout
        self._pipe = self._process.stdout.fileno()
        with suppress(OSError):
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._poll = select.poll()
        self._poll.register(self._pipe, select.POLLIN)
        self._unfinished = b""
        self._alert = True

    def set_alert(self, alert: bool) -> None:
        if alert != self._alert:
            self._alert = alert
            assert self._process.stdin
            with suppress(BrokenPipeError):
                os.write(self._process.stdin.fileno(), ALERT if alert else QUIET)

    def receive(self, seconds: float) -> list[Message]:
        """What it has sent, waiting at most this long. Raises EOFError once it has ended."""
        if not self._poll.poll(seconds * 1000):
            return []
        data = os.read(self._pipe, 1 << 16)
        if not data:
            raise EOFError
        messages, self._unfinished = unpack(self._unfinished + data)
        return messages

    def result(self, seconds: float = OPENING_SECONDS) -> bytes:
        """Wait for a task that ends by itself, and return what it sent."""
        deadline = clock.now() + seconds
        body = b""
        try:
            while (left := deadline - clock.now()) > 0:
                for kind, _, body in self.receive(left):
                    if kind == Kind.PROBLEM:
                        raise MicrophoneError(body.decode())
        except EOFError:
            return body
        finally:
            self.close()
        raise MicrophoneError(NO_ANSWER)

    def close(self) -> None:
        self._process.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            assert pipe
            pipe.close()
        with suppress(subprocess.TimeoutExpired):  # It may be stuck in a driver.
            self._process.wait(1)


def list_devices() -> list[Device]:
    """In the order that gives them their numbers."""
    return [Device(*fields) for fields in json.loads(CaptureProcess("list").result() or "[]")]


def play_chime() -> None:
    CaptureProcess("chime").result()


def play_clip(path: Path) -> None:
    """A 16-bit mono WAV file. Returns when it is over."""
    CaptureProcess("play", str(path.absolute())).result(LONGEST_PLAY_SECONDS)
