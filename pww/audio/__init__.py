"""Audio from files and arrays, as the 16 kHz mono samples that the engine takes."""

import os
import re
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pww.audio.channels import ChannelPicker
from pww.errors import AudioError

SAMPLE_RATE = 16_000
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 4_000, 768_000
MAX_CHANNELS = 64
BLOCK_VALUES = 1 << 17
# Up to here a float is loud audio, and clips. Past it, it is on the scale of 16-bit samples.
LARGEST_FLOAT = 64
# What may follow a file's audio: a little padding, an MP3's tags, or a WAV chunk's name and size.
MOST_PADDING = 4096
METADATA = re.compile(rb"TAG|APETAGEX|LYRICS|\0?(?!RIFF)[\w ]{4}...[\0-\3]", re.DOTALL)


def to_int16(samples: NDArray[Any]) -> NDArray[np.int16]:
    """Floats run from -1 to 1, and clip beyond that."""
    if samples.dtype.kind != "f":
        return np.ascontiguousarray(samples, np.int16)
    scaled = np.rint(samples.clip(-1, 1).astype(np.float32, copy=False) * np.float32(32768))
    return np.minimum(scaled, 32767, out=scaled).astype(np.int16)


class Resampler:
    """Mono int16 or float blocks of any length, to int16 at 16 kHz."""

    def __init__(self, rate: float) -> None:
        if not isinstance(rate, Real) or not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
            raise AudioError(
                f"the sample rate must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz, "
                f"not {rate!r}"
            )
        self._stream: Any = None
        if rate != SAMPLE_RATE:
            import soxr

            # In floats, because soxr dithers integers and no two runs would then agree.
            self._stream = soxr.ResampleStream(rate, SAMPLE_RATE, 1, "float32", "MQ")

    def process(self, samples: NDArray[Any], last: bool = False) -> NDArray[np.int16]:
        if self._stream is None:
            return to_int16(samples)
        floats = samples.clip(-1, 1) if samples.dtype.kind == "f" else samples * np.float32(2**-15)
        return to_int16(self._stream.resample_chunk(np.ascontiguousarray(floats, np.float32), last))

    def flush(self) -> NDArray[np.int16]:
        """What is still inside. The next block starts a new stream."""
        rest = self.process(np.zeros(0, np.int16), last=True)
        if self._stream:
            self._stream.clear()
        return rest


def stream_audio(path: str | Path, channel: int | None = None) -> Iterator[NDArray[np.int16]]:
    """A file's audio in blocks. `channel` counts from 0; the default is the first that is live."""
    import soundfile

    class Sequential(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            """Or soundfile would seek after each read, which makes MP3 click and Opus crawl."""
            return False

    try:
        # By descriptor, so that the content decides the format and the file's name does not.
        # libsndfile closes the one that it is given, even when it fails.
        with Path(path).open("rb") as raw, Sequential(os.dup(raw.fileno())) as file:
            yield from _blocks(file, channel)
            if file.format in ("WAV", "WAVEX", "MP3", "OGG"):
                _refuse_unread_audio(raw)
    except OSError as error:
        raise AudioError(f"cannot read {path}: {error.strerror}; check the path") from error
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".") or "it is damaged"
        raise AudioError(
            f"cannot read {path}: {cause}; give a whole WAV, FLAC, Ogg, Opus or MP3 file"
        ) from error
    except AudioError as error:
        raise AudioError(f"cannot read {path}: {error}") from error


def read_audio(path: str | Path) -> NDArray[np.int16]:
    return np.concatenate(list(stream_audio(path)))


def _blocks(file: Any, channel: int | None) -> Iterator[NDArray[np.int16]]:
    if file.channels > MAX_CHANNELS:
        raise AudioError(f"it has {file.channels} channels, and the limit is {MAX_CHANNELS}")
    resampler = Resampler(file.samplerate)
    picker = ChannelPicker(file.channels, file.samplerate, channel)
    dtype = "int16" if file.subtype == "PCM_16" else "float32"
    # Never ask past the stated end, so that the file is left at what follows it.
    left, most = file.frames, BLOCK_VALUES // file.channels
    while len(block := file.read(min(left, most), dtype, always_2d=True)):
        left -= len(block)
        if dtype == "float32" and not np.abs(block).max() <= LARGEST_FLOAT:
            raise AudioError("its samples are not numbers from -1 to 1; save it again as 16-bit")
        yield resampler.process(picker.pick(block))
    yield resampler.flush()


def _refuse_unread_audio(raw: BinaryIO) -> None:
    """libsndfile stops without a word where the header says to, however much audio follows."""
    rest = raw.read(MOST_PADDING + 1)
    if len(rest) > MOST_PADDING and not METADATA.match(rest):
        raise AudioError(
            "it goes on past the length in its header, as unfinished or joined recordings do; "
            "convert it with ffmpeg, or a WAV file with `sox --ignore-length`"
        )
