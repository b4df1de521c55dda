"""The live loop's side of the journal."""

from collections.abc import Sequence

from pww import Detection, Detector
from pwwd.config import Settings
from pwwd.daemon.start import Purpose
from pwwd.platform import paths
from pwwd.sinks.journal import Limits, Recorder
from pwwd.sources.microphone import Samples


class Bookkeeper:
    """A monitor keeps no journal: its user is trying things out, perhaps beside the service."""

    def __init__(self, settings: Settings, purpose: Purpose) -> None:
        wanted = purpose != "monitor"
        self._recorder = Recorder(paths.state_folder(), Limits.of(settings)) if wanted else None
        self._stream = self._recorder.stream(soak=purpose == "soak") if self._recorder else None

    @property
    def fault(self) -> str | None:
        return self._recorder.fault if self._recorder else None

    def heard(self, block: Samples, detector: Detector, detections: Sequence[Detection]) -> None:
        if self._stream:
            self._stream.heard(block, detector, detections)

    def note_outcome(self, detection: Detection, outcome: str) -> None:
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
