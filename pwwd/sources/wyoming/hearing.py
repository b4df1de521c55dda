"""One client's stream of audio, on its way through a detector of its own."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from pww import Detection, Detector
from pww.audio import SAMPLE_RATE
from pww.text.phrase import Phrase
from pwwd.sources.wyoming.catalogue import Catalogue, advertised_name
from pwwd.sources.wyoming.service import Service

_NO_SAMPLES = np.zeros(0, np.int16)


class Hearing:
    """`wake` is given the name that was asked for and the stream's time in seconds."""

    def __init__(self, service: Service, client: str, wake: Callable[[str, float], None]) -> None:
        self._service = service
        self._client = client
        self._wake = wake
        self._journal = service.recorder.stream(client)
        self._asked: Sequence[str] = ()
        self._names: dict[str, str] = {}
        self._catalogue: Catalogue | None = None
        self._detector: Detector | None = None
        self._seconds = 0.0
        self._detector_began = 0.0

    @property
    def is_deciding(self) -> bool:
        return bool(self._detector and self._detector.is_deciding)

    def ask_for(self, names: Sequence[str]) -> None:
        """No names means every phrase."""
        self._asked = names
        self._choose_phrases()

    def hear(self, samples: NDArray[np.int16]) -> None:
        if self._catalogue is not self._service.catalogue:
            self._choose_phrases()
        self._seconds += len(samples) / SAMPLE_RATE
        if self._detector:
            self._deliver(samples, self._detector, self._detector.process(samples))

    def finish(self) -> None:
        """Ends the stream, with any detection that was waiting for more audio."""
        if self._detector:
            self._deliver(_NO_SAMPLES, self._detector, self._detector.flush())
        self.reset()

    def reset(self) -> None:
        self._journal.close()
        self._seconds = self._detector_began = 0.0
        if self._detector:
            self._detector.reset()

    def _choose_phrases(self) -> None:
        old, new = self._catalogue, self._service.catalogue
        names: dict[Phrase, str] = {}
        for name in self._asked:
            for phrase in self._service.find(name, self._client):
                names.setdefault(phrase, name)
        if not self._asked:
            names = {phrase: advertised_name(phrase) for phrase in new.phrases}
        self._catalogue = new
        self._names = {phrase.text: name for phrase, name in names.items()}
        verify, energy_gate = new.settings.verify, new.settings.energy_gate
        same_mode = old and (old.settings.verify, old.settings.energy_gate) == (verify, energy_gate)
        if not names:
            self._detector = None
        elif self._detector and same_mode:
            self._detector.set_phrases(list(names))
        else:
            self._detector = Detector(list(names), verify=verify, energy_gate=energy_gate)
            self._detector_began = self._seconds

    def _deliver(
        self, samples: NDArray[np.int16], detector: Detector, detections: list[Detection]
    ) -> None:
        held = self._service.control.held
        self._journal.soak = self._service.soaking
        if self._journal.soak or not held:
            self._journal.heard(samples, detector, detections)
        for detection in detections:
            self._service.announce(detection, self._client, sent=not held)
            if not held:
                self._wake(self._names[detection.phrase], self._detector_began + detection.time)
