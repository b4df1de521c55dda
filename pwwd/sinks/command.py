"""The sink that plays chimes and runs commands."""

import math
import queue
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from loguru import logger

from pww import Detection
from pww.errors import PwwError
from pwwd.config.settings import Command
from pwwd.errors import Refused
from pwwd.pipeline.events import Ending, Event, Recording, Understood, Wake
from pwwd.pipeline.raw_audio import size_of
from pwwd.platform import clock, systemd
from pwwd.platform.launch import KeeperDied, NotStarted, describe_status, run_command
from pwwd.platform.sound.process import play_chime
from pwwd.sinks import request_files

MOST_RUNNING_A_PHRASE = 8
MOST_RUNNING = 32
MOST_WAITING = 100
NO_ROOM = "too many earlier commands are still running"
# Long enough for a machine that is swapping, but not for one that was suspended meanwhile.
LATE_SECONDS = 30
# A file's phrases arrive all at once, so each command gets this long before the next starts.
HEAD_START_SECONDS = 0.5
# When nothing has started or ended for this long, what still runs is taken to stay open.
PATIENCE_SECONDS = 10
CLOSING_SECONDS = 5
TIDY_SECONDS = 3600
MOST_IN_A_ROW, IN_A_ROW_SECONDS, REST_SECONDS = 20, 30, 5


class LoopLimit:
    """Ends a loop of commands that say phrases, where echo cancellation has not prevented it.

    One missing link ends a loop, so a person who really repeats a phrase loses only a moment.
    """

    def __init__(self) -> None:
        self._runs: dict[str, tuple[int, float]] = {}  # How many in a row, and when the last was.
        self._rests_until: dict[str, float] = {}

    def allows(self, phrase: str, now: float) -> bool:
        if now < self._rests_until.get(phrase, now):
            return False
        count, last = self._runs.pop(phrase, (0, now))
        count = count + 1 if now - last < IN_A_ROW_SECONDS else 1
        if count > MOST_IN_A_ROW:
            self._rests_until[phrase] = now + REST_SECONDS
            return False
        self._runs[phrase] = count, now
        return True


@dataclass(eq=False)
class Job:
    """A command with its variables. A live one must start by `deadline`, on `clock.now`."""

    wake: Wake
    name: str  # its phrase, or its sentence's template
    command: Command
    variables: dict[str, str]
    recording: Recording | None
    live: bool
    deadline: float
    started: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


class CommandSink:
    """Starts commands in the order in which they were asked for, and never kills one.

    While `live`, `handle` never waits, and the rules about the screen and loops apply. Otherwise
    commands wait their turn. `on_outcome` is called from any thread, once for each command, with
    how it ended or why it was not run: never with its output.
    """

    def __init__(
        self, on_outcome: Callable[[Detection, str], None] = lambda *_: None, *, live: bool
    ) -> None:
        self.live = live
        self._on_outcome = on_outcome
        self._loops = LoopLimit()
        self._admitted: Wake | None = None
        self._variables: dict[str, str] = {}
        self._waiting: queue.Queue[Job] = queue.Queue(MOST_WAITING)
        self._running: set[Job] = set()
        self._changed = threading.Condition()
        self._last_change = time.monotonic()
        self._starter = threading.Thread(target=self._start_in_order, name="commands", daemon=True)
        self._starter.start()

    @property
    def running(self) -> int:
        """A command counts for as long as any program that it started is open."""
        return len(self._running)

    def handle(self, event: Event) -> None:
        match event:
            case Wake(phrase=phrase) if phrase.command or phrase.chime or event.awaits_sentence:
                if self._admit(event) and phrase.command and not event.records:
                    self._submit(event, phrase.command)
            case Recording(wake=wake) if wake == self._admitted and wake.phrase.command:
                self._submit(wake, wake.phrase.command, recording=event)
            case Understood(wake, result, matched) if wake == self._admitted:
                if matched and matched.command and result.sentence:
                    said = {
                        f"PWWD_SLOT_{name.upper()}": text for name, text in result.slots.items()
                    }
                    said["PWWD_SENTENCE"] = result.sentence
                    self._submit(wake, matched.command, said, event.recording, matched.say)

    def finish(self) -> None:
        """At the end of a file: wait for the commands, though not for one that stays open."""
        self._waiting.shutdown()
        self._starter.join()
        if not self._wait_for(lambda: not self._unfinished()):
            logger.warning("commands left running: {}", len(self._unfinished()))

    def close(self) -> None:
        """Before exiting: a few seconds for what is waiting to start, or its request to be kept."""
        self._waiting.shutdown()
        self._starter.join(CLOSING_SECONDS)

    def _admit(self, wake: Wake) -> bool:
        """Whether this phrase, and what is said after it, may act."""
        detection = wake.detection
        if wake.in_request:
            self._refuse(wake, "it is part of what followed an earlier phrase")
            return False
        if self.live and not self._loops.allows(wake.phrase.phrase, clock.now()):
            self._refuse(wake, f"it has run {MOST_IN_A_ROW} times in a row, which may be a loop")
            return False
        self._admitted = wake
        self._variables = {
            "PWWD_PHRASE": detection.phrase,
            "PWWD_SCORE": str(detection.score),
            "PWWD_TIME": str(detection.time),
            "PWWD_UNIX_TIME": f"{time.time():.3f}",
        }
        if self.live and wake.phrase.chime:
            threading.Thread(target=_chime, args=[wake], name="chime", daemon=True).start()
        return True

    def _submit(
        self,
        wake: Wake,
        command: Command,
        variables: dict[str, str] | None = None,
        recording: Recording | None = None,
        template: str = "",
    ) -> None:
        """Queue a command of the admitted wake. It gets `variables` beside the wake's own."""
        deadline = clock.now() + LATE_SECONDS if self.live else math.inf
        variables = self._variables | (variables or {})
        if recording and recording.ending is Ending.LIMIT:
            variables["PWWD_RECORDING_CUT"] = "1"
            logger.warning(
                "the request after {!r} was cut at {} s: raise `recording.max_seconds`",
                wake.phrase.phrase,
                len(recording.pcm) // size_of(1),
            )
        job = Job(
            wake, template or wake.phrase.phrase, command, variables, recording, self.live, deadline
        )
        try:
            # A long file waits here, so that it neither loses nor hoards its commands.
            self._waiting.put(job, block=not self.live)
        except queue.Full:
            self._refuse(wake, NO_ROOM, job.name)

    def _start_in_order(self) -> None:
        tidied = -math.inf
        while True:
            if self.live and clock.now() - tidied >= TIDY_SECONDS:
                request_files.tidy()
                tidied = clock.now()
            try:
                self._start(self._waiting.get(timeout=TIDY_SECONDS))
            except queue.Empty:
                continue
            except queue.ShutDown:
                return

    def _start(self, job: Job) -> None:
        room = self._has_room(job) if job.live else self._wait_for(partial(self._has_room, job))
        if not room:
            self._carry_out(job, NO_ROOM)
            return
        with self._changed:
            self._running.add(job)
        threading.Thread(target=self._carry_out, args=[job], name="command", daemon=True).start()
        job.started.wait(LATE_SECONDS)
        self._note_change()
        if not job.live:
            job.ended.wait(HEAD_START_SECONDS)

    def _carry_out(self, job: Job, refusal: str | None = None) -> None:
        """Returns when all that the command started has ended."""
        request = ExitStack()

        def on_end(status: int, errors: str) -> None:
            self._report(job, describe_status(status), errors, failed=status != 0)
            request.close()
            job.ended.set()
            self._note_change()

        try:
            try:
                if job.live:
                    _require_unlocked(job.wake)  # First: a stranger's request is never written.
            except TimeoutError:
                refusal = "logind did not say whether the screen is locked"
            path = None
            if job.recording:
                path = request.enter_context(request_files.request_file(job.recording.pcm))
                job.variables["PWWD_RECORDING"] = str(path)
                if job.recording.ending is Ending.GAP:
                    refusal = "the request was cut off"
            if refusal:
                raise Refused(refusal)
            run_command(
                job.command,
                job.variables,
                recording=path,
                deadline=job.deadline,
                on_start=job.started.set,
                on_end=on_end,
            )
        except KeeperDied as reason:
            self._report(job, f"outcome unknown: {reason}", "", failed=True)
        except (PwwError, NotStarted, OSError) as reason:
            self._refuse(job.wake, reason, job.name)
        finally:
            request.close()
            job.started.set()
            job.ended.set()
            with self._changed:
                if job in self._running:
                    self._running.remove(job)
                    self._note_change()

    def _report(self, job: Job, outcome: str, errors: str, *, failed: bool) -> None:
        said = f"{outcome}: {errors}" if errors else outcome
        level = "WARNING" if failed else "INFO"
        logger.log(level, "the command for {!r} ended, {}", job.name, said)
        self._on_outcome(job.wake.detection, outcome)

    def _refuse(self, wake: Wake, reason: Exception | str, name: str = "") -> None:
        logger.warning("not running the command for {!r}: {}", name or wake.phrase.phrase, reason)
        self._on_outcome(wake.detection, f"not run: {reason}")

    def _has_room(self, job: Job) -> bool:
        phrase = job.wake.phrase.phrase
        with self._changed:
            own = sum(other.wake.phrase.phrase == phrase for other in self._running)
            return own < MOST_RUNNING_A_PHRASE and self.running < MOST_RUNNING

    def _unfinished(self) -> list[Job]:
        with self._changed:
            return [job for job in self._running if not job.ended.is_set()]

    def _note_change(self) -> None:
        with self._changed:
            self._last_change = time.monotonic()
            self._changed.notify_all()

    def _wait_for(self, condition: Callable[[], bool]) -> bool:
        """False once patience runs out. A speech recogniser gets as long as it takes."""
        with self._changed:
            while not condition():
                left = self._last_change + PATIENCE_SECONDS - time.monotonic()
                transcribing = any(job.recording for job in self._unfinished())
                if not self._changed.wait(None if transcribing else left):
                    return False
            return True


def _require_unlocked(wake: Wake) -> None:
    if not wake.phrase.when_locked and (reason := systemd.why_locked()):
        raise Refused(f"{reason}, and the phrase is not marked `when_locked`")


def _chime(wake: Wake) -> None:
    try:
        _require_unlocked(wake)
        play_chime()
    except Refused, TimeoutError:
        return
    except (PwwError, OSError) as error:
        logger.warning("cannot play the chime: {}", error)
