"""Noise, rooms and telephones, for both training and the benchmark."""

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE

Signal = NDArray[np.float32]

BENCHMARK_SNR_DB = 10
BENCHMARK_PEAK = 8000


def loudest_frame(signal: Signal) -> float:
    """The RMS of the loudest 512 samples: the level by which speech and noise are compared."""
    frames = np.pad(signal, (0, -len(signal) % 512)).reshape(-1, 512)
    return float(np.sqrt(np.einsum("ij,ij->i", frames, frames).max() / 512)) + 1e-9


def add_noise(speech: Signal, noise: Signal, snr_db: float) -> Signal:
    gain = loudest_frame(speech) / loudest_frame(noise) * 10 ** (-snr_db / 20)
    return speech + np.float32(gain) * noise


def with_peak(signal: Signal, peak: float) -> NDArray[np.int16]:
    """As 16-bit samples; a peak over 32767 clips, as a microphone would."""
    scaled = signal * np.float32(peak / (np.abs(signal).max() + 1e-9))
    return np.rint(scaled).clip(-32768, 32767).astype(np.int16)


def random_stretch(recording: NDArray[np.int16], length: int, rng: np.random.Generator) -> Signal:
    """A recording that is too short is looped."""
    if len(recording) < length:
        recording = np.resize(recording, len(recording) + length)
    start = rng.integers(len(recording) - length + 1)
    return recording[start : start + length].astype(np.float32)


def coloured_noise(length: int, tilt: float, rng: np.random.Generator) -> Signal:
    """White at a `tilt` of 0, pink at 0.5 and brown at 1."""
    hertz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    spectrum = rng.standard_normal(2 * len(hertz)).view(complex) / (hertz + 50) ** tilt
    return np.fft.irfft(spectrum, length).astype(np.float32)


def simulated_room(decay_seconds: float, direct_db: float, rng: np.random.Generator) -> Signal:
    """An impulse response: the direct sound, a few early echoes, then a dying, dulling tail."""
    time = np.arange(int(decay_seconds * 0.8 * SAMPLE_RATE)) / SAMPLE_RATE
    bright = rng.standard_normal(len(time))
    dull = np.convolve(rng.standard_normal(len(time)), np.ones(4) / 2, "same")
    response = dull * 10 ** (-3 * time / decay_seconds) + bright * 10 ** (
        -4.5 * time / decay_seconds
    )
    response *= np.minimum(1, time / 0.015)
    response[rng.integers(24, 480, 6)] += rng.normal(0, 5, 6)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def reverberate(signal: Signal, response: Signal) -> Signal:
    size = -(-(len(signal) + len(response)) // 8192) * 8192
    wet = np.fft.irfft(np.fft.rfft(signal, size) * np.fft.rfft(response, size), size)
    return wet[: len(signal)].astype(np.float32, copy=False)


def without_hush(samples: NDArray[np.int16]) -> NDArray[np.int16]:
    """Less the quiet before and after the speech, but for a margin that keeps soft sounds."""
    levels = np.abs(samples[::16].astype(np.int32))
    loud = np.flatnonzero(levels >= levels.max() / 8) * 16
    return samples[max(loud[0] - SAMPLE_RATE // 5, 0) : loud[-1] + SAMPLE_RATE * 3 // 10]
