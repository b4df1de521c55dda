"""The thread that does all of a listener's writing, so that a slow disk delays only itself."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from loguru import logger

from pww.text.phrase import Phrase
from pwwd.sinks.journal import changes
from pwwd.sinks.journal.clips import Clips
from pwwd.sinks.journal.database import writing
from pwwd.sinks.journal.records import Entry, Limits, Setup, day_of, mode_name, phones_of

MOST_WAITING_DETECTIONS = 10_000
MOST_WAITING_CLIPS = 100
# Listening time is saved often in a short run, and seldom in a long one to spare SD cards.
SHORTEST_INTERVAL, LONGEST_INTERVAL, SHARE_OF_UPTIME = 1.0, 30.0, 0.1
CLIP_AGE_CHECK_SECONDS = 600
DISK_WAIT_SECONDS = 3


class Listening(NamedTuple):
    """What one stream listens for."""

    phrases: tuple[Phrase, ...]
    model: str
    verify: bool
    client: str
    soak: bool

    def setup(self, phrase: Phrase) -> Setup:
        return Setup(
            phrase.text,
            phones_of(phrase),
            float(phrase.sensitivity),
            self.model,
            mode_name(self.verify),
            self.client,
            self.soak,
        )


@dataclass
class Pending:
    """A detection on its way to the disk. Its entry gains an id when it arrives."""

    entry: Entry


@dataclass
class Backlog:
    seconds: dict[tuple[Listening, int], float] = field(default_factory=lambda: defaultdict(float))
    detections: list[Pending] = field(default_factory=list)
    outcomes: list[tuple[Pending, str]] = field(default_factory=list)
    clips: list[tuple[Pending, bytes]] = field(default_factory=list)
    tried: threading.Event = field(default_factory=threading.Event, compare=False)


class Writer:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self.limits = limits
        self._folder = folder
        self._clips = Clips(folder)
        self._clips_pruned: tuple[Limits, int] | None = None
        self._backlog = Backlog()
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self.fault: str | None = None
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    def add(self, listening: Listening, seconds: float, detections: list[Pending]) -> None:
        with self._lock:
            # Time is dropped along with detections, so that the rate stays true.
            if len(self._backlog.detections) < MOST_WAITING_DETECTIONS:
                self._backlog.seconds[listening, day_of(time.time())] += seconds
                self._backlog.detections += detections
        if detections:
            self._wake.set()

    def add_outcome(self, detection: Pending, outcome: str) -> None:
        with self._lock:
            if len(self._backlog.outcomes) < MOST_WAITING_DETECTIONS:
                self._backlog.outcomes.append((detection, outcome))
        self._wake.set()

    def add_clip(self, detection: Pending, audio: bytes) -> None:
        with self._lock:
            if len(self._backlog.clips) < MOST_WAITING_CLIPS:
                self._backlog.clips.append((detection, audio))
        self._wake.set()

    def flush(self) -> None:
        with self._lock:
            tried = self._backlog.tried
        self._wake.set()
        tried.wait(DISK_WAIT_SECONDS)

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(DISK_WAIT_SECONDS)

    def _run(self) -> None:
        started = time.monotonic()
        last_round = False
        while not last_round:
            interval = (time.monotonic() - started) * SHARE_OF_UPTIME
            self._wake.wait(min(max(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL))
            self._wake.clear()
            last_round = self._closing
            with self._lock:
                backlog, self._backlog = self._backlog, Backlog()
            try:
                self._write(backlog)
            except Exception as error:  # No fault here may end the journal for good.
                if self.fault is None:
                    logger.warning("Listening goes on, but the journal is behind: {}", error)
                self.fault = str(error)
            backlog.tried.set()

    def _write(self, backlog: Backlog) -> None:
        try:
            self._expire_clips()
            if backlog == Backlog():
                return
            self._commit(backlog)
        except Exception:
            self._put_back(backlog)
            raise
        if backlog.clips and self.limits.save_clips:
            for detection, audio in backlog.clips:
                if detection.entry.id:
                    self._clips.save(detection.entry, audio)
            self._clips.prune(self.limits)
        if self.fault is not None:
            self.fault = None
            logger.info("The journal is being written again")

    def _commit(self, backlog: Backlog) -> None:
        with writing(self._folder) as database:
            for (listening, day), seconds in backlog.seconds.items():
                for phrase in listening.phrases:
                    changes.add_listening(database, listening.setup(phrase), day, seconds)
            for detection in backlog.detections:
                detection.entry = changes.add_detection(database, detection.entry)
            for detection, outcome in backlog.outcomes:
                changes.set_outcome(database, detection.entry, outcome)
            changes.prune(database, self.limits.journal_mb)

    def _put_back(self, failed: Backlog) -> None:
        with self._lock:
            backlog = self._backlog
            if len(failed.detections) >= MOST_WAITING_DETECTIONS:
                backlog.seconds.clear()
                backlog.detections.clear()
            for key, seconds in failed.seconds.items():
                backlog.seconds[key] += seconds
            backlog.detections[:0] = failed.detections
            backlog.outcomes = (failed.outcomes + backlog.outcomes)[:MOST_WAITING_DETECTIONS]
            backlog.clips = (failed.clips + backlog.clips)[:MOST_WAITING_CLIPS]

    def _expire_clips(self) -> None:
        """Clips age even while nothing is detected, and after saving has been turned off."""
        due = (self.limits, int(time.time() // CLIP_AGE_CHECK_SECONDS))
        if due != self._clips_pruned:
            self._clips_pruned = due
            self._clips.prune(self.limits)
