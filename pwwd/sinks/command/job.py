"""What one detection sets off: the chime, the wait for its request, and the command."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from loguru import logger

from pww import Detection
from pww.errors import PwwError
from pwwd.config.settings import Command, PhraseSettings
from pwwd.errors import MicrophoneError, Refused
from pwwd.pipeline.request import Request
from pwwd.platform import clock
from pwwd.platform.sound.process import play_chime
from pwwd.platform.systemd import why_locked as screen_is_locked
from pwwd.sinks.command.echoes import Run
from pwwd.sinks.command.launch import Ended, run_command
from pwwd.sinks.command.request_files import request_file
from pwwd.sinks.command.sound_watch import watch_for_sound

LATE_SECONDS = 2


@dataclass(eq=False)
class Job:
    """`on_outcome` is called once for a command: with how it ended, or why it was not run."""

    phrase: PhraseSettings
    detection: Detection
    on_outcome: Callable[[Detection, str], None]
    run: Run | None = None  # Only what was heard live has one.
    request: Request | None = None
    ended: threading.Event = field(default_factory=threading.Event)
    unix_time: str = field(default_factory=lambda: f"{time.time():.3f}")

    def carry_out(self, on_end: Callable[[], None]) -> None:
        """`on_end` is called as the command ends. This returns when all that it started has."""

        def command_ended(status: int | None, output: str) -> None:
            self._report(status, output)
            self.ended.set()
            on_end()

        try:
            if self.run:
                _require_unlocked(self.phrase)
                if self.phrase.chime:
                    threading.Thread(target=_chime, name="chime", daemon=True).start()
            if self.phrase.command:
                self._run_command(self.phrase.command, command_ended)
        except (PwwError, OSError) as reason:
            self.refuse(reason)
        finally:
            self.ended.set()
            if self.run:
                self.run.ended = clock.now()

    def refuse(self, reason: Exception | str) -> None:
        if self.request:
            self.request.drop()
        logger.warning("not running the command for {!r}: {}", self.phrase.phrase, reason)
        self.on_outcome(self.detection, f"not run: {reason}")

    def _run_command(self, command: Command, ended: Ended) -> None:
        audio = self._recorded_request()
        deadline = math.inf
        if self.run:
            time.sleep(self.run.delay)
            watch_for_sound(self.run, f"PWWD_UNIX_TIME={self.unix_time}")
            deadline = self.run.started + LATE_SECONDS
        with nullcontext() if audio is None else request_file(audio) as recording:
            variables = {
                "PWWD_PHRASE": self.detection.phrase,
                "PWWD_SCORE": str(self.detection.score),
                "PWWD_TIME": str(self.detection.time),
                "PWWD_UNIX_TIME": self.unix_time,
            } | ({"PWWD_RECORDING": str(recording)} if recording else {})
            run_command(command, variables, recording, deadline, ended)

    def _recorded_request(self) -> bytearray | None:
        if not self.request:
            return None
        self.request.done.wait()
        if self.request.dropped:
            raise Refused("the request was cut off")
        if self.run:
            self.run.started = clock.now() + self.run.delay
        return self.request.audio

    def _report(self, status: int | None, output: str) -> None:
        if status is None:
            self.refuse(output)
            return
        outcome = f"exit status {status}" if status >= 0 else f"killed by signal {-status}"
        if output := _one_line(output):
            outcome += f": {output}"
        level = "WARNING" if status else "INFO"
        logger.log(level, "the command for {!r} ended, {}", self.phrase.phrase, outcome)
        self.on_outcome(self.detection, outcome)


def _require_unlocked(phrase: PhraseSettings) -> None:
    try:
        if not phrase.when_locked and screen_is_locked():
            raise Refused("the screen is locked, and the phrase is not marked `when_locked`")
    except TimeoutError:
        raise Refused("logind did not say whether the screen is locked") from None


def _chime() -> None:
    try:
        play_chime()
    except (MicrophoneError, OSError) as error:
        logger.warning("cannot play the chime: {}", error)


def _one_line(output: str) -> str:
    """Without control characters, which could forge a log line or drive the terminal."""
    text = " | ".join(line for line in output.splitlines() if line.strip())
    return "".join(letter if letter.isprintable() else " " for letter in text)
