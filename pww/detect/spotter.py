"""The engine's search for one phrase, on logits from anywhere."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pww.engine import ONE, lib
from pww.engine.stream import Search, Stream, to_native_logits
from pww.errors import AudioError, PhraseError
from pww.model.native import native_model
from pww.model.thresholds import LEAST_STEP, LOWEST_SCORE, thresholds_of
from pww.model.weights import load_model
from pww.outputs import FRAME_HEAD, OUTPUTS, SPIKE_HEAD
from pww.phones import BLANK, CLASSES
from pww.text.phrase import DEFAULT_REFRACTORY, DEFAULT_SENSITIVITY, Phrase

# A logit that leaves no doubt.
SURE = 20.0


@dataclass(frozen=True)
class Spot:
    """`score` is in bits. `start` and `end` count rows, and `end` is one past the phrase's last."""

    score: float
    start: int
    end: int

    @property
    def duration(self) -> int:
        """The phrase's length in rows."""
        return self.end - self.start


class KeywordSpotter:
    """Takes one row of natural-log logits for each 20 ms, laid out as in `pww.outputs`.

    A row may also hold a single head of 40 classes: silence, then `pww.phones.PHONES`.
    A spot is returned a few rows after the phrase ends, once its score has peaked.

    Args:
        phrase: The text to listen for.
        phones: Its pronunciations, as for `Phrase`, in place of the dictionary's.
        sensitivity: From 0 to 1. It sets the threshold, unless that is given.
        threshold: The least score of a spot, in bits, of 0 or less.
        refractory: Seconds after a spot in which there is no other.
        least_phone_frames: The fewest rows that one phone may last. The model's by default.
        least_frames_per_phone: The fewest rows that the phrase may last, for each of its phones.
        most_frames_per_phone: The most, likewise.
        evidence_ratio: The share of the first and last words' rows, from 0 to 1, in which the
            right phone must be among the likeliest.
        substitution_price: Bits taken off where a confusable phone stands in for the right one.

    Raises:
        PhraseError: The phrase cannot be pronounced, or a setting is out of range.
    """

    def __init__(
        self,
        phrase: str,
        phones: Any = None,
        *,
        sensitivity: float = DEFAULT_SENSITIVITY,
        threshold: float | None = None,
        refractory: float = DEFAULT_REFRACTORY,
        least_phone_frames: int | None = None,
        least_frames_per_phone: int = Search.least_frames_per_phone,
        most_frames_per_phone: int = Search.most_frames_per_phone,
        evidence_ratio: float = Search.evidence_ratio,
        substitution_price: float | None = None,
    ) -> None:
        self.phrase = Phrase(phrase, phones, sensitivity, refractory)
        predicted = thresholds_of(self.phrase, verify=False)
        model = load_model()
        # Logits have no levels to tell whose speech came before, so every spot must clear what
        # one in the middle of speech would, and `best_score` can be compared with the threshold.
        usual = min(predicted.at(sensitivity) + model.scoring.mid_speech_penalty, -LEAST_STEP)
        self.threshold = usual if threshold is None else threshold
        changes: dict[str, Any] = {
            "mid_speech_penalty": 0,
            "least_phone_frames": least_phone_frames,
            "substitution_penalty": substitution_price,
        }
        try:
            scoring = replace(model.scoring, **{k: v for k, v in changes.items() if v is not None})
        except ValueError as error:
            raise PhraseError(str(error)) from error
        if not 1 <= least_frames_per_phone <= most_frames_per_phone <= lib.PWW_LONGEST_PHONE:
            raise PhraseError(
                f"frames per phone must be in order, from 1 to {lib.PWW_LONGEST_PHONE}"
            )
        if not 0 <= evidence_ratio <= 1 or not self.threshold <= 0:
            raise PhraseError("evidence_ratio must be from 0 to 1, and threshold 0 or less")
        search = Search(
            self.phrase.pronunciations,
            self.threshold,
            self.threshold,
            refractory,
            least_frames_per_phone,
            most_frames_per_phone,
            evidence_ratio,
            beam_margin=-LOWEST_SCORE,
            penalties=predicted.penalties,
        )
        self._stream = Stream(native_model(model, scoring), [search])

    def step(self, logits: ArrayLike) -> Spot | None:
        """Takes the stream's next row, and returns the spot that it completes, if any.

        Raises:
            AudioError: The row has the wrong length, or holds NaN.
        """
        spots = self._search(np.asarray(logits)[None])
        return spots[0] if spots else None

    def run(self, logits: ArrayLike) -> list[Spot]:
        """Returns every spot in a clip of shape (rows, logits), even one at its very end.

        It starts afresh, and raises as `step` does.
        """
        self.reset()
        spots = self._search(np.asarray(logits))
        best = self._stream.phrases[0].best_score
        silence = np.zeros((lib.PWW_LONGEST_HOLD, CLASSES))
        silence[:, BLANK] = SURE
        spots += self._search(silence)
        self._stream.phrases[0].best_score = best
        return spots

    def best_score(self, logits: ArrayLike | None = None) -> float:
        """The best score since the last reset, or in `logits`; minus infinity if none came near."""
        if logits is not None:
            self.run(logits)
        best = self._stream.phrases[0].best_score
        return float(best / ONE if best > lib.PWW_DEAD else -np.inf)

    def reset(self) -> None:
        """Starts a new stream at row 0."""
        self._stream.reset()

    def _search(self, logits: NDArray[Any]) -> list[Spot]:
        hits = self._stream.search(to_native_logits(_as_outputs(logits)))
        return [Spot(hit.score / ONE, hit.start, hit.end) for hit in hits]


def _as_outputs(logits: NDArray[Any]) -> NDArray[np.float64]:
    if logits.ndim != 2 or logits.shape[1] not in (CLASSES, OUTPUTS):
        raise AudioError(f"a row needs {OUTPUTS} or {CLASSES} logits, not shape {logits.shape[1:]}")
    if logits.dtype.kind not in "fiu" or np.isnan(logits).any():
        raise AudioError("logits must be numbers, with no NaN")
    if logits.shape[1] == CLASSES:
        logits = np.hstack([logits, logits, np.full((len(logits), OUTPUTS - 2 * CLASSES), SURE)])
    rows = np.nan_to_num(logits.astype(np.float64), posinf=1e9, neginf=-1e9)
    # Only the differences within a head mean anything, and the engine's integers end at 43.
    for head in (FRAME_HEAD, SPIKE_HEAD):
        rows[:, head] -= rows[:, head].max(axis=1, keepdims=True)
    return rows
