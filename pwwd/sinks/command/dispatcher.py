"""Deciding whether a detection may act, and feeding the request that follows it."""

from collections.abc import Callable

from pww import Detection
from pwwd.config import Settings
from pwwd.errors import Refused
from pwwd.pipeline.raw_audio import History
from pwwd.pipeline.request import Request
from pwwd.platform import clock
from pwwd.sinks.command.echoes import EchoGuard
from pwwd.sinks.command.job import Job
from pwwd.sinks.command.scheduler import NO_ROOM, Scheduler


class Dispatcher:
    """For the audio's thread. With live audio, nothing here waits."""

    def __init__(self, on_outcome: Callable[[Detection, str], None] = lambda *_: None) -> None:
        self.history = History()
        self.scheduler = Scheduler()
        self._on_outcome = on_outcome
        self._echoes = EchoGuard()
        self._request: Request | None = None

    def hear(self, audio: bytes) -> None:
        """Every block, before `act` is called for what was detected in it."""
        self.history.add(audio)
        if self._request:
            self._request.hear(audio)
            if self._request.done.is_set():
                self._request = None

    def interrupt(self) -> None:
        """Audio was lost, or is no longer wanted. Half a request could mean something else."""
        self.history.clear()
        if self._request:
            self._request.drop()
            self._request = None

    def act(self, detection: Detection, settings: Settings, since: float, *, live: bool) -> None:
        """`since` is the seconds of audio that have followed the phrase.

        Live, a command starts now or never. From a recording, it waits its turn.
        """
        phrase = settings.find(detection.phrase)
        if not phrase or not (phrase.command or (phrase.chime and live)):
            return
        job = Job(phrase, detection, self._on_outcome)
        try:
            self._admit(job, since, live)
        except Refused as reason:
            job.refuse(reason)
            return
        if phrase.record and phrase.command:
            before, after = self.history.split(since)
            self._request = job.request = Request(before, detection.duration, settings.recording)
            job.request.hear(after)
        if live:
            self.scheduler.start(job)
        else:
            self.scheduler.start_in_turn(job)

    def finish(self) -> None:
        """At a recording's end, which ends any request too."""
        if self._request:
            self._request.done.set()
        self.scheduler.finish()

    def _admit(self, job: Job, since: float, live: bool) -> None:
        if self._request and not self._request.done.is_set():
            raise Refused("it is part of the request being recorded")
        if live:
            if not self.scheduler.has_room(job):
                raise Refused(NO_ROOM)
            now = clock.now()
            began = now - since - job.detection.duration
            job.run = self._echoes.admit(job.phrase.phrase, began, now)
