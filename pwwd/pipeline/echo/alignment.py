"""Finding which of the reference's samples each of the microphone's is an echo of.

The two come from different clocks, through buffers of unknown length. An adaptive filter follows
neither a jump of that delay nor its drift, so the reference is shifted to hold the echo still.
"""

from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from pwwd.pipeline.raw_audio import SAMPLE_RATE, Samples

type Floats = NDArray[np.float32]

WINDOW = SAMPLE_RATE  # Of the microphone, for one measurement.
# By when they reach us. Bluetooth speakers are late, and a slow sound server makes the echo early.
LATEST_ECHO, EARLIEST_ECHO = 13_600, -2_400
LAGS = LATEST_ECHO - EARLIEST_ECHO
# The filter starts this long before the echo's peak, which need not be its first arrival.
HEADROOM = 320

_FFT = 32_768
_BAND = slice(200 * _FFT // SAMPLE_RATE, 4_500 * _FFT // SAMPLE_RATE)
_SIGNATURE = 1_024  # Lags of the room's response by which it is known again.
_RADIANS = 2 * np.pi * np.fft.rfftfreq(_SIGNATURE)
_CLEAR = 9.0  # A peak, in standard deviations, that unrelated sounds seldom reach.
_NEAR = 3  # Samples that drift can add between two measurements.
# The Kalman filter's variances: of the drift at first and its change each sample, of the offset's
# change each sample, and of a measurement of _CLEAR quality.
_FIRST_DRIFT, _DRIFT_NOISE, _OFFSET_NOISE, _MEASUREMENT = 1e-8, 1e-19, 1e-10, 0.1


def _taper(length: int) -> Floats:
    ramp = np.minimum(np.arange(length), np.arange(length)[::-1]) / 200
    return (np.sin(np.minimum(ramp, 1) * np.pi / 2) ** 2).astype(np.float32)


_HEARD_TAPER, _PLAYED_TAPER = _taper(WINDOW), _taper(WINDOW + LAGS)


class Change(Enum):
    NONE = auto()
    DELAY = auto()  # The same echo, earlier or later.
    PATH = auto()  # Another echo: other speakers, or the first.


class Alignment:
    """Positions count samples since each stream began."""

    def __init__(self) -> None:
        self._signature: NDArray[np.complex128] | None = None  # The spectrum of a response.
        self._at = 0
        self._state = np.zeros(2)  # The offset at `_at`, and its change each sample.
        self._variance = np.diag([0.0, _FIRST_DRIFT])
        self._unconfirmed = np.inf

    @property
    def found(self) -> bool:
        return self._signature is not None

    @property
    def drift(self) -> float:
        return float(self._state[1])

    def offset(self, position: int) -> float:
        """What to add to the microphone's position, for the reference that the filter needs."""
        return float(self._state[0] + (position - self._at) * self._state[1])

    def measure(self, heard: Samples, start: int, played: Floats, played_start: int) -> Change:
        """`heard` is WINDOW samples from `start`, and `played` LAGS more from `played_start`."""
        correlation, spectrum = _whitened_correlation(heard, played)
        # Lag 0 stands for this offset, and each further lag for one sample less.
        first = played_start - start + LAGS
        middle = start + WINDOW // 2
        peak = int(np.abs(correlation[:LAGS]).argmax())
        clarity = abs(correlation[peak]) / correlation[:LAGS].std()
        if self._signature is not None:
            signature = _spectrum(np.fft.irfft(self._signature).astype(np.float32))
            match = np.fft.irfft(spectrum * signature.conj())[:LAGS]
            lag, expected = int(match.argmax()), round(first - self.offset(middle))
            if _NEAR <= expected < LAGS:  # Music repeats itself, so stay unless clearly wrong.
                near = expected - _NEAR
                near += int(match[near : expected + _NEAR + 1].argmax())
                lag = near if match[near] > 0.7 * match[lag] else lag
            if (quality := match[lag] / match.std()) > max(_CLEAR, 0.7 * clarity):
                return self._follow(middle, first - self._refine(correlation, lag), quality)
        if clarity > _CLEAR:
            offset = first - peak + HEADROOM
            if abs(offset - self._unconfirmed) <= _NEAR or clarity > 2 * _CLEAR:
                self._signature = _response(correlation, peak - HEADROOM)
                self._jump(middle, offset)
                self._variance[1, 1] = _FIRST_DRIFT
                return Change.PATH
            self._unconfirmed = offset
        return Change.NONE

    def _refine(self, correlation: Floats, lag: int) -> float:
        """To a fraction of a sample, by the slope of the phase against the signature's."""
        assert self._signature is not None
        response = _response(correlation, lag)
        cross = response * self._signature.conj()
        slope = -(_RADIANS * cross.imag).sum() / (_RADIANS**2 * np.abs(cross.real)).sum()
        fraction = float(np.clip(slope, -1, 1))
        self._signature += 0.1 * (response * np.exp(1j * _RADIANS * fraction) - self._signature)
        return lag + fraction

    def _follow(self, position: int, offset: float, quality: float) -> Change:
        """One step of a Kalman filter, or a jump if drift cannot explain the measurement."""
        self._unconfirmed = np.inf
        elapsed, error = position - self._at, offset - self.offset(position)
        step = np.array([[1, elapsed], [0, 1]])
        variance = step @ self._variance @ step.T
        variance += elapsed * np.diag([_OFFSET_NOISE, _DRIFT_NOISE])
        # The sound that was measured may lie anywhere in the window, along which the echo drifts.
        smear = (self.drift**2 + variance[1, 1]) * (WINDOW / 4) ** 2
        total = variance[0, 0] + smear + _MEASUREMENT * (_CLEAR / quality) ** 2
        if error**2 > 16 * total + 1:
            self._jump(position, offset)
            return Change.DELAY
        gain = variance[0] / total
        self._state = step @ self._state + gain * error
        self._variance, self._at = variance - np.outer(gain, variance[0]), position
        return Change.NONE

    def _jump(self, position: int, offset: float) -> None:
        self._at, self._state[0], self._unconfirmed = position, offset, np.inf
        self._variance = np.diag([1.0, self._variance[1, 1] + _FIRST_DRIFT / 100])


def _whitened_correlation(heard: Samples, played: Floats) -> tuple[Floats, NDArray[np.complex64]]:
    """GCC-PHAT, with its spectrum: much like the room's response, whatever is playing."""
    near = _spectrum(np.concatenate([np.zeros(LAGS, np.float32), heard * _HEARD_TAPER]))
    cross = near[_BAND] * _spectrum(played * _PLAYED_TAPER)[_BAND].conj()
    spectrum = np.zeros_like(near)
    spectrum[_BAND] = cross / (np.abs(cross) + 1 / _FFT)
    return np.fft.irfft(spectrum), spectrum


def _spectrum(signal: Floats) -> NDArray[np.complex64]:
    # With its default norm NumPy works in doubles, which takes four times as long.
    return np.fft.rfft(signal, _FFT, norm="ortho")


def _response(correlation: Floats, lag: int) -> NDArray[np.complex128]:
    response = correlation.take(np.arange(lag, lag + _SIGNATURE), mode="wrap")
    return np.fft.rfft(response.astype(float))
