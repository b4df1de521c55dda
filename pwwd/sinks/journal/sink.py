"""The sink that writes the pipeline's events to the journal."""

import re
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from loguru import logger

from pwwd.config.settings import ClipSettings, Command, SentenceSettings, Settings
from pwwd.pipeline.events import Audio, Event, Gap, Listening, Understood, Wake
from pwwd.pipeline.raw_audio import History, size_of
from pwwd.platform import paths
from pwwd.platform.launch import describe_status
from pwwd.sinks.journal.store import Clips, Entry, Setup, day_of, without_output, writing

if TYPE_CHECKING:
    from pww import Detection

CLIP_SECONDS_BEFORE, CLIP_SECONDS_AFTER = 2.0, 1.0
MOST_RUNNING_COMMANDS = 256
MOST_OUTCOME_CHARACTERS = 300
MOST_WAITING_DETECTIONS = 10_000
MOST_WAITING_CLIPS = 100
# Listening time is saved often in a short run, and seldom in a long one to spare SD cards.
SHORTEST_INTERVAL, LONGEST_INTERVAL, SHARE_OF_UPTIME = 1.0, 30.0, 0.5
CLIP_AGE_CHECK_SECONDS = 600
DISK_WAIT_SECONDS = 3


@dataclass
class _Pending:
    """A detection on its way to the disk. Its entry gains an id when it arrives."""

    detection: Detection
    entry: Entry
    has_failed: bool = False


@dataclass
class _Backlog:
    # By setups and day. A frozenset keeps its hash, so a block costs the same with many phrases.
    seconds: dict[tuple[frozenset[Setup], int], float] = field(
        default_factory=lambda: defaultdict(float)
    )
    detections: list[_Pending] = field(default_factory=list)
    updates: list[tuple[_Pending, dict[str, object]]] = field(default_factory=list)
    clips: list[tuple[_Pending, bytes]] = field(default_factory=list)
    tried: threading.Event = field(default_factory=threading.Event, compare=False)


class Journal:
    """One process's writer. A thread does the writing, so no call waits for the disk or fails.

        with Journal(settings) as journal:
            for event in pipeline.process(block):
                journal.handle(event)

    Give it no events while another process's `soak` or `review` holds the commands off: the first
    keeps its own count, and the second plays old clips.
    """

    def __init__(self, settings: Settings, *, soak: bool = False, folder: Path | None = None):
        self.settings = settings
        self.fault: str | None = None  # Why the journal cannot be written at present.
        self._folder = folder or paths.state_folder()
        self._microphone = Stream(self, "", soak)
        self._recent: deque[_Pending] = deque(maxlen=MOST_RUNNING_COMMANDS)
        self._clips = Clips(self._folder)
        self._clips_pruned: tuple[ClipSettings, int] | None = None
        self._backlog = _Backlog()
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    def handle(self, event: Event) -> None:
        """Takes an event of the microphone's pipeline."""
        self._microphone.handle(event)

    def stream(self, client: str) -> Stream:
        """A sink for the pipeline of one client of `serve`."""
        return Stream(self, client, soak=False)

    def change(self, settings: Settings) -> None:
        self.settings = settings

    def command_ended(self, detection: Detection, outcome: str) -> None:
        """Keeps "exit status 1", say, or why the command was not run. For any thread.

        A phrase and its sentence may each have a command. Then the first failure is kept.
        """
        text = without_output(outcome)[:MOST_OUTCOME_CHARACTERS]
        if (pending := self._pending(detection)) and not pending.has_failed:
            pending.has_failed = text != describe_status(0)
            self._update(pending, outcome=text.encode(errors="replace").decode())

    def sentence_matched(self, detection: Detection, sentence: SentenceSettings) -> None:
        """Keeps the template as the config writes it, and so none of the words that filled it."""
        if pending := self._pending(detection):
            self._update(pending, sentence=sentence.say)
            if _gives_verdict(sentence.command):
                self._update(pending, gives_verdict=True)

    def flush(self) -> None:
        """Unlike the rest, waits until the disk has everything, or for a few seconds."""
        with self._lock:
            tried = self._backlog.tried
        self._wake.set()
        tried.wait(DISK_WAIT_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Writes what is left, giving a stalled disk a few seconds."""
        self.handle(Gap())
        self._closing = True
        self._wake.set()
        self._thread.join(DISK_WAIT_SECONDS)

    def _add_time(self, setups: frozenset[Setup], seconds: float) -> None:
        with self._lock:
            # Time is dropped along with detections, so that the rate stays true.
            if len(self._backlog.detections) < MOST_WAITING_DETECTIONS:
                self._backlog.seconds[setups, day_of(time.time())] += seconds

    def _add_detection(self, pending: _Pending) -> None:
        self._recent.append(pending)
        self._queue("detections", pending, MOST_WAITING_DETECTIONS)

    def _add_clip(self, pending: _Pending, pcm: bytes) -> None:
        self._queue("clips", (pending, pcm), MOST_WAITING_CLIPS)

    def _update(self, pending: _Pending, **fields: object) -> None:
        self._queue("updates", (pending, fields), MOST_WAITING_DETECTIONS)

    def _pending(self, detection: Detection) -> _Pending | None:
        return next((each for each in self._recent.copy() if each.detection is detection), None)

    def _queue(self, name: str, item: object, most: int) -> None:
        with self._lock:
            if len(waiting := getattr(self._backlog, name)) < most:
                waiting.append(item)
        self._wake.set()

    def _run(self) -> None:
        started = time.monotonic()
        last_round = False
        while not last_round:
            interval = (time.monotonic() - started) * SHARE_OF_UPTIME
            self._wake.wait(min(max(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL))
            self._wake.clear()
            last_round = self._closing
            with self._lock:
                backlog, self._backlog = self._backlog, _Backlog()
            try:
                self._write(backlog)
            except Exception as error:  # No fault here may end the journal for good.
                if self.fault is None:
                    logger.warning("Listening goes on, but the journal is behind: {}", error)
                self.fault = str(error)
            backlog.tried.set()

    def _write(self, backlog: _Backlog) -> None:
        try:
            self._expire_clips()
            if backlog == _Backlog():
                return
            self._commit(backlog)
        except Exception:
            self._put_back(backlog)
            raise
        if backlog.clips and self.settings.clips.save:
            for pending, pcm in backlog.clips:
                if pending.entry.id:
                    self._clips.save(pending.entry, pcm)
            self._clips.prune(self.settings.clips)
        if self.fault is not None:
            self.fault = None
            logger.info("The journal is being written again")

    def _commit(self, backlog: _Backlog) -> None:
        with writing(self._folder) as transaction:
            for (setups, day), seconds in backlog.seconds.items():
                for setup in setups:
                    transaction.add_listening(setup, day, seconds)
            for pending in backlog.detections:
                pending.entry = transaction.add_detection(pending.entry)
            for pending, fields in backlog.updates:
                transaction.update(pending.entry, **fields)
            transaction.prune(self.settings.journal.max_mb)

    def _put_back(self, failed: _Backlog) -> None:
        with self._lock:
            backlog = self._backlog
            if len(failed.detections) >= MOST_WAITING_DETECTIONS:
                backlog.seconds.clear()
                backlog.detections.clear()
            for key, seconds in failed.seconds.items():
                backlog.seconds[key] += seconds
            backlog.detections[:0] = failed.detections
            backlog.updates = (failed.updates + backlog.updates)[:MOST_WAITING_DETECTIONS]
            backlog.clips = (failed.clips + backlog.clips)[:MOST_WAITING_CLIPS]

    def _expire_clips(self) -> None:
        """Clips age even while nothing is detected, and after saving has been turned off."""
        due = (self.settings.clips, int(time.time() // CLIP_AGE_CHECK_SECONDS))
        if due != self._clips_pruned:
            self._clips_pruned = due
            self._clips.prune(self.settings.clips)


@dataclass
class _OpenClip:
    pending: _Pending
    pcm: bytearray
    full_size: int


class Stream:
    """The sink of one pipeline, for one thread at a time. While `soak`, detections are false."""

    def __init__(self, journal: Journal, client: str, soak: bool) -> None:
        self.soak = soak
        self._journal = journal
        self._client = client
        self._circumstances: tuple[Listening, bool] | None = None
        self._by_phrase: dict[str, Setup] = {}
        self._setups: frozenset[Setup] = frozenset()
        self._past = History()
        self._open_clips: list[_OpenClip] = []

    def handle(self, event: Event) -> None:
        match event:
            case Audio(pcm, listening, dead):
                self._listen_with(listening)
                if not dead:  # A muted microphone cannot fire, so its hours prove nothing.
                    self._journal._add_time(self._setups, len(pcm) / size_of(1))
                self._extend_clips(pcm)
            case Wake() if event.detection.phrase in self._by_phrase:
                self._note(event)
            case Understood(wake, matched=matched) if matched:
                self._journal.sentence_matched(wake.detection, matched)
            case Gap():
                for clip in self._open_clips:
                    self._journal._add_clip(clip.pending, bytes(clip.pcm))
                self._forget_audio()

    def _listen_with(self, listening: Listening) -> None:
        if self._circumstances != (listening, self.soak):
            self._circumstances = listening, self.soak
            how = listening.model_id, listening.verify, self._client, self.soak
            self._by_phrase = {phrase.text: Setup.of(phrase, *how) for phrase in listening.phrases}
            self._setups = frozenset(self._by_phrase.values())

    def _note(self, wake: Wake) -> None:
        heard, setup = wake.detection, self._by_phrase[wake.detection.phrase]
        entry = Entry(
            setup,
            time.time(),
            float(heard.score),
            float(heard.engine_score),
            float(heard.duration),
            float(heard.level_db),
            "false" if setup.soak else None,
            gives_verdict=_gives_verdict(wake.phrase.command),
        )
        self._journal._add_detection(pending := _Pending(heard, entry))
        if self._journal.settings.clips.save:
            start = bytearray(self._past.last(CLIP_SECONDS_BEFORE + heard.duration))
            # What follows a phrase that has sentences is no part of its record.
            full_size = len(start) + size_of(0 if wake.awaits_sentence else CLIP_SECONDS_AFTER)
            self._open_clips.append(_OpenClip(pending, start, full_size))

    def _extend_clips(self, pcm: bytes) -> None:
        if not self._journal.settings.clips.save:
            self._forget_audio()
            return
        self._past.add(pcm)
        for clip in self._open_clips:
            clip.pcm += pcm
            if len(clip.pcm) >= clip.full_size:
                self._journal._add_clip(clip.pending, bytes(clip.pcm[: clip.full_size]))
        self._open_clips = [clip for clip in self._open_clips if len(clip.pcm) < clip.full_size]

    def _forget_audio(self) -> None:
        self._open_clips.clear()
        self._past.clear()


def _gives_verdict(command: Command | None) -> bool:
    line = command if isinstance(command, str) else " ".join(command or ())
    return bool(re.search(r"\bpwwd\s+(-\S+\s+(\S+\s+)?)*(wrong|right)\b", line))
