"""Runs the verifier over a recording of any length."""

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pww.detect.verifier import Verifier
from pww.engine import FRAME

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
