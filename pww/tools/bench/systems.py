"""What the benchmark needs of an engine, and pww in that form."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from pww.detect.detector import Detector
from pww.model.thresholds import threshold
from pww.model.weights import load_model
from pww.text.phrase import Phrase
from pww.tools.bench.streams import Samples


class Event(NamedTuple):
    phrase: str
    time: float
    score: float = 0


class System(Protocol):
    name: str
    # From strict to loose. One is enough where events have scores, which can be filtered.
    settings: Sequence[float]
    default_setting: float

    def knows(self, phrase: str) -> bool: ...

    def default_score(self, phrase: str) -> float: ...

    def listen(
        self, phrases: list[str], clips: Iterable[Samples], setting: float
    ) -> list[Event]: ...


class Pww:
    settings: Sequence[float] = (1,)
    default_setting: float = 1

    def __init__(self, verify: bool, model: str | None = None) -> None:
        self.name = "pww" if verify else "pww --no-verify"
        self._verify, self._model = verify, model

    def detector(self, phrases: list[str], sensitivity: float) -> Detector:
        return Detector(phrases, sensitivity=sensitivity, verify=self._verify, model=self._model)

    def knows(self, phrase: str) -> bool:
        return True

    def default_score(self, phrase: str) -> float:
        return threshold(Phrase(phrase), self._verify, load_model(self._model))

    def listen(self, phrases: list[str], clips: Iterable[Samples], setting: float) -> list[Event]:
        detector = self.detector(phrases, setting)
        detections = [found for clip in clips for found in detector.process(clip)]
        return [Event(d.phrase, d.time, d.score) for d in detections + detector.flush()]
