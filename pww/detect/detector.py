"""Audio in, detections out."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio import LARGEST_FLOAT, SAMPLE_RATE, Resampler
from pww.audio.recent import RecentAudio
from pww.detect.verifier import LONGEST_WINDOW, Verifier, shared_verifier
from pww.engine import FRAME, lib
from pww.engine.native import FRAMES_PER_SECOND, Search, native_model
from pww.engine.stream import Hit, Stream
from pww.errors import AudioError, PhraseError
from pww.model.scoring import ONE
from pww.model.thresholds import caution
from pww.model.weights import LONGEST_DELAY_FRAMES, load_model
from pww.phones import PHONES
from pww.text.phrase import DEFAULT_SENSITIVITY, MOST_PHRASES, Phrase

DECIBELS = 10 * math.log10(2) / ONE
# Enough silence for the network's delay, the peak's hold, and the wait for a longer phrase.
FLUSH_FRAMES = LONGEST_DELAY_FRAMES + lib.PWW_LONGEST_HOLD + lib.PWW_LONGEST_PHONE


@dataclass(frozen=True)
class Detection:
    phrase: str
    time: float  # seconds of audio at the phrase's end
    score: float  # what the threshold tested: higher is surer, and 0 is perfect
    duration: float
    level_db: float  # of the loudest 20 ms, against full scale
    engine_score: float

    def to_json(self) -> str:
        keys = ("phrase", "time", "score", "duration", "level_db")
        return json.dumps({key: getattr(self, key) for key in keys})


@dataclass(frozen=True)
class Observation:
    level_db: float
    phones: tuple[str, ...]
    scores: dict[str, tuple[float, float]]  # by phrase: the best score, and its threshold


class Detector:
    """Listens for `phrases` in one stream of mono audio.

    Detectors share their weights, and separate ones can run on separate threads.
    `sensitivity` applies to the phrases that are given as plain text.
    """

    def __init__(
        self,
        phrases: Iterable[str | Phrase] | str | Phrase = (),
        *,
        sample_rate: int = SAMPLE_RATE,
        sensitivity: float = DEFAULT_SENSITIVITY,
        verify: bool = True,
        energy_gate: bool = True,
        model: str | Path | None = None,
    ) -> None:
        self.verify = verify
        self._sensitivity = sensitivity
        self._model = load_model(model)
        self._resampler = Resampler(sample_rate)
        self._verifier: Verifier | None = shared_verifier() if verify else None
        judge = self._judge if verify else None
        self._stream = Stream(native_model(self._model), gate=energy_gate, judge=judge)
        self._phrases: tuple[Phrase, ...] = ()
        self._searches: list[Search] = []
        self._audio = RecentAudio(LONGEST_WINDOW * FRAME if verify else FRAME)
        self.set_phrases(phrases)
        self.reset()

    @property
    def phrases(self) -> tuple[Phrase, ...]:
        return self._phrases

    @property
    def time(self) -> float:
        return self._audio.end / SAMPLE_RATE

    @property
    def model_id(self) -> str:
        return self._model.id

    @property
    def warnings(self) -> list[str]:
        cautions = (caution(phrase, self.verify, self._model) for phrase in self._phrases)
        return [line for line in cautions if line]

    @property
    def is_deciding(self) -> bool:
        """Something like a phrase has just ended: audio held back now delays its detection."""
        return self._stream.is_deciding

    def warm_up(self) -> None:
        """Loads the verifier now, so that the first candidate need not wait. Any thread may."""
        if self._verifier:
            self._verifier.load()

    def set_phrases(self, phrases: Iterable[str | Phrase] | str | Phrase) -> None:
        """Phrases that stay go on with their search. After an error, nothing has changed."""
        listed = [phrases] if isinstance(phrases, str | Phrase) else list(phrases)
        if len(listed) > MOST_PHRASES:
            raise PhraseError(f"{len(listed)} phrases are too many: the limit is {MOST_PHRASES}")
        made = (p if isinstance(p, Phrase) else Phrase(p, None, self._sensitivity) for p in listed)
        new = tuple({phrase.text: phrase for phrase in made}.values())
        known = dict(zip(self._phrases, self._searches, strict=True))
        searches = [known.get(p) or Search.for_phrase(p, self.verify, self._model) for p in new]
        before = {(p.text, p.pronunciations): index for index, p in enumerate(self._phrases)}
        keys = [(phrase.text, phrase.pronunciations) for phrase in new]
        self._stream.set_searches(
            searches, {i: before[k] for i, k in enumerate(keys) if k in before}
        )
        self._phrases, self._searches = new, searches

    def add(self, phrase: str | Phrase) -> None:
        """Replaces any phrase with the same text."""
        self.set_phrases([*self._phrases, phrase])

    def remove(self, phrase: str | Phrase) -> None:
        text = phrase.text if isinstance(phrase, Phrase) else phrase
        others = [other for other in self._phrases if other.text != text]
        if len(others) == len(self._phrases):
            raise PhraseError(f"{text!r} is not among this detector's phrases")
        self.set_phrases(others)

    def process(self, samples: Any) -> list[Detection]:
        """Takes any amount of audio: int16, floats from -1 to 1, or little-endian int16 bytes."""
        array = self._as_array(samples)
        step = self._audio.largest_block
        if len(array) <= step // 8:  # a live block, which cannot outgrow `step` in resampling
            return self._hear(self._resampler.process(array))
        blocks = (array[at : at + step // 8] for at in range(0, len(array), step // 8))
        return [found for block in blocks for found in self._hear(self._resampler.process(block))]

    def flush(self) -> list[Detection]:
        """Ends the stream, so that a phrase at its very end is heard. The next starts at time 0."""
        detections = self._hear(self._resampler.flush())
        length = self._audio.end // FRAME
        detections += self._hear(np.zeros(FLUSH_FRAMES * FRAME, np.int16), length)
        self.reset()
        return detections

    def reset(self) -> None:
        """Starts a new stream, and forgets what is pending."""
        self._resampler.flush()
        self._stream.reset()
        self._audio.clear()
        self._odd_byte = b""
        self._observed = 0
        self._judged: dict[str, float] = {}

    def observe(self) -> Observation:
        """What has been heard since the last call, for a live display.

        With the verifier on, a phrase's score is the engine's unless it was near enough to judge.
        """
        engine, ring = self._stream.engine, lib.PWW_GATE_FRAMES
        slots = [f % ring for f in range(max(self._observed, engine.frame - ring), engine.frame)]
        self._observed = engine.frame
        level = max((engine.gate.level[slot] * DECIBELS for slot in slots), default=-math.inf)
        runs = groupby(engine.heard[slot] for slot in slots)
        scores = {}
        for index, (phrase, search) in enumerate(zip(self._phrases, self._searches, strict=True)):
            best = self._stream.take_best_score(index)
            scores[phrase.text] = (self._judged.pop(phrase.text, best), search.threshold)
        return Observation(max(level, -100), tuple(PHONES[c - 1] for c, _ in runs if c), scores)

    def _as_array(self, samples: Any) -> NDArray[Any]:
        is_byte_view = isinstance(samples, memoryview) and samples.itemsize == 1
        if is_byte_view or isinstance(samples, bytes | bytearray):
            data = self._odd_byte + bytes(samples)
            self._odd_byte = data[len(data) & ~1 :]
            return np.frombuffer(data, "<i2", len(data) // 2)
        try:
            array = np.asarray(samples)
        except ValueError as error:
            raise AudioError("samples must be one flat sequence of numbers") from error
        if array.dtype.kind == "f":
            peak = np.abs(array).max(initial=0)
            if not np.isfinite(peak):
                raise AudioError("the samples hold NaN or infinity: pass finite floats")
            if peak > LARGEST_FLOAT:
                raise AudioError(f"floats run from -1 to 1, not to {peak:g}: divide by 32768")
        elif array.dtype.kind != "i" or array.itemsize != 2:
            raise AudioError(
                f"samples must be int16, floats from -1 to 1, or bytes, "
                f"not {type(samples).__name__} of {array.dtype}"
            )
        if array.ndim == 2 and array.shape[1] == 1:
            return array[:, 0]
        if array.ndim != 1:
            raise AudioError(f"samples must be mono, not of shape {array.shape}: pass one channel")
        return array

    def _hear(self, samples: NDArray[np.int16], last_frame: int | None = None) -> list[Detection]:
        start = self._audio.end // FRAME * FRAME
        self._audio.append(samples)
        hits = self._stream.hear(self._audio.between(start, self._audio.end))
        return [self._describe(hit, min(hit.end, last_frame or hit.end)) for hit in hits]

    def _judge(self, candidate: Hit) -> int | None:
        assert self._verifier
        search, now = self._searches[candidate.phrase], self._stream.engine.frame
        score = self._verifier.judge(self._model, search, candidate, self._audio, now)
        if score is not None:
            text = self._phrases[candidate.phrase].text
            self._judged[text] = max(score / ONE, self._judged.get(text, -math.inf))
        return score

    def _describe(self, hit: Hit, end: int) -> Detection:
        return Detection(
            phrase=self._phrases[hit.phrase].text,
            time=end / FRAMES_PER_SECOND,
            score=hit.score / ONE,
            duration=max(end - hit.start, 1) / FRAMES_PER_SECOND,
            level_db=round(hit.level * DECIBELS, 1),
            engine_score=hit.engine_score / ONE,
        )
