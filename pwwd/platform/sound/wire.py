"""What the capture child writes to its parent."""

import enum
import struct
from typing import NamedTuple

from pwwd.platform import clock

_HEADER = struct.Struct("=BId")


class Kind(enum.IntEnum):
    AUDIO = 0  # Interleaved 16-bit samples. One is sent each time that the parent's timer expires.
    REFERENCE = 1  # What the speakers played during the next AUDIO: 16 kHz 16-bit stereo.
    OPENED = 2  # A `Device`, as JSON.
    OUTPUT = 3  # An `Output`, as JSON, whenever the reference's source changes.
    DEVICES = 4  # A list of `Device`s.
    PROBLEM = 5  # A line for the user.


class Message(NamedTuple):
    kind: int
    sent: float
    body: bytes


def pack(kind: Kind, body: bytes) -> bytes:
    return _HEADER.pack(kind, len(body), clock.now()) + body


def unpack(data: bytes) -> tuple[list[Message], bytes]:
    """The whole messages in `data`, and what is left over."""
    messages = []
    start = 0
    while (body := start + _HEADER.size) <= len(data):
        kind, size, sent = _HEADER.unpack_from(data, start)
        if body + size > len(data):
            break
        start = body + size
        messages.append(Message(kind, sent, data[body:start]))
    return messages, data[start:]
