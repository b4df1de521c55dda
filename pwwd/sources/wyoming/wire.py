"""Wyoming events on one connection, within limits that the protocol itself does not set."""

import io
import json
import os
import select
import time
from collections.abc import Callable
from typing import BinaryIO, cast

from wyoming.event import Event, read_event, write_event

from pww.errors import PwwError

MOST_JSON_BYTES = 64 * 1024
MOST_PAYLOAD_BYTES = 4 * 1024 * 1024
# For a client's first message, for the rest of one that has begun, and for it to take a reply.
STALL_SECONDS = 10.0
# A muted satellite stays connected and sends nothing.
IDLE_SECONDS = 300.0
_READ_BYTES = 64 * 1024


class ClientError(PwwError):
    """A client broke the protocol or a limit. It is told why, and dropped."""


class Wire:
    def __init__(self, descriptor: int, write: Callable[[bytes], object]) -> None:
        self.last_event = time.monotonic()
        self._descriptor = descriptor
        self._write = write
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        self._buffer = bytearray()
        self._header = b""
        self._patience = STALL_SECONDS
        self._caught_up: Callable[[], None] = lambda: None

    def send(self, event: Event) -> None:
        encoded = io.BytesIO()
        try:
            write_event(event, encoded)
        except UnicodeError, RecursionError:  # Replies repeat a client's own names and context.
            raise ClientError("it sent text that cannot be repeated in a reply") from None
        self._write(encoded.getvalue())

    def receive(self, caught_up: Callable[[], None]) -> Event:
        """Calls `caught_up` before any wait for more bytes. Raises EOFError at the end."""
        self._caught_up = caught_up
        if not self._buffer:
            self._fill()
        self._patience = STALL_SECONDS
        try:
            # The library parses, and asks `readline` and `read` for as much as the client names.
            event = read_event(cast(BinaryIO, self))
        except AttributeError, KeyError, RecursionError, TypeError:
            event = None
        if event is None or not isinstance(event.type, str):
            raise ClientError("it sent something that is not a Wyoming event")
        event.data = event.data or {}
        if not isinstance(event.data, dict):
            raise ClientError("an event's data must be a JSON object")
        self.last_event = time.monotonic()
        self._patience = IDLE_SECONDS
        return event

    def readline(self) -> bytes:
        while (end := self._buffer.find(b"\n", 0, MOST_JSON_BYTES)) < 0:
            if len(self._buffer) >= MOST_JSON_BYTES:
                raise ClientError(f"an event's header may have {MOST_JSON_BYTES} bytes at most")
            self._fill()
        self._header = self.read(end + 1)
        return self._header

    def read(self, size: int) -> bytes:
        if size > MOST_JSON_BYTES:
            # Parsed JSON is many times larger than its text, and no thread runs meanwhile.
            if (json.loads(self._header).get("data_length") or 0) > MOST_JSON_BYTES:
                raise ClientError(f"an event's data may have {MOST_JSON_BYTES} bytes at most")
            if size > MOST_PAYLOAD_BYTES:
                raise ClientError(f"an event's payload may have {MOST_PAYLOAD_BYTES} bytes at most")
        while len(self._buffer) < size:
            self._fill()
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def _fill(self) -> None:
        self._caught_up()
        # Patience is spent by waiting and not renewed by bytes, so a trickle cannot hold a slot.
        began = time.monotonic()
        if not self._poll.poll(max(self._patience, 0) * 1000):
            raise ClientError("it stalled")
        self._patience -= time.monotonic() - began
        received = os.read(self._descriptor, _READ_BYTES)
        if not received:
            raise EOFError
        self._buffer += received
