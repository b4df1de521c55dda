"""The live loop's side of the journal."""

import numpy as np

from pww import Detection
from pwwd.config import Settings
from pwwd.pipeline.events import Audio, Event, Gap, Wake
from pwwd.platform import paths
from pwwd.sinks.journal import Limits, Recorder


class Bookkeeper:
    """A monitor keeps no journal: its user is trying things out, perhaps beside the service."""

    def __init__(self, settings: Settings, purpose: str) -> None:
        wanted = purpose != "monitor"
        self._recorder = Recorder(paths.state_folder(), Limits.of(settings)) if wanted else None
        self._stream = self._recorder.stream(soak=purpose == "soak") if self._recorder else None

    @property
    def fault(self) -> str | None:
        return self._recorder.fault if self._recorder else None

    def handle(self, event: Event) -> None:
        match event:
            case Audio() if self._stream:
                self._listening = event.listening
                self._stream.heard(np.frombuffer(event.pcm, np.int16), event.listening, [])
            case Wake() if self._stream:
                self._stream.heard(np.zeros(0, np.int16), self._listening, [event.detection])
            case Gap():
                self.interrupt()

    def command_ended(self, detection: Detection, outcome: str) -> None:
        if self._recorder:
            self._recorder.command_ended(detection, outcome)

    def interrupt(self) -> None:
        if self._stream:
            self._stream.close()

    def change(self, settings: Settings) -> None:
        if self._recorder:
            self._recorder.set_limits(Limits.of(settings))

    def __enter__(self) -> Bookkeeper:
        return self

    def __exit__(self, *_: object) -> None:
        self.interrupt()
        if self._recorder:
            self._recorder.close()
