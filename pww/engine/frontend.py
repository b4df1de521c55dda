"""The front end's tables, and the features of a whole clip, as training needs them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pww.engine import ffi, lib

LOWEST_HZ, HIGHEST_HZ = 60, 7600


@cache
def make_tables() -> dict[str, NDArray[np.int16]]:
    """The fields of `pww_tables`, in order. A model file keeps the copy that it was trained on."""
    bins = np.arange(lib.PWW_BINS)
    angle = np.pi * bins / lib.PWW_BINS
    grid = 2 * np.pi * (bins // 16) * (bins % 16) / lib.PWW_BINS
    mels = np.linspace(np.log1p(LOWEST_HZ / 700), np.log1p(HIGHEST_HZ / 700), lib.PWW_BANDS + 2)
    corners = 700 * np.expm1(mels) * 2 * lib.PWW_BINS / lib.PWW_SAMPLE_RATE
    tables = {
        "window": 16383 * np.hanning(lib.PWW_WINDOW + 1)[:-1],
        "twiddle_cos": 32767 * np.cos(angle),
        "twiddle_sin": 32767 * np.sin(angle),
        "grid_twiddle_cos": 32767 * np.cos(grid),
        "grid_twiddle_sin": 32767 * np.sin(grid),
        "mel_weight": 256 * (np.interp(bins, corners, np.arange(len(corners))) % 1),
        "mel_edge": np.ceil(corners),
        "log2": 256 * np.log2(1 + np.arange(256) / 256),
        "exp2": 16384 * np.exp2(-np.arange(256) / 256),
    }
    return {name: np.rint(values).astype(np.int16) for name, values in tables.items()}


def features(samples: NDArray[np.int16]) -> NDArray[np.int8]:
    """One row of mel bands for each 10 ms, from a stream that starts here."""
    tables = np.concatenate(list(make_tables().values()))
    out = np.empty((len(samples) // lib.PWW_HOP, lib.PWW_BANDS), np.int8)
    frontend = ffi.new("pww_frontend *")
    lib.pww_frontend_reset(frontend)
    lib.pww_frontend_run(
        frontend,
        ffi.from_buffer("pww_tables *", tables),
        ffi.from_buffer("int16_t[]", np.ascontiguousarray(samples, np.int16)),
        len(out),
        ffi.from_buffer("int8_t[]", out),
    )
    return out
