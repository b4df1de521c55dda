"""Noticing that the room is quiet, when no phrase can be under way."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.engine import FRAMES_PER_SECOND, lib
from pww.model.weights import load_model
from pww.phones import spoken
from pww.text.phrase import Phrase

QUIET_SECONDS = 0.8  # Longer than a phrase's soft ending and the detector's delay.
STEP_SECONDS = 0.1  # Over less, steady noise seems to come and go.
FLOOR_BLOCKS = 8
SOUND_OVER_FLOOR = 3.0  # In power: about 5 dB.
FAINTEST_POWER = 4.0


def seconds_to_hear(phrases: Sequence[Phrase]) -> float:
    """From the first sound of the shortest phrase, at a normal pace, to its detection."""
    lengths = (len(spoken(phones)) for phrase in phrases for phones in phrase.pronunciations)
    model = load_model()
    frames = lib.PWW_NORMAL_PHONE * min(lengths, default=0)
    return min((frames + model.delay_frames + model.scoring.hold_frames) / FRAMES_PER_SECOND, 1.0)


class QuietRoom:
    def __init__(self) -> None:
        self._least: deque[float] = deque(maxlen=FLOOR_BLOCKS)
        self._seconds = 0.0

    @property
    def is_quiet(self) -> bool:
        return self._seconds >= QUIET_SECONDS

    def hear(self, frames: NDArray[Any], rate: int) -> None:
        """Takes int16 frames as they came, since later stages hold some back."""
        steps = max(int(len(frames) / rate / STEP_SECONDS), 1)
        if len(frames) < 2 or frames.dtype != np.int16:
            self._seconds = 0
            return
        # Differences leave out offset and rumble, which swing widely from block to block.
        changes = np.subtract(frames[1:], frames[:-1], dtype=np.float32).ravel()
        rows = changes[: len(changes) // steps * steps].reshape(steps, -1)
        powers = (np.vecdot(rows, rows) / rows.shape[1]).tolist()
        self._least.append(max(min(powers), FAINTEST_POWER))
        is_sound = max(powers) > SOUND_OVER_FLOOR * min(self._least)
        self._seconds = 0 if is_sound else self._seconds + len(frames) / rate
