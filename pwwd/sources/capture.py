"""A device's raw audio, opened again whenever it stops."""

import json
import math
import time
from collections.abc import Callable

from pwwd.errors import MicrophoneError
from pwwd.platform import clock
from pwwd.platform.sound.devices import QUIET_BLOCK_SECONDS, Device
from pwwd.platform.sound.process import NO_ANSWER, OPENING_SECONDS, CaptureProcess
from pwwd.platform.sound.wire import Kind, Message

# Audio is judged by its own age and by the pause before it, never by a running total, which a
# sound card's clock would drift away from.
STALE_SECONDS = 1.0
RESTART_SECONDS = 0.5
LONGEST_READ_SECONDS = QUIET_BLOCK_SECONDS + 0.1


class Source:
    """`device` is what is open, if anything is. Otherwise `problem` may say why not."""

    def __init__(self, wanted: str | None, channel: int | None) -> None:
        self.wanted = wanted
        self.channel = channel
        self.device: Device | None = None
        self.problem: str | None = None
        self.gaps = 0  # How often audio has been lost.
        self._last_device: Device | None = None
        self._child: CaptureProcess | None = None
        self._started = -RESTART_SECONDS
        self._last_message = 0.0
        self._last_read = math.inf
        self._flowing = False
        self._unread = b""

    def open(self) -> None:
        """Returns at once. `read` does this too."""
        if not self._child and clock.now() - self._started >= RESTART_SECONDS:
            self._started = self._last_message = clock.now()
            self._last_read = math.inf
            try:
                self._child = CaptureProcess("record", self.wanted, self.channel, self._last_device)
            except OSError as error:
                self.problem = f"cannot start capture ({error.strerror}): free some memory"

    def wait_until_open(self, give_up: Callable[[], bool] = lambda: False) -> Device | None:
        """For callers that would rather fail than wait for a device."""
        deadline = clock.now() + 2 * OPENING_SECONDS
        while not self.device and not give_up():
            self._unread = self.read()
            if not self.device and (self.problem or clock.now() > deadline):
                self.close()
                raise MicrophoneError(self.problem or NO_ANSWER)
        return self.device

    def read(self) -> bytes:
        """Fresh interleaved samples from `device`, or nothing after a short wait."""
        if self._unread:
            audio, self._unread = self._unread, b""
            return audio
        self.open()
        if not self._child:
            time.sleep(LONGEST_READ_SECONDS / 2)
            return b""
        try:
            messages = self._child.receive(LONGEST_READ_SECONDS)
        except EOFError:
            if not self._flowing:
                self.problem = self.problem or NO_ANSWER
            self.close()
            return b""
        before, self._last_read = self._last_read, clock.now()
        if self._last_read - before > STALE_SECONDS and not (self._flowing and messages):
            self.close()  # This process was asleep, so the silence is no fault of the device.
            return b""
        patience = STALE_SECONDS if self._flowing else OPENING_SECONDS
        if not messages and self._last_read - self._last_message > patience:
            self.problem = NO_ANSWER
            self.close()
        return self._fresh_audio(messages)

    def set_alert(self, alert: bool) -> None:
        """While not alert, audio comes in longer blocks, which costs far less."""
        if self._child:
            self._child.set_alert(alert)

    def close(self) -> None:
        if self._child:
            self._child.close()
        self.gaps += self._flowing
        self._child, self.device, self._flowing, self._unread = None, None, False, b""

    def _fresh_audio(self, messages: list[Message]) -> bytes:
        audio: list[bytes] = []
        oldest = clock.now() - STALE_SECONDS
        for kind, sent, body in messages:
            pause, self._last_message = sent - self._last_message, sent
            if kind == Kind.OPENED:
                self.device = self._last_device = Device(*json.loads(body))
            elif kind == Kind.PROBLEM:
                self.problem = body.decode()
            elif self._flowing and pause > STALE_SECONDS:
                # After a suspend the server hands over all that it kept, as if it were new.
                self.close()
                return b""
            elif sent < oldest:
                self.gaps += 1
            else:
                self._flowing, self.problem = True, None
                audio.append(body)
        return b"".join(audio)
