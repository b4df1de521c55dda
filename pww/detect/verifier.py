"""The desktop's second opinion: a larger network rescores each candidate of the engine."""

import threading
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pww.detect.onnx_network import OnnxNetwork
from pww.detect.whisper_features import whisper_features
from pww.engine.stream import Search, Stream, to_native_logits
from pww.model.native import native_model
from pww.model.scoring import Scoring
from pww.model.thresholds import LOWEST_SCORE
from pww.model.weights import Model
from pww.resources import DATA

DEFAULT_VERIFIER = DATA / "verifier.onnx"
# In frames. A window runs from a little before the phrase to the moment of its candidate.
LEAD_IN, SHORTEST_WINDOW, LONGEST_WINDOW = 10, 40, 396
# The verifier's phrase must end no earlier than this before the engine's.
END_TOLERANCE = 8


def window_start(candidate_start: int, now: int) -> int:
    """Lengths come in steps, so that candidates of one moment often share a pass."""
    length = min(max(now - candidate_start + LEAD_IN, SHORTEST_WINDOW), LONGEST_WINDOW)
    return now - length - -length % 4


class Rescorer:
    """Scores one phrase in windows of logits."""

    def __init__(self, model: Model, scoring: Scoring, search: Search) -> None:
        everything = replace(search, propose=0, threshold=0, beam_margin=-LOWEST_SCORE)
        self._stream = Stream(native_model(model, scoring), [everything])

    def __call__(self, rows: NDArray[np.int16], end_row: int) -> float:
        """Its best score for an end near `end_row` or after; minus infinity if it is not there."""
        stream, too_early = self._stream, max(end_row - END_TOLERANCE, 0)
        stream.reset()
        stream.search(rows[:too_early])
        stream.take_best_score()
        stream.search(rows[too_early:])
        return stream.take_best_score()


class Verifier(OnnxNetwork):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._latest = threading.local()

    def load(self) -> None:
        """Done on first use. Call it on another thread to have it ready sooner."""
        _ = self.session

    def logits(self, samples: NDArray[np.int16]) -> NDArray[np.int16]:
        """One row for each frame; there must be an even number of them."""
        key = hash(samples.tobytes())
        if getattr(self._latest, "key", None) != key:
            (logits,) = self.session.run(None, {"features": whisper_features(samples)[None]})
            self._latest.key, self._latest.rows = key, to_native_logits(logits[0])
        return self._latest.rows


@cache
def shared_verifier() -> Verifier:
    verifier = Verifier(DEFAULT_VERIFIER)
    verifier.check()
    return verifier
