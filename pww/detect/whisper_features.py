"""The log-mel features that a Whisper encoder expects, made independent of level."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

BANDS, WINDOW, HOP = 80, 400, 160


@cache
def filters() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    # Slaney's mel scale: linear up to 1 kHz, which is 15 mels, and logarithmic above.
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, BANDS + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    hertz = np.linspace(0, 8000, WINDOW // 2 + 1)
    triangles = [
        np.interp(hertz, corners[band : band + 3], [0, 2 / (corners[band + 2] - corners[band]), 0])
        for band in range(BANDS)
    ]
    return np.hanning(WINDOW + 1)[:-1].astype(np.float32), np.stack(triangles, 1).astype(np.float32)


def whisper_features(samples: NDArray[np.int16]) -> NDArray[np.float32]:
    """One row for each 10 ms."""
    window, bands = filters()
    centred = samples.astype(np.float32) - np.float32(samples.mean())
    padded = np.pad(centred, WINDOW // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][: len(samples) // HOP]
    spectrum = np.fft.rfft(frames * window)
    # einsum keeps to this thread, where a matrix product would wake a pool of BLAS threads.
    mel = np.einsum("tf,fb->tb", spectrum.real**2 + spectrum.imag**2, bands)
    levels = np.log10(mel + 1e-2)
    return (np.maximum(levels - levels.max(), -8) / 4 + 1.25).astype(np.float32)
