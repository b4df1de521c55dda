"""What the verifier hears in the clean corpus, kept for the engine to learn from.

An alignment names one phone for a frame: the one that the text calls for. The verifier also says
how near the other phones came, and what a speaker with an accent really said.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pww.detect.verifier import Verifier
from pww.engine import FRAME, ONE
from pww.outputs import FRAME_HEAD
from pww.phones import CLASSES
from pww.tools.training.data.corpus import Clip, Corpus
from pww.tools.training.data.speech import Speech

# A byte holds a class's odds against the frame's likeliest: 255 is even, and 0 is next to none.
STEPS_PER_BIT, EVEN = 8, 255
FILE_NAME = "soft_labels.u8"
# The verifier learnt from short windows, so it hears a recording as overlapping ones. In frames.
LONGEST_STRIDE, MARGIN = 120, 8


def hear_all(verifier: Verifier, samples: NDArray[np.int16]) -> NDArray[np.int16]:
    """One row of logits for each frame of a recording of any length."""
    frames = len(samples) // FRAME
    windows = max(-(-frames // LONGEST_STRIDE), 1)
    stride = max(-(-frames // (2 * windows)), 1) * 2
    padded = np.pad(samples, (MARGIN * FRAME, (2 * windows + MARGIN) * FRAME), mode="reflect")
    starts = tqdm(np.arange(windows) * stride * FRAME, "verifying", mininterval=5, delay=5)
    rows = [verifier.logits(padded[at : at + (stride + 2 * MARGIN) * FRAME]) for at in starts]
    return np.concatenate([window[MARGIN:-MARGIN] for window in rows])[:frames]


class SoftLabels:
    """A row for each frame of the packed corpus: all zeros until the verifier has heard it."""

    def __init__(self, corpus: Corpus, writable: bool = False) -> None:
        path, last = corpus.folder / FILE_NAME, corpus.clips[-1]
        shape = (last.offset + last.length) // FRAME + 1, CLASSES
        mode: Literal["r", "r+", "w+"] = "r" if not writable else "r+" if path.exists() else "w+"
        self._rows = np.asarray(np.memmap(path, np.uint8, mode, shape=shape))

    @classmethod
    def of(cls, corpus: Corpus) -> SoftLabels | None:
        return cls(corpus) if (corpus.folder / FILE_NAME).exists() else None

    def has(self, clip: Clip) -> bool:
        return bool(self._rows[clip.first_frame].any())

    def store(self, clip: Clip, logits: NDArray[np.int16]) -> None:
        bits = logits[:, FRAME_HEAD] / ONE
        steps = EVEN + np.rint((bits - bits.max(1, keepdims=True)) * STEPS_PER_BIT)
        self._rows[clip.first_frame : clip.first_frame + len(steps)] = steps.clip(0)

    def along(self, speech: Speech, times: NDArray[np.int64]) -> NDArray[np.uint8]:
        """The row for each time, in samples, however the speech was cut and stretched."""
        segments = speech.segments_at(times)
        starts, ends = speech.starts[segments], speech.ends[segments]
        first, last = speech.origins[segments].T
        frames = first + (last - first) * (times - starts) / np.maximum(ends - starts, 1)
        is_recorded = (last > first) & (times >= 0)
        return self._rows[frames.astype(int) * is_recorded] * is_recorded[:, None]
