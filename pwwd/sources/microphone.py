"""A device's audio, opened again whenever it stops. It loads no NumPy, so that it opens early."""

import json
import math
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple

from pwwd.config import Settings
from pwwd.errors import MicrophoneError
from pwwd.platform import clock
from pwwd.platform.sound.devices import (
    BACKLOG_SECONDS,
    BLOCK_SECONDS,
    FILLING_SECONDS,
    Device,
    Output,
)
from pwwd.platform.sound.process import NO_ANSWER, OPENING_SECONDS, CaptureProcess
from pwwd.platform.sound.wire import Kind, Message

if TYPE_CHECKING:
    from pwwd.pipeline.raw_audio import Samples

# Audio is judged by how late it comes, never by a running total, which a sound card's clock would
# drift away from.
STALE_SECONDS = 1.0
# A slow machine may take seconds to judge a candidate, and must still hear what came meanwhile.
BUSY_SECONDS = 10
LONGEST_BLOCK_SECONDS = 0.8
RESTART_SECONDS = 0.5
# How long a read waits when nothing is due, or for what is overdue.
PATIENCE_SECONDS = 0.2


class Block(NamedTuple):
    device: Device
    pcm: bytes
    played: bytes | None  # By the speakers meanwhile, if that is known.
    new_output: bool  # The speakers changed during it.

    @property
    def frames(self) -> Samples:
        """(frames, channels), at the device's rate."""
        return _as_array(self.pcm, self.device.channels)

    @property
    def reference(self) -> Samples | None:
        """(frames, 2), at 16 kHz. It is empty while the output sleeps."""
        return None if self.played is None else _as_array(self.played, 2)


class Microphone:
    """`device` is what is open, if anything is. Otherwise `problem` may say why not."""

    def __init__(self, settings: Settings) -> None:
        self.wanted = settings.device
        self.channel = settings.channel
        self.with_reference = settings.echo_cancellation
        self.device: Device | None = None
        self.output = Output()
        self.problem: str | None = None
        self.gaps = 0  # How often audio has been lost.
        self._last_device: Device | None = None
        self._child: CaptureProcess | None = None
        self._started = -RESTART_SECONDS
        self._last_message = 0.0
        self._last_read = math.inf
        self._absences = 0.0  # As of the last message.
        self._flowing = False
        self._due: float | None = None  # When the block that was asked for should come.
        self._played, self._new_output = b"", False
        self._unread: Block | None = None

    def open(self) -> None:
        """Returns at once. `read` does this too."""
        if not self._child and clock.now() - self._started >= RESTART_SECONDS:
            self._started, self._last_read = clock.now(), math.inf
            details = self.wanted, self.channel, self._last_device, self.with_reference
            try:
                self._child = CaptureProcess("record", *details)
            except OSError as error:
                self.problem = f"cannot start capture ({error.strerror}): free some memory"

    def require_open(self, give_up: Callable[[], bool] = lambda: False) -> None:
        """For callers that would rather have a MicrophoneError than wait for a device."""
        deadline = clock.now() + 2 * OPENING_SECONDS
        while not self.device and not give_up():
            self._unread = self.read()
            if not self.device and (self.problem or clock.now() > deadline):
                self.close()
                raise MicrophoneError(self.problem or NO_ANSWER)
        if problem := self.channel_problem(self.channel):
            self.close()
            raise MicrophoneError(problem)

    def channel_problem(self, channel: int | None) -> str | None:
        if not (device := self.device) or channel is None or channel < device.channels:
            return None
        return f"{device.label} has no channel {channel}: choose from 0 to {device.channels - 1}"

    def describe_echo(self, removed_db: float | None) -> str:
        """A line for the user, given what the canceller has lately removed."""
        from pwwd.pipeline.echo import speex

        if not self.with_reference:
            return "not cancelled: `echo_cancellation` is off"
        if not self.output.monitor:
            return f"not cancelled: {self.output.why_not or 'the output is being opened'}"
        if not speex.library():
            return f"not cancelled: {speex.MISSING}"
        if removed_db is None:
            return f"nothing is playing on {self.output.monitor}"
        if removed_db < 1:
            return f"none found from {self.output.monitor}, as with headphones"
        return f"{removed_db:.0f} dB removed, from {self.output.monitor}"

    def read(self, gather: float = 0) -> Block | None:
        """The next `gather` seconds or so of fresh audio, or None after a short wait for it."""
        if block := self._unread:
            self._unread = None
            return block
        self.open()
        if not self._child:
            time.sleep(PATIENCE_SECONDS)
            return None
        if self._due is None:
            now = clock.now()
            if not self._flowing:
                self._last_message = now
            # Early by one of the device's blocks, which come when they will.
            gather = min(gather, LONGEST_BLOCK_SECONDS) - BLOCK_SECONDS
            gather -= BACKLOG_SECONDS if gather >= FILLING_SECONDS else 0
            self._due = max(self._last_message + gather, now) if self._flowing else now
            self._child.send_in(self._due - now)
        due = self._due if self._flowing else self._last_message
        try:
            messages = self._child.receive(max(due - clock.now(), 0) + PATIENCE_SECONDS)
        except EOFError:
            if not self._flowing:
                self.problem = self.problem or NO_ANSWER
        except MicrophoneError as crash:
            self.problem = str(crash)
        else:
            if self._is_timely(messages, due):
                return self._take(messages)
        self.close()
        return None

    def hurry(self) -> None:
        """From any thread: have the `read` that is waiting return what there is."""
        if child := self._child:
            with suppress(OSError, ValueError):  # It has just been closed.
                child.send_in(0)

    def blocks(self, gather: float = 0) -> Generator[Block]:
        """Until the generator is closed, or the device fails. Keep reading: old audio is lost."""
        with closing(self):
            self.require_open()
            while True:
                if block := self.read(gather):
                    yield block
                elif self.problem:
                    raise MicrophoneError(self.problem)

    def close(self) -> None:
        if self._child:
            self._child.close()
        self.gaps += self._flowing
        self._child = self.device = self._due = self._unread = None
        self._flowing, self._played, self.output = False, b"", Output()

    def _is_timely(self, messages: list[Message], due: float) -> bool:
        before, now = self._last_read, clock.now()
        self._last_read = now
        # After a suspend the server hands over all that it kept, as if it were new.
        was_away = clock.absences() - self._absences > 0.5
        oldest = STALE_SECONDS + LONGEST_BLOCK_SECONDS if was_away else BUSY_SECONDS
        if self.device and now - self._last_message > oldest:
            return False
        if messages:
            self._absences = clock.absences()
            return True
        if now - due <= (STALE_SECONDS if self._flowing else OPENING_SECONDS):
            return True
        if now - before < STALE_SECONDS:  # Otherwise the silence may be this process's own.
            self.problem = NO_ANSWER
        return False

    def _take(self, messages: list[Message]) -> Block | None:
        pcm = b""
        for kind, sent, body in messages:
            match kind:
                case Kind.AUDIO:
                    pcm += body
                    self._flowing, self._due = True, None
                    self.problem = self.channel_problem(self.channel)
                case Kind.REFERENCE:
                    self._played += body
                case Kind.OPENED:
                    self.device = self._last_device = Device(*json.loads(body))
                case Kind.OUTPUT:
                    self.output = Output(*json.loads(body))
                    self._new_output = self._flowing
                case Kind.PROBLEM:
                    self.problem = body.decode()
            self._last_message = sent
        if not pcm or not self.device:
            return None
        played = self._played if self.output.monitor else None
        block = Block(self.device, pcm, played, self._new_output)
        self._played, self._new_output = b"", False
        return None if self.problem else block


def _as_array(pcm: bytes, channels: int) -> Samples:
    import numpy as np

    return np.frombuffer(pcm, np.int16).reshape(-1, channels)


def record_blocks(settings: Settings) -> Generator[Samples]:
    """The configured microphone as the detector would hear it, until the generator is closed."""
    from pwwd.pipeline.condition import Conditioner

    conditioner = Conditioner()
    with closing(Microphone(settings).blocks()) as blocks:
        for block in blocks:
            rate, reference = block.device.rate, block.reference
            if len(samples := conditioner.process(block.frames, rate, settings.channel, reference)):
                yield samples
