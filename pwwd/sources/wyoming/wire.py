"""Wyoming's framing, within limits that the protocol itself does not set.

An event is a line of JSON, then `data_length` bytes of JSON, then `payload_length` bytes.
The `wyoming` package reads a whole event at any length, so here it only writes them.
"""

import io
import json
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from wyoming.event import Event, write_event

from pww.audio import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from pww.errors import PwwError

AUDIO_CHUNK = "audio-chunk"
MOST_JSON_BYTES = 64 * 1024
MOST_PAYLOAD_BYTES = 4 * 1024 * 1024
# Over all channels, since a second of them is held while one is chosen.
MOST_SAMPLES_A_SECOND = 32 * 48_000
_NOT_AN_EVENT = "it sent something that is not a Wyoming event"
_LAST_TIMESTAMP = re.compile(rb'(?<="timestamp":) ?\d+\}\Z')


class ClientError(PwwError):
    """A client broke the protocol or a limit. It is told why, and dropped."""


class Format(NamedTuple):
    rate: int
    width: int
    channels: int

    @classmethod
    def of(cls, event: Event) -> Format:
        found = cls._make(map(event.data.get, cls._fields))
        for name, value, least, most in zip(cls._fields, found, _LEAST, _MOST, strict=True):
            if not isinstance(value, int) or not least <= value <= most:
                raise ClientError(f"the audio's {name} must be an integer from {least} to {most}")
        if found.rate * found.channels > MOST_SAMPLES_A_SECOND:
            raise ClientError(f"rate times channels may be {MOST_SAMPLES_A_SECOND} at most")
        return found

    @property
    def frame_bytes(self) -> int:
        return self.width * self.channels

    def frames(self, pcm: bytes) -> NDArray[np.int16]:
        """As (frames, channels). Samples are little-endian, and unsigned if one byte wide."""
        if (width := self.width) == 1:
            samples = (np.frombuffer(pcm, np.uint8).astype(np.int16) - 128) << 8
        else:
            samples = np.ndarray(len(pcm) // width, "<i2", pcm, offset=width - 2, strides=(width,))
        return samples.reshape(-1, self.channels)


_LEAST, _MOST = Format(MIN_SAMPLE_RATE, 1, 1), Format(MAX_SAMPLE_RATE, 4, MAX_CHANNELS)


class Parser:
    """Takes a connection's bytes as they come. Payloads pass through and are never collected."""

    def __init__(self) -> None:
        self.chunk_bytes = self.chunk_audio_bytes = 0  # Of the last event, if it was audio.
        self._buffer = bytearray()
        self._payload_left = 0
        self._chunk_start = b""

    @property
    def in_payload(self) -> bool:
        return bool(self._payload_left)

    @property
    def in_event(self) -> bool:
        return bool(self._buffer or self._payload_left)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next(self) -> Event | bytes | None:
        """An event without its payload, or more audio, or None if more bytes are needed."""
        if self._payload_left:
            piece = bytes(self._buffer[: self._payload_left])
            del self._buffer[: len(piece)]
            self._payload_left -= len(piece)
            if piece and self.chunk_bytes:
                return piece
            if self._payload_left:
                return None
        return self._repeated_chunks() or self._event()

    def _repeated_chunks(self) -> bytes:
        """The audio of chunks that differ from the last only in timestamp, with no JSON parsed."""
        buffer, start, size, at = self._buffer, self._chunk_start, self.chunk_bytes, 0
        audio_bytes, last, pieces = self.chunk_audio_bytes, len(buffer) - size, []
        while audio_bytes and at <= last and buffer.startswith(start, at):
            at += size
            pieces.append(buffer[at - audio_bytes : at])
        del buffer[:at]
        return b"".join(pieces)

    def _event(self) -> Event | None:
        if not (end := self._buffer.find(b"\n", 0, MOST_JSON_BYTES) + 1):
            if len(self._buffer) >= MOST_JSON_BYTES:
                raise ClientError(f"an event's header may have {MOST_JSON_BYTES} bytes at most")
            return None
        header = _object(self._buffer[:end])
        size = end + _length(header, "data", MOST_JSON_BYTES)
        payload_bytes = _length(header, "payload", MOST_PAYLOAD_BYTES)
        if not isinstance(kind := header.get("type"), str):
            raise ClientError(_NOT_AN_EVENT)
        if not isinstance(data := header.get("data") or {}, dict):
            raise ClientError("an event's data must be a JSON object")
        if len(self._buffer) < size:
            return None
        text = bytes(self._buffer[:size])
        del self._buffer[:size]
        self._payload_left = payload_bytes
        self.chunk_bytes = self.chunk_audio_bytes = 0
        if kind == AUDIO_CHUNK:
            self.chunk_bytes, self.chunk_audio_bytes = size + payload_bytes, payload_bytes
            self._chunk_start = _LAST_TIMESTAMP.sub(b"", text)
        return Event(kind, data | _object(text[end:]) if size > end else data)


def encoded(event: Event) -> bytes:
    written = io.BytesIO()
    try:
        write_event(event, written)
    except UnicodeError, RecursionError:  # Replies repeat a client's own names and context.
        raise ClientError("it sent text that cannot be repeated in a reply") from None
    return written.getvalue()


def _object(text: bytes | bytearray) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except ValueError, RecursionError:
        parsed = None
    if not isinstance(parsed, dict):
        raise ClientError(_NOT_AN_EVENT)
    return parsed


def _length(header: dict[str, Any], part: str, most: int) -> int:
    length = header.get(f"{part}_length") or 0
    if not isinstance(length, int) or length < 0:
        raise ClientError(_NOT_AN_EVENT)
    if length > most:
        raise ClientError(f"an event's {part} may have {most} bytes at most")
    return length
