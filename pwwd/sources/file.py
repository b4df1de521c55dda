"""The audio that --input names: a file, or raw samples on stdin."""

import io
import os
import wave
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pww.audio import stream_audio
from pww.errors import AudioError
from pwwd.pipeline.raw_audio import SAMPLE_BYTES, SAMPLE_RATE

STDIN = 0
READ_BYTES = 1 << 20
HEADER_BYTES = 1024
# How WAV, AIFF, CAF, Ogg, FLAC, MP3 and WebM start. MP4 has its mark after a length.
_CONTAINERS = (
    b"RIFF", b"RF64", b"FORM", b"caff", b"OggS", b"fLaC", b"ID3\3", b"ID3\4", b"\x1aE\xdf\xa3",
)  # fmt: skip
_MP4 = b"ftyp"


def read_input(name: str, asked: int | None, usual: int | None) -> Iterator[NDArray[np.int16]]:
    blocks = from_stdin(asked) if name == "-" else from_file(Path(name), asked, usual)
    return (np.frombuffer(block, np.int16) for block in blocks)


def from_file(path: Path, asked_channel: int | None, usual_channel: int | None) -> Iterator[bytes]:
    """`usual_channel` is the config's, meant for a microphone that has several."""
    channel = asked_channel
    if channel is None and not (usual_channel and _is_mono(path)):
        channel = usual_channel
    return (block.tobytes() for block in stream_audio(path, channel))


def from_stdin(channel: int | None) -> Iterator[bytes]:
    """Whole samples, as soon as they arrive."""
    if os.isatty(STDIN):
        raise AudioError(
            "--input - reads audio from a pipe: put `arecord -f S16_LE -r 16000 |` before `pwwd`"
        )
    if channel:
        raise AudioError(f"--input - is mono and has no channel {channel}: give `--channel 0`")
    data = b""
    while len(data) < HEADER_BYTES and (more := _read()):
        data += more  # A header may be written a field at a time.
    data = _without_header(data)
    while True:
        whole = len(data) - len(data) % SAMPLE_BYTES
        yield data[:whole]
        if not (more := _read()):
            return
        data = data[whole:] + more


def _read() -> bytes:
    try:
        return os.read(STDIN, READ_BYTES)
    except OSError as error:
        raise AudioError(f"cannot read stdin ({error.strerror}): pipe audio into it") from None


def _without_header(start: bytes) -> bytes:
    """`arecord` and `sox` put a WAV header first unless told not to. Other formats are noise."""
    if not (start.startswith(_CONTAINERS) or start.startswith(_MP4, 4)):
        return start
    with suppress(wave.Error, EOFError), io.BytesIO(start) as file, wave.open(file) as header:
        if header.getparams()[:3] == (1, SAMPLE_BYTES, SAMPLE_RATE):
            return file.read()
    raise AudioError(
        "stdin is not raw 16 kHz 16-bit mono: give --input the file, "
        "or pipe it through `ffmpeg -i - -f s16le -ar 16000 -ac 1 -`"
    )


def _is_mono(path: Path) -> bool:
    import soundfile

    with suppress(soundfile.LibsndfileError, TypeError):  # Reading it will say what is wrong.
        return path.is_file() and bool(soundfile.info(path).channels == 1)
    return False
