"""One running engine, with the memory that it points into."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pww.engine import FRAME, ffi, lib
from pww.engine.native import NativeModel, Search
from pww.model.scoring import ONE
from pww.outputs import OUTPUTS


class Hit(NamedTuple):
    """A `pww_hit`: times in frames, scores and level in 256ths of a bit."""

    phrase: int
    start: int
    end: int
    engine_score: int
    score: int
    level: int


# Gives a candidate the score that the threshold will test, or None to drop it.
Judge = Callable[[Hit], int | None]


def to_native_logits(logits: NDArray[np.floating[Any]]) -> NDArray[np.int16]:
    """From natural-log floats to the engine's padded rows."""
    rows = np.zeros((len(logits), lib.PWW_LOGITS), np.int16)
    limit = lib.PWW_LOGIT_LIMIT
    rows[:, :OUTPUTS] = np.rint(logits * (ONE / np.log(2))).clip(-limit, limit)
    return rows


class Stream:
    def __init__(
        self,
        model: NativeModel,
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
                phrase.steps, phrase.paths = memory[-1]
            else:
                memory.append(self._memory[old])
                phrase[0] = self.phrases[old]
            for name, value in search.native_fields().items():
                setattr(phrase, name, value)
            if old is None:
                lib.pww_phrase_reset(phrase)
        self.phrases, self._memory = phrases, memory
        self.engine.phrases, self.engine.phrase_count = phrases, len(phrases)

    def hear(self, samples: NDArray[np.int16]) -> list[Hit]:
        """Detections in the whole frames of a contiguous array."""
        buffer = ffi.from_buffer("int16_t[]", samples)
        lib.pww_feed(self.engine, buffer, len(buffer) // FRAME)
        return self._detections()

    def search(self, rows: NDArray[np.int16]) -> list[Hit]:
        """The same for contiguous rows of logits."""
        buffer = ffi.from_buffer("int16_t[]", rows)
        lib.pww_feed_logits(self.engine, buffer, len(buffer) // lib.PWW_LOGITS)
        return self._detections()

    @property
    def is_deciding(self) -> bool:
        return any(phrase.has_peak or phrase.is_waiting for phrase in self.phrases)

    def take_best_score(self, index: int = 0) -> float:
        """The best since it was last taken; minus infinity if nothing came within the beam."""
        phrase = self.phrases[index]
        best, phrase.best_score = phrase.best_score, lib.PWW_DEAD
        return float(best / ONE if best > lib.PWW_DEAD else -np.inf)

    def _detections(self) -> list[Hit]:
        engine, found, detections = self.engine, self._hit, []
        try:
            while event := lib.pww_next(engine, found):
                hit = Hit(
                    found.phrase,
                    found.start,
                    found.end,
                    found.engine_score,
                    found.score,
                    found.level,
                )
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
    model: NativeModel, samples: NDArray[np.int16], kernel: Any = None
) -> NDArray[np.int16]:
    """The network's output for each frame of a stream that starts here."""
    stream = Stream(model, kernel=kernel)
    rows = np.empty((len(samples) // FRAME, lib.PWW_LOGITS), np.int16)
    latest = np.frombuffer(ffi.buffer(stream.engine.logits), np.int16).reshape(lib.PWW_BATCH, -1)
    for at in range(0, len(rows), lib.PWW_BATCH):
        stream.hear(samples[at * FRAME : (at + lib.PWW_BATCH) * FRAME])
        rows[at : at + lib.PWW_BATCH] = latest[: len(rows) - at]
    return rows
