"""What a live listener tells the journal."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pwwd.pipeline.raw_audio import SAMPLE_RATE, History, size_of
from pwwd.sinks.journal.records import Entry, Limits
from pwwd.sinks.journal.writer import Listening, Pending, Writer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pww import Detection, Detector

SECONDS_BEFORE, SECONDS_AFTER = 2.0, 1.0
MOST_RUNNING_COMMANDS = 256
MOST_OUTCOME_CHARACTERS = 300


class Recorder:
    """Writes the journal for one process. No call waits for the disk or fails with it.

        with Recorder(folder, Limits.of(settings)) as recorder, recorder.stream() as stream:
            for block in microphone:  # 16 kHz mono int16
                detections = detector.process(block)
                stream.heard(block, detector, detections)

    Listening time is the audio given to `heard`. Give it none while paused, or while `soak` or
    `review` holds the commands off: the first keeps its own count, and the second plays old clips.
    """

    def __init__(self, folder: Path, limits: Limits) -> None:
        self._writer = Writer(folder, limits)
        self._recent: deque[tuple[Detection, Pending]] = deque(maxlen=MOST_RUNNING_COMMANDS)

    @property
    def fault(self) -> str | None:
        """Why the journal cannot be written at present, if it cannot."""
        return self._writer.fault

    def set_limits(self, limits: Limits) -> None:
        self._writer.limits = limits

    def stream(self, client: str = "", *, soak: bool = False) -> Stream:
        """One source of audio, for one thread at a time. In a soak every detection is false."""
        return Stream(self._writer, self._recent, client, soak)

    def command_ended(self, detection: Detection, outcome: str) -> None:
        """Keeps a line, such as "exit 1: no such file", with a detection. For any thread."""
        for known, pending in self._recent.copy():
            if known is detection:
                text = outcome[:MOST_OUTCOME_CHARACTERS].encode(errors="replace").decode()
                self._writer.add_outcome(pending, text)

    def flush(self) -> None:
        """Unlike the rest, waits until the disk has everything, or for a few seconds."""
        self._writer.flush()

    def close(self) -> None:
        """Writes what is left, giving a stalled disk a few seconds. Close the streams first."""
        self._writer.close()

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass
class _OpenClip:
    detection: Pending
    audio: bytearray
    full_size: int


class Stream:
    def __init__(
        self, writer: Writer, recent: deque[tuple[Detection, Pending]], client: str, soak: bool
    ) -> None:
        self.soak = soak
        self._writer = writer
        self._recent = recent
        self._client = client
        self._past = History()
        self._open_clips: list[_OpenClip] = []

    def heard(
        self, block: NDArray[np.int16], detector: Detector, detections: Sequence[Detection]
    ) -> None:
        """Call after each `detector.process(block)`, before the phrases are changed."""
        listening = Listening(
            detector.phrases, detector.model_id, detector.verify, self._client, self.soak
        )
        pending = [Pending(_entry(detection, listening)) for detection in detections]
        self._writer.add(listening, len(block) / SAMPLE_RATE, pending)
        self._recent.extend(zip(detections, pending, strict=True))
        if self._writer.limits.save_clips:
            self._remember(block.tobytes(), pending)
        else:
            self._past.clear()
            self._open_clips.clear()

    def close(self) -> None:
        """Saves unfinished clips and forgets the audio. After a gap, call this and carry on."""
        for clip in self._open_clips:
            self._writer.add_clip(clip.detection, bytes(clip.audio))
        self._open_clips.clear()
        self._past.clear()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _remember(self, audio: bytes, detections: list[Pending]) -> None:
        for clip in self._open_clips:
            clip.audio += audio
            if len(clip.audio) >= clip.full_size:
                self._writer.add_clip(clip.detection, bytes(clip.audio[: clip.full_size]))
        self._open_clips = [clip for clip in self._open_clips if len(clip.audio) < clip.full_size]
        self._past.add(audio)
        for detection in detections:
            start = bytearray(self._past.last(SECONDS_BEFORE + detection.entry.duration))
            full_size = len(start) + size_of(SECONDS_AFTER)
            self._open_clips.append(_OpenClip(detection, start, full_size))


def _entry(detection: Detection, listening: Listening) -> Entry:
    phrase = next(phrase for phrase in listening.phrases if phrase.text == detection.phrase)
    return Entry(
        listening.setup(phrase),
        time.time(),
        float(detection.score),
        float(detection.engine_score),
        float(detection.duration),
        float(detection.level_db),
        "false" if listening.soak else None,
    )
