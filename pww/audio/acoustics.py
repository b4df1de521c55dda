"""Noise, rooms and changes of pace, for enrolment, training and the benchmark."""

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE

Signal = NDArray[np.float32]

FADE = np.linspace(0, 1, 160, dtype=np.float32)
BENCHMARK_SNR_DB = 10
BENCHMARK_PEAK = 8000
LEVEL_FRAME = 512
LONGEST_ROOM = SAMPLE_RATE * 3 // 4


def loudest_frame(signal: Signal) -> float:
    """The RMS of the loudest 512 samples: the level by which speech and noise are compared."""
    frames = np.pad(signal, (0, -len(signal) % LEVEL_FRAME)).reshape(-1, LEVEL_FRAME)
    return float(np.sqrt(np.einsum("ij,ij->i", frames, frames).max() / LEVEL_FRAME)) + 1e-9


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


def as_in_benchmark(
    speech: Signal, noise: Signal, snr_db: float = BENCHMARK_SNR_DB
) -> NDArray[np.int16]:
    return with_peak(add_noise(speech, noise, snr_db), BENCHMARK_PEAK)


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


def shoebox_room(decay_seconds: float, distance: float, rng: np.random.Generator) -> Signal:
    """An impulse response by the image method, with the talker about `distance` metres away.

    Its dense early reflections colour a voice as a real room's do. Past 50 ms it is noise.
    """
    size = rng.uniform([2.8, 2.8, 2.3], [7, 6, 3.2])
    microphone = rng.uniform(0.05, 0.95, 3) * size
    direction = rng.standard_normal(3) * [1, 1, 0.3]
    talker = (microphone + distance * direction / np.linalg.norm(direction)).clip(0.2, size - 0.2)
    orders = np.mgrid[-7:8, -7:8, -7:8].reshape(3, -1).T
    images = orders * size + np.where(orders % 2, size - talker, talker)
    metres = np.linalg.norm(images - microphone, axis=1).clip(0.1)
    # Eyring's formula for what a wall reflects.
    surface = 2 * (size @ np.roll(size, 1))
    reflection = np.exp(-0.0805 * size.prod() / surface / decay_seconds)
    bounces = np.abs(orders).sum(1)
    gains = reflection**bounces / metres * rng.uniform(0.6, 1.4, len(metres))
    gains[bounces > 1] *= rng.choice([-1, 1], (bounces > 1).sum())
    delays = np.rint((metres - metres.min()) / 343 * SAMPLE_RATE).astype(int)
    mixing = SAMPLE_RATE // 20
    early = np.bincount(delays, gains, mixing)[:mixing]
    tail = simulated_room(decay_seconds, 0, rng)
    level = rng.uniform(1, 1.8) * early[mixing // 2 :].std() / tail[mixing // 2 : mixing].std()
    response = np.concatenate([early, level * tail[mixing:]])
    return (response / np.abs(response).max()).astype(np.float32)


def measured_room(recording: NDArray[np.int16]) -> Signal:
    """A response from its direct sound on, for 0.75 s at most; empty if it is of a hall."""
    response = recording.astype(np.float32)
    response = response[max(0, int(np.abs(response).argmax()) - 8) :]
    energy = np.cumsum(response**2)
    is_homely = energy[: SAMPLE_RATE // 20][-1] > 0.42 * energy[-1]
    return response[: LONGEST_ROOM if is_homely else 0]


def quicken(samples: Signal, factor: float) -> tuple[Signal, tuple[list[int], list[int]]]:
    """Faster by about `factor` at the same pitch, by skipping whole pitch periods (WSOLA).

    With it come matching positions in the samples before and after.
    """
    shortest, longest, overlap = 80, 260, len(FADE)
    kept = max(int((shortest + longest) / 2 / (factor - 1)) - overlap, 0)
    pieces, before, after = [], [0], [0]
    while (point := before[-1] + kept) + longest + overlap < len(samples):
        here = samples[point : point + overlap]
        likeness = np.correlate(samples[point + shortest : point + longest + overlap], here)
        ahead = point + shortest + int(likeness.argmax())
        faded = here + FADE * (samples[ahead : ahead + overlap] - here)
        pieces += [samples[before[-1] : point], faded]
        before.append(ahead + overlap)
        after.append(after[-1] + kept + overlap)
    result = np.concatenate([*pieces, samples[before[-1] :]])
    return result, ([*before, len(samples) + 1], [*after, len(result) + 1])


def reverberate(signal: Signal, response: Signal) -> Signal:
    size = -(-(len(signal) + len(response)) // 8192) * 8192
    wet = np.fft.irfft(np.fft.rfft(signal, size) * np.fft.rfft(response, size), size)
    return wet[: len(signal)].astype(np.float32, copy=False)


def without_hush(samples: NDArray[np.int16]) -> NDArray[np.int16]:
    """Less the quiet before and after the speech, but for a margin that keeps soft sounds."""
    levels = np.abs(samples[::16].astype(np.int32))
    loud = np.flatnonzero(levels >= levels.max() / 8) * 16
    return samples[max(loud[0] - SAMPLE_RATE // 5, 0) : loud[-1] + SAMPLE_RATE * 3 // 10]
