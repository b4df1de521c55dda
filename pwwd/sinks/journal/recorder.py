"""For the loops that do not use the pipeline yet."""

from pathlib import Path
from typing import Any

from pwwd.config import PhraseSettings, Settings
from pwwd.pipeline.events import Audio, Gap, Listening, Wake
from pwwd.sinks.journal.sink import Journal, Stream


class Limits:
    @staticmethod
    def of(settings: Settings) -> Settings:
        return settings


class _Blocks(Stream):
    def heard(self, block: Any, detector: Any, detections: Any) -> None:
        listening = Listening(detector.phrases, detector.model_id, detector.verify)
        self.handle(Audio(block.tobytes(), listening))
        for found in detections:
            self.handle(Wake(found, PhraseSettings(found.phrase)))

    def close(self) -> None:
        self.handle(Gap())


class Recorder(Journal):
    def __init__(self, folder: Path, settings: Settings) -> None:
        super().__init__(settings, folder=folder)

    set_limits = Journal.change
    close = Journal.__exit__

    def stream(self, client: str = "", *, soak: bool = False) -> _Blocks:
        return _Blocks(self, client, soak)
