"""The desktop's second opinion: a larger network rescores each candidate of the engine."""

import hashlib
import os
import threading
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.audio.recent import RecentAudio
from pww.detect.whisper_features import whisper_features
from pww.engine import FRAME, ONE
from pww.engine.stream import Hit, Search, Stream, to_native_logits
from pww.errors import ModelError
from pww.model.calibration import verified_score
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


class Verifier:
    """Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        _require_whole(path)
        self._path = path
        self._session: Any = None
        self._lock = threading.Lock()
        self._latest = threading.local()

    def load(self) -> None:
        """Done on first use. Call it on another thread to have it ready sooner."""
        with self._lock:
            self._session = self._session or _open_session(self._path)

    def logits(self, samples: NDArray[np.int16]) -> NDArray[np.int16]:
        """One row for each frame; there must be an even number of them."""
        key = hash(samples.tobytes())
        if getattr(self._latest, "key", None) != key:
            self.load()
            (logits,) = self._session.run(None, {"features": whisper_features(samples)[None]})
            self._latest.key, self._latest.rows = key, to_native_logits(logits[0])
        return self._latest.rows

    def judge(
        self, model: Model, search: Search, candidate: Hit, audio: RecentAudio, now: int
    ) -> int | None:
        """The candidate's verified score, or None where the verifier finds no such phrase."""
        start = window_start(candidate.start, now)
        samples = audio.between(max(start, 0) * FRAME, now * FRAME)
        rows = self.logits(np.pad(samples, (max(-start, 0) * FRAME, 0)))
        calibration = model.calibration
        own = Rescorer(model, calibration.verifier_scoring, search)(rows, candidate.end - start)
        if own == -np.inf:
            return None
        return round(verified_score(candidate.engine_score, own * ONE, calibration.engine_share))


@cache
def shared_verifier() -> Verifier:
    return Verifier(DEFAULT_VERIFIER)


def seal(graph: bytes | memoryview) -> bytes:
    """What ends a verifier's file: the checksum of all before it, as an ONNX `doc_string`."""
    return b"\x32\x40" + hashlib.sha256(graph).hexdigest().encode()


def _require_whole(path: Path) -> None:
    try:
        data, size = memoryview(path.read_bytes()), len(seal(b""))
    except OSError as error:
        raise ModelError(
            f"cannot read the verifier {path}: {error.strerror}; reinstall pwwd, or use --no-verify"
        ) from error
    if seal(data[:-size]) != data[-size:]:
        raise ModelError(f"the verifier {path} is damaged: reinstall pwwd, or use --no-verify")


def _open_session(path: Path) -> Any:
    # Otherwise the import itself stores a device identifier and starts reporting to Microsoft.
    os.putenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One thread does the same work in the least CPU time, and leaves no pool spinning.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
