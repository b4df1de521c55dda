"""Saved audio: one WAV file a detection, readable by its owner alone."""

import os
import time
from contextlib import suppress
from pathlib import Path

from pwwd.pipeline.raw_audio import as_wav
from pwwd.platform.files import write_atomically
from pwwd.sinks.journal.records import MEGABYTE, Entry, Limits

SECONDS_A_DAY = 86_400


class Clips:
    def __init__(self, journal_folder: Path) -> None:
        self.folder = journal_folder / "clips"

    def path(self, entry: Entry) -> Path:
        # The time keeps a new journal, whose ids start again, from claiming an old clip.
        return self.folder / f"{entry.id}-{int(entry.at)}.wav"

    def ids(self) -> list[int]:
        """Of the detections that may have a clip."""
        prefixes = (path.name.partition("-")[0] for path in self.folder.glob("*.wav"))
        return [int(prefix) for prefix in prefixes if prefix.isdecimal()]

    def read(self, entry: Entry) -> bytes | None:
        try:
            return self.path(entry).read_bytes()
        except FileNotFoundError:
            return None

    def save(self, entry: Entry, audio: bytes) -> None:
        write_atomically(self.path(entry), as_wav(audio))

    def prune(self, limits: Limits) -> None:
        """Deletes the clips that are too old, then the oldest until the rest fit."""
        found: list[tuple[os.stat_result, Path]] = []
        for path in self.folder.glob("*.wav*"):  # With any draft that a crash left.
            with suppress(FileNotFoundError):  # Another process prunes too.
                found.append((path.stat(), path))
        oldest = time.time() - limits.clips_days * SECONDS_A_DAY
        total = 0
        for status, path in sorted(found, key=lambda clip: -clip[0].st_mtime):
            total += status.st_size
            if status.st_mtime < oldest or total > limits.clips_mb * MEGABYTE:
                path.unlink(missing_ok=True)
