"""The parent's handle on one capture child."""

import fcntl
import json
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from pwwd.errors import MicrophoneError
from pwwd.platform import clock
from pwwd.platform.sound.devices import Device
from pwwd.platform.sound.wire import Kind, Message, unpack

# Bluetooth headsets and idle sources can take seconds to start.
OPENING_SECONDS = 5
NO_ANSWER = "the sound server or device does not answer: restart it, or plug it in again"

LONGEST_PLAY_SECONDS = 30

_PIPE_BYTES, _READ_BYTES, _LAST_WORDS_BYTES = 1 << 20, 100_000, 500


class CaptureProcess:
    """`task` is "record", "list", "chime" or "play"."""

    def __init__(self, task: str, *details: object) -> None:
        # A file, so that it is closed however this ends.
        self._timer = os.fdopen(os.timerfd_create(time.CLOCK_BOOTTIME, flags=os.TFD_CLOEXEC), "rb")
        arguments = task, json.dumps(details), str(self._timer.fileno())
        self._process = subprocess.Popen(
            [sys.executable, "-m", "pwwd.platform.sound.child", *arguments],
            # -m imports from the current folder, which must not be just any folder.
            cwd=Path(__file__).parents[3],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[self._timer.fileno()],
        )
        assert self._process.stdout
        assert self._process.stderr
        self._out, self._err = self._process.stdout.fileno(), self._process.stderr.fileno()
        with suppress(OSError):
            fcntl.fcntl(self._out, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._poll = select.poll()
        for pipe in (self._out, self._err):
            self._poll.register(pipe, select.POLLIN)
        self._unfinished = self._last_words = b""

    def send_in(self, seconds: float) -> None:
        """Asks for the next audio after this long."""
        os.timerfd_settime(self._timer.fileno(), initial=max(seconds, 1e-6))  # 0 would stop it.

    def receive(self, seconds: float) -> list[Message]:
        """What it has sent, waiting at most this long.

        Raises EOFError once it has ended, or MicrophoneError, with the reason, if it crashed.
        """
        ready = dict(self._poll.poll(max(seconds, 0) * 1000))
        # ALSA chatters on stderr, so it is shown only after a crash.
        if self._err in ready and (words := os.read(self._err, _READ_BYTES)):
            self._last_words = (self._last_words + words)[-_LAST_WORDS_BYTES:]
        if self._out not in ready:
            return []
        if not (data := os.read(self._out, _READ_BYTES)):
            raise self._ending()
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
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr, self._timer):
            assert pipe
            pipe.close()
        with suppress(subprocess.TimeoutExpired):  # It may be stuck in a driver.
            self._process.wait(1)

    def _ending(self) -> Exception:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        if not (status := self._process.returncode):
            return EOFError()
        from pwwd.platform.launch import describe_status, one_line  # It loads the log.

        last_line = self._last_words.decode(errors="replace").strip().rpartition("\n")[2]
        reason = ": ".join(filter(None, [describe_status(status), one_line(last_line)]))
        return MicrophoneError(f"the sound process died, {reason}")


def list_devices() -> list[Device]:
    """In the order that gives them their numbers."""
    return [Device(*fields) for fields in json.loads(CaptureProcess("list").result() or "[]")]


def play_chime() -> None:
    CaptureProcess("chime").result()


def play_clip(path: Path) -> None:
    """A 16-bit mono WAV file. Returns when it is over."""
    CaptureProcess("play", str(path.absolute())).result(LONGEST_PLAY_SECONDS)
