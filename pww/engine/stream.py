"""One running engine, with the memory that it points into."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pww.engine import FRAME, FRAMES_PER_SECOND, ONE, ffi, lib
from pww.outputs import OUTPUTS
from pww.phones import BLANK, CLASS_OF, FAINT, Pronunciation

# Paths are followed this far below the candidates, so that a monitor can show a near miss.
BEAM_MARGIN = 6
# In bits. With none, rivals would take 7% of true utterances in noise, and with this 3%.
RIVAL_PENALTY = 3
# The share of the first and last words that must be evident to the last network that hears them.
EVIDENCE_RATIO = 7 / 16
# The text judge tells a phrase from its part far better, so what comes before it can be lenient.
LENIENT_EVIDENCE_RATIO = 2 / 16


class EngineModel(Protocol):
    """Whatever owns a `pww_model` and the memory that it points into."""

    pointer: Any


def to_fixed(score: float) -> int:
    """Rounded up, so that a score which passes in the engine also passes as a float."""
    return math.ceil(min(max(score * ONE, lib.PWW_DEAD + 1), 1))


@dataclass(frozen=True)
class Search:
    """What the engine needs to listen for one phrase: a `pww_search`.

    Scores are in bits, and `refractory` is in seconds.
    """

    pronunciations: tuple[Pronunciation, ...]
    propose: float
    threshold: float
    refractory: float = 0
    least_frames_per_phone: int = 3
    most_frames_per_phone: int = 20
    evidence_ratio: float = EVIDENCE_RATIO
    beam_margin: float = BEAM_MARGIN
    penalties: tuple[float, ...] = ()  # off each pronunciation's score, or none
    rivals: tuple[Pronunciation, ...] = ()  # Nothing is proposed where one of these fits better.
    awaits_pause: bool = False

    def steps(self) -> list[tuple[int, bool, bool, int]]:
        """Each `pww_step`."""
        own = zip(self.pronunciations, self.penalties or repeat(0), strict=False)
        return [
            (CLASS_OF.get(phone, BLANK), at == len(phones), phone in FAINT, round(penalty * ONE))
            for phones, penalty in (*own, *zip(self.rivals, repeat(RIVAL_PENALTY)))
            for at, phone in enumerate(phones, 1)
        ]

    def native_fields(self) -> dict[str, int]:
        """Those of a `pww_search` but `steps`."""
        return {
            "step_count": sum(map(len, self.pronunciations + self.rivals)),
            "own_steps": sum(map(len, self.pronunciations)),
            "beam": to_fixed(self.propose - self.beam_margin),
            "propose": to_fixed(self.propose),
            "threshold": to_fixed(self.threshold),
            "refractory_frames": round(self.refractory * FRAMES_PER_SECOND),
            "least_frames_per_phone": self.least_frames_per_phone,
            "most_frames_per_phone": self.most_frames_per_phone,
            "evidence_ratio": round(self.evidence_ratio * 16),
            "awaits_pause": int(self.awaits_pause),
        }


class Hit(NamedTuple):
    """A `pww_hit`: times in frames, and the rest in 256ths of a bit."""

    phrase: int
    start: int
    end: int
    engine_score: int
    score: int
    level: int
    penalty: int


# Gives a candidate the score that the threshold will test, or None to drop it.
Judge = Callable[[Hit], int | None]


def to_native_logits(logits: NDArray[np.floating[Any]]) -> NDArray[np.int16]:
    """From natural-log floats to the engine's padded rows."""
    rows = np.zeros((len(logits), lib.PWW_LOGITS), np.int16)
    limit = lib.PWW_LOGIT_LIMIT
    rows[:, :OUTPUTS] = np.rint(logits * (ONE / np.log(2))).clip(-limit, limit)
    return rows


class Stream:
    """One stream's state. `gate` turns the energy gate on, and `judge` rescores candidates."""

    def __init__(
        self,
        model: EngineModel,
        searches: Sequence[Search] = (),
        *,
        gate: bool = False,
        judge: Judge | None = None,
        kernel: Any = None,
    ) -> None:
        self.model = model
        self.engine = ffi.new("pww_engine *")
        self.phrases = ffi.new("pww_phrase[]", 0)
        self._gate, self._judge, self._kernel = gate, judge, kernel or lib.pww_best_kernel()
        self._hit = ffi.new("pww_hit *")
        self._memory: list[tuple[Any, Any]] = []
        self.set_searches(searches)
        self.reset()

    def reset(self) -> None:
        lib.pww_start(
            self.engine, self.model.pointer, self._kernel, self.phrases, len(self.phrases)
        )
        self.engine.use_gate, self.engine.use_judge = self._gate, self._judge is not None

    def set_searches(self, searches: Sequence[Search], kept: dict[int, int] | None = None) -> None:
        """`kept` maps a new index to the old one whose search, for the same phones, goes on."""
        phrases, memory = ffi.new("pww_phrase[]", len(searches)), []
        for index, search in enumerate(searches):
            phrase, old = phrases + index, (kept or {}).get(index)
            if old is None:
                steps = ffi.new("pww_step[]", search.steps())
                memory.append((steps, ffi.new("pww_paths[]", len(steps))))
                phrase.search.steps, phrase.paths = memory[-1]
            else:
                memory.append(self._memory[old])
                phrase[0] = self.phrases[old]
            for name, value in search.native_fields().items():
                setattr(phrase.search, name, value)
            if old is None:
                lib.pww_phrase_reset(phrase)
        self.phrases, self._memory = phrases, memory
        self.engine.phrases, self.engine.phrase_count = phrases, len(phrases)

    def process(self, samples: NDArray[np.int16]) -> list[Hit]:
        """Detections in the whole frames of a contiguous array."""
        buffer = ffi.from_buffer("int16_t[]", samples)
        lib.pww_feed(self.engine, buffer, len(buffer) // FRAME)
        return self._detections()

    def search(self, rows: NDArray[np.int16], levels: NDArray[np.int16] | None = None) -> list[Hit]:
        """The same for contiguous rows of logits, and each one's `pww_frame_level` if known."""
        if levels is not None:
            ring = np.frombuffer(ffi.buffer(self.engine.gate.level), np.int16)
            step = len(ring) // 8  # The search reads what the rest of the ring holds.
            hits = []
            for at in range(0, len(rows), step):
                ahead = levels[at : at + step]
                ring.put(self.engine.frame + np.arange(len(ahead)), ahead, mode="wrap")
                hits += self.search(rows[at : at + step])
            return hits
        buffer = ffi.from_buffer("int16_t[]", rows)
        lib.pww_feed_logits(self.engine, buffer, len(buffer) // lib.PWW_LOGITS)
        return self._detections()

    @property
    def is_deciding(self) -> bool:
        return any(phrase.has_peak or phrase.is_waiting for phrase in self.phrases)

    @property
    def frames_to_detection(self) -> int:
        """How many frames can be gathered before a detection is likely: 1 or more."""
        return int(lib.pww_frames_to_detection(self.engine))

    def dismiss(self) -> None:
        """For a judge, of its candidate. While it says so often, that phrase has fewer of them."""
        lib.pww_dismiss(self.engine, self._hit)

    def backoff(self, index: int) -> float:
        """The bits by which that phrase's candidates must now exceed `propose`."""
        return float(lib.pww_backoff(self.phrases + index) / ONE)

    def take_best_score(self, index: int = 0) -> float:
        """The best since it was last taken; minus infinity if nothing came within the beam."""
        phrase = self.phrases[index]
        best, phrase.best_score = phrase.best_score, lib.PWW_DEAD
        return float(best / ONE if best > lib.PWW_DEAD else -np.inf)

    def _detections(self) -> list[Hit]:
        engine, found, detections = self.engine, self._hit, []
        try:
            while event := lib.pww_next(engine, found):
                hit = Hit(*(getattr(found, name) for name in Hit._fields))
                if event == lib.PWW_DETECTION:
                    detections.append(hit)
                elif self._judge and (score := self._judge(hit)) is not None:
                    found.score = score
                    lib.pww_judge(engine, found)
        except BaseException:
            # Ctrl-C or a failing judge must not leave the engine pointing into the caller's array.
            engine.samples_left = engine.logits_left = 0
            raise
        return detections


def engine_logits(
    model: EngineModel, samples: NDArray[np.int16], kernel: Any = None
) -> NDArray[np.int16]:
    """The network's output for each frame of a stream that starts here."""
    stream = Stream(model, kernel=kernel)
    rows = np.empty((len(samples) // FRAME, lib.PWW_LOGITS), np.int16)
    latest = np.frombuffer(ffi.buffer(stream.engine.logits), np.int16).reshape(lib.PWW_BATCH, -1)
    for at in range(0, len(rows), lib.PWW_BATCH):
        stream.process(samples[at * FRAME : (at + lib.PWW_BATCH) * FRAME])
        rows[at : at + lib.PWW_BATCH] = latest[: len(rows) - at]
    return rows
