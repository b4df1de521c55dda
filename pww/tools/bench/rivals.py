"""Other engines, from the `rivals` extra. Each is imported only if it is asked for."""

import ctypes
import importlib
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pww.audio import SAMPLE_RATE
from pww.tools.bench.streams import Samples
from pww.tools.bench.systems import Event, System

# A probability must stay below its peak this long before another event can begin.
QUIET_SECONDS = 1.0


def _blocks(clips: Iterable[Samples], size: int) -> Iterator[tuple[float, Samples]]:
    """Each with the time at its end."""
    rest, position = np.zeros(0, np.int16), 0
    for clip in clips:
        rest = np.concatenate([rest, clip])
        whole = len(rest) // size * size
        for block in rest[:whole].reshape(-1, size):
            position += size
            yield position / SAMPLE_RATE, block
        rest = rest[whole:]


class Porcupine:
    name = "Porcupine 1.9.5"
    settings: Sequence[float] = (0.3, 0.4, 0.5, 0.65, 0.72, 0.8, 1)
    default_setting = 0.5

    def __init__(self) -> None:
        self._library = importlib.import_module("pvporcupine")

    def knows(self, phrase: str) -> bool:
        return phrase in self._library.KEYWORDS

    def default_score(self, phrase: str) -> float:
        return 0

    def listen(self, phrases: list[str], clips: Iterable[Samples], setting: float) -> list[Event]:
        engine = self._library.create(keywords=phrases, sensitivities=[setting] * len(phrases))
        # Straight to its C function, since its Python binding copies sample by sample.
        frame, found, events = (ctypes.c_short * engine.frame_length)(), ctypes.c_int(), []
        view, result = np.frombuffer(frame, np.int16), ctypes.byref(found)
        for time, block in _blocks(clips, engine.frame_length):
            view[:] = block
            engine.process_func(engine._handle, frame, result)
            if found.value >= 0:
                events.append(Event(phrases[found.value], time))
        engine.delete()
        return events


class _ProbabilityModel(ABC):
    """The two packages of Home Assistant's engines are laid out alike."""

    name: str
    settings: Sequence[float] = (0.05,)
    default_setting = 0.05

    def __init__(self, package: str, class_name: str) -> None:
        library = importlib.import_module(package)
        self._model_class = getattr(library, class_name)
        self._features_class = getattr(library, f"{class_name}Features")
        self._models = {model.value.replace("_", " "): model for model in library.Model}

    def knows(self, phrase: str) -> bool:
        return phrase in self._models

    def _load(self, phrase: str) -> Any:
        return self._model_class.from_builtin(self._models[phrase])

    @abstractmethod
    def _front_end(self) -> Any: ...

    @abstractmethod
    def _probabilities(self, model: Any, features: Any) -> Iterable[float]: ...

    def listen(self, phrases: list[str], clips: Iterable[Samples], setting: float) -> list[Event]:
        front_end, models = self._front_end(), {phrase: self._load(phrase) for phrase in phrases}
        peaks: dict[str, list[Event]] = {phrase: [] for phrase in phrases}
        for time, block in _blocks(clips, 1280):
            for features in front_end.process_streaming(block.tobytes()):
                for phrase, model in models.items():
                    probability = max(self._probabilities(model, features), default=0)
                    if probability < setting:
                        continue
                    event, found = Event(phrase, time, float(probability)), peaks[phrase]
                    if not found or time - found[-1].time > QUIET_SECONDS:
                        found.append(event)
                    elif event.score > found[-1].score:
                        found[-1] = event
        return [event for found in peaks.values() for event in found]


class MicroWakeWord(_ProbabilityModel):
    name = "microWakeWord"

    def __init__(self) -> None:
        super().__init__("pymicro_wakeword", "MicroWakeWord")

    def default_score(self, phrase: str) -> float:
        return float(self._load(phrase).probability_cutoff)

    def _front_end(self) -> Any:
        return self._features_class()

    def _probabilities(self, model: Any, features: Any) -> Iterable[float]:
        return [model.process_streaming_prob(features) or 0]


class OpenWakeWord(_ProbabilityModel):
    name = "openWakeWord"

    def __init__(self) -> None:
        super().__init__("pyopen_wakeword", "OpenWakeWord")

    def default_score(self, phrase: str) -> float:
        return 0.5

    def _front_end(self) -> Any:
        return self._features_class.from_builtin()

    def _probabilities(self, model: Any, features: Any) -> Iterable[float]:
        return list(model.process_streaming(features))


class PocketSphinx:
    name = "PocketSphinx"
    settings: Sequence[float] = (1e10, 1, 1e-5, 1e-10, 1e-20, 1e-30)
    default_setting = 1e-30

    def __init__(self) -> None:
        self._new_decoder = importlib.import_module("pocketsphinx").Decoder
        self._dictionary = self._new_decoder(lm=None, loglevel="FATAL")

    def knows(self, phrase: str) -> bool:
        return all(self._dictionary.lookup_word(word) for word in phrase.split())

    def default_score(self, phrase: str) -> float:
        return 0

    def listen(self, phrases: list[str], clips: Iterable[Samples], setting: float) -> list[Event]:
        with tempfile.TemporaryDirectory() as folder:
            listing = Path(folder, "phrases")
            listing.write_text("".join(f"{phrase} /{setting}/\n" for phrase in phrases))
            decoder = self._new_decoder(kws=str(listing), loglevel="FATAL")
        events = []
        decoder.start_utt()
        for time, block in _blocks(clips, 1600):
            decoder.process_raw(block.tobytes())
            if decoder.hyp():
                events += [Event(p, time) for p in {found.word.strip() for found in decoder.seg()}]
                decoder.end_utt()
                decoder.start_utt()
        return events


RIVALS: dict[str, type[System]] = {
    "porcupine": Porcupine,
    "microwakeword": MicroWakeWord,
    "openwakeword": OpenWakeWord,
    "pocketsphinx": PocketSphinx,
}
