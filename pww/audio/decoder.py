"""One decoder, FFmpeg's, for files and for pipes."""

import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pww.audio.channels import Converter
from pww.audio.samples import LARGEST_FLOAT
from pww.audio.source import HEAD_BYTES, READ_BYTES, Recording, Source
from pww.errors import AudioError

if TYPE_CHECKING:
    from av import AudioCodecContext, AudioFrame, Packet
    from av.container import InputContainer

MOST_HEADER_BYTES = 512  # between two packets
LONGEST_JUMP = 0.05  # seconds
BLOCK_VALUES = 1 << 17
LOOK_AHEAD_SECONDS = 5.0
OPTIONS = {
    # Only formats that hold their own audio: a playlist would open other files and URLs.
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,flac,ogg,mp3,aac,ac3,eac3,amr,"
    "mov,matroska,asf,avi,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
    # Otherwise FFmpeg holds back seconds of a live pipe while it studies them.
    "max_probe_packets": "1",
    "analyzeduration": "100000",
}
LEAST_PROBE_SCORE = 25  # What FFmpeg gives to a run of frames that starts in mid-frame.
# Signatures beside those that `Recording` knows, and the first bytes of an MP3 or AAC frame.
SIGNATURE = re.compile(rb"ID3[\2-\4]\0|OggS\0|\.snd\0\0|#!AMR|NIST_1A|riff\.\x91|0&\xb2u\x8ef|wvpk")
FRAME_SYNC = re.compile(rb"\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]")
# Read as samples, compressed audio jumps by more than this from one to the next. Speech does not.
JUMP = 12_000


def stream_audio(
    path: str | Path, channel: int | None = None, *, usual_channel: int | None = None
) -> Iterator[NDArray[np.int16]]:
    """A file's audio, in blocks of 16 kHz mono. Raises `AudioError` if it cannot be read.

    `channel` counts from 0. Without it, `usual_channel` is taken from audio that has several,
    and without that, the channel where speech is.
    """
    with _reading(path), Path(path).open("rb") as file:
        yield from _decoded(Source(file), channel, usual_channel)


def read_audio(path: str | Path) -> NDArray[np.int16]:
    """All that `stream_audio` gives, as one array."""
    return np.concatenate([np.zeros(0, np.int16), *stream_audio(path)])


def stream_pipe(
    file: BinaryIO, channel: int | None = None, *, usual_channel: int | None = None
) -> Iterator[NDArray[np.int16]]:
    """As `stream_audio`, for a buffered stream such as `sys.stdin.buffer`, as its bytes arrive.

    What is in no file format is taken for raw samples: 16 kHz, mono, little-endian int16.
    """
    with _reading("the input"):
        source = Source(file)
        if _is_encoded(source):
            yield from _decoded(source, channel, usual_channel)
            return
        if channel:
            raise AudioError(f"raw samples are mono, and have no channel {channel}")
        position = 0
        while count := len(data := source.read(position, READ_BYTES, 2)) // 2:
            yield np.frombuffer(data, "<i2", count)
            position += 2 * count
            source.forget(position)


@contextmanager
def _reading(name: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AudioError(f"cannot read {name}: {error.strerror}") from error
    except AudioError as error:
        raise AudioError(f"cannot read {name}: {error}") from error


def _is_encoded(source: Source) -> bool:
    head = source.read(0, HEAD_BYTES, HEAD_BYTES)
    recording = Recording(source, 0, on_trial=True)
    if recording.is_known or SIGNATURE.match(head):
        return True
    jumps = np.abs(np.diff(np.frombuffer(head, "<i2", len(head) // 2).astype(np.int32)))
    if not FRAME_SYNC.match(head) and jumps.max(initial=0) < JUMP:
        return False
    # Bare MP3 and AAC have no signature, and samples can look like their first bytes.
    try:
        with closing(_frames(recording)) as frames:
            return len(list(islice(frames, 4))) == 4
    except AudioError:
        return False


def _decoded(
    source: Source, channel: int | None, usual_channel: int | None
) -> Iterator[NDArray[np.int16]]:
    start: int | None = 0
    while start is not None:
        recording = Recording(source, start)
        for (rate, channels, _), frames in groupby(_frames(recording), _format_of):
            chosen = usual_channel if channel is None and channels > 1 else channel
            converter = Converter(channels, rate, chosen, LOOK_AHEAD_SECONDS)
            blocks = map(converter.process, _blocks(frames, channels, source))
            yield from filter(len, blocks)
            yield from filter(len, [converter.flush()])
        start = recording.next_start()


def _frames(recording: Recording) -> Generator[AudioFrame]:
    import av

    seconds, fault = 0.0, None
    try:
        for decoder, packet in _packets(recording):
            # A file that was cut short may end in a broken packet. Bare MP3 and AAC frames, which
            # have no known start, may have tags between them.
            if fault and packet.size and recording.is_known:
                raise fault
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError as error:
                if recording.on_trial and seconds:
                    return
                fault = error
                continue
            for frame in frames:
                seconds += frame.samples / frame.sample_rate
                yield frame
        if fault and not seconds:
            raise fault
    except av.FFmpegError as error:
        raise AudioError(
            f"it is damaged after {seconds:.1f} s"
            if seconds
            else "it is damaged, or is not audio such as WAV, FLAC, Ogg, MP3, M4A or WebM"
        ) from error
    finally:
        if recording.interruption:
            raise recording.interruption


def _packets(recording: Recording) -> Iterator[tuple[AudioCodecContext, Packet[Any]]]:
    import av

    # FFmpeg would wait for 64 KB of a WAV stream, so it gets the header alone and then the samples.
    if header := recording.wav_header:
        with av.open(BytesIO(header), "r", "wav", container_options=OPTIONS) as container:
            decoder = _decoder(container)[1]
            if decoder.name.startswith("pcm_") and decoder.block_align:
                recording.seek(len(header))
                data = b""
                while more := recording.read(READ_BYTES):
                    data += more
                    if whole := len(data) - len(data) % decoder.block_align:
                        yield decoder, av.Packet(data[:whole])
                        data = data[whole:]
                return
    with av.open(recording, "r", container_options=OPTIONS) as container:
        index, decoder = _decoder(container)
        if not recording.on_trial or container.probe_score >= LEAST_PROBE_SCORE:
            yield from ((decoder, packet) for packet in _without_holes(container, index))


def _without_holes(container: InputContainer, index: int) -> Iterator[Packet[Any]]:
    """FFmpeg passes over damage in FLAC, Ogg and WebM, and leaves only a jump in time."""
    import av

    kind = container.format.name.partition(",")[0]
    due, place, used = None, 0, 0  # The next timestamp; the latest page, and its audio's bytes.
    skipped = deque([0], maxlen=2)  # Ogg's time jumps a page after its bytes do.
    may_skip = kind in ("ogg", "matroska") and len(container.streams) == 1
    for packet in container.demux(index):
        if packet.pos and packet.pos != place:
            skipped.append(packet.pos - place - used if place else 0)
            place, used = packet.pos, 0
        used += packet.size
        if packet.duration and packet.pts is not None:
            # A recorder may have paused, but then no bytes were skipped.
            is_cut = may_skip and max(skipped) > MOST_HEADER_BYTES
            jump = 0 if due is None else (packet.pts - due) * packet.time_base
            if jump > LONGEST_JUMP and (kind == "flac" or is_cut):
                raise av.InvalidDataError(0, "a hole")
            due = packet.pts + packet.duration
        yield packet


def _decoder(container: InputContainer) -> tuple[int, AudioCodecContext]:
    for stream in container.streams.audio:
        if stream.cctx:
            return stream.index, stream.cctx
    raise AudioError("it has no audio track that can be decoded")


def _format_of(frame: AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _blocks(frames: Iterator[AudioFrame], channels: int, source: Source) -> Iterator[NDArray[Any]]:
    """As (frames, channels), in long blocks because each costs time, unless a pipe has run dry."""
    for first in frames:
        arrays, values = [], 0
        for frame in chain([first], frames):
            arrays.append(frame.to_ndarray())
            values += arrays[-1].size
            if values >= BLOCK_VALUES or source.caught_up:
                break
        joined = np.concatenate(arrays, axis=1)
        yield _scaled(joined.T if first.format.is_planar else joined.reshape(-1, channels))


def _scaled(block: NDArray[Any]) -> NDArray[Any]:
    """As int16, or as floats from -1 to 1."""
    if block.dtype == np.int16:
        return block
    if block.dtype == np.uint8:
        return (block.astype(np.int16) - 128) << 8
    if block.dtype.kind == "i":
        return block.astype(np.float32) / -np.float32(np.iinfo(block.dtype).min)
    if not np.abs(block).max(initial=0) <= LARGEST_FLOAT:
        raise AudioError("its samples are not numbers from -1 to 1; save it again as 16-bit")
    return block
