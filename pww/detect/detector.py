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
from pww.detect.judges import Judges
from pww.detect.verifier import LONGEST_WINDOW
from pww.engine import FRAME, FRAMES_PER_SECOND, ONE, lib
from pww.engine.stream import Hit, Search, Stream
from pww.errors import AudioError, PhraseError
from pww.model.native import native_model
from pww.model.thresholds import cautions, search_for
from pww.model.weights import LONGEST_DELAY_FRAMES, load_model
from pww.phones import PHONES
from pww.text.phrase import DEFAULT_SENSITIVITY, MOST_PHRASES, Phrase

DECIBELS = 10 * math.log10(2) / ONE
# Enough silence for the network's delay, the peak's hold, and the wait for a longer phrase.
FLUSH_FRAMES = LONGEST_DELAY_FRAMES + lib.PWW_LONGEST_HOLD + lib.PWW_LONGEST_PHONE


@dataclass(frozen=True)
class Detection:
    """One utterance of a phrase.

    Attributes:
        phrase: The phrase's text.
        time: Seconds of audio from the start of the stream to the phrase's end.
        score: What the threshold tested, in bits. Higher is surer, and 0 is perfect.
        duration: The phrase's length in seconds.
        level_db: Its loudest 20 ms, in dB against full scale.
        engine_score: The engine's own score, which is `score` too without the verifier.
    """

    phrase: str
    time: float
    score: float
    duration: float
    level_db: float
    engine_score: float

    def to_json(self) -> str:
        """One line of JSON, as `pwwd --json` prints it."""
        keys = ("phrase", "time", "score", "duration", "level_db")
        return json.dumps({key: getattr(self, key) for key in keys})


@dataclass(frozen=True)
class Observation:
    """What a detector heard between two calls of `Detector.observe`.

    Attributes:
        level_db: The loudest 20 ms, in dB against full scale, and no lower than -100.
        phones: The likeliest phones, in order.
        scores: By phrase, the best score (minus infinity if nothing came near) and the threshold.
    """

    level_db: float
    phones: tuple[str, ...]
    scores: dict[str, tuple[float, float]]


class Detector:
    """Listens for phrases in one stream of mono audio.

    Detectors share their weights, and separate ones can run on separate threads.

    Args:
        phrases: One or several, each as text or a `Phrase`.
        sample_rate: Of the audio that `process` is given, in Hz.
        sensitivity: From 0 (fewest false accepts) to 1, for the phrases that are given as text.
        verify: Whether larger networks judge each candidate. The firmware has no such judges.
        energy_gate: Whether a phrase must rise above the room's noise.
        model: A model file to use in place of the bundled one.

    Raises:
        PhraseError: A phrase cannot be pronounced, or there are too many.
        AudioError: The sample rate is not supported.
        ModelError: A model file is missing or damaged.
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
        self._judges = Judges(self._model) if verify else None
        judge = self._judge if verify else None
        self._stream = Stream(native_model(self._model), gate=energy_gate, judge=judge)
        self._phrases: tuple[Phrase, ...] = ()
        self._searches: list[Search] = []
        self._audio = RecentAudio(LONGEST_WINDOW * FRAME if verify else FRAME)
        self.set_phrases(phrases)
        self.reset()

    @property
    def phrases(self) -> tuple[Phrase, ...]:
        """The phrases that are listened for, in order."""
        return self._phrases

    @property
    def time(self) -> float:
        """Seconds of audio processed since the stream began."""
        return self._audio.end / SAMPLE_RATE

    @property
    def model_id(self) -> str:
        """A short digest of the model. Scores are comparable only under the same one."""
        return self._model.id

    @property
    def warnings(self) -> list[str]:
        """A sentence for each phrase that is likely to be misread, or to fire by mistake."""
        return cautions(self._phrases, self.verify, self._model)

    @property
    def is_deciding(self) -> bool:
        """True while a candidate has peaked and may be about to become a detection."""
        return self._stream.is_deciding

    @property
    def seconds_to_detection(self) -> float:
        """The least audio that is likely to arrive before `process` returns a detection.

        A caller that gathers this much before its next call uses less CPU, and only a phrase that
        is gabbled or barely heard comes later than with the smallest chunks. It is at most 1, and
        falls to 0.02 or less as a phrase ends. It counts audio as `time` does, so without what a
        resampler is still holding.
        """
        samples = self._stream.frames_to_detection * FRAME - self._audio.end % FRAME
        return samples / SAMPLE_RATE

    def warm_up(self) -> None:
        """Loads the judges now, so that the first candidate need not wait. Any thread may."""
        if self._judges:
            self._judges.load(self._phrases)

    def set_phrases(self, phrases: Iterable[str | Phrase] | str | Phrase) -> None:
        """Replaces the phrases. Those that stay go on with their search.

        Args:
            phrases: One or several, each as text or a `Phrase`. Of equal texts the last counts.

        Raises:
            PhraseError: One cannot be pronounced, or there are too many. Nothing has changed.
        """
        listed = [phrases] if isinstance(phrases, str | Phrase) else list(phrases)
        if len(listed) > MOST_PHRASES:
            raise PhraseError(f"{len(listed)} phrases are too many: the limit is {MOST_PHRASES}")
        made = (p if isinstance(p, Phrase) else Phrase(p, None, self._sensitivity) for p in listed)
        new = tuple({phrase.text: phrase for phrase in made}.values())
        known = dict(zip(self._phrases, self._searches, strict=True))
        searches = [known.get(p) or search_for(p, self.verify, self._model) for p in new]
        before = {_sought(*pair): index for index, pair in enumerate(known.items())}
        keys = list(map(_sought, new, searches, strict=True))
        self._stream.set_searches(
            searches, {i: before[k] for i, k in enumerate(keys) if k in before}
        )
        self._phrases, self._searches = new, searches

    def add(self, phrase: str | Phrase) -> None:
        """Listens for `phrase` too, in place of any with the same text. Raises as `set_phrases`."""
        self.set_phrases([*self._phrases, phrase])

    def remove(self, phrase: str | Phrase) -> None:
        """Stops listening for the phrase with this text. Raises `PhraseError` if there is none."""
        text = phrase.text if isinstance(phrase, Phrase) else phrase
        others = [other for other in self._phrases if other.text != text]
        if len(others) == len(self._phrases):
            raise PhraseError(f"{text!r} is not among this detector's phrases")
        self.set_phrases(others)

    def process(self, samples: Any) -> list[Detection]:
        """Takes the next audio of the stream. How it is cut into chunks changes no result.

        Args:
            samples: Any amount of mono audio at `sample_rate`: int16, floats from -1 to 1, or
                the bytes of little-endian int16.

        Returns:
            The detections that this audio completed, oldest first. Each comes about a quarter of
            a second after its phrase has ended.

        Raises:
            AudioError: The samples are of another type, range or shape.
        """
        array = self._as_array(samples)
        step = self._audio.largest_block
        if len(array) <= step // 8:  # a live block, which cannot outgrow `step` in resampling
            return self._run(self._resampler.process(array))
        blocks = (array[at : at + step // 8] for at in range(0, len(array), step // 8))
        return [found for block in blocks for found in self._run(self._resampler.process(block))]

    def flush(self) -> list[Detection]:
        """Ends the stream. The next one starts at time 0.

        Returns:
            The detections that were pending, such as a phrase at the very end of a file.
        """
        detections = self._run(self._resampler.flush())
        length = self._audio.end // FRAME
        detections += self._run(np.zeros(FLUSH_FRAMES * FRAME, np.int16), length)
        self.reset()
        return detections

    def reset(self) -> None:
        """Starts a new stream at time 0, and drops pending detections. Call it after lost audio."""
        self._resampler.flush()
        self._stream.reset()
        self._audio.clear()
        self._odd_byte = b""
        self._observed = 0
        self._judged: dict[str, float] = {}
        self._latest_candidates: dict[str, Hit] = {}

    def observe(self) -> Observation:
        """What has been heard since the last call, for a live display.

        With the verifier on, a phrase's score is the engine's unless it was near enough to judge.
        """
        engine, ring = self._stream.engine, lib.PWW_GATE_FRAMES
        slots = [f % ring for f in range(max(self._observed, engine.frame - ring), engine.frame)]
        self._observed = engine.frame
        level = max((engine.gate.level[slot] * DECIBELS for slot in slots), default=-math.inf)
        runs = groupby(engine.best_class[slot] for slot in slots)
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

    def _run(self, samples: NDArray[np.int16], last_frame: int | None = None) -> list[Detection]:
        start = self._audio.end // FRAME * FRAME
        self._audio.append(samples)
        hits = self._stream.process(self._audio.between(start, self._audio.end))
        return [self._describe(hit, min(hit.end, last_frame or hit.end)) for hit in hits]

    def _judge(self, candidate: Hit) -> int | None:
        assert self._judges
        text, earlier = self._phrases[candidate.phrase].text, self._latest_candidates
        # The search offers one utterance again as its last phone is stretched. That is no news, and
        # must not be a second chance against the rivals.
        if (last := earlier.get(text)) and (
            2 * candidate.start < last.start + last.end
            and candidate.engine_score <= last.engine_score
        ):
            return None
        earlier[text] = candidate
        search, now = self._searches[candidate.phrase], self._stream.engine.frame
        backoff = self._stream.backoff(candidate.phrase)
        score = self._judges.score(candidate, search, self._phrases, self._audio, now, backoff)
        if score is None or score < search.threshold:
            self._stream.dismiss()
        elif self._judges.is_overruled(
            candidate, self._phrases[candidate.phrase], self._audio, now
        ):
            return None
        if score is None:
            return None
        fixed = round(score * ONE)
        self._judged[text] = max(fixed / ONE, self._judged.get(text, -math.inf))
        return max(fixed, lib.PWW_DEAD)

    def _describe(self, hit: Hit, end: int) -> Detection:
        return Detection(
            phrase=self._phrases[hit.phrase].text,
            time=end / FRAMES_PER_SECOND,
            score=hit.score / ONE,
            duration=max(end - hit.start, 1) / FRAMES_PER_SECOND,
            level_db=round(hit.level * DECIBELS, 1),
            engine_score=hit.engine_score / ONE,
        )


def _sought(phrase: Phrase, search: Search) -> tuple[object, ...]:
    """While this stays the same, a search can go on."""
    return phrase.text, search.pronunciations, search.rivals
