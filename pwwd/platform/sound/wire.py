"""What the capture child and its parent write to each other."""

import enum
import struct
from typing import NamedTuple

from pwwd.platform import clock

# From the parent: send each block at once, or gather blocks while the room is quiet.
ALERT, QUIET = b"a", b"q"

_HEADER = struct.Struct("=BId")


class Kind(enum.IntEnum):
    AUDIO = 0  # Interleaved 16-bit samples.
    OPENED = 1  # A `Device`, as JSON.
    DEVICES = 2  # A list of them.
    PROBLEM = 3  # A line for the user.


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
