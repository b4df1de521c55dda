"""SpeexDSP's echo canceller: an adaptive filter in the frequency domain (MDF).

Its residual suppressor is left out: it takes some of the person too, and fewer phrases were heard.
"""

import functools
import weakref
from ctypes import CDLL, byref, c_int, c_void_p

import numpy as np

from pwwd.pipeline.raw_audio import SAMPLE_RATE, Samples

FRAME = 640  # Two of the engine's. Half as long costs half as much again, and removes no more.
TAIL = 10 * FRAME  # The longest echo that it can remove.
MISSING = "SpeexDSP is missing: run `sudo apt install libspeexdsp1`"
_SET_SAMPLING_RATE = 24


@functools.cache
def library() -> CDLL | None:
    try:
        speex = CDLL("libspeexdsp.so.1")
    except OSError:
        return None
    speex.speex_echo_state_init_mc.restype = c_void_p
    speex.speex_echo_cancellation.argtypes = [c_void_p] * 4
    return speex


class AdaptiveFilter:
    """From a reference of so many channels to its echo on one microphone."""

    def __init__(self, channels: int) -> None:
        speex = library()
        assert speex
        self.channels = channels
        self._state = c_void_p(speex.speex_echo_state_init_mc(FRAME, TAIL, 1, channels))
        weakref.finalize(self, speex.speex_echo_state_destroy, self._state)
        speex.speex_echo_ctl(self._state, _SET_SAMPLING_RATE, byref(c_int(SAMPLE_RATE)))
        self._cancel = speex.speex_echo_cancellation

    def cancel(self, heard: Samples, played: Samples) -> Samples:
        """From contiguous (frames, FRAME) and (frames, FRAME, channels), to the first's shape."""
        cleaned = np.empty_like(heard)
        near, far, out = heard.ctypes.data, played.ctypes.data, cleaned.ctypes.data
        for at in range(0, heard.nbytes, heard.itemsize * FRAME):
            self._cancel(self._state, near + at, far + self.channels * at, out + at)
        return cleaned
