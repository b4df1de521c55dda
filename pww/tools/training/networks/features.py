"""Both front ends for a batch at a time, in floats, so that a GPU can run them in training.

Samples are (example, sample), in the range of int16. Features are (example, hop, band).
"""

from functools import cache

import numpy as np
import torch
from torch.nn import functional

from pww.detect import whisper_features
from pww.engine import lib
from pww.engine.frontend import make_tables

# As in spectrum.c and frontend.c, with levels in bits of power.
PRE_EMPHASIS, SPECTRUM_GAIN = 31 / 32, 2 / 128
LOG_FLOOR, MEAN_RATE, MEAN_LAG, STEPS_PER_BIT = 26, 5 / 256, 16, 4


def engine_features(samples: torch.Tensor, settled: torch.Tensor | None = None) -> torch.Tensor:
    """A `settled` example is heard as if after its own last second, and not after a reset."""
    window, filters = _engine_filters(samples.device)
    padded = functional.pad(samples, (1 + lib.PWW_WINDOW - lib.PWW_HOP, 0))
    emphasised = padded[:, 1:] - PRE_EMPHASIS * padded[:, :-1]
    frames = emphasised.unfold(1, lib.PWW_WINDOW, lib.PWW_HOP) * window
    power = _power(torch.fft.rfft(frames, 2 * lib.PWW_BINS))
    levels = (power @ filters).log2().clamp(min=LOG_FLOOR)
    first = torch.full_like(levels[:, :1], LOG_FLOOR)
    if settled is not None:
        first = torch.where(settled[:, None, None], levels[:, -100:].mean(1, keepdim=True), first)
    above = STEPS_PER_BIT * (levels - _running_mean(levels, first))
    return (above.round() + lib.PWW_FEATURE_ZERO).clamp(0, 127)


def _power(spectrum: torch.Tensor) -> torch.Tensor:
    return spectrum.real.square() + spectrum.imag.square()  # `abs` takes a slow square root


def _running_mean(levels: torch.Tensor, first: torch.Tensor) -> torch.Tensor:
    """With no loop: it is a plain running mean, plus what remains of its largest jump so far."""
    remains = (1 - MEAN_RATE) ** torch.arange(levels.shape[1], device=levels.device)[:, None]
    steps = MEAN_RATE * (levels - first) / (remains * (1 - MEAN_RATE))
    plain = first + remains * (steps.cumsum(1) - steps)
    jumps = (levels.amax(2, keepdim=True) - MEAN_LAG - plain).clamp(min=0)
    return plain + remains * (jumps / remains).cummax(1).values


@cache
def _engine_filters(device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    tables = make_tables()
    filters = np.zeros((lib.PWW_BINS + 1, lib.PWW_BANDS + 2), np.float32)
    bins = np.arange(tables["mel_edge"][0], tables["mel_edge"][-1])
    corners = tables["mel_edge"].searchsorted(bins, "right")
    filters[bins, corners] = tables["mel_weight"][bins]
    filters[bins, corners - 1] = 256 - tables["mel_weight"][bins]
    window = tables["window"] * np.float32(SPECTRUM_GAIN)
    return torch.tensor(window, device=device), torch.tensor(filters[:, 1:-1], device=device)


def whisper_batch(samples: torch.Tensor) -> torch.Tensor:
    window, filters = _whisper_filters(samples.device)
    centred = samples - samples.mean(1, keepdim=True)
    spectrum = torch.stft(
        centred, len(window), whisper_features.HOP, None, window, return_complex=True
    )
    levels = (_power(spectrum[..., :-1]).mT @ filters + 1e-2).log10()
    return (levels - levels.amax((1, 2), keepdim=True)).clamp(min=-8) / 4 + 1.25


@cache
def _whisper_filters(device: torch.device) -> tuple[torch.Tensor, ...]:
    return tuple(torch.tensor(each, device=device) for each in whisper_features.filters())
